package agent

import (
	"bytes"
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

// rig carries out one run after another on one agent's folder, each with a server of its own.
type rig struct {
	t      testing.TB
	dir    string
	runner *runner.Runner
	// state is what the next run's server has stored.
	state []byte
}

func newRig(t testing.TB) *rig {
	t.Helper()
	tools, toolsErr := tool.Open(tooltest.ToolsDir(), "conda")
	executable, executableErr := os.Executable()
	if err := errors.Join(toolsErr, executableErr); err != nil {
		t.Fatal(err)
	}
	environ := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	return &rig{t: t, dir: t.TempDir(), runner: &runner.Runner{Tools: tools, Executable: executable, Environ: environ}}
}

// run carries out order on a snapshot of files.
func (b *rig) run(order grain.Run, files map[string]string) (grain.Result, *fakeServer) {
	b.t.Helper()
	order, server := b.serve(order, files)
	server.queue <- grain.Lease{Token: "token", Run: order}
	a := newAgent(b.t, server)
	a.Dir, a.Runner = b.dir, b.runner
	stop := start(b.t, a)
	result := server.awaitResult(b.t)
	stop()
	return result, server
}

// serve completes an order, and returns a server that has its snapshot.
func (b *rig) serve(order grain.Run, files map[string]string) (grain.Run, *fakeServer) {
	b.t.Helper()
	tree := b.t.TempDir()
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(filepath.Join(tree, name)), 0o755); err != nil {
			b.t.Fatal(err)
		}
		write(b.t, filepath.Join(tree, name), text)
	}
	var snapshot bytes.Buffer
	digest, err := source.Pack(b.t.Context(), tree, &snapshot)
	if err != nil {
		b.t.Fatal(err)
	}
	spec := &order.Spec
	order.Instance, spec.Source.Snapshot, spec.Source.Path = "instance", digest, cmp.Or(spec.Source.Path, ".")
	spec.Kind, spec.Engine, spec.State, spec.Timeout = cmp.Or(spec.Kind, "terraform"), "terraform", grain.StateAuto, time.Hour
	spec.Hooks = map[string]grain.Hook{}
	for _, name := range []string{terraform.PreInit, terraform.PostPlan, terraform.PreDestroy} {
		if files[name] != "" {
			spec.Hooks[name] = grain.Hook{Script: grain.Source{Snapshot: digest, Path: name}}
		}
	}
	server := newFakeServer()
	server.snapshot, server.stored = snapshot.Bytes(), b.state
	return order, server
}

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
	b := newRig(t)
	spec := grain.Spec{Kind: "terragrunt", TFVersion: "1.15.5", TGVersion: "1.0.6"}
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
