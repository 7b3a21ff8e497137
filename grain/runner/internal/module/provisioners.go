package module

import (
	"crypto/sha256"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

var provisionerSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provisioner", LabelNames: []string{"type"}}}}

// HasDestroyProvisioner reports whether the resource at an address has a provisioner with `when = destroy`. folders has each
// module's by the names of the calls that lead to it, with dots between them.
func HasDestroyProvisioner(folders map[string]string, address string, tofu bool) bool {
	traversal, _ := hclsyntax.ParseTraversalAbs([]byte(address), "", hcl.InitialPos)
	var names, calls []string
	for _, step := range traversal {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			names = append(names, step.Name)
		case hcl.TraverseAttr:
			names = append(names, step.Name)
		}
	}
	for ; len(names) > 2; names = names[2:] {
		calls = append(calls, names[1])
	}
	dir, r := folders[strings.Join(calls, ".")], &reader{texts: sha256.New()}
	for _, name := range configurationFiles(dir, tofu) {
		for _, block := range r.blocks(filepath.Join(dir, name)) {
			if block.Type == "resource" && slices.Equal(block.Labels, names) && provisionsAtDestroy(block.Body) {
				return true
			}
		}
	}
	return false
}

func provisionsAtDestroy(resource hcl.Body) bool {
	content, _, _ := resource.PartialContent(provisionerSchema)
	return slices.ContainsFunc(content.Blocks, func(provisioner *hcl.Block) bool {
		when := attributes(provisioner.Body, "when")["when"]
		return when != nil && (hcl.ExprAsKeyword(when.Expr) == "destroy" || literal(when).RawEquals(cty.StringVal("destroy")))
	})
}
