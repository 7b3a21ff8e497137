package plandiff

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/engine/gates"
)

func TestRead(t *testing.T) {
	got, err := Read(gates.Plan{
		Changes: []gates.Change{{Action: "destroy", Address: "a.b"}, {Action: "replace", Address: "a.b"}, {Action: "output", Address: "url"}},
		JSON: []byte(`{"resource_changes": [
			{"address": "a.b", "action_reason": "replace_because_tainted", "change": {"actions": ["delete", "create"],
				"before": {"id": "1", "key": "clear", "none": null, "ports": [80], "size": 12345678901234567890, "tags": {"a b": "<x>"}},
				"after": {"key": "clear", "none": null, "ports": [80, 443], "size": 12345678901234567890, "tags": {"a b": "y"}},
				"after_unknown": {"id": true, "ports": [false, false]}, "before_sensitive": {"key": true}, "after_sensitive": {"key": true},
				"replace_paths": [["tags"], ["ports", 1]]}},
			{"address": "a.b", "deposed": "0a", "change": {"actions": ["delete"], "before": {"id": "0"}, "after": null}}],
			"output_changes": {"url": {"before": null, "after_unknown": true}}}`),
	})
	text := func(text string) Value { return Value{Text: text} }
	want := []Resource{
		{"destroy", "a.b", "it is left over from a replacement that failed", []Row{{"id", text(`"0"`), Value{}, true, false}}, nil},
		{"replace", "a.b", "it is tainted", []Row{
			{"id", text(`"1"`), Value{Unknown: true}, true, false},
			{"key", Value{Sensitive: true}, Value{Sensitive: true}, true, false},
			{"ports[0]", text("80"), text("80"), false, false},
			{"ports[1]", Value{}, text("443"), true, true},
			{"size", text("12345678901234567890"), text("12345678901234567890"), false, false},
			{`tags["a b"]`, text(`"<x>"`), text(`"y"`), true, true},
		}, nil},
		{"output", "url", "", []Row{{"value", Value{}, Value{Unknown: true}, true, false}}, nil},
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAWavesDeletionsComeFirst(t *testing.T) {
	unit := func(name, action string) gates.UnitPlan {
		return gates.UnitPlan{Name: name, Plan: gates.Plan{JSON: []byte("{}"), Changes: []gates.Change{{Action: action, Address: "a.b"}}}}
	}
	got, err := Read(gates.Plan{Units: []gates.UnitPlan{unit("app", "create"), unit("db", "destroy")}})
	want := []Resource{{Action: "destroy", Address: "db: a.b"}, {Action: "create", Address: "app: a.b"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestAnotherKindsTextIsDividedAmongItsResources(t *testing.T) {
	got := divide(gates.Plan{
		Changes: []gates.Change{{Action: "update", Address: "Service a"}, {Action: "create", Address: "Pod b"}, {Action: "run", Address: "hook (x)"}},
		Text: "A forecast.\n# update Service a (changed outside torq)\n@@ -1,2 +1,2 @@\n # create Pod b\n-port: 1\n+port: 2\n+\x1b[31mtype: x\n\n" +
			"  ~ run hook (x)\nhook.sh\n\n# create Pod c\n+a\n\nThe end.\n",
	})
	want := Plan{
		Intro: "A forecast.",
		Rest:  Text{{Text: "# create Pod c\n"}, {Class: "added", Text: "+a\n"}, {Text: "\nThe end."}},
		Resources: []Resource{
			{Action: "update", Address: "Service a", Why: "changed outside torq", Text: Text{
				{Class: "hunk", Text: "@@ -1,2 +1,2 @@\n"}, {Text: " # create Pod b\n"},
				{Class: "removed", Text: "-port: 1\n"}, {Class: "added", Text: "+port: 2\n+type: x"},
			}},
			{Action: "create", Address: "Pod b"},
			{Action: "run", Address: "hook (x)", Text: Text{{Text: "hook.sh"}}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
