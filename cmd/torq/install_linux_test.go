package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestInstall builds torq as its users do, from a clone, and runs what comes out once that clone is gone.
func TestInstall(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	// One clone serves every build, since Go compiles torq's packages again for each new folder.
	out, clone := t.TempDir(), cloneWorkingTree(t, checkout)
	commit := strings.TrimSpace(runIn(t, clone, "git", "rev-parse", "HEAD"))

	// -buildvcs=auto is Go's default, which a machine's GOFLAGS may have changed.
	runIn(t, clone, "env", "GOBIN="+filepath.Join(out, "gobin"), "go", "install", "-buildvcs=auto", "./cmd/torq")

	// The checkout keeps nfpm between test runs. -trimpath would compile every dependency again.
	tools := filepath.Join(checkout, ".tools")
	runIn(t, clone, "mkdir", "-p", tools)
	runIn(t, clone, "ln", "-s", tools, ".tools")
	runIn(t, clone, "sh", "-c", "echo /.tools >> .git/info/exclude")
	runIn(t, clone, "git", "tag", "v1.2.3")
	runIn(t, clone, "make", "dist", "DISTFLAGS=")
	if changed := runIn(t, clone, "git", "status", "--porcelain"); changed != "" {
		t.Errorf("make dist changed the checkout:\n%s", changed)
	}
	runIn(t, clone, "mv", "dist", out)
	if err := os.RemoveAll(clone); err != nil {
		t.Fatal(err)
	}

	runScripts(t, "testdata/install", "GOBIN="+filepath.Join(out, "gobin"), "DIST="+filepath.Join(out, "dist"),
		"COMMIT="+commit[:12], "ARCH="+runtime.GOARCH)
}

// cloneWorkingTree commits the checkout's files as they are now to a new repository, and clones that by its URL.
func cloneWorkingTree(t *testing.T, checkout string) string {
	t.Helper()
	dir := t.TempDir()
	origin := filepath.Join(dir, "origin.git")
	runIn(t, dir, "git", "init", "--bare", origin)
	runIn(t, checkout, "git", "--git-dir", origin, "--work-tree", ".", "add", "--all")
	runIn(t, checkout, "git", "--git-dir", origin, "--work-tree", ".",
		"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--message", "The working tree")
	runIn(t, dir, "git", "clone", "file://"+origin, "torq")
	return filepath.Join(dir, "torq")
}

// runIn runs a program that must succeed, free of the developer's git settings.
func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}
