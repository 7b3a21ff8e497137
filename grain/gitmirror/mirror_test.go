package gitmirror_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/source"
)

type files = map[string]string

func expectCommit(t *testing.T, m gitmirror.Mirror, remote gitmirror.Remote, ref gitmirror.Ref, hash, branch string) {
	t.Helper()
	got, err := m.Fetch(t.Context(), remote, ref)
	if err != nil || got.Hash != hash || got.Branch != branch || got.KnownHosts != "" {
		t.Errorf("%+v: got %+v, %v; want %s on %q", ref, got, err, hash, branch)
	}
}

func expectFetchError(t *testing.T, m gitmirror.Mirror, remote gitmirror.Remote, ref gitmirror.Ref, want string) {
	t.Helper()
	_, err := m.Fetch(t.Context(), remote, ref)
	if err == nil || !strings.Contains(err.Error(), want) || remote.Token != "" && strings.Contains(err.Error(), remote.Token) {
		t.Errorf("%+v: got %v, want %q", ref, err, want)
	}
}

func packCommit(t *testing.T, m gitmirror.Mirror, remote gitmirror.Remote, commit string) (source.Index, string) {
	t.Helper()
	var snapshot bytes.Buffer
	digest, err := gittest.Pack(t.Context(), m, remote, commit, &snapshot)
	must(t, err)
	index, err := source.Scan(&snapshot, digest)
	must(t, err)
	return index, digest
}

func TestFetchResolvesEveryKindOfRef(t *testing.T) {
	repo := gittest.New(t)
	first := repo.Commit(files{"a": "1"})
	repo.Git("tag", "light")
	repo.Git("tag", "both")
	middle := repo.Commit(files{"a": "2"})
	tagged := repo.Commit(files{"a": "3"})
	repo.Git("tag", "-am", "one", "v1")
	repo.Git("tag", "-am", "two", "nested", "v1")
	repo.Git("tag", "tree", "HEAD^{tree}")
	repo.Git("branch", "both")
	proposed := repo.Commit(files{"a": "4"})
	repo.Git("update-ref", "refs/pull/1/head", repo.Commit(files{"a": "5"}))
	repo.Git("reset", "--hard", tagged)
	tip := repo.Commit(files{"a": "6"})
	repo.Git("branch", "feature/same")

	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) {
		used := gittest.NewMirror(t)
		for _, c := range []struct {
			ref          gitmirror.Ref
			hash, branch string
		}{
			{gitmirror.Ref{Tag: "both"}, first, ""},
			{gitmirror.Ref{}, tip, "main"},
			{gitmirror.Ref{Branch: "feature/same"}, tip, "feature/same"},
			{gitmirror.Ref{Branch: "both"}, tagged, "both"},
			{gitmirror.Ref{Branch: "light"}, first, ""},
			{gitmirror.Ref{Tag: "v1"}, tagged, ""},
			{gitmirror.Ref{Tag: "nested"}, tagged, ""},
			{gitmirror.Ref{Commit: middle}, middle, ""},
			{gitmirror.Ref{Commit: strings.ToUpper(middle[:7])}, middle, ""},
			{gitmirror.Ref{Commit: proposed}, proposed, ""},
		} {
			expectCommit(t, gittest.NewMirror(t), reach(repo), c.ref, c.hash, c.branch)
			expectCommit(t, used, reach(repo), c.ref, c.hash, c.branch)
		}
		for ref, want := range map[gitmirror.Ref]string{
			{Branch: "x"}:                     `no branch "x"; it has: both, feature/same, main`,
			{Tag: "main"}:                     `no tag "main"; it has: both, light, nested, tree, v1`,
			{Tag: "tree"}:                     "that of a tree",
			{Commit: "main"}:                  "is not a commit",
			{Commit: strings.Repeat("1", 40)}: "no commit 1111",
			{Commit: "111111111"}:             "no commit 1111",
		} {
			expectFetchError(t, used, reach(repo), ref, want)
		}
	})
}

func TestFetchFollowsTheRemote(t *testing.T) {
	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) {
		repo, m := gittest.New(t), gittest.NewMirror(t)
		remote := reach(repo)
		expectFetchError(t, m, remote, gitmirror.Ref{}, "the repository is empty")

		base := repo.Commit(files{"a": "1"})
		old := repo.Commit(files{"a": "2"})
		repo.Git("tag", "v1")
		repo.Git("branch", "topic")
		expectCommit(t, m, remote, gitmirror.Ref{Branch: "topic"}, old, "topic")
		expectCommit(t, m, remote, gitmirror.Ref{Tag: "v1"}, old, "")

		repo.Git("reset", "--hard", base)
		forced := repo.Commit(files{"b": "3"})
		repo.Git("tag", "--force", "v1")
		repo.Git("branch", "-D", "topic")
		repo.Git("branch", "topic/next")
		expectCommit(t, m, remote, gitmirror.Ref{}, forced, "main")
		expectCommit(t, m, remote, gitmirror.Ref{Tag: "v1"}, forced, "")
		expectFetchError(t, m, remote, gitmirror.Ref{Branch: "topic"}, "it has: main, topic/next")

		repo.Git("symbolic-ref", "HEAD", "refs/heads/master")
		expectFetchError(t, m, remote, gitmirror.Ref{}, "no default branch")
		repo.Git("branch", "-D", "topic/next")
		expectCommit(t, m, remote, gitmirror.Ref{}, forced, "main")

		must(t, os.RemoveAll(repo.Dir))
		expectFetchError(t, m, remote, gitmirror.Ref{}, "check the")
		expectCommit(t, m, remote, gitmirror.Ref{Commit: old}, old, "")
		if index, _ := packCommit(t, m, remote, forced); !index.IsFile("a") || !index.IsFile("b") {
			t.Errorf("got %q", index.List("."))
		}
		for name, content := range filetest.ReadAll(t, m.Dir) {
			if remote.Token != "" && strings.Contains(content, remote.Token) || strings.Contains(content, "PRIVATE KEY") {
				t.Errorf("%s holds a credential", name)
			}
		}
	})
}

func TestLocalRepositoriesNeedNoGit(t *testing.T) {
	repo, dir := gittest.New(t), t.TempDir()
	repo.Commit(files{"a": "1"})
	tip := repo.Commit(files{"b/c": "2"})
	repo.Git("clone", "--bare", ".", dir+"/bare.git")
	repo.Git("clone", "--depth=1", "file://"+repo.Dir, dir+"/shallow")
	repo.Git("clone", "--shared", ".", dir+"/shared")
	repo.Git("worktree", "add", "-b", "linked", dir+"/linked")
	repo.Git("init", "--object-format=sha256", dir+"/sha256")
	repo.Git("gc", "--quiet")
	gittest.Write(t, repo.Dir, "uncommitted")
	t.Setenv("PATH", "")
	for path, branch := range map[string]string{
		repo.Dir: "main", repo.Dir + "/.git": "main", dir + "/bare.git": "main", dir + "/bare": "main",
		dir + "/shallow": "main", dir + "/shared": "main", dir + "/linked": "linked",
	} {
		expectCommit(t, gittest.NewMirror(t), gitmirror.Remote{URL: path}, gitmirror.Ref{}, tip, branch)
		if index, _ := packCommit(t, gittest.NewMirror(t), gitmirror.Remote{URL: path}, tip); !index.IsFile("b/c") || index.IsFile("uncommitted") {
			t.Errorf("%s: got %q", path, index.List("."))
		}
	}
	expectFetchError(t, gittest.NewMirror(t), gitmirror.Remote{URL: repo.Dir + "/b"}, gitmirror.Ref{}, "top folder")
	expectFetchError(t, gittest.NewMirror(t), gitmirror.Remote{URL: dir + "/sha256"}, gitmirror.Ref{}, "SHA-256")
}

func TestADamagedMirrorIsMadeAfresh(t *testing.T) {
	repo := gittest.New(t)
	tip := repo.Commit(files{"a": strings.Repeat(rand.Text(), 3), "b/c": rand.Text()})
	remote := gittest.ServeHTTP(t).Remote(repo)
	_, want := packCommit(t, gittest.NewMirror(t), remote, tip)
	for _, suffix := range []string{".pack", ".idx", "tips"} {
		for how, damage := range map[string]func(string) string{
			"emptied": func(string) string { return "" },
			"cut":     func(s string) string { return s[:len(s)/2] },
			"flipped": func(s string) string { at := len(s) - 30; return s[:at] + string([]byte{^s[at]}) + s[at+1:] },
		} {
			m := gittest.NewMirror(t)
			expectCommit(t, m, remote, gitmirror.Ref{}, tip, "main")
			for name, content := range filetest.ReadAll(t, m.Dir) {
				if strings.HasSuffix(name, suffix) {
					must(t, os.Remove(filepath.Join(m.Dir, name)))
					filetest.Write(t, filepath.Join(m.Dir, name), damage(content))
				}
			}
			expectCommit(t, m, remote, gitmirror.Ref{}, tip, "main")
			if _, got := packCommit(t, m, remote, tip); got != want {
				t.Errorf("%s %s: the digest changed", suffix, how)
			}
		}
	}
}

func TestManyUseOneMirrorAtOnce(t *testing.T) {
	repo, dir := gittest.New(t), gittest.NewMirror(t).Dir
	remote := gittest.ServeHTTP(t).Remote(repo)
	var commits []string
	for i := range 5 {
		commits = append(commits, repo.Commit(files{fmt.Sprint(i): "x"}))
	}
	var running sync.WaitGroup
	for i := range 20 {
		running.Go(func() {
			if _, err := gittest.Pack(t.Context(), gitmirror.Mirror{Dir: dir}, remote, commits[i%5], io.Discard); err != nil {
				t.Error(err)
			}
			expectCommit(t, gitmirror.Mirror{Dir: dir}, remote, gitmirror.Ref{}, commits[4], "main")
		})
	}
	running.Wait()
}

func BenchmarkMirror(b *testing.B) {
	repo, many := gittest.New(b), files{}
	for i := range 20_000 {
		many[fmt.Sprintf("%d/%d.tf", i%200, i)] = strings.Repeat(rand.Text()+rand.Text()+rand.Text()+"\n", 26)
	}
	tip := repo.Commit(many)
	repo.Git("gc", "--quiet")
	for name, remote := range map[string]gitmirror.Remote{"file": gittest.Local(repo), "http": gittest.ServeHTTP(b).Remote(repo)} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := gittest.Pack(b.Context(), gittest.NewMirror(b), remote, tip, io.Discard)
				must(b, err)
			}
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
