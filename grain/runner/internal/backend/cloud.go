package backend

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclparse"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Cloud is a module's cloud block.
type Cloud struct {
	// Name is that of its workspace, if it gives one in plain text.
	Name string
	// settings and workspaces have each expression's source, since OpenTofu allows variables there.
	settings, workspaces map[string]string
}

// Tagged is true if the block chooses its workspaces by tags.
func (c Cloud) Tagged() bool { return c.workspaces["tags"] != "" }

// Open is true if the block leaves its workspace to TF_WORKSPACE.
func (c Cloud) Open() bool { return c.workspaces["name"] == "" && !c.Tagged() }

// Named is a configuration with the same block, for the workspace of this name.
func (c Cloud) Named(name string) string {
	workspaces := map[string]string{}
	maps.Copy(workspaces, c.workspaces)
	workspaces["name"] = string(hclwrite.TokensForValue(cty.StringVal(name)).Bytes())
	text := fmt.Sprintf("terraform {\ncloud {\n%sworkspaces {\n%s}\n}\n}\n", assignments(c.settings), assignments(workspaces))
	return string(hclwrite.Format([]byte(text)))
}

func assignments(expressions map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		fmt.Fprintf(&text, "%s = %s\n", name, expressions[name])
	}
	return text.String()
}

// ReadCloud returns the last cloud block in these files of dir, which replaces any before it. Mistakes are left for init to report.
func ReadCloud(dir string, files []string) (cloud Cloud) {
	for _, name := range files {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		parse := hclparse.NewParser().ParseHCL
		if strings.HasSuffix(name, ".json") {
			parse = hclparse.NewParser().ParseJSON
		}
		file, _ := parse(text, name)
		if file == nil {
			continue
		}
		for _, body := range blocks("cloud", blocks("terraform", file.Body)...) {
			cloud = Cloud{settings: sources(text, attributes(body, "hostname", "organization", "token"))}
			for _, workspaces := range blocks("workspaces", body) {
				found := attributes(workspaces, "name", "project", "tags")
				if cloud.workspaces = sources(text, found); found["name"] != nil {
					if value, _ := found["name"].Expr.Value(&hcl.EvalContext{}); value.Type() == cty.String && value.IsKnown() && !value.IsNull() {
						cloud.Name = value.AsString()
					}
				}
			}
		}
	}
	return cloud
}

func blocks(kind string, outer ...hcl.Body) (bodies []hcl.Body) {
	for _, body := range outer {
		content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: kind}}})
		for _, block := range content.Blocks {
			bodies = append(bodies, block.Body)
		}
	}
	return bodies
}

func attributes(body hcl.Body, names ...string) hcl.Attributes {
	var schema hcl.BodySchema
	for _, name := range names {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, _, _ := body.PartialContent(&schema)
	return content.Attributes
}

// sources leaves out what is null. A value in JSON reads the same in HCL.
func sources(text []byte, found hcl.Attributes) map[string]string {
	expressions := map[string]string{}
	for name, attribute := range found {
		if source := string(attribute.Expr.Range().SliceBytes(text)); source != "null" {
			expressions[name] = source
		}
	}
	return expressions
}
