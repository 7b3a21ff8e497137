package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/grain/gittest"
)

var teamBlueprint = `spec_version: 2
metadata: {self-service: true}
inputs:
  password: {sensitive: true}
outputs:
  content: {value: << .grains.app.outputs.content >>}
grains:
  network:
    kind: terragrunt
    tf-version: ` + newestTerraform + `
    tg-version: ` + newestTerragrunt + `
    spec:
      source: {path: live/thing, use-store-credentials: true}
      agent: {name: east}
      inputs: {name: network, content: << .params.api_key >>}
  app:
    kind: terraform
    tf-version: ` + newestTerraform + `
    spec:
      source: {store: infra, path: modules/thing}
      agent: {selectors: [gpu]}
      auto-approve: false
      authentication: [deploy]
      scripts: {pre-tf-init: {source: {path: tell.sh}}}
      env-vars: {API_KEY: << .params.api_key >>}
      inputs: {name: app, content: '<< .grains.network.outputs.content >>+<< .inputs.password >>'}
`

func TestATeamLaunchesFromTheCatalogOnTwoAgentsAndExpiryEndsIt(t *testing.T) {
	team := newTeam(t)
	repo := gittest.New(t)
	must(t, addCommonFiles(repo.Dir))
	repo.Commit(map[string]string{"blueprints/web.yaml": teamBlueprint, "tell.sh": `echo "on $AGENT with $API_KEY and $DEPLOY"`})
	remote := gittest.ServeHTTP(t).Remote(repo)
	key, password, deploy := "key-"+rand.Text(), "password-"+rand.Text(), "deploy-"+rand.Text()

	team.torq(remote.Token, "repo", "add", "infra", remote.URL, "--git-token", "-")
	team.torq(key, "param", "set", "api_key", "-", "--sensitive")
	team.call(team.admin, http.MethodPut, "/credentials/deploy", fmt.Sprintf(`{"type": "generic", "values": {"DEPLOY": %q}}`, deploy), http.StatusOK)
	member, developer := team.newToken("token", "create", "mia", "--role", "member"), team.newToken("token", "create", "dev", "--role", "developer")
	east, west := team.startAgent("east"), team.startAgent("west", "--label", "gpu")

	var env wire.Environment
	await := func(status wire.EnvironmentStatus) {
		t.Helper()
		if !eventually(func() bool {
			must(t, json.Unmarshal(team.call(member, http.MethodGet, "/environments/demo", "", http.StatusOK), &env))
			return env.Status == status || env.Status == wire.Failed || env.Status == wire.EndFailed
		}) || env.Status != status {
			t.Fatalf("want %s, got %+v", status, env)
		}
	}
	team.call(member, http.MethodPost, "/environments", fmt.Sprintf(`{"blueprint": "web", "name": "demo", "inputs": {"password": %q}}`, password), http.StatusAccepted)
	await(wire.AwaitingApproval)
	team.call(member, http.MethodGet, "/environments/demo/grains/app/plan", "", http.StatusOK)
	verdict := fmt.Sprintf(`{"digest": %q}`, env.Grains["app"].PlanDigest)
	team.call(member, http.MethodPost, "/environments/demo/grains/app/approve", verdict, http.StatusForbidden)

	// While the apply is held, all of a run's processes are there to be seen.
	hold := filepath.Join(team.work, ".cloud", "hold-create-app")
	must(t, os.WriteFile(hold, nil, 0o644))
	team.call(developer, http.MethodPost, "/environments/demo/grains/app/approve", verdict, http.StatusAccepted)
	if !eventually(func() bool {
		return strings.Contains(team.arguments(), "step.sh") && strings.Contains(readCloud(team.work, "journal"), "creating app")
	}) {
		t.Fatal("the apply was never seen")
	}
	must(t, os.Remove(hold))
	await(wire.Active)
	if got := env.Grains["network"].Agent + " " + env.Grains["app"].Agent + " " + readCloud(team.work, "app"); got != "east west "+key+"+"+password {
		t.Errorf("the agents and the content are %q", got)
	}

	team.torq("", "repo", "remove", "infra")
	team.torq("", "param", "remove", "api_key")
	must(t, os.RemoveAll(repo.Dir))
	expireNow(t, team.home.Database(), "demo")
	await(wire.Ended)
	if journal := readCloud(team.work, "journal"); !strings.HasSuffix(journal, "destroyed app\ndestroying network\ndestroyed network\n") || readCloud(team.work, "app")+readCloud(team.work, "network") != "" {
		t.Errorf("the cloud's journal:\n%s", journal)
	}
	if logs := team.torq("", "env", "logs", "demo"); strings.Count(logs, "on west with *** and ***") != 3 {
		t.Errorf("the hook did not run on its agent for the plan, the apply and the teardown:\n%s", logs)
	}
	var audit wire.AuditPage
	must(t, json.Unmarshal(team.call(team.admin, http.MethodGet, "/audit", "", http.StatusOK), &audit))
	var actions []string
	for _, entry := range audit.Items {
		if entry.EnvironmentID == env.ID {
			actions = append(actions, entry.Actor+":"+entry.Action)
		}
	}
	if got := strings.Join(actions, " "); got != ":expired dev:approved mia:launched" {
		t.Errorf("the audit log has %q", got)
	}
	for _, path := range []string{"/environments/demo/history", "/environments/demo/outputs", "/environments?all=true", "/credentials", "/agents", "/tokens"} {
		team.call(team.admin, http.MethodGet, path, "", http.StatusOK)
	}

	team.stop()
	for place, content := range team.everythingWritten() {
		for _, secret := range []string{key, password, deploy, remote.Token, member, developer, east, west} {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds the secret %.9s…", place, secret)
			}
		}
	}
}

var privateBlueprint = `spec_version: 2
metadata: {self-service: true}
inputs:
  lend: {}
outputs:
  name: {value: << .grains.app.outputs.name >>}
grains:
  app:
    kind: terraform
    tf-version: ` + newestTerraform + `
    spec:
      source: {path: app, use-store-credentials: << .inputs.lend >>}
`

func TestAStoresCredentialsFetchAPrivateModuleOnAnAgent(t *testing.T) {
	team := newTeam(t)
	host, repo, module := gittest.ServeHTTP(t), gittest.New(t), gittest.New(t)
	module.Commit(map[string]string{"main.tf": `output "name" { value = "private" }`})
	repo.Commit(map[string]string{
		"blueprints/web.yaml": privateBlueprint,
		"app/main.tf":         fmt.Sprintf("module \"m\" { source = %q }\noutput \"name\" { value = module.m.name }", "git::"+host.Remote(module).URL),
	})
	remote := host.Remote(repo)
	team.torq(remote.Token, "repo", "add", "infra", remote.URL, "--git-token", "-")
	team.startAgent("east")

	for lend, want := range map[string]wire.EnvironmentStatus{"false": wire.Failed, "true": wire.Active} {
		team.torq("", "env", "start", "web", "-n", lend, "-i", "lend="+lend, "--detach")
		team.torq("", "env", "wait", lend, "--for", string(want))
	}
	if logs := team.torq("", "env", "logs", "false"); !strings.Contains(logs, "Failed to download module") {
		t.Errorf("without the credentials, the log is:\n%s", logs)
	}
	if name := team.torq("", "env", "outputs", "true", "name"); name != "private\n" {
		t.Errorf("the module's output is %q", name)
	}

	// The teardown fetches the module again, with the credentials of the launch.
	team.torq("", "repo", "remove", "infra")
	team.torq("", "env", "end", "true")
	team.torq("", "env", "logs", "true")
	team.stop()
	traces := team.everythingWritten()
	for place, content := range traces {
		if bytes.Contains(content, []byte(remote.Token)) {
			t.Errorf("%s holds the repository's token", place)
		}
	}
	if log := traces[filepath.Join(team.work, "east.log")]; !bytes.Contains(log, []byte(`"msg":"connected"`)) {
		t.Errorf("the agent's log is not JSON:\n%s", log)
	}
}
