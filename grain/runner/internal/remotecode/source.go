package remotecode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
)

// A unit's source lies in a folder of its cache that is named for the source's address, less the query. versionFile, in that folder,
// stands for the query.
const (
	versionFile = ".terragrunt-source-version"
	// localMark is in the copy of a source that is a folder of this machine.
	localMark = ".terragrunt-source-manifest"
)

// RestoreSource puts the stored source in a unit's cache.
func (k *Keeper) RestoreSource(ctx context.Context, cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	stored := k.code.Source
	if stored.Snapshot == "" {
		return nil
	}
	dir := filepath.Join(cache, filepath.Base(stored.Folder))
	if err := k.unpack(ctx, stored.Snapshot, dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, versionFile), []byte(stored.Version), 0o640)
}

// BeginSource is called when Terragrunt is about to fetch the source. It drops the stored one, whose files would stay among the new.
func (k *Keeper) BeginSource(cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	stored := k.code.Source
	if k.fetching = !k.settled; k.settled || stored.Snapshot == "" {
		return nil
	}
	k.code.Source = grain.Download{}
	return os.RemoveAll(filepath.Join(cache, filepath.Base(stored.Folder)))
}

// TakeSource is called when Terragrunt has fetched the source, and has yet to add the unit's files to it.
func (k *Keeper) TakeSource(ctx context.Context, cache string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.fetching {
		return nil
	}
	k.fetching = false
	entries, err := os.ReadDir(cache)
	if err != nil || len(entries) != 1 {
		return fmt.Errorf("the unit's source is not alone in %s, so torq cannot store it; "+
			"remove any hook that writes there, or give the grain a `tg-version` that torq is tested with", cache)
	}
	dir := filepath.Join(cache, entries[0].Name())
	if _, err := os.Stat(filepath.Join(dir, localMark)); err == nil {
		return nil
	}
	digest, err := k.pack(ctx, dir)
	if err != nil {
		return fmt.Errorf("store the unit's source: %w", err)
	}
	k.code.Source = grain.Download{Snapshot: digest, Folder: entries[0].Name()}
	return nil
}

// SettleSource is called once Terragrunt has called Terraform in the folder that it copied the source to.
func (k *Keeper) SettleSource(copied string) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.settled = true; copied == "" || filepath.Base(copied) != k.code.Source.Folder {
		k.code.Source = grain.Download{}
		return nil
	}
	version, err := os.ReadFile(filepath.Join(copied, versionFile))
	k.code.Source.Version = string(version)
	return err
}
