package template

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

var listFilters = map[string]filter{
	"size":         newFilter(size),
	"slice":        newFilter(slice, int64(1)),
	"first":        newFilter(func(list []any) any { return endOf("first", list) }),
	"last":         newFilter(func(list []any) any { return endOf("last", list) }),
	"join":         newFilter(func(list []any, separator string) string { return strings.Join(mapList(list, text), separator) }, " "),
	"concat":       newFilter(func(a, b []any) []any { return append(append(make([]any, 0, len(a)+len(b)), a...), b...) }),
	"reverse":      newFilter(func(list []any) []any { out := append([]any{}, list...); slices.Reverse(out); return out }),
	"map":          newFilter(pluck),
	"compact":      newFilter(compact, ""),
	"uniq":         newFilter(unique, ""),
	"where":        newFilter(selecting(true), nil),
	"reject":       newFilter(selecting(false), nil),
	"sort":         newFilter(sorting(false), ""),
	"sort_natural": newFilter(sorting(true), ""),
}

func size(value any) int {
	if isScalar(value) {
		return utf8.RuneCountInString(text(value))
	}
	n, _ := length(value) // lists and objects have one
	return n
}

func endOf(end string, list []any) any {
	switch {
	case len(list) == 0:
		return nil
	case end == "first":
		return list[0]
	}
	return list[len(list)-1]
}

func slice(value any, start, count int64) any {
	list, isList := value.([]any)
	s, total := "", int64(len(list))
	if !isList {
		s = text(value)
		total = int64(utf8.RuneCountInString(s))
	}
	if start < 0 {
		start += total
	}
	if start < 0 || start > total {
		start = total
	}
	count = min(max(count, 0), total-start)
	if isList {
		return append([]any{}, list[start:start+count]...)
	}
	s = s[skipCharacters(s, start):]
	return s[:skipCharacters(s, count)]
}

// property is an item's member, or with no key the item. A list's objects need not all be alike.
func property(item any, key string) any {
	if key == "" {
		return item
	}
	object, _ := item.(map[string]any)
	return object[key]
}

func pluck(list []any, key string) ([]any, error) {
	out, found := make([]any, len(list)), len(list) == 0
	for i, item := range list {
		object, _ := item.(map[string]any)
		member, has := object[key]
		out[i], found = member, found || has
	}
	if !found {
		return nil, fmt.Errorf("no item has the key %q", key)
	}
	return out, nil
}

func keep(list []any, wanted func(any) bool) []any {
	return slices.DeleteFunc(append([]any{}, list...), func(item any) bool { return !wanted(item) })
}

func compact(list []any, key string) []any {
	return keep(list, func(item any) bool { return property(item, key) != nil })
}

func unique(list []any, key string) []any {
	seen := map[string]bool{}
	return keep(list, func(item any) bool {
		before := len(seen)
		seen[text(property(item, key))] = true
		return len(seen) > before
	})
}

func selecting(wanted bool) func([]any, string, any) []any {
	return func(list []any, key string, value any) []any {
		return keep(list, func(item any) bool {
			if value == nil {
				return isLiquidTruthy(property(item, key)) == wanted
			}
			return equal(property(item, key), value) == wanted
		})
	}
}

// sorting puts numbers first, by value, then text, then nulls.
func sorting(ignoreCase bool) func([]any, string) []any {
	type keyed struct {
		rank   int
		number float64
		text   string
		item   any
	}
	return func(list []any, key string) []any {
		items := mapList(list, func(item any) *keyed {
			by := property(item, key)
			k := &keyed{rank: 1, text: text(by), item: item}
			switch {
			case by == nil:
				k.rank = 2
			case isNumeric(by):
				k.rank = 0
				k.number, _ = asFloat(by)
			case ignoreCase:
				k.text = strings.ToLower(k.text)
			}
			return k
		})
		slices.SortStableFunc(items, func(a, b *keyed) int {
			return cmp.Or(a.rank-b.rank, cmp.Compare(a.number, b.number), strings.Compare(a.text, b.text))
		})
		return mapList(items, func(k *keyed) any { return k.item })
	}
}
