package backend

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/process"
)

const (
	defaultKeyPrefix = "torque-remote-state"
	defaultCloudHost = "app.terraform.io"
)

// Generated is a blueprint's backend, as init is given it.
type Generated struct {
	// Override is a file for the module's folder. Only a cloud block has values there: it takes no -backend-config.
	Override string
	// Settings is a file for -backend-config, or nil.
	Settings []byte
	// Environ has a cloud block's token.
	Environ process.Environ
}

// Generate returns the configuration of a blueprint's backend, for the state of this name.
// Existing states are found through it, so the keys and addresses that it builds must never change.
func Generate(remote grain.RemoteBackend, name string, environ process.Environ) Generated {
	keys := map[string]string{}
	maps.Copy(keys, remote.Keys)
	key := path.Join(strings.Trim(cmp.Or(keys["key-prefix"], defaultKeyPrefix), "/"), name) + ".tfstate"
	switch remote.Type {
	case "s3", "azurerm":
		keys["key"] = key
	case "gcs":
		keys["prefix"] = key
	case "http":
		// HTTP backends expect the name to be one segment of the path.
		keys["address"] = strings.TrimRight(keys["base-address"], "/") + "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~"))
	}
	keys["key-prefix"], keys["base-address"] = "", ""
	if remote.Type != "cloud" {
		keys["token"] = remote.Token.Text()
		return Generated{Override: fmt.Sprintf("terraform {\n  backend %q {}\n}\n", remote.Type), Settings: formatSettings(keys)}
	}
	cloud := Generated{Override: fmt.Sprintf("terraform {\n  cloud {\n%s  }\n}\n", formatSettings(keys))}
	if token := remote.Token.Text(); token != "" {
		host := cmp.Or(keys["hostname"], environ["TF_CLOUD_HOSTNAME"], defaultCloudHost)
		cloud.Environ = process.Environ{"TF_TOKEN_" + strings.NewReplacer(".", "_", "-", "__").Replace(host): token}
	}
	return cloud
}

// formatSettings writes a blueprint's keys as a backend's settings.
func formatSettings(keys map[string]string) []byte {
	file := hclwrite.NewEmptyFile()
	workspaces := hclwrite.NewBlock("workspaces", nil)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		switch inner, nested := strings.CutPrefix(name, "workspaces."); {
		case keys[name] == "":
		case inner == "tags":
			workspaces.Body().SetAttributeValue(inner, textList(strings.Split(keys[name], ",")))
		case nested:
			workspaces.Body().SetAttributeValue(inner, cty.StringVal(keys[name]))
		default:
			file.Body().SetAttributeValue(strings.ReplaceAll(name, "-", "_"), cty.StringVal(keys[name]))
		}
	}
	if len(workspaces.Body().Attributes()) > 0 {
		file.Body().AppendBlock(workspaces)
	}
	return file.Bytes()
}

func textList(texts []string) cty.Value {
	values := make([]cty.Value, len(texts))
	for i, text := range texts {
		values[i] = cty.StringVal(text)
	}
	return cty.ListVal(values)
}
