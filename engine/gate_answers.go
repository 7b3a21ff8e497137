package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/torq-env/torq/engine/lifecycle"
	"github.com/torq-env/torq/grain"
)

// Answer approves or rejects what waits at a grain's gate. An empty digest means whichever plan waits.
type Answer struct {
	Grain, Digest string
	// Comment goes into the history, and into a rejected grain's reason.
	Comment string
	Shell   map[string]string
}

const maxComment = 2000

// Approve lets exactly the waiting plan be applied, or the grain start, or be removed.
func (e *Engine) Approve(ctx context.Context, caller Caller, ref string, answer Answer) (Environment, error) {
	return e.answerGate(ctx, caller, ref, answer, "approved", func(ev event, in *lifecycle.Instance) error {
		if err := mayApprove(ev, caller, in); err != nil {
			return err
		}
		return eachAnswered(ev, answer, (*lifecycle.Instance).Approve)
	})
}

// Reject fails the grain, and applies nothing. A developer who launched it may, even if they may not approve.
func (e *Engine) Reject(ctx context.Context, caller Caller, ref string, answer Answer) (Environment, error) {
	return e.answerGate(ctx, caller, ref, answer, "rejected", func(ev event, in *lifecycle.Instance) error {
		if err := mayApprove(ev, caller, in); err != nil && !caller.owns(ev.env) {
			return err
		}
		return eachAnswered(ev, answer, func(in *lifecycle.Instance, digest string) error {
			err := in.Reject(digest, caller.Name)
			if comment := strings.Join(strings.Fields(answer.Comment), " "); comment != "" && err == nil {
				in.Reason += ": " + strconv.Quote(comment)
			}
			return err
		})
	})
}

func eachAnswered(ev event, answer Answer, pass func(in *lifecycle.Instance, digest string) error) error {
	judged, err := ev.env.State.Answered(answer.Grain, answer.Digest)
	for in, digest := range judged {
		err = errors.Join(err, pass(in, digest))
	}
	return err
}

func (e *Engine) answerGate(ctx context.Context, caller Caller, ref string, answer Answer, kind string, pass func(event, *lifecycle.Instance) error) (Environment, error) {
	return e.command(ctx, caller, Developer, ref, answer.Shell, func(ev event) error {
		in, err := findInstance(ev.env, answer.Grain)
		if err != nil {
			return err
		} else if len(answer.Comment) > maxComment {
			return badField("comment", "a comment may have %d bytes at most", maxComment)
		}
		what := "plan " + cmp.Or(in.Gate.Digest, ev.env.State.Graph().Appearance(in).Digest)
		if in.Leaving {
			what = "its removal"
		} else if len(in.Approvals) > 0 {
			what = strings.TrimSuffix("its start: "+in.Approvals[0].Question, ": ")
		}
		if comment := strings.TrimSpace(answer.Comment); comment != "" {
			what += " (" + comment + ")"
		}
		return errors.Join(pass(ev, in), ev.record(caller.Name, kind, in.Name, what))
	})
}

// mayApprove says whether a developer may answer what waits at a gate. An admin may answer for those
// who are named, but nobody for themselves where the grain bars its launcher.
func mayApprove(ev event, caller Caller, in *lifecycle.Instance) error {
	if in.Status != lifecycle.GrainAtGate && len(ev.env.State.Graph().Wave(in)) == 0 {
		return nil // there is no question, as the lifecycle will say
	}
	spec, err := ev.tx.RenderedSpec(ev.env.InstanceID(in.Name))
	if err != nil {
		return err
	}
	if spec.NoSelfApproval && (caller.owns(ev.env) || caller.Name == ev.env.State.Round.By) {
		return failure(ErrForbidden, "%s has `approval: {self: false}`, and %s launched it, or changed it; ask somebody else to approve", in.Name, caller.Name)
	}
	if len(in.Approvals) == 0 || caller.Role() == Admin {
		return nil
	}
	asked := spec.Approvals[len(spec.Approvals)-len(in.Approvals)]
	if named := slices.Concat(asked.Users, asked.Groups); len(named) > 0 && !caller.isAmong(asked) {
		return failure(ErrForbidden, "the start of %s is for %s to approve, or an admin, and not for %s", in.Name, strings.Join(named, ", "), caller.Name)
	}
	return nil
}

func (c Caller) isAmong(asked grain.Approval) bool {
	return slices.ContainsFunc(asked.Users, c.isKnownAs) ||
		slices.ContainsFunc(asked.Groups, func(group string) bool { return slices.Contains(c.Groups, group) })
}
