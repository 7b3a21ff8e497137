package engine_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/grain"
)

func TestARotatedIssuerKeyVerifiesUntilItsRunsHaveEnded(t *testing.T) {
	s := parallelServer(t, func(c *engine.Config) { c.Lease = time.Hour })
	other := newServerOn(t, s.database)
	s.setCredential("sandbox", "aws", role)
	run := func() job {
		s.jump(time.Second)
		s.launch(blueprintOf("", module("app", "", "authentication: [sandbox]")))
		return s.claim(grain.Deploy, "app")
	}
	// The keys are asked of another server than the one that rotates them.
	verified := func(jobs ...job) (each []bool) {
		var keys jose.JSONWebKeySet
		check(t, json.Unmarshal(must(other.Issuer.Keys(t.Context()))(t), &keys))
		for _, j := range jobs {
			token := must(jwt.ParseSigned(j.Credentials[0].File, []jose.SignatureAlgorithm{jose.RS256}))(t)
			each = append(each, token.Claims(keys, &jwt.Claims{}) == nil)
		}
		return each
	}
	first := run()
	equal(t, verified(first), []bool{true})
	check(t, s.Issuer.RotateKey(t.Context(), alice, false))
	second := run()
	equal(t, verified(first, second), []bool{true, true})
	first.apply("thing").succeed(nil)
	equal(t, verified(first, second), []bool{false, true})

	check(t, s.Issuer.RotateKey(t.Context(), alice, true))
	equal(t, verified(second, run()), []bool{false, true})
}

func TestARemovedUsersEnvironmentKeepsItsOwnerClaim(t *testing.T) {
	s := parallelServer(t)
	s.setCredential("sandbox", "aws", role)
	dana := s.signedIn("dana", access.Developer)
	s.start(dana, s.request(blueprintOf("", module("net", "", "authentication: [sandbox]"), module("app", "", "authentication: [sandbox]"))))
	owner := func(j job) []string {
		var claims struct {
			Owner string `json:"owner"`
			ID    string `json:"owner_id"`
		}
		check(t, must(jwt.ParseSigned(j.Credentials[0].File, []jose.SignatureAlgorithm{jose.RS256}))(t).UnsafeClaimsWithoutVerification(&claims))
		return []string{claims.Owner, claims.ID}
	}
	equal(t, owner(s.claim(grain.Deploy, "net")), []string{"dana", dana.UserID})
	check(t, s.Access.RemoveUser(t.Context(), alice, "dana"))
	equal(t, owner(s.claim(grain.Deploy, "app")), []string{"dana", ""})
}

func TestOnlyTheCatalogsBlueprintHasItsSubject(t *testing.T) {
	s := parallelServer(t)
	s.setCredential("sandbox", "aws", role)
	blueprint := with(blueprintOf("", module("app", "", "authentication: [sandbox]")), "timeout: 9h")
	_, commit := s.newInfra("v1", map[string]string{"blueprints/web.yaml": blueprint, "blueprints/a:b.yaml": blueprint})
	var keys jose.JSONWebKeySet
	check(t, json.Unmarshal(must(s.Issuer.Keys(t.Context()))(t), &keys))
	equal(t, keys.Keys[0].IsPublic(), true)
	s.restart(0)

	const draft = "space:default:draft"
	for _, c := range []struct {
		launch  envs.Launch
		subject string
	}{
		{envs.Launch{Blueprint: "web"}, "space:default:repository:infra:blueprint:web"},
		{envs.Launch{Blueprint: "a:b"}, "space:default:repository:infra:blueprint:a%3Ab"},
		{s.request(blueprint), draft},
		{envs.Launch{Blueprint: "web", Branch: "main"}, draft},
		{envs.Launch{Blueprint: "web", Commit: commit}, draft},
		{envs.Launch{Blueprint: "web", Snapshots: map[string]string{"infra": s.snapshot}}, draft},
		{envs.Launch{Blueprint: "web", Agent: agents.Local}, draft},
		{envs.Launch{Blueprint: "web", Shell: map[string]string{"PATH": "/mine"}}, draft},
	} {
		s.start(alice, c.launch)
		token := must(jwt.ParseSigned(s.claim(grain.Deploy, "app").Credentials[0].File, []jose.SignatureAlgorithm{jose.RS256}))(t)
		var claims jwt.Claims
		check(t, token.Claims(keys, &claims))
		equal(t, claims.Subject, c.subject)
		equal(t, claims.Expiry.Time().Sub(epoch), 9*time.Hour+15*time.Minute)
	}
}
