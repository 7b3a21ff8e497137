package engine

import (
	"context"
	"errors"
	"time"

	"github.com/torq-env/torq/blueprint"
)

// Commands take an environment's id or name, and return it as they leave it. Where one takes shell
// variables, any but nil replace those that the environment was launched with.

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
		if err := extend(ev, by); err != nil {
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
	// AlreadyGone is as in a Consent.
	AlreadyGone bool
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
		if err := errors.Join(ev.env.State.Retry(retry.Grain), ev.record(caller.Name, "retried", retry.Grain, "")); err != nil {
			return err
		}
		return confirmGone(ev, caller, retry.AlreadyGone)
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
	if err := caller.Need(role); err != nil {
		return Environment{}, err
	}
	id, err := e.change(ctx, byRef(caller, ref), func(ev event) error {
		if err := checkRevision(ev.tx, caller, ev.env); err != nil {
			return err
		} else if err := apply(ev); err != nil {
			return err
		}
		return refreshShell(ev, caller, shell)
	})
	if err != nil {
		return Environment{}, forCaller(err)
	}
	return e.Environment(context.WithoutCancel(ctx), caller, id)
}

// confirmGone records that what the next refreshes do not find is really gone. It comes after the verb that begins them.
func confirmGone(ev event, caller Caller, confirmed bool) error {
	if !confirmed {
		return nil
	} else if err := caller.needTo("declaring resources already gone", Developer); err != nil {
		return err
	}
	ev.env.State.Round.AlreadyGone = true
	return ev.record(caller.Name, "already_gone", "", "resources that a refresh does not find are taken to be gone")
}
