package sources

import (
	"fmt"
	"path"
	"strings"

	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/grain/kind"
	"github.com/torq-env/torq/grain/source"
)

// CheckNamed fails unless a snapshot has a file or folder that a grain names.
func CheckNamed(index source.Index, named blueprint.NamedSource) error {
	switch isDir := index.IsDir(named.Path); {
	case isDir && named.IsFile:
		return fmt.Errorf("%s %s is a folder; name a file in it: %s", named.What, named.Path, listing(index, named.Path))
	case !isDir && !index.IsFile(named.Path):
		return missingError(index, named.What, named.Path)
	}
	return nil
}

// CheckFolder fails unless a snapshot has a grain's source folder, and that suits the grain's kind.
func CheckFolder(index source.Index, k kind.Kind, spec blueprint.Spec) error {
	dir := spec.Source.Path
	if !index.IsDir(dir) {
		return missingError(index, "the source folder", dir)
	} else if spec.AllUnits {
		return nil // a run finds its units
	}
	for _, file := range index.LostConfiguration() {
		if path.Dir(file) == dir {
			return fmt.Errorf("%s is a link that leaves the repository, so the grain would run without it; put the file in the repository", file)
		}
	}
	if err := k.Check(kind.Folder{Path: dir, Names: index.List(dir), Engine: spec.Engine}); err != nil {
		return fmt.Errorf("%s %w", dir, err)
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
