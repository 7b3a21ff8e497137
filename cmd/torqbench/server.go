package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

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

// withServer has a server run in home, or with none in a fresh folder, while use does.
func (b *bench) withServer(ctx context.Context, home string, use func(*server) error, flags ...string) (err error) {
	if home == "" {
		if home, err = b.newFolder(nil); err != nil {
			return err
		}
	}
	s := &server{bench: b, exited: make(chan error, 1)}
	s.process = b.command(ctx, home, b.torq, append([]string{"server", "--listen", "127.0.0.1:0", "--log-level", "error", fmt.Sprint("--no-sandbox=", !b.sandbox)}, flags...)...)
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
func (s *server) cpu() time.Duration { return s.sumOfTimes(4) }

// ownCPU leaves the children out.
func (s *server) ownCPU() time.Duration { return s.sumOfTimes(2) }

func (s *server) sumOfTimes(count int) (used time.Duration) {
	const tick, firstTime = 10 * time.Millisecond, 11
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", s.process.Process.Pid))
	_, afterName, _ := strings.Cut(string(text), ") ")
	for i, field := range strings.Fields(afterName) {
		if ticks, _ := strconv.Atoi(field); i >= firstTime && i < firstTime+count {
			used += time.Duration(ticks) * tick
		}
	}
	return used
}

// megabytes is the server's own memory, less what it maps of files.
func (s *server) megabytes() float64 {
	return megabytesIn(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid), "RssAnon")
}

// peakDuring returns the most memory that the server had while work went on.
func (s *server) peakDuring(work func() error) (peak float64, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for poll := time.Tick(50 * time.Millisecond); ; {
		select {
		case <-poll:
			peak = max(peak, s.megabytes())
		case err := <-done:
			return max(peak, s.megabytes()), err
		}
	}
}

func procField(file, name string) string {
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// awaitIdle lets the server finish what it does after a result, such as clearing a run's folder.
func (s *server) awaitIdle(ctx context.Context) error {
	for before := time.Duration(-1); s.cpu() != before && ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		before = s.cpu()
	}
	return ctx.Err()
}
