package providers

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Package is an installed provider that matches the lock file.
type Package struct {
	// Source is its host/namespace/name, and Dir its real folder.
	Source, Dir string
	// Executable is the path that Terraform would start it by, from the module's folder.
	Executable string
}

// Verify returns the providers in the lock file of an initialised module. It makes the check that Terraform skips for a
// provider that it does not start.
func Verify(dir string, checksumOf func(dir string) (string, error)) (packages []Package, err error) {
	lock, _ := os.ReadFile(filepath.Join(dir, LockFile))
	entries := readLock(lock)
	for _, source := range slices.Sorted(maps.Keys(entries)) {
		installed := filepath.Join(".terraform", "providers", source, entries[source].Version, platform)
		resolved, err := filepath.EvalSymlinks(filepath.Join(dir, installed))
		if err != nil {
			return nil, fmt.Errorf("%s is not installed", source)
		}
		checksum, err := checksumOf(resolved)
		if err != nil {
			return nil, fmt.Errorf("hash %s: %w", source, err)
		} else if !entries[source].allows(checksum) {
			return nil, fmt.Errorf("the package of %s does not match the lock file", source)
		}
		name, err := executableIn(resolved, source)
		if err != nil {
			return nil, err
		}
		packages = append(packages, Package{source, resolved, filepath.Join(installed, name)})
	}
	return packages, nil
}
