package backend

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain/internal/filetest"
	"github.com/torq-env/torq/grain/internal/process"
)

func kubeconfigOf(current string, servers ...string) string {
	text := "current-context: " + current + "\n"
	var contexts, clusters []string
	for _, server := range servers {
		contexts = append(contexts, fmt.Sprintf("{name: %s, context: {cluster: in-%[1]s}}", server))
		clusters = append(clusters, fmt.Sprintf("{name: in-%s, cluster: {server: 'https://%[1]s.test:443'}}", server))
	}
	return text + "contexts: [" + strings.Join(contexts, ",") + "]\nclusters: [" + strings.Join(clusters, ",") + "]\n"
}

// Older records have the former spelling, which is empty here if it is the same.
func TestAnAddressHasAllThatChoosesTheState(t *testing.T) {
	t.Parallel()
	const schema = "#terraform_remote_state"
	for _, c := range []struct{ backendType, config, variables, want, former string }{
		{"kubernetes", `"config_path": "one"`, "", "https://a.test/default/app", "/default/app"},
		{"kubernetes", `"config_path": "~/config"`, "HOME=DIR/home", "https://a.test/default/app", "/default/app"},
		{"kubernetes", `"config_path": null`, "KUBE_CONFIG_PATH=DIR/two", "https://c.test/default/app", "/default/app"},
		{"kubernetes", `"config_path": "one"`, "KUBE_CTX=b", "https://b.test/default/app", "b/default/app"},
		{"kubernetes", `"config_path": "one"`, "KUBE_CTX_CLUSTER=in-b", "https://b.test/default/app", "/default/app"},
		{"kubernetes", `"config_paths": ["absent", "two", "one"]`, "", "https://c.test/default/app", "/default/app"},
		{"kubernetes", `"config_context": "c"`, "KUBE_CONFIG_PATHS=one:two", "https://c.test/default/app", "c/default/app"},
		{"kubernetes", `"config_path": "one", "host": "https://h.test"`, "", "https://h.test/default/app", ""},
		{"kubernetes", `"config_path": "one", "in_cluster_config": true`, "KUBERNETES_SERVICE_HOST=10.0.0.1", "https://10.0.0.1/default/app", "/default/app"},
		{"pg", `"conn_str": "postgres://db/d", "table_name": null`, "PG_TABLE_NAME=t", "postgres://db/d" + schema + "/t", "postgres://db/d" + schema},
		{"pg", `"conn_str": "postgres://db/d", "table_name": "t"`, "PG_TABLE_NAME=u", "postgres://db/d" + schema + "/t", ""},
		{"pg", `"conn_str": "postgres://db/d", "table_name": "states"`, "", "postgres://db/d" + schema, "postgres://db/d" + schema + "/states"},
		// Terraform has no such setting.
		{"pg", `"conn_str": "postgres://db/d"`, "PG_TABLE_NAME=t PGHOST=other PGDATABASE=other PGPORT=5432", "postgres://db/d" + schema, ""},
		{"pg", `"conn_str": "postgres://db/d?sslmode=require"`, "", "postgres://db/d?sslmode=require" + schema, ""},
		{"pg", `"conn_str": "postgres://db/d?sslkey=run"`, "", "postgres://db/d" + schema, "postgres://db/d?sslkey=run" + schema},
		{"pg", `"conn_str": "postgres://me:secret@db"`, "", "postgres://db dbname=me" + schema, "postgres://db" + schema},
		{"pg", `"conn_str": "dbname=d password='a port'"`, "PGHOST=db PGPORT=1", "dbname=d host=db port=1" + schema, "dbname=d" + schema},
		{"pg", `"conn_str": null`, "PGHOST=db PGDATABASE=d PGUSER=me", "db/d" + schema, ""},
		{"pg", `"conn_str": null`, "PGHOST=db PGDATABASE=d PGPORT=1", "db/d port=1" + schema, "db/d" + schema},
		{"consul", `"address": "c", "path": "p"`, "CONSUL_NAMESPACE=n CONSUL_PARTITION=default", "c/p namespace=n", "c/p"},
		{"azurerm", `"storage_account_name": "a", "key": "k"`, "ARM_ENVIRONMENT=china", "a/k environment=china", "a/k"},
		{"azurerm", `"storage_account_name": "a", "key": "k"`, "ARM_ENVIRONMENT=public", "a/k", ""},
		{"oci", `"bucket": "b", "region": "r", "workspace_key_prefix": "p"`, "", "b region=r", "b"},
		{"oci", `"bucket": "b", "workspace_key_prefix": "p"`, "TF_WORKSPACE=w", "b workspace_key_prefix=p", "b"},
		{"cloud", `"workspaces": null`, "TF_CLOUD_HOSTNAME=h TF_CLOUD_ORGANIZATION=o TF_CLOUD_PROJECT=p", "h/o", ""},
		{"remote", `"organization": "o", "workspaces": {"name": "w"}`, "", "app.terraform.io/o/w", ""},
		{"remote", `"organization": "o", "workspaces": {"name": "w"}`, "TF_CLOUD_HOSTNAME=h", "app.terraform.io/o/w", "h/o/w"},
	} {
		dir := initialised(t, c.backendType, `{"secret_suffix": "app", `+c.config+"}")
		filetest.Write(t, dir+"/one", kubeconfigOf("a", "a", "b"))
		filetest.Write(t, dir+"/home/config", kubeconfigOf("a", "a"))
		filetest.Write(t, dir+"/two", kubeconfigOf("c", "c"))
		claim, err := Claim(dir, dir, process.ParseEnviron(strings.Fields(strings.ReplaceAll(c.variables, "DIR", dir))))
		if err != nil || claim.Backend.Address != c.want || claim.FormerAddress != c.former {
			t.Errorf("%s %s with %s: got %+v, %v; want %s, once %s", c.backendType, c.config, c.variables, claim, err, c.want, cmp.Or(c.former, c.want))
		}
	}
}
