package engine_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/dispatch"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

// process is one member of a remote agent's pool.
type process struct {
	*dispatch.Session
	t    *testing.T
	self grain.Presence
}

// remote is an agent that has been made.
type remote struct {
	s *server
	agents.Created
}

func (s *server) createAgent(name string, labels ...string) remote {
	s.t.Helper()
	made := must(s.Agents.Create(s.t.Context(), alice, agents.Request{Name: name, Labels: labels}))(s.t)
	return remote{s: s, Created: made}
}

func (r remote) start(labels ...string) *process {
	r.s.t.Helper()
	session := must(r.s.Dispatch.Authenticate(r.s.t.Context(), r.Token))(r.s.t)
	p := &process{Session: session, t: r.s.t, self: grain.Presence{Process: rand.Text(), Agent: r.Name, Labels: labels, MaxRuns: 1, Version: "1.0"}}
	check(r.s.t, p.announce())
	return p
}

func (p *process) announce() error { return errOf(p.Announce(p.t.Context(), p.self)) }

// takes claims a run, which must be of this grain. With no name, there must be none.
func (p *process) takes(name string) grain.Lease {
	p.t.Helper()
	held := must(p.Poll(p.t.Context(), p.self.Process, rand.Text(), 0))(p.t)
	equal(p.t, held.Run.Grain, name)
	return held
}

func (p *process) applies() {
	p.t.Helper()
	held, ctx := p.takes("app"), p.t.Context()
	check(p.t, p.ClaimState(ctx, held.Token, grain.StateClaim{Backend: managed}))
	check(p.t, p.BeginApply(ctx, held.Token, grain.Intent{PlanDigest: held.Run.PlanDigest, Tools: tools}))
	check(p.t, p.Finish(ctx, held.Token, grain.Result{Outcome: grain.Succeeded}))
}

func (s *server) builtIn() *process {
	return &process{Session: s.Dispatch.LocalSession(), t: s.t}
}

func on(agent string) string { return blueprintOf("", module("app", "", "agent: "+agent)) }

func TestGrainsGoWhereTheyAsk(t *testing.T) {
	t.Parallel()
	for agent, want := range map[string]string{
		"{name: local}":                  "local",
		"{name: east}":                   "east east-gpu",
		"{selectors: [gpu]}":             "east-gpu west",
		"{selectors: [gpu, us]}":         "west",
		"{name: east, selectors: [gpu]}": "east-gpu",
		"{selectors: [moon]}":            "",
		"{}":                             "east east-gpu west",
	} {
		t.Run(agent, func(t *testing.T) {
			s := parallelServer(t)
			east := s.createAgent("east", "cpu", "gpu")
			s.createAgent("lunar", "moon")
			processes := map[string]*process{
				"local": s.builtIn(), "east": east.start("cpu"), "east-gpu": east.start("gpu"), "west": s.createAgent("west", "us", "gpu").start(),
			}
			var takers []string
			for _, name := range []string{"local", "east", "east-gpu", "west"} {
				s.launch(on(agent))
				p := processes[name]
				held, err := p.Poll(t.Context(), p.self.Process, rand.Text(), 0)
				if check(t, err); held.Token != "" {
					takers = append(takers, name)
				}
			}
			equal(t, strings.Join(takers, " "), want)
		})
	}
}

func TestTheOldestRunOfAnyQueueIsTakenFirst(t *testing.T) {
	s := parallelServer(t)
	p := s.createAgent("east", "a", "b", "c").start("a", "b")
	s.launch(blueprintOf("", module("never", "", "agent: {selectors: [c]}"), module("one", "", "agent: {selectors: [b]}"),
		module("two", "", "agent: {name: east}"), module("three", ""), module("four", "", "agent: {selectors: [b, a]}")))
	for _, name := range []string{"one", "two", "three", "four", ""} {
		p.takes(name)
	}
}

func TestALaunchThatNoAgentCouldTakeIsRefused(t *testing.T) {
	s := parallelServer(t, func(c *engine.Config) { c.NoAgent = true })
	refusedWith := func(agent, want string) {
		t.Helper()
		failsWith(t, s.tryLaunch(alice, s.request(on(agent))), fault.ErrInvalid, want)
	}
	refusedWith("{}", "no agent to run on")
	s.createAgent("east", "eu")
	refusedWith("{name: local}", `unknown agent "local"; this space has: east`)
	refusedWith("{selectors: [eu, gpu]}", "no agent of this space has the labels eu, gpu")
	s.createAgent("bare")
	refusedWith("{selectors: [gpu]}", "no agent of this space has the label gpu")
	s.createAgent("west", "gpu")
	refusedWith("{name: east, selectors: [gpu]}", `"east" does not have the label gpu`)
	equal(t, s.launch(on("{selectors: [gpu]}")).grain("app").Reason, "waits for an agent: any with the label gpu is offline")
}

func TestAQueuedGrainSaysWhatIsInItsWay(t *testing.T) {
	s := parallelServer(t)
	east := s.createAgent("east")
	env := s.launch(blueprintOf("", module("first", ""), module("app", "")))
	equal(t, env.grain("app").Reason, "waits for an agent: east is offline")
	becomes := func(want string) {
		t.Helper()
		before := env.view().Sequence
		s.pass(0)
		equal(t, env.grain("app").Reason, "waits for an agent"+want)
		s.pass(0)
		equal(t, env.view().Sequence, before+1)
	}
	p := east.start()
	becomes("")
	p.takes("first")
	becomes(": east is busy")
	p.self.Draining = true
	check(t, p.announce())
	becomes(": east is draining")
	p.takes("")
	s.pass(lease)
	equal(t, env.grain("app").Reason, "waits for an agent: east is offline")
}

func TestAGrainStaysWithThePoolThatTookIt(t *testing.T) {
	s := parallelServer(t)
	east := s.createAgent("east", "cpu", "gpu")
	gpu, plain, west := east.start("gpu"), east.start("cpu"), s.createAgent("west", "gpu").start("gpu")
	env := s.launch(blueprintOf("", module("app", "", "auto-approve: false", "agent: {selectors: [gpu]}")))
	held := gpu.takes("app")
	check(t, gpu.SavePlan(t.Context(), held.Token, grain.Plan{Digest: "plan", JSON: []byte("{}"), Bundle: []byte("bundle")}))
	check(t, gpu.Finish(t.Context(), held.Token, grain.Result{Outcome: grain.Planned}))
	check(t, env.approve("app", "plan"))
	west.takes("")
	plain.takes("")
	gpu.applies()
	equal(t, env.grain("app").Agent, "east")

	failsWith(t, s.Agents.Remove(t.Context(), alice, "east", false), fault.ErrRefused, env.view().Name, "--force")
	check(t, s.Agents.Remove(t.Context(), alice, "east", true))
	env.end(teardown.End{})
	contains(t, env.grain("app").Reason, "east was removed")
	gpu.takes("")
	west.takes("")
	s.createAgent("east").start().applies()
	env.is("ended: app=destroyed")
	check(t, s.Agents.Remove(t.Context(), alice, "east", false))
}

func TestWhatTheBuiltInAgentMadeIsItsToDestroy(t *testing.T) {
	s, env := launched(t, single)
	s.builtIn().applies()
	east := s.createAgent("east").start()
	env.end(teardown.End{})
	east.takes("")
	s.builtIn().applies()
}

func TestAnAgentInputDefaultsToTheOnlyRemoteOne(t *testing.T) {
	s := parallelServer(t)
	asks := blueprintOf("inputs: {where: {type: agent}}", module("app", "", "agent: {name: << .inputs.where >>}"))
	equal(t, s.launch(asks).grain("app").Agent, "local")
	s.createAgent("east")
	equal(t, s.launch(asks).grain("app").Agent, "east")
	equal(t, s.launch(asks, withInput("where", `"local"`)).grain("app").Agent, "local")
	s.createAgent("west")
	failsWith(t, s.tryLaunch(alice, s.request(asks)), fault.ErrInvalid, "name an agent", "east", "west")
}

func TestAReplacedTokenLosesItsClaimsButNotItsRuns(t *testing.T) {
	s := parallelServer(t)
	east := s.createAgent("east", "eu")
	old := east.start()
	s.launch(blueprintOf("", module("first", ""), module("second", "")))
	held := old.takes("first")
	replaced := must(s.Agents.Create(t.Context(), alice, agents.Request{Name: "east", Replace: true}))(t)
	equal(t, replaced.Labels, []string{"eu"})
	failsWith(t, errOf(s.Dispatch.Authenticate(t.Context(), east.Token)), fault.ErrUnknownCaller)
	failsWith(t, old.announce(), fault.ErrUnknownCaller)
	old.takes("")
	check(t, remote{s: s, Created: replaced}.start().Finish(t.Context(), held.Token, grain.Result{Outcome: grain.Interrupted}))
}

func TestAnAgentHasOnlyTheLabelsThatAnAdminGaveIt(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	east := s.createAgent("east")
	s.createAgent("vault", "prod")
	claimer := &process{Session: must(s.Dispatch.Authenticate(ctx, east.Token))(t), t: t, self: grain.Presence{Process: "p", Agent: "east", Labels: []string{"prod"}, MaxRuns: 1}}
	contains(t, fmt.Sprint(claimer.announce()), "was not given the label prod", "torq agent set")

	all := east.start()
	s.launch(on("{selectors: [prod]}"))
	all.takes("")
	check(t, s.Agents.SetLabels(ctx, alice, "east", []string{"prod", "eu"}))
	check(t, errors.Join(claimer.announce(), all.announce()))

	// A label goes at once, and a process that asked for it keeps running.
	check(t, s.Agents.SetLabels(ctx, alice, "east", []string{"eu"}))
	all.takes("")
	check(t, claimer.announce())
	claimer.takes("")
	check(t, s.Agents.SetLabels(ctx, alice, "east", []string{"prod"}))
	check(t, all.announce())
	all.takes("app")

	equal(t, must(s.Agents.Create(ctx, alice, agents.Request{Name: "east", Labels: []string{}, Replace: true}))(t).Labels, nil)
}

func TestARunThatNamesNoAgentIsQueuedForEachThatCouldTakeIt(t *testing.T) {
	s := parallelServer(t)
	s.createAgent("east", "gpu")
	s.createAgent("west")
	s.launch(blueprintOf("", module("any", ""), module("gpu", "", "agent: {selectors: [gpu]}"), module("here", "", "agent: {name: local}")))
	queued := map[string]int{}
	for _, agent := range must(s.Agents.List(t.Context(), alice))(t) {
		queued[agent.Name] = agent.Queued
	}
	equal(t, queued, map[string]int{"east": 2, "west": 1, "local": 1})
}

func TestBadAgentsAreRefused(t *testing.T) {
	s := parallelServer(t)
	create := func(caller access.Caller, request agents.Request) error {
		return errOf(s.Agents.Create(t.Context(), caller, request))
	}
	failsWith(t, create(alice, agents.Request{Name: "local"}), fault.ErrInvalid, "built into")
	failsWith(t, create(alice, agents.Request{Name: "../x"}), fault.ErrInvalid, "cannot be the name")
	failsWith(t, create(alice, agents.Request{Name: "x", Labels: []string{""}}), fault.ErrInvalid, "cannot be a label")
	failsWith(t, create(alice, agents.Request{Name: "x", Replace: true}), fault.ErrNotFound)
	failsWith(t, create(as("dev", access.Developer), agents.Request{Name: "x"}), fault.ErrForbidden)
	failsWith(t, s.Agents.Remove(t.Context(), alice, "local", true), fault.ErrRefused, "--no-agent")
}

func TestAnEmptyPollNeedsNoWriteLock(t *testing.T) {
	s := parallelServer(t)
	p := s.createAgent("east").start()
	s.launch(on("{name: local}"))
	check(t, s.records.Write(t.Context(), func(*store.Tx) error {
		p.takes("")
		return nil
	}))
}

// BenchmarkPoll finds nothing for its agent, among runs that wait for others.
func BenchmarkPoll(b *testing.B) {
	for _, queued := range []int{10, 10_000} {
		b.Run(fmt.Sprint(queued), func(b *testing.B) {
			ctx := b.Context()
			records, err := store.Open(ctx, storetest.Address(b), make([]byte, store.KeySize))
			check(b, err)
			defer records.Close()
			e, err := engine.New(ctx, records, engine.Config{Mirrors: b.TempDir(), Log: slog.New(slog.DiscardHandler)})
			check(b, err)
			made, err := e.Agents.Create(ctx, alice, agents.Request{Name: "east"})
			check(b, err)
			session, err := e.Dispatch.Authenticate(ctx, made.Token)
			check(b, err)
			check(b, errOf(session.Announce(ctx, grain.Presence{Process: "one", Agent: "east", MaxRuns: 1})))
			var archive bytes.Buffer
			digest, err := source.Pack(ctx, b.TempDir(), &archive)
			check(b, errors.Join(err, e.Sources.AddSnapshot(ctx, alice, digest, &archive)))
			var grains []string
			for i := range queued / 10 {
				grains = append(grains, declare(fmt.Sprint("g", i), "shell", "", "agent: {selectors: [gpu]}", "activities: {deploy: {commands: [date]}}"))
			}
			for range 10 {
				check(b, errOf(e.Envs.Launch(ctx, alice, envs.Launch{
					Blueprint: "web", File: "web.yaml", Source: []byte(blueprintOf("", grains...)), Snapshots: map[string]string{"": digest},
				})))
			}
			for b.Loop() {
				check(b, errOf(session.Poll(ctx, "one", "request", 0)))
			}
		})
	}
}
