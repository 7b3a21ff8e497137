package engine_test

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/grain"
)

func TestEveryMethodRefusesACallerWithNoRole(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.launch(gated, named("demo"))
	check(t, s.CreateSpace(t.Context(), alice, "other"))
	// Both have the name of demo's owner.
	nobody := engine.Caller{Name: "alice", Space: "default"}
	outsider := engine.Caller{Name: "alice", Space: "default", Roles: map[string]engine.Role{"other": engine.Admin}}
	equal(t, must(s.Spaces(t.Context(), nobody))(t), nil)
	equal(t, must(s.Spaces(t.Context(), outsider))(t), []engine.Space{{Name: "other", Role: engine.Admin}})

	var called int
	for _, caller := range []engine.Caller{nobody, outsider} {
		given := map[reflect.Type]reflect.Value{
			reflect.TypeFor[context.Context](): reflect.ValueOf(t.Context()),
			reflect.TypeFor[engine.Caller]():   reflect.ValueOf(caller),
			reflect.TypeFor[string]():          reflect.ValueOf("demo"),
		}
		for method, function := range reflect.ValueOf(s.Engine).Methods() {
			var args []reflect.Value
			var takesCaller bool
			for in := range function.Type().Ins() {
				arg, ok := given[in]
				if !ok {
					arg = reflect.Zero(in)
				}
				args, takesCaller = append(args, arg), takesCaller || in == reflect.TypeFor[engine.Caller]()
			}
			if !takesCaller || method.Name == "Spaces" {
				continue
			}
			called++
			results := function.Call(args)
			if err, _ := results[len(results)-1].Interface().(error); !errors.Is(err, engine.ErrForbidden) {
				t.Errorf("%s with the roles %v: got %v", method.Name, caller.Roles, err)
			}
		}
	}
	equal(t, called > 0, true)
}

func TestWhoMayDoWhatToAnEnvironment(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	shell := map[string]string{"AWS_PROFILE": "mine"}
	type action func(engine.Caller, string) error
	end := func(how engine.End) action {
		return func(c engine.Caller, id string) error { return errOf(s.End(ctx, c, id, how)) }
	}
	retry := func(what engine.Retry) action {
		return func(c engine.Caller, id string) error { return errOf(s.Retry(ctx, c, id, what)) }
	}
	for name, rule := range map[string]struct {
		owner, other engine.Role
		do           action
	}{
		"end":           {engine.Member, engine.Admin, end(engine.End{})},
		"force":         {engine.Developer, engine.Admin, end(engine.End{Force: true})},
		"release":       {engine.Developer, engine.Admin, end(engine.End{Release: true})},
		"refresh shell": {engine.Developer, engine.Admin, end(engine.End{Shell: shell})},
		"retry":         {engine.Member, engine.Admin, retry(engine.Retry{})},
		"agent is dead": {engine.Developer, engine.Admin, retry(engine.Retry{Grain: "app", AgentIsDead: true})},
		"cancel":        {engine.Member, engine.Admin, func(c engine.Caller, id string) error { return errOf(s.Cancel(ctx, c, id)) }},
		"extend":        {engine.Member, engine.Admin, func(c engine.Caller, id string) error { return errOf(s.Extend(ctx, c, id, "1m")) }},
		"outputs":       {engine.Viewer, engine.Viewer, func(c engine.Caller, id string) error { return errOf(s.Outputs(ctx, c, id, false)) }},
		"reveal":        {engine.Member, engine.Developer, func(c engine.Caller, id string) error { return errOf(s.Outputs(ctx, c, id, true)) }},
		"state":         {engine.Developer, engine.Developer, func(c engine.Caller, id string) error { return errOf(s.State(ctx, c, id, "app")) }},
	} {
		for who, needs := range map[string]engine.Role{"alice": rule.owner, "bob": rule.other} {
			env := s.launch(single)
			for _, role := range []engine.Role{engine.Viewer, engine.Member, engine.Developer, engine.Admin} {
				before := env.history()
				err := rule.do(as(who, role), env.id)
				if errors.Is(err, engine.ErrForbidden) == role.Includes(needs) {
					t.Errorf("%s by %s as %s: got %v", name, who, role, err)
				} else if !role.Includes(needs) {
					equal(t, env.history(), before)
				}
			}
		}
	}
}

func TestAMemberChoosesNeitherWhatRunsNorWhere(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for why, launch := range map[string]engine.Launch{
		"a file":             s.request(single),
		"a folder":           {Blueprint: "web", Snapshots: map[string]string{"infra": s.snapshot}},
		"choosing the agent": {Blueprint: "web", Agent: engine.LocalAgent},
		"passing variables":  {Blueprint: "web", Shell: map[string]string{"PATH": "/tmp"}},
	} {
		failsWith(t, errOf(s.Launch(t.Context(), as("bob", engine.Member), launch)), engine.ErrForbidden, why, "needs the role developer")
	}
}

func (e environment) approveAs(caller engine.Caller, name string) error {
	return errOf(e.s.Approve(e.t.Context(), caller, e.id, engine.Answer{Grain: name}))
}

func TestChannelsNameWhoMayApprove(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	asks := blueprintOf("", with(module("app", ""),
		"approvals: [{name: cost, channels: [{type: user, users: [bob, Carol@example.com]}, {type: group, groups: [finance]}]}, {name: safety, channels: [{type: user, users: [zed]}]}]"))
	byEmail, byGroup, stranger := as("carol", engine.Developer), as("dave", engine.Developer), as("finance", engine.Developer)
	byEmail.Email, byGroup.Groups, stranger.Groups = "carol@example.com", []string{"qa", "finance"}, []string{"bob"}
	for _, approver := range []engine.Caller{as("bob", engine.Developer), byEmail, byGroup} {
		env := s.launch(asks)
		failsWith(t, env.approveAs(as("bob", engine.Member), "app"), engine.ErrForbidden, "needs the role developer")
		failsWith(t, env.approveAs(stranger, "app"), engine.ErrForbidden, "bob, Carol@example.com, finance")
		failsWith(t, errOf(s.Reject(t.Context(), stranger, env.id, engine.Answer{Grain: "app"})), engine.ErrForbidden)
		check(t, env.approveAs(approver, "app"))
		failsWith(t, env.approveAs(approver, "app"), engine.ErrForbidden, "zed")
		check(t, env.approveAs(as("root", engine.Admin), "app"))
		env.is("launching: app=queued")
	}
}

func TestAGrainCanBarItsLauncherEvenAnAdmin(t *testing.T) {
	t.Parallel()
	const barred = "approval: {self: false}"
	for name, declared := range map[string]string{
		"app":           with(module("app", "", "auto-approve: false"), barred),
		"site/app":      with(nest("site", "", "inner"), barred),
		"site/deep/app": with(nest("site", "", "middle"), barred),
	} {
		s := newServer(t)
		s.snapshot = s.repository(map[string]string{"inner.yaml": gated, "middle.yaml": blueprintOf("", nest("deep", "", "inner"))})
		env := s.launch(blueprintOf("", declared))
		s.claim(grain.Deploy, name).stopAtGate("d1")
		failsWith(t, env.approve(name, "d1"), engine.ErrForbidden, "alice launched it")
		check(t, errOf(s.Reject(t.Context(), alice, env.id, engine.Answer{Grain: name})))
		env.retry(engine.Retry{})
		s.claim(grain.Deploy, name).stopAtGate("d2")
		check(t, env.approveAs(as("bob", engine.Developer), name))
	}
}

// audited reads the whole log, a few entries at a time, oldest first.
func (s *server) audited(space string, filter engine.AuditFilter) (lines []string) {
	s.t.Helper()
	for cursor := ""; ; {
		page := must(s.AuditLog(s.t.Context(), alice.In(space), filter, cursor, 2))(s.t)
		for _, entry := range page.Items {
			lines = append([]string{entry.Actor + " " + entry.Action + " " + entry.Target}, lines...)
		}
		if cursor = page.Next; cursor == "" {
			return lines
		}
	}
}

func TestTheAuditLogSaysWhoDidWhat(t *testing.T) {
	t.Parallel()
	s, bob := newServer(t), as("bob", engine.Developer)
	env := s.launch(blueprintOf("", with(module("app", ""), "approvals: [{name: cost}]")), named("demo"))
	check(t, env.approveAs(bob, "app"))
	check(t, env.extend("1h"))
	s.jump(time.Second)
	check(t, errOf(s.Outputs(t.Context(), bob, env.id, true)))
	failsWith(t, errOf(s.End(t.Context(), bob, env.id, engine.End{})), engine.ErrForbidden)
	env.end(engine.End{})
	equal(t, s.audited("default", engine.AuditFilter{}),
		[]string{"alice launched demo", "bob approved demo", "alice extended demo", "bob revealed demo", "alice ended demo"})
	equal(t, s.audited("default", engine.AuditFilter{Actor: "bob"}), []string{"bob approved demo", "bob revealed demo"})
	equal(t, s.audited(engine.AllSpaces, engine.AuditFilter{Action: "ended"}), []string{"alice ended demo"})
	failsWith(t, errOf(s.AuditLog(t.Context(), alice, engine.AuditFilter{}, "nope", 1)), engine.ErrInvalid, "cursor")
}

func TestARefusalForTheAccountDoesNotBlameTheSpace(t *testing.T) {
	t.Parallel()
	admin := engine.Caller{Name: "sam", Roles: map[string]engine.Role{"web": engine.Admin}}
	failsWith(t, admin.In(engine.AllSpaces).Need(engine.Admin), engine.ErrForbidden, "in all spaces, and sam has no such role; ask an admin")
	failsWith(t, admin.In("wbe").Need(engine.Viewer), engine.ErrForbidden, "check --space")
}
