package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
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
	t.Parallel()
	s := newServer(t)
	editor := alice
	editor.Version = must(s.Spaces.SetParameter(t.Context(), alice, spaces.ParameterChange{Name: "p", Value: new("first")}))(t).Version
	results := make(chan error)
	for range 8 {
		go func() {
			results <- errOf(s.Spaces.SetParameter(t.Context(), editor, spaces.ParameterChange{Name: "p", Value: new("next")}))
		}()
	}
	var won int
	for range 8 {
		if err := <-results; err == nil {
			won++
		} else {
			failsWith(t, err, fault.ErrStale, `the parameter "p"`, "by alice: parameter set: value replaced")
		}
	}
	equal(t, won, 1)
}

func TestAThingMadeAgainHasANewVersion(t *testing.T) {
	t.Parallel()
	s, editor := newServer(t), alice
	s.addDana()
	editor.Version = must(s.Access.Users(t.Context(), alice))(t)[0].Version
	check(t, s.Access.RemoveUser(t.Context(), alice, "dana"))
	s.addDana()
	failsWith(t, errOf(s.Access.ChangeUser(t.Context(), editor, "dana", access.UserChange{Role: new(access.Admin)})), fault.ErrStale, "user removed")
}

func TestTheAuditLogSaysWhatChangedAndIsSearchedInAnyCase(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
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
