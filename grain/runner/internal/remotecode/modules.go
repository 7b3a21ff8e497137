package remotecode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torq-env/torq/grain/runner/internal/worktree"
)

// modulesDir holds each remote package in a folder of its own, and manifestFile says which address and version each call has.
const (
	modulesDir   = ".terraform/modules"
	manifestFile = modulesDir + "/modules.json"
)

type manifest struct {
	Modules []record
}

type record struct {
	Key, Source string
	Version     string `json:",omitempty"`
	Dir         string
}

func readManifest(workDir string) (m manifest, err error) {
	text, err := os.ReadFile(filepath.Join(workDir, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err := errors.Join(err, json.Unmarshal(text, &m)); err != nil {
		return m, fmt.Errorf("read %s: %w", manifestFile, err)
	}
	slices.SortFunc(m.Modules, func(a, b record) int { return strings.Compare(a.Key, b.Key) })
	return m, nil
}

// ModuleFolders has the folder of each module of an initialised one, by the names of the calls that lead to it.
func ModuleFolders(workDir string) (map[string]string, error) {
	m, err := readManifest(workDir)
	folders := map[string]string{"": workDir}
	for _, module := range m.Modules {
		if folders[module.Key] = module.Dir; !filepath.IsAbs(module.Dir) {
			folders[module.Key] = filepath.Join(workDir, module.Dir)
		}
	}
	return folders, err
}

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
	return worktree.Replace(filepath.Join(workDir, manifestFile), []byte(k.code.Manifest), 0o644)
}

// TakeModules is called after an init, and packs the modules if that has installed any.
func (k *Keeper) TakeModules(ctx context.Context, workDir string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	m, err := readManifest(workDir)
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
		// Terraform links to a folder of this machine, and keeps nothing for a module that is called by a relative path.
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
