// Package template compiles and runs templates in two dialects: Go's, between << and >>, and Liquid.
//
// A scanner decides which << open an action, and spells awkward names (web-app, ["A B"]) so that
// text/template/parse accepts them. One walk over the tree lists the references, following dot and
// variables, so that dependencies are known before anything runs. Rendering is a second walk and
// not text/template's, because it must see every read to know what is sensitive, count every step
// and byte against the limits, keep numbers exact, and word errors without quoting a secret.
//
// Liquid has a scanner, parser and two walks of its own, in the liquid_ files, over the same scope,
// limits and values. No library reads Torque's spellings, or can be held to those limits.
//
// Template data is untyped by nature, so values are held as any: nil, bool, string, int64, float64,
// json.Number (where the other two would lose digits), []any, map[string]any, a part of the scope,
// or a struct that a sprig function returned.
package template

import (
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

func (p *Problem) Error() string { return p.Message }

// Template is a compiled text. It may be rendered from several goroutines.
type Template struct {
	// References lists what the template reads from the scope, in order.
	References []Reference
	// MemoName names the template in a [Memory], to tell it from an equal one elsewhere.
	// It is set before any rendering.
	MemoName string

	dialect     Dialect
	pieces      []piece
	isReference bool // the template is exactly one reference
	varies      bool
	glances     []glance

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

// IsReference reports whether the template is exactly one reference, whose value keeps its type.
func (t *Template) IsReference() bool { return t.isReference }
