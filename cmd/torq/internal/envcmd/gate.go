package envcmd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
)

// handleGates shows each plan that has begun to wait, once, and asks about it where it may.
func (f *follower) handleGates(ctx context.Context) error {
	for _, name := range view.GrainNames(f.env) {
		digest := f.env.Grains[name].PlanDigest
		if digest == "" || f.seen[digest] {
			continue
		}
		plan, err := f.API.Plan(ctx, f.env.ID, name)
		if err != nil || !plan.Waiting {
			// The next change brings it up again, if it still waits.
			continue
		}
		f.seen[plan.Digest] = true
		f.progress.Break()
		fmt.Fprintln(f.Stderr)
		if err := f.handleGate(ctx, name, plan); err != nil {
			return err
		}
		fmt.Fprintln(f.Stderr)
	}
	return nil
}

func (f *follower) handleGate(ctx context.Context, name string, plan wire.Plan) error {
	if !f.interactive {
		view.PlanSummary(f.Stderr, name, plan)
		f.printHowToApprove(name, plan)
		return nil
	}
	view.Plan(f.Stderr, name, plan)
	refusal := f.whyNotApprover(ctx, name)
	if refusal == "" {
		return f.askVerdict(ctx, name, plan)
	}
	f.Notef("\nSomebody else must approve this: %s.\n", view.Plain(refusal))
	f.printHowToApprove(name, plan)
	return nil
}

// whyNotApprover is the server's reason why the user may not approve a grain, which names who may.
// It is empty if the user may, or if the server does not say.
func (f *follower) whyNotApprover(ctx context.Context, name string) string {
	inbox, _ := f.API.Inbox(ctx)
	for _, question := range inbox.Items {
		if question.EnvironmentID == f.env.ID && question.Grain == name {
			return question.Refusal
		}
	}
	return ""
}

func (f *follower) printHowToApprove(name string, plan wire.Plan) {
	verb := "apply"
	if plan.BeforeStart {
		verb = "start"
	}
	f.Notef("Waiting. To %s it: %s env approve %s %s --digest %s\n",
		verb, cli.Program(), view.Quote(f.env.Name), view.Quote(name), view.Quote(plan.Digest))
}

// askVerdict gives up on its question if the plan stops waiting: somebody else may have answered.
func (f *follower) askVerdict(ctx context.Context, name string, plan wire.Plan) error {
	digest, question := plan.Digest, "Apply this plan?"
	if plan.BeforeStart {
		question = "Start " + view.Plain(name) + "?"
	}
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go func(api *client.Client, env wire.Environment) {
		for err := error(nil); err == nil; env, err = api.Watch(waiting, env) {
			if env.Grains[name].PlanDigest != digest {
				stop()
			}
		}
	}(f.API, f.env)

	verdicts := map[string]func(context.Context, string, string, wire.Verdict) (wire.Environment, error){
		"y": f.API.Approve, "yes": f.API.Approve, "n": f.API.Reject, "no": f.API.Reject,
	}
	cli.DiscardTyped()
	for {
		f.Notef("\n%s [y]es, [n]o, or decide [l]ater: ", question)
		answer, ok := cli.ReadLine(waiting)
		switch {
		case ctx.Err() != nil:
			fmt.Fprintln(f.Stderr)
			return ctx.Err()
		case waiting.Err() != nil:
			fmt.Fprintln(f.Stderr, "\nThe plan no longer waits.")
			return nil
		case !ok || answer == "l" || answer == "later":
			f.printHowToApprove(name, plan)
			return nil
		case verdicts[answer] == nil:
			continue
		}
		env, err := verdicts[answer](ctx, f.env.ID, name, wire.Verdict{Digest: digest})
		if err != nil {
			f.Warn("your answer was not taken: " + cli.ExplainUnreachable(err).Error())
			if cli.HasStatus(err, http.StatusForbidden) {
				f.printHowToApprove(name, plan)
			} else {
				delete(f.seen, digest)
			}
			return nil
		}
		f.env = env
		return nil
	}
}
