package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
	"github.com/torq-env/torq/grain/tool/tooltest"
)

// These tests run the real Terraform from this process, so that the race detector sees the agent,
// the runner and the stand-in's listener together.

const twoSteps = `
variable "cloud" {}
variable "password" {}
resource "terraform_data" "first" {}
resource "terraform_data" "second" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "cd ${var.cloud}; echo 'with ${var.password}'; touch waiting; while [ -e hold ]; do sleep 0.05; done"
  }
}
output "url" { value = "db://${var.password}" }
`

// newRun queues a run whose second resource waits while the file hold exists in cloud.
func newRun(t *testing.T, server *fakeServer) (a *Agent, cloud string) {
	t.Helper()
	tree, cloud := t.TempDir(), t.TempDir()
	write(t, filepath.Join(tree, "main.tf"), twoSteps)
	write(t, filepath.Join(tree, "hook.sh"), "echo hooked; export HOOKED=1")
	write(t, filepath.Join(cloud, "hold"), "")
	var snapshot bytes.Buffer
	digest, packErr := source.Pack(t.Context(), tree, &snapshot)
	tools, toolsErr := tool.Open(tooltest.ToolsDir(), "conda")
	executable, executableErr := os.Executable()
	if err := errors.Join(packErr, toolsErr, executableErr); err != nil {
		t.Fatal(err)
	}
	if _, err := tools.Ensure(t.Context(), tool.Request{Name: tool.Terraform, Constraints: []string{"1.15.5"}}); err != nil {
		t.Fatal(err)
	}
	server.snapshot = snapshot.Bytes()
	server.queue <- grain.Lease{Token: "token", Run: grain.Run{Instance: "instance", Action: grain.Deploy, Spec: grain.Spec{
		Kind: "terraform", Engine: "terraform", TFVersion: "1.15.5", State: grain.StateAuto, Timeout: time.Hour,
		Source: grain.Source{Snapshot: digest, Path: "."},
		Hooks:  map[string]grain.Hook{terraform.PostPlan: {Script: grain.Source{Snapshot: digest, Path: "hook.sh"}}},
		Inputs: map[string]grain.Value{
			"cloud":    {JSON: json.RawMessage(strconv.Quote(cloud))},
			"password": {JSON: json.RawMessage(`"hunter2"`), Sensitive: true},
		},
	}}}
	a = newAgent(t, server)
	a.Runner = &runner.Runner{Tools: tools, Executable: executable, Environ: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}
	return a, cloud
}

func awaitApply(t *testing.T, cloud string) {
	t.Helper()
	await(t, "the apply", func() bool { return exists(filepath.Join(cloud, "waiting")) })
}

func release(t *testing.T, cloud string) {
	t.Helper()
	if err := os.Remove(filepath.Join(cloud, "hold")); err != nil {
		t.Fatal(err)
	}
}

func TestARunOutlastsFailedCallsAndLostReplies(t *testing.T) {
	t.Parallel()
	server := newFakeServer()
	server.before = func(_ context.Context, _ string, tries int) error { return map[int]error{1: errOutage}[tries] }
	server.after = func(_ context.Context, _ string, tries int) error { return map[int]error{2: errOutage}[tries] }
	a, cloud := newRun(t, server)
	start(t, a)
	await(t, "a state in mid-apply", func() bool { return server.holds("terraform_data.first") })
	release(t, cloud)

	result := server.awaitResult(t)
	if result.Outcome != grain.Succeeded || !result.Outputs["url"].Sensitive || !server.holds("terraform_data.second") {
		t.Errorf("got %+v", result)
	}
	log := server.log()
	if strings.Count(log, "hooked\n") != 1 || strings.Count(log, "Apply complete!") != 1 || strings.Contains(log, "hunter2") {
		t.Errorf("the log is:\n%s", log)
	}
	await(t, "the folder to go", func() bool { return !exists(filepath.Join(a.Dir, "instance")) })
}

func TestAnApplyOutlivesAnOutage(t *testing.T) {
	t.Parallel()
	var down atomic.Bool
	server := newFakeServer()
	server.before = func(context.Context, string, int) error { return map[bool]error{true: errOutage}[down.Load()] }
	a, cloud := newRun(t, server)
	start(t, a)
	awaitApply(t, cloud)
	down.Store(true)
	release(t, cloud)
	await(t, "the result on disk", func() bool {
		folder, err := openFolder(filepath.Join(a.Dir, "instance"))
		return err == nil && folder.Result != nil
	})
	down.Store(false)
	if result := server.awaitResult(t); result.Outcome != grain.Succeeded || !server.holds("terraform_data.second") {
		t.Errorf("got %+v", result)
	}
}

func TestAnInterruptedApplyDeliversItsState(t *testing.T) {
	t.Parallel()
	for cause, want := range map[string]grain.Outcome{
		errCancelled.Error(): grain.Failed, grain.ErrLeaseGone.Error(): grain.Failed, errStopped.Error(): grain.Interrupted,
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			var gone atomic.Bool
			server := newFakeServer()
			server.before = func(_ context.Context, call string, _ int) error {
				return map[bool]error{true: grain.ErrLeaseGone}[call == "Renew" && gone.Load()]
			}
			a, cloud := newRun(t, server)
			stop := start(t, a)
			awaitApply(t, cloud)
			switch cause {
			case errCancelled.Error():
				close(server.cancel)
			case errStopped.Error():
				stop()
			default:
				gone.Store(true)
			}
			result := server.awaitResult(t)
			if result.Outcome != want || !strings.HasPrefix(result.Reason, cause) || len(result.Warnings) > 0 {
				t.Errorf("got %+v", result)
			}
			if log := server.log(); strings.Count(log, "Interrupt received") != 1 || !server.holds("terraform_data.second") {
				t.Errorf("the half-made resource is in the state: %t; the log is:\n%s", server.holds("terraform_data.second"), log)
			}
		})
	}
}

func TestNothingIsAppliedWithoutTheServersWord(t *testing.T) {
	t.Parallel()
	server := newFakeServer()
	server.before = func(_ context.Context, call string, _ int) error {
		return map[string]error{"BeginApply": grain.Refuse("the environment is ending")}[call]
	}
	a, cloud := newRun(t, server)
	stop := start(t, a)
	result := server.awaitResult(t)
	stop()
	if result.Reason != "the environment is ending" || slices.Contains(server.handled, "PutState") || exists(filepath.Join(cloud, "waiting")) {
		t.Errorf("got %+v after %v", result, server.handled)
	}
}
