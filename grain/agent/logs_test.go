package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestALostReplyRepeatsAndLosesNoLog(t *testing.T) {
	server := newFakeServer()
	server.after = func(_ context.Context, _ string, tries int) error { return map[int]error{1: errOutage}[tries] }
	j := &job{agent: newAgent(t, server)}
	j.Log(grain.Stdout, "one\n")
	if j.shipLog(t.Context()) == nil {
		t.Fatal("the reply was not lost")
	}
	j.Log(grain.Stdout, "two \xff\n")
	if err := j.shipLog(t.Context()); err != nil || server.log() != "one\ntwo \uFFFD\n" {
		t.Errorf("got %q, %v", server.log(), err)
	}
}

func TestALongLogKeepsItsStartAndEnd(t *testing.T) {
	const lineSize, limit = 64 << 10, 64 << 20
	for _, lines := range []int{limit / lineSize, limit/lineSize + 100} {
		server := newFakeServer()
		j := &job{agent: newAgent(t, server)}
		filler := strings.Repeat("x", lineSize-5)
		for i := range lines {
			j.Log(grain.Stdout, fmt.Sprintf("%04d%s\n", i, filler))
		}
		j.logs.close()
		must(t, j.shipLog(t.Context()))
		note := ""
		if left := lines*lineSize - limit; left > 0 {
			note = fmt.Sprintf("%d bytes are left out here: a run's log keeps 64 MiB\n", left)
		}
		log := server.log()
		if len(log) != limit+len(note) || !strings.HasPrefix(log[logHead:], note) ||
			!strings.HasPrefix(log, "0000x") || !strings.HasPrefix(log[len(log)-lineSize:], fmt.Sprint(lines-1)) {
			t.Errorf("of %d lines, %d bytes are kept, with %.60q after the start", lines, len(log), log[logHead:])
		}
	}
}

func TestTheNextAgentShipsTheRestOfALog(t *testing.T) {
	server := newFakeServer()
	a := newAgent(t, server)
	j, _ := leaveRun(t, a, "")
	j.logs.journal = createJournal(j.folder.dir, a.Log)
	j.Log(grain.Stdout, "one\n")
	j.Log(grain.Stdout, "two\n")
	must(t, j.shipLog(t.Context()))
	j.Log(grain.Stdout, "three\n")
	j.Log(grain.Stdout, "four\n")
	j.Log(grain.Stderr, "five\n")
	if _, err := j.logs.journal.file.WriteString(`{"seq":3,"te`); err != nil {
		t.Fatal(err)
	}
	j.logs.journal.close()

	start(t, a)
	if server.awaitResult(t); !strings.HasPrefix(server.log(), "one\ntwo\nthree\nfour\nfive\nthe agent died here") {
		t.Errorf("got %q", server.log())
	}
}

func TestTheNewestProgressHasEveryStep(t *testing.T) {
	var j job
	for _, progress := range []grain.Progress{{Step: "preparing"}, {Step: "downloading", Aside: true}, {Step: "init"}, {Step: "plan"}} {
		j.Progress(progress)
	}
	var names []string
	for _, step := range j.progress.Steps {
		names = append(names, step.Name)
	}
	if want := []string{"preparing", "init", "plan"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}
