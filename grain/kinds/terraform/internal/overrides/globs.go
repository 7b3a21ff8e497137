package overrides

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/torq-env/torq/grain/tfconfig"
)

// checkGlobs refuses a module that would take the file of overrides for its data, as with fileset(path.module, "*.json").
// A pattern that finds Terraform's files too is passed over, since it would also find a provider block written by hand.
func checkGlobs(dir, engine, written string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !tfconfig.IsConfigFile(entry.Name(), engine) {
			continue
		}
		// Terraform reports a file that cannot be read.
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name()))
		parsed, _ := tfconfig.Parse(entry.Name(), text)
		body, isNative := parsed.(*hclsyntax.Body)
		if !isNative {
			continue
		}
		for _, call := range tfconfig.Nodes[*hclsyntax.FunctionCallExpr](body) {
			if pattern := globOf(call); matches(pattern, written) && !matches(pattern, "provider.tf") {
				return fmt.Errorf("provider-overrides: the fileset at %s:%d would find %s, which torq must add to the module's folder; "+
					"narrow its pattern, move its files to a folder of their own, or configure the provider in the module",
					entry.Name(), call.NameRange.Start.Line, written)
			}
		}
	}
	return err
}

var (
	here       = cty.StringVal(".")
	rootModule = &hcl.EvalContext{Variables: map[string]cty.Value{
		"path": cty.ObjectVal(map[string]cty.Value{"module": here, "root": here, "cwd": here}),
	}}
)

// globOf returns the pattern of a call of fileset, from the root module's folder. It is empty unless that is a constant.
func globOf(call *hclsyntax.FunctionCallExpr) string {
	if call.Name != "fileset" {
		return ""
	}
	var parts []string
	for _, argument := range call.Args {
		value, problems := argument.Value(rootModule)
		text, known := tfconfig.Text(value)
		if problems.HasErrors() || !known {
			return ""
		}
		parts = append(parts, text)
	}
	return path.Join(parts...)
}

var alternatives = regexp.MustCompile(`\{([^{}]*)\}`)

// matches reports whether a pattern of fileset finds a file of this name in its top folder.
func matches(pattern, name string) bool {
	if at := alternatives.FindStringSubmatchIndex(pattern); at != nil {
		return slices.ContainsFunc(strings.Split(pattern[at[2]:at[3]], ","), func(one string) bool {
			return matches(pattern[:at[0]]+one+pattern[at[1]:], name)
		})
	}
	matched, _ := path.Match(strings.TrimPrefix(pattern, "**/"), name)
	return matched
}
