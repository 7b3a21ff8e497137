package footprint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

// evaluation gathers the references of one unit or stack.
type evaluation struct {
	*tgconfig.Config
	tree   *reader
	refers references
	scopes map[*tgconfig.File]*scope
	// searched counts the files whose function calls have been noted.
	searched int
	// lost is true if it reads a configuration that cannot be found or understood.
	lost bool
}

func (r *reader) newEvaluation(at tgconfig.Place) *evaluation {
	e := &evaluation{Config: tgconfig.New(r.config, at), tree: r, refers: references{}, scopes: map[*tgconfig.File]*scope{}}
	e.Candidates = func(from *tgconfig.File, path hcl.Expression) (names []string) {
		for _, pattern := range e.scope(from).patternsOf(path) {
			names = append(names, e.matching(from, pattern)...)
		}
		return names
	}
	return e
}

func (e *evaluation) scope(f *tgconfig.File) *scope {
	if e.scopes[f] == nil {
		e.scopes[f] = newScope(f.Scope, e.refers, path.Dir(f.Name))
		e.scopes[f].file, e.scopes[f].unit = f, e
	}
	return e.scopes[f]
}

// matching lists the configurations that a pattern in a file may name.
func (e *evaluation) matching(from *tgconfig.File, pattern string) (matches []string) {
	ref, inTree := referTo(pattern, asData)
	switch ref = ref.from(from.Base); {
	case !inTree:
		return nil
	case !strings.Contains(pattern, wildcard):
		return []string{from.Locate(pattern)}
	case ref.path == ".":
		e.lost = true
		return nil
	}
	e.refers[ref] = true
	actual, _ := e.tree.resolve(e.Stored(ref.path))
	ending := pattern[strings.LastIndexAny(pattern, wildcard+"/")+1:]
	for pending := []string{actual}; actual != "" && len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		pending = append(pending, e.tree.entries[name].children...)
		if isTerragruntFile(name) && strings.HasSuffix(name, ending) {
			matches = append(matches, name)
		}
	}
	return matches
}

// noteCalls notes the function calls in each file that is new since the last time. That can load further files.
func (e *evaluation) noteCalls() {
	for ; e.searched < len(e.Files); e.searched++ {
		f := e.Files[e.searched]
		e.scope(f).noteCalls(f.Body)
	}
}

// noteFiles brings refers and lost up to date with the files that have been loaded or looked for.
func (e *evaluation) noteFiles() {
	e.noteCalls()
	for name := range e.Requested {
		e.refers[reference{path: name}] = true
	}
	for name := range e.Found {
		e.refers[reference{path: name, as: asName}] = true
	}
	e.lost = e.lost || e.Err != nil
}

// finish gives u the references that were gathered.
func (e *evaluation) finish(u *unit) *unit {
	e.noteFiles()
	u.home = e.Stored(e.Dir)
	if e.lost {
		e.refers[wholeTree], u.readsAny = true, true
	}
	for _, ref := range e.refers.list() {
		if !ref.relative {
			ref.path = e.Stored(ref.path)
		}
		u.references = append(u.references, ref)
	}
	return u
}

// unit is what a Terragrunt unit or stack refers to.
type unit struct {
	// home is the folder that holds its files.
	home       string
	isStack    bool
	references []reference
	reads      map[string][]string
	readsAny   bool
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
