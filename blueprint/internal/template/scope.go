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
	// Advice is added to the error for an unknown entry.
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
	Verbatim  bool // not used here: the caller passes it on from a template that is one reference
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
	read         map[string]tracked
	wholeTainted bool
	whole        map[string]any // once the table has been used as an ordinary map
}

func (r *run) entry(v *view, name string) any {
	if value, ok := v.read[name]; ok {
		return r.read(value)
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
		v.read = map[string]tracked{}
	}
	v.read[name] = tracked{value, entry.Sensitive}
	return r.read(v.read[name])
}

// materialize turns a part of the scope into an ordinary map, reading all of it.
func (r *run) materialize(value any) any {
	v, ok := value.(*view)
	if !ok {
		return value
	}
	if v.whole == nil {
		before := r.tainted
		r.tainted = false
		v.whole = r.materializeSome(v, func(string) bool { return true })
		v.wholeTainted, r.tainted = r.tainted, before
	}
	return r.read(tracked{v.whole, v.wholeTainted})
}

// changed reports whether a function such as set may have changed the view's map.
func (r *run) changed(v *view) bool { return v.whole != nil && r.edited }

// materializeSome is materialize for a function that is known to look only at some values. The others are nil.
func (r *run) materializeSome(v *view, wanted func(name string) bool) map[string]any {
	if r.changed(v) {
		r.materialize(v)
		return v.whole
	}
	members := make(map[string]any, len(v.table.Entries))
	for name := range v.table.Entries {
		members[name] = nil
		if wanted(name) {
			members[name] = r.materialize(r.entry(v, name))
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
			r.materialize(v)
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
		if list, ok := from.([]any); ok {
			from = r.item(list, key, false)
		} else {
			from = r.member(from, r.textOf(key), true)
		}
	}
	return from
}

// item reads a list. Only Liquid counts a negative index from the end. If lenient, an index out of range gives null.
func (r *run) item(list []any, key any, lenient bool) any {
	i, ok := asInteger(key)
	if i < 0 && r.dialect == Liquid {
		i += int64(len(list))
	}
	if ok && i >= 0 && i < int64(len(list)) {
		return list[i]
	}
	if !ok || !lenient {
		r.failOn("index", fmt.Errorf("a list of %d has no item %s", len(list), r.textOf(key)))
	}
	return nil
}
