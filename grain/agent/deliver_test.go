package agent

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/runner"
)

const wholeState = `{"serial": 1, "lineage": "l", "resources": [{"mode": "managed", "type": "t", "name": "n", "instances": [{}]}]}`

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// leaveRun makes the folder that a dead agent would have left, and returns its job and state file.
func leaveRun(t *testing.T, a *Agent, state string) (*job, string) {
	t.Helper()
	folder, err := createFolder(filepath.Join(a.Dir, "instance"), grain.Lease{Token: "token", Run: grain.Run{ID: "run", EnvID: "env", Grain: "live/app"}})
	must(t, err)
	j, file := &job{agent: a, token: "token", folder: folder}, filepath.Join(folder.dir, "terraform.tfstate")
	filetest.Write(t, file, state)
	must(t, j.WatchState(file, filepath.Join(folder.dir, "never-written.tfstate")))
	return j, file
}

func TestOnlyWholeNewStatesAreUploaded(t *testing.T) {
	server := newFakeServer()
	j, file := leaveRun(t, newAgent(t, server), "")
	const next = `{"serial": 2, "lineage": "l"}`
	for _, text := range []string{"", wholeState[:40], "{}", wholeState, wholeState, "", next} {
		filetest.Write(t, file, text)
		must(t, j.shipStates(t.Context()))
	}
	if got := fmt.Sprintf("%s", server.states); got != fmt.Sprint([]string{wholeState, next}) {
		t.Errorf("uploaded %s", got)
	}
}

func TestAFolderStaysUntilItsStateIsAcknowledged(t *testing.T) {
	for name, outage := range map[string]error{"an outage": errOutage, "a missing socket": fmt.Errorf("dial: %w", fs.ErrNotExist)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				down := newFakeServer()
				down.answer("PutState", outage)
				a := newAgent(t, down)
				j, file := leaveRun(t, a, wholeState)
				stopped, stop := context.WithTimeout(t.Context(), time.Hour)
				defer stop()
				j.deliver(stopped, grain.Result{Outcome: grain.Succeeded})
				if down.result != nil || !exists(file) {
					t.Fatalf("with the state undelivered, the result is %v and the file exists: %t", down.result, exists(file))
				}

				// The next start delivers the state, and then the run's own result.
				up := newFakeServer()
				a.Server = InProcess{Engine: up}
				start(t, a)
				if result := up.awaitResult(t); result.Outcome != grain.Succeeded || !up.holds("t.n") {
					t.Errorf("got %+v, with the states %s", result, up.states)
				}
				await(t, "the folder to go", func() bool { return !exists(j.folder.dir) })
			})
		})
	}
}

func TestAStateFromMemoryOutlastsAStopDuringAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		down, up := newFakeServer(), newFakeServer()
		down.before = func(context.Context, string, int) error { return errOutage }
		a := newAgent(t, down)
		j, _ := leaveRun(t, a, wholeState[:40])
		j.KeepState([]byte(wholeState))
		stopped, stop := context.WithCancel(t.Context())
		stop()
		j.deliver(stopped, grain.Result{Outcome: grain.Failed})

		a.Server = InProcess{Engine: up}
		start(t, a)
		if result := up.awaitResult(t); result.Outcome != grain.Failed || !up.holds("t.n") {
			t.Errorf("got %+v, with the states %s", result, up.states)
		}
	})
}

func TestRecoveryAtStart(t *testing.T) {
	for name, tt := range map[string]struct {
		state    string
		refusal  error
		want     grain.Outcome
		uploaded bool
	}{
		"a whole state":   {state: wholeState, want: grain.Interrupted, uploaded: true},
		"a torn state":    {state: wholeState[:40], want: grain.Interrupted},
		"a refused state": {state: wholeState, refusal: grain.Refuse("kept for recovery only"), want: grain.Failed},
	} {
		t.Run(name, func(t *testing.T) {
			server := newFakeServer()
			server.answer("PutState", tt.refusal)
			a := newAgent(t, server)
			j, _ := leaveRun(t, a, tt.state)
			start(t, a)
			if result := server.awaitResult(t); result.Outcome != tt.want || server.holds("t.n") != tt.uploaded {
				t.Errorf("got %+v, with the states %s", result, server.states)
			}
			await(t, "the folder to go", func() bool { return !exists(j.folder.dir) })
		})
	}
}

func TestAFolderThatMayHoldAStateIsNeverCleared(t *testing.T) {
	server := newFakeServer()
	a := newAgent(t, server)
	damaged, halfRemoved := filepath.Join(a.Dir, "damaged", recordFile), filepath.Join(a.Dir, "half-removed")
	filetest.Write(t, damaged, `{"tok`)
	filetest.Write(t, filepath.Join(halfRemoved, "source", "main.tf"), "")
	server.queue <- grain.Lease{Token: "token", Run: grain.Run{Instance: "damaged"}}
	stop := start(t, a)
	result := server.awaitResult(t)
	stop()
	if result.Outcome != grain.Failed || slices.Contains(server.handled, "Snapshot") || !exists(damaged) || exists(halfRemoved) {
		t.Errorf("got %+v after %v; damaged exists: %t; half-removed exists: %t", result, server.handled, exists(damaged), exists(halfRemoved))
	}
}

func TestTheWaitForAFolderCountsTowardsTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newFakeServer()
		a := newAgent(t, server)
		a.Runner = &runner.Runner{}
		// As over a real link, a call ends with its context.
		server.before = func(ctx context.Context, _ string, _ int) error { return ctx.Err() }
		time.AfterFunc(3*time.Minute, a.folders.lock("instance"))
		run := grain.Run{Instance: "instance", Action: grain.Deploy, Spec: grain.Spec{Kind: "shell", Timeout: time.Minute}}
		a.execute(t.Context(), grain.Lease{Token: "token", Run: run})
		if result := server.awaitResult(t); result.Reason != errOverdue.Error() || slices.Contains(server.handled, "BeginApply") {
			t.Errorf("got %+v", result)
		}
	})
}

func TestAStateDoesNotWaitForTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newFakeServer()
		j, file := leaveRun(t, newAgent(t, server), "")
		// There is always more to ship, as with a chatty apply and a distant server.
		server.after = func(ctx context.Context, call string, _ int) error {
			if call == "AppendLog" {
				j.Log(grain.Stdout, "Still creating...\n")
				time.Sleep(time.Second)
			}
			return ctx.Err()
		}
		j.Log(grain.Stdout, "Creating...\n")
		defer background(t.Context(), j.keepShipping)()
		await(t, "the log", func() bool { return server.log() != "" })
		filetest.Write(t, file, wholeState)
		await(t, "the state", func() bool { return server.holds("t.n") })
	})
}

func TestAStateIsRescuedOnlyIfNoServerHasIt(t *testing.T) {
	for name, tt := range map[string]struct {
		answers map[string]error
		rescued bool
	}{
		"a run that was given up on":    {map[string]error{"PutState": grain.ErrLeaseGone, "Finish": grain.ErrLeaseGone}, false},
		"an unknown run":                {map[string]error{"PutState": grain.ErrLeaseUnknown, "Finish": grain.ErrLeaseUnknown}, true},
		"one forgotten after its state": {map[string]error{"Finish": grain.ErrLeaseUnknown}, true},
	} {
		t.Run(name, func(t *testing.T) {
			server := newFakeServer()
			server.before = func(_ context.Context, call string, _ int) error { return tt.answers[call] }
			a := newAgent(t, server)
			a.Rescued = t.TempDir()
			j, _ := leaveRun(t, a, wholeState)
			j.deliver(t.Context(), grain.Result{Outcome: grain.Succeeded})
			kept, _ := os.ReadFile(filepath.Join(a.Rescued, "env-live_app-run.tfstate"))
			if string(kept) == wholeState != tt.rescued || exists(j.folder.dir) {
				t.Errorf("kept %q, and the folder exists: %t", kept, exists(j.folder.dir))
			}
		})
	}
}

func TestALeaseIsRenewedSoonAfterAnyOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lease = 2 * time.Second
		server, last := newFakeServer(), time.Now()
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		server.before = func(context.Context, string, int) error {
			if pause := time.Since(last); pause > lease/4 {
				t.Errorf("paused for %s", pause)
			}
			last = time.Now()
			return errOutage
		}
		(&job{agent: newAgent(t, server)}).keepLease(ctx, lease, func(error) {})
		if tries := server.tries["Renew"]; tries < 120 {
			t.Errorf("tried %d times", tries)
		}
	})
}

// A run can write to its folder, and so to the record that the next agent goes by.
func TestNothingInARunsFolderLeadsTheAgentOutOfIt(t *testing.T) {
	const state = `{"version": 4, "serial": 1, "lineage": "hidden"}`
	outside, dir := t.TempDir(), t.TempDir()
	hidden, own := filetest.Write(t, outside+"/hidden.tfstate", state), filetest.Write(t, dir+"/own", state)
	log := filetest.Write(t, filepath.Join(outside, journalFile), `{"text": "another's"}`)
	filetest.Write(t, filepath.Join(dir, journalFile), "-> "+log)
	link, pipe := filetest.Write(t, dir+"/link", "-> "+hidden), dir+"/pipe"
	must(t, syscall.Mkfifo(pipe, 0o600))
	j := &job{
		agent:  &Agent{Rescued: filepath.Join(outside, "rescued"), Log: slog.New(slog.DiscardHandler)},
		folder: &folder{dir: dir, record: record{Name: "../escaped", StateFiles: []string{hidden, link, pipe}}},
	}
	if data, _, err := j.newestState(shippedState{}); data != nil || err != nil {
		t.Errorf("the state is %q, %v", data, err)
	}
	if chunks := readJournal(dir); len(chunks) > 0 || len(readJournal(outside)) != 1 {
		t.Errorf("the log is %v", chunks)
	}
	if j.folder.write(link, nil) == nil {
		t.Error("it wrote through a link")
	}
	j.folder.StateFiles = []string{own}
	err := j.rescueState()
	if _, missing := os.Stat(filepath.Join(outside, "rescued", "_escaped.tfstate")); err != nil || missing != nil {
		t.Error(err, missing)
	}
}
