package api_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gittest"
)

// conditional is asAdmin with an If-Match, unless that is empty. It returns the reply's ETag too.
func (f *fixture) conditional(ifMatch, method, path, body string) (response, string) {
	f.t.Helper()
	headers := []string{"Authorization", "Bearer " + f.engine.Access.AdminToken()}
	if ifMatch != "" {
		headers = append(headers, "If-Match", ifMatch)
	}
	reply := f.do(method, "/api/v1"+path, body, headers...) //nolint:bodyclose // read does
	return f.read(reply), reply.Header.Get("ETag")
}

func TestAStaleEditIsRefusedAndSaysWhatChanged(t *testing.T) {
	f := newFixture(t)
	ctx, repo := t.Context(), gittest.New(t)
	repo.Commit(map[string]string{"blueprints/web.yaml": gated})
	repo.Git("branch", "next")
	_, repoErr := f.client.AddRepository(ctx, wire.RepositoryRequest{Name: "it", URL: "file://" + repo.Dir})
	_, agentErr := f.client.CreateAgent(ctx, wire.AgentRequest{Name: "it"})
	_, userErr := f.client.CreateUser(ctx, wire.UserRequest{Name: "it", Password: "open-sesame"})
	_, paramErr := f.client.SetParameter(ctx, "it", wire.ParameterRequest{Value: "0"})
	_, accountErr := f.client.SetAccountParameter(ctx, "it", wire.ParameterRequest{Value: "0"})
	_, credentialErr := f.client.SetCredential(ctx, "it", wire.CredentialRequest{Type: "generic", Values: map[string]string{"A": "0"}})
	check(t, repoErr, agentErr, userErr, paramErr, accountErr, credentialErr)
	const space = "/spaces/default/"
	for _, c := range []struct{ method, path, first, second, says string }{
		{"PATCH", space + "blueprints/web", `{"max_duration":"1d"}`, `{"published":true}`, "max_duration: 1d"},
		{"PATCH", space + "repositories/it", `{"branch":"next"}`, `{"clear":["branch"]}`, "branch: next"},
		{"PATCH", space + "agents/it", `{"labels":["gpu"]}`, `{"labels":[]}`, "labels: gpu"},
		{"PUT", space + "parameters/it", `{"value":"marker"}`, `{"value":"2"}`, "value replaced"},
		{"PUT", "/parameters/it", `{"value":"marker"}`, `{"value":"2"}`, "value replaced"},
		{"PUT", space + "credentials/it", `{"type":"generic","values":{"B":"marker"},"keep":["A"]}`, `{"type":"generic","values":{"A":"2"}}`, "set: B set"},
		{"PATCH", space + "limits", `{"max_per_owner":2}`, `{"max_per_owner":0}`, "max_per_owner: 2"},
		{"PATCH", space + "grants", `{"user":"it","role":"viewer"}`, `{"user":"it","role":"admin"}`, "role granted, it: viewer"},
		{"PATCH", "/users/it", `{"groups":["qa"]}`, `{"groups":["ops"]}`, "groups: qa"},
	} {
		_, old := f.conditional("", http.MethodGet, c.path, "")
		first, saved := f.conditional(old, c.method, c.path, c.first)
		before, present := f.conditional("", http.MethodGet, c.path, "")
		if old == "" || present == old || first.status > http.StatusNoContent || first.status == http.StatusOK && (saved != present || !strings.Contains(first.body, `"etag":"\`+saved[:len(saved)-1])) {
			t.Errorf("%s went from %s to %s and %s: %+v", c.path, old, saved, present, first)
		}
		stale, _ := f.conditional(old, c.method, c.path, c.second)
		if stale.status != http.StatusPreconditionFailed || !strings.Contains(stale.body, c.says) || strings.Contains(stale.body, "marker") {
			t.Errorf("a stale edit of %s: %+v", c.path, stale)
		}
		if removal, _ := f.conditional(old, http.MethodDelete, c.path, ""); strings.HasSuffix(c.path, "/it") && removal.status != http.StatusPreconditionFailed {
			t.Errorf("a stale removal of %s: %+v", c.path, removal)
		}
		if after, _ := f.conditional("", http.MethodGet, c.path, ""); after != before {
			t.Errorf("%s was %+v, and is %+v", c.path, before, after)
		}
		for _, ifMatch := range []string{"W/" + present, "*", ""} {
			if fresh, _ := f.conditional(ifMatch, c.method, c.path, c.second); fresh.status > http.StatusNoContent {
				t.Errorf("%s with If-Match %q: %+v", c.path, ifMatch, fresh)
			}
		}
	}
	_, err := f.client.SetParameter(client.IfMatch(ctx, `"1"`), "it", wire.ParameterRequest{})
	if refusal, _ := errors.AsType[*client.Error](err); refusal == nil || refusal.Status != http.StatusPreconditionFailed {
		t.Errorf("the Go client got %v", err)
	}
	if bare, _ := f.conditional("3", http.MethodPatch, space+"limits", "{}"); bare.status != http.StatusBadRequest || !strings.Contains(bare.body, "with its quotes") {
		t.Errorf("got %+v", bare)
	}
}

func TestAnEnvironmentsTagIsItsIDAndRevision(t *testing.T) {
	f := newFixture(t)
	ctx, agent, path := t.Context(), f.engine.Dispatch.LocalSession(), environments+"/demo"
	ended := f.start("demo", nil)
	f.asAdmin(http.MethodDelete, path, "")
	id := f.start("demo", nil).ID
	if namesake, _ := f.conditional(ended.ETag, http.MethodDelete, path, ""); namesake.status != http.StatusPreconditionFailed {
		t.Fatalf("the tag of an earlier environment of the name: %+v", namesake)
	}
	lease, err := agent.Claim(ctx, "request")
	check(t, err, agent.Finish(ctx, lease.Token, grain.Result{Outcome: grain.Failed}))
	_, old := f.conditional("", http.MethodGet, path, "")
	if updated, tag := f.conditional(old, http.MethodPost, path+"/update", `{"inputs":{"count":2}}`); old != `"`+id+`.1"` || tag != `"`+id+`.2"` {
		t.Fatalf("from %s to %s: %+v", old, tag, updated)
	}
	for verb, body := range map[string]string{"update": "{}", "rollback": `{"to":1}`, "extend": `{"duration":"1h"}`, "end": "{}"} {
		if stale, _ := f.conditional(old, http.MethodPost, path+"/"+verb, body); stale.status != http.StatusPreconditionFailed || !strings.Contains(stale.body, "revision 2: ") {
			t.Errorf("a stale %s: %+v", verb, stale)
		}
	}
}
