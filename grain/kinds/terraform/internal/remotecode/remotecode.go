// Package remotecode stores the code that Terragrunt and Terraform download, and restores it in later runs.
//
// The tools do the downloading, with their own credentials and getters. Each package is packed as it arrived, before a
// hook or a generated file changes it. A later run puts it where the tool would have, so the tool downloads only a
// package whose address has changed.
package remotecode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/torq-env/torq/grain"
	"github.com/torq-env/torq/grain/internal/worktree"
	"github.com/torq-env/torq/grain/protocol"
	"github.com/torq-env/torq/grain/source"
	"github.com/torq-env/torq/grain/tfconfig"
	"github.com/torq-env/torq/grain/workspace"
)

// Keeper holds one run's remote code. It is safe for concurrent use.
type Keeper struct {
	server workspace.Host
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
	return &Keeper{server: server, dir: dir, stored: stored, code: code}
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
	for !reflect.DeepEqual(k.code, k.stored) {
		missing, err := protocol.KeepCode.Ask(ctx, k.server, k.code)
		if err != nil {
			return fmt.Errorf("store the remote code: %w", err)
		} else if len(missing) == 0 {
			k.stored = k.code
			k.stored.Stacks = maps.Clone(k.code.Stacks)
		}
		for _, digest := range missing {
			if err := k.put(ctx, digest); err != nil {
				return fmt.Errorf("store the remote code: %w", err)
			}
		}
	}
	return nil
}

func (k *Keeper) put(ctx context.Context, digest string) error {
	archive, err := os.Open(k.archive(digest))
	if err != nil {
		return err
	}
	defer archive.Close()
	open := func() io.Reader { return io.NewSectionReader(archive, 0, math.MaxInt64) }
	return protocol.PutSnapshot.Send(ctx, k.server, protocol.Upload{Digest: digest, Open: open})
}

func (k *Keeper) archive(digest string) string {
	return filepath.Join(k.dir, filepath.Base(digest)+".tar.gz")
}

// pack keeps a snapshot of dir for Save, and returns its digest.
func (k *Keeper) pack(ctx context.Context, dir string) (string, error) {
	if err := os.MkdirAll(k.dir, 0o700); err != nil {
		return "", err
	}
	archive, err := os.CreateTemp(k.dir, "packing-")
	if err != nil {
		return "", err
	}
	digest, err := source.PackDownload(ctx, dir, archive)
	if err := errors.Join(err, archive.Close()); err != nil {
		return "", err
	}
	return digest, os.Rename(archive.Name(), k.archive(digest))
}

// unpack puts a package in the place of whatever dir holds.
func (k *Keeper) unpack(ctx context.Context, digest, dir string) (err error) {
	var archive io.ReadCloser
	if archive, err = os.Open(k.archive(digest)); err != nil {
		archive, err = k.server.Snapshot(ctx, digest)
	}
	if err != nil {
		return fmt.Errorf("fetch the stored remote code: %w", err)
	}
	defer archive.Close()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	return source.UnpackDownload(archive, digest, dir)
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
