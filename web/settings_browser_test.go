package web_test

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/agents"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/web/internal/webtest"
)

const saveButton = ".editor button.primary"

func storedParameter(t *testing.T, s *webtest.Server, name string) (parameter store.Parameter) {
	webtest.Check(t, s.Records.Read(t.Context(), func(tx *store.Tx) (err error) {
		parameter, err = tx.Parameter("default", name)
		return err
	}))
	return parameter
}

func storedCredential(t *testing.T, s *webtest.Server, name string) (credential store.Credential) {
	webtest.Check(t, s.Records.Read(t.Context(), func(tx *store.Tx) error {
		all, err := tx.Credentials("default")
		credential = all[name]
		return err
	}))
	return credential
}

func TestHeavy_BrowserSettingsSaveWhatTheyShow(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	b := asAdmin(s)

	b.Go(settingsPath + "parameters/new")
	b.Type("[name=name]", "token")
	b.Type("[name=value]", "first\nsecond\n")
	b.Click("[name=sensitive]")
	b.Follow(saveButton)
	if got := storedParameter(t, s, "token").Value; got != "first\nsecond" {
		t.Errorf("the parameter is %q", got)
	}

	keys := map[string]string{"access-key-id": "old-id", "secret-access-key": "old-key", "session-token": "old-session", "region": "eu-west-1"}
	_, err := s.Engine.Spaces.SetCredential(ctx, s.Admin, spaces.CredentialChange{Name: "aws", Type: "aws", Description: "sandbox", Values: keys})
	webtest.Check(t, err)
	b.Go(settingsPath + "credentials/edit?name=aws")
	b.Inspect("settings-credential")
	b.Type(`[name="values.access-key-id"]`, "new-id")
	b.Follow(saveButton)
	b.Wait("[role=alert]", "needs secret-access-key")
	// The keys outlast that refusal, and one for being stale.
	b.Type(`[name="values.secret-access-key"]`, "new-key")
	_, err = s.Engine.Spaces.SetCredential(ctx, s.Admin, spaces.CredentialChange{Name: "aws", Type: "aws", Description: "the sandbox", Values: keys})
	webtest.Check(t, err)
	b.Follow(saveButton)
	b.Wait("[role=alert]", "sandbox → the sandbox")
	b.Expect(`String(/new-(id|key)/.test(document.documentElement.outerHTML))`, "false")
	b.Follow(saveButton)
	want := map[string]string{"access-key-id": "new-id", "secret-access-key": "new-key", "region": "eu-west-1"}
	if got := storedCredential(t, s, "aws"); !maps.Equal(got.Values, want) || got.Description != "the sandbox" {
		t.Errorf("the credential is %+v", got)
	}

	first, second := s.Connect("infra", shopFiles), s.Connect("other", shopFiles)
	second.Git("checkout", "-b", "trunk")
	_, err = s.Engine.Catalog.ChangeRepository(ctx, s.Admin, catalog.Connection{Name: "infra", URL: "file://" + first.Dir, Branch: "main"})
	webtest.Check(t, err)
	for _, c := range []struct{ field, typed, branch string }{{"url", "file://" + second.Dir, "main"}, {"branch", "", "trunk"}} {
		b.Go(settingsPath + "repositories/edit?name=infra")
		b.Type("[name="+c.field+"]", c.typed)
		b.Follow(saveButton)
		if got, err := s.Engine.Catalog.Repositories(ctx, s.Admin); err != nil || got[0].Branch != c.branch {
			t.Errorf("after its %s: %+v, %v", c.field, got[0], err)
		}
	}

	b.Go(settingsPath + "limits/edit")
	b.Type("[name=max_duration]", "3d")
	b.Type("[name=max_per_owner]", "2")
	b.Follow(saveButton)
	b.Wait("td", "3d")
	b.Inspect("settings-limits")
}

func TestHeavy_BrowserAStaleFormUndoesNothing(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	b := asAdmin(s)
	s.AddUser("dana", access.Viewer)
	inGroups := func(groups ...string) {
		webtest.Check(t, errOf(s.Engine.Access.ChangeUser(ctx, s.Admin, "dana", access.UserChange{Groups: &groups})))
	}
	inGroups("admins", "qa")
	b.Go(settingsPath + "users/edit?name=dana")
	inGroups("qa")
	b.Type("[name=email]", "dana@example.com")
	b.Follow(saveButton)
	b.Wait("[role=alert]", "groups: admins, qa → qa")
	b.Inspect("settings-stale")
	b.Holds("[name=email]", "dana@example.com")
	b.Holds("[name=groups]", "qa")
	b.Follow(saveButton)
	if got, err := s.Engine.Access.Users(ctx, s.Admin); err != nil || got[0].Email != "dana@example.com" || !slices.Equal(got[0].Groups, []string{"qa"}) {
		t.Errorf("got %+v, %v", got, err)
	}

	set := func(value string, sensitive bool) {
		_, err := s.Engine.Spaces.SetParameter(ctx, s.Admin, spaces.ParameterChange{Name: "key", Value: &value, Sensitive: &sensitive})
		webtest.Check(t, err)
	}
	set("plain", false)
	b.Go(settingsPath + "parameters/edit?name=key")
	set("rotated", true)
	b.Type("[name=description]", "for the API")
	b.Follow(saveButton)
	b.Wait("[role=alert]", "value replaced; sensitive: false → true")
	b.Follow(saveButton)
	if got := storedParameter(t, s, "key"); got.Value != "rotated" || !got.Sensitive || got.Description != "for the API" {
		t.Errorf("got %+v", got)
	}
}

func TestHeavy_BrowserReloadingANewTokenKeepsIt(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	webtest.Check(t, errOf(s.Engine.Agents.Create(ctx, s.Admin, agents.Request{Name: "east", Labels: []string{"gpu"}})))
	b := asAdmin(s)
	b.Go(settingsPath + "agents/edit?name=east")
	b.Type("[name=labels]", "")
	b.Follow(saveButton)
	token := webtest.Eval[string](b, `document.querySelector("#secret code").textContent`)
	b.Do(chromedp.Reload())
	b.Wait("h1", "New token for east")
	_, err := s.Engine.Dispatch.Authenticate(ctx, token)
	agents, listErr := s.Engine.Agents.List(ctx, s.Admin)
	if webtest.Check(t, err, listErr); len(agents[0].FixedLabels) > 0 {
		t.Errorf("its labels are %v", agents[0].FixedLabels)
	}
}

func TestHeavy_BrowserTheListOfAgentsIsLiveAroundAnOpenDialog(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	made, err := s.Engine.Agents.Create(ctx, s.Admin, agents.Request{Name: "West"})
	session, sessionErr := s.Engine.Dispatch.Authenticate(ctx, made.Token)
	webtest.Check(t, err, sessionErr)
	b := asAdmin(s)
	b.Go(settingsPath + "agents")
	b.Type("[type=search]", "wES")
	b.Wait(`#results[data-summary="1 agent"] [data-status=offline]`, "")
	b.Click(`[aria-label="Remove: West"]`)

	_, err = session.Announce(ctx, grain.Presence{Process: "p", Agent: "West", MaxRuns: 1, Unconfined: "<b>an old kernel</b>"})
	_, otherErr := s.Engine.Agents.Create(ctx, s.Admin, agents.Request{Name: "Midwest"})
	webtest.Check(t, err, otherErr, s.Engine.Agents.SetLabels(ctx, s.Admin, "West", []string{"gpu"}))
	b.Wait(`#results[data-summary="2 agents"]`, "gpu")
	b.Wait("#results [data-status=online]", "")
	b.Wait(".failure", "<b>an old kernel</b>")
	b.Follow(":popover-open button.primary")
	b.Wait("[role=alert]", "labels: gpu")
	b.Inspect("settings-agents")
}

func TestHeavy_BrowserRemovingAUserListsTheirTokensFirst(t *testing.T) {
	s, ctx := parallelServer(t), t.Context()
	s.AddUser("dana", access.Admin)
	signIn, err := s.Engine.Access.SignIn(ctx, "dana", webtest.Password, "127.0.0.1:1")
	dana, authErr := s.Engine.Access.Authenticate(ctx, signIn.Secret)
	token, tokenErr := s.Engine.Access.CreateToken(ctx, dana.In("default"), access.TokenRequest{Name: "deploy-bot", Role: access.Member})
	webtest.Check(t, err, authErr, tokenErr)

	b := asAdmin(s)
	b.Go(settingsPath + "users")
	b.Follow(`[aria-label="Remove: dana"]`)
	b.Wait(".editor li", "deploy-bot")
	b.Inspect("settings-remove-user")
	b.Follow(saveButton)
	if _, err := s.Engine.Access.Authenticate(ctx, token.Secret); !errors.Is(err, fault.ErrUnknownCaller) {
		t.Errorf("her token gives %v", err)
	}

	b.Go(settingsPath + "tokens")
	b.Click(`[aria-label="Revoke: admin"]`)
	b.Follow(":popover-open button.primary")
	b.Wait("[role=alert]", "lock everybody out")
	b.Go(settingsPath + "audit")
	b.Wait("td", "user_removed")
	b.Inspect("settings-audit")
}
