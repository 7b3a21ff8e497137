package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

// maxNesting is how many blueprints may lie one inside another, below an environment's own.
const maxNesting = 8

// accountName never changes, since resources may be named after it.
const accountName = "torq"

// level is one blueprint of an environment: its own, or one use of a nested one.
type level struct {
	engine   *Engine
	revision store.Revision
	file     *blueprintFile
	space    *spaceReader
	// home is the blueprint's own repository.
	home store.Pin
	// fetch adds to the revision's pins. Only a launch or an update has it.
	fetch func(wantedRef) (store.Pin, error)
	scope blueprint.Scope
	outer *level
	// group is the instance that nests it, and inherited is what that hands down to its grains.
	group     string
	inherited configuration
}

func (e *Engine) topLevel(env *store.Environment, revision store.Revision, in *spaceReader) (*level, error) {
	file, err := e.parse(revision.File, revision.Source)
	if err != nil {
		return nil, err
	}
	inputs := convertValues[blueprint.Value](revision.Inputs)
	in.noteBlueprint(file.Blueprint)
	in.noteInputs(file.Blueprint, inputs)
	return &level{engine: e, revision: revision, file: file, space: in, home: revision.Home, scope: blueprint.Scope{
		Inputs: inputs, Params: convertValues[blueprint.Value](in.params), OnParam: in.noteParameter, Memory: randomValues{reader: in},
		EnvID: env.ID, EnvironmentName: cmp.Or(env.FirstName, env.Name), BlueprintName: env.Blueprint, SpaceName: env.Space, OwnerEmail: revision.OwnerEmail,
		AccountName: accountName,
	}}, nil
}

// inner returns the level of a nested blueprint, with the inputs that its configuration has.
func (l *level) inner(ctx context.Context, group string, nesting configuration) (*level, error) {
	file, err := l.engine.nestedBlueprint(ctx, nesting.spec.Source)
	if err != nil {
		return nil, err
	}
	l.space.noteBlueprint(file.Blueprint)
	inner, from := *l, nesting.spec.Source
	inner.file, inner.outer, inner.group, inner.inherited = file, l, group, nesting
	inner.home = store.Pin{Repository: from.Repository, Commit: from.Commit, Snapshot: from.Snapshot, Folder: from.Store}
	inner.scope.Memory = randomValues{l.space, group}
	inner.scope.Inputs, inner.scope.Grains = convertValues[blueprint.Value](nesting.spec.Inputs), nil
	return &inner, inner.checkNesting()
}

// enter is inner for a nested blueprint whose inputs have yet to be checked and given their defaults.
func (l *level) enter(ctx context.Context, group string, g blueprint.Grain, nesting configuration) (*level, error) {
	inner, err := l.inner(ctx, group, nesting)
	if err == nil {
		err = inner.resolveInputs()
	}
	if err == nil {
		err = inner.checkOutputs(slices.Concat(nesting.spec.Outputs, g.OutputsRead()))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: grain %s: %w", g.Position, g.Name, err)
	}
	return inner, nil
}

func (l *level) checkNesting() error {
	chain := []string{l.file.name}
	for outer := l.outer; outer != nil; outer = outer.outer {
		chain = slices.Insert(chain, 0, outer.file.name)
		if outer.file.sum == l.file.sum && outer.home.Snapshot == l.home.Snapshot {
			return fmt.Errorf("the nesting is recursive, in a cycle: %s", strings.Join(chain, " -> "))
		}
	}
	if len(chain) > maxNesting+1 {
		return fmt.Errorf("blueprints nest past the limit of %d deep: %s", maxNesting, strings.Join(chain, " -> "))
	}
	return nil
}

func (l *level) resolveInputs() error {
	given := maps.Clone(l.scope.Inputs)
	for _, input := range l.file.Inputs {
		if input.Type == blueprint.InputAgent && l.revision.Agent != "" {
			name, _ := json.Marshal(l.revision.Agent)
			given[input.Name] = blueprint.Value{JSON: name}
		}
	}
	narrowed, err := l.space.withChoices(l.file.Blueprint)
	if err == nil {
		l.scope.Inputs, err = narrowed.ResolveNestedInputs(given, blueprint.Choices{Agents: l.space.fleet.names()})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.file.name, err)
	}
	l.space.noteInputs(narrowed, l.scope.Inputs)
	l.inherited.spec.Inputs = convertValues[grain.Value](l.scope.Inputs)
	return nil
}

func (l *level) checkOutputs(listed []string) error {
	var names []string
	for _, output := range l.file.Outputs {
		names = append(names, output.Name)
	}
	for _, name := range listed {
		if !slices.Contains(names, name) {
			return fmt.Errorf("%s has no output %q; it has: %s", l.file.name, name, cmp.Or(strings.Join(names, ", "), "none"))
		}
	}
	return nil
}

// qualify returns the instance's name of one of the blueprint's grains.
func (l *level) qualify(name string) string {
	if l.group == "" {
		return name
	}
	return l.group + "/" + name
}

func (l *level) grain(name string) (blueprint.Grain, error) {
	at := slices.IndexFunc(l.file.Grains, func(g blueprint.Grain) bool { return g.Name == name })
	if at < 0 {
		return blueprint.Grain{}, fmt.Errorf("%s has no grain %q; was its path a random value?", l.file.name, name)
	}
	return l.file.Grains[at], nil
}

// scopeOf is the level's scope with an instance's matrix values.
func (l *level) scopeOf(origin store.Origin) blueprint.Scope {
	scope := l.scope
	if origin.MatrixKey != "" {
		scope.Matrix = convertValues[blueprint.Value](origin.MatrixValues)
	}
	return scope
}
