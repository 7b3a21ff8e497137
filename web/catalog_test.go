package web_test

import (
	"encoding/json"
	"html"
	"log/slog"
	"maps"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/web"
	"github.com/torq-env/torq/web/internal/webtest"
)

const (
	catalogPath = "/spaces/default/catalog"
	shopPath    = "/spaces/default/blueprints/shop"
	oneGrain    = "grains: {app: {kind: terraform, spec: {source: {path: module}}}}\n"
)

var shopFiles = map[string]string{
	"module/main.tf": "",
	"icon.svg":       `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 2 2"><circle cx="1" cy="1" r=".7" fill="teal"/></svg>`,
	"private.txt":    "not for viewers",
	"blueprints/shop.yaml": `spec_version: 2
description: A shop <script>alert(1)</script>
metadata: {display-name: Shop <b>, icon: icon.svg, self-service: true, blueprint-labels: [{key: team, value: <web>}]}
duration: {default: 3h, max: 1d}
instructions:
  text: |
    # Use it
    [guide](https://docs.test/a) [bad](javascript:alert(1)) <javascript:alert(2)> ![chart](https://docs.test/c.png) <img src=x onerror=alert(3)>

    <script>alert(4)</script>
inputs:
  title: {description: Shown <i>above</i> the shop}
  size: {default: s, allowed-values: [s, m]}
  tier: {style: radio, allowed-values: [free, paid]}
  zones: {style: multi-select, default: [a], allowed-values: [a, b, "c,d"]}
  replicas: {type: number, default: 1}
  debug: {type: bool, default: false}
  ports: {default: [80, 443]}
  api key: {sensitive: true, default: the-default-secret}
  runner: {type: agent}
` + oneGrain,
	"blueprints/draft.yaml":  "spec_version: 2\nmetadata: {icon: private.txt}\n" + oneGrain,
	"blueprints/broken.yaml": "spec_version: 2\ngrains: {app: {kind: terrafrom}}\n",
}

func parallelServer(t *testing.T) *webtest.Server {
	t.Parallel()
	return webtest.New(t)
}

func newShop(t *testing.T) *webtest.Server {
	s := parallelServer(t)
	s.Connect("infra", shopFiles)
	return s
}

// shopForm is what a browser sends once the required fields are filled in.
func shopForm(changes url.Values) url.Values {
	form := url.Values{
		"key": {"k"}, "name": {""}, "duration": {"3h"}, "inputs.title": {"Hats"}, "inputs.size": {"s"}, "inputs.tier": {"free"}, "inputs.zones": {"", "a"},
		"inputs.replicas": {"1"}, "inputs.debug": {"false"}, "inputs.ports": {"[80,443]"}, "inputs.api key": {""}, "inputs.runner": {"local"},
	}
	maps.Copy(form, changes)
	return form
}

func liveEnvironments(t *testing.T, s *webtest.Server) []envs.Environment {
	t.Helper()
	page, err := s.Engine.Envs.List(t.Context(), s.Admin, envs.Filter{}, "", 10)
	webtest.Check(t, err)
	return page.Items
}

func TestCatalogFilters(t *testing.T) {
	s := newShop(t)
	s.As("viewer", access.Viewer).Get("/").Is(200).Has("Shop &lt;b&gt;").Lacks("blueprints/draft", "blueprints/broken")
	v := s.As("developer", access.Developer)
	v.Get("/").Is(200).Has("Shop &lt;b&gt;", "team: &lt;web&gt;", "Unpublished", "Broken").Lacks("<script>alert")
	v.Get(catalogPath + "?q=SHOP+terraform").Has("blueprints/shop").Lacks("blueprints/draft")
	v.Get(catalogPath + "?label=" + url.QueryEscape("team: <web>")).Has("blueprints/shop").Lacks("blueprints/draft")
	v.Get(catalogPath + "?kind=shell").Has("No blueprint matches")
}

func TestSamplesInOneClick(t *testing.T) {
	s := parallelServer(t)
	member, admin := s.As("member", access.Member), s.As("owner", access.Admin)
	member.Get("/").Has("Ask an admin").Lacks("Add the samples")
	member.Post(catalogPath+"/samples", nil).Is(403)
	admin.Post(catalogPath+"/samples", nil).Is(303)
	admin.Post(catalogPath+"/samples", nil).Is(303)
	member.Get("/").Lacks("Broken")
	member.Get(catalogPath + "?label=sample").Lacks("Unpublished")
	// Published, it would let a member choose whom the agent logs in as, and where.
	member.Post("/spaces/default/blueprints/provisioned", nil).Is(404)
	for _, name := range []string{"hello", "approval", "composed", "release", "site"} {
		member.Get("/spaces/default/blueprints/" + name + "/icon").Is(200)
		member.Post("/spaces/default/blueprints/"+name, nil).Is(303)
	}
}

func TestIconsAreOnlyPictures(t *testing.T) {
	v := newShop(t).As("developer", access.Developer)
	icon := v.Get(shopPath + "/icon").Is(200).Has("<circle")
	if icon.Header.Get("Content-Type") != "image/svg+xml" || !strings.HasPrefix(icon.Header.Get("Content-Security-Policy"), "sandbox; default-src 'none'") {
		t.Errorf("the icon's headers are %v", icon.Header)
	}
	plain := v.Get("/spaces/default/blueprints/draft/icon").Is(303).Lacks("not for viewers")
	if cache := v.Get(plain.Location()).Is(200).Header.Get("Cache-Control"); !strings.Contains(cache, "immutable") {
		t.Errorf("a static file has Cache-Control %q", cache)
	}
}

func TestBlueprintPage(t *testing.T) {
	s := newShop(t)
	member := s.As("member", access.Member)
	member.Get(shopPath).Is(200).
		Has("<h3>Use it</h3>", `<a href="https://docs.test/a">guide</a>`, `<a href="https://docs.test/c.png">chart</a>`, "Shown &lt;i&gt;", `class="masked"`).
		Lacks("<script>alert", "<img src=x", `href="javascript`, "the-default-secret", "Publishing and limits")
	member.Get("/spaces/default/blueprints/broken").Is(404)
	s.As("developer", access.Developer).Get("/spaces/default/blueprints/broken").Is(200).Has("terrafrom", "cannot be launched").Lacks(`id="launch"`)
	member.Get("/spaces/default/blueprints/none").Is(404)
	viewer := s.As("viewer", access.Viewer)
	viewer.Get(shopPath).Lacks(`id="launch"`)
	viewer.Post(shopPath, shopForm(nil)).Is(403)
}

func TestPublishingAndLimits(t *testing.T) {
	s, draft := newShop(t), "/spaces/default/blueprints/draft"
	member, admin := s.As("member", access.Member), s.As("owner", access.Admin)
	member.Post(draft, nil).Is(404)
	member.Post(draft+"/policy", url.Values{"published": {"true"}}).Is(404)
	member.Post(shopPath+"/policy", url.Values{"published": {"false"}}).Is(403)
	admin.Post(draft+"/policy", url.Values{"published": {"true"}}).Is(303)
	admin.Post(draft+"/policy", url.Values{"max_duration": {"soon"}}).Is(400).Has(`id="policy-max_duration-error"`, `value="soon"`)
	admin.Post(shopPath+"/policy", formOf("default_duration", "2d", "published", "false")).Is(400).Has("is past the longest", "Save and unpublish")
	admin.Post(draft+"/policy", url.Values{"max_environments": {"1"}}).Is(303)
	member.Post(draft, nil).Is(303)
	member.Post(draft, nil).Is(409).Has("limit of live environments")
}

func TestLaunchKeepsWhatWasTyped(t *testing.T) {
	s := newShop(t)
	v := s.As("member", access.Member)
	form := shopForm(url.Values{
		"inputs.title": {""}, "inputs.tier": nil, "inputs.replicas": {`"many"`}, "inputs.size": {"m"}, "inputs.zones": {"", "c,d"},
		"inputs.api key": {"typed-secret"}, "duration": {"2d"},
	})
	refused := v.Post(shopPath, form).Is(400).Lacks("typed-secret").Has(
		`title-error"`, `tier-error"`, `replicas-error"`, `duration-error"`, `value="&#34;many&#34;"`, `value="m" selected`, `value="c,d" checked`, "Kept as you typed it")

	// The title shows whether the secret came through: a value that holds it is masked.
	maps.Copy(form, url.Values{
		"inputs.title": {"typed-secret"}, "inputs.tier": {"paid"}, "inputs.replicas": {"2"}, "duration": {"1h"},
		"inputs.api key": {""}, "kept.inputs.api key": {refused.Find(regexp.MustCompile(`name="kept.inputs.api key" value="([^"]+)"`))},
	})
	s.As("another", access.Member).Post(shopPath, form).Is(400).Has("damaged")
	first, second := v.Post(shopPath, form).Is(303), v.Post(shopPath, form).Is(303)
	all := liveEnvironments(t, s)
	if len(all) != 1 || first.Location() != "/spaces/default/environments/"+all[0].ID || second.Location() != first.Location() {
		t.Fatalf("two clicks led to %s and %s, and launched %d", first.Location(), second.Location(), len(all))
	}
	env, err := s.Engine.Envs.Get(t.Context(), s.Admin, all[0].ID)
	inputs, _ := json.Marshal(env.Inputs)
	webtest.Check(t, err)
	if want := `{"api key":"***","debug":false,"ports":[80,443],"replicas":2,"runner":"local","size":"m","tier":"paid","title":"***","zones":["c,d"]}`; string(inputs) != want {
		t.Errorf("the inputs are %s", inputs)
	}
	form.Set("inputs.size", "s")
	if v.Post(shopPath, form).Is(303).Location() == first.Location() {
		t.Error("a changed form launched nothing new")
	}
}

func TestHeavy_CommandsDoWhatTheFormDoes(t *testing.T) {
	s := newShop(t)
	const title, secret = `it's "$(echo no)" \(1) ` + "`a`\n& *", `s3"cr\et`
	form := shopForm(url.Values{"name": {"my-shop"}, "inputs.title": {title}, "inputs.zones": {"", "b", "c,d"}, "inputs.api key": {"typed-secret"}})
	reply := s.As("member", access.Member).Post(shopPath+"/commands", form).Is(200).Lacks("typed-secret")
	commands := regexp.MustCompile(`data-copy="([^"]*)"`).FindAllStringSubmatch(reply.Body, -1)
	token := s.Token("ci", access.Member)
	shell := func(script string) string {
		command := exec.Command("sh", "-c", html.UnescapeString(script))
		command.Env = []string{"PATH=" + os.Getenv("PATH"), "TORQ_TOKEN=" + token, "INPUT_API_KEY=" + secret}
		said, err := command.Output()
		webtest.Check(t, err)
		return string(said)
	}

	want := []string{
		"env", "start", "shop", "--url", s.URL, "--space", "default", "--repo", "infra", "--name", "my-shop",
		"-i", "title=" + title, "-i", "tier=free", "-i", `zones=["b","c,d"]`, "-i", "api key=" + secret, "",
	}
	if diff := cmp.Diff(want, strings.Split(shell(`torq() { printf '%s\0' "$@"; }; `+commands[0][1]), "\x00")); diff != "" {
		t.Error(diff)
	}

	rest := httptest.NewServer(api.New(s.Engine, api.Process{Log: slog.New(slog.DiscardHandler)}))
	defer rest.Close()
	said := shell(strings.Replace(commands[1][1], s.URL, rest.URL, 1))
	var env struct {
		Name   string
		Inputs struct {
			Title string
			Zones []string
		}
	}
	if json.Unmarshal([]byte(said), &env) != nil || env.Name != "my-shop" || env.Inputs.Title != title || !slices.Equal(env.Inputs.Zones, []string{"b", "c,d"}) {
		t.Errorf("curl was answered %s", said)
	}
}

func TestTheLocalServersCommandNamesNoAddress(t *testing.T) {
	s := newShop(t)
	local := httptest.NewServer(web.New(s.Engine, web.Config{Local: true, Log: slog.New(slog.DiscardHandler)}))
	defer local.Close()
	s.URL = local.URL
	s.As("member", access.Member).Get(shopPath).Is(200).Has("torq env start shop", "--space default").Lacks("--url")
}
