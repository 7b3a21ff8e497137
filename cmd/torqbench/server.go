package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/torq-env/torq/api/client"
)

// server is a `torq server` in a process of its own.
type server struct {
	*client.Client
	bench   *bench
	process *exec.Cmd
	exited  chan error
	address struct{ URL, Token string }
}

// withServer runs a server in home, or in a fresh folder if that is empty, while it calls use.
func (b *bench) withServer(ctx context.Context, home string, use func(*server) error, flags ...string) (err error) {
	if home == "" {
		if home, err = b.newFolder(nil); err != nil {
			return err
		}
	}
	s := &server{bench: b, exited: make(chan error, 1)}
	args := []string{"server", "--listen", "127.0.0.1:0", "--log-level", "error", fmt.Sprint("--no-sandbox=", !b.sandbox)}
	s.process = b.command(ctx, home, b.torq, append(args, flags...)...)
	s.process.Env, s.process.Stderr = append(s.process.Env, "TORQ_HOME="+home), os.Stderr
	if err := s.process.Start(); err != nil {
		return err
	}
	go func() { s.exited <- s.process.Wait() }()
	for s.address.URL == "" {
		select {
		case err := <-s.exited:
			return fmt.Errorf("the server did not start: %w", err)
		case <-time.After(20 * time.Millisecond):
			text, _ := os.ReadFile(filepath.Join(home, "server.json"))
			_ = json.Unmarshal(text, &s.address)
		}
	}
	if s.Client, err = client.New(client.Config{URL: s.address.URL, Token: s.address.Token}); err == nil {
		err = use(s)
	}
	return errors.Join(err, s.process.Process.Signal(syscall.SIGTERM), <-s.exited)
}

// torq times a command from its start to its exit. The CPU is also the server's, with its children's.
func (s *server) torq(ctx context.Context, dir string, args ...string) (cost, error) {
	cmd := s.bench.command(ctx, dir, s.bench.torq, args...)
	cmd.Env = append(cmd.Env, "TORQ_URL="+s.address.URL, "TORQ_TOKEN="+s.address.Token)
	before := s.cpu()
	took, err := timed(cmd)
	took.cpu += s.cpu() - before
	return took, err
}

// cpu is what the server has used, with the children that have exited.
func (s *server) cpu() time.Duration {
	own, children := s.cpuTimes()
	return own + children
}

// cpuTimes reads /proc/PID/stat, which counts in hundredths of a second.
func (s *server) cpuTimes() (own, children time.Duration) {
	const tick = 10 * time.Millisecond
	var stat procfs.ProcStat
	if process, err := procfs.NewProc(s.process.Process.Pid); err == nil {
		stat, _ = process.Stat()
	}
	return time.Duration(stat.UTime+stat.STime) * tick, time.Duration(stat.CUTime+stat.CSTime) * tick
}

// megabytes is the server's own memory, less what it maps of files.
func (s *server) megabytes() float64 { return float64(statusOf(s.process.Process.Pid).RssAnon) / 1e6 }

// peakDuring returns the most memory that the server had while work went on.
func (s *server) peakDuring(work func() error) (peak float64, err error) {
	err = sampleDuring(50*time.Millisecond, work, func() { peak = max(peak, s.megabytes()) })
	return max(peak, s.megabytes()), err
}

// awaitIdle lets the server finish what it does after a result, such as clearing a run's folder.
func (s *server) awaitIdle(ctx context.Context) error {
	for before := time.Duration(-1); s.cpu() != before && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		before = s.cpu()
	}
	return ctx.Err()
}
