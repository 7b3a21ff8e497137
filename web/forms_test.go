package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/catalog"
	"github.com/torq-env/torq/engine/spaces"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/web/internal/webtest"
)

const (
	itPath       = "/spaces/default/blueprints/it"
	launchButton = "#launch button.primary"
	pemKey       = "-----BEGIN KEY-----\nfirst-line\nsecond-line\n-----END KEY-----"
)

func field(input string) string { return fmt.Sprintf(`[name="inputs.%s"]`, input) }

func asking(inputs string) map[string]string {
	return map[string]string{"blueprints/it.yaml": "spec_version: 2\ninputs: {" + inputs + "}\ngrains:\n" + shellGrain("app", "", "true")}
}

func asAdmin(s *webtest.Server) *webtest.Browser {
	b := s.Browser()
	b.Go(s.Link(s.Engine.Access.AdminToken()))
	return b
}

// launched is the only live environment.
func launched(t *testing.T, s *webtest.Server) demo {
	t.Helper()
	all := liveEnvironments(t, s)
	if len(all) != 1 {
		t.Fatalf("there are %d environments", len(all))
	}
	return demo{Server: s, t: t, id: all[0].ID, path: "/spaces/default/environments/" + all[0].ID}
}

// hasInputs takes names and their JSON, sensitive or not.
func (l demo) hasInputs(pairs ...string) {
	l.t.Helper()
	webtest.Check(l.t, l.Records.Read(l.t.Context(), func(tx *store.Tx) error {
		env, err := tx.Environment(l.id)
		webtest.Check(l.t, err)
		revision, err := tx.Revision(env.ID, env.Revision)
		for i := 0; i < len(pairs); i += 2 {
			if got := string(revision.Inputs[pairs[i]].JSON); got != pairs[i+1] {
				l.t.Errorf("%s is %s, want %s", pairs[i], got, pairs[i+1])
			}
		}
		return err
	}))
}

// update changes an input behind the browser's back.
func (l demo) update(input, value, status string) {
	l.t.Helper()
	text, _ := json.Marshal(value)
	_, err := l.Engine.Updates.Update(l.t.Context(), l.Admin, l.id, updates.Update{Inputs: map[string]json.RawMessage{input: text}, Consent: updates.Consent{Yes: true}})
	webtest.Check(l.t, err)
	l.await(status)
}

func push(t *testing.T, s *webtest.Server, repo *gittest.Repo, files map[string]string) string {
	t.Helper()
	commit := repo.Commit(files)
	webtest.Check(t, errOf(s.Engine.Catalog.SyncRepository(t.Context(), s.Admin, "infra")))
	return commit
}

func TestHeavy_BrowserSavesWhatAFormShows(t *testing.T) {
	s := webtest.New(t)
	s.Connect("infra", asking(`users: {default: [ann, bob]}, tier: {default: {size: small}}, key: {sensitive: true},
  keep: {style: duration, default: 1h}, public: {type: bool, allowed-values: [True, False], default: False},
  `+strings.Repeat("a_very_long_name_", 8)+": {default: x}"))
	s.RunAgent()
	b := asAdmin(s)
	b.Go(itPath)
	b.Holds(field("keep"), "1h")
	b.Holds(field("public")+":checked", "False")
	b.Paste(field("users"), `["ann", cy]`)
	b.Paste(field("tier"), `size: large`)
	b.Paste(field("key"), pemKey+"\n")
	b.Expect(`getComputedStyle(document.querySelector(".masked")).webkitTextSecurity`, "disc")
	b.Inspect("launch-typed")
	b.Follow(launchButton)
	b.Wait(".field-error", "double quotes")
	b.Wait(".field-error", "must begin with")
	b.Expect(`document.documentElement.outerHTML.includes("first-line")`, "false")
	b.Inspect("launch-bad-json")
	b.Paste(field("users"), `["ann", "cy"]`)
	b.Paste(field("tier"), "{\n  \"size\": \"large\"\n}")
	b.Follow(launchButton)
	l := launched(t, s)
	l.hasInputs("users", `["ann","cy"]`, "tier", `{"size":"large"}`, "key", fmt.Sprintf("%q", pemKey), "keep", `"PT1H"`, "public", "false")

	b.Wait("#status", "Active")
	b.Wait("#inputs", "1h")
	b.Click("#inputs summary")
	b.Inspect("environment-inputs")
	b.Follow("#update")
	b.Holds(field("keep"), "1h")
	b.Paste(field("users"), `[]`)
	b.Follow("[value=update]")
	l.await("active")
	l.hasInputs("users", `[]`, "tier", `{"size":"large"}`, "key", fmt.Sprintf("%q", pemKey))
}

func TestHeavy_BrowserRefusesAStaleBlueprintPage(t *testing.T) {
	s := webtest.New(t)
	repo := s.Connect("infra", asking("team: {}, size: {default: small}, note: {default: none}, key: {sensitive: true}"))
	b := asAdmin(s)
	b.Go(itPath)
	b.Type("[name=default_duration]", "3h")
	_, err := s.Engine.Catalog.ChangePolicy(t.Context(), s.Admin, catalog.BlueprintRef{Name: "it"}, catalog.PolicyChange{MaxEnvironments: new(1)})
	webtest.Check(t, err)
	b.Follow("[name=published]")
	b.Wait("[role=alert]", "max_environments: 1")
	b.Holds("[name=default_duration]", "3h")
	b.Holds("[name=max_environments]", "1")
	b.Inspect("limits-stale")
	b.Follow("[name=published]")
	saved, err := s.Engine.Catalog.Blueprint(t.Context(), s.Admin, catalog.BlueprintRef{Name: "it"})
	if webtest.Check(t, err); !saved.Published || saved.MaxEnvironments != 1 || spaces.FormatDurationLimit(saved.DefaultDuration) != "3h" {
		t.Errorf("saved %+v", saved)
	}

	b.Type(field("team"), "blue")
	b.Type(field("note"), "mine")
	b.Type(field("key"), "typed-secret")
	push(t, s, repo, asking("squad: {}, size: {default: large}, note: {default: none}, key: {default: open}"))
	b.Follow(launchButton)
	b.Wait("[role=alert]", `the input "team" is gone; the form had "blue" for it`)
	b.Wait("[role=alert]", `the input "squad" is new`)
	b.Expect(`document.documentElement.outerHTML.includes("typed-secret")`, "false")
	b.Inspect("launch-stale")
	b.Type(field("squad"), "blue")
	b.Follow(launchButton)
	launched(t, s).hasInputs("squad", `"blue"`, "size", `"large"`, "note", `"mine"`, "key", `"open"`)

	b.Go(itPath)
	b.Wait("#full", "limit of live environments (1)")
	b.Lacks("#launch")
	b.Inspect("launch-full")
}

func TestHeavy_BrowserRefusesAStaleChange(t *testing.T) {
	c := launchChanging(t, changingShells)
	b := asAdmin(c.Server)
	b.Go(c.path + "/update")
	b.Type(field("text"), "mine")
	b.Type(field("key"), "typed-secret")
	c.update("size", "large", "active")
	b.Follow("[value=update]")
	b.Wait("[role=alert]", "revision 2: inputs size")
	b.Holds(field("size"), "large")
	b.Inspect("update-stale")
	b.Follow("[value=update]")
	b.Wait("#status", "Active")
	c.hasInputs("size", `"large"`, "text", `"mine"`, "key", `"typed-secret"`)

	// A hidden tab hears nothing, and then catches up under its open dialog.
	const hide = `Object.defineProperty(document, "hidden", {value: %t, configurable: true}), document.dispatchEvent(new Event("visibilitychange"))`
	b.Click("#rollback-1 > button")
	webtest.Eval[bool](b, fmt.Sprintf(hide, true))
	c.update("text", "newer", "active")
	webtest.Eval[bool](b, fmt.Sprintf(hide, false))
	b.Wait("#revisions", "Revision 4")
	b.Follow(":popover-open button.primary")
	b.Wait("[role=alert]", "revision 4: inputs text")
	c.hasInputs("text", `"newer"`)
}

func TestHeavy_BrowserAppliesOnlyTheCommitThatWasShown(t *testing.T) {
	c := launchChanging(t, changingShells)
	withRegion := strings.Replace(changingInputs, "inputs:\n", "inputs:\n  region: {}\n", 1) + changingShells
	shown := push(t, c.Server, c.repo, map[string]string{"blueprints/it.yaml": withRegion})
	b := asAdmin(c.Server)
	b.Go(c.path)
	b.Follow("#newer-commits a")
	long := strings.Repeat("0123456789", 1000)
	b.Type(field("region"), "north")
	b.Paste(field("text"), long)
	b.Follow("[value=dry-run]")
	b.Wait("#inspection[data-done] #commits", shown[:12])

	unseen := c.repo.Commit(map[string]string{"README": "pushed meanwhile"})
	b.Follow("[value=update]")
	b.Wait("[role=alert]", unseen[:12])
	b.Inspect("update-moved")
	if env := c.await("active"); env.Revision != 1 {
		t.Fatalf("it went to revision %d, at %s", env.Revision, env.Commit)
	}
	b.Follow("[value=update]")
	if env := c.await("active"); env.Commit != unseen {
		t.Errorf("it is at %s, want %s", env.Commit, unseen)
	}
	c.hasInputs("region", `"north"`, "text", `"`+long+`"`)

	// An input that only the update's own sync brings to light gets its field too.
	b.Go(c.path + "/update?latest=true")
	c.repo.Commit(map[string]string{"blueprints/it.yaml": strings.Replace(withRegion, "inputs:\n", "inputs:\n  zone: {}\n", 1)})
	b.Follow("[value=update]")
	b.Wait("[role=alert]", `the input "zone" is new`)
	b.Type(field("zone"), "a")
	b.Follow("[value=update]")
	c.hasInputs("zone", `"a"`)
}

func TestHeavy_BrowserBehindAProxyLosesNoForm(t *testing.T) {
	s := webtest.NewBehindProxy(t)
	s.AddUser("operator", access.Admin)
	s.Connect("infra", asking("team: {}, key: {sensitive: true}"))
	b := s.Browser()
	b.Go(itPath)
	b.Type("[name=user]", "operator")
	b.Type("[name=password]", webtest.Password)
	b.Follow("main button")
	b.Wait("#commands", "--url "+s.URL)

	b.Type(field("team"), "blue")
	b.Paste(field("key"), pemKey)
	_, err := s.Engine.Access.ChangeUser(t.Context(), s.Admin.In(access.AllSpaces), "operator", access.UserChange{Password: new(webtest.Password + "!")})
	webtest.Check(t, err)
	b.Type("#launch [name=name]", "kept")
	b.Wait("#commands", "Your sign-in has ended")
	b.Follow(launchButton)
	b.Follow("main button")
	b.Wait("h1", "Your sign-in had ended")
	b.Expect(`document.documentElement.outerHTML.includes("first-line")`, "false")
	b.Inspect("form-held")
	signInElsewhere(b, s)
	b.Follow("main button")
	l := launched(t, s)
	l.hasInputs("team", `"blue"`, "key", fmt.Sprintf("%q", pemKey))

	// The stream gets through the proxy's buffers.
	b.Wait("#status", "Launching")
	s.RunAgent()
	b.Wait("#status", "Active")

	b.Click("#extend > button")
	b.Type("[name=duration]", "soon")
	b.Follow("#extend .primary")
	b.Wait("[role=alert]", "is not a duration")
	b.Expect("location.pathname", l.path)
	b.Follow(`.sections a[href$="/approvals"]`)
	b.Do(chromedp.NavigateBack())
	b.Wait("h1", "kept")
	b.Lacks("[role=alert]")
	b.Go(l.path + "/extend")
	b.Wait("h1", "kept")

	// A page that shows a secret once makes no other when it is reloaded.
	b.Go(settingsPath + "tokens/new")
	b.Type("[name=name]", "ci")
	b.Follow(".editor button.primary")
	b.Wait("#secret", access.TokenPrefix)
	b.Do(chromedp.Reload())
	b.Holds("[name=name]", "")
	b.Lacks("#secret, [role=alert]")
}

// signInElsewhere gives the browser a new session, as another of its tabs would.
func signInElsewhere(b *webtest.Browser, s *webtest.Server) {
	link := s.Link(s.Engine.Access.AdminToken())
	webtest.Eval[bool](b, fmt.Sprintf(`fetch(%q).then(reply => reply.text())
		.then(page => fetch(%[1]q, {method: "POST", body: new URLSearchParams({csrf: page.match(/name="csrf" value="(\w+)"/)[1]})})).then(reply => reply.ok)`, link))
}

func TestAHeldFormIsGoodForOneBrowserAndOneAddress(t *testing.T) {
	s := newShop(t)
	own, foreign := http.Header{"Origin": {s.URL}}, http.Header{"Origin": {"http://elsewhere.test"}}
	form := shopForm(formOf("csrf", "of-the-last-session", "inputs.api key", "typed-secret"))
	v := s.Stranger()
	v.Send(http.MethodPost, shopPath, form, foreign).Is(303)
	v.Send(http.MethodPost, shopPath, form, nil).Is(303)
	sealed := regexp.MustCompile(`name="held" value="([^"]+)"`)
	held := formOf("held", v.Send(http.MethodPost, shopPath, form, own).Is(401).Lacks("typed-secret").Find(sealed))

	v.Open(s.Link(s.Token("member", access.Member))).Is(303)
	v.Send(http.MethodPost, shopPath, form, own).Is(403).Has("signed in as <strong>member", "Send the form again")
	v.Send(http.MethodPost, shopPath, held, foreign).Is(403)
	v.Send(http.MethodPost, shopPath, held, nil).Is(403)
	v.Send(http.MethodPost, shopPath+"/commands", held, own).Is(403)
	s.As("another", access.Member).Send(http.MethodPost, shopPath, held, own).Is(403)
	if all := liveEnvironments(t, s); len(all) > 0 {
		t.Fatal("a form that was refused has launched")
	}
	v.Send(http.MethodPost, shopPath, held, own).Is(303)
	launched(t, s).hasInputs("title", `"Hats"`, "api key", `"typed-secret"`)
}
