// Package process runs the children of a run: each in a process group of its own, with its output
// drained at any line length, and with a bound on every wait.
package process

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Linger bounds the wait for a child that was told to stop, and for the output of one that has
// exited but left a background process holding its streams.
const Linger = 2 * time.Second

// Environ is a set of environment variables.
type Environ map[string]string

// ParseEnviron reads NAME=value pairs.
func ParseEnviron(pairs []string) Environ {
	environ := Environ{}
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			environ[name] = value
		}
	}
	return environ
}

// With returns a copy with more variables set.
func (e Environ) With(more Environ) Environ {
	merged := make(Environ, len(e)+len(more))
	maps.Copy(merged, e)
	maps.Copy(merged, more)
	return merged
}

// WithLazyGC raises GOGC unless the user has set it. That saves a fifth of Terraform's or Terragrunt's start.
func (e Environ) WithLazyGC() Environ { return Environ{"GOGC": "400"}.With(e) }

// List returns sorted NAME=value pairs.
func (e Environ) List() []string {
	pairs := make([]string, 0, len(e))
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// Command is a child that holds no state, and so may be stopped at any time.
type Command struct {
	Path    string
	Args    []string
	Dir     string
	Environ Environ
	// Stdin is for Run alone. A Group gives its commands none.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run waits for the command. When ctx ends, it stops the command and all that it started.
func (c Command) Run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Environ.List(), c.Stdin, c.Stdout, c.Stderr
	// After a gentler signal, an orphaned Terragrunt lingers, and then kills a Terraform that is slow to save its state.
	cmd.SysProcAttr = OwnGroup(syscall.SIGKILL)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = Linger
	err := cmd.Run()
	if ctx.Err() != nil && cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// RunQuietly runs cmd, and adds the end of its stderr to any error, on one line.
func RunQuietly(cmd *exec.Cmd) error {
	var stderr Tail
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(stderr.String()), " "))
	}
	return nil
}

const tailSize = 32 << 10

// Tail keeps the last whole lines written to it, to explain a failure.
type Tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if len(t.text) > 2*tailSize {
		t.text, t.cut = bytes.Clone(t.text[len(t.text)-tailSize:]), true
	}
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.cut {
		return string(t.text)
	}
	// The first line may begin with the end of a secret, which masking would not know.
	_, whole, _ := bytes.Cut(t.text, []byte("\n"))
	return string(whole)
}

// maxTempDir leaves room in the 104 bytes that a socket's path may have.
const maxTempDir = 64

// SocketDir makes a private folder whose path is short enough for sockets.
func SocketDir() (string, error) {
	temp := os.TempDir()
	if len(temp) > maxTempDir {
		temp = "/tmp"
	}
	return os.MkdirTemp(temp, "torq-")
}
