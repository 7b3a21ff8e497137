// Package generate writes a blueprint for a Terraform module, an OpenTofu module or a Terragrunt unit.
//
// A grain's inputs override every other source of a value, so the blueprint has an input only for a
// variable that nothing else sets. A default is copied only if the parser reads it back unchanged.
package generate

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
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
