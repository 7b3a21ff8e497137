// Package remotecode stores the code that Terragrunt and Terraform download, and restores it in later runs.
//
// The tools do the downloading, with their own credentials and getters. Each package is packed as it arrived, before a
// hook or a generated file changes it. A later run puts it where the tool would have, so the tool downloads only a
// package whose address has changed.
package remotecode

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/kind/kept"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// Keeper holds one run's remote code. It is safe for concurrent use.
type Keeper struct {
	packages kept.Packages
	// dir is a private folder, outside the run's tree.
	dir string

	mu sync.Mutex
	// stored is what the server has, and code is what the run has.
	stored, code grain.Code
	phase        sourcePhase
}

// sourcePhase is how far Terragrunt has come with the unit's source.
type sourcePhase int

const (
	sourceIdle sourcePhase = iota
	sourceDownloading
	// sourceInUse begins with the first call of Terraform in it. Later downloads are ignored.
	sourceInUse
)

// New returns a keeper that begins with what earlier runs fetched.
func New(server workspace.Host, dir string, stored grain.Code) *Keeper {
	code := stored
	code.Applied, code.Earlier, code.Stacks = "", nil, maps.Clone(stored.Stacks)
	return &Keeper{packages: kept.Packages{Host: server, Dir: dir}, dir: dir, stored: stored, code: code}
}

// Digest changes with the content of any package.
func (k *Keeper) Digest() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.code.Digest()
}

// Save has the server keep the code, unless it has it already.
func (k *Keeper) Save(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if reflect.DeepEqual(k.code, k.stored) {
		return nil
	} else if err := k.packages.Keep(ctx, k.code); err != nil {
		return err
	}
	k.stored = k.code
	k.stored.Stacks = maps.Clone(k.code.Stacks)
	return nil
}

// modulesDir holds each remote module in a folder of its own.
const modulesDir = ".terraform/modules"

func (k *Keeper) RestoreModules(ctx context.Context, workDir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.code.Modules) == 0 {
		return nil
	}
	for name, digest := range k.code.Modules {
		if err := k.packages.Unpack(ctx, digest, filepath.Join(workDir, modulesDir, filepath.Base(name))); err != nil {
			return err
		}
	}
	return worktree.Replace(filepath.Join(workDir, tfconfig.ManifestFile), []byte(k.code.Manifest), 0o644)
}

// PackModules is called after an init, and packs the modules if that has installed any.
func (k *Keeper) PackModules(ctx context.Context, workDir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	m, err := tfconfig.ReadManifest(tfconfig.Disk{}, workDir)
	if err != nil {
		return err
	}
	text, err := json.Marshal(m)
	if err != nil || string(text) == k.code.Manifest {
		return err
	}
	packages := map[string]string{}
	for _, module := range m.Modules {
		dir := filepath.Join(workDir, modulesDir, module.Key)
		// Skip local modules: Terraform makes a link for an absolute path, and nothing for a relative one.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || module.Key == "" {
			continue
		}
		if packages[module.Key], err = k.packages.Pack(ctx, dir); err != nil {
			return fmt.Errorf("store the module %s: %w", module.Key, err)
		}
	}
	if len(packages) > 0 {
		k.code.Modules, k.code.Manifest = packages, string(text)
	}
	return nil
}
