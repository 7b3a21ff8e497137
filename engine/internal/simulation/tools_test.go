package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/torq-env/torq/engine/dispatch"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
)

// state is what Terraform knows of a grain. A resource is named by its role and a number, as in base_7.
type state struct {
	Lineage string
	Serial  int64
	// Applied is the note of the last apply, if that went through.
	Applied note
	Has     []string
	Secrets []string
}

func (s *state) String() string {
	return fmt.Sprintf("serial %d of %s: %v", s.Serial, s.Lineage, s.Has)
}

func (s *state) file() []byte {
	var blocks []string
	for _, name := range s.Has {
		blocks = append(blocks, fmt.Sprintf(`{"mode":"managed","type":"thing","name":%q,"instances":[{}]}`, name))
	}
	return fmt.Appendf(nil, `{"version":4,"lineage":%q,"serial":%d,"applied":%s,"has":%s,"secrets":%s,"resources":[%s]}`,
		s.Lineage, s.Serial, encode(s.Applied), encode(s.Has), encode(s.Secrets), strings.Join(blocks, ","))
}

func encode[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// plan has the roles to create, and the resources to delete.
type plan struct {
	Digest         string
	Note           note
	Serial         int64
	Create, Delete []string
	NoChanges      bool
	Secrets        []string
}

// unitsOf gives what a search finds. From version to version their edge turns around, or one of them goes.
func unitsOf(n note) []grain.FoundUnit {
	unit := func(name string, after ...string) grain.FoundUnit {
		return grain.FoundUnit{Name: name, Path: name, DependsOn: after}
	}
	return [][]grain.FoundUnit{{unit("v")}, {unit("u"), unit("v", "u")}, {unit("u", "v"), unit("v")}}[n.version()%3]
}

func (j *job) plan(from state) plan {
	p := plan{Digest: j.w.unique("plan-"), Note: j.note, Serial: from.Serial, Secrets: secretsOf(j.Run)}
	if j.Action != grain.Destroy {
		p.Create = []string{"base", fmt.Sprint("v", j.note.version())}
	}
	for _, name := range from.Has {
		role, _, _ := strings.Cut(name, "_")
		if at := slices.Index(p.Create, role); at >= 0 {
			p.Create = slices.Delete(p.Create, at, at+1)
		} else {
			p.Delete = append(p.Delete, name)
		}
	}
	p.NoChanges = len(p.Create)+len(p.Delete) == 0 && from.Applied == j.note
	return p
}

// execute does what grain/runner would, on the simulated cloud.
func (j *job) execute() grain.Result {
	w := j.w
	w.must(j.Failure == "", "%s cannot start: %s", j.name, j.Failure)
	if !kinds.Traits(j.Spec.Kind).Has(grain.Plans) || j.Action.Provisions() {
		return j.apply(plan{Note: j.note}, j.runCommands)
	}
	if j.Action == grain.Discover && w.chance(w.toolFailure) {
		return failure(errors.New("the search failed"))
	} else if j.Action == grain.Discover {
		return grain.Result{Outcome: grain.Succeeded, Units: unitsOf(j.note)}
	}
	found, err := j.openState()
	if err != nil {
		return failure(err)
	}
	p := j.plan(found)
	w.sleep(w.between(0, 4*time.Second))
	switch waits := j.Action == grain.Deploy && j.Spec.Gated && (!p.NoChanges || j.AlwaysAsks); {
	case w.chance(w.toolFailure / 2):
		return grain.Result{Outcome: grain.Failed, Reason: "the plan failed", Transient: w.chance(40)}
	case j.Action == grain.Apply:
		bundle, err := j.fetch("its plan", func(s *dispatch.Session) ([]byte, error) { return s.PlanBundle(w.ctx, j.token) })
		if err != nil {
			return failure(err)
		}
		p = plan{}
		w.must(json.Unmarshal(bundle, &p) == nil, "%s got a broken plan", j.name)
		if p.Serial != found.Serial || w.chance(w.toolFailure) {
			w.reach(stalePlan)
			return grain.Result{Outcome: grain.Stale}
		}
	case waits && w.chance(w.toolFailure/2):
		w.reach(gateJumped)
		w.log("%s overlooks its gate", j.name)
	case waits || j.Action.Inspects():
		return j.save(p)
	}
	return j.apply(p, func() grain.Result { return j.runTerraform(found, p) })
}

func (j *job) openState() (found state, _ error) {
	data, err := j.fetch("its state", func(s *dispatch.Session) ([]byte, error) { return s.State(j.w.ctx, j.token) })
	if err != nil {
		return found, err
	}
	j.w.must(data == nil || json.Unmarshal(data, &found) == nil, "%s got a broken state", j.name)
	j.w.checkMasked(j.Run, found, nil)
	claim := grain.StateClaim{Backend: grain.Backend{Type: grain.ManagedBackend}, Lineage: found.Lineage, Serial: found.Serial, Resources: len(found.Has)}
	return found, j.tell(j.stopping, "claims its state", func(s *dispatch.Session) error { return s.ClaimState(j.w.ctx, j.token, claim) })
}

func (j *job) save(p plan) grain.Result {
	saved := grain.Plan{Digest: p.Digest, JSON: json.RawMessage("{}")}
	if !j.Action.Inspects() {
		saved.Bundle = encode(p)
	}
	if !p.NoChanges || j.Action == grain.Drift && j.w.chance(50) {
		saved.Changes = grain.Changes{{Action: "update", Address: "thing.base"}}
	}
	if err := j.tell(j.stopping, "saves "+p.Digest, func(s *dispatch.Session) error { return s.SavePlan(j.w.ctx, j.token, saved) }); err != nil {
		return failure(err)
	}
	return grain.Result{Outcome: grain.Planned}
}

// apply changes resources, once the server has agreed.
func (j *job) apply(p plan, change func() grain.Result) grain.Result {
	err := j.tell(j.stopping, "asks to apply "+p.Digest, func(s *dispatch.Session) error {
		err := s.BeginApply(j.w.ctx, j.token, grain.Intent{
			PlanDigest: p.Digest, NoChanges: p.NoChanges, Tools: grain.Tools{Terraform: "1.9.8"}, Secrets: p.Secrets,
		})
		j.announced = j.announced || err == nil
		return err
	})
	if err != nil {
		return failure(err)
	} else if j.stopping() {
		return failure(j.interruption)
	}
	j.w.begin(j, p)
	j.injectFault(j.w.agentFault)
	result := change()
	if j.changing = false; result.Outcome == grain.Succeeded {
		j.w.complete(j)
		result.Outputs = j.outputs()
	}
	return result
}

var errHung = errors.New("the tool hung")

// spendTime passes the time that one change takes, and may make it fail. A tool that hangs lasts as long as the agent
// lets it.
func (j *job) spendTime() error {
	w := j.w
	w.sleep(w.between(time.Second, 6*time.Second))
	switch {
	case j.cutUntil.Sub(w.now) > 3*time.Minute && w.chance(50):
		w.log("%s hangs", j.name)
		w.sleep(j.stopAt.Add(grain.Grace).Sub(w.now))
		return errHung
	case j.stopping():
		return j.interruption
	case w.chance(w.toolFailure/2) || j.note.says("wrong") && !j.Action.Removes():
		return errors.New("the cloud said no")
	}
	return nil
}

// kill may leave what was just being made in no state.
func (j *job) kill() grain.Result {
	if j.w.reach(killedApply); !j.Action.Removes() && !j.Action.Provisions() {
		j.w.create(j, "half")
	}
	return grain.Result{Outcome: grain.Failed, Reason: "it was killed", Killed: true}
}

func (j *job) runTerraform(from state, p plan) grain.Result {
	write := func(change func(*state)) {
		if from.Lineage == "" {
			from.Lineage = j.w.unique(j.w.envName + "-lineage-")
		}
		from.Serial, from.Applied, j.state = from.Serial+1, "", &from
		if j.Action != grain.Destroy {
			from.Secrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(from.Secrets, p.Secrets))))
		}
		if change(&from); len(from.Has) == 0 {
			from.Secrets = nil
		}
	}
	for i, step := range slices.Concat(p.Create, p.Delete) {
		if err := j.spendTime(); errors.Is(err, errHung) {
			return j.kill()
		} else if err != nil {
			return grain.Result{Outcome: grain.Failed, Reason: err.Error(), StateComplete: true}
		}
		if i < len(p.Create) {
			write(func(s *state) { s.Has = append(s.Has, j.w.create(j, step)) })
		} else {
			j.w.remove(j, step)
			write(func(s *state) { s.Has = slices.DeleteFunc(s.Has, func(name string) bool { return name == step }) })
		}
		if j.w.chance(25) {
			j.ship()
		}
	}
	if !p.NoChanges && j.Action != grain.Destroy {
		write(func(s *state) { s.Applied = j.note })
	}
	return grain.Result{Outcome: grain.Succeeded, StateComplete: true}
}

// runCommands plays a shell grain, whose destroy commands find all that it has made, or provisioners.
func (j *job) runCommands() grain.Result {
	if j.Action == grain.Deploy {
		j.w.create(j, "script")
	}
	if err := j.spendTime(); errors.Is(err, errHung) {
		return j.kill()
	} else if err != nil {
		return failure(err)
	}
	for _, made := range slices.Clone(j.w.resources) {
		if j.Action == grain.Destroy && made.grain == j.Grain && made.scripted {
			j.w.remove(j, made.name)
		}
	}
	return grain.Result{Outcome: grain.Succeeded}
}

// outputs change with only some versions, so that an update leaves some dependents as they are.
func (j *job) outputs() map[string]grain.Output {
	version := j.note.version()
	output := func(value []byte) grain.Output { return grain.Output{Value: value, Type: encode("dynamic")} }
	id := output(encode(fmt.Sprintf("@%s@%d", j.Grain, version/3)))
	if !kinds.Traits(j.Spec.Kind).Has(grain.Plans) {
		return map[string]grain.Output{"id": id}
	}
	zones := [][]string{{"x", "y"}, {"y"}, {}}[version/2%3]
	return map[string]grain.Output{"id": id, "odd": output(encode(version/2%2 == 0)), "zones": output(encode(zones))}
}
