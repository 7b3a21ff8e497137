package lifecycle

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
)

func TestVerbs(t *testing.T) {
	gate := func(gate Gate) func(*Instance) { return func(in *Instance) { in.Gated, in.Gate = true, gate } }
	atGate := launching(at(GrainAtGate, "a").with(gate(Gate{Digest: "p"})))
	replaced := launching(at(GrainAtGate, "a").with(gate(Gate{Digest: "p", Replaced: true})))
	gatedRun := launching(at(GrainRunning, "a").in(planningRun).with(gate(Gate{})))
	approvedRun := launching(at(GrainRunning, "a").in(planningRun.doing(grain.Apply)).with(gate(Gate{Digest: "p", Approved: true})))
	planning, applying := launching(at(GrainRunning, "a").in(planningRun)), launching(at(GrainRunning, "a").in(applyingRun))
	lost := launching(at(GrainLost, "a").in(silentApplying))
	failed := Environment{Status: Failed, Instances: []Instance{at(GrainFailed, "a"), at(GrainFailed, "b")}}
	active := Environment{Status: Active, HasOutputs: true, ExpiresAt: soon, Instances: []Instance{at(GrainDeployed, "a")}}
	ended := Environment{Status: Ended, EndMode: EndRelease, Instances: []Instance{at(GrainDeployed, "a")}}

	type command = func(*Environment) error
	approve := func(digest string) command {
		return func(e *Environment) error { return e.Instance("a").Approve(digest) }
	}
	reject := func(digest string) command {
		return func(e *Environment) error { return e.Instance("a").Reject(digest, "bob") }
	}
	retry := func(name string) command { return func(e *Environment) error { return e.Retry(name) } }
	extend := func(by time.Duration) command { return func(e *Environment) error { return e.Extend(by, later, now) } }
	declareDead := func(e *Environment) error { return e.Instance("a").DeclareAgentDead() }
	begin := func(intent grain.Intent) command {
		return func(e *Environment) error { return e.BeginApply(e.Instance("a"), intent, now) }
	}
	finish := func(outcome grain.Outcome, digest string) command {
		return func(e *Environment) error {
			e.Instance("a").Finish(grain.Result{Outcome: outcome}, digest)
			return nil
		}
	}

	for name, c := range map[string]struct {
		env     Environment
		command command
		// Either the summary of the next decision, or a part of the refusal.
		want, refusal string
	}{
		"approve":                 {env: atGate, command: approve("p"), want: "launching: a=queued/apply"},
		"approve whichever waits": {env: atGate, command: approve(""), want: "launching: a=queued/apply"},
		"approve another plan":    {env: atGate, command: approve("q"), refusal: "has the digest p"},
		"approve a replacement":   {env: replaced, command: approve("p"), want: "launching: a=queued/apply"},
		"approve it unread":       {env: replaced, command: approve(""), refusal: "went stale"},
		"approve before the gate": {env: gatedRun, command: approve(""), refusal: "not awaiting"},
		"reject":                  {env: replaced, command: reject(""), want: "failed: a=failed"},
		"reject another plan":     {env: atGate, command: reject("q"), refusal: "has the digest p"},
		"cancel a run":            {env: applying, command: (*Environment).Cancel, want: "launching: a=running/deploy!"},
		"destroy what is being released": {
			env: ending(EndRelease, at(GrainRunning, "a").in(applyingRun)), refusal: "keeps its resources",
			command: func(e *Environment) error { return e.End(EndDestroy) },
		},
		"cancel nothing":             {env: active, command: (*Environment).Cancel, refusal: "nothing to cancel"},
		"retry all":                  {env: failed, command: retry(""), want: "launching: a=queued/deploy b=queued/deploy"},
		"retry one":                  {env: failed, command: retry("b"), want: "launching: a=failed b=queued/deploy"},
		"retry a running launch":     {env: planning, command: retry(""), refusal: "no grain has failed"},
		"retry a lost grain":         {env: lost, command: retry("a"), refusal: "--agent-is-dead"},
		"retry all of a lost launch": {env: lost, command: retry(""), refusal: "a is lost"},
		"retry what has ended":       {env: ended, command: retry(""), refusal: "is ended"},
		"declare a lost agent dead":  {env: lost, command: declareDead, want: "launching: a=queued/deploy"},
		"declare a live agent dead":  {env: applying, command: declareDead, refusal: "not lost"},
		"extend to the limit":        {env: active, command: extend(59 * time.Minute), want: "active: a=deployed"},
		"extend past it":             {env: active, command: extend(time.Hour), refusal: "at most"},
		"extend at the expiry":       {env: active.with(expiring(now)), command: extend(time.Minute), refusal: "has expired"},
		"extend no expiry":           {env: planning, command: extend(time.Minute), refusal: "never expires"},
		"extend what has ended":      {env: ended, command: extend(time.Minute), refusal: "too late"},
		"apply past a gate":          {env: gatedRun, command: begin(grain.Intent{PlanDigest: "p"}), refusal: "nobody approved"},
		"apply no changes":           {env: gatedRun, command: begin(grain.Intent{NoChanges: true}), want: "launching: a=running/deploy"},
		"apply the approved plan":    {env: approvedRun, command: begin(grain.Intent{PlanDigest: "p"}), want: "launching: a=running/apply"},
		"apply another in its place": {env: approvedRun, command: begin(grain.Intent{PlanDigest: "q", NoChanges: true}), refusal: "nobody approved"},
		"apply at the expiry":        {env: planning.with(expiring(now)), command: begin(grain.Intent{}), refusal: "ending"},
		"repeat an intent after it":  {env: applying.with(expiring(now)), command: begin(grain.Intent{}), want: "ending: a=running/deploy"},
		"succeed unannounced":        {env: planning, command: finish(grain.Succeeded, ""), want: "failed: a=failed"},
		"stop at the gate":           {env: gatedRun, command: finish(grain.Planned, "p"), want: "awaiting_approval: a=awaiting_approval"},
		"stop there with no plan":    {env: gatedRun, command: finish(grain.Planned, ""), want: "failed: a=failed"},
		"find the plan stale":        {env: approvedRun, command: finish(grain.Stale, ""), want: "launching: a=queued/deploy"},
		"stale with no approval":     {env: planning, command: finish(grain.Stale, ""), want: "failed: a=failed"},
		"report an interruption":     {env: applying, command: finish(grain.Interrupted, ""), want: "launching: a=queued/deploy"},
		"report an unknown outcome":  {env: applying, command: finish("done", ""), want: "failed: a=failed"},
	} {
		t.Run(name, func(t *testing.T) {
			env := c.env.Clone()
			err := c.command(&env)
			var refusal *grain.Refusal
			switch got := summary(Decide(env, now).Next); {
			case c.refusal == "" && (err != nil || got != c.want):
				t.Errorf("got %q and the error %v, want %q", got, err, c.want)
			case c.refusal != "" && (!errors.As(err, &refusal) || !strings.Contains(refusal.Reason, c.refusal)):
				t.Errorf("got the error %v, want a refusal with %q", err, c.refusal)
			case c.refusal != "" && !reflect.DeepEqual(env, c.env):
				t.Errorf("the refusal left %+v", env)
			}
		})
	}
}
