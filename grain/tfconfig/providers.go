package tfconfig

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Providers returns the version constraints on each provider that the modules seem to need, by its source as written.
// It covers the local modules that they call, so it also serves before init.
func (in Installed) Providers() map[string][]string {
	r := newModuleReader(in.fsys, in.engine)
	for _, dir := range in.folders {
		r.readFolder(dir)
	}
	needed := map[string][]string{}
	for _, blocks := range r.blocks {
		for _, p := range providersOf(blocks) {
			needed[p.source] = append(needed[p.source], p.constraints...)
		}
	}
	return needed
}

type provider struct {
	source      string
	constraints []string
}

// providersOf returns one module's providers, by their local names.
func providersOf(blocks hcl.Blocks) map[string]provider {
	found := map[string]provider{}
	for _, block := range blocks {
		switch block.Type {
		case "terraform":
			for _, required := range Blocks(block.Body, "required_providers") {
				entries, _ := required.Body.JustAttributes()
				for name, entry := range entries {
					found[name] = requiredProvider(entry)
				}
			}
		case "provider", "resource", "data", "ephemeral":
			if name := localName(block); name != "terraform" && found[name].source == "" {
				found[name] = provider{source: name}
			}
		}
	}
	return found
}

func localName(block *hcl.Block) string {
	if chosen := Expr(block.Body, "provider"); chosen != nil && block.Type != "provider" {
		if references := chosen.Variables(); len(references) > 0 {
			return references[0].RootName()
		}
	}
	name, _, _ := strings.Cut(block.Labels[0], "_")
	return name
}

// requiredProvider reads an entry of required_providers, which is an object or just a version.
func requiredProvider(entry *hcl.Attribute) provider {
	// Pair by pair, since configuration_aliases cannot be evaluated.
	members := map[string]hcl.Expression{"version": entry.Expr}
	pairs, _ := hcl.ExprMap(entry.Expr)
	for _, pair := range pairs {
		key, _ := Text(Constant(pair.Key))
		members[key] = pair.Value
	}
	source, _ := Text(Constant(members["source"]))
	p := provider{source: cmp.Or(source, entry.Name)}
	if version, known := Text(Constant(members["version"])); known {
		p.constraints = []string{version}
	}
	return p
}
