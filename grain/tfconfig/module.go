package tfconfig

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Module describes a root module.
type Module struct {
	// Files names the root's configuration files, in the order in which Terraform reads them.
	Files []string
	// Backend is the declared backend's type, "cloud" for a cloud block, or "".
	Backend string
	// Cloud is the last cloud block, which replaces any before it.
	Cloud Cloud

	// VariableNames and OutputNames are in the order of their declarations.
	VariableNames, OutputNames []string
	Variables                  map[string]Variable
	OutputDescriptions         map[string]string

	// The rest also covers the local modules that the root calls.

	// RequiredVersions are constraints on the engine's version, as package tool reads them.
	RequiredVersions []string
	// UsesProviders is false only if init certainly installs none.
	UsesProviders    bool
	HasRemoteModules bool
	// Fingerprint changes with the text of any file that was read, and with its real path from the root.
	Fingerprint string
}

// HasRemoteBackend is false for a module whose state would be a local file.
func (m Module) HasRemoteBackend() bool { return m.Backend != "" && m.Backend != "local" }

// Read reads the module in dir and the local modules that it calls. It skips what it cannot read.
func Read(fsys fs.FS, dir, engine string) Module {
	r := newModuleReader(fsys, engine)
	r.readFolder(dir)
	r.Fingerprint = string(r.texts.Sum(nil))
	return r.Module
}

type moduleReader struct {
	Module
	fsys         fs.FS
	engine, root string
	// blocks has the top-level blocks of each module read so far, by its real folder.
	blocks map[string]hcl.Blocks
	texts  hash.Hash
	// follow is called with the source of each local module call, and the calling module's folder.
	follow func(dir, source string)
}

func newModuleReader(fsys fs.FS, engine string) *moduleReader {
	r := &moduleReader{fsys: fsys, engine: engine, blocks: map[string]hcl.Blocks{}, texts: sha256.New()}
	r.Variables, r.OutputDescriptions = map[string]Variable{}, map[string]string{}
	r.follow = func(dir, source string) { r.readFolder(path.Join(dir, source)) }
	return r
}

// readFolder reads a module once. Like Terraform, it follows the module's calls from its real folder.
func (r *moduleReader) readFolder(dir string) {
	dir, _ = FollowLinks(dir, func(name string) (string, bool) {
		target, _ := fs.ReadLink(r.fsys, name)
		return target, true
	})
	if _, seen := r.blocks[dir]; seen || dir == "" {
		return
	}
	r.blocks[dir], r.root = nil, cmp.Or(r.root, dir)
	fromRoot, _ := filepath.Rel(r.root, dir)
	for _, name := range configFiles(list(r.fsys, dir), r.engine) {
		text, _ := fs.ReadFile(r.fsys, path.Join(dir, name))
		fmt.Fprintf(r.texts, "%q%s", path.Join(fromRoot, name), text)
		body, _ := Parse(name, text)
		r.readFile(dir, name, File{Text: text, Body: body})
	}
}

var fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "terraform"},
	{Type: "language"},
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
	{Type: "provider", LabelNames: []string{"name"}},
	{Type: "resource", LabelNames: []string{"type", "name"}},
	{Type: "data", LabelNames: []string{"type", "name"}},
	{Type: "ephemeral", LabelNames: []string{"type", "name"}},
	{Type: "check", LabelNames: []string{"name"}},
}}

func (r *moduleReader) readFile(dir, name string, file File) {
	content, _, _ := file.Body.PartialContent(fileSchema)
	r.blocks[dir] = append(r.blocks[dir], content.Blocks...)
	if dir == r.root {
		r.Files = append(r.Files, name)
		r.readRootBlocks(file.Text, content.Blocks)
	}
	for _, block := range content.Blocks {
		switch block.Type {
		case "variable", "output":
		case "terraform":
			r.UsesProviders = r.UsesProviders || len(Blocks(block.Body, "required_providers")) > 0
			r.readRequiredVersion(name, block.Body)
		case "language":
			r.readLanguage(block.Body)
		case "module":
			source, _ := constantText(block.Body, "source")
			if strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../") {
				r.follow(dir, source)
			} else {
				r.HasRemoteModules, r.UsesProviders = true, true
			}
		default:
			r.UsesProviders = r.UsesProviders || !strings.HasPrefix(block.Labels[0], "terraform_")
		}
	}
}

// readRootBlocks reads what counts only in a root module.
func (m *Module) readRootBlocks(text []byte, blocks hcl.Blocks) {
	for _, block := range blocks {
		switch block.Type {
		case "variable":
			m.readVariable(block.Labels[0], block.Body)
		case "output":
			if _, seen := m.OutputDescriptions[block.Labels[0]]; !seen {
				m.OutputNames = append(m.OutputNames, block.Labels[0])
				m.OutputDescriptions[block.Labels[0]], _ = constantText(block.Body, "description")
			}
		case "terraform":
			for _, backend := range Blocks(block.Body, "backend", "type") {
				m.Backend = backend.Labels[0]
			}
			for _, cloud := range Blocks(block.Body, "cloud") {
				m.Backend, m.Cloud = "cloud", readCloud(text, cloud.Body)
			}
		}
	}
}

// newTofu matches the versions of OpenTofu that have the language block, and that ignore required_version in .tf files.
const newTofu = ">= 1.12"

func (r *moduleReader) readRequiredVersion(file string, settings hcl.Body) {
	if constraint, known := constantText(settings, "required_version"); known {
		if r.engine == OpenTofu && Extension(file) == ".tf" {
			constraint += " || " + newTofu
		}
		r.RequiredVersions = append(r.RequiredVersions, constraint)
	}
}

func (r *moduleReader) readLanguage(body hcl.Body) {
	if r.engine != OpenTofu {
		return
	}
	r.RequiredVersions = append(r.RequiredVersions, newTofu)
	for _, block := range Blocks(body, "compatible_with") {
		if constraint, known := constantText(block.Body, "opentofu"); known {
			r.RequiredVersions = append(r.RequiredVersions, constraint)
		}
	}
}
