package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
)

func (j job) foresees(want string) job {
	j.t.Helper()
	var got []string
	for _, draft := range j.drafts {
		got = append(got, fmt.Sprint(draft.Action, " ", draft.Grain))
	}
	equal(j.t, strings.Join(got, ", "), want)
	return j
}

func (j job) wasForeseenBy(before job) job {
	j.t.Helper()
	draft, err := json.Marshal(j.Draft())
	check(j.t, err)
	foreseen, err := json.Marshal(before.drafts[0])
	check(j.t, err)
	equal(j.t, string(foreseen), string(draft))
	return j
}

func TestALeaseHasDraftsOfWhatFollows(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	env := s.launch(blueprintOf("inputs: {size: {default: 1}}", module("a", ""), module("b", ""),
		module("app", "a, b", "inputs: [id: << .grains.a.outputs.id >>, size: << .inputs.size >>]", "env-vars: [REGION: north]", "auto-approve: true")))
	a := s.claim(grain.Deploy, "a").foresees("")
	b := s.claim(grain.Deploy, "b").foresees("deploy app")
	a.apply("thing").succeed(map[string]grain.Output{"id": output("1")})
	b.apply("thing").succeed(nil)
	s.claim(grain.Deploy, "app").wasForeseenBy(b).foresees("").apply("thing").succeed(nil)

	env.end(engine.End{})
	s.claim(grain.Destroy, "app").foresees("")
}

func TestSomeRunsAreNotForeseen(t *testing.T) {
	t.Parallel()
	first := module("first", "")
	for name, grains := range map[string][]string{
		"after a gate":      {module("first", "", "auto-approve: false"), module("app", "first")},
		"after a shell":     {declare("first", "shell", "", "activities: {deploy: {commands: [x]}}"), module("app", "first")},
		"a shell":           {first, declare("app", "shell", "first", "activities: {deploy: {commands: [x]}}")},
		"a condition":       {first, with(module("app", "first"), "when: << .grains.first.is_active >>")},
		"a false condition": {first, with(module("app", "first"), "when: false")},
		"a matrix":          {first, with(module("app", "first"), "matrix: {n: [1, 2]}")},
		"an approval":       {first, with(module("app", "first"), "approvals: [{name: start}]")},
		"a credential":      {first, module("app", "first", "authentication: [cloud]")},
		"an unknown source": {first, declare("app", "terraform", "first", "source: {path: << .grains.first.outputs.path >>}")},
		"another agent's":   {module("first", "", "agent: {name: local}"), module("app", "first", "agent: {name: far}")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			s.setCredential("cloud", "generic", "WORD=secret")
			if name == "another agent's" {
				s.createAgent("far")
			}
			s.launch(blueprintOf("", grains...))
			s.claim(grain.Deploy, "first").foresees("")
		})
	}
}
