package plandiff

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// side is a part of a value, with the matching parts of Terraform's sensitive and unknown marks.
type side struct{ value, sensitive, unknown any }

func (c change) rows(root string) (rows []Row) {
	var forcing []string
	for _, steps := range c.ReplacePaths {
		path := root
		for _, step := range steps {
			path = join(path, step)
		}
		forcing = append(forcing, path)
	}
	walk(root, side{c.Before, c.BeforeSensitive, nil}, side{c.After, c.AfterSensitive, c.Unknown}, func(row Row) {
		// Masked values look equal even if they differ, so always count them as changed.
		row.Changed = row.Before != row.After || row.After.Sensitive || strings.Contains(row.After.Text, "***")
		row.Forces = row.Changed && slices.ContainsFunc(forcing, func(path string) bool { return within(row.Path, path) || within(path, row.Path) })
		rows = append(rows, row)
	})
	return rows
}

func walk(path string, before, after side, add func(Row)) {
	steps := before.steps()
	for _, step := range after.steps() {
		if !before.has(step) {
			steps = append(steps, step)
		}
	}
	if len(steps) == 0 || before.isLeaf() || after.isLeaf() {
		if row := (Row{Path: path, Before: before.shown(), After: after.shown()}); row.Before != (Value{}) || row.After != (Value{}) {
			add(row)
		}
		return
	}
	slices.SortStableFunc(steps, func(a, b any) int {
		first, _ := a.(string)
		second, _ := b.(string)
		return strings.Compare(first, second)
	})
	for _, step := range steps {
		walk(join(path, step), before.at(step), after.at(step), add)
	}
}

// steps are a list's indexes or an object's keys. A key whose value is unknown is in the marks alone.
func (s side) steps() (steps []any) {
	keys := map[string]any{}
	for _, part := range []any{s.value, s.unknown} {
		members, _ := part.(map[string]any)
		maps.Copy(keys, members)
	}
	for key := range keys {
		steps = append(steps, key)
	}
	items, _ := s.value.([]any)
	for i := range items {
		steps = append(steps, i)
	}
	return steps
}

func (s side) has(step any) bool {
	_, found := member(s.value, step)
	return found
}

func (s side) at(step any) (part side) {
	part.value, _ = member(s.value, step)
	part.sensitive, _ = member(s.sensitive, step)
	part.unknown, _ = member(s.unknown, step)
	return part
}

func member(of, step any) (part any, found bool) {
	switch step := step.(type) {
	case string:
		members, _ := of.(map[string]any)
		part, found = members[step]
	case int:
		if items, _ := of.([]any); step < len(items) {
			return items[step], true
		}
	}
	return part, found
}

func (s side) isLeaf() bool {
	switch s.value.(type) {
	case nil, map[string]any, []any:
		return s.sensitive == true || s.unknown == true
	}
	return true
}

func (s side) shown() Value {
	switch {
	case s.unknown == true:
		return Value{Unknown: true}
	case s.value == nil:
		return Value{}
	case s.sensitive == true:
		return Value{Sensitive: true}
	}
	if text, ok := s.value.(string); ok && strings.Contains(text, "\n") {
		return Value{Text: text}
	}
	// What is sensitive further in was masked before the plan was stored.
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(s.value)
	return Value{Text: strings.TrimSpace(text.String())}
}

var bareKey = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

func join(path string, step any) string {
	key, named := step.(string)
	switch {
	case !named:
		return fmt.Sprintf("%s[%v]", path, step)
	case !bareKey.MatchString(key):
		return path + "[" + strconv.Quote(key) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func within(path, outer string) bool {
	return path == outer || strings.HasPrefix(path, outer+".") || strings.HasPrefix(path, outer+"[")
}
