package backend

import (
	"strings"
	"testing"

	"github.com/torq-env/torq/grain"
)

func TestGeneratePutsEachStateUnderItsName(t *testing.T) {
	type keys = map[string]string
	token := grain.Value{JSON: []byte(`"t"`)}
	for want, remote := range map[string]grain.RemoteBackend{
		`backend "s3" { bucket = "$${b}\"" key = "torque-remote-state/e_app/db.tfstate" }`: {Type: "s3", Keys: keys{"bucket": `${b}"`}},
		`backend "gcs" { bucket = "b" prefix = "p/e_app/db.tfstate" }`:                     {Type: "gcs", Keys: keys{"bucket": "b", "key-prefix": "/p/"}},
		`backend "azurerm" { container_name = "c" key = "p/e_app/db.tfstate" storage_account_name = "s" }`: {
			Type: "azurerm", Keys: keys{"container-name": "c", "storage-account-name": "s", "key-prefix": "p"},
		},
		`backend "http" { address = "http://host/e_app~db" }`: {Type: "http", Keys: keys{"base-address": "http://host/"}},
		`backend "remote" { organization = "o" token = "t" workspaces { name = "w" } }`: {
			Type: "remote", Keys: keys{"organization": "o", "workspaces.name": "w"}, Token: token,
		},
		`cloud { workspaces { tags = ["a", "b"] } }`: {Type: "cloud", Keys: keys{"workspaces.tags": "a,b"}},
	} {
		if got := strings.Join(strings.Fields(Generate(remote, "e_app/db")), " "); got != "terraform { "+want+" }" {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
