package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/teardown"
)

// signedIn makes a user with a role in all spaces, and returns them as their requests find them.
func (s *server) signedIn(name string, role access.Role) access.Caller {
	s.t.Helper()
	ctx := s.t.Context()
	check(s.t, errOf(s.Access.CreateUser(ctx, alice, name, access.UserChange{Password: new(danasPassword), Email: new(name + "@example.com"), Role: &role})))
	return s.holder(must(s.Access.SignIn(ctx, name, danasPassword, danasDesk))(s.t))
}

func (s *server) holder(token access.NewToken) access.Caller {
	s.t.Helper()
	return must(s.Access.Authenticate(s.t.Context(), token.Secret))(s.t).In("default")
}

func TestANewUserWithARemovedUsersNameInheritsNothing(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	dana := s.signedIn("dana", access.Developer)
	keyed := s.request(single)
	keyed.IdempotencyKey = "once"
	own, ended := s.start(dana, keyed), s.start(dana, s.request(single))
	ended.end(teardown.End{})
	shared, onBehalf := s.launch(single), s.launch(single, func(l *envs.Launch) { l.Details.OnBehalfOf = "DANA@example.com" })
	check(t, errOf(s.Envs.Share(ctx, alice, shared.id, envs.Collaborators{People: []string{"dana", "lee"}})))
	check(t, s.Access.SetGrant(ctx, alice, access.Grant{User: "dana", Role: access.Developer}))
	for _, env := range []environment{own, shared, onBehalf} {
		check(t, errOf(s.Envs.Extend(ctx, dana, env.id, "1m")))
	}

	check(t, s.Access.RemoveUser(ctx, alice, "dana"))
	equal(t, []string{own.view().Owner, ended.view().Owner}, []string{access.AdminName, "dana"})
	equal(t, own.count("alice handed_over: to the admins, since dana was removed"), 1)
	equal(t, shared.view().Details.Collaborators.People, []string{"lee"})

	second := s.signedIn("dana", access.Member)
	equal(t, second.Role(), access.Member)
	for _, env := range []environment{own, ended, shared, onBehalf} {
		failsWith(t, errOf(s.Envs.Extend(ctx, second, env.id, "1m")), fault.ErrForbidden, "belongs to")
		failsWith(t, errOf(s.Envs.Outputs(ctx, second, env.id, true)), fault.ErrForbidden)
	}
	equal(t, must(s.Envs.List(ctx, second, envs.Filter{OwnerID: second.ID(), WithEnded: true}, "", 10))(t).Items, nil)
	check(t, s.Access.RemoveUser(ctx, alice, "dana"))
	token := s.holder(must(s.Access.CreateToken(ctx, alice, access.TokenRequest{Name: "dana", Role: access.Developer}))(t))
	failsWith(t, errOf(s.Envs.Extend(ctx, token, own.id, "1m")), fault.ErrForbidden, "belongs to the admins")
	equal(t, s.start(token, keyed).id == own.id, false)
	check(t, own.extend("1m"))
}

func TestACollaboratorIsTheUserWhoHadTheEmail(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	dana, lee := s.signedIn("dana", access.Member), s.signedIn("lee", access.Member)
	env := s.launch(single, func(l *envs.Launch) { l.Details.Collaborators.People = []string{"dana@example.com", "kim"} })
	dana.Email, lee.Email = "new@example.com", dana.Email
	check(t, errOf(s.Envs.Extend(ctx, dana, env.id, "1m")))
	failsWith(t, errOf(s.Envs.Extend(ctx, lee, env.id, "1m")), fault.ErrForbidden)
	check(t, errOf(s.Envs.Extend(ctx, s.signedIn("kim", access.Member), env.id, "1m")))
}

func TestARotatedTokenKeepsItsEnvironmentsAndAUserGetsNone(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	create := func() access.Caller {
		return s.holder(must(s.Access.CreateToken(ctx, alice, access.TokenRequest{Name: "ci", Role: access.Developer}))(t))
	}
	own, shared := s.start(create(), s.request(single)), s.launch(single, func(l *envs.Launch) { l.Details.OnBehalfOf = "ci" })
	check(t, s.Access.RevokeToken(ctx, alice, "ci"))
	successor := create()
	check(t, s.Access.RevokeToken(ctx, alice, "ci"))
	user := s.signedIn("ci", access.Developer)
	check(t, errOf(s.Envs.Share(ctx, alice, shared.id, envs.Collaborators{People: []string{"lee"}})))
	for _, env := range []environment{own, shared} {
		check(t, errOf(s.Envs.Extend(ctx, successor, env.id, "1m")))
		failsWith(t, errOf(s.Envs.Extend(ctx, user, env.id, "1m")), fault.ErrForbidden)
	}
}

func TestRemovingAUserRevokesTheTokensThatCameFromThem(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	dana := s.signedIn("dana", access.Admin)
	create := func(by access.Caller, name string) access.NewToken {
		return must(s.Access.CreateToken(ctx, by, access.TokenRequest{Name: name, Role: access.Admin}))(t)
	}
	first, others := create(dana, "first"), create(alice, "others")
	second := create(s.holder(first), "second")
	s.start(dana, s.request(single))
	check(t, errors.Join(errOf(s.Agents.Create(ctx, dana, agents.Request{Name: "east"})), errOf(s.Agents.Create(ctx, dana, agents.Request{Name: "west"})),
		errOf(s.Agents.Create(ctx, alice, agents.Request{Name: "west", Replace: true})), s.Access.SetGrant(ctx, alice, access.Grant{User: "dana", Role: access.Viewer})))

	removal := must(s.Access.UserRemoval(ctx, alice, "dana"))(t)
	equal(t, fmt.Sprintln(len(removal.Tokens), removal.Tokens[0].Name, removal.Tokens[1].Name, len(removal.Environments), removal.Agents), "2 first second 1 [{ default east}]\n")
	check(t, s.Access.RemoveUser(ctx, alice, "dana"))
	for _, token := range []access.NewToken{first, second} {
		failsWith(t, errOf(s.Access.Authenticate(ctx, token.Secret)), fault.ErrUnknownCaller)
	}
	s.holder(others)
	equal(t, s.auditDetails(access.AuditFilter{Search: "WAS remov"}), []string{
		"handed_over " + removal.Environments[0].Name + " to the admins, since dana was removed", "role_revoked dana the user was removed",
		"token_revoked second its maker, dana, was removed", "token_revoked first its maker, dana, was removed",
	})
}

func TestTheLastAdminCannotLockEverybodyOut(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	everywhere := alice.In(access.AllSpaces)
	refused := func(err error) {
		t.Helper()
		failsWith(t, err, fault.ErrRefused, "lock everybody out")
	}
	check(t, errOf(s.Access.CreateToken(ctx, everywhere, access.TokenRequest{Name: "expired", Role: access.Admin, Duration: "1h"})))
	check(t, errOf(s.Access.CreateToken(ctx, alice, access.TokenRequest{Name: "of one space", Role: access.Admin})))
	s.jump(time.Hour)
	refused(s.Access.RevokeToken(ctx, alice, access.AdminName))

	dana := s.signedIn("dana", access.Admin)
	check(t, s.Access.RevokeToken(ctx, alice, access.AdminName))
	refused(s.Access.SetGrant(ctx, everywhere, access.Grant{User: "dana"}))
	refused(errOf(s.Access.ChangeUser(ctx, alice, "dana", access.UserChange{Role: new(access.Viewer)})))
	// Her token would go with her.
	check(t, errOf(s.Access.CreateToken(ctx, dana.In(access.AllSpaces), access.TokenRequest{Name: "hers", Role: access.Admin})))
	refused(s.Access.RemoveUser(ctx, dana, "dana"))
	check(t, s.Access.RevokeToken(ctx, alice, "hers"))

	check(t, s.Access.SetGrant(ctx, everywhere, access.Grant{Group: "ops", Role: access.Admin}))
	check(t, errOf(s.Access.ChangeUser(ctx, alice, "dana", access.UserChange{Role: new(access.Role("")), Groups: &[]string{"ops"}})))
	refused(errOf(s.Access.ChangeUser(ctx, alice, "dana", access.UserChange{Groups: &[]string{}})))
	refused(s.Access.SetGrant(ctx, everywhere, access.Grant{Group: "ops", Role: access.Developer}))
	equal(t, must(s.Access.Users(ctx, alice))(t)[0].Roles[access.AllSpaces], access.Admin)
}
