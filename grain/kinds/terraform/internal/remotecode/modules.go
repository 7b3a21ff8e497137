package remotecode

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/tfconfig"
)

// modulesDir holds each remote module in a folder of its own.
const modulesDir = ".terraform/modules"

// RestoreModules installs the stored modules in a working folder.
func (k *Keeper) RestoreModules(ctx context.Context, workDir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.code.Modules) == 0 {
		return nil
	}
	for name, digest := range k.code.Modules {
		if err := k.unpack(ctx, digest, filepath.Join(workDir, modulesDir, filepath.Base(name))); err != nil {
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
		if packages[module.Key], err = k.pack(ctx, dir); err != nil {
			return fmt.Errorf("store the module %s: %w", module.Key, err)
		}
	}
	if len(packages) > 0 {
		k.code.Modules, k.code.Manifest = packages, string(text)
	}
	return nil
}
