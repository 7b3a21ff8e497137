package agent

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestARunThatOnlyPlansCreatesNoWorkspace(t *testing.T) {
	t.Parallel()
	// This backend has workspaces, and forgets them after each command.
	files := map[string]string{"terragrunt.hcl": "", "main.tf": `terraform {
  backend "inmem" {}
}
output "where" { value = "in ${terraform.workspace}" }`}
	b := newRig(t)
	spec := grain.Spec{Kind: "terragrunt", TFVersion: "1.15.5", TGVersion: "1.0.6", Workspace: "staging"}
	result, server := b.run(grain.Run{Action: grain.Preview, Spec: spec}, files)
	if log := server.log(); result.Outcome != grain.Planned || !strings.Contains(log, `"in staging"`) || strings.Contains(log, "creating the workspace") {
		t.Errorf("%+v\n%s", result, log)
	}
	result, _ = b.run(grain.Run{Action: grain.Drift, Spec: spec, Owned: true}, files)
	if !strings.Contains(result.Reason, "the backend has no such workspace") {
		t.Errorf("a workspace that has gone gave %+v", result)
	}
}

func TestABackendsFaultIsTransientButItsLockIsNot(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		method    string
		status    int
		reason    string
		transient bool
	}{
		{http.MethodGet, http.StatusServiceUnavailable, "giving up", true},
		{"LOCK", http.StatusBadGateway, "giving up", true},
		{http.MethodGet, http.StatusForbidden, "auth", false},
		{"LOCK", http.StatusLocked, "already locked", false},
	} {
		backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == c.method {
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, `{"ID": "theirs"}`)
			}
		}))
		t.Cleanup(backend.Close)
		b := newRig(t)
		b.runner.Environ = append(b.runner.Environ, "TF_HTTP_ADDRESS="+backend.URL, "TF_HTTP_LOCK_ADDRESS="+backend.URL, "TF_HTTP_RETRY_MAX=0")
		result, _ := b.run(grain.Run{Action: grain.Deploy, Spec: grain.Spec{TFVersion: "1.15.5"}},
			map[string]string{"main.tf": "terraform {\n  backend \"http\" {}\n}"})
		if reason := strings.Join(strings.Fields(result.Reason), " "); result.Transient != c.transient || !strings.Contains(reason, c.reason) {
			t.Errorf("%s answered with %d gave %+v", c.method, c.status, result)
		}
	}
}
