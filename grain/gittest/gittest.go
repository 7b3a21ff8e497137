// Package gittest gives tests real git repositories, and real servers for them on loopback: git's
// own http-backend, and OpenSSH's sshd. It needs git, and for SSH micromamba.
//
// It is for torq's own tests, and is exported only because those of several packages share it.
package gittest

import (
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/internal/filetest"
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
	Write(t, dir, ".git/git-daemon-export-ok")
	return r
}

// Commit writes files, by their slash paths, commits the whole working tree, and returns the hash.
// A file that starts with "#!" may be run.
func (r *Repo) Commit(files map[string]string) string {
	r.t.Helper()
	filetest.WriteAll(r.t, r.Dir, files)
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
func Write(t testing.TB, dir string, specs ...string) {
	t.Helper()
	for _, spec := range specs {
		name, text, _ := strings.Cut(spec, "=")
		if link, target, isLink := strings.Cut(spec, " -> "); isLink {
			name, text = link, "-> "+target
		}
		if strings.HasSuffix(name, "/") {
			must(t, os.MkdirAll(filepath.Join(dir, name), 0o755))
		} else {
			filetest.Write(t, filepath.Join(dir, name), text)
		}
	}
}

// Git runs git in dir, with the settings of the test's HOME, and returns what it printed.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	return run(t, dir, nil, args)
}

// Local returns the repository's file:// address.
func Local(r *Repo) gitmirror.Remote { return gitmirror.Remote{URL: "file://" + r.Dir} }

// OverEach runs a test for each way to reach a repository.
func OverEach(t *testing.T, test func(t *testing.T, reach func(*Repo) gitmirror.Remote)) {
	t.Run("file", func(t *testing.T) { test(t, Local) })
	t.Run("http", func(t *testing.T) { test(t, ServeHTTP(t).Remote) })
	t.Run("https", func(t *testing.T) { test(t, ServeHTTPS(t).Remote) })
	t.Run("ssh", func(t *testing.T) { test(t, ServeSSH(t).Remote) })
}

// NewMirror returns a mirror whose folder does not exist yet.
func NewMirror(t testing.TB) gitmirror.Mirror {
	return gitmirror.Mirror{Dir: filepath.Join(t.TempDir(), "mirror")}
}

// Pack fetches a commit by its hash, and writes its snapshot to w.
func Pack(ctx context.Context, m gitmirror.Mirror, remote gitmirror.Remote, hash string, w io.Writer) (string, error) {
	commit, err := m.Fetch(ctx, remote, gitmirror.Ref{Commit: hash})
	if err != nil {
		return "", err
	}
	return m.Pack(ctx, remote, commit, w)
}
