package template

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/torq-env/torq/blueprint/suggest"
)

// Table is a level of the scope. Rendering never changes it.
type Table struct {
	Noun    string // what an entry is called in errors: "input"
	Owner   string // follows an entry's name in errors: ` of grain "vpc"`
	Entries map[string]Entry
	// Fallback, if set, finds further entries, which can be read by name but are not listed with the others.
	Fallback func(name string) (Entry, bool)
	// OnRead, if set, is told of each entry whose value a rendering reads.
	OnRead func(name string)
	// Advice is advice to add to the error for an unknown entry.
	Advice string
	// Memo, if set on the root, keeps the results of templates that vary.
	Memo Memo
}

func (t *Table) find(name string) (Entry, bool) {
	entry, ok := t.Entries[name]
	if !ok && t.Fallback != nil {
		return t.Fallback(name)
	}
	return entry, ok
}

// Entry is a value, or a further Table.
type Entry struct {
	JSON      json.RawMessage
	Sensitive bool
	Verbatim  bool // for the caller, which marks what a lone reference takes from it
	Table     *Table
	// Absent, if set, says why reading the entry is an error.
	Absent string
}

// Unknown says that the table has no such entry, and what it does have.
func (t *Table) Unknown(name string) string {
	names := slices.Sorted(maps.Keys(t.Entries))
	return fmt.Sprintf("unknown %s %q%s (%s)%s", t.Noun, name, t.Owner, suggest.Existing(names), cmp.Or(suggest.Hint(name, names), t.Advice))
}

// view is a Table as one rendering sees it. Entries are decoded when first read, which marks what
// is sensitive and gives set and merge a private copy to change.
type view struct {
	table        *Table
	read         map[string]held
	wholeTainted bool
	whole        map[string]any // once the table has been used as an ordinary map
}

func (r *run) entry(v *view, name string) any {
	if value, ok := v.read[name]; ok {
		return r.take(value)
	}
	entry, _ := v.table.find(name)
	if entry.Absent != "" {
		panic(&Problem{Offset: r.at, Message: entry.Absent, Absent: true})
	}
	if v.table.OnRead != nil {
		v.table.OnRead(name)
		r.reported = append(r.reported, name)
	}
	var value any
	if entry.Table != nil {
		value = &view{table: entry.Table}
	} else {
		r.sensitive = r.sensitive || entry.Sensitive
		var err error
		if value, err = r.decode(entry.JSON); err != nil {
			r.fail("%s %q%s is not valid JSON", v.table.Noun, name, v.table.Owner)
		}
	}
	if v.read == nil {
		v.read = map[string]held{}
	}
	v.read[name] = held{value, entry.Sensitive}
	return r.take(v.read[name])
}

// plain turns a part of the scope into an ordinary map, reading all of it.
func (r *run) plain(value any) any {
	v, ok := value.(*view)
	if !ok {
		return value
	}
	if v.whole == nil {
		before := r.tainted
		r.tainted = false
		v.whole = r.partly(v, func(string) bool { return true })
		v.wholeTainted, r.tainted = r.tainted, before
	}
	return r.take(held{v.whole, v.wholeTainted})
}

// changed reports whether a view's whole may differ from its table.
func (r *run) changed(v *view) bool { return v.whole != nil && r.edited }

// partly is plain for a function that is known to look only at some values. The others are nil.
func (r *run) partly(v *view, wanted func(name string) bool) map[string]any {
	if r.changed(v) {
		r.plain(v)
		return v.whole
	}
	members := make(map[string]any, len(v.table.Entries))
	for name := range v.table.Entries {
		members[name] = nil
		if wanted(name) {
			members[name] = r.plain(r.entry(v, name))
		}
	}
	return members
}

// member reads a named part of a value. A computed name may itself be a secret.
func (r *run) member(from any, name string, computed bool) any {
	hideName := computed && r.sensitive
	switch v := from.(type) {
	case *view:
		if value, ok := v.whole[name]; ok && r.changed(v) {
			r.plain(v)
			return value
		}
		if _, ok := v.table.find(name); ok {
			return r.entry(v, name)
		}
		if !hideName {
			r.fail("%s", v.table.Unknown(name))
		}
	case map[string]any:
		if value, ok := v[name]; ok {
			return value
		}
		if !r.sensitive {
			r.fail("the object has no key %q%s", name, suggest.HintOrList(name, slices.Sorted(maps.Keys(v))))
		}
	default:
		if s := reflect.Indirect(reflect.ValueOf(from)); s.Kind() == reflect.Struct {
			if field := s.FieldByName(name); field.IsValid() && field.CanInterface() {
				return normalize(field.Interface())
			}
		}
	}
	if hideName {
		r.fail("%s has no such key%s", describe(from), detailsHidden)
	}
	r.fail("%s has no key %q", describe(from), name)
	return nil
}

func (r *run) index(from any, keys []any) any {
	for _, key := range keys {
		list, ok := from.([]any)
		if !ok {
			from = r.member(from, r.textOf(key), true)
			continue
		}
		i, ok := asInteger(key)
		if !ok || i < 0 || i >= int64(len(list)) {
			r.failOn("index", fmt.Errorf("a list of %d has no item %s", len(list), r.textOf(key)))
		}
		from = list[i]
	}
	return from
}
