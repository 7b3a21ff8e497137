package backend

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain"
)

const defaultKeyPrefix = "torque-remote-state"

// Generate returns the configuration of a blueprint's backend, for the state of this name.
// States are found again by it, so where it puts one must never change.
func Generate(remote grain.RemoteBackend, name string) string {
	keys := map[string]string{}
	maps.Copy(keys, remote.Keys)
	key := path.Join(strings.Trim(cmp.Or(keys["key-prefix"], defaultKeyPrefix), "/"), name) + ".tfstate"
	switch remote.Type {
	case "s3", "azurerm":
		keys["key"] = key
	case "gcs":
		keys["prefix"] = key
	case "http":
		// Servers take the name for one segment of the path.
		keys["address"] = strings.TrimRight(keys["base-address"], "/") + "/" + url.PathEscape(strings.ReplaceAll(name, "/", "~"))
	}
	keys["token"], keys["key-prefix"], keys["base-address"] = remote.Token.Text(), "", ""

	file := hclwrite.NewEmptyFile()
	block := hclwrite.NewBlock("backend", []string{remote.Type})
	if remote.Type == "cloud" {
		block = hclwrite.NewBlock("cloud", nil)
	}
	file.Body().AppendNewBlock("terraform", nil).Body().AppendBlock(block)
	workspaces := hclwrite.NewBlock("workspaces", nil)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		switch inner, nested := strings.CutPrefix(name, "workspaces."); {
		case keys[name] == "":
		case inner == "tags":
			workspaces.Body().SetAttributeValue(inner, textList(strings.Split(keys[name], ",")))
		case nested:
			workspaces.Body().SetAttributeValue(inner, cty.StringVal(keys[name]))
		default:
			block.Body().SetAttributeValue(strings.ReplaceAll(name, "-", "_"), cty.StringVal(keys[name]))
		}
	}
	if len(workspaces.Body().Attributes()) > 0 {
		block.Body().AppendBlock(workspaces)
	}
	return string(file.Bytes())
}

func textList(texts []string) cty.Value {
	values := make([]cty.Value, len(texts))
	for i, text := range texts {
		values[i] = cty.StringVal(text)
	}
	return cty.ListVal(values)
}
