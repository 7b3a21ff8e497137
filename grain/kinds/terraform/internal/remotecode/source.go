package remotecode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
)

// Terragrunt keeps a unit's source in a cache folder that is named for its address, less the query. versionFile, in
// that folder, identifies the query.
const (
	versionFile = ".terragrunt-source-version"
	// localMark is a file that Terragrunt adds only to the copy of a local source.
	localMark = ".terragrunt-source-manifest"
)

func (k *Keeper) RestoreSource(ctx context.Context, cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	stored := k.code.Source
	if stored.Snapshot == "" {
		return nil
	}
	dir := filepath.Join(cache, filepath.Base(stored.Folder))
	if err := k.packages.Unpack(ctx, stored.Snapshot, dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, versionFile), []byte(stored.Version), 0o640)
}

// BeginSource is called before Terragrunt fetches the source. It removes the stored one, whose files would otherwise
// stay among the new.
func (k *Keeper) BeginSource(cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.phase == sourceInUse {
		return nil
	}
	k.phase = sourceDownloading
	stored := k.code.Source
	if stored.Snapshot == "" {
		return nil
	}
	k.code.Source = grain.Download{}
	return os.RemoveAll(filepath.Join(cache, filepath.Base(stored.Folder)))
}

// PackSource is called when Terragrunt has fetched the source, and has yet to add the unit's files to it.
func (k *Keeper) PackSource(ctx context.Context, cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.phase != sourceDownloading {
		return nil
	}
	k.phase = sourceIdle
	entries, err := os.ReadDir(cache)
	if err != nil || len(entries) != 1 {
		return fmt.Errorf("the unit's source is not alone in %s, so torq cannot store it; "+
			"remove any hook that writes there, or give the grain a `tg-version` that torq is tested with", cache)
	}
	dir := filepath.Join(cache, entries[0].Name())
	if _, err := os.Stat(filepath.Join(dir, localMark)); err == nil {
		return nil
	}
	digest, err := k.packages.Pack(ctx, dir)
	if err != nil {
		return fmt.Errorf("store the unit's source: %w", err)
	}
	k.code.Source = grain.Download{Snapshot: digest, Folder: entries[0].Name()}
	return nil
}

// FinishSource is called once Terragrunt has called Terraform in the folder that it copied the source to.
func (k *Keeper) FinishSource(copied string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.phase = sourceInUse
	if copied == "" || filepath.Base(copied) != k.code.Source.Folder {
		k.code.Source = grain.Download{}
		return nil
	}
	version, err := os.ReadFile(filepath.Join(copied, versionFile))
	k.code.Source.Version = string(version)
	return err
}

// StackSource returns a folder with the unit or stack at a remote address. If that is not stored, fetch must download
// it into an empty folder and return its path. fresh is true the first time that the run gets the folder.
func (k *Keeper) StackSource(ctx context.Context, address string, fetch func(scratch string) (string, error)) (dir string, fresh bool, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	digest, stored := k.code.Stacks[address]
	if !stored {
		if digest, err = k.fetchStackSource(ctx, fetch); err != nil {
			return "", false, err
		} else if k.code.Stacks == nil {
			k.code.Stacks = map[string]string{}
		}
		k.code.Stacks[address] = digest
	}
	dir = filepath.Join(k.dir, filepath.Base(digest))
	if _, err := os.Stat(dir); err == nil {
		return dir, false, nil
	}
	return dir, true, k.packages.Unpack(ctx, digest, dir)
}

func (k *Keeper) fetchStackSource(ctx context.Context, fetch func(scratch string) (string, error)) (digest string, err error) {
	if err := os.MkdirAll(k.dir, 0o700); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(k.dir, "fetching-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	fetched, err := fetch(scratch)
	if err != nil {
		return "", err
	}
	return k.packages.Pack(ctx, fetched)
}
