package agent

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/kinds/terraform"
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
func newRun(t *testing.T) (a *Agent, server *fakeServer, cloud string) {
	t.Helper()
	cloud = filetest.WriteAll(t, t.TempDir(), map[string]string{"hold": ""})
	spec := grain.Spec{TFVersion: "1.15.5", Inputs: map[string]grain.Value{
		"cloud":    {JSON: json.RawMessage(strconv.Quote(cloud))},
		"password": {JSON: json.RawMessage(`"hunter2"`), Sensitive: true},
	}}
	files := map[string]string{"main.tf": twoSteps, terraform.PostPlan: "echo hooked; export HOOKED=1"}
	a, server = newRig(t).prepare(grain.Run{Action: grain.Deploy, Spec: spec}, files)
	return a, server, cloud
}

func awaitApply(t *testing.T, cloud string) {
	t.Helper()
	await(t, "the apply", func() bool { return exists(filepath.Join(cloud, "waiting")) })
}

func TestARunOutlastsFailedCallsAndLostReplies(t *testing.T) {
	t.Parallel()
	a, server, cloud := newRun(t)
	server.before = func(_ context.Context, _ string, tries int) error { return map[int]error{1: errOutage}[tries] }
	server.after = func(_ context.Context, _ string, tries int) error { return map[int]error{2: errOutage}[tries] }
	start(t, a)
	await(t, "a state in mid-apply", func() bool { return server.holds("terraform_data.first") })
	must(t, os.Remove(filepath.Join(cloud, "hold")))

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
	a, server, cloud := newRun(t)
	server.before = func(context.Context, string, int) error { return map[bool]error{true: errOutage}[down.Load()] }
	start(t, a)
	awaitApply(t, cloud)
	down.Store(true)
	must(t, os.Remove(filepath.Join(cloud, "hold")))
	awaitResultOnDisk(t, a)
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
			a, server, cloud := newRun(t)
			server.before = func(_ context.Context, call string, _ int) error {
				return map[bool]error{true: grain.ErrLeaseGone}[call == "Renew" && gone.Load()]
			}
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
	a, server, cloud := newRun(t)
	server.answer("BeginApply", grain.Refuse("the environment is ending"))
	stop := start(t, a)
	result := server.awaitResult(t)
	stop()
	if result.Reason != "the environment is ending" || slices.Contains(server.handled, "PutState") || exists(filepath.Join(cloud, "waiting")) {
		t.Errorf("got %+v after %v", result, server.handled)
	}
}
