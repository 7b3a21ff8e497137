package module

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const unitFile = "terragrunt.hcl"

// IsUnit reports whether dir is a Terragrunt unit.
func (r *Reader) IsUnit(dir string) bool {
	return r.holds(filepath.Join(dir, unitFile)) || r.holds(filepath.Join(dir, unitFile+".json"))
}

// unit gathers what a unit's configurations say, each over those before it.
type unit struct {
	Module
	// elsewhere is true if the source is remote or not known.
	elsewhere bool
	generated map[string]file
}

// Unit reads the unit in dir, of the repository at root, and its module if that is local. The
// module's folder need not exist.
func (r *Reader) Unit(root, dir string, tofu bool) (*Module, error) {
	u := &unit{Module: Module{Dir: dir, Given: map[string]string{}}, generated: map[string]file{}}
	if path := filepath.Join(dir, unitFile); !r.holds(path) {
		u.elsewhere, u.MayGiveMore = true, true
	} else if c, err := r.configuration(&evaluation{root: root, needs: &u.Needs}, path, dir); err != nil {
		return nil, err
	} else {
		u.add(c)
	}
	if u.elsewhere {
		u.Dir, u.MayDeclareMore = "", true
		return &u.Module, nil
	}
	// Terragrunt copies the unit's files over the module's, and then generates its own.
	files := map[string]file{}
	for _, from := range []string{u.Dir, dir} {
		found, err := r.files(from, tofu)
		if err != nil {
			return nil, err
		}
		maps.Copy(files, found)
	}
	maps.Copy(files, u.generated)
	u.read(files)
	return &u.Module, nil
}

func (u *unit) add(c *configuration) {
	if c.lostInclude {
		u.elsewhere, u.MayGiveMore, u.MayDeclareMore = true, true, true
	}
	for _, included := range c.merged {
		u.add(included)
	}
	if inputs := c.body.Attributes["inputs"]; inputs != nil {
		names, known := members(c.value(inputs.Expr))
		u.MayGiveMore = u.MayGiveMore || !known
		for name := range names {
			u.Given[name] = c.path
		}
	}
	if c.body.Attributes["generate"] != nil {
		u.MayGiveMore, u.MayDeclareMore = true, true
	}
	for _, block := range c.body.Blocks {
		switch block.Type {
		case "terraform":
			u.addTerraform(c, block.Body)
		case "generate":
			u.addGenerated(c, block.Body)
		case "dependency":
			u.Dependencies = append(u.Dependencies, block.Labels...)
		}
	}
}

// remoteSource matches a scheme, a forced getter, user@host, or a host name before the first slash.
var remoteSource = regexp.MustCompile(`^(?:[\w+]+:|[\w.-]+@|[\w-]+\.[\w.-]+/)|\?`)

func (u *unit) addTerraform(c *configuration, body *hclsyntax.Body) {
	if a := body.Attributes["source"]; a != nil {
		source, known := text(c.value(a.Expr))
		u.Dir, u.elsewhere = c.resolve(source), !known || remoteSource.MatchString(source)
	}
	for _, block := range body.Blocks {
		switch block.Type {
		case "before_hook", "after_hook":
			u.Hooks = true
		case "extra_arguments":
			u.MayGiveMore = u.MayGiveMore || c.passesVariables(block.Body)
		}
	}
}

// passesVariables is false only for extra_arguments that plainly set no variable.
func (c *configuration) passesVariables(body *hclsyntax.Body) bool {
	for name, a := range body.Attributes {
		var words []string
		var known bool
		switch name {
		case "commands":
			continue
		case "arguments":
			words, known = texts(c.value(a.Expr))
		case "env_vars":
			variables, ok := members(c.value(a.Expr))
			words, known = slices.Collect(maps.Keys(variables)), ok
		}
		if !known || slices.ContainsFunc(words, func(word string) bool {
			return strings.Contains(word, "-var") || strings.HasPrefix(word, "TF_VAR_")
		}) {
			return true
		}
	}
	return false
}

func (u *unit) addGenerated(c *configuration, body *hclsyntax.Body) {
	name, nameKnown := text(c.value(attribute(body, "path")))
	if nameKnown && !ValuesFile(name) && !isConfiguration(name, true) {
		return
	}
	contents := attribute(body, "contents")
	whole, known := text(c.value(contents))
	if known && nameKnown {
		if parsed, err := parseText(name, []byte(whole)); err == nil {
			u.generated[name] = file{c.path, parsed}
			return
		}
	}
	u.MayGiveMore = u.MayGiveMore || !nameKnown || ValuesFile(name)
	u.MayDeclareMore = u.MayDeclareMore || !nameKnown || !declaresNothing(contents)
}

var (
	declaration = regexp.MustCompile(`\b(?:variable|output)\b`)
	lineStart   = regexp.MustCompile(`(?:^|\n)[ \t]*$`)
)

// declaresNothing is true of a template, such as a provider's, whose text has no variable or
// output, and whose unknown parts come too late in their lines to begin one.
func declaresNothing(contents hcl.Expression) bool {
	template, ok := contents.(*hclsyntax.TemplateExpr)
	if !ok {
		return false
	}
	written := ""
	for _, part := range template.Parts {
		literal, known := text(constant(part))
		if !known && lineStart.MatchString(written) {
			return false
		}
		written += literal
	}
	return !declaration.MatchString(written)
}
