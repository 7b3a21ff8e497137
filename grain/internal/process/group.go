package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// keeperScript stops its process group when its stdin closes, as it does when this process dies.
const keeperScript = `trap '' TERM; read -r _; kill -TERM 0; sleep 2; kill -KILL 0`

// Group runs commands that may leave processes behind, such as a tunnel for later commands. Those
// live, and their output is passed on, until Close or Release. The zero value is ready to use.
type Group struct {
	// keeper leads the process group, so that no unrelated process can reuse the group's id.
	keeper  *exec.Cmd
	pipes   []*pipe
	copying sync.WaitGroup
}

// pipe is the reading end of a command's stdout or stderr.
type pipe struct {
	*os.File
	// ended says that no process holds the other end. It may be read once copying is done.
	ended bool
}

// Run waits for the command, but not for what it leaves behind. When ctx ends, it stops the whole group.
func (g *Group) Run(ctx context.Context, c Command) error {
	if err := g.startKeeper(); err != nil {
		return fmt.Errorf("start a process group: %w", err)
	}
	var drained sync.WaitGroup
	stdout, stdoutErr := g.pipeTo(c.Stdout, &drained)
	stderr, stderrErr := g.pipeTo(c.Stderr, &drained)
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = c.Dir, c.Environ.List(), stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.keeper.Process.Pid}
	cmd.Cancel = func() error { return g.signal(syscall.SIGTERM) }
	cmd.WaitDelay = Linger
	err := errors.Join(stdoutErr, stderrErr)
	if err == nil {
		err = cmd.Run()
	}
	_, _ = stdout.Close(), stderr.Close()
	WaitAtMost(Linger, &drained)
	return err
}

// Close stops what the commands left behind, and waits for the last of its output.
func (g *Group) Close() {
	if g.keeper == nil {
		return
	}
	deadline := time.Now().Add(Linger)
	_ = g.signal(syscall.SIGTERM)
	WaitAtMost(Linger, &g.copying)
	if !g.emptiesBy(deadline) {
		_ = g.signal(syscall.SIGKILL)
	}
	// A process that has left the group may still hold them.
	for _, pipe := range g.pipes {
		_ = pipe.Close()
	}
	g.copying.Wait()
	g.keeper, g.pipes = nil, nil
}

// Release lets background processes live on, and reports whether there are any. They first get a moment to open their
// files, since the run's folder may be about to be removed.
func (g *Group) Release() (left bool) {
	if g.keeper == nil {
		return false
	}
	left = !g.emptiesBy(time.Now().Add(Linger))
	for _, pipe := range g.pipes {
		_ = pipe.SetReadDeadline(time.Now())
	}
	g.copying.Wait()
	for _, pipe := range g.pipes {
		if !pipe.ended {
			left = true
			discard(pipe.File)
		}
		_ = pipe.Close()
	}
	g.keeper, g.pipes = nil, nil
	return left
}

// emptiesBy kills the keeper, and reports whether the rest of the group exits before the deadline.
func (g *Group) emptiesBy(deadline time.Time) bool {
	_ = g.keeper.Process.Kill()
	_ = g.keeper.Wait()
	for g.signal(0) == nil {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(10 * time.Millisecond)
	}
	return true
}

// discard gives a pipe a reader that outlives this process, since writing to one with none is fatal.
func discard(pipe *os.File) {
	reader := exec.Command("/bin/sh", "-c", "exec cat")
	reader.Stdin, reader.Env, reader.Dir, reader.SysProcAttr = pipe, []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	if reader.Start() == nil {
		go func() { _ = reader.Wait() }()
	}
}

func (g *Group) startKeeper() error {
	if g.keeper != nil {
		return nil
	}
	keeper := exec.Command("/bin/sh", "-c", keeperScript)
	keeper.Env, keeper.Dir, keeper.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	// The command holds this pipe open until it is waited for.
	if _, err := keeper.StdinPipe(); err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	g.keeper = keeper
	return nil
}

func (g *Group) signal(signal syscall.Signal) error {
	return syscall.Kill(-g.keeper.Process.Pid, signal)
}

// pipeTo returns a file whose content is copied to w for as long as any process holds it.
func (g *Group) pipeTo(w io.Writer, drained *sync.WaitGroup) (*os.File, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	reading := &pipe{File: from}
	g.pipes = append(g.pipes, reading)
	drained.Add(1)
	g.copying.Go(func() {
		defer drained.Done()
		lines := &lineWriter{to: w}
		_, err := io.Copy(lines, from)
		// An unfinished line would be held back, and joined to the next command's first.
		reading.ended = err == nil
		if reading.ended && lines.unfinished {
			_, _ = io.WriteString(w, "\n")
		}
	})
	return to, nil
}

// lineWriter knows whether what went through it ended in the middle of a line.
type lineWriter struct {
	to         io.Writer
	unfinished bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		w.unfinished = p[len(p)-1] != '\n'
	}
	return w.to.Write(p)
}

func WaitAtMost(timeout time.Duration, tasks *sync.WaitGroup) {
	done := make(chan struct{})
	go func() {
		tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(timeout):
	}
}
