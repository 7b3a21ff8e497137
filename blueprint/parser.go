package blueprint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/blueprint/internal/document"
)

const (
	notSupported   = "this version of torq does not support"
	maxDiagnostics = 500 // of each severity
)

// file is where nodes came from. Templates keep it, to place their errors.
type file struct {
	name string
	*document.Document
}

func (f *file) position(at document.Place) Position { return Position{f.name, at.Line, at.Column} }

// parser holds the state of one Parse. Its readers take a nil node as a key that is not set.
type parser struct {
	*file
	checkVariable func(name string) error

	diagnostics Diagnostics
	counts      map[Severity]int
	attempts    map[Severity]int    // counts, with repeats
	reported    map[Diagnostic]bool // an alias repeats its anchor's mistakes
	secretLines map[int]bool

	texts       []*text // every template, in the order read
	slowPattern bool    // one has timed out, so no more are tried
}

func (p *parser) errorf(at document.Place, format string, args ...any) {
	p.report(SeverityError, at, fmt.Sprintf(format, args...))
}

func (p *parser) warnf(at document.Place, format string, args ...any) {
	p.report(SeverityWarning, at, fmt.Sprintf(format, args...))
}

func (p *parser) report(severity Severity, at document.Place, message string) {
	d := Diagnostic{Severity: severity, Position: p.position(at), Message: clip(withoutCredentials(message))}
	p.attempts[severity]++
	if p.reported[d] || p.counts[severity] > maxDiagnostics {
		return
	}
	p.reported[d] = true
	if p.counts[severity]++; p.counts[severity] > maxDiagnostics {
		d.Message = fmt.Sprintf("there are more than %d %ss; the rest are not shown", maxDiagnostics, severity)
	}
	p.diagnostics = append(p.diagnostics, d)
}

// enough reports that places and suggestions, which take a search, are no longer worth working out.
func (p *parser) enough(severity Severity) bool {
	return p.counts[severity] > maxDiagnostics || p.attempts[severity] > 3*maxDiagnostics
}

func (p *parser) full() bool { return p.enough(SeverityError) }

func (p *parser) finish() Diagnostics {
	for i, d := range p.diagnostics {
		if line := p.Line(d.Line); !p.maybeSecret(d.Line) && !(strings.ContainsAny(line, "@?") && credentials.MatchString(line)) {
			p.diagnostics[i].SourceLine = line
		}
	}
	slices.SortStableFunc(p.diagnostics, func(a, b Diagnostic) int { return comparePositions(a.Position, b.Position) })
	return p.diagnostics
}

func comparePositions(a, b Position) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// is reports whether n is there and of the given kind. Null passes in silence for a list or map.
func (p *parser) is(n *document.Node, kind document.Kind, what string) bool {
	if n == nil || kind != document.Scalar && n.IsNull() {
		return false
	}
	if n.Kind != kind {
		p.errorf(n.Place, "%s must be %s, not %s", what, kind, n.Kind)
	}
	return n.Kind == kind
}

// given takes a key with no value as one that is not set.
func given(n *document.Node) *document.Node {
	if n == nil || n.IsNull() {
		return nil
	}
	return n
}

func (p *parser) pairs(n *document.Node, what string) []document.Pair {
	if !p.is(n, document.Map, what) {
		return nil
	}
	return n.Pairs
}

func (p *parser) items(n *document.Node, what string) []*document.Node {
	if !p.is(n, document.List, what) {
		return nil
	}
	return n.Items
}

// scalars reads a list of texts.
func (p *parser) scalars(n *document.Node, what string) []*document.Node {
	if !p.is(n, document.List, what) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Items), func(item *document.Node) bool {
		return !p.is(item, document.Scalar, "each item of "+what)
	})
}

// prose reads text that may be left empty.
func (p *parser) prose(n *document.Node, what string) string {
	if !p.is(n, document.Scalar, what) || n.IsNull() {
		return ""
	}
	return n.Text
}

// literal reads a setting that cannot be a template.
func literal[T any](p *parser, n *document.Node, what string, parse func(string) (T, error)) T {
	var result T
	if p.is(n, document.Scalar, what) {
		var err error
		if result, err = parse(strings.TrimSpace(n.Text)); err != nil {
			p.errorf(n.Place, "%s: %v", what, err)
		}
	}
	return result
}

func (p *parser) duration(n *document.Node, what string) time.Duration {
	return literal(p, n, what, ParseDuration)
}
