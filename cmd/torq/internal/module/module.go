// Package module reads what a Terraform module, an OpenTofu module or a Terragrunt unit takes and
// gives, from its files and without running any tool.
//
// A unit's configuration is evaluated as far as it goes with the files alone. Whatever needs more,
// such as a dependency or a command, is an unknown value, and the result says what that hides.
package module

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"

	"github.com/torq-env/torq/cmd/torq/internal/worktree"
)

// Module is a root module, alone or under a unit. Its paths are absolute.
type Module struct {
	// Variables and Outputs are in the order of their files.
	Variables []Variable
	Outputs   []Output
	// Given names the file that sets a variable, for each that the module's or the unit's own files set.
	Given map[string]string
	// Dir is where the module's files are. It is empty for a unit whose module is remote or not known.
	Dir string
	// Needs are the local modules that it calls, and the files that a unit reads.
	Needs []string
	// Tofu is true if it has .tofu files, which only OpenTofu reads.
	Tofu bool

	// MayDeclareMore is true if there may be variables and outputs besides those listed, and
	// MayGiveMore if variables may be set besides those in Given.
	MayDeclareMore, MayGiveMore bool
	// Hooks is true for a unit with hooks, which can change anything.
	Hooks bool
	// Dependencies names a unit's dependency blocks.
	Dependencies []string
}

// Output is a module's output.
type Output struct{ Name, Description string }

// Reader parses each file once.
type Reader struct {
	holds  func(path string) bool
	parsed map[string]parsed
}

type parsed struct {
	body hcl.Body
	err  error
}

// NewReader reads only the paths for which holds is true.
func NewReader(holds func(path string) bool) *Reader { return &Reader{holds, map[string]parsed{}} }

func (r *Reader) parse(path string) (hcl.Body, error) {
	p, done := r.parsed[path]
	if !done {
		var text []byte
		if text, p.err = os.ReadFile(path); p.err == nil {
			p.body, p.err = parseText(path, text)
		}
		r.parsed[path] = p
	}
	return p.body, p.err
}

func parseText(path string, text []byte) (hcl.Body, error) {
	var file *hcl.File
	var problems hcl.Diagnostics
	if strings.HasSuffix(path, ".json") {
		file, problems = hcljson.Parse(text, path)
	} else {
		file, problems = hclsyntax.ParseConfig(text, path, hcl.InitialPos)
	}
	if !problems.HasErrors() {
		return file.Body, nil
	}
	// The detail may quote a value.
	if at := problems[0].Subject; at != nil {
		path = fmt.Sprintf("%s:%d:%d", path, at.Start.Line, at.Start.Column)
	}
	return nil, fmt.Errorf("%s: %s", path, problems[0].Summary)
}

// IsModule reports whether dir has configuration files. With tofu, .tofu files count.
func (r *Reader) IsModule(dir string, tofu bool) bool {
	return slices.ContainsFunc(worktree.Visible(dir), func(name string) bool {
		return isConfiguration(name, tofu) && r.holds(filepath.Join(dir, name))
	})
}

func isConfiguration(name string, tofu bool) bool {
	extension := filepath.Ext(strings.TrimSuffix(name, ".json"))
	return extension == ".tf" || tofu && extension == ".tofu"
}

// Module reads the module in dir. With tofu it reads .tofu files too, as OpenTofu does.
func (r *Reader) Module(dir string, tofu bool) (*Module, error) {
	m := &Module{Dir: dir, Given: map[string]string{}}
	files, err := r.files(dir, tofu)
	if err == nil {
		m.read(files)
	}
	return m, err
}

// file is one that Terraform would find in its working folder.
type file struct {
	path string
	body hcl.Body
}

// ValuesFile reports whether Terraform reads values from a file of that name without being told to.
func ValuesFile(name string) bool {
	name = strings.TrimSuffix(name, ".json")
	return name == "terraform.tfvars" || strings.HasSuffix(name, ".auto.tfvars")
}

func (r *Reader) files(dir string, tofu bool) (map[string]file, error) {
	files := map[string]file{}
	for _, name := range worktree.Visible(dir) {
		path := filepath.Join(dir, name)
		if !isConfiguration(name, tofu) && !ValuesFile(name) || !r.holds(path) {
			continue
		}
		body, err := r.parse(path)
		if err != nil {
			return nil, err
		}
		files[name] = file{path, body}
	}
	return files, nil
}

var moduleSchema = &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{
	{Type: "variable", LabelNames: []string{"name"}},
	{Type: "output", LabelNames: []string{"name"}},
	{Type: "module", LabelNames: []string{"name"}},
}}

// read takes files by name. A .tofu file hides its .tf twin, and override files come last.
func (m *Module) read(files map[string]file) {
	var ordinary, overrides []file
	for _, name := range slices.Sorted(maps.Keys(files)) {
		bare := strings.TrimSuffix(name, ".json")
		stem := strings.TrimSuffix(bare, filepath.Ext(bare))
		twin := stem + ".tofu" + name[len(bare):]
		m.Tofu = m.Tofu || name == twin
		switch f := files[name]; {
		case ValuesFile(name):
			values, _ := f.body.JustAttributes()
			for variable := range values {
				m.Given[variable] = f.path
			}
		case name != twin && files[twin].body != nil:
		case strings.HasSuffix("_"+stem, "_override"):
			overrides = append(overrides, f)
		default:
			ordinary = append(ordinary, f)
		}
	}
	for _, f := range append(ordinary, overrides...) {
		content, _, _ := f.body.PartialContent(moduleSchema)
		for _, block := range content.Blocks {
			m.readBlock(block)
		}
	}
}

func (m *Module) readBlock(block *hcl.Block) {
	name := block.Labels[0]
	switch block.Type {
	case "variable":
		i := slices.IndexFunc(m.Variables, func(v Variable) bool { return v.Name == name })
		if i < 0 {
			i, m.Variables = len(m.Variables), append(m.Variables, Variable{Name: name})
		}
		m.Variables[i].read(block.Body)
	case "output":
		if !slices.ContainsFunc(m.Outputs, func(o Output) bool { return o.Name == name }) {
			description, _ := text(constant(attribute(block.Body, "description")))
			m.Outputs = append(m.Outputs, Output{name, description})
		}
	case "module":
		if source, _ := text(constant(attribute(block.Body, "source"))); strings.HasPrefix(source, "../") {
			m.Needs = append(m.Needs, filepath.Join(m.Dir, source))
		}
	}
}
