// Package check compares a blueprint with the repositories that it names: their paths, their
// modules' variables and outputs, and the blueprints that it nests.
//
// A finding is an error only where a launch would surely fail. It is a warning where an input, a
// hook or a when may yet set things right, and what cannot be seen is passed over.
package check

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
	"github.com/torq-env/torq/grain/tfconfig"
)

// Setting is what a launch from this shell would have.
type Setting struct {
	// Stores are folders by name. Exclude are the absolute paths of those that no snapshot holds.
	Stores  map[string]string
	Exclude []string
	// LookupEnv reads the shell's variables.
	LookupEnv func(name string) (string, bool)
	// Read reads a nested blueprint.
	Read func(file string) ([]byte, *blueprint.Blueprint, blueprint.Diagnostics)
}

// Checker reads each repository and module once, for any number of blueprints.
type Checker struct {
	Setting
	ctx          context.Context
	repositories map[string]*repository
}

type repository struct {
	*worktree.Tree
	reader  *tfconfig.Reader
	modules map[moduleKey]moduleResult
}

// New returns a Checker that has read nothing yet.
func New(ctx context.Context, setting Setting) *Checker {
	return &Checker{setting, ctx, map[string]*repository{}}
}

func (c *Checker) repository(dir string) *repository {
	if c.repositories[dir] == nil {
		root, _ := filepath.Abs(dir)
		tree := worktree.Open(c.ctx, root, c.Exclude)
		reader := &tfconfig.Reader{FS: tfconfig.Disk{Dir: root, Visible: tree.Holds}, Root: root, Mode: tfconfig.Trusted}
		c.repositories[dir] = &repository{tree, reader, map[moduleKey]moduleResult{}}
	}
	return c.repositories[dir]
}

// Blueprint checks a blueprint that has no errors, in the repository at root. The diagnostics are
// ready for [blueprint.Annotate].
func (c *Checker) Blueprint(file, root string, b *blueprint.Blueprint) blueprint.Diagnostics {
	home := c.repository(root)
	path, _ := filepath.Abs(file)
	top := &fileCheck{Checker: c, home: home, copied: home.Bare(), path: path, nested: map[nestedKey]*fileCheck{}}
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
	// copied is true if the file seems to have been copied away from its repository.
	copied bool
	path   string
	outer  *fileCheck
	// nested holds the files checked so far, shared by all that one named file nests.
	nested map[nestedKey]*fileCheck

	blueprint *blueprint.Blueprint // nil if it has errors
	findings  []finding
	// deepest names the longest chain of blueprints below this one.
	deepest []string
}

type finding struct {
	blueprint.Diagnostic
	// origin is the place in a nested blueprint that it is about.
	origin blueprint.Position
	// variable names a missing variable, which an outer grain's env-vars may yet give.
	variable string
}

// maxFindings bounds the work on suggestions, and the report.
const maxFindings = 1000

func (l *fileCheck) full() bool { return len(l.findings) >= maxFindings }

func (l *fileCheck) check(b *blueprint.Blueprint) {
	l.blueprint = b
	blind := blueprint.Scope{Inputs: map[string]blueprint.Value{}}
	defaults := blueprint.Scope{Inputs: map[string]blueprint.Value{}}
	for _, in := range b.Inputs {
		blind.Inputs[in.Name], defaults.Inputs[in.Name] = blueprint.Value{}, blueprint.Value{}
		if in.Default != nil {
			defaults.Inputs[in.Name] = *in.Default
		}
	}
	if l.outer == nil {
		l.checkInstructions()
	}
	for _, g := range b.Grains {
		if l.full() || l.ctx.Err() != nil {
			return
		}
		if slices.Contains([]string{"terragrunt", "terraform", "opentofu", "shell", "provision", "blueprint"}, g.Kind) {
			s := &grainCheck{fileCheck: l, grain: g, skippable: g.Controls().When, seen: map[blueprint.Source]bool{}}
			s.checkInstances(blind)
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
		if scope.Matrix = instance.Values; !instance.Skipped {
			s.checkPartial(s.grain.RenderPartialFromInputs(scope))
		}
	}
}

func (s *grainCheck) checkPartial(spec blueprint.Spec) {
	if source, ok := s.place(spec.Source); ok && s.grain.Kind == "blueprint" {
		s.checkNested(source, spec)
	} else if ok {
		s.checkModule(source, spec)
	}
	for name, hook := range spec.Hooks {
		if script, ok := s.place(hook.Source); ok {
			s.requireFile(script, "the "+name+" script")
		}
	}
	for _, file := range slices.Concat(spec.VarFiles, spec.BackendConfig) {
		if at, ok := s.place(file.Source); ok {
			s.requireFile(at, "the file of settings")
		}
	}
	for _, file := range spec.Files {
		if at, ok := s.place(file.Source); ok {
			s.require(at, "the file")
		}
	}
	for _, provisioner := range spec.Provisioning.Provisioners {
		for _, source := range provisioner.Sources {
			if at, ok := s.place(source); ok && provisioner.Type == "file" {
				s.require(at, "the provisioner's source")
			} else if ok {
				s.requireFile(at, "the provisioner's script")
			}
		}
	}
	for _, directory := range spec.Directories {
		if at, ok := s.place(directory); ok {
			s.require(at, "the workspace directory")
		}
	}
}

// checkInstructions only warns, since a launch does without them.
func (l *fileCheck) checkInstructions() {
	s := &grainCheck{fileCheck: l, skippable: true, seen: map[blueprint.Source]bool{}}
	// A path that reads an input fails to render, and is passed over.
	instructions, _ := l.blueprint.RenderInstructions(blueprint.Scope{})
	if at, ok := s.place(instructions.Source); ok {
		s.requireFile(at, "the instructions' file")
	}
}

// report adds a finding. fails is true if it would fail a launch in which the grain runs as it is seen here.
func (s *grainCheck) report(fails bool, at blueprint.Position, format string, args ...any) {
	s.add(fails, finding{Diagnostic: blueprint.Diagnostic{Position: at, Message: fmt.Sprintf(format, args...)}})
}

func (s *grainCheck) add(fails bool, f finding) {
	if f.Severity = blueprint.SeverityWarning; fails && !s.skippable && !s.withDefaults {
		f.Severity = blueprint.SeverityError
	}
	if s.withDefaults {
		f.Message = "with the inputs' defaults, " + f.Message
	}
	if !s.full() {
		s.findings = append(s.findings, f)
	}
}

// at is where a part of the grain's spec is written.
func (s *grainCheck) at(keys ...string) blueprint.Position {
	position, _ := s.grain.Locate(append([]string{"spec"}, keys...)...)
	return position
}
