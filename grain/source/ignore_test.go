package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/gittest"
)

func TestPatternsAgreeWithGit(t *testing.T) {
	dir := gittest.NewTree(t, "main.tf", "key.pem", "!bang", "#hash", "space ", "log1", "logs/today", "logs/keep",
		"a/main.tf", "a/key.pem", "a/logs", "a/a/b/x", "a/b/c/y", "a/b/a/c/z", "b/logs/old/keep", "b/link -> logs")
	gittest.Git(t, dir, "init", "-q")
	for _, tt := range []struct{ top, nested string }{
		{top: "*.pem\n# main.tf\n\n"},
		{top: "\ufeff*.pem\r\nlogs  \r\n"},
		{top: "/key.pem\nlogs/\nlink/"},
		{top: "*\n!*/\n!*.tf"},
		{top: "logs/**\n!logs/keep"},
		{top: "logs\n!logs/keep"},
		{top: "logs/*\n!keep"},
		{top: "**/a/b\n**/a/c"},
		{top: "a/**/c/*"},
		{top: "a/**/"},
		{top: "/*\n!/a\n/a/*\n!/a/b"},
		{top: "**\n!main.tf"},
		{top: "\\!bang\n\\#hash\nspace\\ \nlog[!s]"},
		{top: "log[[:digit:]]\nk**m\n/\n!"},
		{top: "*.pem\nx", nested: "!key.pem\n/main.tf\nb/c"},
		{top: "a", nested: "!*"},
	} {
		t.Run(tt.top, func(t *testing.T) {
			gittest.Write(t, dir, ".gitignore="+tt.top, "a/.gitignore="+tt.nested)
			want := strings.FieldsFunc(gittest.Git(t, dir, "ls-files", "-z", "--others", "--exclude-standard"),
				func(r rune) bool { return r == 0 })
			expectFiles(t, roundTrip(t, dir), want...)
		})
	}
}

func TestRulesFromAboveTheTree(t *testing.T) {
	dir := gittest.NewTree(t, ".gitignore=*.top\n/x/infra/anchored", "x/.gitignore=*.middle",
		"x/infra/main.tf", "x/infra/a.top", "x/infra/a.middle", "x/infra/a.local", "x/infra/a.global", "x/infra/anchored")
	gittest.Git(t, dir, "init", "-q")
	gittest.Write(t, dir, ".git/info/exclude=*.local")
	home, infra := os.Getenv("HOME"), filepath.Join(dir, "x/infra")
	gittest.Write(t, home, ".config/git/ignore=*.global")
	expectFiles(t, roundTrip(t, infra), "main.tf")

	gittest.Write(t, home, ".gitconfig=[include]\npath = more", "more=[core]\nexcludesfile = ~/mine", "mine=*.tf")
	expectFiles(t, roundTrip(t, infra), "a.global")
}

func TestTrackedFilesAreKept(t *testing.T) {
	for name, setup := range map[string]struct{ init, index string }{
		"plain":     {"sha1", "--index-version=2"},
		"version 4": {"sha1", "--index-version=4"},
		"split":     {"sha1", "--split-index"},
		"SHA-256":   {"sha256", "--index-version=2"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := gittest.NewTree(t, ".gitignore=*.tfvars\nbuild", "dev.tfvars", "secret.tfvars", "build/in/kept", "build/junk", "old.tfstate")
			gittest.Git(t, dir, "init", "-q", "--object-format="+setup.init)
			gittest.Git(t, dir, "add", "-f", "dev.tfvars", "build/in/kept", "old.tfstate")
			gittest.Git(t, dir, "update-index", setup.index)
			expectFiles(t, roundTrip(t, dir), ".gitignore", "dev.tfvars", "build/in/kept")
		})
	}
}

func TestLinkedWorktree(t *testing.T) {
	dir := gittest.NewTree(t, "main/kept.tfvars")
	main, linked := filepath.Join(dir, "main"), filepath.Join(dir, "linked")
	gittest.Git(t, main, "init", "-q")
	gittest.Git(t, main, "add", ".")
	gittest.Git(t, main, "commit", "-qm", "first")
	gittest.Git(t, main, "worktree", "add", "-q", linked)
	gittest.Write(t, dir, "main/.git/info/exclude=*.tfvars", "linked/secret.tfvars")
	expectFiles(t, roundTrip(t, linked), "kept.tfvars")
}

func TestNestedRepositoryHasItsOwnRules(t *testing.T) {
	dir := gittest.NewTree(t, ".gitignore=*.outer", "sub/.gitignore=*.inner", "sub/a.outer", "sub/a.inner", "sub/tracked.inner")
	gittest.Git(t, dir, "init", "-q")
	gittest.Git(t, filepath.Join(dir, "sub"), "init", "-q")
	gittest.Git(t, filepath.Join(dir, "sub"), "add", "-f", "tracked.inner")
	expectFiles(t, roundTrip(t, dir), ".gitignore", "sub/.gitignore", "sub/a.outer", "sub/tracked.inner")
}

func TestTreeWithNoRepositoryOfItsOwn(t *testing.T) {
	dir := gittest.NewTree(t, ".gitignore=*", "scratch/infra/.gitignore=/secret", "scratch/infra/secret", "scratch/infra/app/main.tf")
	infra := filepath.Join(dir, "scratch/infra")
	expectFiles(t, roundTrip(t, infra), ".gitignore", "app/main.tf")

	gittest.Git(t, dir, "init", "-q") // an outer repository that ignores the whole tree
	expectFiles(t, roundTrip(t, infra), ".gitignore", "app/main.tf")
}
