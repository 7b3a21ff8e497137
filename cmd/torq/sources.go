package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

// storeFolders reads the values of --store.
func storeFolders(flags []string) (map[string]string, error) {
	folders := map[string]string{}
	for _, flag := range flags {
		name, dir, _ := strings.Cut(flag, "=")
		if name == "" || dir == "" {
			return nil, fmt.Errorf("--store %q is not NAME=DIR", flag)
		}
		// A shell leaves a tilde alone in the middle of a word.
		if user, err := os.UserHomeDir(); err == nil && strings.HasPrefix(dir, "~/") {
			dir = user + dir[1:]
		}
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--store %s: %s is not a folder", name, dir)
		}
		folders[name] = dir
	}
	return folders, nil
}

// uploadSources uploads a snapshot of each folder, and returns the digests by store. The folder
// with no name is the blueprint's own repository, whose digest goes into file.
func (a *app) uploadSources(ctx context.Context, api *client.Client, folders map[string]string, file *wire.BlueprintFile) (map[string]string, error) {
	digests := map[string]string{}
	for name, dir := range folders {
		digest, err := a.uploadFolder(ctx, api, dir)
		if errors.Is(err, source.ErrTooLarge) {
			return nil, usage(err)
		} else if err != nil {
			return nil, err
		}
		if name == "" {
			file.Snapshot = digest
		} else {
			digests[name] = digest
		}
	}
	return digests, nil
}

func (a *app) uploadFolder(ctx context.Context, api *client.Client, dir string) (string, error) {
	archive, err := os.CreateTemp("", "torq-snapshot-")
	if err != nil {
		return "", err
	}
	defer archive.Close()
	if err := os.Remove(archive.Name()); err != nil {
		return "", err
	}
	digest, err := source.Pack(ctx, dir, archive, ownFolders()...)
	if err != nil {
		return "", err
	}
	packed := func() io.Reader { return io.NewSectionReader(archive, 0, math.MaxInt64) }
	index, err := source.Scan(packed(), digest)
	if err != nil {
		return "", err
	}
	for _, file := range index.LostConfiguration() {
		view.Warning(a.stderr, filepath.Join(dir, file)+" is a link that leaves the repository, and is left out")
	}
	return digest, api.UploadSnapshot(ctx, digest, packed())
}

// ownFolders are left out of every snapshot: they hold torq's key, its token and large binaries.
func ownFolders() []string {
	var folders []string
	if h, err := home.Find(); err == nil {
		folders = append(folders, string(h))
	}
	if cache, err := openTools(); err == nil {
		folders = append(folders, cache.Dir())
	}
	return folders
}
