package module

import (
	"bytes"
	"crypto/sha256"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

var (
	provisionerSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "provisioner", LabelNames: []string{"type"}}}}
	instanceKey       = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)
)

// BlockOf is the address of a resource's block: that of an instance, less its keys.
func BlockOf(address string) string { return instanceKey.ReplaceAllString(address, "") }

// DestroyProvisioners lists, sorted, the blocks of the resources that have a provisioner with `when = destroy`. folders has
// each module's by the names of the calls that lead to it, with dots between them.
func DestroyProvisioners(folders map[string]string, tofu bool) []string {
	return provisioned(folders, tofu, func(provisioner *hcl.Block) bool {
		when := attributes(provisioner.Body, "when")["when"]
		return when != nil && (hcl.ExprAsKeyword(when.Expr) == "destroy" || literal(when).RawEquals(cty.StringVal("destroy")))
	})
}

// LocalProvisioners is [DestroyProvisioners] for those with a local-exec provisioner.
func LocalProvisioners(folders map[string]string, tofu bool) []string {
	return provisioned(folders, tofu, func(provisioner *hcl.Block) bool { return provisioner.Labels[0] == "local-exec" })
}

func provisioned(folders map[string]string, tofu bool, matches func(provisioner *hcl.Block) bool) (blocks []string) {
	for calls, dir := range folders {
		var prefix string
		if calls != "" {
			prefix = "module." + strings.ReplaceAll(calls, ".", ".module.") + "."
		}
		for _, name := range configurationFiles(dir, tofu) {
			for _, resource := range provisionedIn(filepath.Join(dir, name), matches) {
				blocks = append(blocks, prefix+resource)
			}
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

func provisionedIn(file string, matches func(*hcl.Block) bool) (resources []string) {
	// Few files have any, and a large module has many.
	if text, _ := os.ReadFile(file); !bytes.Contains(text, []byte("provisioner")) {
		return nil
	}
	for _, block := range (&reader{texts: sha256.New()}).blocks(file) {
		content, _, _ := block.Body.PartialContent(provisionerSchema)
		switch {
		case !slices.ContainsFunc(content.Blocks, matches):
		case block.Type == "resource":
			resources = append(resources, strings.Join(block.Labels, "."))
		case block.Type == "removed":
			if from := attributes(block.Body, "from")["from"]; from != nil {
				traversal, _ := hcl.AbsTraversalForExpr(from.Expr)
				resources = append(resources, string(hclwrite.TokensForTraversal(traversal).Bytes()))
			}
		}
	}
	return resources
}
