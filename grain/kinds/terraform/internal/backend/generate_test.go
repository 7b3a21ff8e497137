package backend

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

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
