// Package module reads what torq needs to know of a Terraform or OpenTofu module from its files,
// and gives a grain's inputs the types that the module declares.
//
// Reading is forgiving: Terraform explains a broken module better than torq could.
package module

import (
	"crypto/sha256"
	"fmt"
	"hash"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// Module describes a root module and the local modules that it calls.
type Module struct {
	// Files are the root's configuration files, in the order in which Terraform reads them.
	Files []string
	// Backend is the declared backend's type, "cloud" for a cloud block, or "".
	Backend   string
	Variables map[string]Variable
	// Outputs are the root's.
	Outputs []string
	// RequiredVersions are constraints on the engine's version, as package tool reads them.
	RequiredVersions []string
	// UsesProviders is false only if init certainly installs none.
	UsesProviders    bool
	HasRemoteModules bool
	// Fingerprint changes with the text of any file that was read, and with its real path from the root.
	Fingerprint string
}

// Variable is a root module's variable.
type Variable struct {
	// Type is the first word of its type, such as string or list. It is "" where none is declared.
	Type                             string
	Sensitive, Ephemeral, HasDefault bool
	// Const is true for a variable that init reads, in a module's source or version.
	Const bool
}

// HasRemoteBackend is false for a module whose state would be a local file.
func (m Module) HasRemoteBackend() bool { return m.Backend != "" && m.Backend != "local" }

var (
	fileSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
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
		{Type: "removed"},
	}}
	settingsSchema = &hcl.BodySchema{
		Blocks: []hcl.BlockHeaderSchema{
			{Type: "backend", LabelNames: []string{"type"}}, {Type: "cloud"}, {Type: "required_providers"},
		},
	}
)

// Read reads the module in dir. With tofu it reads .tofu files too, as OpenTofu does.
func Read(dir string, tofu bool) Module {
	r := &reader{tofu: tofu, seen: map[string]bool{}, texts: sha256.New()}
	r.Variables = map[string]Variable{}
	r.Files = configurationFiles(dir, tofu)
	r.readModule(dir, true)
	r.Fingerprint = string(r.texts.Sum(nil))
	return r.Module
}

type reader struct {
	Module
	tofu  bool
	root  string
	seen  map[string]bool
	texts hash.Hash
}

func (r *reader) readModule(dir string, root bool) {
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil || r.seen[resolved] {
		return
	}
	r.seen[resolved] = true
	// As Terraform does, which follows a module's calls from its real folder, and has init record that.
	if dir = resolved; root {
		r.root = dir
	}
	place, _ := filepath.Rel(r.root, dir)
	for _, name := range configurationFiles(dir, r.tofu) {
		fmt.Fprintf(r.texts, "%q", filepath.Join(place, name))
		for _, block := range r.blocks(filepath.Join(dir, name)) {
			switch block.Type {
			case "terraform":
				r.readSettings(block.Body, root)
				r.readRequiredVersion(name, block.Body)
			case "language":
				r.readLanguage(block.Body)
			case "variable":
				if root {
					r.readVariable(block.Labels[0], block.Body)
				}
			case "output":
				if root && !slices.Contains(r.Outputs, block.Labels[0]) {
					r.Outputs = append(r.Outputs, block.Labels[0])
				}
			case "module":
				r.readCall(dir, block.Body)
			case "removed":
			default:
				r.UsesProviders = r.UsesProviders || !strings.HasPrefix(block.Labels[0], "terraform_")
			}
		}
	}
}

func (r *reader) blocks(path string) hcl.Blocks {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	r.texts.Write(text)
	var file *hcl.File
	if strings.HasSuffix(path, ".json") {
		file, _ = hcljson.Parse(text, path)
	} else {
		file, _ = hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	}
	content, _, _ := file.Body.PartialContent(fileSchema)
	return content.Blocks
}

func (r *reader) readSettings(body hcl.Body, root bool) {
	content, _, _ := body.PartialContent(settingsSchema)
	for _, block := range content.Blocks {
		switch {
		case block.Type == "required_providers":
			r.UsesProviders = true
		case root && block.Type == "backend":
			r.Backend = block.Labels[0]
		case root:
			r.Backend = block.Type
		}
	}
}

// newTofu is the OpenTofu that has the language block, and takes required_version in a .tf file to be Terraform's alone.
const newTofu = ">= 1.12"

func (r *reader) readRequiredVersion(file string, body hcl.Body) {
	version := literal(attributes(body, "required_version")["required_version"])
	if version.Type() != cty.String {
		return
	}
	constraint := version.AsString()
	if r.tofu && filepath.Ext(strings.TrimSuffix(file, ".json")) == ".tf" {
		constraint += " || " + newTofu
	}
	r.RequiredVersions = append(r.RequiredVersions, constraint)
}

func (r *reader) readLanguage(body hcl.Body) {
	if !r.tofu {
		return
	}
	r.RequiredVersions = append(r.RequiredVersions, newTofu)
	content, _, _ := body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "compatible_with"}}})
	for _, block := range content.Blocks {
		if version := literal(attributes(block.Body, "opentofu")["opentofu"]); version.Type() == cty.String {
			r.RequiredVersions = append(r.RequiredVersions, version.AsString())
		}
	}
}

// readVariable builds on an earlier block of that name, as an override file does.
func (r *reader) readVariable(name string, body hcl.Body) {
	variable := r.Variables[name]
	attributes := attributes(body, "type", "sensitive", "ephemeral", "const", "default")
	if declared := attributes["type"]; declared != nil {
		variable.Type = hcl.ExprAsKeyword(declared.Expr)
		if call, diagnostics := hcl.ExprCall(declared.Expr); !diagnostics.HasErrors() {
			variable.Type = call.Name
		}
	}
	variable.Sensitive = variable.Sensitive || literal(attributes["sensitive"]).RawEquals(cty.True)
	variable.Ephemeral = variable.Ephemeral || literal(attributes["ephemeral"]).RawEquals(cty.True)
	variable.Const = variable.Const || literal(attributes["const"]).RawEquals(cty.True)
	variable.HasDefault = variable.HasDefault || attributes["default"] != nil
	r.Variables[name] = variable
}

func (r *reader) readCall(dir string, body hcl.Body) {
	source := literal(attributes(body, "source")["source"])
	if source.Type() == cty.String && (strings.HasPrefix(source.AsString(), "./") || strings.HasPrefix(source.AsString(), "../")) {
		r.readModule(filepath.Join(dir, source.AsString()), false)
		return
	}
	r.HasRemoteModules, r.UsesProviders = true, true
}

func attributes(body hcl.Body, names ...string) hcl.Attributes {
	schema := &hcl.BodySchema{}
	for _, name := range names {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	content, _, _ := body.PartialContent(schema)
	return content.Attributes
}

// literal returns an unknown value for an attribute that is missing or needs evaluating.
func literal(attribute *hcl.Attribute) cty.Value {
	if attribute == nil {
		return cty.DynamicVal
	}
	value, diagnostics := attribute.Expr.Value(nil)
	if diagnostics.HasErrors() || !value.IsKnown() || value.IsNull() {
		return cty.DynamicVal
	}
	return value
}

// configurationFiles lists ordinary files by name, then override files by name.
func configurationFiles(dir string, tofu bool) []string {
	entries, _ := os.ReadDir(dir)
	var ordinary, overrides []string
	for _, entry := range entries {
		name := entry.Name()
		bare := strings.TrimSuffix(name, ".json")
		extension := filepath.Ext(bare)
		stem := strings.TrimSuffix(bare, extension)
		twin := stem + ".tofu" + name[len(bare):]
		shadowed := tofu && slices.ContainsFunc(entries, func(other os.DirEntry) bool { return other.Name() == twin })
		switch {
		case entry.IsDir() || strings.HasPrefix(name, "."):
		case (extension != ".tf" || shadowed) && (extension != ".tofu" || !tofu):
		case stem == "override" || strings.HasSuffix(stem, "_override"):
			overrides = append(overrides, name)
		default:
			ordinary = append(ordinary, name)
		}
	}
	return append(ordinary, overrides...)
}
