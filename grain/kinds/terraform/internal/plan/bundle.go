package plan

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/worktree"
)

// The entries of a bundle. Stored bundles outlive upgrades, so these never change.
const (
	manifestEntry = "manifest.json"
	planEntry     = "plan"
	jsonEntry     = "plan.json"
)

// Bundle is a saved plan with all that its apply needs.
type Bundle struct {
	// State is the state that the plan was made against.
	State grain.StateClaim `json:"state"`
	Tools grain.Tools      `json:"tools"`
	// StateOutside is false in a bundle whose plan has a managed state in the module's own folder.
	StateOutside bool `json:"state_outside,omitempty"`
	// Dependencies, Access and Secrets are as in a grain.Intent.
	Dependencies grain.Dependencies `json:"dependencies,omitempty"`
	Access       grain.Access       `json:"access,omitempty"`
	Secrets      []string           `json:"secrets,omitempty"`
	// Variables are the plan's -var and -var-file options, and Dir the run's folder, which they may name.
	Variables []string `json:"variables,omitempty"`
	Dir       string   `json:"dir,omitempty"`
	// AfterPlan are those of its files that post-tf-plan made.
	AfterPlan []string `json:"after_plan,omitempty"`
	// HostFailed is true if a command was repeated without the provider host. An apply cannot be, so it skips the host.
	HostFailed bool `json:"host_failed,omitempty"`
	// Plan is Terraform's plan file, and JSON the same as `show -json` prints it.
	Plan []byte `json:"-"`
	JSON []byte `json:"-"`
	// Files are those that were made while planning.
	Files worktree.Archive `json:"-"`
}

// Pack writes the bundle, with the files of the tree that were made while planning.
func (b Bundle) Pack(tree worktree.Tree, made []string) ([]byte, error) {
	var packed boundedBuffer
	archive := zip.NewWriter(&packed)
	manifest, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	contents := [][]byte{manifest, b.Plan, b.JSON}
	for i, name := range []string{manifestEntry, planEntry, jsonEntry} {
		entry, err := archive.Create(name)
		if err != nil {
			return nil, err
		} else if _, err := entry.Write(contents[i]); err != nil {
			return nil, err
		}
	}
	if err := tree.Pack(archive, zip.Deflate, made); err != nil {
		return nil, err
	}
	err = archive.Close()
	return packed.content, err
}

type boundedBuffer struct{ content []byte }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > grain.MaxFileSize {
		return 0, fmt.Errorf("the plan and the files made while planning pass the limit of %d MiB", grain.MaxFileSize>>20)
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

func OpenBundle(packed []byte) (Bundle, error) {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil {
		return Bundle{}, fmt.Errorf("open the saved plan: %w", err)
	}
	b := Bundle{Files: archive.File}
	manifest, manifestErr := fs.ReadFile(archive, manifestEntry)
	var planErr, jsonErr error
	b.Plan, planErr = fs.ReadFile(archive, planEntry)
	b.JSON, jsonErr = fs.ReadFile(archive, jsonEntry)
	if err := errors.Join(manifestErr, planErr, jsonErr, json.Unmarshal(manifest, &b)); err != nil {
		return Bundle{}, fmt.Errorf("read the saved plan: %w", err)
	}
	return b, nil
}
