package footprint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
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

func (e *evaluation) unit() *unit {
	u, own := &unit{}, e.LoadUnit()
	if own == nil {
		e.lost = true
		return e.finish(u)
	}
	own.Read(tgconfig.ValuesFile)
	// A unit's own source beats an include's.
	if !e.scope(own).noteSource() {
		for _, included := range own.Included {
			e.scope(included).noteSource()
		}
	}
	// Each step can load further files, so this cannot be a range.
	for i := 0; i < len(e.Files); i++ {
		e.noteCalls()
		e.scope(e.Files[i]).noteSettings()
	}
	e.noteDependencies(own, u)
	return e.finish(u)
}

// localSource returns the folder that a source names, if that is in the tree. With //, it is the folder after that.
func (s *scope) localSource(pattern string) (reference, bool) {
	pattern, _, _ = strings.Cut(pattern, "?")
	if at := strings.Index(pattern, root); at >= 0 {
		pattern = pattern[at:]
	}
	ref, ok := referTo(strings.TrimPrefix(pattern, "file::"), asModule)
	if tgconfig.LooksRemote(pattern) && !strings.HasPrefix(pattern, "file::") {
		// A folder may have a name like a host's.
		ok = ok && s.unit.tree.holds(path.Join(s.file.Base, strings.Split(pattern, "/")[0]))
	}
	return ref.from(s.file.Base), ok
}

// noteSource reports whether the file sets a source.
func (s *scope) noteSource() (set bool) {
	for _, block := range tfconfig.NativeBlocks(s.file.Body, "terraform") {
		for _, pattern := range s.patternsOf(tfconfig.Expr(block.Body, "source")) {
			set = true
			if ref, ok := s.localSource(pattern); ok {
				s.found[ref] = true
			}
		}
	}
	return set
}

func (s *scope) noteSettings() {
	s.noteAttributes(s.file.Body, false, "download_dir")
	for _, block := range s.file.Body.Blocks {
		switch block.Type {
		case "locals", "include", "dependency", "dependencies", "catalog", "unit", "stack":
		case "terraform":
			s.noteBody(block.Body, true, "source", "include_in_copy", "exclude_from_copy")
		default:
			s.noteBody(block.Body, false)
		}
	}
}

// noteDependencies records in u the outputs that the unit reads of each dependency.
func (e *evaluation) noteDependencies(own *tgconfig.File, u *unit) {
	merged := append(slices.Clone(own.Included), own)
	outputs, readsInputs := outputsRead(merged)
	_, readsAll := outputs[wildcard]
	for i := 0; i < len(e.Files); i++ {
		f := e.Files[i]
		for _, block := range tfconfig.NativeBlocks(f.Body, "dependency") {
			label, isMerged := tfconfig.Label(block), slices.Contains(merged, f)
			if f != own && isMerged && setsDependency(own, label) {
				continue
			}
			read, named := outputs[label]
			if readsAll || !isMerged {
				read = nil
			} else if !named {
				read = []string{}
			}
			for _, pattern := range e.scope(f).patternsOf(tfconfig.Expr(block.Body, "config_path")) {
				ref, ok := referTo(pattern, asUnit)
				if !ok || strings.Contains(pattern, wildcard) {
					u.readsAny = true
					continue
				}
				if ref = ref.from(f.Base); tfconfig.Extension(ref.path) == ".hcl" {
					ref.path = path.Dir(ref.path)
				}
				if u.reads = withOutputs(u.reads, ref.path, read); tgconfig.IsStack(e.FS, ref.path) {
					u.reads[ref.path] = nil // a stack's outputs are grouped by unit, so the names do not match
				}
				if readsInputs[label] {
					e.refers[ref] = true
				}
			}
		}
	}
}

func setsDependency(f *tgconfig.File, label string) bool {
	return slices.ContainsFunc(tfconfig.NativeBlocks(f.Body, "dependency"), func(block *hclsyntax.Block) bool {
		return tfconfig.Label(block) == label && block.Body.Attributes["config_path"] != nil
	})
}

// outputsRead lists, by label, the outputs that files read of each dependency, with nil for all. The
// label is the wildcard where it is not known. readsInputs has those whose own inputs they read.
func outputsRead(files []*tgconfig.File) (outputs map[string][]string, readsInputs map[string]bool) {
	readsInputs = map[string]bool{}
	for _, file := range files {
		for _, e := range tfconfig.Nodes[*hclsyntax.ScopeTraversalExpr](file.Body) {
			switch steps := tfconfig.Names(e.Traversal); {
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
		}
	}
	return outputs, readsInputs
}

// These bounds end stacks that generate each other.
const maxGenerated, maxDepth = 2000, 64

// stack evaluates a stack, and each unit and stack that it generates. count is how many have been generated so far.
func (e *evaluation) stack(count *int) {
	own := e.Load(path.Join(e.Dir, tgconfig.StackFile), e.Dir)
	if own != nil {
		for _, block := range tfconfig.NativeBlocks(own.Body, "unit", "stack") {
			e.generate(e.scope(own), block, count)
		}
	}
	// Terragrunt refuses a folder that is both a unit and a stack.
	e.lost = e.lost || own == nil || e.Stack == nil && e.tree.units[e.Dir] != nil
	e.tree.units[e.Dir] = e.finish(&unit{isStack: true})
}

// generate evaluates the unit or stack that a block generates.
func (e *evaluation) generate(s *scope, block *hclsyntax.Block, count *int) {
	sources, dir := s.patternsOf(tfconfig.Expr(block.Body, "source")), s.file.Destination(block)
	*count++
	if *count > maxGenerated || strings.Count(dir, "/") > maxDepth || dir == "" || len(sources) != 1 {
		e.lost = true
		return
	}
	source, local := s.localSource(sources[0])
	if !local || source.as != asModule {
		// What comes from elsewhere may include and read anything here.
		e.tree.units[dir] = &unit{isStack: block.Type == "stack", references: []reference{wholeTree}, readsAny: true}
		return
	}
	values := tfconfig.Expr(block.Body, "values")
	inner := e.tree.newEvaluation(tgconfig.Place{Dir: dir, Stack: &e.Place, CopyOf: e.Stored(source.path), Values: s.Value(values)})
	// A path in known values counts where the unit uses it. Unknown values can hide one, so then all count.
	if !inner.Values.IsWhollyKnown() {
		for _, pattern := range s.patternsOf(values) {
			inner.refers.addMentions(pattern, false)
		}
	}
	e.noteFiles()
	maps.Copy(inner.refers, e.refers)
	inner.refers[reference{path: inner.CopyOf}], inner.lost = true, e.lost
	if block.Type == "stack" {
		inner.stack(count)
		return
	}
	// A nested block is an autoinclude, which may add anything.
	inner.lost = inner.lost || len(block.Body.Blocks) > 0
	e.tree.units[dir] = inner.unit()
}
