package blueprint

import (
	"encoding/json"
	"fmt"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// Rerender brings a [Spec] up to date after parameters have changed, with no need of its blueprint. It
// takes the Spec's DeferredTemplates, and returns a Spec that has only EnvVars, Credentials, the Arguments of Hooks
// and new DeferredTemplates. Only templates that refer to a changed parameter are rendered again, so random
// values stay the same.
//
// Of the scope it uses Params, OnParam and Memory. With the Memory that the grain was rendered with, a
// later [Grain.Render] agrees with the result. Its errors are like those of [Grain.Render].
func Rerender(stored json.RawMessage, now Scope, options ...Option) (Spec, error) {
	var last deferredTemplates
	if err := json.Unmarshal(stored, &last); err != nil {
		return Spec{}, fmt.Errorf("read a grain's deferred templates: %w", err)
	}
	scope := last.Scope
	scope.Params, scope.OnParam, scope.Memory = now.Params, now.OnParam, now.Memory
	traced := newTrace(scope)
	r := &rendering{scope: traced.scope.fullTable(), trace: traced}

	s, checkName := &grainSpec{}, variableName(optionsOf(options).checkVariable)
	for _, f := range last.Spreads {
		s.variableSpreads = append(s.variableSpreads, spread{r.refreshValue(f), checkName})
	}
	for _, v := range last.Variables {
		name := &setting[string]{r.refresh(v[0], variableSetting), checkName}
		s.variables = append(s.variables, variable{name, r.refreshValue(v[1])})
	}
	for _, f := range last.Credentials {
		s.credentials = append(s.credentials, &setting[[]string]{r.refresh(f, credentialsSetting), parseNames})
	}
	spec := Spec{EnvVars: r.variables(s), Credentials: r.names(s.credentials), Hooks: map[string]Hook{}}
	for name, words := range last.Arguments {
		var hook Hook
		for _, f := range words {
			word := r.refresh(f, "")
			hook.Arguments = append(hook.Arguments, r.forProcess(*word.result, word.position()))
		}
		spec.Hooks[name] = hook
	}
	err := r.err()
	if err == nil {
		spec.DeferredTemplates, err = template.Encode(last)
	}
	return spec, err
}

// refresh brings a stored value up to date, and turns it into a text that already has its result.
func (r *rendering) refresh(f *storedValue, settingName string) *text {
	t := f.text()
	t.settingName = settingName
	if f.isStale(r.trace.scope.Params) {
		r.renderAgain(f, t)
	}
	for name := range f.Params {
		r.trace.scope.OnParam(name)
	}
	t.result = f.Value
	return t
}

func (r *rendering) renderAgain(f *storedValue, t *text) {
	if !f.compile(t) {
		r.failf(t.position(), "this version of torq cannot read the template; set its parameters back to what they were")
		return
	}
	r.trace.read = nil
	result, problem := t.Render(r.scope, &r.budget)
	if problem != nil {
		r.failf(t.position(), "%s", problem.Message)
		return
	}
	*f = *r.trace.record(t, valueOf(result))
}

func (r *rendering) refreshValue(f *storedValue) *value {
	v := &value{at: Position{f.File, f.Line, f.Column}, kind: document.List}
	if f.IsMap {
		v.kind = document.Map
	} else if f.Value != nil {
		v.text = r.refresh(f, "")
	}
	for _, key := range f.Keys {
		v.keys = append(v.keys, r.refresh(key, ""))
	}
	for _, item := range f.Items {
		v.items = append(v.items, r.refreshValue(item))
	}
	return v
}

func (f *storedValue) isStale(params map[string]Value) bool {
	for name, was := range f.Params {
		is, exists := params[name]
		if exists != (was != nil) || exists && (is.Sensitive != was.Sensitive || is.Text() != was.Text()) {
			return true
		}
	}
	return false
}
