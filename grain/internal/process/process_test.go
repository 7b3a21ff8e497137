package process_test

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/internal/process"
)

func shell(script string, stdout io.Writer) process.Command {
	return process.Command{
		Path: "/bin/sh", Args: []string{"-c", script}, Environ: process.Environ{"PATH": "/usr/bin:/bin"},
		Stdout: stdout, Stderr: io.Discard,
	}
}

func TestACancelStopsACommandThatIgnoresIt(t *testing.T) {
	var group process.Group
	t.Cleanup(group.Close)
	for name, run := range map[string]func(context.Context, process.Command) error{
		"alone":      func(ctx context.Context, c process.Command) error { return c.Run(ctx) },
		"in a group": group.Run,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			from, to := io.Pipe()
			go func() {
				_, _ = bufio.NewReader(from).ReadString('\n')
				cancel()
			}()
			if run(ctx, shell("trap '' TERM; echo started; exec tail -f /dev/null", to)) == nil {
				t.Error("it succeeded")
			}
		})
	}
}

func TestAGroupKeepsABackgroundProcessUntilClose(t *testing.T) {
	t.Parallel()
	var group process.Group
	var output process.Tail
	dir := t.TempDir()
	for _, script := range []string{
		"mkfifo ask; (trap 'echo stopped; exit' TERM; echo alive > ask; while :; do sleep 0.05; done) &",
		"cat ask",
	} {
		command := shell(script, &output)
		command.Dir = dir
		if err := group.Run(t.Context(), command); err != nil {
			t.Fatal(err)
		}
	}
	before := output.String()
	group.Close()
	if before != "alive\n" || output.String() != "alive\nstopped\n" {
		t.Errorf("got %q, and then %q", before, output.String())
	}
}

func TestTailKeepsWholeLines(t *testing.T) {
	var tail process.Tail
	_, _ = io.WriteString(&tail, "first\n"+strings.Repeat("secret", 1<<20)+"\nlast\n")
	if got := tail.String(); got != "last\n" {
		t.Errorf("got %.40q", got)
	}
}
