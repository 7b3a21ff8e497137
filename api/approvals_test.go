package api_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain"
)

func TestAGateShowsInTheInboxAndTheRuns(t *testing.T) {
	f := newFixture(t)
	env := f.start("demo", nil)
	f.reachGate()
	inbox := get[wire.Inbox](f, "/spaces/default/approvals")
	runs := get[wire.RunList](f, environments+"/demo/grains/my%20app/runs")
	if len(inbox.Items) != 1 || inbox.Items[0].EnvironmentID != env.ID || inbox.Items[0].Digest != "d1" || inbox.Items[0].Refusal != "" {
		t.Errorf("the inbox is %+v", inbox)
	}
	if len(runs.Items) != 1 || runs.Items[0].Outcome != "planned" || runs.Items[0].EndedAt == nil {
		t.Errorf("the runs are %+v", runs)
	}
}

func TestAQuestionSaysThatItIsAboutARemoval(t *testing.T) {
	f := newFixture(t)
	const shrinking = `spec_version: 2
inputs: {n: {default: 1}}
grains:
  zones: {kind: terraform, spec: {source: {path: .}, inputs: {n: '<< .inputs.n >>'}}}
  web: {kind: terraform, matrix: {zone: '<< .grains.zones.outputs.all >>'}, spec: {source: {path: .}}}`
	_, err := f.client.Start(t.Context(), wire.LaunchRequest{
		Blueprint: "web", Name: "demo", File: &wire.BlueprintFile{Path: "web.yaml", Content: []byte(shrinking), Snapshot: f.snapshot},
	})
	check(t, err)
	f.deploy(`["a"]`)
	f.deploy(`null`)
	_, err = f.client.Update(t.Context(), "demo", wire.UpdateRequest{Inputs: wire.Values{"n": []byte("2")}})
	check(t, err)
	f.deploy(`["b"]`)
	f.deploy(`null`)
	inbox := get[wire.Inbox](f, "/spaces/default/approvals")
	plan, err := f.client.Plan(t.Context(), "demo", "web[a]")
	if check(t, err); !plan.Removal || len(inbox.Items) != 1 || !inbox.Items[0].Removal {
		t.Errorf("the plan is %+v, and the inbox %+v", plan, inbox)
	}
}

// deploy plays the agent of the next run, which gives its grain the output "all".
func (f *fixture) deploy(all string) {
	f.t.Helper()
	ctx, agent := f.t.Context(), f.engine.Dispatch.LocalSession()
	lease := must(agent.Claim(ctx, rand.Text()))(f.t)
	stored, err := agent.State(ctx, lease.Token)
	claim, state := grain.StateClaim{Backend: grain.Backend{Type: grain.ManagedBackend}}, grain.State{Lineage: rand.Text()}
	if stored != nil {
		state, err = grain.ReadState(stored)
		claim.Lineage, claim.Serial = state.Lineage, state.Serial
	}
	next := fmt.Appendf(nil, `{"version": 4, "lineage": %q, "serial": %d, "resources": []}`, state.Lineage, state.Serial+1)
	outputs := map[string]grain.Output{"all": {Value: json.RawMessage(all), Type: json.RawMessage(`"dynamic"`)}}
	check(f.t, err, agent.ClaimState(ctx, lease.Token, claim), agent.BeginApply(ctx, lease.Token, grain.Intent{}),
		agent.PutState(ctx, lease.Token, next), agent.Finish(ctx, lease.Token, grain.Result{Outcome: grain.Succeeded, Outputs: outputs}))
}
