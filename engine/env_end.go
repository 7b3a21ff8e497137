package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/lifecycle"
)

// End says how to end an environment. The zero value destroys what it made.
type End struct {
	// Release lets running applies finish and Force interrupts them. Both leave the resources standing.
	Force, Release bool
	Shell          map[string]string
	// File, Source, Snapshots and Latest are as in an Update, and give the source to destroy with.
	File      string
	Source    []byte
	Snapshots map[string]string
	Latest    bool
	// Options are added to each grain's command-options.destroy, until the next request to end.
	Options []string
	// AlreadyGone is as in a Consent.
	AlreadyGone bool
}

// End begins a teardown, or resumes one that failed.
func (e *Engine) End(ctx context.Context, caller Caller, ref string, end End) (Environment, error) {
	mode, how, err := end.check(caller)
	if err != nil {
		return Environment{}, err
	}
	var mend *amendment
	if end.amends() {
		if mend, err = e.proposeAmendment(ctx, caller, ref, end); err != nil {
			return Environment{}, err
		}
		ref = mend.envID
	}
	return e.manage(ctx, caller, ref, end.Shell, func(ev event) error {
		if ev.env.State.Status == lifecycle.Ended {
			return nil
		}
		if mend != nil {
			if err := mend.store(ev, caller.Name); err != nil {
				return err
			}
		}
		err := errors.Join(ev.env.State.End(mode), ev.tx.SetEndOptions(ev.env.ID, end.Options), ev.record(caller.Name, "end_requested", "", how))
		if err != nil {
			return err
		}
		ev.env.State.Round.FetchesAgain = end.Latest
		return confirmGone(ev, caller, end.AlreadyGone)
	})
}

func (end End) amends() bool { return end.File != "" || len(end.Snapshots) > 0 || end.Latest }

// check also says, for the history, how the request differs from a plain one.
func (end End) check(caller Caller) (mode lifecycle.EndMode, how string, err error) {
	mends := end.amends() || len(end.Options) > 0
	switch abandons := end.Force || end.Release; {
	case abandons && caller.Need(Developer) != nil:
		return "", "", caller.needTo("ending without destroying", Developer)
	case end.Force && end.Release:
		return "", "", failure(ErrInvalid, "end with force or with release, not both")
	case abandons && (mends || end.AlreadyGone):
		return "", "", failure(ErrInvalid, "force and release destroy nothing, so they take no file, latest, options or already gone")
	case end.Force:
		return lifecycle.EndForce, "with --force", nil
	case end.Release:
		return lifecycle.EndRelease, "with --release", nil
	case mends && caller.Need(Developer) != nil:
		return "", "", caller.needTo("ending with other source or options", Developer)
	}
	var shown []string
	for _, option := range end.Options {
		if err := blueprint.CheckDestroyOption(option); err != nil {
			return "", "", inField("options", err)
		}
		// A variable's value may be a secret.
		if flag, value, _ := strings.Cut(option, "="); strings.TrimLeft(flag, "-") == "var" {
			name, _, _ := strings.Cut(value, "=")
			option = flag + "=" + name + "=…"
		}
		shown = append(shown, option)
	}
	if len(shown) > 0 {
		how = "with " + strings.Join(shown, " ")
	}
	return lifecycle.EndDestroy, how, nil
}
