package engine_test

import (
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/gates"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

func TestApprovalsComeOneByOneBeforeAGrainStarts(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("inputs: {key: {default: hunter22, sensitive: true}}",
		with(module("app", "", "inputs: {key: << .inputs.key >>, size: 3}", "auto-approve: false"),
			"approvals: [{name: cost, message: 'For << .environmentName >>?'}, {name: safety}]")), named("demo"))
	env.is("awaiting_approval: app=awaiting_approval")
	equal(t, env.grain("app").Reason, "waits for approval to start: For demo?")
	plan, err := s.Gates.Plan(t.Context(), alice, env.id, "app")
	check(t, err)
	equal(t, plan.BeforeStart && plan.Waiting && plan.Digest == env.grain("app").PlanDigest, true)
	contains(t, plan.Text, "Approval: cost", `Input key: "***"`, `Input size: "3"`)

	check(t, env.approve("app", plan.Digest))
	s.restart(0)
	failsWith(t, env.approve("app", plan.Digest), fault.ErrRefused, "read it again")
	check(t, errOf(s.Gates.Reject(t.Context(), alice, env.id, gates.Answer{Grain: "app"})))
	equal(t, env.grain("app").Reason, "its start was rejected by alice")
	env.retry(envs.Retry{})
	equal(t, env.grain("app").Reason, "waits for approval to start: safety")
	s.idle()
	check(t, env.approve("app", ""))

	// Its start was approved, which says nothing of its plan.
	run := s.claim(grain.Deploy, "app")
	run.init()
	refused(t, run.begin("p"), "nobody approved")
	equal(t, env.count("alice app approved: its start: For demo?"), 1)
}

func TestExpiryOverridesAnApprovalOfANestedBlueprint(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{"inner.yaml": single})
	env := s.launch(blueprintOf("", nest("site", "", "inner", "auto-approve: false")))
	env.is("awaiting_approval: site=awaiting_approval site/app=pending")
	s.pass(3 * time.Hour)
	env.is("ended: site/app=skipped")
	s.idle()
}

var script = blueprintOf("outputs: {id: {value: << .grains.job.activities.deploy.commands.make.outputs.id >>}}",
	declare("job", "shell", "", "activities: {deploy: {commands: [{name: make, command: id=1, outputs: [id]}]}}"))

func TestAShellGrainIsNeverRunAgainUnasked(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(script)
	s.claim(grain.Deploy, "job").finish(grain.Interrupted)
	run := s.claim(grain.Deploy, "job")
	check(t, run.begin(""))
	made := outputs{"id": {Value: []byte(`"1"`), Type: []byte(`"string"`), Command: "make"}}
	check(t, run.report(grain.Result{Outcome: grain.Interrupted, Outputs: made}))
	env.is("failed: job=failed")
	contains(t, env.grain("job").Reason, "not run again until you retry")

	env.retry(envs.Retry{})
	check(t, s.claim(grain.Deploy, "job").begin(""))
	s.pass(90 * time.Minute)
	env.is("failed: job=failed")

	env.end(teardown.End{})
	run = s.claim(grain.Destroy, "job")
	equal(t, run.Deployments[0].Outputs, made)
	check(t, run.begin(""))
	run.succeed(nil)
	env.is("ended: job=destroyed")
	contains(t, env.view().Reason, "may remain")
}

func TestLabelsInstructionsAndTheBlockedLabel(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{"help.md": "\ufeff# Hello"})
	s.refuses(blueprintOf("metadata: {blueprint-labels: [{key: blocked}]}", module("app", "")), fault.ErrRefused, "blocked")
	for instructions, want := range map[string]string{
		"{text: 'Open << .grains.app.outputs.host >>'}": "Open app.test",
		"{source: {path: help.md}}":                     "# Hello",
		"{source: {store: docs, path: help.md}}":        "The instructions cannot be shown",
	} {
		env := s.launch(blueprintOf("labels: [{in: << .spaceName >>}]\ninstructions: "+instructions, module("app", "")))
		equal(t, env.view().Labels, map[string]string{"in": "default"})
		s.claim(grain.Deploy, "app").apply("thing").succeed(outputs{"host": output(`"app.test"`)})
		env.is("active: app=deployed")
		got, _, _ := strings.Cut(env.view().Instructions, ":")
		equal(t, got, want)
	}
}
