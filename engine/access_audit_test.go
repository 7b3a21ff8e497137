package engine_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/paging"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
)

// auditDetails gives each entry as its action, target and detail.
func (s *server) auditDetails(filter access.AuditFilter) (lines []string) {
	s.t.Helper()
	for _, entry := range must(s.Access.AuditLog(s.t.Context(), alice, filter, "", 100))(s.t).Items {
		lines = append(lines, strings.TrimSpace(entry.Action+" "+entry.Target+" "+entry.Detail))
	}
	return lines
}

func TestOfEditsThatRaceFromOneVersionOneWins(t *testing.T) {
	s := parallelServer(t)
	editor := alice
	editor.Version = must(s.Spaces.SetParameter(t.Context(), alice, spaces.ParameterChange{Name: "p", Value: new("first")}))(t).Version
	won := together(t, 8, fault.ErrStale, `the parameter "p"`, func(int) error {
		err := errOf(s.Spaces.SetParameter(t.Context(), editor, spaces.ParameterChange{Name: "p", Value: new("next")}))
		if err != nil && !strings.Contains(err.Error(), "by alice: parameter set: value replaced") {
			t.Errorf("%q does not name the edit that won", err)
		}
		return err
	})
	equal(t, won, 1)
}

func TestAThingMadeAgainHasANewVersion(t *testing.T) {
	s, editor := parallelServer(t), alice
	s.addDana()
	editor.Version = must(s.Access.Users(t.Context(), alice))(t)[0].Version
	check(t, s.Access.RemoveUser(t.Context(), alice, "dana"))
	s.addDana()
	failsWith(t, errOf(s.Access.ChangeUser(t.Context(), editor, "dana", access.UserChange{Role: new(access.Admin)})), fault.ErrStale, "user removed")
}

func TestTheAuditLogSaysWhatChangedAndIsSearchedInAnyCase(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	s.addDana("ops", "qa")
	check(t, errOf(s.Access.SignIn(ctx, "dana", danasPassword, danasDesk)))
	check(t, errors.Join(
		errOf(s.Access.ChangeUser(ctx, alice, "dana", access.UserChange{Email: new("dana@example.com"), Groups: &[]string{"qa"}})),
		s.Access.SetGrant(ctx, alice, access.Grant{Group: "ÉQUIPE_1", Role: access.Viewer}), s.Access.SetGrant(ctx, alice, access.Grant{Group: "ÉQUIPE_1", Role: access.Admin}),
		s.Access.SetGrant(ctx, alice, access.Grant{Group: "équipe 1", Role: access.Viewer})))
	granted := []string{"role_granted group équipe 1 viewer", "role_granted group ÉQUIPE_1 role: viewer → admin", "role_granted group ÉQUIPE_1 viewer"}
	equal(t, s.auditDetails(access.AuditFilter{}), granted)
	equal(t, s.auditDetails(access.AuditFilter{WithAccount: true})[3:], []string{
		"user_changed dana groups: ops, qa → qa", "user_created dana password set; email: dana@example.com; groups: ops, qa",
	})
	for search, want := range map[string][]string{"Équip": granted, "éQUIPE_": granted[1:], "ALI admin": granted[1:2], "%": nil, `\`: nil} {
		equal(t, s.auditDetails(access.AuditFilter{Search: search}), want)
	}
	keeper := access.Caller{Name: "kim", Space: "default", Roles: map[string]access.Role{"default": access.Admin}}
	equal(t, len(must(s.Access.AuditLog(ctx, keeper, access.AuditFilter{WithAccount: true}, "", 100))(t).Items), 3)
}

// audited reads the whole log, a few entries at a time, oldest first.
func (s *server) audited(space string, filter access.AuditFilter) (lines []string) {
	s.t.Helper()
	for _, entry := range slices.Backward(allPages(s.t, func(cursor string) (paging.Page[access.AuditEntry], error) {
		return s.Access.AuditLog(s.t.Context(), alice.In(space), filter, cursor, 2)
	})) {
		lines = append(lines, entry.Actor+" "+entry.Action+" "+entry.Target)
	}
	return lines
}

func TestTheAuditLogSaysWhoDidWhat(t *testing.T) {
	s, bob := parallelServer(t), as("bob", access.Developer)
	env := s.launch(blueprintOf("", with(module("app", ""), "approvals: [{name: cost}]")), named("demo"))
	check(t, env.approveAs(bob, "app"))
	check(t, env.extend("1h"))
	s.jump(time.Second)
	check(t, errOf(s.Envs.Outputs(t.Context(), bob, env.id, true)))
	failsWith(t, errOf(s.Teardown.End(t.Context(), bob, env.id, teardown.End{})), fault.ErrForbidden)
	env.end(teardown.End{})
	equal(t, s.audited("default", access.AuditFilter{}),
		[]string{"alice launched demo", "bob approved demo", "alice extended demo", "bob revealed demo", "alice ended demo"})
	equal(t, s.audited("default", access.AuditFilter{Actor: "bob"}), []string{"bob approved demo", "bob revealed demo"})
	equal(t, s.audited(access.AllSpaces, access.AuditFilter{Action: "ended"}), []string{"alice ended demo"})
	failsWith(t, errOf(s.Access.AuditLog(t.Context(), alice, access.AuditFilter{}, "nope", 1)), fault.ErrInvalid, "cursor")
}
