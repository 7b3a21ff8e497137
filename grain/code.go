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
	// Applied is set for a run that is to fetch afresh, and has no other reason to run. It is the Digest of
	// the last apply's code. If the run fetches the same, it ends Unchanged.
	Applied string `json:"applied,omitempty"`
	// Earlier is the copy that a run is to replace by fetching afresh. It stays until one has.
	Earlier *Code `json:"earlier,omitempty"`
}

// Kept is the newest copy there is.
func (c Code) Kept() Code {
	if c.Earlier != nil {
		return *c.Earlier
	}
	c.Applied = ""
	return c
}

// Afresh has a run fetch everything again.
func (c Code) Afresh() Code {
	if kept := c.Kept(); len(kept.Snapshots()) > 0 {
		return Code{Earlier: &kept}
	}
	return Code{}
}

// Download is a folder of Terragrunt's cache.
type Download struct {
	Snapshot string `json:"snapshot"`
	// Folder and Version are what Terragrunt made of the source's address. By those it knows that it need not fetch again.
	Folder  string `json:"folder"`
	Version string `json:"version"`
}

// HasModules is true if a unit's source, or a module that Terraform calls, is remote.
func (c Code) HasModules() bool { return c.Source.Snapshot != "" || len(c.Modules) > 0 }

// Snapshots lists the digests of the packages, each once.
func (c Code) Snapshots() []string {
	digests := slices.AppendSeq(slices.Collect(maps.Values(c.Modules)), maps.Values(c.Stacks))
	if c.Source.Snapshot != "" {
		digests = append(digests, c.Source.Snapshot)
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// Digest changes with the content of any package.
func (c Code) Digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.Source.Snapshot, c.Modules, c.Stacks)))
}
