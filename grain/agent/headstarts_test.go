package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/torq-env/torq/grain"
)

const (
	prepared   = "prepared while it waited"
	wordModule = `variable "word" {}
resource "terraform_data" "it" { input = var.word }
output "word" { value = terraform_data.it.output }`
)

// relay is an agent that was given the draft of an order, along with a shell run of one command.
type relay struct {
	t      *testing.T
	server *fakeServer
	order  grain.Run
	folder string
	agent  *Agent
	stop   func()
}

func newRelay(t *testing.T, before string, spec grain.Spec, files map[string]string) relay {
	t.Helper()
	b := newRig(t)
	spec.TFVersion, spec.Inputs = "1.15.5", map[string]grain.Value{"word": {JSON: json.RawMessage(`"hunter2"`), Sensitive: true}}
	order, server := b.serve(grain.Run{ID: "second", Action: grain.Deploy, Spec: spec}, files)
	server.queue <- grain.Lease{Token: "first", Drafts: []grain.Run{order.Draft()}, Run: grain.Run{
		Instance: "first", Action: grain.Deploy,
		Spec: grain.Spec{Kind: grain.Shell, Timeout: time.Hour, Deploy: grain.Activity{Commands: []grain.Command{{Script: before}}}},
	}}
	a := newAgent(t, server)
	a.Dir, a.Runner = b.dir, b.runner
	r := relay{t, server, order, filepath.Join(b.dir, order.Instance), a, start(t, a)}
	server.awaitResult(t)
	await(t, "the first run to go", func() bool { return !exists(filepath.Join(b.dir, "first")) })
	server.mu.Lock()
	defer server.mu.Unlock()
	server.result, server.chunks = nil, map[int]grain.LogChunk{}
	return r
}

func (r relay) awaitFile(pattern string) {
	r.t.Helper()
	await(r.t, pattern, func() bool {
		found, _ := filepath.Glob(filepath.Join(r.folder, pattern))
		return len(found) > 0
	})
}

// waits returns once the head start has gone as far as it will, and is false if it failed.
func (r relay) waits() bool {
	r.agent.folders.mu.Lock()
	begun := r.agent.folders.headStarts[r.order.Instance]
	r.agent.folders.mu.Unlock()
	return begun.Serves(r.t.Context(), r.order)
}

// finish gives the order, and returns the word that the run put out.
func (r relay) finish(wantsHeadStart bool) string {
	r.t.Helper()
	r.server.mu.Lock()
	early := slices.Clone(r.server.handled)
	r.server.mu.Unlock()
	if slices.Contains(early, "State") || slices.Contains(early, "ClaimState") {
		r.t.Errorf("before the order, it called %v", early)
	}
	r.server.queue <- grain.Lease{Token: "second", Run: r.order}
	result, log := r.server.awaitResult(r.t), r.server.log()
	if result.Outcome != grain.Succeeded || !strings.HasPrefix(log, "run second: deploy") || strings.Contains(log, prepared) != wantsHeadStart ||
		strings.Count(log, "\ninit\n") != 1 || strings.Contains(log, "hunter2") {
		r.t.Fatalf("got %+v, with the log:\n%s", result, log)
	}
	return grain.Value{JSON: result.Outputs["word"].Value}.Text()
}

func TestAHeadStartInitsBeforeItsOrderComes(t *testing.T) {
	t.Parallel()
	forEachTerragrunt(t, func(t *testing.T, version string) {
		r := newRelay(t, "true", grain.Spec{Kind: grain.Terragrunt, TGVersion: version, Source: grain.Source{Path: "unit"}},
			map[string]string{"unit/terragrunt.hcl": sourced, "module/main.tf": wordModule})
		r.awaitFile("source/unit/.terragrunt-cache/*/*/.terraform/terraform.tfstate")
		if word := r.finish(true); word != "hunter2" {
			t.Errorf("it applied %q", word)
		}
	})
}

func TestAHeadStartLeavesWhatOthersMayBearOn(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"a file":    {"terragrunt.hcl": `inputs = { late = file("LATE") }`},
		"a command": {"terragrunt.hcl": `inputs = { late = run_cmd("cat", "LATE") }`},
		"a hook":    {"terragrunt.hcl": "", grain.PreInit: "export TF_VAR_late=$(cat LATE)"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			late := filepath.Join(t.TempDir(), "late")
			write(t, late, "too early")
			for name, text := range files {
				files[name] = strings.ReplaceAll(text, "LATE", late)
			}
			files["main.tf"] = "variable \"late\" {}\noutput \"word\" { value = var.late }"
			r := newRelay(t, "true", grain.Spec{Kind: grain.Terragrunt, TGVersion: "1.0.6"}, files)
			if !r.waits() {
				t.Fatal("the head start failed")
			}
			write(t, late, "in time")
			if word := r.finish(true); word != "in time" {
				t.Errorf("it read %q", word)
			}
		})
	}
}

func TestAHeadStartWaitsForTheInitBeforeIt(t *testing.T) {
	t.Parallel()
	b := newRig(t)
	order, server := b.serve(grain.Run{Action: grain.Deploy, Spec: grain.Spec{TFVersion: "1.15.5"}},
		map[string]string{"main.tf": `output "n" { value = 1 }`})
	next := order.Draft()
	next.Instance = "follower"
	server.before = func(_ context.Context, call string, _ int) error {
		if begun := exists(filepath.Join(b.dir, next.Instance)); call == "State" && begun || call == "BeginApply" && !begun {
			t.Errorf("at the call of %s, that the head start has begun is %t", call, begun)
		}
		return nil
	}
	server.queue <- grain.Lease{Token: "token", Run: order, Drafts: []grain.Run{next}}
	a := newAgent(t, server)
	a.Dir, a.Runner = b.dir, b.runner
	start(t, a)
	if result := server.awaitResult(t); result.Outcome != grain.Succeeded {
		t.Errorf("got %+v", result)
	}
}

func TestAWrongDraftIsDropped(t *testing.T) {
	t.Parallel()
	r := newRelay(t, "true", grain.Spec{}, map[string]string{"main.tf": "variable \"late\" { default = \"\" }\noutput \"word\" { value = var.late }"})
	r.awaitFile("source/.terraform/terraform.tfstate")
	r.order.Spec.EnvVars = map[string]grain.Value{"TF_VAR_late": {JSON: json.RawMessage(`"unforeseen"`)}}
	if word := r.finish(false); word != "unforeseen" {
		t.Errorf("it read %q", word)
	}
}

func TestAHeadStartThatFailedIsRunAfresh(t *testing.T) {
	t.Parallel()
	late := filepath.Join(t.TempDir(), "late")
	// Terraform follows a local module's path wherever it leads.
	outside := strings.Repeat("../", 30) + late
	r := newRelay(t, "true", grain.Spec{}, map[string]string{"main.tf": wordModule + "\nmodule \"late\" { source = \"" + outside + "\" }"})
	if r.waits() {
		t.Fatal("the head start passed its init")
	} else if err := os.Mkdir(late, 0o700); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(late, "main.tf"), "")
	if word := r.finish(false); word != "hunter2" {
		t.Errorf("it applied %q", word)
	}
}

func TestAHeadStartWhoseTerragruntWasKilledIsRunAfresh(t *testing.T) {
	t.Parallel()
	r := newRelay(t, "true", grain.Spec{Kind: grain.Terragrunt, TGVersion: "1.0.6", Source: grain.Source{Path: "unit"}},
		map[string]string{"unit/terragrunt.hcl": sourced, "module/main.tf": wordModule})
	if !r.waits() {
		t.Fatal("the head start failed")
	}
	if err := syscall.Kill(childIn(t, filepath.Join(r.folder, "source", "unit")), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	await(t, "the head start to miss its Terragrunt", func() bool { return !r.waits() })
	if word := r.finish(false); word != "hunter2" {
		t.Errorf("it applied %q", word)
	}
}

// childIn returns the id of this process's child that works in dir.
func childIn(t *testing.T, dir string) int {
	t.Helper()
	want, _ := os.Stat(dir)
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		status, _ := os.ReadFile(process + "/status")
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			continue
		}
		if cwd, _ := os.Stat(process + "/cwd"); os.SameFile(cwd, want) {
			id, _ := strconv.Atoi(filepath.Base(process))
			return id
		}
	}
	t.Fatalf("no child works in %s", dir)
	return 0
}

func TestAnUnusedHeadStartLeavesNothing(t *testing.T) {
	t.Parallel()
	t.Run("after a failure", func(t *testing.T) {
		t.Parallel()
		r := newRelay(t, "false", grain.Spec{}, map[string]string{"main.tf": wordModule})
		await(t, "its folder to go", func() bool { return !exists(r.folder) })
		r.finish(false)
	})
	t.Run("after a crash", func(t *testing.T) {
		t.Parallel()
		a, socket := newAgent(t, newFakeServer()), filepath.Join(t.TempDir(), "socket")
		folder := filepath.Join(a.Dir, "instance")
		write(t, socket, "")
		if err := errors.Join(os.Mkdir(folder, 0o700), os.Symlink(socket, filepath.Join(folder, "stand-in.socket")), a.Recover(t.Context())); err != nil {
			t.Fatal(err)
		} else if exists(folder) || exists(socket) {
			t.Error("its folder or its socket is left")
		}
	})
	t.Run("when the agent stops", func(t *testing.T) {
		t.Parallel()
		r := newRelay(t, "true", grain.Spec{}, map[string]string{"main.tf": wordModule})
		r.awaitFile("source/.terraform/terraform.tfstate")
		r.stop()
		if _, err := os.Stat(r.folder); err == nil {
			t.Error("its folder is left")
		}
	})
}
