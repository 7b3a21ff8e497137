package terragrunt

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/torq-env/torq/grain/runner/internal/worktree"
)

// eachMention visits the configuration files below root, in HCL or JSON, that mention one of the words.
func eachMention(root string, words []string, visit func(path string, text []byte) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Ext(strings.TrimSuffix(path, ".json")) != ".hcl" {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
			return err
		}
		return visit(path, text)
	})
}

// removeAttributes takes the attributes that choose returns out of every configuration file below
// root, which is the run's own copy. Only files that mention one of the words are parsed.
func removeAttributes(root string, words []string, choose func(hcl.Body) []*hcl.Attribute) error {
	return eachMention(root, words, func(path string, text []byte) error {
		isJSON := filepath.Ext(path) == ".json"
		var file *hcl.File
		if isJSON {
			file, _ = hcljson.Parse(text, path)
		} else {
			file, _ = hclsyntax.ParseConfig(text, path, hcl.InitialPos)
		}
		chosen := choose(file.Body)
		for _, attribute := range chosen {
			if isJSON {
				// In HCL's JSON, a member of this name is a comment.
				copy(blank(text, attribute.NameRange), `"//"`)
			} else {
				blank(text, attribute.Range)
			}
		}
		if len(chosen) == 0 {
			return nil
		}
		return overwrite(path, text)
	})
}

// blank keeps the line ends, so that Terragrunt's errors still name the right lines.
func blank(text []byte, where hcl.Range) []byte {
	part := where.SliceBytes(text)
	for i := range part {
		if part[i] != '\n' {
			part[i] = ' '
		}
	}
	return part
}

// attributes returns those of the named attributes that body has.
func attributes(body hcl.Body, names ...string) []*hcl.Attribute {
	var found []*hcl.Attribute
	for _, name := range names {
		content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
		if attribute := content.Attributes[name]; attribute != nil {
			found = append(found, attribute)
		}
	}
	return found
}

// overwrite replaces a file of the run's tree.
func overwrite(path string, text []byte) error { return worktree.Replace(path, text, 0o644) }
