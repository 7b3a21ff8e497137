// Package check compares a blueprint with the repositories that it names: their paths, their
// sources' inputs and outputs, and the blueprints that it nests.
//
// A finding is an error only if a launch would surely fail. It is a warning if an input, a hook or a
// `when` could still prevent that. Sources that are not on this disk are not checked.
//
// Each grain is checked twice: with every input unknown, and then with the inputs' defaults.
package check

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds"
	"github.com/torq-env/torq/grain/tfconfig"
)

// Setting describes the shell that a launch would start from.
type Setting struct {
	// Stores has the folder of each store, by name.
	Stores map[string]string
	// Exclude has the absolute paths of the folders that snapshots leave out.
	Exclude []string
	// LookupEnv reads the shell's variables.
	LookupEnv func(name string) (string, bool)
	// Read reads a nested blueprint.
	Read func(file string) ([]byte, *blueprint.Blueprint, blueprint.Diagnostics)
}

// Checker reads each repository and source once, for any number of blueprints.
type Checker struct {
	Setting
	ctx          context.Context
	repositories map[string]*repository
}

type repository struct {
	*worktree.Tree
	reader  *tfconfig.Reader
	sources map[sourceKey]sourceResult
}

func New(ctx context.Context, setting Setting) *Checker {
	return &Checker{setting, ctx, map[string]*repository{}}
}

func (c *Checker) repository(dir string) *repository {
	if c.repositories[dir] == nil {
		root, _ := filepath.Abs(dir)
		tree := worktree.Open(c.ctx, root, c.Exclude)
		reader := &tfconfig.Reader{FS: tfconfig.Disk{Dir: root, Visible: tree.Holds}, Root: root, Mode: tfconfig.Trusted}
		c.repositories[dir] = &repository{tree, reader, map[sourceKey]sourceResult{}}
	}
	return c.repositories[dir]
}

// Blueprint checks a blueprint that has no errors, in the repository at root. The diagnostics are
// ready for [blueprint.Annotate].
func (c *Checker) Blueprint(file, root string, b *blueprint.Blueprint) blueprint.Diagnostics {
	home := c.repository(root)
	path, _ := filepath.Abs(file)
	top := &fileCheck{Checker: c, home: home, detached: home.Bare(), path: path, nested: map[nestedKey]*fileCheck{}}
	top.check(b)
	var found blueprint.Diagnostics
	for _, f := range top.findings {
		if f.origin != (blueprint.Position{}) {
			f.Message = fmt.Sprintf("in a nested blueprint, %s: %s", f.origin, f.Message)
		}
		// The instances of a matrix may find the same thing.
		if !slices.Contains(found, f.Diagnostic) {
			found = append(found, f.Diagnostic)
		}
	}
	return found
}

// fileCheck is the check of one file: the one that was named, or one that it nests.
type fileCheck struct {
	*Checker
	home *repository
	// detached is true if the file seems to have been copied away from its repository.
	detached bool
	path     string
	outer    *fileCheck
	// nested holds the nested files checked so far. The whole tree of files shares it.
	nested map[nestedKey]*fileCheck

	blueprint *blueprint.Blueprint // nil if it has errors
	findings  []finding
	// deepest names the longest chain of blueprints below this one.
	deepest []string
}

type finding struct {
	blueprint.Diagnostic
	// origin is set for a finding in a nested blueprint, and is its position there.
	origin blueprint.Position
	// variable is set for a missing variable, which an outer grain's env-vars may still give.
	variable string
}

// maxFindings bounds the work on suggestions, and the report.
const maxFindings = 1000

func (c *fileCheck) full() bool { return len(c.findings) >= maxFindings }

func (c *fileCheck) check(b *blueprint.Blueprint) {
	c.blueprint = b
	unknown := blueprint.Scope{Inputs: map[string]blueprint.Value{}}
	defaults := blueprint.Scope{Inputs: map[string]blueprint.Value{}}
	for _, in := range b.Inputs {
		unknown.Inputs[in.Name], defaults.Inputs[in.Name] = blueprint.Value{}, blueprint.Value{}
		if in.Default != nil {
			defaults.Inputs[in.Name] = *in.Default
		}
	}
	if c.outer == nil {
		c.checkInstructions()
	}
	for _, g := range b.Grains {
		if c.full() || c.ctx.Err() != nil {
			return
		}
		if kinds.Find(g.Kind) != nil || g.Kind == grain.Blueprint {
			s := &grainCheck{fileCheck: c, grain: g, skippable: g.Controls().When, seen: map[blueprint.Source]bool{}}
			s.checkInstances(unknown)
			s.withDefaults = true
			s.checkInstances(defaults)
		}
	}
}

// grainCheck is the check of one grain.
type grainCheck struct {
	*fileCheck
	grain blueprint.Grain
	// skippable is true if the grain may be skipped, and withDefaults while inputs have their defaults.
	skippable, withDefaults bool
	seen                    map[blueprint.Source]bool
}

func (s *grainCheck) checkInstances(scope blueprint.Scope) {
	instances := []blueprint.Instance{{}}
	if s.grain.Controls().Matrix != nil {
		if expansion, err := s.grain.Expand(scope); err == nil && expansion.Instances != nil {
			instances = expansion.Instances
		}
	}
	for _, instance := range instances {
		scope.Matrix = instance.Values
		if !instance.Skipped {
			s.checkPartial(s.grain.RenderPartialFromInputs(scope))
		}
	}
}

func (s *grainCheck) checkPartial(spec blueprint.Spec) {
	if source, ok := s.place(spec.Source); ok && s.grain.Kind == grain.Blueprint {
		s.checkNested(source, spec)
	} else if ok {
		s.checkSource(source, spec, given{inputs: spec.Inputs, outputs: spec.Outputs})
	}
	s.checkFurtherSources(spec)
	for _, named := range spec.NamedSources() {
		s.checkNamed(named)
	}
}

// checkInstructions only warns, since a launch does without them.
func (c *fileCheck) checkInstructions() {
	s := &grainCheck{fileCheck: c, skippable: true, seen: map[blueprint.Source]bool{}}
	// A path that reads an input fails to render, and is passed over.
	instructions, _ := c.blueprint.RenderInstructions(blueprint.Scope{})
	s.checkNamed(blueprint.NamedSource{Source: instructions.Source, What: "the instructions' file", IsFile: true})
}

// report adds a finding. fails is true if a launch would fail, provided that the grain runs with these inputs.
func (s *grainCheck) report(fails bool, at blueprint.Position, format string, args ...any) {
	s.add(fails, finding{Diagnostic: blueprint.Diagnostic{Position: at, Message: fmt.Sprintf(format, args...)}})
}

func (s *grainCheck) add(fails bool, f finding) {
	f.Severity = blueprint.SeverityWarning
	if fails && !s.skippable && !s.withDefaults {
		f.Severity = blueprint.SeverityError
	}
	if s.withDefaults {
		f.Message = "with the inputs' defaults, " + f.Message
	}
	if !s.full() {
		s.findings = append(s.findings, f)
	}
}

// at returns the position of a key in the grain's spec.
func (s *grainCheck) at(keys ...string) blueprint.Position {
	position, _ := s.grain.Locate(append([]string{"spec"}, keys...)...)
	return position
}
