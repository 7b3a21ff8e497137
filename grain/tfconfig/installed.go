package tfconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// ManifestFile is where init records the source, version and folder of each module call.
const ManifestFile = ".terraform/modules/modules.json"

// Manifest is the content of ManifestFile. Its JSON is stored with a grain's remote code.
type Manifest struct {
	Modules []ManifestEntry
}

// ManifestEntry is a module call. Key has the names of the calls that lead to it, joined by dots.
type ManifestEntry struct {
	Key, Source string
	Version     string `json:",omitempty"`
	Dir         string
}

// ReadManifest returns the calls that init has recorded in dir, sorted by key. Before init there are none.
func ReadManifest(fsys fs.FS, dir string) (m Manifest, err error) {
	text, err := fs.ReadFile(fsys, path.Join(dir, ManifestFile))
	if err == nil {
		err = json.Unmarshal(text, &m)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("read %s: %w", ManifestFile, err)
	}
	slices.SortFunc(m.Modules, func(a, b ManifestEntry) int { return strings.Compare(a.Key, b.Key) })
	return m, nil
}

// Installed is a root module with all the modules that init has installed for it.
type Installed struct {
	fsys   fs.FS
	engine string
	// keys has, for each module's folder, the keys of its calls. The root's is "".
	keys map[string][]string
}

// FindInstalled finds the modules of the root module in dir. If it fails, the result still has the root.
func FindInstalled(fsys fs.FS, dir, engine string) (Installed, error) {
	manifest, err := ReadManifest(fsys, dir)
	keys := map[string][]string{path.Clean(dir): {""}}
	for _, call := range manifest.Modules {
		folder := Join(dir, call.Dir)
		keys[folder] = append(keys[folder], call.Key)
	}
	return Installed{fsys, engine, keys}, err
}

// eachFile visits each configuration file of the modules once.
func (in Installed) eachFile(visit func(name string, text []byte)) {
	for _, dir := range slices.Sorted(maps.Keys(in.keys)) {
		for _, name := range configFiles(list(in.fsys, dir), in.engine) {
			text, _ := fs.ReadFile(in.fsys, path.Join(dir, name))
			visit(path.Join(dir, name), text)
		}
	}
}

// typeName matches what may be a provider's resource type: a name with an underscore.
var typeName = regexp.MustCompile(`[\w-]+_[\w-]+`)

// TypeNames returns every word in the modules' files that may name a provider's type. Most do not, but this way no
// block can hide one: not moved, removed or import, nor one that a later Terraform adds.
func (in Installed) TypeNames() (names []string) {
	in.eachFile(func(_ string, text []byte) { names = append(names, typeName.FindAllString(string(text), -1)...) })
	return names
}

var instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// BlockOf returns the address of a resource's block: that of an instance, less its keys.
func BlockOf(address string) string { return instanceKey.ReplaceAllString(address, "") }

// DestroyProvisioners returns the sorted addresses of the blocks that have a provisioner with `when = destroy`.
func (in Installed) DestroyProvisioners() []string {
	return in.withProvisioner(func(provisioner *hcl.Block) bool {
		when := Expr(provisioner.Body, "when")
		quoted, _ := Text(Constant(when))
		return quoted == "destroy" || hcl.ExprAsKeyword(when) == "destroy"
	})
}

// LocalProvisioners returns the sorted addresses of the blocks that have a local-exec provisioner.
func (in Installed) LocalProvisioners() []string {
	return in.withProvisioner(func(provisioner *hcl.Block) bool { return provisioner.Labels[0] == "local-exec" })
}

func (in Installed) withProvisioner(matches func(provisioner *hcl.Block) bool) (addresses []string) {
	in.eachFile(func(name string, text []byte) {
		if !bytes.Contains(text, []byte("provisioner")) {
			return // few files have any, and parsing is slow
		}
		body, _ := Parse(name, text)
		for _, block := range append(Blocks(body, "resource", "type", "name"), Blocks(body, "removed")...) {
			address := strings.Join(block.Labels, ".")
			if from := Expr(block.Body, "from"); from != nil && block.Type == "removed" {
				traversal, _ := hcl.AbsTraversalForExpr(from)
				address = string(hclwrite.TokensForTraversal(traversal).Bytes())
			}
			if address != "" && slices.ContainsFunc(Blocks(block.Body, "provisioner", "type"), matches) {
				for _, key := range in.keys[path.Dir(name)] {
					addresses = append(addresses, modulePrefix(key)+address)
				}
			}
		}
	})
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// modulePrefix turns a call's key, such as a.b, into the start of an address: module.a.module.b.
func modulePrefix(key string) string {
	if key == "" {
		return ""
	}
	return "module." + strings.ReplaceAll(key, ".", ".module.") + "."
}

// Providers returns the version constraints on each provider that the modules seem to need, by its source as written.
// It covers the local modules that they call, so it also serves before init.
func (in Installed) Providers() map[string][]string {
	r := newModuleReader(in.fsys, in.engine)
	for dir := range in.keys {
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
