package remotecode

import (
	"context"
	"os"
	"path/filepath"
)

// StackSource returns a folder with the unit or stack at a remote address. If that is not stored, fetch must put it in an empty
// folder, and return where. fresh is true the first time that the run is given the folder.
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
	return dir, true, k.unpack(ctx, digest, dir)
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
	return k.pack(ctx, fetched)
}
