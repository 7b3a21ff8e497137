package generate

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain/kind"
)

// input is the blueprint's input for one of the source's.
type input struct {
	kind.Input
	// optional is true if the input is empty by default, and is passed on only when it is not empty. That
	// keeps a source's default that is null, is a secret, or cannot be written in a blueprint.
	optional bool
}

func newInput(taken kind.Input) input {
	if taken.Required {
		taken.Default = nil
		return input{Input: taken}.fitLimits()
	}
	value := decode(taken.Default)
	if taken.Sensitive || value == nil {
		return input{taken, true}.fitLimits()
	}
	if taken.Type == "" {
		switch value := value.(type) {
		case json.Number:
			taken.Type = "number"
		case bool:
			taken.Type = "bool"
		case string:
			// An input with no type would get this text as a list or an object.
			if text := bytes.TrimSpace([]byte(value)); json.Valid(text) && (text[0] == '[' || text[0] == '{') {
				return input{taken, true}.fitLimits()
			}
		}
	}
	bare := input{Input: taken}
	bare.Allowed, bare.Pattern = nil, ""
	return input{taken, !bare.readsBack()}.fitLimits()
}

// fitLimits lets an optional input be empty. It drops a list or a pattern that the input cannot have, and the tool then
// checks the value.
func (in input) fitLimits() input {
	pattern := in.Pattern
	if in.Pattern = ""; len(in.Allowed) > 0 && in.optional && !slices.Contains(in.Allowed, "") {
		in.Allowed = append([]string{""}, in.Allowed...)
	}
	if len(in.Allowed) > 0 && (in.Sensitive || !in.readsBack()) {
		in.Allowed = nil
	}
	if pattern == "" {
		return in
	}
	if in.Pattern = "^(?:" + pattern + ")$"; in.optional {
		in.Pattern = "^(?:" + pattern + ")?$"
	}
	if !in.readsBack() {
		in.Pattern = ""
	}
	return in
}

// readsBack reports whether the parser accepts the input with no diagnostic, and reads the source's default from it.
func (in input) readsBack() bool {
	const rest = "spec_version: 2\ngrains: {g: {kind: terraform, spec: {source: {path: << .envId >>}}}}\n"
	in.About = ""
	parsed, found := blueprint.Parse("", append(encode(entry("inputs", entry(in.Name, in.node("")))), rest...))
	if len(found) > 0 || in.Default == nil || in.optional {
		return len(found) == 0
	}
	return reflect.DeepEqual(decode(in.Default), decode(parsed.Inputs[0].Default.JSON))
}

func decode(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value)
	return value
}

// node writes the input. owner is what a comment calls the source.
func (in input) node(owner string) *yaml.Node {
	n := mapping()
	typed := !in.optional && (in.Type == "number" || in.Type == "bool")
	if typed {
		add(n, "type", text(in.Type))
	} else if in.Required && in.Type != "" && in.Type != "string" {
		add(n, "type", text("string")).LineComment = "a " + in.Type + ": give it as JSON, or in an inputs file"
	} else if in.Required && in.About == "" {
		add(n, "type", text("string"))
	}
	if in.About != "" {
		add(n, "description", text(trimLines(in.About)))
	}
	switch {
	case in.optional && string(in.Default) == "null":
		add(n, "default", text("")).LineComment = "empty leaves it null"
	case in.optional:
		add(n, "default", text("")).LineComment = "empty keeps the " + owner + "'s default"
	case in.Default != nil:
		add(n, "default", valueNode(decode(in.Default)))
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
	if in.Pattern != "" {
		add(n, "pattern", text(in.Pattern))
	}
	if in.Sensitive {
		add(n, "sensitive", plain("true"))
	}
	return n
}

// assignment returns the item of the grain's inputs that passes the input to the source.
func (in input) assignment() *yaml.Node {
	reference := ".inputs" + selector(in.Name)
	if in.optional {
		// toString makes false, 0 and an empty list count as given.
		return entry("_", text(`<< if toString `+reference+` >><< dict "`+in.Name+`" `+reference+` | toJson >><< end >>`))
	}
	return entry(in.Name, text("<< "+reference+" >>"))
}
