package torque_test

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/torq-env/torq/api"
	"github.com/torq-env/torq/engine"
	"github.com/torq-env/torq/engine/access"
	"github.com/torq-env/torq/engine/dispatch"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/store"
	"github.com/torq-env/torq/store/storetest"
)

const (
	space = "/api/spaces/default"
	web   = `spec_version: 2
description: A web site
inputs: {size: {default: s, allowed-values: [s, l]}, password: {sensitive: true, default: open-sesame}}
outputs: {url: {value: 'http://<< .environmentName >>.test/<< .inputs.size >>', kind: link}}
grains: {app: {kind: terraform, spec: {source: {path: module}, inputs: [{size: '<< .inputs.size >>'}]}}}`
)

func TestMain(m *testing.M) { storetest.Main(m) }

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// client calls a real engine, on which no agent runs unless the test plays one.
type client struct {
	t          *testing.T
	engine     *engine.Engine
	admin      access.Caller
	url, token string
	// repo is the fields of a request that connect a repository.
	repo string
}

func newClient(t *testing.T) client {
	t.Parallel()
	log := slog.New(slog.DiscardHandler)
	records, err := store.Open(t.Context(), storetest.Address(t), make([]byte, store.KeySize))
	check(t, err)
	t.Cleanup(func() { records.Close() })
	environments, err := engine.New(t.Context(), records, engine.Config{Mirrors: t.TempDir(), Log: log})
	check(t, err)
	admin, err := environments.Access.Authenticate(t.Context(), environments.Access.AdminToken())
	check(t, err)
	server := httptest.NewServer(api.New(environments, api.Process{Log: log}))
	t.Cleanup(server.Close)
	repo := gittest.New(t)
	repo.Commit(map[string]string{"blueprints/web.yaml": web, "module/main.tf": `variable "size" {}`})
	remote := gittest.ServeHTTP(t).Remote(repo)
	connection := fmt.Sprintf(`"repository_url": %q, "access_token": %q`, remote.URL, remote.Token)
	return client{t: t, engine: environments, admin: admin.In("default"), url: server.URL, token: environments.Access.AdminToken(), repo: connection}
}

// withCatalog has the blueprint web published in the default space.
func withCatalog(t *testing.T) client {
	c := newClient(t)
	c.call(200, "POST "+space+"/repositories", `{"repository_name": "infra", `+c.repo+`}`)
	c.call(200, "POST "+space+"/catalog", `{"blueprint_name": "web"}`)
	return c
}

// as returns the client of a new token.
func (c client) as(name string, role access.Role) client {
	token, err := c.engine.Access.CreateToken(c.t.Context(), c.admin, access.TokenRequest{Name: name, Role: role})
	check(c.t, err)
	c.token = token.Secret
	return c
}

type answer struct {
	t    *testing.T
	body string
}

// call sends "METHOD /path", and demands the status.
func (c client) call(status int, route string, body ...string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, strings.NewReader(strings.Join(body, "")))
	check(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := http.DefaultClient.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(c.t, err)
	if response.StatusCode != status {
		c.t.Fatalf("%s: got %d, want %d: %s", route, response.StatusCode, status, text)
	}
	return answer{t: c.t, body: string(text)}
}

// start returns the new environment's path.
func (c client) start(in, body string) string {
	c.t.Helper()
	// The Terraform provider takes nothing but strings.
	var started map[string]string
	check(c.t, json.Unmarshal([]byte(c.call(202, "POST "+in+"/environments", body).body), &started))
	return in + "/environments/" + started["id"]
}

// at returns the JSON at a path of keys and indexes, or "" if there is none.
func (a answer) at(path string) string {
	value := json.RawMessage(a.body)
	for step := range strings.SplitSeq(path, ".") {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		if i, err := strconv.Atoi(step); err == nil && json.Unmarshal(value, &list) == nil && i < len(list) {
			value = list[i]
		} else if step != "" {
			_ = json.Unmarshal(value, &object)
			value = object[step]
		}
	}
	return string(value)
}

func (a answer) text(path string) string { return strings.Trim(a.at(path), `"`) }

// has checks pairs of a path and its JSON, where strings need no quotes.
func (a answer) has(pairs ...string) answer {
	a.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if got := a.at(pairs[i]); got != pairs[i+1] && got != strconv.Quote(pairs[i+1]) || got == "" {
			a.t.Errorf("%s is %s, want %s", pairs[i], got, pairs[i+1])
		}
	}
	return a
}

func (a answer) says(part string) {
	a.t.Helper()
	if got := a.text("errors.0.message"); !strings.Contains(got, part) || a.text("errors.0.code") == "" || a.text("errors.0.name") == "" {
		a.t.Errorf("got %s, want an error that says %q", a.body, part)
	}
}

// run plays the agent of the next run.
func (c client) run(outcome grain.Outcome) {
	c.t.Helper()
	ctx, agent := c.t.Context(), c.engine.Dispatch.LocalSession()
	lease, err := agent.Claim(ctx, rand.Text())
	check(c.t, err)
	result := grain.Result{Outcome: outcome, Reason: "out of quota"}
	if outcome == grain.Succeeded {
		result.Reason = ""
		c.apply(agent, lease.Token)
	}
	check(c.t, agent.AppendLog(ctx, lease.Token, []grain.LogChunk{{Stream: grain.Stdout, Text: "working\n"}}), agent.Finish(ctx, lease.Token, result))
}

func (c client) apply(agent *dispatch.Session, lease string) {
	c.t.Helper()
	ctx, state := c.t.Context(), grain.State{Lineage: rand.Text()}
	claim := grain.StateClaim{Backend: grain.Backend{Type: grain.ManagedBackend}}
	stored, err := agent.State(ctx, lease)
	if stored != nil {
		state, err = grain.ReadState(stored)
		claim.Lineage, claim.Serial = state.Lineage, state.Serial
	}
	next := fmt.Appendf(nil, `{"version": 4, "lineage": %q, "serial": %d, "resources": []}`, state.Lineage, state.Serial+1)
	check(c.t, err, agent.ClaimState(ctx, lease, claim), agent.BeginApply(ctx, lease, grain.Intent{}), agent.PutState(ctx, lease, next))
}
