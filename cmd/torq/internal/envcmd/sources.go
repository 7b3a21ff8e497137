package envcmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/torq-env/torq/api/wire"
	"github.com/torq-env/torq/blueprint"
	"github.com/torq-env/torq/cmd/torq/internal/bpcmd"
	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/grain/source"
)

// uploadSources uploads a snapshot of each folder, and returns the digests by store. The folder
// with no name is the blueprint's own repository, whose digest goes into file.
func uploadSources(ctx context.Context, a *cli.App, folders map[string]string, file *wire.BlueprintFile) (map[string]string, error) {
	digests := map[string]string{}
	for name, dir := range folders {
		digest, err := uploadFolder(ctx, a, dir)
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

func uploadFolder(ctx context.Context, a *cli.App, dir string) (string, error) {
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
		a.Warn(filepath.Join(dir, file) + " is a link that leaves the repository, and is left out")
	}
	return digest, a.API.UploadSnapshot(ctx, digest, packed())
}

// readLaunchable reads a blueprint file and its inputs, and adds its repository to the folders to upload.
func readLaunchable(a *cli.App, file string, folders map[string]string) (*wire.BlueprintFile, []blueprint.Input, error) {
	text, parsed, diagnostics := bpcmd.Read(file)
	switch {
	case diagnostics.HasErrors():
		return nil, nil, cli.Usagef("%s cannot be launched, and nothing was created\n%s", file, diagnostics)
	case len(parsed.Unsupported) > 0:
		return nil, nil, cli.Usagef("%s needs what torq does not run, and nothing was created\n%s", file, parsed.Unsupported)
	case len(diagnostics) > 0:
		fmt.Fprintln(a.Stderr, view.Plain(diagnostics.String()))
	}
	root, err := source.Root(file)
	folders[""] = root
	return &wire.BlueprintFile{Path: file, Content: text}, parsed.Inputs, cli.Usage(err)
}

// sourceFlags say where a live environment's source is to come from, beyond a FILE.
type sourceFlags struct {
	latest bool
	stores []string
}

func (f *sourceFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.latest, "latest", false, "move every source that follows a branch or a tag to where that is now, and fetch remote code again")
	flags.StringArrayVar(&f.stores, "store", nil, "take a store from its folder as that is now, as `NAME=DIR`")
}

// sentSource is what the server has been sent for an environment's next revision.
type sentSource struct {
	env    wire.Environment
	file   *wire.BlueprintFile
	stores map[string]string
}

func sendSource(ctx context.Context, a *cli.App, ref, file string, from sourceFlags) (sent sentSource, err error) {
	folders, err := bpcmd.StoreFolders(from.stores)
	if err != nil {
		return sent, cli.Usage(err)
	}
	if file != "" {
		if sent.file, _, err = readLaunchable(a, file, folders); err != nil {
			return sent, err
		}
	}
	if sent.env, err = a.API.Environment(ctx, ref); err != nil {
		return sent, err
	} else if from.latest && file == "" && sent.env.Commit == "" {
		a.Warn(sent.env.Name + " came from a file, so --latest moves only its git sources and remote code; give the FILE to take its folder as it is now")
	}
	sent.stores, err = uploadSources(ctx, a, folders, sent.file)
	return sent, err
}
