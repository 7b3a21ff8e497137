package tool

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/torq-env/torq/grain/internal/process"
)

// newEnvironment reads NAME=value pairs or, for nil, the process's own.
func newEnvironment(pairs []string) process.Environ {
	if pairs == nil {
		pairs = os.Environ()
	}
	// No child process sees torq's token, key or database URL.
	return without(process.ParseEnviron(pairs), "TORQ_")
}

// without returns a copy that lacks the variables whose NAME= starts with one of the prefixes.
func without(env process.Environ, prefixes ...string) process.Environ {
	env = maps.Clone(env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name+"=", prefix) })
	})
	return env
}

// executable is a program that was found on PATH.
type executable struct {
	path string
	info fs.FileInfo
}

// find returns each distinct program of that name on PATH. It passes over relative folders, whose
// meaning changes with the working directory.
func find(env process.Environ, program string) []executable {
	var found []executable
	for _, dir := range filepath.SplitList(env["PATH"]) {
		if !filepath.IsAbs(dir) {
			continue
		}
		path := filepath.Join(dir, program)
		info, err := os.Stat(path)
		if err == nil && runnable(info) && !slices.ContainsFunc(found, func(x executable) bool { return os.SameFile(x.info, info) }) {
			found = append(found, executable{path, info})
		}
	}
	return found
}

func runnable(info fs.FileInfo) bool { return info.Mode().IsRegular() && info.Mode()&0o111 != 0 }

// command prepares a child process that ends, along with its own children, when ctx does.
func command(ctx context.Context, env process.Environ, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Dir = env.List(), "/"
	// It is killed if this process dies, since the lock on the staging folder is then released.
	cmd.SysProcAttr = process.OwnGroup(syscall.SIGKILL)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
