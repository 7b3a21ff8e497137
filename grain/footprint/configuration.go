package footprint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// maxFiles bounds the configurations that one unit reads.
const maxFiles = 500

// library parses once each file that units share.
type library struct {
	*reader
	bodies map[string]*hclsyntax.Body
}

func (l *library) parsed(name string) *hclsyntax.Body {
	body, seen := l.bodies[name]
	if !seen {
		body = l.parse(name)
	}
	if l.bodies == nil {
		l.bodies = map[string]*hclsyntax.Body{}
	}
	if path.Base(name) != unitFile {
		l.bodies[name] = body
	}
	return body
}

// evaluation is the reading of one unit or stack.
type evaluation struct {
	*library
	place
	refers references
	files  map[[2]string]*configuration // by path and base
	// lost is true if it reads a configuration that cannot be found or understood.
	lost bool
}

// configuration is a Terragrunt file, as one unit sees it.
type configuration struct {
	*evaluation
	*scope
	body *hclsyntax.Body
	// base is the unit's folder in its own file and in those that it includes, and otherwise the file's.
	base string
	// includes has nil for one that may be any of several files.
	includes map[string]*configuration
	included []*configuration
	whole    cty.Value
}

// load returns nil for a file that is missing or cannot be read.
func (e *evaluation) load(name, base string) *configuration {
	if c, begun := e.files[[2]string{name, base}]; begun {
		return c
	}
	stored := e.stored(name)
	e.refers[reference{path: stored}] = true
	if !e.holds(stored) {
		return nil
	}
	body := e.parsed(stored)
	if body == nil || len(e.files) >= maxFiles {
		e.lost = true
		return nil
	}
	c := &configuration{evaluation: e, scope: newScope(e.refers, path.Dir(name)), body: body, base: base}
	c.file, e.files[[2]string{name, base}] = c, c
	// Locals may read an include, and not the other way round.
	includes := map[string]*configuration{}
	for _, block := range body.Blocks {
		if block.Type == "include" {
			includes[label(block)] = c.include(block)
		}
	}
	c.includes = includes
	c.declare(body)
	c.noteCalls(body)
	return c
}

func (c *configuration) include(block *hclsyntax.Block) *configuration {
	var candidates []*configuration
	for _, pattern := range c.possible(attribute(block, "path")) {
		for _, name := range c.matching(pattern) {
			if included := c.load(name, c.base); included != nil {
				candidates = append(candidates, included)
			}
		}
	}
	if c.included = append(c.included, candidates...); len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// matching lists the configurations that a pattern may name.
func (c *configuration) matching(pattern string) (matches []string) {
	ref, ok := referTo(pattern, asData)
	if ref = ref.from(c.base); !ok {
		return nil
	}
	actual, _ := c.resolve(c.stored(ref.path))
	switch {
	case !strings.Contains(pattern, wildcard) && actual != "" && c.entries[actual].isFolder:
		return []string{path.Join(ref.path, unitFile)}
	case !strings.Contains(pattern, wildcard):
		return []string{ref.path}
	case ref.path == ".":
		c.lost = true
		return nil
	}
	c.found[ref] = true
	ending := pattern[strings.LastIndexAny(pattern, wildcard+"/")+1:]
	for pending := []string{actual}; actual != "" && len(pending) > 0; pending = pending[1:] {
		name := pending[0]
		pending = append(pending, c.entries[name].children...)
		if isConfiguration(name) && !isModuleFile(name) && strings.HasSuffix(name, ending) {
			matches = append(matches, name)
		}
	}
	return matches
}

// read is read_terragrunt_config. It is nil unless the name is known, and the file can be read.
func (c *configuration) read(name string) *configuration {
	if matches := c.matching(name); len(matches) == 1 {
		return c.load(matches[0], path.Dir(matches[0]))
	}
	return nil
}

func (c *configuration) readAll(pattern string) {
	for _, name := range c.matching(pattern) {
		c.load(name, path.Dir(name))
	}
}

func (c *configuration) exists(name string) bool {
	return slices.ContainsFunc(c.matching(name), func(match string) bool { return c.holds(c.stored(match)) })
}

// readBy returns the configuration that a call reads, if it is one of read_terragrunt_config.
func (s *scope) readBy(call *hclsyntax.FunctionCallExpr) *configuration {
	if s.file == nil || call.Name != "read_terragrunt_config" || len(call.Args) == 0 {
		return nil
	}
	name, _ := text(s.value(call.Args[0]))
	return s.file.read(name)
}

// object is what another file can read of this one.
func (c *configuration) object() cty.Value {
	if c.whole == cty.NilVal {
		c.whole = cty.DynamicVal
		inputs := cty.DynamicVal
		if a := c.body.Attributes["inputs"]; a != nil && len(c.included) == 0 {
			inputs = c.value(a.Expr)
		}
		c.whole = cty.ObjectVal(map[string]cty.Value{"locals": c.allLocals(), "inputs": inputs})
	}
	return c.whole
}

// exposed is the variable include.
func (c *configuration) exposed() cty.Value {
	all := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(c.includes)) {
		if all[name] = cty.DynamicVal; c.includes[name] != nil {
			all[name] = c.includes[name].object()
		}
	}
	if bare, ok := all[""]; ok {
		return bare
	}
	return cty.ObjectVal(all)
}
