package driver

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kinds/ansible"
)

// work is what an approval is bound to.
type work struct {
	// Spec is a digest of the sources, inputs, inventory, arguments, hooks and plain variables.
	Spec string `json:"spec"`
	// Requirements is a digest of the installed roles and collections.
	Requirements string `json:"requirements"`
	Version      string `json:"version"`
	// KnownHosts has the keys that the forecast saw, so that the apply reaches the same machines.
	KnownHosts string `json:"known_hosts"`
}

// Plan makes a forecast only if somebody is going to read it.
func (d *driver) Plan(ctx context.Context) (plan kind.Plan, err error) {
	if why := d.whyIdle(); why != "" {
		plan.Text, plan.NoChanges = why+"\n", true
		for _, host := range d.ledger.Objects {
			plan.Changes = append(plan.Changes, grain.Change{Action: "forget", Address: host.Address})
		}
		return plan, kind.Seal(&plan, d.ID, work{})
	} else if err := d.setUp(ctx, d.Spec.Text(ansible.VersionKey)); err != nil {
		return plan, err
	}
	var bound work
	plan.Text = d.describeRun()
	if d.Action.Inspects() || d.WaitsAtGate(false) {
		if bound, err = d.work(); err != nil {
			return plan, err
		} else if bound.KnownHosts, err = d.forecast(ctx, &plan); err != nil {
			return plan, err
		}
	} else {
		plan.Text += "\nNo forecast was made, since this run needed no approval.\n"
	}
	// For a drift check, each change is drift.
	if d.Action != grain.Drift {
		plan.Changes = append(plan.Changes, grain.Change{Action: "run", Address: "playbook " + d.playbook.source.Path})
	}
	return plan, kind.Seal(&plan, d.ID, bound)
}

// resume sets up the run that applies an approved plan, unless that would now run something else.
func (d *driver) resume(ctx context.Context, plan kind.Plan) error {
	approved, err := kind.Unseal[work](plan)
	if err != nil {
		return err
	} else if spec, err := d.specDigest(); err != nil {
		return err
	} else if spec != approved.Spec {
		return kind.Stale("the grain's values have changed since the plan was made")
	}
	d.ledger.Details.KnownHosts, d.ledger.Details.UpstreamChanges = approved.KnownHosts, d.UpstreamChanges
	if err := d.setUp(ctx, approved.Version); err != nil {
		return err
	}
	now, err := d.work()
	if err == nil && now.Requirements != approved.Requirements {
		return kind.Stale("the roles and collections have changed since the plan was made")
	}
	return err
}

func (d *driver) work() (w work, err error) {
	w.Version = d.tool.Version
	if w.Spec, err = d.specDigest(); err == nil {
		w.Requirements, err = digestOfFiles(d.playbook.requirements)
	}
	return w, err
}

// specDigest leaves out the secrets among variables and a hook's arguments, since a run gets their newest values.
func (d *driver) specDigest() (string, error) {
	s := d.Spec
	variables, hook := maps.Clone(s.EnvVars), s.Hooks[ansible.Hook]
	maps.DeleteFunc(variables, func(_ string, value grain.Value) bool { return value.Sensitive })
	bound := grain.Hook{Script: hook.Script}
	for _, argument := range hook.Arguments {
		if !argument.Sensitive {
			bound.Arguments = append(bound.Arguments, argument)
		}
	}
	text, err := json.Marshal(grain.Spec{
		Source: s.Source, Inputs: s.Inputs, Values: s.Values, Paths: s.Paths, Directories: s.Directories,
		EnvVars: variables, Hooks: map[string]grain.Hook{ansible.Hook: bound},
	})
	return fmt.Sprintf("%x", sha256.Sum256(text)), err
}

// describeRun says what is run, and with what.
func (d *driver) describeRun() string {
	p := d.playbook
	var text strings.Builder
	fmt.Fprintf(&text, "Playbook: %s, with ansible-core %s\n", p.source.Path, d.tool.Version)
	for _, name := range slices.Sorted(maps.Keys(p.inputs)) {
		fmt.Fprintf(&text, "Input: %s = %s\n", name, p.inputs[name])
	}
	if p.inventory != nil {
		fmt.Fprintf(&text, "Inventory: %s\n", p.inventory)
	}
	for _, a := range p.arguments {
		fmt.Fprintf(&text, "Argument: %s\n", a)
	}
	return text.String()
}
