package backend

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/internal/process"
	"github.com/torq-env/torq/grain/tfconfig"
)

// initialised returns a folder with the record that init leaves.
func initialised(t *testing.T, backendType, config string) string {
	t.Helper()
	record := fmt.Sprintf(`{"backend": {"type": %q, "config": %s}}`, backendType, config)
	return filetest.WriteAll(t, t.TempDir(), map[string]string{".terraform/terraform.tfstate": record})
}

func identify(t *testing.T, backendType, config string, variables ...string) grain.Backend {
	t.Helper()
	found, err := Identify(initialised(t, backendType, config), t.TempDir(), process.ParseEnviron(variables))
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// Claims are stored by these spellings.
func TestAnAddressNamesTheStateAndNoCredential(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ backendType, config, variable, want string }{
		{"http", `{"address": "HTTPS://me:secret@Host.test:443/app/?token=secret&env=dev"}`, "", "https://host.test/app?env=dev"},
		{"http", `{"address": null}`, "TF_HTTP_ADDRESS=http://host.test/app", "http://host.test/app"},
		{"http", `{"address": "http://host.test/app"}`, "TF_HTTP_ADDRESS=http://host.test/other", "http://host.test/app"},
		{"s3", `{"bucket": "b", "key": "a/k", "secret_key": "secret"}`, "", "s3://b/a/k"},
		{"s3", `{"bucket": "b", "key": "k"}`, "TF_WORKSPACE=dev", "s3://b/env:/k"},
		{"s3", `{"bucket": "b", "key": "k", "endpoints": {"s3": "http://minio.test/"}}`, "", "http://minio.test/b/k"},
		{"s3", `{"bucket": "b", "key": "k", "endpoints": null}`, "AWS_ENDPOINT_URL=http://minio.test", "http://minio.test/b/k"},
		{"gcs", `{"bucket": "b", "prefix": "app/"}`, "", "gs://b/app"},
		{"azurerm", `{"storage_account_name": "a", "container_name": "c", "key": "k", "access_key": "secret"}`, "", "a/c/k"},
		{"consul", `{"address": "consul.test:8500", "path": "app"}`, "", "consul.test:8500/app"},
		{"pg", `{"conn_str": "postgres://me:secret@db.test/states"}`, "", "postgres://db.test/states#terraform_remote_state"},
		{"pg", `{"schema_name": "app"}`, "PG_CONN_STR=host=db.test password=secret dbname=states", "host=db.test dbname=states#app"},
		{"kubernetes", `{"secret_suffix": "app", "config_context": "dev"}`, "", "dev/default/app"},
		{"cloud", `{"organization": "o", "workspaces": {"name": "app"}}`, "", "app.terraform.io/o/app"},
	} {
		if got := identify(t, c.backendType, c.config, c.variable); got.Type != c.backendType || got.Address != c.want {
			t.Errorf("%s %s with %q: got %+v, want %s", c.backendType, c.config, c.variable, got, c.want)
		}
	}
}

func TestAnUnknownBackendIsToldApartByAllButItsCredentials(t *testing.T) {
	t.Parallel()
	first := identify(t, "novel", `{"place": "a", "token": "old"}`)
	if rotated := identify(t, "novel", `{"token": "new", "place": "a"}`); rotated != first {
		t.Errorf("a new token moved the state from %s to %s", first, rotated)
	}
	if other := identify(t, "novel", `{"place": "b", "token": "old"}`); other == first {
		t.Errorf("two places are both %s", first)
	}
}

func TestAManagedStateFollowsItsWorkspace(t *testing.T) {
	t.Parallel()
	dir := initialised(t, "local", `{"path": "../state/terraform.tfstate", "workspace_dir": "../state/terraform.tfstate.d"}`)
	states := filepath.Join(dir, "../state")
	expect := func(environ process.Environ, want string) {
		t.Helper()
		found, err := Identify(dir, states, environ)
		if err != nil || found.Type != grain.ManagedBackend || ManagedFile(states, found.Workspace) != filepath.Join(states, want) {
			t.Errorf("got %+v, %v; want a managed state in %s", found, err, want)
		}
	}
	expect(nil, "terraform.tfstate")
	filetest.Write(t, dir+"/.terraform/environment", "selected\n")
	expect(nil, "terraform.tfstate.d/selected/terraform.tfstate")
	expect(process.Environ{"TF_WORKSPACE": "dev"}, "terraform.tfstate.d/dev/terraform.tfstate")
}

func TestAStateThatWouldBeLostIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ dir, workspace, want string }{
		{t.TempDir(), "", "no backend"},
		{initialised(t, "", "{}"), "", "no backend"},
		{initialised(t, "local", `{"path": "/srv/theirs.tfstate"}`), "", "/srv/theirs.tfstate"},
		{initialised(t, "local", `{"workspace_dir": "/srv"}`), "", "/srv"},
		{initialised(t, "local", "{}"), "../up", "workspace's name"},
	} {
		if _, err := Identify(c.dir, c.dir, process.Environ{"TF_WORKSPACE": c.workspace}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want an error with %q", err, c.want)
		}
	}
}

func TestTheOverrideIsReadLastAndWrittenOnce(t *testing.T) {
	t.Parallel()
	const remote = "terraform {\n  backend \"http\" {}\n}\n"
	dir := t.TempDir()
	for _, name := range []string{"main.tf", "override.tf", "zzzz_override.tf", "~_override.tofu"} {
		filetest.Write(t, filepath.Join(dir, name), remote)
	}
	for range 2 {
		if err := Override(dir, tfconfig.Read(tfconfig.Disk{}, dir, tfconfig.OpenTofu).Files, Managed); err != nil {
			t.Fatal(err)
		}
		if root := tfconfig.Read(tfconfig.Disk{}, dir, tfconfig.OpenTofu); root.Backend != "local" || len(root.Files) != 5 {
			t.Fatalf("the backend is %q, from %q", root.Backend, root.Files)
		}
	}
}

func TestStateFilesThatCameWithTheModuleAreRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"main.tf", "terraform.tfstate", "errored.tfstate", "terraform.tfstate.d/dev/terraform.tfstate"} {
		filetest.Write(t, filepath.Join(dir, name), "{}")
	}
	if err := RemoveStray(dir); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(left, []string{filepath.Join(dir, "main.tf")}) {
		t.Errorf("left %q", left)
	}
}

func TestGeneratePutsEachStateUnderItsName(t *testing.T) {
	type keys = map[string]string
	token := grain.Value{JSON: []byte(`"t"`)}
	for want, remote := range map[string]grain.RemoteBackend{
		`terraform { backend "s3" {} } bucket = "$${b}\"" key = "torque-remote-state/e_app/db.tfstate" []`: {Type: "s3", Keys: keys{"bucket": `${b}"`}},
		`terraform { backend "gcs" {} } bucket = "b" prefix = "p/e_app/db.tfstate" []`:                     {Type: "gcs", Keys: keys{"bucket": "b", "key-prefix": "/p/"}},
		`terraform { backend "azurerm" {} } container_name = "c" key = "p/e_app/db.tfstate" storage_account_name = "s" []`: {
			Type: "azurerm", Keys: keys{"container-name": "c", "storage-account-name": "s", "key-prefix": "p"},
		},
		`terraform { backend "http" {} } address = "http://host/e_app~db" []`: {Type: "http", Keys: keys{"base-address": "http://host/"}},
		`terraform { backend "remote" {} } organization = "o" token = "t" workspaces { name = "w" } []`: {
			Type: "remote", Keys: keys{"organization": "o", "workspaces.name": "w"}, Token: token,
		},
		`terraform { cloud { organization = "o" } } [TF_TOKEN_own_test=t]`: {Type: "cloud", Keys: keys{"organization": "o"}, Token: token},
		`terraform { cloud { hostname = "my-tfe.test" workspaces { tags = ["a", "b"] } } } [TF_TOKEN_my__tfe_test=t]`: {
			Type: "cloud", Keys: keys{"hostname": "my-tfe.test", "workspaces.tags": "a,b"}, Token: token,
		},
	} {
		made := Generate(remote, "e_app/db", keys{"TF_CLOUD_HOSTNAME": "own.test"})
		if got := strings.Join(strings.Fields(fmt.Sprintln(made.Override, string(made.Settings), made.Environ.List())), " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
