package sources

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/kinds/terraform"
	"github.com/torq-env/torq/grain/source"
)

func CheckExists(index source.Index, file string) error {
	if index.IsFile(file) || index.IsDir(file) {
		return nil
	}
	return missingError(index, "the path", file)
}

func CheckFile(index source.Index, what, file string) error {
	if index.IsDir(file) {
		return fmt.Errorf("%s %s is a folder; name a file in it: %s", what, file, listing(index, file))
	} else if !index.IsFile(file) {
		return missingError(index, what, file)
	}
	return nil
}

func CheckModule(index source.Index, kind, dir string) error {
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
	case kind == terraform.Terragrunt.Name() && !isUnit && isModule:
		return fmt.Errorf("%s has no terragrunt.hcl; for a plain module, use `kind: terraform`", dir)
	case kind == terraform.Terragrunt.Name() && !isUnit:
		return fmt.Errorf("%s has no terragrunt.hcl; it holds: %s", dir, listing(index, dir))
	case kind != terraform.Terragrunt.Name() && !isModule && isUnit:
		return fmt.Errorf("%s has no .tf files; for a Terragrunt unit, use `kind: terragrunt`", dir)
	case kind != terraform.Terragrunt.Name() && !isModule:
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
