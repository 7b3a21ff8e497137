package web_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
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
	b := s.Browser()
	b.Go(s.Link(s.Engine.Access.AdminToken()))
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
	b := s.Browser()
	b.Go(s.Link(s.Engine.Access.AdminToken()))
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
