package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/store"
)

// preview finds the mistakes that need no grain to have run: in templates, agents, stores and paths.
func (e *Engine) preview(ctx context.Context, parsed *blueprint.Blueprint, env *store.Environment, revision store.Revision) error {
	indexes := map[string]source.Index{}
	for name, digest := range revision.Snapshots {
		index, err := e.snapshotIndex(ctx, digest)
		if err != nil {
			return err
		}
		indexes[name] = index
	}
	scope := newScope(env, revision, nil)
	var mistakes error
	for _, g := range parsed.Grains {
		spec, err := g.Preview(scope)
		if err != nil {
			mistakes = errors.Join(mistakes, err)
			continue
		}
		_, err = e.chooseAgent(g, spec, revision)
		mistakes = errors.Join(mistakes, err, checkSource(indexes, spec.Source, func(index source.Index) error {
			return checkModule(index, g.Kind, spec.Source.Path)
		}))
		for _, name := range slices.Sorted(maps.Keys(spec.Hooks)) {
			script := spec.Hooks[name].Source
			mistakes = errors.Join(mistakes, checkSource(indexes, script, func(index source.Index) error {
				if index.IsDir(script.Path) {
					return fmt.Errorf("the %s script %s is a folder; name a file in it: %s", name, script.Path, listing(index, script.Path))
				} else if !index.IsFile(script.Path) {
					return missing(index, "the "+name+" script", script.Path)
				}
				return nil
			}))
		}
	}
	if mistakes != nil {
		return failure(ErrInvalid, "%s", newMask(sensitiveValues(revision.Inputs)).Hide(mistakes.Error()))
	}
	return nil
}

// checkSource passes a source whose path depends on a grain's outputs, and so is not known yet.
func checkSource(indexes map[string]source.Index, at blueprint.Source, check func(source.Index) error) error {
	if at.Path == "" {
		return nil
	}
	index, known := indexes[at.Store]
	if !known {
		return unknownStore(at)
	}
	if err := check(index); err != nil {
		return fmt.Errorf("%s: %w", at.Position, err)
	}
	return nil
}

func unknownStore(at blueprint.Source) error {
	return fmt.Errorf("%s: the store %q is not known; say where it is with --store %s=DIR", at.Position, at.Store, at.Store)
}

func checkModule(index source.Index, kind, dir string) error {
	if !index.IsDir(dir) {
		return missing(index, "the source folder", dir)
	}
	for _, file := range index.LostConfiguration() {
		if path.Dir(file) == dir {
			return fmt.Errorf("%s is a link that leaves the repository, so the grain would run without it; put the file in the repository", file)
		}
	}
	isUnit := index.IsFile(path.Join(dir, "terragrunt.hcl")) || index.IsFile(path.Join(dir, "terragrunt.hcl.json"))
	isModule := slices.ContainsFunc(index.List(dir), func(name string) bool {
		extension := path.Ext(strings.TrimSuffix(name, ".json"))
		return extension == ".tf" || extension == ".tofu"
	})
	switch {
	case kind == grain.Terragrunt && !isUnit && isModule:
		return fmt.Errorf("%s has no terragrunt.hcl; for a plain module, use `kind: terraform`", dir)
	case kind == grain.Terragrunt && !isUnit:
		return fmt.Errorf("%s has no terragrunt.hcl; it holds: %s", dir, listing(index, dir))
	case kind != grain.Terragrunt && !isModule && isUnit:
		return fmt.Errorf("%s has no .tf files; for a Terragrunt unit, use `kind: terragrunt`", dir)
	case kind != grain.Terragrunt && !isModule:
		return fmt.Errorf("%s has no .tf files; it holds: %s", dir, listing(index, dir))
	}
	return nil
}

// missing shows what the nearest folder that does exist holds.
func missing(index source.Index, what, file string) error {
	if index.Outside(file) {
		return fmt.Errorf("%s %s is behind a link that leaves the repository; name its folder with --store instead", what, file)
	}
	dir := path.Dir(file)
	for dir != "." && !index.IsDir(dir) {
		dir = path.Dir(dir)
	}
	place := dir
	if dir == "." {
		place = "its root"
	}
	return fmt.Errorf("%s %s is not in its repository, or git ignores it; %s holds: %s", what, file, place, listing(index, dir))
}

func listing(index source.Index, dir string) string {
	const most = 12
	switch names := index.List(dir); {
	case len(names) == 0:
		return "nothing"
	case len(names) > most:
		return strings.Join(names[:most], ", ") + ", …"
	default:
		return strings.Join(names, ", ")
	}
}
