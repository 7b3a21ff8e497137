package agent

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestAPlanIsSavedAndMasked(t *testing.T) {
	t.Parallel()
	// Only the JSON plan tells that the word is a secret, and Terraform does not hide what a command reads from a file.
	const module = `variable "word" { sensitive = true }
resource "terraform_data" "it" {
  input = var.word
  provisioner "local-exec" { command = "echo the word is $(cat word)" }
}
output "nothing" { value = null }`
	result, server := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: grain.Spec{Kind: "terragrunt", TGVersion: "1.0.6", TFVersion: "1.15.5"}},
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
	result, server := newRig(t).run(grain.Run{Action: grain.Deploy, Spec: grain.Spec{Kind: "terragrunt", TGVersion: "1.0.6", TFVersion: "1.15.5"}},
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
	b := newRig(t)
	order, server := b.serve(grain.Run{Action: grain.Deploy, Spec: grain.Spec{TFVersion: "1.15.5"}}, map[string]string{"main.tf": `resource "terraform_data" "it" {}`})
	var down atomic.Bool
	server.before = func(_ context.Context, call string, _ int) error {
		return map[bool]error{true: errOutage}[down.Load() && call == "Finish"]
	}
	down.Store(true)
	server.queue <- grain.Lease{Token: "token", Run: order}
	a := newAgent(t, server)
	a.Runner = b.runner
	start(t, a)
	await(t, "the result on disk", func() bool {
		folder, err := openFolder(filepath.Join(a.Dir, "instance"))
		return err == nil && folder.Result != nil
	})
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
