package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/blueprint/suggest"
	"github.com/torq-env/torq/cmd/torq/internal/worktree"
)

// maxNesting is how many blueprints may lie one inside another, below an environment's own.
const maxNesting = 8

type nestedKey struct{ root, path string }

func (s *grainCheck) checkNested(at place, spec blueprint.Spec) {
	for _, extension := range []string{"", ".yaml", ".yml"} {
		if at.repository.Kind(at.onDisk()+extension) == worktree.File {
			at.Path += extension
			break
		}
	}
	if !s.requireFile(at, "the blueprint") {
		return
	}
	var chain []string
	for c := s.fileCheck; c != nil; c = c.outer {
		chain = slices.Insert(chain, 0, c.home.Name(c.path))
		if c.path == at.onDisk() {
			s.report(true, at.Position, "a blueprint cannot nest itself: %s -> %s", strings.Join(chain, " -> "), at.Path)
			return
		}
	}
	inner := s.checkNestedFile(at)
	below := append([]string{at.Path}, inner.deepest[:min(len(inner.deepest), maxNesting)]...)
	if s.outer == nil && len(below) > maxNesting {
		s.report(true, at.Position, "blueprints nest past the limit of %d deep: %s -> %s", maxNesting, chain[0], strings.Join(below, " -> "))
	}
	if len(below) > len(s.deepest) && !s.skippable && !s.withDefaults {
		s.deepest = below
	}
	s.reportNested(at, inner, spec)
	if inner.blueprint != nil {
		s.checkNestedInputs(at, inner.blueprint, spec)
		s.checkNestedOutputs(at, inner.blueprint, spec)
	}
}

// checkNestedFile checks a nested file once. Its own repository is the one that it was found in.
func (s *grainCheck) checkNestedFile(at place) *fileCheck {
	key := nestedKey{at.repository.Root, at.Path}
	if s.nested[key] != nil {
		return s.nested[key]
	}
	inner := &fileCheck{Checker: s.Checker, home: at.repository, detached: at.detached, path: at.onDisk(), outer: s.fileCheck, nested: s.nested}
	s.nested[key] = inner
	_, parsed, found := s.Read(inner.path)
	// Leave out its warnings, except those that prevent a launch.
	for _, d := range append(slices.DeleteFunc(found, isWarning), parsed.Unsupported...) {
		inner.findings = append(inner.findings, finding{Diagnostic: d})
	}
	if !slices.ContainsFunc(inner.findings, func(f finding) bool { return !isWarning(f.Diagnostic) }) {
		inner.check(parsed)
	}
	return inner
}

func isWarning(d blueprint.Diagnostic) bool { return d.Severity == blueprint.SeverityWarning }

// reportNested reports what was found in a nested blueprint at the grain that nests it.
func (s *grainCheck) reportNested(at place, inner *fileCheck, spec blueprint.Spec) {
	reported := map[finding]bool{}
	for _, f := range inner.findings {
		own := blueprint.Position{File: at.Path, Line: f.Line, Column: f.Column}
		f.origin, f.Position, f.SourceLine = cmp.Or(f.origin, own), at.Position, ""
		// A nested blueprint's grains inherit the env-vars of the grain that nests it.
		if !reported[f] && (f.variable == "" || !setsVariable(spec, f.variable)) {
			reported[f] = true
			s.add(!isWarning(f.Diagnostic), f)
		}
	}
}

func (s *grainCheck) checkNestedInputs(at place, nested *blueprint.Blueprint, spec blueprint.Spec) {
	names := namesOf(nested.Inputs, func(in blueprint.Input) string { return in.Name })
	for _, name := range slices.Sorted(maps.Keys(spec.Inputs)) {
		if name != spread && !slices.Contains(names, name) && !s.full() {
			s.report(true, s.at("inputs", name), "%s has no input %q%s", at.Path, name, hint(name, names))
		}
	}
	_, spreads := spec.Inputs[spread]
	for _, in := range nested.Inputs {
		value, given := spec.Inputs[in.Name]
		switch {
		case in.Type == blueprint.InputAgent || s.full(): // only a server knows its agents
		case !given && !spreads && in.Default == nil:
			s.report(true, s.grain.Position, "%s requires the input %q; add it to the grain's inputs", at.Path, in.Name)
		case value.JSON != nil && !in.Sensitive: // the report would show the line of a secret
			if _, err := in.Check(value.JSON); err != nil {
				s.report(true, s.at("inputs", in.Name), "%s refuses its %v", at.Path, err)
			}
		}
	}
}

func (s *grainCheck) checkNestedOutputs(at place, nested *blueprint.Blueprint, spec blueprint.Spec) {
	names := namesOf(nested.Outputs, func(out blueprint.Output) string { return out.Name })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Outputs, s.grain.OutputsRead())))) {
		if !slices.Contains(names, name) && !s.full() {
			s.report(true, s.at("outputs", name), "%s has no output %q%s", at.Path, name, hint(name, names))
		}
	}
}

// hint ends a message about a name that is not among the known ones.
func hint(name string, known []string) string {
	return cmp.Or(suggest.Hint(name, known), " (it has "+cmp.Or(suggest.List(known), "none")+")")
}

func namesOf[T any](items []T, name func(T) string) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return names
}
