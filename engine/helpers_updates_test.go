package engine_test

import (
	"encoding/json"
	"strings"

	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain"
)

func giving(name, text string) updates.Update {
	return updates.Update{Inputs: map[string]json.RawMessage{name: json.RawMessage(text)}}
}

func (s *server) edit(blueprint string) updates.Update {
	return updates.Update{File: "web.yaml", Source: []byte(blueprint), Snapshots: map[string]string{"": s.snapshot}}
}

func agreed(update updates.Update) updates.Update {
	update.Yes = true
	return update
}

func (e environment) tryUpdate(update updates.Update) error {
	return errOf(e.s.Updates.Update(e.t.Context(), alice, e.id, update))
}

func (e environment) update(update updates.Update) {
	e.t.Helper()
	check(e.t, e.tryUpdate(update))
}

func (e environment) rollback(to int) error {
	return errOf(e.s.Updates.Rollback(e.t.Context(), alice, e.id, to, updates.Consent{Yes: true}))
}

// make deploys a grain, whose output id is the given text.
func (s *server) make(name, id string) job {
	s.t.Helper()
	run := s.claim(grain.Deploy, name)
	run.apply("thing." + name).succeed(outputs{"id": output(`"` + id + `"`), "other": output(`"same"`)})
	return run
}

// look plays a run that only plans, and finds changes to the given addresses.
func (s *server) look(action grain.Action, name string, addresses ...string) {
	s.t.Helper()
	run, plan := s.claim(action, name), grain.Plan{Digest: "look", JSON: json.RawMessage("{}")}
	for _, address := range addresses {
		plan.Changes = append(plan.Changes, grain.Change{Action: "update", Address: address})
	}
	check(s.t, run.session().SavePlan(s.t.Context(), run.token, plan))
	run.finish(grain.Planned)
}

// verdicts reads like "net=same app=differs", with "..." after it while there is more to come.
func (e environment) verdicts(number int) string {
	e.t.Helper()
	inspection := must(e.s.Inspections.Get(e.t.Context(), alice, e.id, number, 0))(e.t)
	var words []string
	for _, finding := range inspection.Findings {
		words = append(words, finding.Grain+"="+finding.Verdict)
	}
	if !inspection.Done {
		words = append(words, "...")
	}
	return strings.Join(words, " ")
}
