package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/protocol"
)

// planOnlyHost is the host of a run that only plans. No state leaves such a run, and no apply begins.
type planOnlyHost struct{ Host }

func (planOnlyHost) WatchState(...string) error { return nil }

func (h planOnlyHost) Send(ctx context.Context, exchange protocol.Exchange) error {
	if exchange.Info() == protocol.BeginApply.Info {
		return errors.New("this run only plans")
	}
	return h.Host.Send(ctx, exchange)
}

// inspect saves a plan that nobody will apply.
func (r *run) inspect(ctx context.Context) error {
	if err := r.plan(); err != nil {
		if !r.plansRemoval() || ctx.Err() != nil || !r.holdsNothing() {
			return err
		}
		// Teardown would succeed all the same.
		r.note("the destroy plan failed, but the state holds nothing to destroy")
		return protocol.SavePlan.Send(ctx, r.host, grain.Plan{
			Digest: digestOf(nil), Text: "No changes. The state holds nothing to destroy.\n", JSON: json.RawMessage("{}"),
		})
	}
	var hookErr error
	if r.Action == grain.Preview {
		hookErr = r.runHook(ctx, terraform.PostPlan)
	}
	return errors.Join(hookErr, r.savePlan(ctx, false))
}

func (r *run) plansRemoval() bool {
	return r.Action == grain.Destroy || r.Action == grain.PreviewDestroy
}
