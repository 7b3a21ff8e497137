package render

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/internal/values"
	"github.com/torq-env/torq/engine/sources"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// maxNesting is how many blueprints may lie one inside another, below an environment's own.
const maxNesting = 8

// accountName never changes, since resources may be named after it.
const accountName = "torq"

// blueprintScope is one blueprint of an environment: its own, or one use of a nested one.
type blueprintScope struct {
	service  *Service
	revision store.Revision
	file     *sources.ParsedBlueprint
	space    *SpaceReader
	// home is the blueprint's own repository.
	home store.Pin
	// fetch adds to the revision's pins. Only a launch or an update has it.
	fetch func(sources.Ref) (store.Pin, error)
	data  blueprint.Scope
	outer *blueprintScope
	// group is the instance that nests it, and inherited is what that hands down to its grains.
	group     string
	inherited Config
}

func (s *Service) topScope(env *store.Environment, revision store.Revision, in *SpaceReader) (*blueprintScope, error) {
	file, err := s.Sources.LoadBlueprint(revision.File, revision.Source)
	if err != nil {
		return nil, err
	}
	inputs := values.Convert[blueprint.Value](revision.Inputs)
	in.captureBlueprint(file.Blueprint)
	in.captureInputs(file.Blueprint, inputs)
	return &blueprintScope{service: s, revision: revision, file: file, space: in, home: revision.Home, data: blueprint.Scope{
		Inputs: inputs, Params: values.Convert[blueprint.Value](in.Params), OnParam: in.CaptureParameter, Memory: RandomValues{Reader: in},
		EnvID: env.ID, EnvironmentName: cmp.Or(env.FirstName, env.Name), BlueprintName: env.Blueprint, SpaceName: env.Space, OwnerEmail: revision.OwnerEmail,
		AccountName: accountName,
	}}, nil
}

// inner returns the level of a nested blueprint, with the inputs that its configuration has.
func (l *blueprintScope) inner(ctx context.Context, group string, nesting Config) (*blueprintScope, error) {
	file, err := l.service.Sources.LoadNestedBlueprint(ctx, nesting.Spec.Source)
	if err != nil {
		return nil, err
	}
	l.space.captureBlueprint(file.Blueprint)
	inner, from := *l, nesting.Spec.Source
	inner.file, inner.outer, inner.group, inner.inherited = file, l, group, nesting
	inner.home = store.Pin{Repository: from.Repository, Commit: from.Commit, Snapshot: from.Snapshot, Folder: from.Store}
	inner.data.Memory = RandomValues{l.space, group}
	inner.data.Inputs, inner.data.Grains = values.Convert[blueprint.Value](nesting.Spec.Inputs), nil
	return &inner, inner.checkNesting()
}

// enter is inner for a nested blueprint whose inputs have yet to be checked and given their defaults.
func (l *blueprintScope) enter(ctx context.Context, group string, g blueprint.Grain, nesting Config) (*blueprintScope, error) {
	inner, err := l.inner(ctx, group, nesting)
	if err == nil {
		err = inner.resolveInputs()
	}
	if err == nil {
		err = inner.checkOutputs(slices.Concat(nesting.Spec.Outputs, g.OutputsRead()))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: grain %s: %w", g.Position, g.Name, err)
	}
	return inner, nil
}

func (l *blueprintScope) checkNesting() error {
	chain := []string{l.file.Name}
	for outer := l.outer; outer != nil; outer = outer.outer {
		chain = slices.Insert(chain, 0, outer.file.Name)
		if outer.file.Sum == l.file.Sum && outer.home.Snapshot == l.home.Snapshot {
			return fmt.Errorf("the nesting is recursive, in a cycle: %s", strings.Join(chain, " -> "))
		}
	}
	if len(chain) > maxNesting+1 {
		return fmt.Errorf("blueprints nest past the limit of %d deep: %s", maxNesting, strings.Join(chain, " -> "))
	}
	return nil
}

func (l *blueprintScope) resolveInputs() error {
	given := maps.Clone(l.data.Inputs)
	for _, input := range l.file.Inputs {
		if input.Type == blueprint.InputAgent && l.revision.Agent != "" {
			name, _ := json.Marshal(l.revision.Agent)
			given[input.Name] = blueprint.Value{JSON: name}
		}
	}
	narrowed, err := l.space.WithChoices(l.file.Blueprint)
	if err == nil {
		l.data.Inputs, err = narrowed.ResolveNestedInputs(given, blueprint.Choices{Agents: l.space.Fleet.Names()})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.file.Name, err)
	}
	l.space.captureInputs(narrowed, l.data.Inputs)
	l.inherited.Spec.Inputs = values.Convert[grain.Value](l.data.Inputs)
	return nil
}

func (l *blueprintScope) checkOutputs(listed []string) error {
	var names []string
	for _, output := range l.file.Outputs {
		names = append(names, output.Name)
	}
	for _, name := range listed {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no output %q; it has: %s", l.file.Name, name, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return nil
}

// qualify returns the instance's name of one of the blueprint's grains.
func (l *blueprintScope) qualify(name string) string {
	if l.group == "" {
		return name
	}
	return l.group + "/" + name
}

func (l *blueprintScope) grain(name string) (blueprint.Grain, error) {
	at := slices.IndexFunc(l.file.Grains, func(g blueprint.Grain) bool { return g.Name == name })
	if at < 0 {
		return blueprint.Grain{}, fmt.Errorf("%s has no grain %q; was its path a random value?", l.file.Name, name)
	}
	return l.file.Grains[at], nil
}

// dataFor is the level's scope with an instance's matrix values.
func (l *blueprintScope) dataFor(origin store.Origin) blueprint.Scope {
	scope := l.data
	if origin.MatrixKey != "" {
		scope.Matrix = values.Convert[blueprint.Value](origin.MatrixValues)
	}
	return scope
}
