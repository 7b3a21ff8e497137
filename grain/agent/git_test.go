package agent

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/runner"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tool"
)

// showAll prints what a careless hook might, and then each place that holds the secret.
const showAll = `
cat ../git-access/credential ../git-access/key 2>/dev/null || true
env | grep -Ff "$NEEDLE" | sed 's/^/held by: /'
grep -rlFf "$NEEDLE" . "$HOME" | sed 's/^/held by: /'
`

func privateModule(t *testing.T) *gittest.Repo {
	t.Helper()
	repo := gittest.New(t)
	repo.Commit(map[string]string{"main.tf": `output "name" { value = "private" }`})
	return repo
}

func deployModules(t *testing.T, access gitmirror.Remote, environ []string, modules ...string) (grain.Result, string) {
	t.Helper()
	var main strings.Builder
	for i, module := range modules {
		fmt.Fprintf(&main, "module \"m%d\" { source = %q }\noutput \"o%[1]d\" { value = module.m%[1]d.name }\n", i, "git::"+module)
	}
	return deployFile(t, access, environ, "main.tf", main.String())
}

// deployFile runs a module or a unit on an agent whose git stores every password.
func deployFile(t *testing.T, access gitmirror.Remote, environ []string, name, content string) (grain.Result, string) {
	t.Helper()
	server := newFakeServer()
	a, _ := newRun(t, server)
	tree, home, needle := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "needle")
	secret := access.Token
	if access.SSHKey != "" {
		secret = strings.Split(access.SSHKey, "\n")[3]
	}
	write(t, needle, secret)
	write(t, filepath.Join(tree, name), content)
	write(t, filepath.Join(tree, "hook.sh"), showAll)
	write(t, filepath.Join(home, ".gitconfig"), "[credential]\nhelper = store\n")
	var snapshot bytes.Buffer
	digest, err := source.Pack(t.Context(), tree, &snapshot)
	if err != nil {
		t.Fatal(err)
	}
	lease := <-server.queue
	lease.Run.GitAccess = (*grain.GitAccess)(&access)
	lease.Run.Spec.Source.Snapshot, lease.Run.Spec.Inputs = digest, nil
	lease.Run.Spec.Hooks[terraform.PostPlan] = grain.Hook{Script: grain.Source{Snapshot: digest, Path: "hook.sh"}}
	if name == "terragrunt.hcl" {
		lease.Run.Spec.Kind, lease.Run.Spec.TGVersion = "terragrunt", "1.0.6"
		if _, err := a.Runner.(*runner.Runner).Tools.Ensure(t.Context(), tool.Request{Name: tool.Terragrunt, Constraints: []string{"1.0.6"}}); err != nil {
			t.Fatal(err)
		}
	}
	server.snapshot = snapshot.Bytes()
	server.queue <- lease
	a.Runner.(*runner.Runner).Environ = slices.Concat([]string{"PATH=" + gittest.PathWithSSH(t), "HOME=" + home, "NEEDLE=" + needle, "GIT_TRACE=1"}, environ)
	start(t, a)

	result, log := server.awaitResult(t), server.log()
	if strings.Contains(log+result.Reason, secret) || strings.Contains(log, "held by: ") {
		t.Errorf("the credential got out:\n%s\n%s", result.Reason, log)
	}
	await(t, "the credential's removal", func() bool { return !holds(a.Dir, secret) })
	return result, log
}

func holds(dir, secret string) (found bool) {
	_ = filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			content, _ := os.ReadFile(name)
			found = found || bytes.Contains(content, []byte(secret))
		}
		return nil
	})
	return found
}

func TestAStoresTokenServesItsHostsModules(t *testing.T) {
	t.Parallel()
	module, own, other := privateModule(t), gittest.ServeHTTPS(t), gittest.ServeHTTP(t)
	store, elsewhere := own.Remote(gittest.New(t)), other.Remote(module)
	agents := []string{
		"GIT_SSL_CAINFO=/dev/null", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=credential." + strings.TrimSuffix(elsewhere.URL, module.Dir) + ".helper",
		"GIT_CONFIG_VALUE_0=!echo username=agent; echo password=" + elsewhere.Token + " #",
	}
	result, log := deployModules(t, store, agents, own.Remote(module).URL+"?ref=main", elsewhere.URL)
	if result.Outcome != grain.Succeeded || len(result.Outputs) != 2 || !strings.Contains(log, "password=***") {
		t.Errorf("got %+v\n%s", result, log)
	}
	if sent := other.Tokens(); !slices.Equal(sent, []string{elsewhere.Token}) {
		t.Errorf("the other host was sent %q", sent)
	}
}

func TestAStoresTokenReachesNoOtherPort(t *testing.T) {
	t.Parallel()
	module, other := privateModule(t), gittest.ServeHTTP(t)
	result, log := deployModules(t, gittest.ServeHTTP(t).Remote(module), nil, other.Remote(module).URL)
	if result.Outcome != grain.Failed || !strings.Contains(log, "Username") || len(other.Tokens()) > 0 {
		t.Errorf("got %+v, and the other port %q\n%s", result, other.Tokens(), log)
	}
}

func TestAStoresKeyServesItsHostsModules(t *testing.T) {
	t.Parallel()
	module, dir := privateModule(t), t.TempDir()
	store, elsewhere := gittest.ServeSSH(t).Remote(module), gittest.ServeSSH(t).Remote(module)
	write(t, dir+"/key", elsewhere.SSHKey)
	write(t, dir+"/known_hosts", elsewhere.KnownHosts)
	if err := os.Chmod(dir+"/key", 0o600); err != nil {
		t.Fatal(err)
	}
	agents := fmt.Sprintf("GIT_SSH_COMMAND=ssh -F /dev/null -i '%[1]s/key' -o 'UserKnownHostsFile %[1]s/known_hosts'", dir)
	result, log := deployModules(t, store, []string{agents}, store.URL+"?ref=main", elsewhere.URL)
	if result.Outcome != grain.Succeeded || len(result.Outputs) != 2 {
		t.Errorf("got %+v\n%s", result, log)
	}
}

func TestAStoresCredentialsServeATerragruntSource(t *testing.T) {
	t.Parallel()
	module := privateModule(t)
	for _, store := range []gitmirror.Remote{gittest.ServeHTTPS(t).Remote(module), gittest.ServeSSH(t).Remote(module)} {
		result, log := deployFile(t, store, nil, "terragrunt.hcl", fmt.Sprintf("terraform { source = %q }", "git::"+store.URL+"//.?ref=main"))
		if result.Outcome != grain.Succeeded || len(result.Outputs) != 1 {
			t.Errorf("got %+v\n%s", result, log)
		}
	}
}

// An scp-like address has no place for a port, so an ssh on PATH supplies the test server's.
func TestAStoresKeyServesAnScpLikeSource(t *testing.T) {
	t.Parallel()
	module, bin := privateModule(t), t.TempDir()
	store := gittest.ServeSSH(t).Remote(module)
	port := strings.TrimSuffix(strings.TrimPrefix(store.URL, "ssh://git@127.0.0.1:"), module.Dir)
	path := gittest.PathWithSSH(t)
	write(t, bin+"/ssh", fmt.Sprintf("#!/bin/sh\nPATH='%s' exec ssh -p %s \"$@\"\n", path, port))
	if err := os.Chmod(bin+"/ssh", 0o755); err != nil {
		t.Fatal(err)
	}
	store.URL = "git@127.0.0.1:infra.git"
	result, log := deployModules(t, store, []string{"PATH=" + bin + ":" + path}, "git@127.0.0.1:"+module.Dir)
	if result.Outcome != grain.Succeeded || len(result.Outputs) != 1 {
		t.Errorf("got %+v\n%s", result, log)
	}
}
