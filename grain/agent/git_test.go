package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/gitmirror"
	"github.com/torq-env/torq/grain/gittest"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/kinds/terraform"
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
	secret, spec := access.Token, grain.Spec{TFVersion: "1.15.5"}
	if access.SSHKey != "" {
		secret = strings.Split(access.SSHKey, "\n")[3]
	}
	if name == "terragrunt.hcl" {
		spec = terragrunt
	}
	b, needle := newRig(t), filetest.Write(t, t.TempDir()+"/needle", secret)
	home := filetest.WriteAll(t, t.TempDir(), map[string]string{".gitconfig": "[credential]\nhelper = store\n"})
	b.runner.Environ = append([]string{"PATH=" + gittest.PathWithSSH(t), "HOME=" + home, "NEEDLE=" + needle, "GIT_TRACE=1"}, environ...)
	order := grain.Run{Action: grain.Deploy, Spec: spec, GitAccess: (*grain.GitAccess)(&access)}
	a, server := b.prepare(order, map[string]string{name: content, terraform.PostPlan: showAll})
	start(t, a)

	result, log := server.awaitResult(t), server.log()
	if strings.Contains(log+result.Reason, secret) || strings.Contains(log, "held by: ") {
		t.Errorf("the credential got out:\n%s\n%s", result.Reason, log)
	}
	await(t, "the credential's removal", func() bool { return !strings.Contains(fmt.Sprint(filetest.ReadAll(t, a.Dir)), secret) })
	return result, log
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
	must(t, os.WriteFile(dir+"/key", []byte(elsewhere.SSHKey), 0o600))
	filetest.Write(t, dir+"/known_hosts", elsewhere.KnownHosts)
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
	filetest.Write(t, bin+"/ssh", fmt.Sprintf("#!/bin/sh\nPATH='%s' exec ssh -p %s \"$@\"\n", path, port))
	store.URL = "git@127.0.0.1:infra.git"
	result, log := deployModules(t, store, []string{"PATH=" + bin + ":" + path}, "git@127.0.0.1:"+module.Dir)
	if result.Outcome != grain.Succeeded || len(result.Outputs) != 1 {
		t.Errorf("got %+v\n%s", result, log)
	}
}

func TestALentTokenIsSentAsItsHostWantsIt(t *testing.T) {
	t.Parallel()
	module := privateModule(t)
	for prefix, user := range map[string]string{"ATCTT3x": "x-token-auth", "BBDC-": ""} {
		store, other := gittest.ServeHTTPAs(t, user, prefix).Remote(module), gittest.ServeHTTP(t)
		if result, log := deployModules(t, store, nil, store.URL); result.Outcome != grain.Succeeded {
			t.Errorf("%s: got %+v\n%s", prefix, result, log)
		}
		if result, _ := deployModules(t, store, nil, other.Remote(module).URL); result.Outcome != grain.Failed || len(other.Tokens()) > 0 {
			t.Errorf("%s: got %+v, and another port %q", prefix, result, other.Tokens())
		}
	}
}
