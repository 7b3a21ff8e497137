package tool

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// environment is a list of NAME=value, in which the last of a name counts.
type environment []string

func newEnvironment(environ []string) environment {
	if environ == nil {
		environ = os.Environ()
	}
	// No child process sees torq's token, key or database URL.
	return environment(environ).without("TORQ_")
}

// get returns the value of the first of names that has one.
func (e environment) get(names ...string) string {
	for _, name := range names {
		for _, entry := range slices.Backward(e) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				if value != "" {
					return value
				}
				break
			}
		}
	}
	return ""
}

func (e environment) without(prefixes ...string) environment {
	return slices.DeleteFunc(slices.Clone(e), func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

// executable is a program that was found on PATH.
type executable struct {
	path string
	info fs.FileInfo
}

// find returns each distinct program of that name on PATH. It passes over relative folders, whose
// meaning changes with the working directory.
func (e environment) find(program string) []executable {
	var found []executable
	for _, dir := range filepath.SplitList(e.get("PATH")) {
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
func (e environment) command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Dir = e, "/"
	cmd.SysProcAttr = ownGroup()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
