// Package template compiles and runs templates in two dialects: Go's, between << and >>, and Liquid.
//
// A scanner decides which << open an action, and encodes the names that Go's lexer would refuse, such as web-app and
// ["A B"], before text/template/parse reads them. One walk over the tree lists the references, so that dependencies
// are known before anything runs. A second walk renders. It replaces text/template's executor because it must track
// which values are sensitive, enforce the limits, keep numbers exact, and keep secrets out of errors.
//
// Liquid has its own scanner, parser and two walks, in the liquid_ files, over the same scope, limits and values.
// No library accepts Torque's variant of Liquid, or can be held to those limits.
//
// A [Budget] limits the steps, memory and time of one rendering (limits.go). The few functions that could pass those
// limits within a single call are checked before they run (guards.go).
//
// Template data is untyped by nature, so values are held as any: nil, bool, string, int64, float64,
// json.Number (where the other two would lose digits), []any, map[string]any, a part of the scope,
// or a struct that a sprig function returned.
package template

import (
	"slices"
	"strings"
	"text/template/parse"
)

// Problem is a mistake at a byte offset of a template's source.
type Problem struct {
	Offset  int
	Message string
	// Absent says that the template read an [Entry] whose Absent is set.
	Absent bool
}

// Template is a compiled text. It may be rendered from several goroutines.
type Template struct {
	// References lists what the template reads from the scope, in order.
	References []Reference
	// IsReference says that the template is exactly one reference, whose value keeps its type.
	IsReference bool
	// Varies says that the template can give another result from the same values.
	Varies bool
	// MemoName names the template in a memo, to tell it from an equal one elsewhere.
	// It is set before any rendering.
	MemoName string

	dialect   Dialect
	pieces    []piece
	keyInputs []keyInput

	root   *parse.ListNode // nil when there is no action
	starts []int           // where each piece begins in the text that was parsed

	statements []statement // Liquid's
	slots      int         // how many variables they have
}

// Literal returns the text of a template that has no action.
func (t *Template) Literal() (string, bool) {
	var text strings.Builder
	for _, p := range t.pieces {
		if p.action {
			return "", false
		}
		text.WriteString(p.text)
	}
	return text.String(), true
}

// Dialect is the language of a file's templates.
type Dialect int

// The dialects.
const (
	Go Dialect = iota
	Liquid
)

// Detect finds the dialect of a file from its rendered scalars: Go if one has a << >> action, and otherwise Liquid.
// A << >> that could be a shell's redirections counts only if the file has no {{ or {%.
func Detect(scalars []string) Dialect {
	doubtful, hasBraces := false, false
	for _, source := range scalars {
		hasBraces = hasBraces || strings.Contains(source, "{{") || strings.Contains(source, "{%")
		if !strings.Contains(source, "<<") {
			continue
		}
		pieces, problems := scan(source)
		if len(problems) > 0 {
			return Go
		}
		for _, p := range pieces {
			if p.action && !couldBeShell(p.text) {
				return Go
			}
			doubtful = doubtful || p.action
		}
	}
	if doubtful && !hasBraces {
		return Go
	}
	return Liquid
}

// couldBeShell recognizes <<end >> f, <<"EOF" | tee >> f, and <<< "{{ .inputs.a }}" >> f.
func couldBeShell(action string) bool {
	action = braces.ReplaceAllString(action, "")
	if quoted := leadingString.FindString(action); quoted != "" {
		next := strings.TrimLeft(action[len(quoted):], whitespace+"|")
		return !isFunction(leadingWord(next)) && !readsScope.MatchString(action)
	}
	return action == "end" || !beginsAction(action)
}

// Compile reads one template. With problems it still lists what references it can, but must not be rendered.
func (d Dialect) Compile(source string) (*Template, []Problem) {
	pieces, problems := d.scan(source)
	t, more := d.compile(pieces)
	return t, append(problems, more...)
}

func (d Dialect) scan(source string) ([]piece, []Problem) {
	if d == Liquid {
		return scanLiquid(source)
	}
	return scan(source)
}

func (d Dialect) compile(pieces []piece) (*Template, []Problem) {
	t := &Template{dialect: d, pieces: pieces}
	switch {
	case !slices.ContainsFunc(pieces, isAction):
		return t, nil
	case d == Liquid:
		return t, t.compileLiquid()
	}
	return t, t.compileGo()
}

// nesting is 1 for an action that opens a block and -1 for one that ends it.
func (d Dialect) nesting(p piece) int {
	switch word := leadingWord(p.text); {
	case d == Go && (word == "if" || word == "range" || word == "with"), p.tag && opensBlock(word):
		return 1
	case d == Go && word == "end", p.tag && strings.HasPrefix(word, "end"):
		return -1
	}
	return 0
}
