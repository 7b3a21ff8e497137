package tfconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// Cloud is a module's cloud block.
type Cloud struct {
	// Name is its workspace's name, if that is a plain string.
	Name string
	// settings and workspaces hold each attribute's source text, since OpenTofu allows variables there.
	settings, workspaces map[string]string
}

// Tagged is true if the block chooses its workspaces by tags.
func (c Cloud) Tagged() bool { return c.workspaces["tags"] != "" }

// Open is true if the block leaves its workspace to TF_WORKSPACE.
func (c Cloud) Open() bool { return c.workspaces["name"] == "" && !c.Tagged() }

// Named returns a configuration with the same block, for the workspace of this name.
func (c Cloud) Named(name string) string {
	workspaces := map[string]string{}
	maps.Copy(workspaces, c.workspaces)
	workspaces["name"] = Quote(name)
	const format = "terraform {\ncloud {\n%sworkspaces {\n%s}\n}\n}\n"
	text := fmt.Sprintf(format, assignments(c.settings), assignments(workspaces))
	return string(hclwrite.Format([]byte(text)))
}

func assignments(expressions map[string]string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		fmt.Fprintf(&text, "%s = %s\n", name, expressions[name])
	}
	return text.String()
}

func readCloud(text []byte, body hcl.Body) Cloud {
	cloud := Cloud{settings: sourceTexts(text, body, "hostname", "organization", "token")}
	for _, block := range Blocks(body, "workspaces") {
		if cloud.workspaces = sourceTexts(text, block.Body, "name", "project", "tags"); cloud.workspaces["name"] != "" {
			// With a context, a string in JSON is read as a template.
			name, _ := Expr(block.Body, "name").Value(&hcl.EvalContext{})
			cloud.Name, _ = Text(name)
		}
	}
	return cloud
}

// sourceTexts returns the named attributes as they are written, unless they are null. JSON reads the same in HCL.
func sourceTexts(text []byte, body hcl.Body, names ...string) map[string]string {
	sources := map[string]string{}
	for _, name := range names {
		if e := Expr(body, name); e != nil && string(e.Range().SliceBytes(text)) != "null" {
			sources[name] = string(e.Range().SliceBytes(text))
		}
	}
	return sources
}
