package blueprint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// renderMode says how much is known to a rendering. It skips the templates that read anything else.
type renderMode int

const (
	allKnown     renderMode = iota
	beforeLaunch            // no grain has outputs, and some inputs may have no value yet
	inputsOnly              // there is no environment either: only .inputs and .matrix can be read
)

// rendering is one call's state. Its methods report false for what failed or is not known yet.
type rendering struct {
	scope *template.Table
	// connectionScope, if set, replaces scope for a provisioner's connection, which reads the current parameters.
	connectionScope *template.Table
	mode            renderMode
	// skipsAbsent leaves out a template that reads a skipped grain's output, with no error.
	skipsAbsent    bool
	budget         template.Budget
	errs           []error
	partialSources []Source
	trace          *trace // nil unless DeferredTemplates are wanted
	// secretParts are the sensitive texts of the values rendered so far.
	secretParts []Value
}

func (r *rendering) failf(at Position, format string, args ...any) {
	message := clip(withoutCredentials(fmt.Sprintf(format, args...)))
	r.errs = append(r.errs, errors.New(terminalSafe(at.String()+": "+message)))
}

func (r *rendering) err() error { return errors.Join(r.errs...) }

func (r *rendering) text(t *text) (Value, bool) {
	if t.result != nil {
		return *t.result, true
	}
	if !r.canRender(t) {
		return Value{}, false
	}
	result, problem := t.Render(r.scope, &r.budget)
	if r.trace != nil {
		r.trace.record(t, valueOf(result))
	}
	return valueOf(result), r.succeeded(t, problem)
}

func (r *rendering) value(v *value) (Value, bool) {
	switch {
	case v.constant != nil:
		return Value{JSON: slices.Clone(v.constant)}, true
	case v.text != nil:
		return r.part(v.text)
	}
	var members [][]byte
	known, sensitive, size := true, false, 0
	keys := map[string]bool{}
	for i, item := range v.items {
		rendered, ok := r.value(item)
		if v.kind == document.Map {
			key, keyKnown := r.part(v.keys[i])
			name := key.Text()
			if keyKnown && keys[name] {
				r.failf(v.keys[i].position(), "once rendered, this key is the same as another in its map")
			}
			keys[name] = keys[name] || keyKnown
			ok = ok && keyKnown
			rendered = Value{JSON: member(name, rendered.JSON), Sensitive: rendered.Sensitive || key.Sensitive}
		}
		if size += len(rendered.JSON); size > template.MaxValue {
			r.failf(v.at, "the rendered value is larger than the limit of 8 MiB")
			return Value{}, false
		}
		known, sensitive, members = known && ok, sensitive || rendered.Sensitive, append(members, rendered.JSON)
	}
	return Value{JSON: enclose(v.kind, members), Sensitive: sensitive}, known
}

// part renders one text of a value, and notes it if it is sensitive.
func (r *rendering) part(t *text) (Value, bool) {
	rendered, known := r.text(t)
	if rendered.Sensitive {
		r.secretParts = append(r.secretParts, rendered)
	}
	return rendered, known
}

// forProcess turns a value into the text of an argument or an environment variable.
func (r *rendering) forProcess(value Value, at Position) Value {
	if strings.ContainsRune(value.Text(), 0) {
		r.failf(at, "an argument or environment variable cannot hold a NUL character")
	}
	return asText(value)
}

func (r *rendering) canRender(t *text) bool {
	if r.budget.Spent || len(r.errs) >= maxDiagnostics {
		return false // already reported
	}
	if r.mode == inputsOnly && slices.ContainsFunc(t.References, needsEnvironment) {
		return false
	}
	if r.awaitsSelf(t) || r.mode != allKnown && slices.ContainsFunc(t.References, r.notKnownYet) {
		r.checkParameters(t)
		return false
	}
	return true
}

// succeeded records a template's problem, if it had one.
func (r *rendering) succeeded(t *text, problem *template.Problem) bool {
	if problem != nil && (!problem.Absent || !r.skipsAbsent) {
		r.failf(t.file.position(t.place(problem.Offset)), "%s", problem.Message)
	}
	return problem == nil
}

func needsEnvironment(ref template.Reference) bool {
	if len(ref.Path) == 0 {
		return ref.Whole
	}
	return !ref.Under("inputs") && !ref.Under("matrix")
}

// notKnownYet reports whether a reference needs a grain to have run, or a matrix to be expanded.
func (r *rendering) notKnownYet(ref template.Reference) bool {
	if len(ref.Path) == 0 {
		return false
	}
	switch inputs := r.scope.Entries["inputs"].Table.Entries; ref.Path[0] {
	case "grains":
		return true
	case "matrix":
		return r.scope.Entries["matrix"].Table == nil
	case "inputs":
		if len(ref.Path) > 1 {
			input, declared := inputs[ref.Path[1]]
			return declared && input.JSON == nil
		}
		for _, input := range inputs {
			if ref.Whole && input.JSON == nil {
				return true
			}
		}
	}
	return false
}

// checkParameters finds a missing parameter in a template that cannot be rendered yet.
func (r *rendering) checkParameters(t *text) {
	params := r.scope.Entries["params"].Table
	for _, ref := range t.References {
		name, isParameter := ref.NameUnder("params")
		if !isParameter || ref.Optional {
			continue
		}
		if _, ok := params.Entries[name]; !ok {
			r.failf(t.file.position(t.place(ref.Offset)), "%s", params.Unknown(name))
			return
		}
	}
}

// awaitsSelf is true of a template that reads the grain's own outputs, while there are none.
func (r *rendering) awaitsSelf(t *text) bool {
	return r.scope.Entries["self"].Table == nil && t.reads("self")
}
