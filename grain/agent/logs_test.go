package agent

import (
	"context"
	"fmt"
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
		if err := j.shipLog(t.Context()); err != nil {
			t.Fatal(err)
		}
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
