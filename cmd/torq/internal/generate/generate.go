// Package generate writes a blueprint for a Terraform module, an OpenTofu module or a Terragrunt unit.
//
// A grain's inputs override every other source of a value, so the blueprint has an input only for a
// variable that nothing else sets. A default is copied only if the parser reads it back unchanged.
package generate

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
	"gopkg.in/yaml.v3"
)

// Result is a generated blueprint, with notes on what it lacks.
type Result struct {
	Blueprint string `json:"blueprint"`
	// Root is the repository that the grain's path starts from, and File is where to save the blueprint in it.
	Root  string   `json:"root"`
	File  string   `json:"file"`
	Notes []string `json:"notes"`
}

// subject is what a blueprint is written for.
type subject struct {
	tgconfig.Unit
	tree *worktree.Tree
	dir  string
	kind terraform.Kind
}

// Blueprint writes a blueprint for the module or unit in dir. current is the working folder, and exclude
// lists the folders that no snapshot holds. All these paths are absolute.
func Blueprint(ctx context.Context, dir, current string, exclude []string) (Result, error) {
	root, err := findRoot(dir, current)
	if err != nil {
		return Result{}, err
	}
	s := subject{tree: worktree.Open(ctx, root, exclude), dir: dir}
	if kind := s.tree.Kind(dir); kind == worktree.Ignored {
		return Result{}, fmt.Errorf("git ignores %s, so a launch would leave it out; add it to git, or mend .gitignore", dir)
	} else if kind == worktree.Outside {
		return Result{}, fmt.Errorf("%s is behind a link that leaves the repository %s; name the folder that it leads to", dir, root)
	}
	s.kind, s.Unit, err = read(tfconfig.Disk{Dir: root, Visible: s.tree.Holds}, s.tree.Name(dir))
	if err != nil {
		return Result{}, err
	}
	// In a grain's inputs, _ spreads a map into several inputs.
	if slices.Contains(s.VariableNames, "_") {
		return Result{}, fmt.Errorf(`the module in %s has a variable "_", a name that Terraform and OpenTofu reserve; rename it`, s.tree.Path(s.Dir))
	}
	text := s.write()
	if _, found := blueprint.Parse("the blueprint", []byte(text)); found.HasErrors() {
		return Result{}, fmt.Errorf("a blueprint cannot describe %s: %s", dir, found[0].Message)
	}
	return Result{text, root, s.tree.Path("blueprints/" + s.name() + ".yaml"), s.notes()}, nil
}

func read(disk tfconfig.Disk, dir string) (terraform.Kind, tgconfig.Unit, error) {
	return terraform.Detect(&tfconfig.Reader{FS: disk, Root: disk.Dir, Mode: tfconfig.Trusted}, dir)
}

// name returns the folder's name, changed so that a template can write it after a dot.
func (s subject) name() string {
	name := strings.Trim(notInName.ReplaceAllString(filepath.Base(s.dir), "-"), "-")
	if !plainName.MatchString(name) {
		name = strings.TrimSuffix("module-"+name, "-")
	}
	return name
}

func (s subject) notes() []string {
	notes := []string{}
	switch {
	case s.Dir == "":
		notes = append(notes, "the unit's module is remote, or only Terragrunt can tell where it is, so its variables and outputs are not listed; "+
			"add those that you need")
	case !s.tree.Holds(s.tree.Path(s.Dir)):
		notes = append(notes, fmt.Sprintf("the unit's module, %s, is not in the repository, or git ignores it", s.Dir))
	case s.MaySetMore && len(s.Variables) > 0:
		notes = append(notes, "only Terragrunt can tell which variables the unit sets, so none became an input; add those that you need")
	}
	for _, name := range s.Needs {
		if !s.tree.Holds(s.tree.Path(name)) {
			notes = append(notes, fmt.Sprintf("the module calls %s, which is not in the repository, or git ignores it", name))
		}
	}
	if len(s.Dependencies) > 0 {
		notes = append(notes, fmt.Sprintf("the unit depends on %s; unless they keep their state in a remote backend, "+
			"add a grain for each and name it in depends-on", strings.Join(s.Dependencies, ", ")))
	}
	return notes
}

// findRoot returns the repository that dir is in. If neither blueprints/ nor git marks one, it starts from the current
// folder if dir is below that, and climbs until it holds all that the module or unit needs.
func findRoot(dir, current string) (string, error) {
	_, m, err := read(tfconfig.Disk{Dir: dir}, ".")
	if err != nil {
		return "", err
	}
	root, err := source.Root(filepath.Join(dir, firstFile(dir)))
	if err != nil || root != dir || exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "blueprints")) {
		return root, err
	}
	if tgconfig.Within(dir, current) && current != filepath.Dir(current) {
		root = current
	}
	for _, name := range append(m.Needs, m.Dir) {
		for path := filepath.Join(dir, name); exists(path) && root != "/" && !tgconfig.Within(path, root); {
			root = filepath.Dir(root)
		}
	}
	return root, nil
}

// firstFile names any file in dir, since source.Root takes a file.
func firstFile(dir string) string {
	for _, name := range worktree.Visible(dir) {
		if exists(filepath.Join(dir, name)) {
			return name
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var (
	plainName = regexp.MustCompile(`^[A-Za-z_]\w*(?:-\w+)*$`)
	notInName = regexp.MustCompile(`\W+`)
)

// selector returns the template syntax that selects a member: .name, or .["name"].
func selector(name string) string {
	if plainName.MatchString(name) {
		return "." + name
	}
	return `.["` + name + `"]`
}

func (s subject) write() string {
	path := s.tree.Name(s.dir)
	inputs, passed := mapping(), list()
	for _, name := range s.VariableNames {
		if s.SetBy[name] == "" && !s.MaySetMore {
			in := newInput(s.Variables[name])
			add(inputs, name, in.node())
			passed.Content = append(passed.Content, in.assignment())
		}
	}
	outputs, listed := mapping(), list()
	for _, name := range s.OutputNames {
		add(outputs, name, entry("value", text("<< .grains"+selector(s.name())+".outputs"+selector(name)+" >>")))
		outputs.Content[len(outputs.Content)-2].HeadComment = comment(s.OutputDescriptions[name])
		listed.Content = append(listed.Content, text(name))
	}
	if len(listed.Content) <= shortList {
		flow(listed)
	}

	spec := entry("source", flow(entry("path", text(path))))
	if engine := s.kind.EngineKey(s.Module); engine != "" {
		add(spec, "engine", text(engine))
	}
	addIfAny(spec, "inputs", passed)
	addIfAny(spec, "outputs", listed)
	only := entry("kind", text(s.kind.Name()))
	add(only, "spec", spec)
	grains := entry(s.name(), only)
	grains.Content[0].HeadComment = comment(s.leftOut())

	sections := [][]byte{fmt.Appendf(nil, "spec_version: 2\ndescription: The %s %s\n", s.kind.SourceNoun(), s.name())}
	for _, section := range []*yaml.Node{entry("inputs", inputs), entry("outputs", outputs), entry("grains", grains)} {
		if len(section.Content[1].Content) > 0 {
			sections = append(sections, encode(section))
		}
	}
	return string(bytes.Join(sections, []byte("\n")))
}

// leftOut tells the blueprint's reader which variables have no input, and why.
func (s subject) leftOut() string {
	if s.Dir == "" {
		return "The variables and outputs of this unit's module are not listed: Terragrunt fetches it at launch."
	}
	setters := map[string][]string{}
	for _, name := range s.VariableNames {
		if file := s.SetBy[name]; file != "" {
			reason := "Set by " + file
			setters[reason] = append(setters[reason], name)
		} else if s.MaySetMore {
			setters["The unit may set"] = append(setters["The unit may set"], name)
		}
	}
	var lines []string
	for _, reason := range slices.Sorted(maps.Keys(setters)) {
		lines = append(lines, ansi.Wordwrap(fmt.Sprintf("%s: %s", reason, strings.Join(setters[reason], ", ")), 100, ""))
	}
	if len(lines) > 0 {
		lines = append(lines, "An input of this grain would override them.")
	}
	return strings.Join(lines, "\n")
}
