package footprint

import (
	"maps"
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// stack evaluates a stack, and each unit and stack in it where that is generated. count is of those.
func (l *library) stack(at place, count *int) {
	e, c := l.begin(at, stackFile)
	if c != nil {
		for _, block := range c.body.Blocks {
			if (block.Type == "unit" || block.Type == "stack") && !c.generate(block, count) {
				e.lost = true
			}
		}
	}
	if existing := l.units[at.dir]; existing != nil && at.outer == nil {
		e.lost = true // Terragrunt refuses a folder that is both
	}
	l.units[at.dir] = e.finish(&unit{isStack: true})
}

// generate reports whether it could tell where the block's unit or stack comes from and goes.
func (c *configuration) generate(block *hclsyntax.Block, count *int) bool {
	sources := c.possible(attribute(block, "source"))
	name, named := text(c.value(attribute(block, "path")))
	folder := generatedFolder
	if flat := attribute(block, "no_dot_terragrunt_stack"); flat != nil {
		value := c.value(flat)
		if named = named && value.IsKnown(); value.RawEquals(cty.True) {
			folder = "."
		}
	}
	dir := path.Join(c.base, folder, name)
	if *count++; *count > maxGenerated || strings.Count(dir, "/") > maxDepth || !named || len(sources) != 1 || dir == c.base || !within(dir, c.base) {
		return false
	}
	source, local := c.localSource(sources[0])
	if !local || source.as != asModule {
		// What comes from elsewhere may include and read anything here.
		c.units[dir] = &unit{isStack: block.Type == "stack", references: []reference{wholeTree}, readsAny: true}
		return true
	}
	values := c.value(attribute(block, "values"))
	// The paths in values count where the unit uses them, unless they are lost in what is not known.
	outer, mentioned := *c.evaluation, references{}
	if !values.IsWhollyKnown() {
		for _, pattern := range c.possible(attribute(block, "values")) {
			mentioned.addMentions(pattern, false)
		}
	}
	maps.Copy(mentioned, outer.refers)
	outer.refers = mentioned
	at := place{dir: dir, copyOf: c.stored(source.path), values: values, outer: &outer}
	if block.Type == "stack" {
		c.stack(at, count)
		return true
	}
	u := c.unit(at)
	u.readsAny = u.readsAny || len(block.Body.Blocks) > 0 // an autoinclude may add dependencies
	if c.units[dir] = u; len(block.Body.Blocks) > 0 {
		u.references = append(u.references, wholeTree)
	}
	return true
}
