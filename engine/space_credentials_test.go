package engine_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
)

const role = "role-arn=arn:aws:iam::123456789012:role/torq"

func (s *server) trySetCredential(name, kind string, pairs ...string) error {
	change := spaces.CredentialChange{Name: name, Type: kind, Values: map[string]string{}}
	for _, pair := range pairs {
		field, value, _ := strings.Cut(pair, "=")
		change.Values[field] = value
	}
	return errOf(s.Spaces.SetCredential(s.t.Context(), alice, change))
}

func (s *server) setCredential(name, kind string, pairs ...string) {
	s.t.Helper()
	check(s.t, s.trySetCredential(name, kind, pairs...))
}

func (j job) credentials() (all []string) {
	for _, c := range j.Credentials {
		all = append(all, fmt.Sprint(c.Name, " ", c.Variables))
	}
	return all
}

func TestABadCredentialIsRefusedWithoutItsValues(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for given, want := range map[string]string{
		"vault A=marker":                   "generic, aws, azure or gcp",
		"generic":                          "at least one variable",
		"generic TF_WORKSPACE=marker":      "torq owns TF_WORKSPACE",
		"generic TORQ_TOKEN=marker":        "torq owns TORQ_TOKEN",
		"generic aMarkerInBase64=":         "write NAME= before it",
		"generic MARKER23==":               "write NAME= before it",
		"generic marker/Base64+=":          "cannot be the name",
		"generic 1=marker":                 "cannot be the name",
		"generic A=marker\x00":             "NUL",
		"aws access-key-id=marker":         "needs secret-access-key",
		"aws access-key-id=marker " + role: "either",
		"aws role-arn=marker":              "must look like",
		"aws secret=marker":                "it has: access-key-id",
		"azure client-secret=marker":       "needs tenant-id, client-id, subscription-id",
		"gcp key=marker.json":              "not its path",
	} {
		words := strings.Fields(given)
		err := s.trySetCredential("c", words[0], words[1:]...)
		failsWith(t, err, fault.ErrInvalid, want)
		equal(t, strings.Contains(strings.ToLower(err.Error()), "marker"), false)
	}
	failsWith(t, errOf(s.Spaces.SetCredential(t.Context(), as("dev", access.Developer), spaces.CredentialChange{})), fault.ErrForbidden)
	failsWith(t, s.Spaces.RemoveCredential(t.Context(), alice, "c"), fault.ErrNotFound, "credential list")
	s.refuses(blueprintOf("", module("app", "", "authentication: [c]")), fault.ErrInvalid, `unknown credential "c"`, "torq credential set")
	s.refuses(blueprintOf("", module("app", "", "authentication: {role-arn: x}")), fault.ErrInvalid, "authentication as a map")
}

func TestEachChangeOfASecretIsAudited(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.setParam("p", "marker", true)
	s.removeParam("p")
	s.setCredential("c", "generic", "A=marker")
	check(t, s.Spaces.RemoveCredential(t.Context(), alice, "c"))
	page, err := s.Access.AuditLog(t.Context(), alice, access.AuditFilter{}, "", 10)
	check(t, err)
	var entries []string
	for _, e := range page.Items {
		entries = append(entries, strings.TrimSpace(strings.Join([]string{e.Actor, e.Action, e.Target, e.Detail}, " ")))
	}
	equal(t, entries, []string{
		"alice credential_removed c",
		"alice credential_set c type: generic; A set", "alice parameter_removed p", "alice parameter_set p value set; sensitive: false → true",
	})
}

func TestARunIsGivenItsOwnCredentialsAfresh(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.setCredential("dns", "generic", "DNS=dns-1")
	s.setCredential("mail", "generic", "MAIL=mail-1")
	s.setCredential("other", "generic", "MAIL=other-1")
	s.setParam("mailer", "mail", false)
	env := s.launch(blueprintOf("", module("net", "", "authentication: [dns]"), module("app", "net", "authentication: [<< .params.mailer >>]")))
	check(t, s.Spaces.RemoveCredential(t.Context(), alice, "mail"))
	s.deploy("net")
	app := s.claim(grain.Deploy, "app")
	equal(t, app.credentials(), []string{"mail map[MAIL:mail-1]"})
	equal(t, app.secrets(), `["mail-1"]`)
	app.apply("thing").succeed(nil)

	s.setCredential("dns", "generic", "DNS=dns-2")
	s.setParam("mailer", "other", false)
	env.end(teardown.End{})
	app = s.claim(grain.Destroy, "app")
	equal(t, app.credentials(), []string{"other map[MAIL:other-1]"})
	app.apply().succeed(nil)
	net := s.claim(grain.Destroy, "net")
	equal(t, net.credentials(), []string{"dns map[DNS:dns-2]"})
	equal(t, net.secrets(), `["dns-1" "dns-2"]`)
	net.fail("try again")

	check(t, s.Spaces.RemoveCredential(t.Context(), alice, "dns"))
	env.retry(envs.Retry{})
	equal(t, s.claim(grain.Destroy, "net").credentials(), []string{"dns map[DNS:dns-2]"})
}

func TestANestedBlueprintInheritsAndPicksCredentials(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.snapshot = s.repository(map[string]string{"inner.yaml": blueprintOf("inputs: {cloud: {type: credentials, allowed-credential-providers: [AWS]}}",
		module("app", "", "authentication: [<< .inputs.cloud >>]"))})
	picking := func(name string) string {
		return blueprintOf("", module("first", ""), nest("outer", "first", "inner", "authentication: [dns]", "inputs: [cloud: "+name+"]"))
	}
	s.setCredential("dns", "generic", "DNS=dns-1")
	s.refuses(picking("dns"), fault.ErrInvalid, "no credential of type AWS")
	s.setCredential("keys", "aws", "access-key-id=key-id", "secret-access-key=key-secret")
	s.refuses(picking("dns"), fault.ErrInvalid, `"dns" is not allowed (allowed values: keys)`)

	s.launch(picking("keys"))
	check(t, s.Spaces.RemoveCredential(t.Context(), alice, "keys"))
	s.deploy("first")
	equal(t, s.claim(grain.Deploy, "outer/app").credentials(),
		[]string{"dns map[DNS:dns-1]", "keys map[AWS_ACCESS_KEY_ID:key-id AWS_SECRET_ACCESS_KEY:key-secret]"})
}

func TestOnlyTheCatalogsBlueprintHasItsSubject(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.setCredential("sandbox", "aws", role)
	blueprint := with(blueprintOf("", module("app", "", "authentication: [sandbox]")), "timeout: 9h")
	repo, commit := s.newRepo("v1", map[string]string{"blueprints/web.yaml": blueprint, "blueprints/a:b.yaml": blueprint})
	s.connect("infra", repo)
	published, err := s.Issuer.Keys(t.Context())
	var keys jose.JSONWebKeySet
	check(t, err)
	check(t, json.Unmarshal(published, &keys))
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
		token, err := jwt.ParseSigned(s.claim(grain.Deploy, "app").Credentials[0].File, []jose.SignatureAlgorithm{jose.RS256})
		check(t, err)
		var claims jwt.Claims
		check(t, token.Claims(keys, &claims))
		equal(t, claims.Subject, c.subject)
		equal(t, claims.Expiry.Time().Sub(epoch), 9*time.Hour+15*time.Minute)
	}
}
