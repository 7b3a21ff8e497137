package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
)

func (s *server) setParam(name, value string, sensitive bool) {
	s.t.Helper()
	check(s.t, errOf(s.Spaces.SetParameter(s.t.Context(), alice, spaces.ParameterChange{Name: name, Value: &value, Sensitive: &sensitive})))
}

func (s *server) removeParam(name string) {
	s.t.Helper()
	check(s.t, s.Spaces.RemoveParameter(s.t.Context(), alice, name))
}

func (j job) variables() map[string]string {
	variables := map[string]string{}
	for name, value := range j.Spec.EnvVars {
		variables[name] = value.Text()
	}
	return variables
}

func (j job) secrets() string { return fmt.Sprintf("%s", j.Secrets) }

func TestASpacesParameterBeatsTheAccounts(t *testing.T) {
	s := parallelServer(t)
	account := alice.In(access.AllSpaces)
	listed := func(caller access.Caller) (all []string) {
		for _, p := range must(s.Spaces.Parameters(t.Context(), caller))(t) {
			all = append(all, p.Scope+" "+p.Name+"="+p.Value)
		}
		return all
	}
	for _, name := range []string{"domain", "region"} {
		check(t, errOf(s.Spaces.SetParameter(t.Context(), account, spaces.ParameterChange{Name: name, Value: new("all")})))
	}
	s.setParam("region", "own", false)
	s.setParam("token", "first", true)
	check(t, errOf(s.Spaces.SetParameter(t.Context(), alice, spaces.ParameterChange{Name: "token", Value: new("still-sensitive")})))
	equal(t, listed(as("vic", access.Viewer)), []string{"* domain=all", "default region=own", "default token=***"})
	equal(t, listed(account), []string{"* domain=all", "* region=all"})

	s.launch(blueprintOf("", module("app", "", "inputs: [at: << .params.region >>.<< .params.domain >>]")))
	equal(t, s.claim(grain.Deploy, "app").input("at"), `"own.all"`)

	failsWith(t, s.Spaces.RemoveParameter(t.Context(), alice, "domain"), fault.ErrNotFound, "--account")
	s.removeParam("region")
	equal(t, listed(alice)[1], "* region=all")

	spaceAdmin := access.Caller{Name: "sam", Space: access.AllSpaces, Roles: map[string]access.Role{"default": access.Admin}}
	for _, caller := range []access.Caller{spaceAdmin, as("dev", access.Developer)} {
		failsWith(t, errOf(s.Spaces.SetParameter(t.Context(), caller, spaces.ParameterChange{Name: "region"})), fault.ErrForbidden)
		failsWith(t, s.Spaces.RemoveParameter(t.Context(), caller, "region"), fault.ErrForbidden)
	}
	failsWith(t, errOf(s.Spaces.SetParameter(t.Context(), alice, spaces.ParameterChange{Name: "a/b", Value: new("\x00")})), fault.ErrInvalid, "name", "NUL")
}

func TestAMissingParameterIsRefusedAtLaunch(t *testing.T) {
	s := parallelServer(t)
	for _, blueprint := range []string{
		blueprintOf("", module("app", "", "inputs: [a: << .params.absent >>]")),
		blueprintOf("", module("db", ""), module("app", "", "env-vars: [A: << .grains.db.outputs.a >><< .params.absent >>]")),
		blueprintOf("outputs: {a: {value: [<< .params.absent >>]}}", module("app", "")),
		blueprintOf("inputs: {a: {type: parameter, parameter-name: absent}}", module("app", "")),
	} {
		s.refuses(blueprint, fault.ErrInvalid, `unknown parameter "absent"`, "torq param set")
	}
}

func TestEachRunReadsParametersAfresh(t *testing.T) {
	s := parallelServer(t)
	s.setParam("token", "token-1", true)
	s.setParam("name", "FIRST", false)
	s.setParam("still", "x", false)
	s.setParam("unread", "not-for-this-environment", true)
	s.setParam("more", `{"SPREAD": "one"}`, false)
	env := s.launch(blueprintOf("inputs: {which: {default: token}}", module("db", ""), module("app", "",
		"inputs: [frozen: << .params.token >>]",
		"scripts: {pre-tf-init: {source: {path: hook.sh}, arguments: << randAlphaNum 20 >> --token=<< .params.token >>}}",
		"env-vars:",
		"  - _: << .params.more >>",
		"  - TOKEN: << index .params .inputs.which >>@<< .grains.db.outputs.host >>",
		"  - STILL: << .params.still >><< randAlphaNum 20 >>",
		"  - << .params.name >>: << randAlphaNum 20 >>",
		"  - NESTED: {list: [1, << .params.token >>], none: []}",
	)))
	s.claim(grain.Deploy, "db").apply("thing").succeed(outputs{"host": output(`"db.test"`)})
	first := s.claim(grain.Deploy, "app")
	first.apply("thing").succeed(nil)
	equal(t, first.variables()["TOKEN"], "token-1@db.test")

	s.setParam("token", "token-2", true)
	s.setParam("name", "SECOND", false)
	s.setParam("more", `{"SPREAD": "two"}`, false)
	s.restart(0)
	env.end(teardown.End{})
	second := s.claim(grain.Destroy, "app")
	equal(t, second.variables(), map[string]string{
		"TOKEN": "token-2@db.test", "STILL": first.variables()["STILL"], "SECOND": first.variables()["FIRST"],
		"SPREAD": "two", "NESTED": `{"list":[1,"token-2"],"none":[]}`,
	})
	equal(t, second.Spec.EnvVars["TOKEN"].Sensitive, true)
	equal(t, second.input("frozen"), `"token-1"`)
	arguments := second.Spec.Hooks[terraform.PreInit].Arguments
	equal(t, arguments[0], first.Spec.Hooks[terraform.PreInit].Arguments[0])
	equal(t, arguments[1].Text(), "--token=token-2")
	equal(t, second.secrets(), `["token-1" "token-2"]`)
	equal(t, second.Spec.Layers, nil)
	second.fail("try again")

	s.removeParam("token")
	env.retry(envs.Retry{})
	equal(t, s.claim(grain.Destroy, "app").variables(), second.variables())
}

func TestInheritedVariablesAreReadAfreshInLiquidToo(t *testing.T) {
	s := serverWithFiles(t, map[string]string{"inner.yaml": blueprintOf("", module("app", "", "env-vars: [OWN: mine]"))})
	s.setParam("token", "one", false)
	env := s.launch(blueprintOf("", nest("outer", "", "inner", `env-vars: [TOKEN: '{{ .params.token | upcase }}', OWN: '{{ .params.token }}']`)))
	s.deploy("outer/app")
	s.setParam("token", "two", false)
	env.end(teardown.End{})
	equal(t, s.claim(grain.Destroy, "outer/app").variables(), map[string]string{"TOKEN": "TWO", "OWN": "mine"})
}

func TestALaunchOutlivesItsParameters(t *testing.T) {
	s := parallelServer(t)
	s.setParam("token", "launch-token", true)
	s.setParam("size", "small", false)
	env := s.launch(blueprintOf("outputs: {size: {value: << .params.size >>}, url: {value: 'x:<< .params.token >>'}}",
		module("db", ""), module("app", "db", "inputs: [size: << .params.size >>]", "env-vars: [TOKEN: << .params.token >>]")))
	s.removeParam("token")
	s.setParam("size", "large", false)
	s.deploy("db")
	app := s.claim(grain.Deploy, "app")
	equal(t, app.input("size"), `"small"`)
	equal(t, app.variables()["TOKEN"], "launch-token")
	app.apply("thing").succeed(nil)
	equal(t, texts(env.view().Outputs), map[string]string{"size": `"small"`, "url": `"***"`})
}

func TestAParameterThatNoLongerRendersFailsOnlyTheRun(t *testing.T) {
	s := parallelServer(t)
	s.setParam("name", "FINE", false)
	s.setParam("more", "{}", true)
	env := s.launch(blueprintOf("", module("app", "", "env-vars:", "  - << .params.name >>: x", "  - _: << .params.more >>")))
	s.setParam("name", "TF_WORKSPACE", false)
	s.setParam("more", "marker-no-json", true)
	run := s.claim(grain.Deploy, "app")
	contains(t, run.Failure, "web.yaml:", "torq owns TF_WORKSPACE", "only an object can be spread")
	equal(t, strings.Contains(run.Failure, "marker"), false)
	run.fail(run.Failure)

	s.setParam("name", "MENDED", false)
	s.setParam("more", "{}", true)
	env.retry(envs.Retry{})
	run = s.claim(grain.Deploy, "app")
	equal(t, run.Failure, "")
	equal(t, run.variables(), map[string]string{"MENDED": "x"})
}

func TestARepeatedClaimIsGivenTheSameRendering(t *testing.T) {
	s := parallelServer(t)
	s.setParam("salt", "a", false)
	s.launch(blueprintOf("", module("app", "", "env-vars: [A: << .params.salt >><< randAlphaNum 20 >>]")))
	s.setParam("salt", "b", false)
	first := s.claimAs("request").variables()
	equal(t, first["A"][:1], "b")
	equal(t, s.claimAs("request").variables(), first)
}

func TestAnInputOffersAParametersValues(t *testing.T) {
	s := parallelServer(t)
	s.setParam("regions", "north, south", false)
	blueprint := blueprintOf("inputs: {region: {type: parameter, parameter-name: regions}}", module("app", "", "inputs: [at: << .inputs.region >>]"))
	s.newInfra("v1", map[string]string{"blueprints/web.yaml": blueprint})
	equal(t, s.catalog()[0].Inputs[0].AllowedValues, []string{"north", "south"})
	s.refuses(blueprint, fault.ErrInvalid, "allowed values: north, south")
	s.launch(blueprint, withInput("region", `"south"`))
	equal(t, s.claim(grain.Deploy, "app").input("at"), `"south"`)

	s.setParam("regions", "north, south", true)
	equal(t, s.catalog()[0].Inputs[0].AllowedValues, nil)
	err := s.tryLaunch(alice, s.request(blueprint))
	failsWith(t, err, fault.ErrInvalid, "is sensitive")
	equal(t, strings.Contains(err.Error(), "north"), false)
}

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
	s := parallelServer(t)
	for given, want := range map[string]string{
		"vault A=marker":                   "generic, aws, azure, gcp or kubernetes",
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

		"kubernetes":                           "either kubeconfig",
		"kubernetes kubeconfig=marker token=a": "either kubeconfig",
		"kubernetes kubeconfig=/marker/config": "give kubeconfig=- and the file on stdin",
		"kubernetes token=marker":              "needs server",

		"kubernetes token=marker server=http://marker":                  "must look like https://",
		"kubernetes token=marker server=https://a:marker@a":             "must look like https://",
		"kubernetes token=marker server=https://a ca-cert=marker.pem":   "a certificate in PEM",
		"kubernetes token=marker server=https://a namespace=Marker_Two": "lower-case letters",
	} {
		words := strings.Fields(given)
		err := s.trySetCredential("c", words[0], words[1:]...)
		failsWith(t, err, fault.ErrInvalid, want)
		equal(t, strings.Contains(strings.ToLower(err.Error()), "marker"), false)
	}
	failsWith(t, errOf(s.Spaces.SetCredential(t.Context(), as("dev", access.Developer), spaces.CredentialChange{})), fault.ErrForbidden)
	failsWith(t, s.Spaces.RemoveCredential(t.Context(), alice, "c"), fault.ErrNotFound, "credential list")
	s.refuses(blueprintOf("", module("app", "", "authentication: [c]")), fault.ErrInvalid, `unknown credential "c"`, "torq credential set")
	s.refuses(blueprintOf("", module("app", "", "authentication: {role-arn: x}")), fault.ErrInvalid, "role-arn must look like")
}

func TestEachChangeOfASecretIsAudited(t *testing.T) {
	s := parallelServer(t)
	s.setParam("p", "marker", true)
	s.removeParam("p")
	s.setCredential("c", "generic", "A=marker")
	check(t, s.Spaces.RemoveCredential(t.Context(), alice, "c"))
	page := must(s.Access.AuditLog(t.Context(), alice, access.AuditFilter{}, "", 10))(t)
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
	s := parallelServer(t)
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
	inner := blueprintOf("inputs: {cloud: {type: credentials, allowed-credential-providers: [AWS]}}",
		module("app", "", "authentication: [<< .inputs.cloud >>]"))
	s := serverWithFiles(t, map[string]string{"inner.yaml": inner})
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
