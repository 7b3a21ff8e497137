package blueprint

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Rerender brings a [Spec] up to date after parameters have changed, with no need of its blueprint. It
// takes the Spec's Recipe, and returns a Spec that has only EnvVars, Credentials, the Arguments of Hooks
// and the next Recipe. Only templates that refer to a changed parameter are rendered again, so random
// values stay the same.
//
// Of the scope it uses Params, OnParam and Memory. With the Memory that the grain was rendered with, a
// later [Grain.Render] agrees with the result. Its errors are like those of [Grain.Render].
func Rerender(stored json.RawMessage, now Scope, options ...Option) (Spec, error) {
	var last recipe
	if err := json.Unmarshal(stored, &last); err != nil {
		return Spec{}, fmt.Errorf("read a grain's recipe: %w", err)
	}
	scope := last.Scope
	scope.Params, scope.OnParam, scope.Memory = now.Params, now.OnParam, now.Memory
	traced := newTrace(scope)
	r := renewal{&rendering{scope: traced.scope.table(slices.Collect(maps.Keys(scope.Grains)))}, traced}

	s, checkName := &grainSpec{}, variableName(optionsOf(options).checkVariable)
	for _, f := range last.Spreads {
		s.variableSpreads = append(s.variableSpreads, spread{r.settleValue(f), checkName})
	}
	for _, v := range last.Variables {
		s.variables = append(s.variables, variable{&setting[string]{r.settle(v[0], variableSetting), checkName}, r.settleValue(v[1])})
	}
	for _, f := range last.Credentials {
		s.credentials = append(s.credentials, &setting[[]string]{r.settle(f, credentialsSetting), parseNames})
	}
	spec := Spec{EnvVars: r.variables(s), Credentials: r.names(s.credentials), Hooks: map[string]Hook{}}
	for name, words := range last.Arguments {
		var hook Hook
		for _, f := range words {
			word := r.settle(f, "")
			hook.Arguments = append(hook.Arguments, r.forProcess(*word.settled, word.position()))
		}
		spec.Hooks[name] = hook
	}
	err := errors.Join(r.mistakes...)
	if err == nil {
		spec.DeferredTemplates, err = template.Encode(last)
	}
	return spec, err
}

// renewal brings formulas up to date, and turns them into texts that already have their result.
type renewal struct {
	*rendering
	traced *trace
}

func (r renewal) settle(f *formula, shownAs string) *text {
	t := f.text()
	t.shownAs = shownAs
	if f.isStale(r.traced.scope.Params) {
		r.renderAgain(f, t)
	}
	for name := range f.Params {
		r.traced.scope.OnParam(name)
	}
	t.settled = f.Value
	return t
}

func (r renewal) renderAgain(f *formula, t *text) {
	var problems []template.Problem
	if f.Word == 0 {
		t.Template, problems = t.dialect.Compile(f.Source)
	} else if words, wrong := t.dialect.CompileWords(f.Source); f.Word <= len(words) {
		t.Template, problems = words[f.Word-1], wrong
	}
	if t.Template == nil || len(problems) > 0 {
		r.failf(t.position(), "this version of torq cannot read the template; set its parameters back to what they were")
		return
	}
	r.traced.read, t.Setting = nil, f.Setting
	result, problem := t.Render(r.scope, &r.budget)
	if problem != nil {
		r.failf(t.position(), "%s", problem.Message)
		return
	}
	*f = *r.traced.note(t, valueOf(result))
}

func (r renewal) settleValue(f *formula) *value {
	v := &value{at: Position{f.File, f.Line, f.Column}, kind: document.List}
	if f.IsMap {
		v.kind = document.Map
	} else if f.Value != nil {
		v.text = r.settle(f, "")
	}
	for _, key := range f.Keys {
		v.keys = append(v.keys, r.settle(key, ""))
	}
	for _, item := range f.Items {
		v.items = append(v.items, r.settleValue(item))
	}
	return v
}

func (f *formula) isStale(params map[string]Value) bool {
	for name, was := range f.Params {
		is, exists := params[name]
		if exists != (was != nil) || exists && (is.Sensitive != was.Sensitive || is.Text() != was.Text()) {
			return true
		}
	}
	return false
}
