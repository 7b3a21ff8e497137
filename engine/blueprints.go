package engine

import (
	"errors"
	"slices"
	"sync"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/store"
)

func parseBlueprint(file string, source []byte) (*blueprint.Blueprint, error) {
	parsed, diagnostics := blueprint.Parse(file, source, blueprint.CheckVariables(grain.CheckVariable))
	if diagnostics.HasErrors() {
		return nil, errors.New(slices.DeleteFunc(diagnostics, func(d blueprint.Diagnostic) bool {
			return d.Severity != blueprint.SeverityError
		}).String())
	}
	return parsed, nil
}

// blueprintCache spares a launch the parsing of its blueprint for every grain.
type blueprintCache struct {
	mu     sync.Mutex
	parsed map[revisionKey]*blueprint.Blueprint
}

type revisionKey struct {
	envID  string
	number int
}

const cachedBlueprints = 64

func (c *blueprintCache) get(env *store.Environment, revision store.Revision) (*blueprint.Blueprint, error) {
	key := revisionKey{env.ID, env.Revision}
	c.mu.Lock()
	parsed := c.parsed[key]
	c.mu.Unlock()
	if parsed != nil {
		return parsed, nil
	}
	parsed, err := parseBlueprint(revision.File, revision.Source)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parsed == nil || len(c.parsed) >= cachedBlueprints {
		c.parsed = map[revisionKey]*blueprint.Blueprint{}
	}
	c.parsed[key] = parsed
	return parsed, nil
}
