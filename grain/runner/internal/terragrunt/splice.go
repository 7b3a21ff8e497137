package terragrunt

import (
	"bytes"
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// splice puts text in the place of a part of a file.
type splice struct {
	where hcl.Range
	text  string
}

// spliceFiles edits every sound .hcl file below root that mentions one of the words.
func spliceFiles(root string, words []string, choose func(text []byte, body *hclsyntax.Body) []splice) error {
	return eachMention(root, words, func(path string, text []byte) error {
		file, diagnostics := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
		if diagnostics.HasErrors() || filepath.Ext(path) != ".hcl" {
			// That is for Terragrunt to explain, if it reads the file at all.
			return nil
		}
		splices := choose(text, file.Body.(*hclsyntax.Body))
		if len(splices) == 0 {
			return nil
		}
		slices.SortFunc(splices, func(a, b splice) int { return b.where.Start.Byte - a.where.Start.Byte })
		for _, s := range splices {
			text = slices.Concat(text[:s.where.Start.Byte], []byte(s.text), text[s.where.End.Byte:])
		}
		return overwrite(path, text)
	})
}

// spelling is an attribute's expression as typed, fit to stand in another one.
func spelling(text []byte, attribute *hclsyntax.Attribute) string {
	typed := bytes.TrimSpace(text[attribute.EqualsRange.End.Byte:attribute.SrcRange.End.Byte])
	if bytes.HasPrefix(typed, []byte("<<")) {
		return "(" + string(typed) + "\n)"
	}
	return "(" + string(typed) + ")"
}

func blocksOf(body *hclsyntax.Body, kind string) []*hclsyntax.Block {
	return slices.DeleteFunc(slices.Clone(body.Blocks), func(block *hclsyntax.Block) bool { return block.Type != kind })
}
