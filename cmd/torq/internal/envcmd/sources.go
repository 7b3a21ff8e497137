package envcmd

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/torq-env/torq/api/client"
	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

// uploadSources uploads a snapshot of each folder, and returns the digests by store. The folder
// with no name is the blueprint's own repository, whose digest goes into file.
func uploadSources(ctx context.Context, a *cli.App, api *client.Client, folders map[string]string, file *wire.BlueprintFile) (map[string]string, error) {
	digests := map[string]string{}
	for name, dir := range folders {
		digest, err := uploadFolder(ctx, a, api, dir)
		if errors.Is(err, source.ErrTooLarge) {
			return nil, cli.Usage(err)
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

func uploadFolder(ctx context.Context, a *cli.App, api *client.Client, dir string) (string, error) {
	archive, err := os.CreateTemp("", "torq-snapshot-")
	if err != nil {
		return "", err
	}
	defer archive.Close()
	if err := os.Remove(archive.Name()); err != nil {
		return "", err
	}
	digest, err := source.Pack(ctx, dir, archive, cli.OwnFolders()...)
	if err != nil {
		return "", err
	}
	packed := func() io.Reader { return io.NewSectionReader(archive, 0, math.MaxInt64) }
	index, err := source.Scan(packed(), digest)
	if err != nil {
		return "", err
	}
	for _, file := range index.LostConfiguration() {
		view.Warning(a.Stderr, filepath.Join(dir, file)+" is a link that leaves the repository, and is left out")
	}
	return digest, api.UploadSnapshot(ctx, digest, packed())
}
