package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/torq-env/torq/engine"
)

// signedIn makes a user with a role in all spaces, and returns them as their requests find them.
func (s *server) signedIn(name string, role engine.Role) engine.Caller {
	s.t.Helper()
	ctx := s.t.Context()
	check(s.t, errOf(s.CreateUser(ctx, alice, name, engine.UserChange{Password: new(danasPassword), Email: new(name + "@example.com"), Role: &role})))
	return s.holder(must(s.SignIn(ctx, name, danasPassword, danasDesk))(s.t))
}

func (s *server) holder(token engine.NewToken) engine.Caller {
	s.t.Helper()
	return must(s.Authenticate(s.t.Context(), token.Secret))(s.t).In("default")
}

func TestANewUserWithARemovedUsersNameInheritsNothing(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	dana := s.signedIn("dana", engine.Developer)
	keyed := s.request(single)
	keyed.IdempotencyKey = "once"
	own, ended := s.start(dana, keyed), s.start(dana, s.request(single))
	ended.end(engine.End{})
	shared, onBehalf := s.launch(single), s.launch(single, func(l *engine.Launch) { l.Details.OnBehalfOf = "DANA@example.com" })
	check(t, errOf(s.Share(ctx, alice, shared.id, engine.Collaborators{People: []string{"dana", "lee"}})))
	check(t, s.SetGrant(ctx, alice, engine.Grant{User: "dana", Role: engine.Developer}))
	for _, env := range []environment{own, shared, onBehalf} {
		check(t, errOf(s.Extend(ctx, dana, env.id, "1m")))
	}

	check(t, s.RemoveUser(ctx, alice, "dana"))
	equal(t, []string{own.view().Owner, ended.view().Owner}, []string{engine.AdminName, "dana"})
	equal(t, own.count("alice handed_over: to the admins, since dana was removed"), 1)
	equal(t, shared.view().Details.Collaborators.People, []string{"lee"})

	second := s.signedIn("dana", engine.Member)
	equal(t, second.Role(), engine.Member)
	for _, env := range []environment{own, ended, shared, onBehalf} {
		failsWith(t, errOf(s.Extend(ctx, second, env.id, "1m")), engine.ErrForbidden, "belongs to")
		failsWith(t, errOf(s.Outputs(ctx, second, env.id, true)), engine.ErrForbidden)
	}
	equal(t, must(s.Environments(ctx, second, engine.Filter{OwnerID: second.ID(), WithEnded: true}, "", 10))(t).Items, nil)
	check(t, s.RemoveUser(ctx, alice, "dana"))
	token := s.holder(must(s.CreateToken(ctx, alice, engine.TokenRequest{Name: "dana", Role: engine.Developer}))(t))
	failsWith(t, errOf(s.Extend(ctx, token, own.id, "1m")), engine.ErrForbidden, "belongs to the admins")
	equal(t, s.start(token, keyed).id == own.id, false)
	check(t, own.extend("1m"))
}

func TestACollaboratorIsTheUserWhoHadTheEmail(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	dana, lee := s.signedIn("dana", engine.Member), s.signedIn("lee", engine.Member)
	env := s.launch(single, func(l *engine.Launch) { l.Details.Collaborators.People = []string{"dana@example.com", "kim"} })
	dana.Email, lee.Email = "new@example.com", dana.Email
	check(t, errOf(s.Extend(ctx, dana, env.id, "1m")))
	failsWith(t, errOf(s.Extend(ctx, lee, env.id, "1m")), engine.ErrForbidden)
	check(t, errOf(s.Extend(ctx, s.signedIn("kim", engine.Member), env.id, "1m")))
}

func TestARotatedTokenKeepsItsEnvironmentsAndAUserGetsNone(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	create := func() engine.Caller {
		return s.holder(must(s.CreateToken(ctx, alice, engine.TokenRequest{Name: "ci", Role: engine.Developer}))(t))
	}
	own, shared := s.start(create(), s.request(single)), s.launch(single, func(l *engine.Launch) { l.Details.OnBehalfOf = "ci" })
	check(t, s.RevokeToken(ctx, alice, "ci"))
	successor := create()
	check(t, s.RevokeToken(ctx, alice, "ci"))
	user := s.signedIn("ci", engine.Developer)
	check(t, errOf(s.Share(ctx, alice, shared.id, engine.Collaborators{People: []string{"lee"}})))
	for _, env := range []environment{own, shared} {
		check(t, errOf(s.Extend(ctx, successor, env.id, "1m")))
		failsWith(t, errOf(s.Extend(ctx, user, env.id, "1m")), engine.ErrForbidden)
	}
}

func TestRemovingAUserRevokesTheTokensThatCameFromThem(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	dana := s.signedIn("dana", engine.Admin)
	create := func(by engine.Caller, name string) engine.NewToken {
		return must(s.CreateToken(ctx, by, engine.TokenRequest{Name: name, Role: engine.Admin}))(t)
	}
	first, others := create(dana, "first"), create(alice, "others")
	second := create(s.holder(first), "second")
	s.start(dana, s.request(single))
	check(t, errors.Join(errOf(s.CreateAgent(ctx, dana, engine.AgentRequest{Name: "east"})), errOf(s.CreateAgent(ctx, dana, engine.AgentRequest{Name: "west"})),
		errOf(s.CreateAgent(ctx, alice, engine.AgentRequest{Name: "west", Replace: true})), s.SetGrant(ctx, alice, engine.Grant{User: "dana", Role: engine.Viewer})))

	removal := must(s.UserRemoval(ctx, alice, "dana"))(t)
	equal(t, fmt.Sprintln(len(removal.Tokens), removal.Tokens[0].Name, removal.Tokens[1].Name, len(removal.Environments), removal.Agents), "2 first second 1 [{ default east}]\n")
	check(t, s.RemoveUser(ctx, alice, "dana"))
	for _, token := range []engine.NewToken{first, second} {
		failsWith(t, errOf(s.Authenticate(ctx, token.Secret)), engine.ErrUnknownCaller)
	}
	s.holder(others)
	equal(t, s.auditDetails(engine.AuditFilter{Search: "WAS remov"}), []string{
		"handed_over " + removal.Environments[0].Name + " to the admins, since dana was removed", "role_revoked dana the user was removed",
		"token_revoked second its maker, dana, was removed", "token_revoked first its maker, dana, was removed",
	})
}

func TestTheLastAdminCannotLockEverybodyOut(t *testing.T) {
	t.Parallel()
	s, ctx := newServer(t), t.Context()
	everywhere := alice.In(engine.AllSpaces)
	refused := func(err error) {
		t.Helper()
		failsWith(t, err, engine.ErrRefused, "lock everybody out")
	}
	check(t, errOf(s.CreateToken(ctx, everywhere, engine.TokenRequest{Name: "expired", Role: engine.Admin, Duration: "1h"})))
	check(t, errOf(s.CreateToken(ctx, alice, engine.TokenRequest{Name: "of one space", Role: engine.Admin})))
	s.jump(time.Hour)
	refused(s.RevokeToken(ctx, alice, engine.AdminName))

	dana := s.signedIn("dana", engine.Admin)
	check(t, s.RevokeToken(ctx, alice, engine.AdminName))
	refused(s.SetGrant(ctx, everywhere, engine.Grant{User: "dana"}))
	refused(errOf(s.ChangeUser(ctx, alice, "dana", engine.UserChange{Role: new(engine.Viewer)})))
	// Her token would go with her.
	check(t, errOf(s.CreateToken(ctx, dana.In(engine.AllSpaces), engine.TokenRequest{Name: "hers", Role: engine.Admin})))
	refused(s.RemoveUser(ctx, dana, "dana"))
	check(t, s.RevokeToken(ctx, alice, "hers"))

	check(t, s.SetGrant(ctx, everywhere, engine.Grant{Group: "ops", Role: engine.Admin}))
	check(t, errOf(s.ChangeUser(ctx, alice, "dana", engine.UserChange{Role: new(engine.Role("")), Groups: &[]string{"ops"}})))
	refused(errOf(s.ChangeUser(ctx, alice, "dana", engine.UserChange{Groups: &[]string{}})))
	refused(s.SetGrant(ctx, everywhere, engine.Grant{Group: "ops", Role: engine.Developer}))
	equal(t, must(s.Users(ctx, alice))(t)[0].Roles[engine.AllSpaces], engine.Admin)
}
