package engine_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
)

// auditDetails gives each entry as its action, target and detail.
func (s *server) auditDetails(filter engine.AuditFilter) (lines []string) {
	s.t.Helper()
	for _, entry := range must(s.AuditLog(s.t.Context(), alice, filter, "", 100))(s.t).Items {
		lines = append(lines, strings.TrimSpace(entry.Action+" "+entry.Target+" "+entry.Detail))
	}
	return lines
}

func TestOfEditsThatRaceFromOneVersionOneWins(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	editor := alice
	editor.Version = must(s.SetParameter(t.Context(), alice, engine.ParameterChange{Name: "p", Value: new("first")}))(t).Version
	results := make(chan error)
	for range 8 {
		go func() {
			results <- errOf(s.SetParameter(t.Context(), editor, engine.ParameterChange{Name: "p", Value: new("next")}))
		}()
	}
	var won int
	for range 8 {
		if err := <-results; err == nil {
			won++
		} else {
			failsWith(t, err, engine.ErrStale, `the parameter "p"`, "by alice: parameter set: value replaced")
		}
	}
	equal(t, won, 1)
}

func TestAThingMadeAgainHasANewVersion(t *testing.T) {
	t.Parallel()
	s, editor := newServer(t), alice
	s.addDana()
	editor.Version = must(s.Users(t.Context(), alice))(t)[0].Version
	check(t, s.RemoveUser(t.Context(), alice, "dana"))
	s.addDana()
	failsWith(t, errOf(s.ChangeUser(t.Context(), editor, "dana", engine.UserChange{Role: new(engine.Admin)})), engine.ErrStale, "user removed")
}

func TestTheAuditLogSaysWhatChangedAndIsSearchedInAnyCase(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	s.addDana("ops", "qa")
	check(t, errOf(s.SignIn(ctx, "dana", danasPassword, danasDesk)))
	check(t, errors.Join(
		errOf(s.ChangeUser(ctx, alice, "dana", engine.UserChange{Email: new("dana@example.com"), Groups: &[]string{"qa"}})),
		s.SetGrant(ctx, alice, engine.Grant{Group: "ÉQUIPE_1", Role: engine.Viewer}), s.SetGrant(ctx, alice, engine.Grant{Group: "ÉQUIPE_1", Role: engine.Admin}),
		s.SetGrant(ctx, alice, engine.Grant{Group: "équipe 1", Role: engine.Viewer})))
	granted := []string{"role_granted group équipe 1 viewer", "role_granted group ÉQUIPE_1 role: viewer → admin", "role_granted group ÉQUIPE_1 viewer"}
	equal(t, s.auditDetails(engine.AuditFilter{}), granted)
	equal(t, s.auditDetails(engine.AuditFilter{WithAccount: true})[3:], []string{
		"user_changed dana groups: ops, qa → qa", "user_created dana password set; email: dana@example.com; groups: ops, qa",
	})
	for search, want := range map[string][]string{"Équip": granted, "éQUIPE_": granted[1:], "ALI admin": granted[1:2], "%": nil, `\`: nil} {
		equal(t, s.auditDetails(engine.AuditFilter{Search: search}), want)
	}
	keeper := engine.Caller{Name: "kim", Space: "default", Roles: map[string]engine.Role{"default": engine.Admin}}
	equal(t, len(must(s.AuditLog(ctx, keeper, engine.AuditFilter{WithAccount: true}, "", 100))(t).Items), 3)
}
