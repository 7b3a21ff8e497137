package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/source"
)

// checkSources looks in the snapshots for all that a grain names.
func (l *layout) checkSources(ctx context.Context, at *level, kind string, spec blueprint.Spec) {
	check := func(named blueprint.Source, look func(index source.Index, path string) error) {
		// What cannot be pinned has been reported, or is not known yet.
		pinned, _ := at.pin(named)
		if pinned.Path == "" {
			return
		}
		if ref := cmp.Or(named.Branch, named.Tag, named.Commit); ref != "" && pinned.Commit == "" {
			l.warn(fmt.Sprintf("%s: the folder is used as it is, and not at %q", named.Position, ref))
		}
		index, err := at.engine.snapshotIndex(ctx, pinned.Snapshot)
		if err == nil {
			err = cmp.Or(index.Withheld(pinned.Path), look(index, pinned.Path))
		}
		if err != nil {
			l.note(fmt.Errorf("%s: %w", named.Position, err))
		} else if elsewhere := index.Withheld("."); elsewhere != nil {
			l.warn(elsewhere.Error())
		}
	}
	for _, pathless := range spec.PartialSources {
		pathless.Path = "."
		_, err := at.pin(pathless)
		l.note(err)
	}
	check(spec.Source, func(index source.Index, dir string) error {
		if spec.AllUnits && index.IsDir(dir) {
			return nil // a run finds its units
		}
		return checkModule(index, kind, dir)
	})
	for _, name := range slices.Sorted(maps.Keys(spec.Hooks)) {
		check(spec.Hooks[name].Source, func(index source.Index, file string) error { return checkFile(index, "the "+name+" script", file) })
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Directories)) {
		check(spec.Directories[name], checkExists)
	}
	for _, file := range spec.VarFiles {
		check(file.Source, func(index source.Index, file string) error { return checkFile(index, "the tfvars file", file) })
	}
	for _, file := range spec.BackendConfig {
		check(file.Source, func(index source.Index, file string) error { return checkFile(index, "the backend-config file", file) })
	}
	for _, file := range spec.Files {
		check(file.Source, checkExists)
	}
	for _, provisioner := range spec.Provisioning.Provisioners {
		for _, named := range provisioner.Sources {
			if provisioner.Type == grain.UploadFile {
				check(named, checkExists)
			} else {
				check(named, func(index source.Index, file string) error { return checkFile(index, "the provisioner's script", file) })
			}
		}
	}
}

func checkExists(index source.Index, file string) error {
	if index.IsFile(file) || index.IsDir(file) {
		return nil
	}
	return missingError(index, "the path", file)
}

func checkFile(index source.Index, what, file string) error {
	if index.IsDir(file) {
		return fmt.Errorf("%s %s is a folder; name a file in it: %s", what, file, listing(index, file))
	} else if !index.IsFile(file) {
		return missingError(index, what, file)
	}
	return nil
}

func checkModule(index source.Index, kind, dir string) error {
	if kind == grain.Blueprint {
		return nil // nestedBlueprint finds its file
	} else if !index.IsDir(dir) {
		return missingError(index, "the source folder", dir)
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

// missingError shows what the nearest folder that does exist holds.
func missingError(index source.Index, what, file string) error {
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
