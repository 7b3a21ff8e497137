package terragrunt

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/tfconfig"
)

// eachMention visits the .hcl and .hcl.json files in or below root that mention one of the words.
func eachMention(root string, words []string, visit func(path string, text []byte) error) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || tfconfig.Extension(path) != ".hcl" {
			return err
		}
		text, err := os.ReadFile(path)
		if err != nil || !slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) }) {
			return err
		}
		return visit(path, text)
	})
}

// mayMatch reports whether any .hcl file below root matches the pattern, or cannot be read.
func mayMatch(root string, pattern *regexp.Regexp) (found bool) {
	prefix, _ := pattern.LiteralPrefix()
	err := eachMention(root, []string{prefix}, func(_ string, text []byte) error {
		found = found || pattern.Match(text)
		return nil
	})
	return found || err != nil
}

// edit collects the changes to one file of the run's tree.
type edit struct {
	path string
	text []byte
	// body is in either syntax, and may be that of a broken file. native is the same body, but is empty for a file that
	// is JSON or broken. Terragrunt explains a broken file, if it reads it at all.
	body    hcl.Body
	native  *hclsyntax.Body
	splices []splice
}

// splice puts text in the place of a part of a file.
type splice struct {
	where hcl.Range
	text  string
}

// editFiles lets change edit each file that eachMention visits. No other file is parsed.
func editFiles(root string, words []string, change func(*edit)) error {
	return eachMention(root, words, func(path string, text []byte) error {
		body, err := tfconfig.Parse(path, text)
		e := &edit{path: path, text: text, body: body, native: &hclsyntax.Body{}}
		if native, ok := body.(*hclsyntax.Body); ok && err == nil {
			e.native = native
		}
		change(e)
		if len(e.splices) == 0 {
			return nil
		}
		slices.SortFunc(e.splices, func(a, b splice) int { return b.where.Start.Byte - a.where.Start.Byte })
		for _, s := range e.splices {
			text = slices.Concat(text[:s.where.Start.Byte], []byte(s.text), text[s.where.End.Byte:])
		}
		return overwrite(path, text)
	})
}

// editBlocks is editFiles for each top-level block of one type, in the native syntax.
func editBlocks(root, word, kind string, change func(*edit, *hclsyntax.Block)) error {
	return editFiles(root, []string{word}, func(e *edit) {
		for _, block := range tfconfig.NativeBlocks(e.native, kind) {
			change(e, block)
		}
	})
}

func (e *edit) replace(where hcl.Range, text string) {
	e.splices = append(e.splices, splice{where, text})
}

// remove removes those of the named attributes that body has, in either syntax.
func (e *edit) remove(body hcl.Body, names ...string) {
	for _, name := range names {
		if a := tfconfig.Attribute(body, name); a != nil && filepath.Ext(e.path) == ".json" {
			e.replace(a.NameRange, `"//"`+blank(a.NameRange.SliceBytes(e.text)[4:])) // a member of this name is a comment
		} else if a != nil {
			e.replace(a.Range, blank(a.Range.SliceBytes(e.text)))
		}
	}
}

// blank turns text into spaces. It keeps the line ends, so that Terragrunt's errors still name the right lines.
func blank(text []byte) string {
	spaces := bytes.Clone(text)
	for i, b := range spaces {
		if b != '\n' {
			spaces[i] = ' '
		}
	}
	return string(spaces)
}

// expression returns an attribute's expression as it is written, in parentheses, for use in another expression.
func (e *edit) expression(attribute *hclsyntax.Attribute) string {
	written := bytes.TrimSpace(e.text[attribute.EqualsRange.End.Byte:attribute.SrcRange.End.Byte])
	if bytes.HasPrefix(written, []byte("<<")) {
		return "(" + string(written) + "\n)"
	}
	return "(" + string(written) + ")"
}

func overwrite(path string, text []byte) error { return worktree.Replace(path, text, 0o644) }

// parseFile returns as much of a file in the native syntax as can be read.
func parseFile(path string) *hclsyntax.Body {
	text, _ := os.ReadFile(path)
	file, _ := hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	return file.Body.(*hclsyntax.Body)
}
