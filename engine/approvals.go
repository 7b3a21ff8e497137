package engine

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/mask"
	"github.com/torq-env/torq/store"
)

// startApprovals gives each approval a digest of its own, so that one answer cannot pass for the next.
func startApprovals(approvals []grain.Approval) []lifecycle.Approval {
	var asked []lifecycle.Approval
	for _, approval := range approvals {
		digest := make([]byte, 32)
		_, _ = rand.Read(digest)
		asked = append(asked, lifecycle.Approval{Digest: hex.EncodeToString(digest), Question: cmp.Or(approval.Message, approval.Name)})
	}
	return asked
}

// startPlan stands in for a plan at the gate before a grain's start: it says what the grain would be given.
func startPlan(tx *store.Tx, envID, name string) (Plan, error) {
	f, err := readFacts(tx, envID)
	if err != nil {
		return Plan{}, err
	}
	stored, err := tx.Configuration(f.instances[name].ConfigurationID)
	if err != nil {
		return Plan{}, err
	}
	in, spec := f.graph.Instance(name), stored.Spec
	approval := spec.Approvals[len(spec.Approvals)-len(in.Approvals)]
	var text strings.Builder
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(&text, "%s: %s\n", label, strings.ReplaceAll(strings.TrimSpace(value), "\n", "\n    "))
		}
	}
	line("Approval", approval.Name)
	line("Message", approval.Message)
	line("Asked of", strings.Join(slices.Concat(approval.Users, approval.Groups), ", "))
	line("Kind", spec.Kind)
	line("Source", spec.Source.Path)
	for _, file := range spec.Files {
		line("File", file.Source.Path)
	}
	values := func(label string, given map[string]grain.Value) {
		visible := shownValues(given, false)
		for _, name := range slices.Sorted(maps.Keys(visible)) {
			line(label+" "+name, string(visible[name]))
		}
	}
	values("Input", spec.Inputs)
	values("Variable", spec.EnvVars)
	commands := func(label string, activity grain.Activity) {
		for _, command := range activity.Commands {
			line(label, command.Script)
			for i, value := range command.Values {
				if value.Sensitive {
					value.JSON = json.RawMessage(mask.Hidden)
				}
				line(fmt.Sprint("  torq_value_", i+1), string(value.JSON))
			}
		}
	}
	commands("Command", spec.Deploy)
	commands("At teardown", spec.Destroy)
	provisioners, _ := describeProvisioners(spec.Provisioning)
	text.WriteString(provisioners)
	return Plan{
		Digest: in.Gate.Digest, Text: showEscapes(newMask(f.secrets()).Hide(text.String())), JSON: json.RawMessage("{}"),
		Waiting: true, BeforeStart: true,
	}, nil
}

// showEscapes spells out escape sequences, which readers drop with whatever part of a command they enclose.
func showEscapes(text string) string { return strings.ReplaceAll(text, "\x1b", "␛") }
