package web_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/webtest"
)

func TestHeavy_BrowserSignIn(t *testing.T) {
	s := webtest.New(t)
	s.AddUser("operator", access.Admin)
	b := s.Browser()
	b.Go("/login?next=/nowhere")
	b.Type("[name=user]", "operator")
	b.Type("[name=password]", "a wrong one")
	b.Follow("main button")
	b.Wait("[role=alert]", "the user or the password is wrong")
	b.Inspect("sign-in")
	b.Type("[name=password]", webtest.Password)
	b.Follow("main button")
	b.Wait("h1", "Not Found")
	b.Click(".account-menu summary")
	b.Inspect("not-found")
}

func TestHeavy_BrowserCatalog(t *testing.T) {
	s := webtest.New(t)
	b := asAdmin(s)
	b.Inspect("catalog-empty")
	b.Follow(".beginnings button")
	b.Follow(`a[href*="/blueprints/hello"]`)
	b.Inspect("blueprint")

	s.Connect("infra", shopFiles)
	b.Go("/")
	b.Inspect("catalog")
	b.Type("[type=search]", "shop")
	b.Wait(`#results[data-summary="1 blueprint"]`, "Shop")
	b.Follow(".blueprint-card a")
	b.Type(`[name="inputs.api key"]`, "typed-secret")
	b.Type(`[name="inputs.title"]`, "Hats & caps")
	b.Wait("#commands", `-i 'title=Hats & caps'`)
	b.Follow("#launch button.primary")
	b.Wait(".field-error", "this is required")
	webtest.Eval[bool](b, `[...document.querySelectorAll("details.fold")].every(fold => fold.open = true)`)
	b.Inspect("blueprint-refused")
	b.Click(`[name="inputs.tier"]`)
	b.Follow("#launch button.primary")
	if all := liveEnvironments(t, s); len(all) != 1 {
		t.Errorf("the form launched %d environments", len(all))
	}
	b.Go("/spaces/default/blueprints/broken")
	b.Inspect("blueprint-broken")
}

func TestHeavy_BrowserSettings(t *testing.T) {
	s := webtest.New(t, func(c *engine.Config) { c.MaxRuns = 8 })
	s.Connect("infra", shopFiles)
	admin := s.With(s.Engine.Access.AdminToken())
	for path, form := range map[string]url.Values{
		"agents/new":               formOf("name", "eu-builder", "labels", "eu, gpu"),
		"parameters/new":           formOf("name", "region", "value", "eu-west-1", "description", "Where to deploy"),
		"credentials/new?type=aws": formOf("name", "sandbox", "values.role-arn", "arn:aws:iam::123456789012:role/torq"),
		"webhooks/new":             formOf("name", "builds", "url", s.URL+"/hook"),
		"users/new":                formOf("name", "operator", "password", webtest.Password, "role", "developer", "groups", "ops"),
	} {
		admin.Post(settingsPath+path, form).Lacks(`role="alert"`)
	}
	b := asAdmin(s)
	for _, page := range []string{"repositories", "repositories/new", "agents", "parameters", "credentials", "credentials/new", "webhooks", "members", "users", "audit", "tokens/new"} {
		b.Go(settingsPath + page)
		b.Inspect("settings-" + strings.ReplaceAll(page, "/", "-"))
	}
	b.Type("[name=name]", "ci")
	b.Follow(".editor button.primary")
	b.Wait("#secret", access.TokenPrefix)
	b.Inspect("settings-secret")
	b.Follow(".editor a.button")
	b.Click(`[aria-label="Revoke: ci"]`)
	b.Inspect("settings-tokens")
	b.Follow(":popover-open button.danger")
	admin.Get(settingsPath + "tokens").Lacks("Revoke: ci")
}

const listPath = "/spaces/default/environments"

func TestHeavy_BrowserListsAreLiveAndSearched(t *testing.T) {
	s := webtest.New(t)
	gated := "spec_version: 2\nlabels: {Team: Zürich}\ngrains: {app: {kind: shell, spec: {auto-approve: false, activities: {deploy: {commands: ['true']}}}}}"
	repo := s.Connect("infra", asking(""))
	b := s.Browser()
	b.Go(s.Link(s.Token("reader", access.Admin)))
	b.Type("[type=search]", "GAT")
	b.Wait("#results", "No blueprint matches")
	push(t, s, repo, map[string]string{"blueprints/gated.yaml": gated})
	b.Wait(".blueprint-card", "gated")

	launch := func(blueprint, name string) {
		webtest.Check(t, errOf(s.Engine.Envs.Launch(t.Context(), s.Admin, envs.Launch{Blueprint: blueprint, Name: name})))
	}
	b.Go("/spaces/default/approvals")
	launch("gated", "shop-review")
	b.Wait(".inbox", "shop-review")
	b.Type("[type=search]", "nothing")
	b.Wait("#results", "No approval matches")
	b.Type("[type=search]", "P-REV")
	b.Wait(".inbox", "shop-review")

	launch("it", "shop-main")
	launch("it", "other")
	b.Go(listPath)
	b.Type("[type=search]", "HOP")
	b.Wait(`#results[data-summary="2 environments"]`, "Launching")
	s.RunAgent()
	b.Wait("#results [data-status=active]", "Active")
	b.Expect(`document.activeElement.value + location.search`, "HOP?q=HOP")
	b.Wait(".chip", "Team=Zürich")
	b.Inspect("environments-searched")
	b.Type("[name=label]", "=ZÜR")
	b.Wait(`#results[data-summary="1 environment"]`, "shop-review")
	b.Type("[name=owner]", "DMI")
	b.Type("[name=blueprint]", "ATE")
	b.Wait(`#results[data-summary="1 environment"]`, "shop-review")
	for _, exact := range []envs.Filter{{Owner: "DMI"}, {Blueprint: "ate"}, {Labels: []string{"team"}}, {Search: envs.Search{Name: "%"}}} {
		if page, err := s.Engine.Envs.Summaries(t.Context(), s.Admin, exact, "", 10); err != nil || len(page.Items) > 0 {
			t.Errorf("%+v finds %v, %v", exact, page.Items, err)
		}
	}

	webtest.Check(t, s.Engine.Access.RevokeToken(t.Context(), s.Admin, "reader"))
	b.Wait("#list-connection", "Your sign-in has ended")
	b.Inspect("environments-signed-out")
	signInElsewhere(b, s)
	b.Wait("#list-connection[hidden]", "")
}

func TestHeavy_BrowserErrorsNameThePagesControls(t *testing.T) {
	s := webtest.New(t)
	s.Connect("infra", asking("account: {type: credentials}"))
	s.Connect("other", asking(""))
	b := asAdmin(s)
	b.Go("/spaces/default/blueprints/none?repository=infra")
	b.Wait(".error-page", `the repository infra has no blueprint "none"; the Catalog shows those there are, and Sync, in Settings > Repositories`)
	b.Inspect("error")
	b.Go(itPath)
	b.Wait(".repositories", "other / it")
	b.Inspect("namesakes")
	b.Follow(".repositories a")
	b.Follow(launchButton)
	b.Wait(".field-error", "an admin adds one in Settings > Credentials")
}
