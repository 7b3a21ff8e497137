package engine_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/dispatch"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/agent"
	"github.com/torq-env/torq/store"
)

var _ agent.Engine = (*dispatch.Session)(nil)

var (
	managed = grain.Backend{Type: grain.ManagedBackend}
	bucket  = grain.Backend{Type: "s3", Address: "bucket/app.tfstate", Workspace: "default"}
	tools   = grain.Tools{Terraform: "1.9.8", Providers: "the lock file"}
)

// job is a claimed run. Its methods make the calls that an agent would.
type job struct {
	grain.Run
	s     *server
	t     *testing.T
	token string
}

func (s *server) queued() bool {
	s.t.Helper()
	err := s.records.Read(s.t.Context(), func(tx *store.Tx) error {
		return errOf(tx.NextRun("", agents.Local, func(store.Queue) (bool, error) { return true, nil }))
	})
	if !errors.Is(err, store.ErrNotFound) {
		check(s.t, err)
	}
	return err == nil
}

func (s *server) idle() {
	s.t.Helper()
	if s.queued() {
		s.t.Fatal("a run is queued")
	}
}

// claim takes the next run, which must be this one.
func (s *server) claim(action grain.Action, name string) job {
	s.t.Helper()
	if !s.queued() {
		s.t.Fatalf("no run is queued; want %s of %s", action, name)
	}
	j := s.claimAs(rand.Text())
	equal(s.t, fmt.Sprint(j.Action, " ", j.Grain), fmt.Sprint(action, " ", name))
	return j
}

func (s *server) claimAs(requestID string) job {
	s.t.Helper()
	held := must(s.Dispatch.LocalSession().Claim(s.t.Context(), requestID))(s.t)
	return job{Run: held.Run, s: s, t: s.t, token: held.Token}
}

// planning claims the deploy of a grain, and its state.
func (s *server) planning(name string) job {
	s.t.Helper()
	j := s.claim(grain.Deploy, name)
	j.init()
	return j
}

// deploy and destroy carry out the runs of these grains, in this order.
func (s *server) deploy(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.claim(grain.Deploy, name).apply("thing").succeed(nil)
	}
}

func (s *server) destroy(names ...string) {
	s.t.Helper()
	for _, name := range names {
		s.claim(grain.Destroy, name).apply().succeed(nil)
	}
}

func (j job) session() *dispatch.Session { return j.s.Dispatch.LocalSession() }

func (j job) renew() (cancel bool) {
	j.t.Helper()
	return must(j.session().Renew(j.t.Context(), j.token))(j.t).Cancel
}

func (j job) claimState(backend grain.Backend, lineage string, serial int64, resources int) error {
	claim := grain.StateClaim{Backend: backend, Lineage: lineage, Serial: serial, Resources: resources}
	return j.session().ClaimState(j.t.Context(), j.token, claim)
}

func (j job) begin(digest string) error {
	return j.session().BeginApply(j.t.Context(), j.token, grain.Intent{PlanDigest: digest, Tools: tools})
}

// beginInBucket claims the bucket's state, and begins to apply.
func (j job) beginInBucket(lineage string, serial int64, resources int) {
	j.t.Helper()
	check(j.t, j.claimState(bucket, lineage, serial, resources))
	check(j.t, j.begin("p"))
}

func (j job) put(state string) error {
	return j.session().PutState(j.t.Context(), j.token, []byte(state))
}

func (j job) report(result grain.Result) error {
	return j.session().Finish(j.t.Context(), j.token, result)
}

// init claims the managed state that the server has.
func (j job) init() grain.State {
	j.t.Helper()
	var state grain.State
	if data := must(j.session().State(j.t.Context(), j.token))(j.t); data != nil {
		state = must(grain.ReadState(data))(j.t)
	}
	check(j.t, j.claimState(managed, state.Lineage, state.Serial, len(state.Resources)))
	return state
}

// apply begins to apply, and uploads a state with these resources. The run stays open.
func (j job) apply(resources ...string) job {
	j.t.Helper()
	before := j.init()
	check(j.t, j.begin(j.PlanDigest))
	check(j.t, j.put(stateOf(j.Instance, before.Serial+1, resources...)))
	return j
}

func (j job) save(digest string) {
	j.t.Helper()
	check(j.t, j.session().SavePlan(j.t.Context(), j.token, grain.Plan{
		Digest: digest, Text: "text of " + digest, JSON: json.RawMessage(`{}`), Bundle: []byte("bundle of " + digest),
		Changes: grain.Changes{{Action: "create", Address: "terraform_data.thing"}},
	}))
}

// stopAtGate ends the run with a plan that waits.
func (j job) stopAtGate(digest string) {
	j.t.Helper()
	j.init()
	j.save(digest)
	j.finish(grain.Planned)
}

func (j job) finish(outcome grain.Outcome) {
	j.t.Helper()
	check(j.t, j.report(grain.Result{Outcome: outcome}))
}

func (j job) succeed(outputs map[string]grain.Output) {
	j.t.Helper()
	check(j.t, j.report(grain.Result{Outcome: grain.Succeeded, Outputs: outputs}))
}

func (j job) fail(reason string) {
	j.t.Helper()
	check(j.t, j.report(grain.Result{Outcome: grain.Failed, Reason: reason}))
}

// stateOf writes a state file. A resource is a name, or a name and a key with a slash between them.
func stateOf(lineage string, serial int64, resources ...string) string {
	var blocks []string
	for _, resource := range resources {
		instance := "{}"
		name, key, keyed := strings.Cut(resource, "/")
		if keyed {
			instance = fmt.Sprintf(`{"index_key":%q}`, key)
		}
		blocks = append(blocks, fmt.Sprintf(`{"mode":"managed","type":"terraform_data","name":%q,"instances":[%s]}`, name, instance))
	}
	return fmt.Sprintf(`{"version":4,"lineage":%q,"serial":%d,"resources":[%s]}`, lineage, serial, strings.Join(blocks, ","))
}

func output(text string) grain.Output {
	return grain.Output{Value: json.RawMessage(text), Type: json.RawMessage(`"dynamic"`)}
}

func secretOutput(text string) grain.Output {
	secret := output(text)
	secret.Sensitive = true
	return secret
}

// refused checks for an answer that an agent takes as final.
func refused(t *testing.T, err error, parts ...string) {
	t.Helper()
	if refusal := (*grain.Refusal)(nil); !errors.As(err, &refusal) {
		t.Fatalf("got the error %v, want a refusal", err)
	}
	contains(t, err.Error(), parts...)
}
