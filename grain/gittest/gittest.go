// Package gittest gives tests real git repositories, and real servers for them on loopback: git's
// own http-backend, and OpenSSH's sshd. It needs git, and for SSH micromamba.
//
// It is for torq's own tests, and is exported only because those of several packages share it.
package gittest

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a repository with a working tree, on the branch main.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository without commits.
func New(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &Repo{Dir: dir, t: t}
	r.Git("init", "--quiet", "--initial-branch=main")
	// http-backend serves no repository without it.
	must(t, os.WriteFile(filepath.Join(dir, ".git", "git-daemon-export-ok"), nil, 0o644))
	return r
}

// Commit writes files, by their slash paths, commits the whole working tree, and returns the hash.
// A file that starts with "#!" may be run.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	for name, content := range files {
		mode := os.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		name = filepath.Join(r.Dir, name)
		must(r.t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(r.t, os.WriteFile(name, []byte(content), mode))
	}
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message=Change")
	return r.Git("rev-parse", "HEAD")
}

// Git runs git in the repository, without the user's settings, and returns what it printed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return run(r.t, r.Dir, gitEnviron(), args)
}

func run(t testing.TB, dir string, environ, args []string) string {
	t.Helper()
	cmd := exec.Command("git", append([]string{
		"-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "protocol.file.allow=always", "-c", "gc.auto=0",
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, environ, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func gitEnviron() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// NewTree returns a new folder holding specs, and shields the test from the user's git settings.
func NewTree(t *testing.T, specs ...string) string {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	must(t, os.Unsetenv("GIT_CONFIG_GLOBAL"))
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	Write(t, dir, specs...)
	return dir
}

// Write makes each of "folder/", "link -> target", "file" and "file=content" under dir.
func Write(t *testing.T, dir string, specs ...string) {
	t.Helper()
	for _, spec := range specs {
		name, target, isLink := strings.Cut(spec, " -> ")
		name, content, _ := strings.Cut(name, "=")
		onDisk := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(onDisk), 0o755))
		switch {
		case isLink:
			must(t, os.Symlink(target, onDisk))
		case strings.HasSuffix(name, "/"):
			must(t, os.MkdirAll(onDisk, 0o755))
		default:
			must(t, os.WriteFile(onDisk, []byte(content), 0o644))
		}
	}
}

// Git runs git in dir, with the settings of the test's HOME, and returns what it printed.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return run(t, dir, nil, args)
}
