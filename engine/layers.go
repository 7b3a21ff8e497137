package engine

import (
	"maps"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

func layerOf(spec blueprint.Spec) grain.Layer {
	return grain.Layer{EnvVars: convertValues[grain.Value](spec.EnvVars), Credentials: spec.Credentials, Recipe: spec.Recipe}
}

// inherit gives a spec its variables and credentials: those of the blueprint grain around it, and
// then its own. The layers are kept only if one of them reads a parameter.
func inherit(spec *grain.Spec, outer grain.Spec, own grain.Layer) {
	layers := slices.Clone(outer.Layers)
	if layers == nil {
		layers = []grain.Layer{{EnvVars: outer.EnvVars, Credentials: outer.Credentials}}
	}
	layers = append(layers, own)
	if spec.EnvVars, spec.Credentials = flatten(layers); outer.Layers != nil || own.Recipe != nil {
		spec.Layers = layers
	}
}

// flatten lets later layers beat earlier ones.
func flatten(layers []grain.Layer) (variables map[string]grain.Value, credentials []string) {
	variables = map[string]grain.Value{}
	for _, layer := range layers {
		maps.Copy(variables, layer.EnvVars)
		for _, name := range layer.Credentials {
			credentials = append(slices.DeleteFunc(credentials, func(earlier string) bool { return earlier == name }), name)
		}
	}
	return variables, credentials
}
