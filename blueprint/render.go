package blueprint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Render renders all of the grain's templates. The scope must hold the grains in DependsOn.
//
// The error joins all the mistakes, with [errors.Join]. Each starts with file:line:column, and none
// holds a sensitive value.
func (g Grain) Render(scope Scope) (Spec, error) {
	traced := newTrace(scope)
	spec, err := g.render(&rendering{scope: traced.scope.table(g.DependsOn), trace: traced})
	if err == nil {
		spec.Recipe, err = traced.recipe(g.spec)
	}
	return spec, err
}

// Preview is [Grain.Render] before launch, to find mistakes while nothing has been created. It leaves
// out whatever reads another grain, or a value that is not known yet: such a setting is zero (so AutoApprove is false), such an input,
// variable or hook is not in its map, and a Source is zero if any of its parts is unknown. A nested
// blueprint's input stays, with no JSON, as [Blueprint.ResolveNestedInputs] takes it; an object to spread
// that is not known yet is such an input, named "_".
func (g Grain) Preview(scope Scope) (Spec, error) {
	return g.render(&rendering{scope: scope.table(nil), preview: true})
}

// RenderOutputs renders the blueprint's outputs, less those that read an output of a skipped grain.
// If some fail, it returns the others along with an error like that of [Grain.Render].
func (b *Blueprint) RenderOutputs(scope Scope) (map[string]Value, error) {
	r := &rendering{scope: scope.table(slices.Collect(maps.Keys(scope.Grains))), omitsAbsent: true}
	outputs := make(map[string]Value, len(b.Outputs))
	for _, output := range b.Outputs {
		if output.value == nil {
			return nil, fmt.Errorf("render output %q: %w", output.Name, errNotParsed)
		}
		if value, ok := r.value(output.value); ok {
			outputs[output.Name] = Value{JSON: value.JSON, Sensitive: value.Sensitive || output.sensitive}
		}
	}
	return outputs, errors.Join(r.mistakes...)
}

var errNotParsed = errors.New("it is not from a blueprint that parsed without errors")

// rendering is one call's state. Its methods report false for what failed or is not known yet.
type rendering struct {
	scope *template.Table
	// fresh, if set, is the scope with the parameters of this moment, for a connection.
	fresh   *template.Table
	preview bool
	// sketch is a preview that knows nothing of an environment.
	sketch bool
	// omitsAbsent makes it no mistake to read what a skipped grain would have given.
	omitsAbsent bool
	budget      template.Budget
	mistakes    []error
	pathless    []Source
	trace       *trace // nil unless a recipe is wanted
}

func (r *rendering) failf(at Position, format string, args ...any) {
	r.mistakes = append(r.mistakes, errors.New(harmless(at.String()+": "+clip(withoutCredentials(fmt.Sprintf(format, args...))))))
}

func (g Grain) render(r *rendering) (Spec, error) {
	s := g.spec
	if s == nil {
		return Spec{}, fmt.Errorf("render grain %q: %w", g.Name, errNotParsed)
	}
	engine := "terraform"
	if g.Kind == "opentofu" {
		engine = g.Kind
	}
	spec := Spec{Outputs: slices.Clone(s.outputs), Hooks: map[string]Hook{}}
	if s.shell != nil {
		r.shell(s.shell, &spec)
	} else {
		spec.Source, _ = r.source(s.source)
	}
	spec.Directories, spec.Approvals = r.directories(s.directories), r.approvals(s.approvals)
	spec.Engine, _ = s.engine.render(r, engine)
	spec.TFVersion, _ = s.tfVersion.render(r, "")
	spec.TGVersion, _ = s.tgVersion.render(r, "")
	spec.Agent, _ = s.agent.render(r, "")
	spec.Selectors = r.names(s.selectors)
	spec.Credentials = r.names(s.credentials)
	selfApprove, _ := s.selfApprove.render(r, true)
	spec.BarsLauncher = !selfApprove
	spec.AutoApprove, _ = s.autoApprove.render(r, true)
	spec.State, _ = s.state.render(r, "auto")
	spec.Mode, _ = s.mode.render(r, "")
	spec.Timeout, _ = s.timeout.render(r, 0)
	r.module(s.module, &spec)
	autoRetry, _ := s.autoRetry.render(r, true)
	spec.OnFailure, spec.NoAutoRetry, spec.AllUnits = r.onFailure(s.onFailure), !autoRetry, r.allUnits(s)
	spec.Inputs, spec.EnvVars = r.inputs(s, g.Kind == "blueprint"), r.variables(s)
	for _, h := range s.hooks {
		if rendered, ok := r.hook(h); ok {
			spec.Hooks[h.name] = rendered
		}
	}
	spec.Provisioning = r.provisioning(s)
	if err := errors.Join(r.mistakes...); err != nil {
		return Spec{}, err
	}
	spec.Pathless = r.pathless
	return spec, nil
}

// allUnits is also true while that is not known, since a folder of units is then no mistake.
func (r *rendering) allUnits(s *grainSpec) bool {
	modules, _ := s.modules.render(r, "one")
	return modules != "one"
}

// inputs can keep what is not known yet, with no JSON.
func (r *rendering) inputs(s *grainSpec, keepsUnknown bool) map[string]Value {
	rendered, known := r.spreads(s.inputSpreads)
	if !known && keepsUnknown {
		rendered[spreadName] = Value{}
	}
	for _, input := range s.inputs {
		delete(rendered, input.name)
		if value, ok := r.value(input.value); ok {
			rendered[input.name] = value
		} else if keepsUnknown {
			rendered[input.name] = Value{}
		}
	}
	return rendered
}

func (r *rendering) variables(s *grainSpec) map[string]Value {
	rendered, _ := r.spreads(s.variableSpreads)
	for name, value := range rendered {
		rendered[name] = r.forProcess(value, s.variableSpreads[0].value.at)
	}
	lines := map[string]int{}
	for _, v := range s.variables {
		name, nameKnown := v.name.render(r, "")
		value, known := r.value(v.value)
		if !nameKnown {
			continue
		}
		at := v.name.text.position()
		if first, twice := lines[name]; twice {
			r.failf(at, "%s", duplicate("variable", name, at.Line, first))
		}
		lines[name] = at.Line
		delete(rendered, name)
		if known {
			rendered[name] = r.forProcess(value, v.value.at)
		}
	}
	return rendered
}

func (r *rendering) hook(h hook) (Hook, bool) {
	source, known := r.source(h.source)
	rendered := Hook{Source: source}
	for _, word := range h.arguments {
		argument, ok := r.text(word)
		if known = known && ok; ok {
			rendered.Arguments = append(rendered.Arguments, r.forProcess(argument, word.position()))
		}
	}
	return rendered, known
}

// forProcess turns a value into the text of an argument or an environment variable.
func (r *rendering) forProcess(value Value, at Position) Value {
	text := textOf(value.JSON)
	if strings.ContainsRune(text, 0) {
		r.failf(at, "an argument or environment variable cannot hold a NUL character")
	}
	return Value{JSON: template.Quote(text), Sensitive: value.Sensitive}
}

func (r *rendering) text(t *text) (Value, bool) {
	if t.settled != nil {
		return *t.settled, true
	}
	if !r.canRender(t) {
		return Value{}, false
	}
	result, problem := t.Render(r.scope, &r.budget)
	if r.trace != nil {
		r.trace.note(t, Value(result))
	}
	return Value(result), r.sound(t, problem)
}

func (r *rendering) canRender(t *text) bool {
	if r.budget.Spent() || len(r.mistakes) >= maxDiagnostics {
		return false // already reported
	}
	if r.sketch && slices.ContainsFunc(t.References, needsEnvironment) {
		return false
	}
	if r.awaitsSelf(t) || r.preview && slices.ContainsFunc(t.References, r.notKnownYet) {
		r.checkParameters(t)
		return false
	}
	return true
}

// sound reports a template's problem, if it had one.
func (r *rendering) sound(t *text, problem *template.Problem) bool {
	if problem != nil && (!problem.Absent || !r.omitsAbsent) {
		r.failf(t.file.position(t.place(problem.Offset)), "%s", problem.Message)
	}
	return problem == nil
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
		if len(ref.Path) < 2 || ref.Path[0] != "params" || ref.Optional {
			continue
		}
		if _, ok := params.Entries[ref.Path[1]]; !ok {
			r.failf(t.file.position(t.place(ref.Offset)), "%s", params.Unknown(ref.Path[1]))
			return
		}
	}
}

func (r *rendering) value(v *value) (Value, bool) {
	switch {
	case v.constant != nil:
		return Value{JSON: slices.Clone(v.constant)}, true
	case v.text != nil:
		return r.text(v.text)
	}
	var members [][]byte
	known, sensitive, size := true, false, 0
	keys := map[string]bool{}
	for i, item := range v.items {
		rendered, ok := r.value(item)
		if v.kind == document.Map {
			key, keyKnown := r.text(v.keys[i])
			name := textOf(key.JSON)
			if keyKnown && keys[name] {
				r.failf(v.keys[i].position(), "once rendered, this key is the same as another in its map")
			}
			keys[name] = keys[name] || keyKnown
			ok, rendered = ok && keyKnown, Value{member(name, rendered.JSON), rendered.Sensitive || key.Sensitive}
		}
		if size += len(rendered.JSON); size > template.MaxValue {
			r.failf(v.at, "the rendered value is larger than the limit of 8 MiB")
			return Value{}, false
		}
		known, sensitive, members = known && ok, sensitive || rendered.Sensitive, append(members, rendered.JSON)
	}
	return Value{enclose(v.kind, members), sensitive}, known
}
