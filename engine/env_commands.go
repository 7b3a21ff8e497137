package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
)

// Commands take an environment's id or name, and return it as they leave it. Where one takes shell
// variables, any but nil replace those that the environment was launched with.

// End says how to end an environment. The zero value destroys what it made.
type End struct {
	// Release lets running applies finish and Force interrupts them. Both leave the resources standing.
	Force, Release bool
	Shell          map[string]string
}

// End begins a teardown, or resumes one that failed.
func (e *Engine) End(ctx context.Context, caller Caller, ref string, end End) (Environment, error) {
	mode, how := lifecycle.EndDestroy, ""
	if err := caller.needTo("ending without destroying", Developer); err != nil && (end.Force || end.Release) {
		return Environment{}, err
	}
	switch {
	case end.Force && end.Release:
		return Environment{}, failure(ErrInvalid, "end with force or with release, not both")
	case end.Force:
		mode, how = lifecycle.EndForce, "with --force"
	case end.Release:
		mode, how = lifecycle.EndRelease, "with --release"
	}
	return e.manage(ctx, caller, ref, end.Shell, func(ev event) error {
		if ev.env.State.Status == lifecycle.Ended {
			return nil
		}
		return errors.Join(ev.env.State.End(mode), ev.record(caller.Name, "end_requested", "", how))
	})
}

// Cancel interrupts the environment's runs and starts no more. What they made stays on record.
func (e *Engine) Cancel(ctx context.Context, caller Caller, ref string) (Environment, error) {
	return e.manage(ctx, caller, ref, nil, func(ev event) error {
		return errors.Join(ev.env.State.Cancel(), ev.record(caller.Name, "cancelled", "", ""))
	})
}

// Extend moves the expiry later by a duration.
func (e *Engine) Extend(ctx context.Context, caller Caller, ref, duration string) (Environment, error) {
	return e.manage(ctx, caller, ref, nil, func(ev event) error {
		by, err := blueprint.ParseDuration(duration)
		if err != nil {
			return inField("duration", err)
		}
		if err := ev.env.State.Extend(by, ev.env.LatestExpiry, ev.now); err != nil {
			return err
		}
		return ev.record(caller.Name, "extended", "",
			"by "+blueprint.FormatDuration(by)+", until "+ev.env.State.ExpiresAt.Format(time.RFC3339))
	})
}

// Retry says what to retry. The zero value is all that failed.
type Retry struct {
	Grain string
	// AgentIsDead stops the wait for a lost grain's agent.
	AgentIsDead bool
	Shell       map[string]string
}

// Retry resumes a launch or a teardown from what failed.
func (e *Engine) Retry(ctx context.Context, caller Caller, ref string, retry Retry) (Environment, error) {
	if err := caller.needTo("declaring an agent dead", Developer); err != nil && retry.AgentIsDead {
		return Environment{}, err
	} else if retry.AgentIsDead && retry.Grain == "" {
		return Environment{}, badField("grain", "name the grain whose agent is dead")
	}
	return e.manage(ctx, caller, ref, retry.Shell, func(ev event) error {
		if retry.Grain != "" {
			in, err := findInstance(ev.env, retry.Grain)
			if err != nil {
				return err
			}
			if retry.AgentIsDead {
				return errors.Join(in.DeclareAgentDead(), ev.record(caller.Name, "retried", in.Name, "its agent was declared dead"))
			}
		}
		return errors.Join(ev.env.State.Retry(retry.Grain), ev.record(caller.Name, "retried", retry.Grain, ""))
	})
}

// manage is a command for the environment's owner and collaborators, or an admin.
func (e *Engine) manage(ctx context.Context, caller Caller, ref string, shell map[string]string, apply func(event) error) (Environment, error) {
	return e.command(ctx, caller, Member, ref, shell, func(ev event) error {
		if err := caller.needOwnerOr(Admin, ev.env); err != nil {
			return err
		}
		return apply(ev)
	})
}

func (e *Engine) command(ctx context.Context, caller Caller, role Role, ref string, shell map[string]string, apply func(event) error) (Environment, error) {
	if err := cmp.Or(caller.Need(role), inField("shell", checkShell(shell))); err != nil {
		return Environment{}, err
	}
	id, err := e.change(ctx, byRef(caller, ref), func(ev event) error {
		if err := apply(ev); err != nil || shell == nil {
			return err
		}
		return refreshShell(ev, caller, shell)
	})
	if err != nil {
		return Environment{}, forCaller(err)
	}
	return e.Environment(context.WithoutCancel(ctx), caller, id)
}

func refreshShell(ev event, caller Caller, shell map[string]string) error {
	old, err := ev.tx.Shell(ev.env.ID)
	if err != nil || maps.Equal(old, shell) {
		return err
	}
	if len(shell) == 0 {
		// Else a plan that was made with them could be applied as the catalog's own.
		return failure(ErrRefused, "the variables of %s can be replaced, but not all removed; pass at least one", ev.env.Name)
	}
	// They decide what runs, and in whose cloud.
	if err := cmp.Or(caller.needTo("passing variables to the runs", Developer), caller.needOwnerOr(Admin, ev.env)); err != nil {
		return err
	}
	return errors.Join(ev.tx.SetShell(ev.env.ID, shell), ev.record(caller.Name, "shell_refreshed", "", ""))
}
