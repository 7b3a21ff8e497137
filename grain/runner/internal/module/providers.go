package module

import (
	"crypto/sha256"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Providers returns the constraints on each provider that the module in dir seems to need, by its source as
// it is written. It covers the modules that it calls, and of the remote ones those that have been fetched.
func Providers(dir string, tofu bool) map[string][]string {
	r := &reader{tofu: tofu, seen: map[string]bool{}, texts: sha256.New()}
	r.readModule(dir, false)
	var fetched struct{ Modules []struct{ Dir string } }
	manifest, _ := os.ReadFile(filepath.Join(dir, ".terraform", "modules", "modules.json"))
	_ = json.Unmarshal(manifest, &fetched)
	for _, module := range fetched.Modules {
		r.readModule(filepath.Join(dir, module.Dir), false)
	}
	needed := map[string][]string{}
	for folder := range r.seen {
		for _, p := range r.providersIn(folder) {
			needed[p.source] = append(needed[p.source], p.constraints...)
		}
	}
	return needed
}

type provider struct {
	source      string
	constraints []string
}

// providersIn returns one module's, by their local names.
func (r *reader) providersIn(dir string) map[string]provider {
	found := map[string]provider{}
	for _, file := range configurationFiles(dir, r.tofu) {
		for _, block := range r.blocks(filepath.Join(dir, file)) {
			switch block.Type {
			case "terraform":
				readRequired(block.Body, found)
			case "provider", "resource", "data", "ephemeral":
				if name := localName(block); name != "terraform" && found[name].source == "" {
					found[name] = provider{source: name}
				}
			}
		}
	}
	return found
}

func localName(block *hcl.Block) string {
	if chosen := attributes(block.Body, "provider")["provider"]; chosen != nil && block.Type != "provider" {
		if references := chosen.Expr.Variables(); len(references) > 0 {
			return references[0].RootName()
		}
	}
	name, _, _ := strings.Cut(block.Labels[0], "_")
	return name
}

func readRequired(settings hcl.Body, found map[string]provider) {
	content, _, _ := settings.PartialContent(settingsSchema)
	for _, block := range content.Blocks.OfType("required_providers") {
		entries, _ := block.Body.JustAttributes()
		for name, entry := range entries {
			p, version := provider{source: name}, literal(entry)
			// Pair by pair, since configuration_aliases cannot be evaluated.
			pairs, _ := hcl.ExprMap(entry.Expr)
			for _, pair := range pairs {
				key, value := literal(&hcl.Attribute{Expr: pair.Key}), literal(&hcl.Attribute{Expr: pair.Value})
				if key.RawEquals(cty.StringVal("source")) && value.Type() == cty.String {
					p.source = value.AsString()
				} else if key.RawEquals(cty.StringVal("version")) {
					version = value
				}
			}
			if version.Type() == cty.String {
				p.constraints = []string{version.AsString()}
			}
			found[name] = p
		}
	}
}
