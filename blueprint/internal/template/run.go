package template

import (
	"encoding/json"
	"fmt"
	"strings"
	"text/template/parse"
	"unicode/utf8"
)

const detailsHidden = " (details are hidden because the template read a sensitive value)"

type Result struct {
	JSON      json.RawMessage // a string, unless the template is exactly one reference
	Sensitive bool
}

// Part is a stretch of a template's output.
type Part struct {
	Text string `json:"text"`
	// Rendered tells a printed value, which may be empty, from the author's literal text.
	Rendered bool `json:"rendered,omitempty"`
	// Raw says that the value's pipeline ends in raw.
	Raw bool `json:"raw,omitempty"`
	// Sensitive says that the value may derive from a sensitive one.
	Sensitive bool `json:"sensitive,omitempty"`
}

// run is one rendering of one template. A failure unwinds it by panicking with a *Problem.
type run struct {
	*Template
	taint
	budget    *Budget
	variables []variable[tracked]
	at        int // offset of the action being run
	out       *output
	reported  []string // the entries that an OnRead was told of
}

// output is the text so far. If it is kept in parts, they hold all but the literal text at its end.
type output struct {
	strings.Builder
	tainted bool // it may derive from a secret
	inParts bool
	parts   []Part
	cut     int
}

func (o *output) endPart(part Part) {
	if part.Text = o.String()[o.cut:]; part.Text != "" || part.Rendered {
		o.parts, o.cut = append(o.parts, part), o.Len()
	}
}

// Render runs the template on scope, at the budget's expense.
func (t *Template) Render(scope *Table, budget *Budget) (result Result, problem *Problem) {
	defer catch(&problem)
	r := &run{Template: t, budget: budget, out: &output{}}
	m := r.memoized(scope, "value", func() memo {
		value := r.value(&view{table: scope})
		return memo{JSON: string(value), Sensitive: r.sensitive}
	})
	return Result{json.RawMessage(m.JSON), m.Sensitive}, nil
}

func (r *run) value(root *view) json.RawMessage {
	if !r.IsReference {
		r.writeAll(root)
		r.checkText(r.out.String())
		return Quote(r.out.String())
	}
	value := r.materialize(r.referenceValue(root))
	r.measure(value)
	encoded, err := Encode(value)
	if err != nil {
		r.failOn("writing JSON", err)
	}
	return encoded
}

// RenderParts is Render for a caller that must tell the author's text from values. Two literal
// parts never follow each other.
func (t *Template) RenderParts(scope *Table, budget *Budget) (parts []Part, problem *Problem) {
	defer catch(&problem)
	r := &run{Template: t, budget: budget, out: &output{inParts: true}}
	return r.memoized(scope, "parts", func() memo { return memo{Parts: r.parts(&view{table: scope})} }).Parts, nil
}

func (r *run) parts(root *view) []Part {
	r.writeAll(root)
	r.out.endPart(Part{})
	whole := r.out.String()
	for i, part := range r.out.parts {
		r.checkText(part.Text)
		// This lets go of the buffers that the output has outgrown.
		r.out.parts[i].Text, whole = whole[:len(part.Text)], whole[len(part.Text):]
	}
	return r.out.parts
}

func catch(problem **Problem) {
	if recovered := recover(); recovered != nil {
		var ok bool
		if *problem, ok = recovered.(*Problem); !ok {
			panic(recovered)
		}
	}
}

func (r *run) writeAll(root *view) {
	if text, ok := r.Literal(); ok {
		r.write(text)
	} else if r.dialect == Liquid {
		r.liquid(root).block(r.statements)
	} else {
		r.list(r.begin(root), r.root)
	}
}

func (r *run) checkText(text string) {
	if !utf8.ValidString(text) {
		r.fail("the rendered value is not valid UTF-8; was a character cut in half, or binary data decoded?")
	}
}

func (r *run) fail(format string, args ...any) {
	panic(&Problem{Offset: r.at, Message: fmt.Sprintf(format, args...)})
}

// failOn reports an error whose text may quote data.
func (r *run) failOn(what string, err error) {
	if r.sensitive {
		r.fail("%s failed%s", what, detailsHidden)
	}
	r.fail("%s: %v", what, err)
}

func (r *run) write(text string) {
	r.checkSize(float64(r.out.Len() + len(text)))
	r.allocate(len(text))
	r.out.WriteString(text)
}

// print writes the value of the current action.
func (r *run) print(value any, raw bool) {
	text := r.textOf(value)
	r.out.tainted = r.out.tainted || r.tainted
	if !r.out.inParts {
		r.write(text)
		return
	}
	r.allocate(2 * callSize) // for the two parts
	r.out.endPart(Part{})
	r.write(text)
	r.out.endPart(Part{Rendered: true, Raw: raw, Sensitive: r.tainted})
}

func (r *run) textOf(value any) string {
	value = r.materialize(value)
	r.measure(value)
	if s, ok := value.(string); ok {
		return s
	}
	made := text(value)
	r.allocate(len(made))
	return made
}

// flow says how a list of nodes ended.
type flow int

const (
	flowOn flow = iota
	flowBreak
	flowContinue
)

func (r *run) referenceValue(root *view) any {
	if r.dialect == Liquid {
		r.at = r.statements[0].offset
		return r.liquid(root).value(r.statements[0].node.(echo).value)
	}
	only := r.root.Nodes[0].(*parse.ActionNode)
	r.at = r.offset(only)
	return r.pipeline(r.begin(root), only.Pipe)
}

// taint follows sensitive values through a rendering, one action at a time.
type taint struct {
	sensitive      bool // some action has read a sensitive value
	tainted        bool // the current action has read a sensitive value, or something made from one
	inSecretBranch bool // a sensitive value chose the branch being run, and so what is assigned in it
	// edited says that a map was changed in place, and mapsTainted that a secret was involved.
	// Maps are shared, so from then on any list or map may hold it.
	edited, mapsTainted bool
}

// tracked is a value that outlives its action: a variable's, or dot's.
type tracked struct {
	value   any
	tainted bool
}

func (s *taint) track(value any) tracked { return tracked{value, s.tainted} }

// read returns a tracked value, and taints the current action if the value is tainted.
func (s *taint) read(h tracked) any {
	s.tainted = s.tainted || h.tainted
	if s.mapsTainted {
		switch h.value.(type) {
		case []any, map[string]any:
			s.tainted = true
		}
	}
	return h.value
}

// enterBranch notes that the current action chooses a branch. Pass its result to leaveBranch.
func (s *taint) enterBranch() (outer bool) {
	outer, s.inSecretBranch = s.inSecretBranch, s.inSecretBranch || s.tainted
	return outer
}

func (s *taint) leaveBranch(outer bool) { s.inSecretBranch = outer }

func (s *taint) edit() {
	s.edited, s.mapsTainted = true, s.mapsTainted || s.tainted || s.inSecretBranch
}
