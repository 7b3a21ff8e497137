package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/envs"
	"github.com/torq-env/torq/engine/teardown"
	"github.com/torq-env/torq/engine/updates"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/web/internal/webtest"
)

const attack = `"><img src=x onerror=alert(1)>`

// demo is an environment that "owner", a developer, has launched.
type demo struct {
	*webtest.Server
	t        *testing.T
	id, path string
}

func launchBlueprint(t *testing.T, blueprint string) demo {
	t.Helper()
	s := webtest.New(t)
	s.Connect("infra", map[string]string{
		"blueprints/it.yaml": "spec_version: 2\ninputs: {text: {default: plain}}\n" + blueprint,
		"module/main.tf":     "variable \"text\" {}\nresource \"terraform_data\" \"it\" {\n  for_each = toset([var.text])\n  input = { (var.text) = var.text }\n}",
	})
	text, err := json.Marshal(attack)
	webtest.Check(t, err)
	return launchDemo(t, s, map[string]json.RawMessage{"text": text})
}

// launchDemo launches the catalog's blueprint "it".
func launchDemo(t *testing.T, s *webtest.Server, inputs map[string]json.RawMessage) demo {
	t.Helper()
	owner := access.Caller{Name: "owner", Space: "default", Roles: map[string]access.Role{"default": access.Developer}}
	env, err := s.Engine.Envs.Launch(t.Context(), owner, envs.Launch{Blueprint: "it", Name: "demo", Inputs: inputs})
	webtest.Check(t, err)
	return demo{Server: s, t: t, id: env.ID, path: "/spaces/default/environments/" + env.ID}
}

// shellGrain takes its command as a YAML scalar.
func shellGrain(name, keys, command string) string {
	return fmt.Sprintf("  %s: {kind: shell, %s spec: {activities: {deploy: {commands: [%q]}}}}\n", name, keys, command)
}

const gatedModule = "grains: {app: {kind: terraform, spec: {source: {path: module}, auto-approve: false, inputs: [{text: << .inputs.text >>}]}}}"

func (l demo) await(status string) envs.Environment {
	l.t.Helper()
	for env := (envs.Environment{}); ; {
		var err error
		env, err = l.Engine.Envs.Watch(l.t.Context(), l.Admin, l.id, env.Sequence, time.Minute)
		if webtest.Check(l.t, err); env.Status == status {
			return env
		} else if env.Status == "failed" || env.Status == "ended" {
			l.t.Fatalf("it is %s, want %s: %+v", env.Status, status, env.Grains)
		}
	}
}

// follow reads a page's stream up to a line that has the text, and returns that much, and the rest.
func (l demo) follow(v *webtest.Visitor, text string) (string, io.Reader) {
	l.t.Helper()
	request, err := http.NewRequestWithContext(l.t.Context(), http.MethodGet, l.URL+l.path+"/events", nil)
	webtest.Check(l.t, err)
	response, err := v.Client.Do(request)
	webtest.Check(l.t, err)
	l.t.Cleanup(func() { response.Body.Close() })
	var read strings.Builder
	lines := bufio.NewReader(response.Body)
	for line := ""; !strings.Contains(line, text); read.WriteString(line) {
		line, err = lines.ReadString('\n')
		webtest.Check(l.t, err)
	}
	return read.String(), lines
}

func TestHostileOutputsAndLogsStayText(t *testing.T) {
	l := launchBlueprint(t, `instructions: {text: << .inputs.text >>}
outputs:
  '<b>name': {value: << .inputs.text >>}
  script: {value: 'javascript:alert(1)', kind: link}
  site: {value: 'https://example.test/a?b=c', kind: link}
  words: {value: 'https://example.test/words', kind: string}
grains:
`+shellGrain("say", `matrix: {of: ['<b>']},`, `printf '\033[31m%s\033]8;;javascript:x\007\revent: done\n' << .inputs.text >>; echo << .inputs.text >> >&2; echo last`))
	l.RunAgent()
	name := l.await("active").Grains[0].Name
	v := l.As("owner", access.Member)
	for _, path := range []string{"", "?grain=" + url.QueryEscape(name), "/log"} {
		v.Get(l.path+path).Is(200).Has(html.EscapeString(attack)).Lacks("<img src=x", "<b>", `href="javascript`, "\x1b")
	}
	v.Get(l.path + "/history").Is(200).Has("say[&lt;b&gt;]").Lacks("<b>")
	v.Get(l.path).Has(`href="https://example.test/a?b=c"`, ">javascript:alert(1)<").Lacks(`href="https://example.test/words"`)
	v.Get("/spaces/default/environments?owner=" + url.QueryEscape(attack)).Is(200).Has("No environment matches").Lacks("<img src=x")
	v.Get(l.path + "?grain=" + url.QueryEscape(attack)).Is(404).Lacks("<img src=x")
	if download := v.Get(l.path + "/log.txt").Is(200).Has(attack).Lacks("\x1b"); !strings.HasPrefix(download.Header.Get("Content-Type"), "text/plain") {
		t.Errorf("the log comes as %s", download.Header.Get("Content-Type"))
	}
	if sent, _ := l.follow(v, "last\n"); strings.Contains(sent, "<img src=x") || strings.Contains(sent, "\nevent: done") ||
		strings.Contains(sent, "/spaces//") {
		t.Errorf("the stream has the log's own markup or event, or a link to nowhere:\n%s", sent)
	}
}

func TestEnvironmentPagesHaveTheAPIsPermissions(t *testing.T) {
	l := launchBlueprint(t, "outputs: {key: {value: open-sesame, sensitive: true}}\ngrains:\n"+shellGrain("app", "", "true"))
	l.RunAgent()
	l.await("active")
	webtest.Check(t, l.Engine.Spaces.Create(t.Context(), l.Admin.In(access.AllSpaces), "other"))
	foreign, err := l.Engine.Access.CreateToken(t.Context(), l.Admin.In("other"), access.TokenRequest{Name: "foreigner", Role: access.Admin})
	webtest.Check(t, err)
	foreigner, owner, developer := l.With(foreign.Secret), l.As("owner", access.Member), l.As("developer", access.Developer)
	for _, path := range []string{"", "/events", "/history", "/log", "/log.txt", "/outputs.json", "/plan?grain=app", "/plan.txt?grain=app"} {
		l.Stranger().Get(l.path + path).Is(303)
		foreigner.Get(l.path + path).Is(403)
		foreigner.Get("/spaces/other/environments/" + l.id + path).Is(404)
	}
	hour := url.Values{"duration": {"1h"}}
	for _, v := range []*webtest.Visitor{l.As("viewer", access.Viewer), l.As("member", access.Member)} {
		v.Get(l.path).Is(200).Lacks("open-sesame", "/reveal", "/extend", `/end"`)
		v.Get(l.path + "/outputs.json").Is(200).Lacks("open-sesame")
		for _, command := range []string{"/extend", "/cancel", "/retry", "/end", "/reveal"} {
			v.Post(l.path+command, hour).Is(403)
		}
	}
	developer.Post(l.path+"/end", nil).Is(403)
	developer.Post(l.path+"/reveal", nil).Is(200).Has("open-sesame", "<strong>developer</strong> revealed")
	owner.Get(l.path).Has("/reveal", "/extend", `/end"`).Lacks("open-sesame", `value="release"`, "/cancel", "/retry")
	owner.Post(l.path+"/end", url.Values{"how": {"release"}}).Is(403)
	owner.Post(l.path+"/end", url.Values{"how": {"gently"}}).Is(400)
	owner.Post(l.path+"/extend", url.Values{"duration": {"soon"}}).Is(400).Has(`role="alert"`, `value="soon"`)
	owner.Post(l.path+"/cancel", nil).Is(409).Has("nothing to cancel")
	owner.Post(l.path+"/extend", hour).Is(303)
	owner.Post(l.path+"/end", nil).Is(303)
	l.await("ended")
	owner.Get(l.path + "/events").Has("event: done")
}

func TestAStreamEndsWithItsSession(t *testing.T) {
	l := launchBlueprint(t, "grains:\n"+shellGrain("app", "", "true"))
	v := l.As("viewer", access.Viewer)
	_, rest := l.follow(v, "Launching")
	v.Post("/logout", nil).Is(303)
	webtest.Check(t, errOf(l.Engine.Envs.Cancel(t.Context(), l.Admin, l.id)))
	if after, err := io.ReadAll(rest); err != nil || strings.Contains(string(after), "event:") {
		t.Errorf("after signing out, got %v: %s", err, after)
	}
}

func TestAnAnswerHoldsForThePlanThatWasRead(t *testing.T) {
	l := launchBlueprint(t, gatedModule)
	l.RunAgent()
	l.await("awaiting_approval")
	plan, member, developer := l.path+"/plan?grain=app", l.As("member", access.Member), l.As("developer", access.Developer)
	digest := regexp.MustCompile(`name="digest" value="(\w+)"`)
	read := developer.Get(plan).Is(200).Has("onerror").Lacks("<img src=x").Find(digest)
	answer := func(verdict, digest string) url.Values {
		return url.Values{"verdict": {verdict}, "digest": {digest}, "comment": {attack}}
	}
	developer.Get("/spaces/default/approvals").Has("Waiting for you", "1 to create")
	member.Get("/spaces/default/approvals").Has("Waiting for somebody else")
	member.Get(plan).Is(200).Has("You cannot approve").Lacks(`name="verdict"`)
	member.Post(plan, answer("approve", read)).Is(403)
	developer.Post(plan, answer("approve", "")).Is(400)
	developer.Post(plan, answer("reject", read)).Is(303)
	developer.Post(plan, answer("approve", read)).Is(409).Has("not awaiting approval")

	l.With(l.Engine.Access.AdminToken()).Post(l.path+"/retry", nil).Is(303)
	waiting := l.await("awaiting_approval").Grains[0].PlanDigest
	developer.Get(l.path + "/plan.txt?grain=app&digest=" + waiting).Is(200).Has("will be created")
	developer.Post(plan, answer("approve", "0"+read)).Is(409).Has("has changed since you opened it", html.EscapeString(attack), waiting)
	developer.Get(plan).Has("Awaiting approval")
	developer.Post(plan, answer("approve", waiting)).Is(303)
	l.await("active")
	developer.Get(l.path).Has("plan " + waiting[:8] + " (")
	developer.Get(l.path+"/history").Has("<strong>owner</strong> launched it", html.EscapeString(attack)).Lacks("<img src=x")
}

func TestARemovalIsNotCalledAPlan(t *testing.T) {
	l := launchBlueprint(t, `grains:
  zones: {kind: shell, spec: {activities: {deploy: {commands: [{name: list, command: 'one=$(echo << .inputs.text >> | cut -c3-5)', outputs: [one]}]}}}}
  web:
    kind: shell
    matrix: {zone: ['<< .grains.zones.outputs.one >>']}
    spec: {activities: {deploy: {commands: ['true']}, destroy: {commands: ['true']}}}
`)
	l.RunAgent()
	l.await("active")
	_, err := l.Engine.Updates.Update(t.Context(), l.Admin, l.id, updates.Update{Inputs: map[string]json.RawMessage{"text": json.RawMessage(`"other"`)}})
	webtest.Check(t, err)
	l.await("awaiting_approval")
	v := l.As("developer", access.Developer)
	v.Get(l.path).Has("needs approval to be destroyed").Lacks("has a plan")
	v.Get("/spaces/default/approvals").Has("The whole grain is to be destroyed")
}

func TestAnEscapeHidesNoCommandFromItsReviewer(t *testing.T) {
	l := launchBlueprint(t, `grains: {app: {kind: shell, spec: {auto-approve: false, activities: {deploy: {commands: ["echo \e]; echo unseen"]}}}}}`)
	l.await("awaiting_approval")
	l.As("developer", access.Developer).Get(l.path + "/plan?grain=app").Is(200).Has("echo ␛]; echo unseen")
}

func TestTheListFiltersAndPages(t *testing.T) {
	l := launchBlueprint(t, "grains:\n"+shellGrain("app", "", "true"))
	webtest.Check(t, l.Records.Write(t.Context(), func(tx *store.Tx) (err error) {
		for i := 0; i < 50 && err == nil; i++ {
			name := fmt.Sprint("it-", i)
			newer := store.Environment{ID: name, Name: name, Space: "default", Blueprint: "it", Owner: "other", CreatedAt: time.Now().Add(time.Minute)}
			err = tx.CreateEnvironment(newer, store.Revision{}, nil, nil)
		}
		return err
	}))
	const list = "/spaces/default/environments"
	v := l.As("owner", access.Viewer)
	older := v.Get(list + "?blueprint=it").Lacks(">demo<").Find(regexp.MustCompile(`rel="next" href="([^"]*blueprint=it[^"]*)"`))
	v.Get(html.UnescapeString(older)).Has(">demo<", "Newest").Lacks("Older")
	v.Get(list+"?mine=1").Has(">demo<", " left").Lacks(">it-")
	v.Get(list + "?status=failed,end_failed").Has("No environment matches")
	v.Get(list + "?status=odd").Is(400)
}

func TestHeavy_BrowserShowsAFailureAmongSixtyGrainsAndAHugeLog(t *testing.T) {
	grains := shellGrain("network", "", "true") + shellGrain("queue", "depends-on: network,", "true") +
		shellGrain("database", "depends-on: network,", `yes "$(printf '%099d' 0)" | head -c 6000000; echo 'Error: the quota is used up' >&2; exit 1`) +
		shellGrain("a-service-with-a-rather-long-name", "depends-on: [queue, database], matrix: {zone: [a, b, c, d, e], size: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]},", "true") +
		shellGrain("dns", "depends-on: [a-service-with-a-rather-long-name, monitor],", "true") +
		"  monitor: {kind: shell, depends-on: network, spec: {auto-approve: false, activities: {deploy: {commands: [echo watching]}}}}\n"
	l := launchBlueprint(t, "grains:\n"+grains)
	b := asAdmin(l.Server)
	b.Go(l.path)
	l.RunAgent()
	b.Wait("#failure pre", "the quota is used up")
	b.Wait(".log", "the quota is used up")
	b.Wait("#failure", "Retry")
	if held := webtest.Eval[int](b, `document.querySelector(".log").textContent.length`); held > 1<<20 {
		t.Errorf("the page holds %d bytes of the log", held)
	}
	b.Inspect("environment-failed")
	b.Follow("#questions .button")
	b.Wait(".given", "echo watching")
	b.Inspect("review-start")
	b.Go(l.path + "/log?grain=database")
	b.Inspect("log")

	v := l.As("viewer", access.Viewer)
	earlier := v.Get(l.path + "?grain=database").Find(regexp.MustCompile(`class="log-earlier" href="([^"]+)">`))
	if page := v.Get(html.UnescapeString(earlier)).Is(200).Has("0000").Lacks("quota"); len(page.Body) > 1<<20 {
		t.Errorf("a page of the log has %d bytes", len(page.Body))
	}
	if whole := v.Get(l.path + "/log.txt?grain=database").Body; strings.Count(whole, strings.Repeat("0", 99)+"\n") != 60_000 {
		t.Errorf("the download has only %d bytes", len(whole))
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestAPrunedLogOrPlanSaysSo(t *testing.T) {
	t.Parallel()
	l := launchBlueprint(t, gatedModule)
	_, err := l.Engine.Teardown.End(t.Context(), l.Admin, l.id, teardown.End{})
	later := time.Now().Add(time.Hour)
	webtest.Check(t, err, l.Records.Prune(t.Context(), later, later))
	const says = "logs and plans of demo are no longer kept"
	v := l.As("reader", access.Viewer)
	v.Get(l.path).Is(http.StatusOK).Has(says).Lacks("log.txt")
	v.Get(l.path + "/log").Is(http.StatusOK).Has(says)
	v.Get(l.path + "/log.txt").Is(http.StatusNotFound).Has(says)
	v.Get(l.path + "/plan?grain=app").Is(http.StatusNotFound).Has(says)
}
