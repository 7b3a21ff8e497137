package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/fault"
)

const danasPassword, danasDesk = "open-sesame", "192.0.2.1:4000"

func (s *server) addDana(groups ...string) {
	s.t.Helper()
	check(s.t, errOf(s.Access.CreateUser(s.t.Context(), alice, "dana", access.UserChange{Password: new(danasPassword), Email: new("dana@example.com"), Groups: &groups})))
}

func TestATokenExpiresAndANameStandsForOneCaller(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	create := func(space, name string) (access.NewToken, error) {
		return s.Access.CreateToken(ctx, alice.In(space), access.TokenRequest{Name: name, Role: access.Member})
	}
	check(t, s.Spaces.Create(ctx, alice, "team"))
	s.addDana()
	token := must(create("default", "ci"))(t)
	equal(t, must(s.Access.Authenticate(ctx, token.Secret))(t), access.Caller{Name: "ci", Roles: map[string]access.Role{"default": access.Member}})
	check(t, errors.Join(errOf(create("team", "ci")), errOf(create(access.AllSpaces, "wide"))))
	for _, clash := range [][2]string{{"default", "CI"}, {access.AllSpaces, "ci"}, {"team", "wide"}, {"team", "Dana"}, {"team", "dana@example.com"}} {
		failsWith(t, errOf(create(clash[0], clash[1])), fault.ErrRefused, "already")
	}
	failsWith(t, errOf(create("team", "Admin")), fault.ErrInvalid, "server.json")
	failsWith(t, errOf(s.Access.CreateUser(ctx, alice, "ci", access.UserChange{Password: new(danasPassword)})), fault.ErrRefused, "there is a token")

	keeper := access.Caller{Name: "kim", Space: "team", Roles: map[string]access.Role{"team": access.Admin}}
	equal(t, len(must(s.Access.Tokens(ctx, keeper))(t)), 1)
	failsWith(t, s.Access.RevokeToken(ctx, keeper, "wide"), fault.ErrNotFound)
	check(t, s.Access.RevokeToken(ctx, keeper, "ci"))

	s.jump(90*24*time.Hour - time.Second)
	check(t, errOf(s.Access.Authenticate(ctx, token.Secret)))
	s.jump(time.Second)
	failsWith(t, errOf(s.Access.Authenticate(ctx, token.Secret)), fault.ErrUnknownCaller, "expired")
	check(t, errOf(create("default", "ci")))
}

func TestTheAdminTokenLastsUntilItIsRevoked(t *testing.T) {
	s := parallelServer(t)
	first := s.Access.AdminToken()
	s.restart(0)
	equal(t, s.Access.AdminToken(), first)
	for given, want := range map[string]bool{first: true, "": false, first + "x": false, newServer(t).Access.AdminToken(): false} {
		equal(t, errOf(s.Access.Authenticate(t.Context(), given)) == nil, want)
	}
	check(t, s.Access.RetireAdminToken(t.Context(), alice))
	s.restart(0)
	failsWith(t, errOf(s.Access.Authenticate(t.Context(), first)), fault.ErrUnknownCaller)
	equal(t, must(s.Access.Authenticate(t.Context(), s.Access.AdminToken()))(t).In("default").Role(), access.Admin)
}

func TestASignInHasItsUsersPresentRoles(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	s.addDana("qa")
	signIn := func(password string) string { return must(s.Access.SignIn(ctx, "dana", password, danasDesk))(t).Secret }
	ended := func(secret string) { failsWith(t, errOf(s.Access.Authenticate(ctx, secret)), fault.ErrUnknownCaller) }
	first, second := signIn(danasPassword), signIn(danasPassword)
	role := func() access.Role { return must(s.Access.Authenticate(ctx, first))(t).In("default").Role() }
	equal(t, role(), "")
	check(t, s.Access.SetGrant(ctx, alice, access.Grant{User: "dana", Role: access.Viewer}))
	check(t, s.Access.SetGrant(ctx, alice, access.Grant{Group: "qa", Role: access.Developer}))
	equal(t, role(), access.Developer)
	check(t, errOf(s.Access.ChangeUser(ctx, alice, "dana", access.UserChange{Groups: new([]string)})))
	equal(t, role(), access.Viewer)

	failsWith(t, s.Access.ChangePassword(ctx, first, "guess", "another one", danasDesk), fault.ErrInvalid, "present password")
	failsWith(t, s.Access.ChangePassword(ctx, first, danasPassword, "short", danasDesk), fault.ErrInvalid, "at least 8")
	failsWith(t, s.Access.ChangePassword(ctx, first, danasPassword, strings.Repeat("x", 1025), danasDesk), fault.ErrInvalid, "at most 1024")
	check(t, s.Access.ChangePassword(ctx, first, danasPassword, "another one", danasDesk))
	ended(second)
	check(t, s.Access.SignOut(ctx, first))
	ended(first)
	failsWith(t, s.Access.SignOut(ctx, s.Access.AdminToken()), fault.ErrRefused, "not a user")
	equal(t, s.audited(access.AllSpaces, access.AuditFilter{Actor: "dana"}),
		[]string{"dana signed_in dana", "dana signed_in dana", "dana sign_in_failed dana", "dana password_changed dana", "dana signed_out dana"})

	third := signIn("another one")
	check(t, s.Access.RemoveUser(ctx, alice, "dana"))
	s.addDana()
	ended(third)
	first = signIn(danasPassword)
	equal(t, role(), "")
	failsWith(t, errOf(s.Access.CreateUser(ctx, alice, "eve", access.UserChange{Password: new(danasPassword), Email: new("DANA@example.com")})), fault.ErrRefused)
	s.jump(30 * 24 * time.Hour)
	ended(first)
}

func TestFailedSignInsAreLimitedWithoutLockingTheUserOut(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	s.addDana()
	check(t, errOf(s.Access.SignIn(ctx, "dana", danasPassword, danasDesk)))
	fail := func(name, from string) {
		failsWith(t, errOf(s.Access.SignIn(ctx, name, "guess", from)), fault.ErrUnknownCaller, "the user or the password is wrong")
	}
	waits := func(from string) time.Duration {
		var limited *access.TooManyFailures
		if err := errOf(s.Access.SignIn(ctx, "dana", danasPassword, from)); !errors.As(err, &limited) {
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
	equal(t, strings.Contains(fmt.Sprint(s.audited(access.AllSpaces, access.AuditFilter{})), "ghost"), false)
}
