package grain

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
)

// Code is the remote code that a grain's tools fetched. Each package of it is a snapshot, named by its digest.
type Code struct {
	// Source is a Terragrunt unit's module.
	Source Download `json:"source,omitzero"`
	// Modules has Terraform's packages by their folders in .terraform/modules, and Manifest is the modules.json there.
	Modules  map[string]string `json:"modules,omitempty"`
	Manifest string            `json:"manifest,omitempty"`
	// Stacks has the units and stacks that Terragrunt's stacks are made of, by their addresses.
	Stacks map[string]string `json:"stacks,omitempty"`
	// Binary is the file of the grain's `binary`.
	Binary KeptFile `json:"binary,omitzero"`
	// Applied is the Digest of the last apply's code, in a run whose only purpose is to see whether that has changed.
	// If the run fetches the same code, it ends Unchanged.
	Applied string `json:"applied,omitempty"`
	// Earlier is the stored copy that a run should replace by fetching again. It is kept until a run succeeds.
	Earlier *Code `json:"earlier,omitempty"`
}

// Kept returns the newest stored copy.
func (c Code) Kept() Code {
	if c.Earlier != nil {
		return *c.Earlier
	}
	c.Applied = ""
	return c
}

// Afresh returns the Code for a run that is to fetch everything again.
func (c Code) Afresh() Code {
	if kept := c.Kept(); len(kept.Snapshots()) > 0 {
		return Code{Earlier: &kept}
	}
	return Code{}
}

// Download is a folder of Terragrunt's cache.
type Download struct {
	Snapshot string `json:"snapshot"`
	// Terragrunt derives Folder and Version from the source's address, and skips the download if they match.
	Folder  string `json:"folder"`
	Version string `json:"version"`
}

// KeptFile is a snapshot of one file. Key stands for the address and the checksum that it was downloaded by.
type KeptFile struct {
	Snapshot string `json:"snapshot"`
	Key      string `json:"key"`
}

// HasModules is true if a unit's source, or a module that Terraform calls, is remote.
func (c Code) HasModules() bool { return c.Source.Snapshot != "" || len(c.Modules) > 0 }

// Snapshots lists the digests of the packages, each once.
func (c Code) Snapshots() []string {
	digests := slices.AppendSeq(slices.Collect(maps.Values(c.Modules)), maps.Values(c.Stacks))
	digests = slices.DeleteFunc(append(digests, c.Source.Snapshot, c.Binary.Snapshot), func(digest string) bool { return digest == "" })
	if len(digests) == 0 {
		return nil
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// Digest changes with the content of any package.
func (c Code) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q%s", c.Source.Snapshot, c.Modules, c.Stacks, c.Binary.Snapshot)))
}
