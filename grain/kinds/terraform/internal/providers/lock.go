package providers

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

const LockFile = ".terraform.lock.hcl"

type lockEntry struct {
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
	block   *hclsyntax.Block
}

// allows reports whether the entry lists the checksum, or lists none.
func (e lockEntry) allows(checksum string) bool {
	return len(e.Hashes) == 0 || slices.Contains(e.Hashes, checksum)
}

// withHash adds a checksum to the entry, which was read from original, in the text of a lock file. The list stays sorted, or
// Terraform would take the file for a changed one.
func (e lockEntry) withHash(original []byte, text, checksum string) string {
	hashes, _ := json.Marshal(slices.Sorted(slices.Values(append(slices.Clone(e.Hashes), checksum))))
	whole, list := e.block.Range(), e.block.Body.Attributes["hashes"].Expr.Range()
	changed := slices.Concat(original[whole.Start.Byte:list.Start.Byte], hashes, original[list.End.Byte:whole.End.Byte])
	return strings.Replace(text, string(whole.SliceBytes(original)), string(changed), 1)
}

// readLock returns the entries by their providers' sources. It skips what is malformed, which Terraform explains.
func readLock(text []byte) map[string]lockEntry {
	entries := map[string]lockEntry{}
	file, _ := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		entry := lockEntry{block: block}
		if block.Type == "provider" && len(block.Labels) == 1 && !gohcl.DecodeBody(block.Body, nil, &entry).HasErrors() {
			entries[block.Labels[0]] = entry
		}
	}
	return entries
}

// mismatch matches init's error about a locked version, however its lines are wrapped.
var mismatch = regexp.MustCompile(`locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match\s+configured\s+version\s+constraint`)

// DropMismatched takes out of a lock file the providers whose locked version made an init fail.
func DropMismatched(lock string, failure error) (rest string, removed []string) {
	file, diagnostics := hclwrite.ParseConfig([]byte(lock), "", hcl.InitialPos)
	if diagnostics.HasErrors() {
		return lock, nil
	}
	for _, match := range mismatch.FindAllStringSubmatch(failure.Error(), -1) {
		if block := file.Body().FirstMatchingBlock("provider", match[1:]); block != nil {
			file.Body().RemoveBlock(block)
			removed = append(removed, match[1])
		}
	}
	return string(file.Bytes()), removed
}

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
