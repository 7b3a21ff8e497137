package providers

import (
	"regexp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
)

// LockFile is the name of a module's dependency lock file.
const LockFile = ".terraform.lock.hcl"

// lockEntry is what a lock file says of one provider.
type lockEntry struct {
	Version string   `hcl:"version"`
	Hashes  []string `hcl:"hashes,optional"`
	Rest    hcl.Body `hcl:",remain"`
	// place is where it stands in the file.
	place hcl.Range
}

// allows is true of any checksum if the entry has none.
func (e lockEntry) allows(checksum string) bool {
	return len(e.Hashes) == 0 || slices.Contains(e.Hashes, checksum)
}

// readLock returns the entries by their providers' sources. It skips what is malformed, which Terraform explains.
func readLock(text []byte) map[string]lockEntry {
	entries := map[string]lockEntry{}
	file, _ := hclsyntax.ParseConfig(text, "", hcl.InitialPos)
	for _, block := range file.Body.(*hclsyntax.Body).Blocks {
		entry := lockEntry{place: block.Range()}
		if block.Type == "provider" && len(block.Labels) == 1 && !gohcl.DecodeBody(block.Body, nil, &entry).HasErrors() {
			entries[block.Labels[0]] = entry
		}
	}
	return entries
}

// mismatch allows for Terraform's wrapping of lines.
var mismatch = regexp.MustCompile(`locked\s+provider\s+(\S+)\s+\S+\s+does\s+not\s+match\s+configured\s+version\s+constraint`)

// Unlock takes out of a lock file the providers whose locked version made an init fail.
func Unlock(lock string, failure error) (rest string, removed []string) {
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
