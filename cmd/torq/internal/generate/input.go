package generate

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"
	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain/tfconfig"
)

// input is the blueprint's input for a variable.
type input struct {
	tfconfig.Variable
	// optional is true if the input is empty by default, and is passed on only when it is not empty. That
	// keeps a module's default that is null, is a secret, or cannot be written in a blueprint.
	optional bool
}

var primitives = map[string]cty.Type{"string": cty.String, "number": cty.Number, "bool": cty.Bool}

func newInput(v tfconfig.Variable) input {
	if v.Default == nil {
		return input{Variable: v}.fitAllowed()
	}
	value := *v.Default
	if declared, ok := primitives[v.Type]; ok {
		value, _ = convert.Convert(value, declared)
	}
	if v.Sensitive || value.IsNull() || !value.IsWhollyKnown() {
		return input{v, true}.fitAllowed()
	}
	v.Default = &value
	if v.Type == "" || v.Type == "any" {
		switch value.Type() {
		case cty.Number, cty.Bool:
			v.Type = value.Type().FriendlyName()
		case cty.String:
			// A variable with no type would get this text as a list or an object.
			if text := bytes.TrimSpace([]byte(value.AsString())); json.Valid(text) && (text[0] == '[' || text[0] == '{') {
				return input{v, true}.fitAllowed()
			}
		}
	}
	bare := input{Variable: v}
	bare.Allowed = nil
	return input{v, !bare.readsBack()}.fitAllowed()
}

// fitAllowed adds the empty value to an optional input's allowed values. It drops a list that the input cannot have,
// and Terraform then checks the value.
func (in input) fitAllowed() input {
	if len(in.Allowed) > 0 && in.optional && !slices.Contains(in.Allowed, "") {
		in.Allowed = append([]string{""}, in.Allowed...)
	}
	if len(in.Allowed) > 0 && (in.Sensitive || !in.readsBack()) {
		in.Allowed = nil
	}
	return in
}

// readsBack reports whether the parser accepts the input with no diagnostic, and reads the module's default from it.
func (in input) readsBack() bool {
	const rest = "spec_version: 2\ngrains: {g: {kind: terraform, spec: {source: {path: << .envId >>}}}}\n"
	in.Description = ""
	parsed, found := blueprint.Parse("", append(encode(entry("inputs", entry(in.Name, in.node()))), rest...))
	if len(found) > 0 || in.Default == nil || in.optional {
		return len(found) == 0
	}
	wanted, err := ctyjson.SimpleJSONValue{Value: *in.Default}.MarshalJSON()
	return err == nil && reflect.DeepEqual(decode(wanted), decode(parsed.Inputs[0].Default.JSON))
}

func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

func (in input) node() *yaml.Node {
	n := mapping()
	typed := !in.optional && (in.Type == "number" || in.Type == "bool")
	if typed {
		add(n, "type", text(in.Type))
	} else if _, primitive := primitives[in.Type]; in.Default == nil && !primitive && in.Type != "" && in.Type != "any" {
		add(n, "type", text("string")).LineComment = "a Terraform " + in.Type + ": give it as JSON, or in an inputs file"
	} else if in.Default == nil && in.Description == "" {
		add(n, "type", text("string"))
	}
	if in.Description != "" {
		add(n, "description", text(trimLines(in.Description)))
	}
	switch {
	case in.optional && in.Default.IsNull():
		add(n, "default", text("")).LineComment = "empty leaves it null"
	case in.optional:
		add(n, "default", text("")).LineComment = "empty keeps the module's default"
	case in.Default != nil:
		add(n, "default", valueNode(*in.Default))
	}
	if len(in.Allowed) > 0 {
		allowed := add(n, "allowed-values", flow(list()))
		for _, value := range in.Allowed {
			if typed {
				allowed.Content = append(allowed.Content, plain(value))
			} else {
				allowed.Content = append(allowed.Content, text(value))
			}
		}
	}
	if in.Sensitive {
		add(n, "sensitive", plain("true"))
	}
	return n
}

// assignment returns the item of the grain's inputs that passes the input to the module.
func (in input) assignment() *yaml.Node {
	reference := ".inputs" + selector(in.Name)
	if in.optional {
		// toString makes false, 0 and an empty list count as given.
		return entry("_", text(`<< if toString `+reference+` >><< dict "`+in.Name+`" `+reference+` | toJson >><< end >>`))
	}
	return entry(in.Name, text("<< "+reference+" >>"))
}
