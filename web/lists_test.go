package web_test

import (
	"testing"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web/internal/webtest"
)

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
		_, err := s.Engine.Envs.Launch(t.Context(), s.Admin, envs.Launch{Blueprint: blueprint, Name: name})
		webtest.Check(t, err)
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
