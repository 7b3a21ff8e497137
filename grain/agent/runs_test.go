package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

// rig executes one run after another on one agent's folder, each with a server of its own.
type rig struct {
	t      testing.TB
	dir    string
	runner *runner.Runner
	// state is what the next run's server has stored.
	state []byte
}

func newRig(t testing.TB) *rig {
	t.Helper()
	tools, err := tool.Open(tooltest.ToolsDir(), "conda")
	must(t, err)
	executable, err := os.Executable()
	must(t, err)
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return &rig{t: t, dir: t.TempDir(), runner: &runner.Runner{Tools: tools, Executable: executable, Environ: environ}}
}

// run executes order on a snapshot of files.
func (b *rig) run(order grain.Run, files map[string]string) (grain.Result, *fakeServer) {
	b.t.Helper()
	a, server := b.prepare(order, files)
	defer start(b.t, a)()
	return server.awaitResult(b.t), server
}

// prepare completes an order, and queues it on a server that has its snapshot. A file with a hook's name is that hook.
func (b *rig) prepare(order grain.Run, files map[string]string) (*Agent, *fakeServer) {
	b.t.Helper()
	var snapshot bytes.Buffer
	digest, err := source.Pack(b.t.Context(), filetest.WriteAll(b.t, b.t.TempDir(), files), &snapshot)
	must(b.t, err)
	spec := &order.Spec
	order.Instance, spec.Source.Snapshot, spec.Source.Path = "instance", digest, cmp.Or(spec.Source.Path, ".")
	spec.Kind, spec.Engine, spec.State, spec.Timeout = cmp.Or(spec.Kind, "terraform"), "terraform", grain.StateAuto, time.Hour
	spec.Hooks = map[string]grain.Hook{}
	for _, name := range []string{terraform.PreInit, terraform.PostPlan, terraform.PreDestroy} {
		if files[name] != "" {
			spec.Hooks[name] = grain.Hook{Script: grain.Source{Snapshot: digest, Path: name}}
		}
	}
	// A run's own variables may not be enough for a download.
	for name, version := range map[tool.Name]string{tool.Terraform: spec.TFVersion, tool.Terragrunt: spec.TGVersion} {
		if version != "" {
			_, err := b.runner.Tools.Ensure(b.t.Context(), tool.Request{Name: name, Constraints: []string{version}})
			must(b.t, err)
		}
	}
	server := newFakeServer()
	server.snapshot, server.stored = snapshot.Bytes(), b.state
	server.queue <- grain.Lease{Token: "token", Run: order}
	a := newAgent(b.t, server)
	a.Dir, a.Runner = b.dir, b.runner
	return a, server
}

// terragrunt is a unit with the newest tools.
var terragrunt = grain.Spec{Kind: "terragrunt", TGVersion: "1.0.6", TFVersion: "1.15.5"}

func TestSomeRunsOnlyPlan(t *testing.T) {
	t.Parallel()
	files := func(size string) map[string]string {
		return map[string]string{
			"terragrunt.hcl": `inputs = { dir = get_terragrunt_dir() }`,
			"main.tf": `variable "dir" {}
resource "terraform_data" "it" { input = [var.dir, abspath(path.module), ` + size + `] }
output "nothing" { value = null }`,
			terraform.PreInit: `echo "hook:init-$TORQ_PHASE"`, terraform.PostPlan: "echo hook:planned", terraform.PreDestroy: "echo hook:destroy",
		}
	}
	b, spec := newRig(t), terragrunt
	result, server := b.run(grain.Run{Action: grain.Deploy, Spec: spec}, files("1"))
	if result.Outcome != grain.Succeeded {
		t.Fatalf("got %+v", result)
	}
	b.state, spec.Gated = server.states[len(server.states)-1], true
	for _, test := range []struct {
		action              grain.Action
		size, change, hooks string
	}{
		{grain.Drift, "1", "", "init-drift"},
		{grain.Preview, "2", "update", "init-plan planned"},
		{grain.PreviewDestroy, "1", "destroy", "init-plan"},
	} {
		result, server := b.run(grain.Run{Action: test.action, Owned: true, Spec: spec}, files(test.size))
		var want grain.Changes
		if test.change != "" {
			want = grain.Changes{{Action: test.change, Address: "terraform_data.it"}}
		}
		if result.Outcome != grain.Planned || !slices.Equal(server.plan.Changes, want) || server.plan.Text == "" || server.plan.Bundle != nil {
			t.Errorf("%s: got %+v, with the changes %v", test.action, result, server.plan.Changes)
		}
		if calls := server.handled; !slices.Contains(calls, "ClaimState") || slices.Contains(calls, "BeginApply") || slices.Contains(calls, "PutState") {
			t.Errorf("%s called %v", test.action, calls)
		}
		var hooks []string
		for word := range strings.FieldsSeq(server.log()) {
			if hook, ok := strings.CutPrefix(word, "hook:"); ok {
				hooks = append(hooks, hook)
			}
		}
		if got := strings.Join(hooks, " "); got != test.hooks {
			t.Errorf("%s ran the hooks %q, want %q", test.action, got, test.hooks)
		}
	}
}

func TestHeavy_ARecordedVersionYieldsOnlyToAnUpdate(t *testing.T) {
	t.Parallel()
	files := map[string]string{"main.tf": `terraform { required_version = "1.15.5" }`}
	for action, want := range map[grain.Action]grain.Outcome{grain.Deploy: grain.Succeeded, grain.Drift: grain.Failed} {
		result, _ := newRig(t).run(grain.Run{Action: action, Tools: grain.Tools{Terraform: "1.5.7"}}, files)
		if result.Outcome != want {
			t.Errorf("%s: got %+v", action, result)
		}
	}
}

func TestAPlanIsSavedAndMasked(t *testing.T) {
	t.Parallel()
	// Only the JSON plan tells that the word is a secret, and Terraform does not hide what a command reads from a file.
	const module = `variable "word" { sensitive = true }
resource "terraform_data" "it" {
  input = var.word
  provisioner "local-exec" { command = "echo the word is $(cat word)" }
}
output "nothing" { value = null }`
	result, server := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: terragrunt},
		map[string]string{"main.tf": module, "word": "hunter2", "terragrunt.hcl": `inputs = { word = "hunter2" }`})
	log, want := server.log(), grain.Change{Action: "create", Address: "terraform_data.it"}
	if result.Outcome != grain.Succeeded || len(result.Warnings) > 0 || string(result.Outputs["nothing"].Value) != "null" {
		t.Errorf("got %+v", result)
	}
	if !strings.Contains(log, "the word is ***") || strings.Contains(log, "hunter2") {
		t.Errorf("the log is:\n%s", log)
	}
	if plan := server.plan; !slices.Contains(plan.Changes, want) || !json.Valid(plan.JSON) || strings.Contains(string(plan.JSON), "hunter2") {
		t.Errorf("it saved %+v", plan)
	}
}

func TestAnApplyGetsItsEphemeralInputsAnew(t *testing.T) {
	t.Parallel()
	seen := filepath.Join(t.TempDir(), "seen")
	result, server := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: terragrunt},
		map[string]string{
			"terragrunt.hcl": `inputs = { token = run_cmd("sh", "-c", "test -f ../plan.tfplan && echo fresh || echo used") }`,
			"main.tf": `variable "token" { ephemeral = true }
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo ${var.token} > ` + seen + `" }
}`,
		})
	if token, _ := os.ReadFile(seen); result.Outcome != grain.Succeeded || string(token) != "fresh\n" {
		t.Errorf("the apply had %q, and ended in %+v, with the log:\n%s", token, result, server.log())
	}
}

func TestTheWholePlanIsSavedBeforeTheApply(t *testing.T) {
	t.Parallel()
	files := map[string]string{"main.tf": `resource "terraform_data" "it" {}`}
	a, server := newRig(t).prepare(grain.Run{Action: grain.Deploy, Spec: grain.Spec{TFVersion: "1.15.5"}}, files)
	var down atomic.Bool
	server.before = func(_ context.Context, call string, _ int) error {
		return map[bool]error{true: errOutage}[down.Load() && call == "Finish"]
	}
	down.Store(true)
	start(t, a)
	awaitResultOnDisk(t, a)
	server.mu.Lock()
	plan, calls := server.plan, slices.Clone(server.handled)
	server.mu.Unlock()
	if len(plan.Changes) != 1 || plan.Text == "" || !strings.Contains(string(plan.JSON), "resource_changes") ||
		slices.Index(calls, "SavePlan") > slices.Index(calls, "BeginApply") {
		t.Errorf("after %v, the server has %+v", calls, plan)
	}
	down.Store(false)
	server.awaitResult(t)
}

func TestARunThatOnlyPlansCreatesNoWorkspace(t *testing.T) {
	t.Parallel()
	// This backend has workspaces, and forgets them after each command.
	files := map[string]string{"terragrunt.hcl": "", "main.tf": `terraform {
  backend "inmem" {}
}
output "where" { value = "in ${terraform.workspace}" }`}
	b, spec := newRig(t), terragrunt
	spec.Workspace = "staging"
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
