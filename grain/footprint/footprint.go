package footprint

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/grain/tgconfig"
)

// Footprint is what a grain's run may read.
type Footprint struct {
	// Files are the sorted paths of the files and links.
	Files []string
	// Digest covers the paths, contents and executable bits of the files, and the links that lead to them.
	// If the run asks git, it covers git's answers too.
	Digest string
	// Reads has the sorted outputs that the unit reads of each Terragrunt dependency, by the dependency's
	// folder. A nil list means all outputs, and an empty one none.
	Reads map[string][]string
	// ReadsAny is true where a dependency's folder cannot be told without running Terragrunt.
	ReadsAny bool
}

// Module returns the footprint of the Terraform or OpenTofu module in dir.
func (t *Tree) Module(dir string) Footprint {
	return t.walk(dir, func(w *walk, dir string) { w.include(dir, asModule, workdir{module: dir}) })
}

// Unit returns the footprint of the Terragrunt unit in dir, which a stack may generate. If dir is no
// unit, the result is that of Units.
func (t *Tree) Unit(dir string) Footprint { return t.walk(dir, (*walk).unitsAt) }

// Units returns the combined footprint of every unit in or below dir.
func (t *Tree) Units(dir string) Footprint { return t.walk(dir, (*walk).unitsBelow) }

// Path returns the footprint of a plain file or folder, such as a script.
func (t *Tree) Path(name string) Footprint {
	return t.walk(name, func(w *walk, name string) { w.include(name, asData, workdir{module: path.Dir(name)}) })
}

type walk struct {
	*Tree
	Footprint
	reached map[string]bool
	taken   map[string]bool // folders that are in reached, with all below them
	visited map[visit]bool
	asksGit bool
}

// visit records that the references of a module, a script or a unit were followed from one working folder.
type visit struct {
	name string
	as   role
	from workdir
}

// workdir is where relative paths start. Terragrunt runs in a copy of the module's folder, with the unit's files laid
// over it.
type workdir struct{ unit, module string }

// walk digests the files that start reaches. Provisioners store digests, so their format must not change.
func (t *Tree) walk(name string, start func(w *walk, name string)) Footprint {
	w := &walk{Tree: t, reached: map[string]bool{}, taken: map[string]bool{}, visited: map[visit]bool{}}
	start(w, path.Join(".", name))
	w.Files = slices.Sorted(maps.Keys(w.reached))
	sum := sha256.New()
	for _, name := range w.Files {
		e := t.entries[name]
		fmt.Fprintf(sum, "%s\x00%s\x00%t\x00%s", name, e.target, e.executable, e.sum[:])
	}
	if w.asksGit {
		fmt.Fprintf(sum, "%s\x00%s", gitFolder, t.git)
	}
	w.Digest = hex.EncodeToString(sum.Sum(nil))
	return w.Footprint
}

func (w *walk) unitsAt(dir string) {
	if u := w.units[dir]; u != nil && !u.isStack {
		w.unit(dir)
		return
	}
	w.unitsBelow(dir)
}

func (w *walk) unitsBelow(dir string) {
	found := false
	for name := range w.units {
		if tgconfig.Within(name, dir) {
			found = true
			w.unit(name)
		}
	}
	actual, links := w.resolve(dir)
	w.include(dir, asModule, workdir{module: dir})
	if len(links) > 0 {
		w.takeEverything() // units were evaluated at their real paths, and a link gives them other parent folders
	}
	for above := dir; !found && actual == "" && above != path.Dir(above); {
		above = path.Dir(above)
		if u := w.units[above]; u != nil && u.isStack {
			w.unitsAt(above)
			return
		}
	}
}

func (w *walk) takeEverything() {
	w.ReadsAny = true
	w.take(".")
}

func (w *walk) unit(dir string) {
	if !w.firstVisit(visit{name: dir, as: asUnit}) {
		return
	}
	u := w.units[dir]
	w.ReadsAny = w.ReadsAny || u.readsAny
	for dependency, outputs := range u.reads {
		w.Reads = withOutputs(w.Reads, dependency, outputs)
	}
	if w.entries[dir] != nil {
		w.takeUnit(dir)
	}
	modules := []string{dir}
	for _, ref := range u.references {
		if ref.as == asModule {
			modules = append(modules, ref.path)
		}
	}
	for _, module := range modules {
		from := workdir{dir, module}
		w.module(u.home, from)
		for _, ref := range u.references {
			w.follow(ref, from)
		}
	}
}

// withOutputs adds to the outputs that are read of a dependency. nil means all of them.
func withOutputs(reads map[string][]string, dependency string, outputs []string) map[string][]string {
	if reads == nil {
		reads = map[string][]string{}
	}
	if earlier, known := reads[dependency]; outputs == nil || known && earlier == nil {
		reads[dependency] = nil
	} else {
		reads[dependency] = distinct(append(append([]string{}, earlier...), outputs...))
	}
	return reads
}

func (w *walk) firstVisit(v visit) bool {
	seen := w.visited[v]
	w.visited[v] = true
	return !seen
}

func (w *walk) follow(ref reference, from workdir) {
	starts := []string{"."}
	if ref.relative {
		starts = []string{from.unit, from.module}
	}
	for _, start := range starts {
		name := path.Join(start, ref.path)
		// A mention of the unit's own folder does not include the units below it.
		if start != "" && (ref.as != asMention || name != from.unit) {
			w.include(name, ref.as, from)
		}
	}
}

func (w *walk) include(name string, as role, from workdir) {
	if as == asUnit {
		w.unitsAt(name)
		return
	}
	w.asksGit = w.asksGit || tgconfig.Within(name, gitFolder) && as != asName
	actual := w.followLinks(name)
	if actual == "" {
		return
	}
	if as == asName {
		w.reached[actual] = true
		return
	}
	w.take(actual)
	switch {
	case !w.entries[actual].isFolder:
		w.script(actual, from)
	case as == asModule || as == asMention:
		w.module(name, from)
	case as == asModules && actual != ".":
		for dir := range w.modules {
			if tgconfig.Within(dir, actual) {
				w.module(dir, from)
			}
		}
	}
}

// followLinks resolves a path, and adds the links on the way to the footprint.
func (w *walk) followLinks(name string) string {
	actual, links := w.resolve(name)
	for _, link := range links {
		w.reached[link] = true
	}
	return actual
}

func (w *walk) script(name string, from workdir) {
	if w.firstVisit(visit{name, asData, from}) {
		for _, ref := range w.scripts[name] {
			w.follow(ref, from)
		}
	}
}

func (w *walk) module(name string, from workdir) {
	actual, _ := w.resolve(name)
	if len(w.visited) > 100*len(w.entries) {
		w.takeEverything() // links can give one module endlessly many paths
	} else if w.firstVisit(visit{name, asModule, from}) {
		for _, ref := range w.modules[actual] {
			w.follow(ref, from)
			// Through a link, .. is the parent of the link for some functions, and of its target for others.
			if step, err := filepath.Rel(actual, ref.path); actual != name && !ref.relative && err == nil {
				w.include(path.Join(name, step), ref.as, from)
			}
		}
	}
}

// take adds a file, or everything in a folder. Blueprints are left out unless they or their folder are asked for.
func (w *walk) take(name string) {
	if w.taken[name] {
		return
	}
	e := w.entries[name]
	if e.isFolder {
		w.taken[name] = true
		for _, child := range e.children {
			if child == blueprintsFolder {
				w.takeAllButBlueprints()
			} else {
				w.take(child)
			}
		}
		return
	}
	w.reached[name] = true
	if e.target != "" {
		w.taken[name] = true
		if actual := w.followLinks(name); actual != "" {
			w.take(actual)
		}
	}
}

const blueprintsFolder = "blueprints"

func (w *walk) takeAllButBlueprints() {
	e := w.entries[blueprintsFolder]
	if !e.isFolder {
		w.take(blueprintsFolder)
	}
	for _, child := range e.children {
		if ext := path.Ext(child); ext != ".yaml" && ext != ".yml" {
			w.take(child)
		}
	}
}

// takeUnit adds a unit's folder, less the units and stacks below it.
func (w *walk) takeUnit(dir string) {
	for _, child := range w.entries[dir].children {
		switch {
		case child == blueprintsFolder:
			w.takeAllButBlueprints()
		case !w.entries[child].isFolder:
			w.take(child)
		case w.units[child] == nil:
			w.takeUnit(child)
		}
	}
}
