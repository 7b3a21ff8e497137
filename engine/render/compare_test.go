package render

import (
	"encoding/json"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestASpecFromBeforeVerbatimInputsIsUnchanged(t *testing.T) {
	var old grain.Spec
	if err := json.Unmarshal([]byte(`{"inputs": {"policy": {"value": "{}"}}}`), &old); err != nil {
		t.Fatal(err)
	}
	marked := func(text string) grain.Spec {
		return grain.Spec{Inputs: map[string]grain.Value{"policy": {JSON: json.RawMessage(text), Verbatim: true}}}
	}
	next := marked(`"{}"`)
	if !sameSpec(old, next) || !sameSpec(next, next) || !next.Inputs["policy"].Verbatim {
		t.Error("the mark alone counts as a change, or the comparison removed it")
	}
	if sameSpec(next, old) || sameSpec(old, marked(`"[]"`)) {
		t.Error("a template that no longer hands on the output, or another value, is no change")
	}
}
