package blueprint

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint/internal/document"
	"github.com/torq-env/torq/blueprint/internal/template"
)

// recipe holds the parts of a grain that read parameters afresh for each run, and all that their
// templates need. Callers store it as JSON, so its field tags never change, nor do the field names of [Scope].
type recipe struct {
	Spreads     []*formula            `json:"spreads,omitempty"`
	Variables   [][2]*formula         `json:"variables,omitempty"` // name and value
	Arguments   map[string][]*formula `json:"arguments,omitempty"`
	Credentials []*formula            `json:"credentials,omitempty"`
	Scope       Scope                 `json:"scope"`
}

// formula is a rendered scalar, or else a list or map of formulas.
type formula struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`

	Value *Value `json:"value,omitempty"`
	// Params holds the parameters that the template read, as they were then; nil for one that did not exist.
	Params map[string]*Value `json:"params,omitempty"`
	// Source is the template, and is kept only if there are Params.
	// Word counts from 1, and is 0 for the whole scalar.
	Source string `json:"source,omitempty"`
	Word   int    `json:"word,omitempty"`
	Liquid bool   `json:"liquid,omitempty"`
	// Setting names the template in a [Memo].
	Setting string `json:"setting,omitempty"`

	IsMap bool       `json:"is_map,omitempty"`
	Keys  []*formula `json:"keys,omitempty"`
	Items []*formula `json:"items,omitempty"`
}

// trace remembers what each template of a rendering gave, and which parameters it read.
type trace struct {
	scope   Scope
	read    []string
	results map[*text]*formula
}

func newTrace(scope Scope) *trace {
	t := &trace{scope: scope, results: map[*text]*formula{}}
	t.scope.OnParam = func(name string) {
		if t.read = append(t.read, name); scope.OnParam != nil {
			scope.OnParam(name)
		}
	}
	return t
}

// note records the result of a template that has just been rendered.
func (t *trace) note(rendered *text, result Value) *formula {
	f := formulaAt(rendered.position())
	f.Value, f.Params = &result, map[string]*Value{}
	for _, name := range append(namedParameters(rendered), t.read...) {
		f.Params[name] = nil
		if value, ok := t.scope.Params[name]; ok {
			f.Params[name] = &value
		}
		f.Source, f.Word, f.Liquid = rendered.node.Text, rendered.word, rendered.dialect == template.Liquid
		f.Setting = rendered.Setting
	}
	t.read, t.results[rendered] = nil, f
	return f
}

func formulaAt(at Position) *formula {
	return &formula{File: at.File, Line: at.Line, Column: at.Column}
}

// text gives the formula's template, not yet compiled.
func (f *formula) text() *text {
	t := &text{file: &file{name: f.File}, node: &document.Node{Text: f.Source}, word: f.Word, dialect: template.Go}
	if t.node.Line, t.node.Column = f.Line, f.Column; f.Liquid {
		t.dialect = template.Liquid
	}
	return t
}

// recipeWriter gathers the formulas of a rendered grain.
type recipeWriter struct {
	*trace
	// references are those of the templates that read a parameter.
	references []template.Reference
}

// recipe is nil if none of the grain's renewable parts read a parameter.
func (t *trace) recipe(s *grainSpec) (json.RawMessage, error) {
	w, made := recipeWriter{trace: t}, recipe{Arguments: map[string][]*formula{}}
	for _, spread := range s.variableSpreads {
		made.Spreads = append(made.Spreads, w.value(spread.value))
	}
	for _, v := range s.variables {
		made.Variables = append(made.Variables, [2]*formula{w.text(v.name.text), w.value(v.value)})
	}
	for _, h := range s.hooks {
		for _, word := range h.arguments {
			made.Arguments[h.name] = append(made.Arguments[h.name], w.text(word))
		}
	}
	for _, names := range s.credentials {
		made.Credentials = append(made.Credentials, w.text(names.text))
	}
	if len(w.references) == 0 {
		return nil, nil
	}
	made.Scope = t.scope
	made.Scope.Params, made.Scope.Inputs, made.Scope.Grains = nil, referredTo(t.scope.Inputs, "inputs", w.references), referredTo(t.scope.Grains, "grains", w.references)
	// json.Marshal would change the bytes of a list or an object, which reaches a run as its JSON text.
	return template.Encode(made)
}

func (w *recipeWriter) text(t *text) *formula {
	f := w.results[t]
	if len(f.Params) > 0 {
		w.references = append(w.references, t.References...)
	}
	return f
}

func (w *recipeWriter) value(v *value) *formula {
	if v.text != nil {
		return w.text(v.text)
	}
	f := formulaAt(v.at)
	if f.IsMap = v.kind == document.Map; v.constant != nil {
		f.Value = &Value{JSON: v.constant}
	}
	for _, key := range v.keys {
		f.Keys = append(f.Keys, w.text(key))
	}
	for _, item := range v.items {
		f.Items = append(f.Items, w.value(item))
	}
	return f
}

// referredTo keeps the members of one part of the scope that the references may read.
func referredTo[V any](members map[string]V, part string, references []template.Reference) map[string]V {
	kept := maps.Clone(members)
	maps.DeleteFunc(kept, func(name string, _ V) bool {
		return !slices.ContainsFunc(references, func(ref template.Reference) bool {
			// A table that is only stepped through may still have its names looked at.
			return ref.Under(part) && (len(ref.Path) == 1 && part != "grains" || len(ref.Path) > 1 && ref.Path[1] == name)
		})
	})
	return kept
}
