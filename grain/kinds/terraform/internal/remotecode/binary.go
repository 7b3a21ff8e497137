package remotecode

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/grain"
)

// Binary returns the path of the file that is stored under key. If there is none, it stores the one that download
// returns, which must be alone in its folder.
func (k *Keeper) Binary(ctx context.Context, key string, download func() (string, error)) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.code.Binary.Key != key {
		path, err := download()
		if err != nil {
			return "", err
		}
		digest, err := k.packages.Pack(ctx, filepath.Dir(path))
		if err != nil {
			return "", fmt.Errorf("store the file: %w", err)
		}
		k.code.Binary = grain.KeptFile{Snapshot: digest, Key: key}
	}
	// Even the first run uses the stored copy, so that all run the same file.
	dir := filepath.Join(k.dir, "binary")
	if err := k.packages.Unpack(ctx, k.code.Binary.Snapshot, dir); err != nil {
		return "", err
	}
	files, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	} else if len(files) != 1 {
		return "", fmt.Errorf("its stored copy has %d files, and not one", len(files))
	}
	return filepath.Join(dir, files[0].Name()), nil
}

// DropBinary forgets the stored binary, and reports whether there was one.
func (k *Keeper) DropBinary() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	had := k.code.Binary.Key != ""
	k.code.Binary = grain.KeptFile{}
	return had
}
