package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
)

const danasPassword, danasDesk = "open-sesame", "192.0.2.1:4000"

func (s *server) addDana(groups ...string) {
	s.t.Helper()
	check(s.t, errOf(s.CreateUser(s.t.Context(), alice, "dana", engine.UserChange{Password: new(danasPassword), Email: new("dana@example.com"), Groups: &groups})))
}

func TestATokenExpiresAndANameStandsForOneCaller(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	create := func(space, name string) (engine.NewToken, error) {
		return s.CreateToken(ctx, alice.In(space), engine.TokenRequest{Name: name, Role: engine.Member})
	}
	check(t, s.CreateSpace(ctx, alice, "team"))
	s.addDana()
	token := must(create("default", "ci"))(t)
	equal(t, must(s.Authenticate(ctx, token.Secret))(t), engine.Caller{Name: "ci", Roles: map[string]engine.Role{"default": engine.Member}})
	check(t, errors.Join(errOf(create("team", "ci")), errOf(create(engine.AllSpaces, "wide"))))
	for _, clash := range [][2]string{{"default", "CI"}, {engine.AllSpaces, "ci"}, {"team", "wide"}, {"team", "Dana"}, {"team", "dana@example.com"}} {
		failsWith(t, errOf(create(clash[0], clash[1])), engine.ErrRefused, "already")
	}
	failsWith(t, errOf(create("team", "Admin")), engine.ErrInvalid, "server.json")
	failsWith(t, errOf(s.CreateUser(ctx, alice, "ci", engine.UserChange{Password: new(danasPassword)})), engine.ErrRefused, "there is a token")

	keeper := engine.Caller{Name: "kim", Space: "team", Roles: map[string]engine.Role{"team": engine.Admin}}
	equal(t, len(must(s.Tokens(ctx, keeper))(t)), 1)
	failsWith(t, s.RevokeToken(ctx, keeper, "wide"), engine.ErrNotFound)
	check(t, s.RevokeToken(ctx, keeper, "ci"))

	s.jump(90*24*time.Hour - time.Second)
	check(t, errOf(s.Authenticate(ctx, token.Secret)))
	s.jump(time.Second)
	failsWith(t, errOf(s.Authenticate(ctx, token.Secret)), engine.ErrUnknownCaller, "expired")
	check(t, errOf(create("default", "ci")))
}

func TestTheAdminTokenLastsUntilItIsRevoked(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	first := s.AdminToken()
	s.restart(0)
	equal(t, s.AdminToken(), first)
	check(t, s.RetireAdminToken(t.Context(), alice))
	s.restart(0)
	failsWith(t, errOf(s.Authenticate(t.Context(), first)), engine.ErrUnknownCaller)
	equal(t, must(s.Authenticate(t.Context(), s.AdminToken()))(t).In("default").Role(), engine.Admin)
}

func TestASignInHasItsUsersPresentRoles(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	s.addDana("qa")
	signIn := func(password string) string { return must(s.SignIn(ctx, "dana", password, danasDesk))(t).Secret }
	ended := func(secret string) { failsWith(t, errOf(s.Authenticate(ctx, secret)), engine.ErrUnknownCaller) }
	first, second := signIn(danasPassword), signIn(danasPassword)
	role := func() engine.Role { return must(s.Authenticate(ctx, first))(t).In("default").Role() }
	equal(t, role(), "")
	check(t, s.SetGrant(ctx, alice, engine.Grant{User: "dana", Role: engine.Viewer}))
	check(t, s.SetGrant(ctx, alice, engine.Grant{Group: "qa", Role: engine.Developer}))
	equal(t, role(), engine.Developer)
	check(t, errOf(s.ChangeUser(ctx, alice, "dana", engine.UserChange{Groups: new([]string)})))
	equal(t, role(), engine.Viewer)

	failsWith(t, s.ChangePassword(ctx, first, "guess", "another one", danasDesk), engine.ErrInvalid, "present password")
	failsWith(t, s.ChangePassword(ctx, first, danasPassword, "short", danasDesk), engine.ErrInvalid, "at least 8")
	failsWith(t, s.ChangePassword(ctx, first, danasPassword, strings.Repeat("x", 1025), danasDesk), engine.ErrInvalid, "at most 1024")
	check(t, s.ChangePassword(ctx, first, danasPassword, "another one", danasDesk))
	ended(second)
	check(t, s.SignOut(ctx, first))
	ended(first)
	failsWith(t, s.SignOut(ctx, s.AdminToken()), engine.ErrRefused, "not a user")
	equal(t, s.audited(engine.AllSpaces, engine.AuditFilter{Actor: "dana"}),
		[]string{"dana signed_in dana", "dana signed_in dana", "dana sign_in_failed dana", "dana password_changed dana", "dana signed_out dana"})

	third := signIn("another one")
	check(t, s.RemoveUser(ctx, alice, "dana"))
	s.addDana()
	ended(third)
	first = signIn(danasPassword)
	equal(t, role(), "")
	failsWith(t, errOf(s.CreateUser(ctx, alice, "eve", engine.UserChange{Password: new(danasPassword), Email: new("DANA@example.com")})), engine.ErrRefused)
	s.jump(30 * 24 * time.Hour)
	ended(first)
}

func TestFailedSignInsAreLimitedWithoutLockingTheUserOut(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	s.addDana()
	check(t, errOf(s.SignIn(ctx, "dana", danasPassword, danasDesk)))
	fail := func(name, from string) {
		failsWith(t, errOf(s.SignIn(ctx, name, "guess", from)), engine.ErrUnknownCaller, "the user or the password is wrong")
	}
	waits := func(from string) time.Duration {
		var limited *engine.TooManyFailures
		if err := errOf(s.SignIn(ctx, "dana", danasPassword, from)); !errors.As(err, &limited) {
			check(t, err)
			return 0
		}
		return limited.RetryAfter
	}
	for i := range 5 {
		fail("dana", fmt.Sprintf("[2001:db8::%d]:%d", i, 4000+i))
	}
	s.restart(time.Minute)
	equal(t, waits("[2001:db8::ff]:1"), 14*time.Minute)
	for i := range 15 {
		fail("dana", fmt.Sprintf("198.51.100.%d:1", i))
	}
	equal(t, waits("203.0.113.1:1"), 14*time.Minute)
	equal(t, waits(danasDesk), 0)
	s.jump(14 * time.Minute)
	equal(t, waits("203.0.113.1:1"), 0)

	for i := range 30 {
		fail(fmt.Sprint("ghost", i), "203.0.113.2:1")
	}
	equal(t, waits("203.0.113.2:1"), 15*time.Minute)
	equal(t, strings.Contains(fmt.Sprint(s.audited(engine.AllSpaces, engine.AuditFilter{})), "ghost"), false)
}
