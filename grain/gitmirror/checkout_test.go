package gitmirror_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/source"
)

// expectGitsTree compares a commit's snapshot with that of git's own checkout.
func expectGitsTree(t *testing.T, repo *gittest.Repo, remote gitmirror.Remote) {
	t.Helper()
	clone := filepath.Join(gittest.NewTree(t), "clone")
	repo.Git("clone", "--quiet", "--recurse-submodules", repo.Dir, clone)
	gittest.Git(t, clone, "switch", "--quiet", "--detach")
	gittest.Git(t, clone, "remote", "set-url", "origin", remote.URL)
	want, err := source.Pack(t.Context(), clone, io.Discard)
	must(t, err)
	if index, got := packCommit(t, gittest.NewMirror(t), remote, repo.Git("rev-parse", "HEAD")); got != want {
		t.Errorf("the snapshot differs from git's checkout; it holds %q", index.List("."))
	}
}

// addGitlink commits a submodule without cloning it.
func addGitlink(t *testing.T, repo *gittest.Repo, path, url, commit string) string {
	t.Helper()
	gittest.Write(t, repo.Dir, path+"/")
	repo.Git("config", "--file=.gitmodules", "submodule."+path+".path", path)
	repo.Git("config", "--file=.gitmodules", "submodule."+path+".url", url)
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+","+path)
	return repo.Commit(nil)
}

func TestACommitPacksAsGitsCheckoutDoes(t *testing.T) {
	repo := gittest.New(t)
	gittest.Write(t, repo.Dir, "in -> a/b", "a/up -> ../a.b", "out -> ../x", "absolute -> /etc", "loop -> loop", "via -> out/y", "dangling -> none")
	repo.Commit(files{
		"a/b": "1", "a.b": "2", "a-b/c": "3", "run.sh": "#!/bin/sh\n", "empty": "", "ü/名": "4", "ignored": "tracked",
		"terraform.tfstate": "{}", "m/.terraform/x": "5", "large": strings.Repeat("0123456789abcdef", 17<<16),
	})
	repo.Commit(files{".gitignore": "ignored\n"})
	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) { expectGitsTree(t, repo, reach(repo)) })
}

func TestAttributesApplyAsInGit(t *testing.T) {
	stored := files{}
	for _, dir := range []string{"", "sub/", "sub/deep/"} {
		for name, content := range (files{"lf": "a\nb\n", "mixed": "a\r\nb\n", "cr": "a\rb\n", "nul": "a\x00\n", "noise": "\x01\x02a\n", "id": "$Id$ $Id: old $ $Id: a b $\n"}) {
			stored[dir+name+".x"], stored[dir+name+" y"] = content, content
		}
	}
	for _, attributes := range []files{
		{".gitattributes": "* eol=crlf"},
		{".gitattributes": "* text=auto eol=crlf\n"},
		{".gitattributes": "* text eol=crlf\r\nnul.x binary\n/lf.x -text\n", "sub/.gitattributes": "*.x eol=lf\ndeep/* !eol\n"},
		{".gitattributes": "[attr]dos text eol=crlf\n# *.x dos\n\"lf y\" dos\nsub/**/m*.x dos\nsub eol=crlf\ndeep/ eol=crlf\n"},
		{".gitattributes": "* eol=crlf\n*.x -crlf\nid* ident\n"},
		{".gitattributes": "* text export-ignore export-subst filter=unknown\n"},
	} {
		repo := gittest.New(t)
		repo.Commit(stored)
		for name, content := range attributes {
			gittest.Write(t, repo.Dir, name+"="+content)
			repo.Git("add", name)
		}
		repo.Git("commit", "--message=Attributes")
		t.Run(attributes[".gitattributes"], func(t *testing.T) { expectGitsTree(t, repo, gittest.Local(repo)) })
	}
}

func TestWhatCannotBeCheckedOutIsWithheld(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 5\n"
	repo := gittest.New(t)
	gittest.Write(t, repo.Dir, "linked/code.zip -> ../lambda/dist/code.zip", "stray/")
	first := repo.Commit(files{
		"vpc/main.tf": "", "vpc/logo.png": pointer, "lambda/dist/code.zip": pointer, "win/a.ps1": "\xff\xfea\x00",
		".gitattributes": "*.png export-ignore\n*.ps1 working-tree-encoding=UTF-16\n",
	})
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+first+",stray")
	index, _ := packCommit(t, gittest.NewMirror(t), gittest.Local(repo), repo.Commit(nil))
	for path, want := range map[string]string{
		"lambda": "lambda/dist/code.zip is in Git LFS", "lambda/dist/code.zip": "is in Git LFS", ".": "is in Git LFS",
		"linked": "linked/code.zip is in Git LFS", "win": "working-tree-encoding", "stray": ".gitmodules does not list",
	} {
		if err := index.Withheld(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
	if err := index.Withheld("vpc"); err != nil || index.IsFile("lambda/dist/code.zip") || !slices.Equal(index.List("vpc"), []string{"main.tf"}) {
		t.Errorf("got %v, and %q", err, index.List("vpc"))
	}
}

func TestSubmodulesAreIncluded(t *testing.T) {
	top, middle, inner := gittest.New(t), gittest.New(t), gittest.New(t)
	pinned := inner.Commit(files{"a.bat": "1\n"})
	inner.Commit(files{"later": "2"})
	middle.Commit(files{"main.tf": "3\n"})
	top.Commit(files{".gitattributes": "*.bat eol=crlf\n", "modules/z": "4"})
	gittest.Write(t, top.Dir, "short -> modules/net/inner/a.bat")
	addGitlink(t, top, "modules/net", "../"+filepath.Base(middle.Dir), addGitlink(t, middle, "inner", "../"+filepath.Base(inner.Dir), pinned))
	addGitlink(t, top, "unused", "../gone", pinned)
	top.Git("config", "--file=.gitmodules", "submodule.unused.update", "none")
	top.Commit(nil)
	gittest.OverEach(t, func(t *testing.T, reach func(*gittest.Repo) gitmirror.Remote) { expectGitsTree(t, top, reach(top)) })
}

func TestAWorkingTreeGivesItsOwnSubmodules(t *testing.T) {
	top, inner := gittest.New(t), gittest.New(t)
	inner.Commit(files{"a": "1"})
	top.Git("submodule", "add", inner.Dir, "inner")
	must(t, os.RemoveAll(inner.Dir))
	if index, _ := packCommit(t, gittest.NewMirror(t), gittest.Local(top), top.Commit(nil)); !index.IsFile("inner/a") {
		t.Errorf("got %q", index.List("inner"))
	}
}

func TestSubmodulesGetCredentialsOnlyOnTheSameHost(t *testing.T) {
	own, other, shell := gittest.ServeHTTP(t), gittest.ServeHTTP(t), gittest.ServeSSH(t)
	top, inner := gittest.New(t), gittest.New(t)
	pinned := inner.Commit(files{"a": "1"})
	for _, url := range []string{own.Remote(inner).URL, "git@127.0.0.1:" + inner.Dir} {
		if index, _ := packCommit(t, gittest.NewMirror(t), own.Remote(top), addGitlink(t, top, "sub", url, pinned)); !index.IsFile("sub/a") {
			t.Errorf("%s: got %q", url, index.List("sub"))
		}
	}
	for url, want := range map[string]string{
		other.Remote(inner).URL: "the submodule sub: " + other.Remote(inner).URL + ": the host wants a token",
		shell.Remote(inner).URL: "no key is given to another host",
		inner.Dir:               "local path",
		"file://" + inner.Dir:   "local path",
	} {
		var written strings.Builder
		_, err := gittest.Pack(t.Context(), gittest.NewMirror(t), own.Remote(top), addGitlink(t, top, "sub", url, pinned), &written)
		if err == nil || !strings.Contains(err.Error(), want) || written.Len() > 0 {
			t.Errorf("got %v after %d bytes, want %q", err, written.Len(), want)
		}
	}
	if sent := other.Tokens(); len(sent) > 0 {
		t.Errorf("another port was sent %q", sent)
	}
}

func TestACommitOverTheLimitIsRefused(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit(files{"0": strings.Repeat("\x00", 8<<20)})
	blob := repo.Git("rev-parse", "HEAD:0")
	args := []string{"update-index", "--add"}
	for i := range 65 {
		args = append(args, "--cacheinfo", "100644,"+blob+",images/"+strings.Repeat("i", i+1))
	}
	repo.Git(args...)
	repo.Git("commit", "--message=Grow")
	_, err := gittest.Pack(t.Context(), gittest.NewMirror(t), gittest.Local(repo), repo.Git("rev-parse", "HEAD"), io.Discard)
	if !errors.Is(err, source.ErrTooLarge) || !strings.Contains(err.Error(), "images/ (520 MiB)") {
		t.Errorf("got %v", err)
	}
}
