package footprint

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

const (
	unitFile        = "terragrunt.hcl"
	stackFile       = "terragrunt.stack.hcl"
	valuesFile      = "terragrunt.values.hcl"
	generatedFolder = ".terragrunt-stack"
	// These end stacks that generate each other.
	maxGenerated, maxDepth = 2000, 64
)

// unit is what a Terragrunt unit or stack refers to.
type unit struct {
	// home is the folder that holds its files.
	home       string
	isStack    bool
	references []reference
	reads      map[string][]string
	readsAny   bool
}

func (u *unit) moduleFolders() (folders []string) {
	for _, ref := range u.references {
		if ref.as == asModule {
			folders = append(folders, ref.path)
		}
	}
	return folders
}

// place is where a unit or stack runs. The rest is set for one that a stack generates.
type place struct {
	dir    string
	copyOf string
	values cty.Value
	outer  *evaluation
}

// stored returns the path in the tree of a file that may be generated.
func (p place) stored(name string) string {
	switch {
	case p.outer == nil:
		return name
	case within(name, p.dir):
		return path.Join(p.copyOf, strings.TrimPrefix(name, p.dir))
	}
	return p.outer.stored(name)
}

// begin loads the file of a unit or stack. The configuration is nil if it cannot be read.
func (l *library) begin(at place, file string) (*evaluation, *configuration) {
	e := &evaluation{library: l, place: at, refers: references{}, files: map[[2]string]*configuration{}}
	if at.outer != nil {
		maps.Copy(e.refers, at.outer.refers)
		e.refers[reference{path: at.copyOf}], e.lost = true, at.outer.lost
	}
	c := e.load(path.Join(at.dir, path.Base(cmp.Or(l.fileIn(at.stored(at.dir), file), file))), at.dir)
	e.lost = e.lost || c == nil
	return e, c
}

func (e *evaluation) finish(u *unit) *unit {
	if u.home = e.stored(e.dir); e.lost {
		e.refers[wholeTree], u.readsAny = true, true
	}
	for _, ref := range e.refers.list() {
		if !ref.relative {
			ref.path = e.stored(ref.path)
		}
		u.references = append(u.references, ref)
	}
	return u
}

func (l *library) unit(at place) *unit {
	u := &unit{}
	e, c := l.begin(at, unitFile)
	if c == nil {
		return e.finish(u)
	}
	c.read(valuesFile)
	// A unit's own source beats an include's.
	if !c.noteSource() {
		for _, included := range c.included {
			included.noteSource()
		}
	}
	// Looking at values can read further files.
	for noted := map[*configuration]bool{}; len(noted) < len(e.files); {
		for _, file := range slices.Collect(maps.Values(e.files)) {
			if !noted[file] {
				noted[file] = true
				file.noteSettings()
			}
		}
	}
	c.noteDependencies(u)
	return e.finish(u)
}

// remoteSource matches a scheme, a forced getter, user@host, or a host name before the first slash.
var remoteSource = regexp.MustCompile(`^(?:[\w+]+:|[\w.-]+@|[\w-]+\.[\w.-]+/)`)

// localSource reads a source as go-getter does. With //, it is the folder after that.
func (c *configuration) localSource(pattern string) (reference, bool) {
	pattern, _, _ = strings.Cut(pattern, "?")
	if at := strings.Index(pattern, root); at >= 0 {
		pattern = pattern[at:]
	}
	ref, ok := referTo(strings.TrimPrefix(pattern, "file::"), asModule)
	if remoteSource.MatchString(pattern) && !strings.HasPrefix(pattern, "file::") {
		ok = ok && c.holds(path.Join(c.base, strings.Split(pattern, "/")[0]))
	}
	return ref.from(c.base), ok
}

func (c *configuration) noteSource() (has bool) {
	for _, block := range c.body.Blocks {
		if block.Type != "terraform" {
			continue
		}
		for _, pattern := range c.possible(attribute(block, "source")) {
			has = true
			if ref, ok := c.localSource(pattern); ok {
				c.found[ref] = true
			}
		}
	}
	return has
}

func (c *configuration) noteSettings() {
	c.noteAttributes(c.body, false, "download_dir")
	for _, block := range c.body.Blocks {
		switch block.Type {
		case "locals", "include", "dependency", "dependencies", "catalog", "unit", "stack":
		case "terraform":
			c.noteBody(block.Body, true, "source", "include_in_copy", "exclude_from_copy")
		default:
			c.noteBody(block.Body, false)
		}
	}
}

func (c *configuration) noteDependencies(u *unit) {
	merged := append(slices.Clone(c.included), c)
	outputs, readsInputs := outputsRead(merged)
	for _, file := range c.files {
		for _, block := range file.body.Blocks {
			if block.Type != "dependency" || file != c && slices.Contains(merged, file) && c.setsDependency(label(block)) {
				continue
			}
			read, named := outputs[label(block)]
			if _, all := outputs[wildcard]; all || !slices.Contains(merged, file) {
				read = nil
			} else if !named {
				read = []string{}
			}
			for _, pattern := range file.possible(attribute(block, "config_path")) {
				ref, ok := referTo(pattern, asUnit)
				if !ok || strings.Contains(pattern, wildcard) {
					u.readsAny = true
					continue
				}
				if ref = ref.from(file.base); hasExtension(ref.path, ".hcl") {
					ref.path = path.Dir(ref.path)
				}
				if u.reads = withOutputs(u.reads, ref.path, read); c.fileIn(ref.path, stackFile) != "" {
					u.reads[ref.path] = nil // its outputs go by unit
				}
				if readsInputs[label(block)] {
					c.found[ref] = true
				}
			}
		}
	}
}

func (c *configuration) setsDependency(name string) bool {
	return slices.ContainsFunc(c.body.Blocks, func(block *hclsyntax.Block) bool {
		return block.Type == "dependency" && label(block) == name && attribute(block, "config_path") != nil
	})
}

// outputsRead lists, by label, the outputs that files read of each dependency, with nil for all. The
// label is the wildcard where it is not known. readsInputs has those whose own inputs they read.
func outputsRead(files []*configuration) (outputs map[string][]string, readsInputs map[string]bool) {
	readsInputs = map[string]bool{}
	for _, file := range files {
		_ = hclsyntax.VisitAll(file.body, func(node hclsyntax.Node) hcl.Diagnostics {
			e, ok := node.(*hclsyntax.ScopeTraversalExpr)
			if !ok {
				return nil
			}
			switch steps := names(e.Traversal); {
			case steps[0] == "include" && !slices.Contains(steps, "locals") && !slices.Contains(steps, "inputs"),
				steps[0] == "dependency" && len(steps) == 1:
				outputs = withOutputs(outputs, wildcard, nil)
			case steps[0] != "dependency":
			case len(steps) > 3 && steps[2] == "outputs":
				outputs = withOutputs(outputs, steps[1], steps[3:4])
			default:
				outputs = withOutputs(outputs, steps[1], nil)
				readsInputs[steps[1]] = readsInputs[steps[1]] || len(steps) > 2 && steps[2] == "inputs"
			}
			return nil
		})
	}
	return outputs, readsInputs
}
