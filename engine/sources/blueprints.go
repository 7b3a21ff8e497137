package sources

import (
	"context"
	"crypto/sha256"
	"slices"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/engine/fault"
	"github.com/torq-env/torq/grain"
)

// maxText bounds a blueprint, or its instructions.
const maxText = 1 << 20

// ParsedBlueprint is a blueprint without errors, which torq can launch.
type ParsedBlueprint struct {
	*blueprint.Blueprint
	BlueprintKey
	Warnings blueprint.Diagnostics
}

// BlueprintKey identifies a blueprint by its file's name and the digest of its text.
type BlueprintKey struct {
	Name string
	Sum  [sha256.Size]byte
}

// ParseBlueprint parses a blueprint with the server's rules for variable names.
func ParseBlueprint(name string, text []byte) (*blueprint.Blueprint, blueprint.Diagnostics) {
	return blueprint.Parse(name, text, blueprint.CheckVariables(grain.CheckVariable))
}

// LoadBlueprint is ParseBlueprint with a cache. It fails with ErrInvalid unless the blueprint can be launched.
func (s *Service) LoadBlueprint(name string, text []byte) (*ParsedBlueprint, error) {
	key := BlueprintKey{name, sha256.Sum256(text)}
	return s.blueprints.Get(key, func() (*ParsedBlueprint, error) {
		parsed, diagnostics := ParseBlueprint(name, text)
		switch {
		case diagnostics.HasErrors():
			errs := slices.DeleteFunc(diagnostics, func(d blueprint.Diagnostic) bool { return d.Severity != blueprint.SeverityError })
			return nil, fault.New(fault.ErrInvalid, "%s", errs)
		case len(parsed.Unsupported) > 0:
			return nil, fault.New(fault.ErrInvalid, "%s needs what torq does not run:\n%s", name, parsed.Unsupported)
		}
		return &ParsedBlueprint{parsed, key, diagnostics}, nil
	})
}

// LoadNestedBlueprint reads the file that a grain of kind blueprint names, with or without its extension.
func (s *Service) LoadNestedBlueprint(ctx context.Context, at grain.Source) (*ParsedBlueprint, error) {
	return s.nested.Get(at, func() (*ParsedBlueprint, error) {
		index, err := s.Index(ctx, at.Snapshot)
		if err != nil {
			return nil, err
		}
		for _, extension := range []string{"", ".yaml", ".yml"} {
			if name := at.Path + extension; index.IsFile(name) {
				text, err := s.ReadFile(ctx, grain.Source{Snapshot: at.Snapshot, Path: name})
				if err != nil {
					return nil, err
				}
				return s.LoadBlueprint(name, text)
			}
		}
		return nil, missingError(index, "the blueprint", at.Path)
	})
}
