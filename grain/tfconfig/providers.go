package tfconfig

import (
	"io/fs"
	"strings"
)

// Provider is what a root module says of one provider.
type Provider struct {
	// Source is its name if the module gives no other.
	Source, Version string
	Aliases         []string
}

// ReadProviders returns the providers of the root module in dir, by their local names. It skips what it cannot read.
func ReadProviders(fsys fs.FS, dir, engine string) map[string]Provider {
	r := newModuleReader(fsys, engine)
	r.follow = func(string, string) {}
	r.readFolder(dir)
	found := map[string]Provider{}
	for name, p := range providersOf(r.blocks[r.root]) {
		found[name] = Provider{Source: p.source, Version: strings.Join(p.constraints, ", ")}
	}
	for _, block := range r.blocks[r.root] {
		if block.Type != "provider" {
			continue
		} else if alias, has := constantText(block.Body, "alias"); has {
			p := found[block.Labels[0]]
			p.Aliases = append(p.Aliases, alias)
			found[block.Labels[0]] = p
		}
	}
	return found
}
