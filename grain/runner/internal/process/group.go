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

// keeperScript stops its process group when its stdin closes, which the death of this process does too.
const keeperScript = `read -r _; kill -TERM 0`

// Group runs commands that may leave processes behind, such as a tunnel for later commands. Those
// live, and their output is passed on, until Close. The zero value is ready to use.
type Group struct {
	// keeper leads the process group, so that the group's id cannot pass to a stranger.
	keeper  *exec.Cmd
	pipes   []io.Closer
	copying sync.WaitGroup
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
	linger(&drained)
	return err
}

// Close stops what the commands left behind, and waits for the last of its output.
func (g *Group) Close() {
	if g.keeper == nil {
		return
	}
	_ = g.signal(syscall.SIGTERM)
	if !linger(&g.copying) {
		_ = g.signal(syscall.SIGKILL)
	}
	// A process that has left the group may still hold them.
	for _, pipe := range g.pipes {
		_ = pipe.Close()
	}
	g.copying.Wait()
	_ = g.keeper.Wait()
	g.keeper, g.pipes = nil, nil
}

func (g *Group) startKeeper() error {
	if g.keeper != nil {
		return nil
	}
	keeper := exec.Command("/bin/sh", "-c", keeperScript)
	keeper.Env, keeper.Dir, keeper.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setpgid: true}
	stdin, err := keeper.StdinPipe()
	if err != nil {
		return err
	}
	if err := keeper.Start(); err != nil {
		return err
	}
	g.keeper, g.pipes = keeper, append(g.pipes, stdin)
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
	g.pipes = append(g.pipes, from)
	drained.Add(1)
	g.copying.Go(func() {
		defer drained.Done()
		_, _ = io.Copy(w, from)
	})
	return to, nil
}

// linger waits for tasks, and reports whether they ended in time.
func linger(tasks *sync.WaitGroup) bool {
	done := make(chan struct{})
	go func() {
		tasks.Wait()
		close(done)
	}()
	select {
	case <-done:
		return true
	case <-time.After(Linger):
		return false
	}
}
