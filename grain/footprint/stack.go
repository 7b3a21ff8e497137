package footprint

import (
	"maps"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/tgconfig"
)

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
	sources, dir := s.possible(tfconfig.Expr(block.Body, "source")), s.file.Destination(block)
	if *count++; *count > maxGenerated || strings.Count(dir, "/") > maxDepth || dir == "" || len(sources) != 1 {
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
		for _, pattern := range s.possible(values) {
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
