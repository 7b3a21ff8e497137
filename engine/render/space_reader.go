package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/event"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

// SpaceReader captures the parameters and credentials that an environment reads from its space. The environment stores
// only those, so that it can mask them and still has them once they are removed.
type SpaceReader struct {
	spaces.Contents
	Captured store.CapturedSecrets
	// newRandom has the random values that templates have made since StoredRandom was read.
	newRandom map[string]grain.Value
	// Secrets grows as sensitive parameters are read.
	Secrets *mask.Set
}

// NewSpaceReader returns a reader of a space's contents. For what the space no longer has, it falls back on what was
// captured earlier.
func NewSpaceReader(contents spaces.Contents, earlier store.CapturedSecrets, secrets []json.RawMessage) *SpaceReader {
	known := earlier.With(store.CapturedSecrets{Params: contents.Params, Credentials: contents.Credentials})
	contents.Params, contents.Credentials = known.Params, known.Credentials
	return &SpaceReader{
		Contents: contents, Captured: store.CapturedSecrets{}.With(store.CapturedSecrets{}),
		Secrets: values.NewMask(secrets), newRandom: map[string]grain.Value{},
	}
}

// Freeze makes parameters keep the values that a revision captured.
func (r *SpaceReader) Freeze(atLaunch store.CapturedSecrets) { maps.Copy(r.Params, atLaunch.Params) }

// CaptureParameter records that a template has read a parameter.
func (r *SpaceReader) CaptureParameter(name string) {
	value, exists := r.Params[name]
	if _, noted := r.Captured.Params[name]; noted || !exists {
		return
	}
	r.Captured.Params[name] = value
	if value.Sensitive {
		r.Captured.Secrets = append(r.Captured.Secrets, value.Text())
		r.Secrets.AddJSON(value.JSON)
	}
}

// captureBlueprint captures the parameters that a blueprint names, since its templates may be rendered much later.
func (r *SpaceReader) captureBlueprint(parsed *blueprint.Blueprint) {
	for _, name := range parsed.Parameters() {
		r.CaptureParameter(name)
	}
}

// SaveCapturedSecrets stores what a rendering has read. A value that is stored already stays, since a run may have put
// a newer one there.
func (r *SpaceReader) SaveCapturedSecrets(ev event.Event) error {
	if err := r.SaveRandomValues(ev); err != nil || len(r.Captured.Params)+len(r.Captured.Credentials) == 0 {
		return err
	}
	stored, err := ev.Tx.CapturedSecrets(ev.Env.ID)
	if err != nil {
		return err
	}
	return ev.Tx.SetCapturedSecrets(ev.Env.ID, r.Captured.With(stored))
}

// RandomValues remembers the random values of one blueprint's templates, through all of an environment's revisions.
// None is ever dropped, so a rollback finds the values that it had.
type RandomValues struct {
	Reader *SpaceReader
	// Group is the instance that nests the blueprint.
	Group string
}

// Get returns the value that a key was given earlier, if any.
func (v RandomValues) Get(key string) (blueprint.Value, bool) {
	value, known := v.Reader.StoredRandom[v.Group+"\n"+key]
	if !known {
		value, known = v.Reader.newRandom[v.Group+"\n"+key]
	}
	return blueprint.Value(value), known
}

// Set remembers a new value, for SaveRandomValues to store.
func (v RandomValues) Set(key string, value blueprint.Value) {
	v.Reader.newRandom[v.Group+"\n"+key] = grain.Value(value)
}

// SaveRandomValues stores the new random values. For each key, the first to be stored wins.
func (r *SpaceReader) SaveRandomValues(ev event.Event) error {
	if len(r.newRandom) == 0 {
		return nil
	}
	stored, err := ev.Tx.RandomValues(ev.Env.ID)
	if err != nil {
		return err
	}
	return ev.Tx.SetRandomValues(ev.Env.ID, values.Merge(r.newRandom, stored))
}

// captureCredentials captures credentials by name, and fails for each that is unknown.
func (r *SpaceReader) captureCredentials(names ...string) (err error) {
	for _, name := range names {
		if found, ok := r.Credentials[name]; ok {
			r.Captured.Credentials[name] = found
			continue
		}
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(r.Credentials)), ", "), "none")
		err = errors.Join(err, fmt.Errorf("unknown credential %q (known: %s); `torq credential set` adds one", name, known))
	}
	return err
}

// captureInputs captures the credentials that inputs name, since their grains may be rendered much later.
func (r *SpaceReader) captureInputs(parsed *blueprint.Blueprint, values map[string]blueprint.Value) {
	for _, input := range parsed.Inputs {
		if input.Type == blueprint.InputCredentials {
			_ = r.captureCredentials(grain.Value(values[input.Name]).Text()) // a grain that uses an unknown one reports it
		}
	}
}

// Rerender renders a spec's deferred templates with the present parameters, and captures what they read.
func (r *SpaceReader) Rerender(spec grain.Spec) (grain.Spec, error) {
	scope := blueprint.Scope{Params: values.Convert[blueprint.Value](r.Params), OnParam: r.CaptureParameter}
	spec.Layers, spec.Hooks = slices.Clone(spec.Layers), maps.Clone(spec.Hooks)
	for i, layer := range spec.Layers {
		if layer.DeferredTemplates == nil {
			continue
		}
		rendered, err := blueprint.Rerender(layer.DeferredTemplates, scope, blueprint.CheckVariables(grain.CheckVariable))
		if err != nil {
			return spec, err
		}
		spec.Layers[i] = layerOf(rendered)
		for name, hook := range rendered.Hooks {
			stored := spec.Hooks[name]
			stored.Arguments = values.ConvertList(hook.Arguments)
			spec.Hooks[name] = stored
		}
	}
	if spec.Layers != nil {
		spec.EnvVars, spec.Credentials = flatten(spec.Layers)
	}
	return spec, r.captureCredentials(spec.Credentials...)
}
