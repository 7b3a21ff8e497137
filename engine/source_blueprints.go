package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
)

// maxText bounds a blueprint, or its instructions.
const maxText = 1 << 20

// blueprintFile is a blueprint that can be launched.
type blueprintFile struct {
	*blueprint.Blueprint
	blueprintKey
	warnings blueprint.Diagnostics
}

type blueprintKey struct {
	name string
	sum  [sha256.Size]byte
}

func parseBlueprint(name string, text []byte) (*blueprint.Blueprint, blueprint.Diagnostics) {
	return blueprint.Parse(name, text, blueprint.CheckVariables(grain.CheckVariable))
}

func (e *Engine) parse(name string, text []byte) (*blueprintFile, error) {
	key := blueprintKey{name, sha256.Sum256(text)}
	return e.blueprints.get(key, func() (*blueprintFile, error) {
		parsed, diagnostics := parseBlueprint(name, text)
		switch {
		case diagnostics.HasErrors():
			return nil, errors.New(slices.DeleteFunc(diagnostics, func(d blueprint.Diagnostic) bool {
				return d.Severity != blueprint.SeverityError
			}).String())
		case len(parsed.Unsupported) > 0:
			return nil, fmt.Errorf("%s needs what torq does not run:\n%s", name, parsed.Unsupported)
		}
		return &blueprintFile{parsed, key, diagnostics}, nil
	})
}

// nestedBlueprint reads the file that a grain of kind blueprint names, with or without its extension.
func (e *Engine) nestedBlueprint(ctx context.Context, at grain.Source) (*blueprintFile, error) {
	return e.nested.get(at, func() (*blueprintFile, error) {
		index, err := e.snapshotIndex(ctx, at.Snapshot)
		if err != nil {
			return nil, err
		}
		for _, extension := range []string{"", ".yaml", ".yml"} {
			if name := at.Path + extension; index.IsFile(name) {
				text, err := e.readFile(ctx, grain.Source{Snapshot: at.Snapshot, Path: name})
				if err != nil {
					return nil, err
				}
				return e.parse(name, text)
			}
		}
		return nil, missingError(index, "the blueprint", at.Path)
	})
}
