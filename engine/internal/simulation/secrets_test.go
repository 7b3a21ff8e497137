package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

// The grains a and c take a sensitive input, and every module reads a token from the shell. People change both now and then.
// A state loses none while it has resources, as with ignore_changes. The grain a also has a credential, and a named state.

func (w *world) password() map[string]json.RawMessage {
	return map[string]json.RawMessage{"password": encode(fmt.Sprint("password-", w.updates/2))}
}

func (w *world) shell() map[string]string {
	return map[string]string{"API_TOKEN": fmt.Sprint("token-", w.updates/3)}
}

// secretsOf are those that a run gives its module.
func secretsOf(run grain.Run) []string {
	secrets := grain.SecretVariables(run.Shell)
	if password, given := run.Spec.Inputs["password"]; given {
		secrets = append(secrets, password.Text())
	}
	return secrets
}

// checkMasked: a run knows every secret in its state, since its plan may show any of them. inherited came with the state.
func (w *world) checkMasked(run grain.Run, found state, inherited []json.RawMessage) {
	known := grain.SecretVariables(run.Shell)
	for _, secret := range slices.Concat(run.Spec.Secrets(), run.Secrets, inherited) {
		known = append(known, grain.Value{JSON: secret}.Text())
	}
	for _, secret := range found.Secrets {
		w.must(slices.Contains(known, secret), "unmasked: a %s of %s would show %s, which its state holds", run.Action, run.Grain, secret)
		if !slices.Contains(secretsOf(run), secret) {
			w.reach(earlierSecret)
		}
	}
}

// checkHeir has a later environment take over the named state, up to the point where it would plan.
func (w *world) checkHeir() {
	check := func(err error) { w.must(err == nil, "the heir failed: %v", err) }
	w.updates += 6
	heir := design{{name: "a", kind: "terraform", version: 1}}
	_, err := w.engine.Envs.Launch(w.ctx, admin, envs.Launch{
		Blueprint: "world", File: "world.yaml", Source: []byte(heir.yaml(false)), Snapshots: w.snapshots, Name: w.envName, Inputs: w.password(), Shell: w.shell(),
	})
	check(err)
	agent := session(w.engine)
	lease, err := agent.Poll(w.ctx, "", w.unique(w.envName+"-heir-"), time.Minute)
	check(err)
	data, err := agent.State(w.ctx, lease.Token)
	if check(err); data != nil {
		var found state
		check(json.Unmarshal(data, &found))
		left, err := agent.Inheritance(w.ctx, lease.Token, found.Lineage)
		check(err)
		w.reach(stateInherited)
		w.checkMasked(lease.Run, found, left.Secrets)
	}
	check(agent.Finish(w.ctx, lease.Token, grain.Result{Outcome: grain.Failed}))
	_, err = w.engine.Teardown.End(w.ctx, admin, w.envName, teardown.End{})
	check(err)
}
