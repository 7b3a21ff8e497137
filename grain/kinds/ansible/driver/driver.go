// Package driver runs the grains of the kind ansible, with the real ansible-playbook.
//
// Inputs and the inventory reach it in files, marked so that it never takes them for templates. Two plugins of torq's
// write what happens to a file of events: a callback, and the action that exports outputs. Ansible has no plan, so a
// plan is a forecast in check mode, and an approval is bound to what will be run and not to its effects. The ledger has
// the hosts that the playbook reached, and their keys.
package driver

import (
	"context"
	"errors"
	"fmt"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/kind/ledger"
	"github.com/torq-env/torq/grain/kinds/ansible"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/workspace"
)

type driver struct {
	*workspace.Workspace
	ledger *ledger.Ledger[details]
	// playbook is the run's: the grain's own, or in a teardown that of on-destroy. It is nil until setUp.
	playbook *playbook
	tool     tool.Tool
	command  command
	ssh      *sshClient
	// vetoed is true if the hook of on-destroy failed.
	vetoed bool
}

// New returns the driver for one run.
func New(w *workspace.Workspace) kind.Driver { return &driver{Workspace: w} }

func (d *driver) Prepare(ctx context.Context) (err error) {
	if d.ledger, err = ledger.Open[details](ctx, d.Workspace); err != nil {
		return err
	}
	// A teardown that runs nothing needs no source and no credential, and so cannot fail for them.
	if d.whyIdle() == "" {
		if err := d.Workspace.Prepare(ctx); err != nil {
			return err
		}
	}
	// Many grains may configure one host, so no host is claimed.
	return d.ledger.Claim(ctx, fmt.Sprintf("the playbook of %s in the environment %s", d.Grain, d.EnvID))
}

// whyIdle says why a teardown runs nothing, and is empty for any other run.
func (d *driver) whyIdle() string {
	switch {
	case !d.PlansRemoval():
		return ""
	case !d.hasOnDestroy():
		return "The grain has no " + ansible.OnDestroy + ", so nothing is run, and its hosts stay as they are."
	case !d.ledger.Details.MayHaveChanged:
		return "The playbook never ran a task, so " + ansible.OnDestroy + " is not run."
	}
	return ""
}

// setUp gets the tool, the requirements and the playbook's files, and runs the hook.
func (d *driver) setUp(ctx context.Context, version string) error {
	playbooks, err := d.readPlaybooks(ctx)
	if err != nil {
		return err
	} else if err := d.FetchLeftFiles(ctx); err != nil {
		return err
	} else if d.tool, err = d.PinnedTool(ctx, tool.Ansible, version); err != nil {
		return err
	}
	d.playbook = playbooks[0]
	if err := d.setUpEnviron(); err != nil {
		return err
	}
	// The hook works in its playbook's folder.
	d.SourceDir = d.playbook.dir()
	if err := d.RunHook(ctx, d.playbook.hook, d.Environ); err != nil {
		d.vetoed = d.Action == grain.Destroy
		return err
	}
	if err := d.getRequirements(ctx, playbooks); err != nil {
		return err
	}
	d.command, err = d.newCommand(ctx)
	return err
}

func (d *driver) Apply(ctx context.Context, plan kind.Plan) error {
	intent := grain.Intent{PlanDigest: plan.Digest, NoChanges: plan.NoChanges}
	if why := d.whyIdle(); why != "" {
		d.Note("%s", why)
		d.ledger.Objects = nil
		return d.ledger.Begin(ctx, intent)
	} else if d.Action == grain.Apply {
		if err := d.resume(ctx, plan); err != nil {
			return err
		}
	}
	changedBefore := d.ledger.Details.MayHaveChanged
	d.ledger.Details.MayHaveChanged = true
	if err := d.ledger.Begin(ctx, intent); err != nil {
		return err
	}
	d.Step("playbook")
	events := d.newEvents()
	runErr := d.run(ctx, d.command, events, d.Stdout)

	// A run that was cut short may have lost its last events.
	d.ledger.Details.MayHaveChanged = changedBefore || events.acted || ctx.Err() != nil
	d.record(events)
	if runErr == nil {
		d.forgetHosts(events)
	}
	if err := errors.Join(runErr, d.ledger.Save()); err != nil || d.PlansRemoval() {
		return err
	}
	return d.takeOutputs(events)
}

func (d *driver) Finish(_ context.Context, result *grain.Result, err error) error {
	result.Vetoed = d.vetoed
	if d.ssh != nil {
		d.ssh.close()
	}
	return err
}
