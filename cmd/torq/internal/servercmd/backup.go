package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/store"
)

// backupReport is what `server backup` prints as JSON.
type backupReport struct {
	File     string    `json:"file"`
	Database string    `json:"database"`
	TakenAt  time.Time `json:"taken_at"`
	// Key is where the key that opens it is, if that is on hand.
	Key string `json:"key,omitempty"`
}

func backupCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("backup FILE", "Write all of a server's records to a file, while it runs", `
  torq server backup torq.backup`,
		func(ctx context.Context, args []string) error { return backUp(ctx, a, args[0]) })
	cmd.Long = cmd.Short + `.
It reads the database itself: that of $TORQ_DATABASE_URL, or else the one in $TORQ_HOME.
The sealing key is not in the file. Keep it too, in another place.`
	return cmd
}

func backUp(ctx context.Context, a *cli.App, path string) error {
	h, address, err := cli.FindRecords()
	if err != nil {
		return err
	} else if err := checkReplaceable(path); err != nil {
		return cli.Usage(err)
	}
	backup, err := writeBackup(ctx, address, path)
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	key, keyErr := h.FindKey(backup.Seal, "the backup")
	if keyErr != nil {
		view.Warning(a.Stderr, keyErr.Error())
	}
	return cli.Show(a, backupReport{path, backup.Database, backup.TakenAt, key.Origin}, func(w io.Writer) {
		fmt.Fprintf(w, "Backed up %s to %s.\n", view.Plain(backup.Database), view.Plain(path))
		fmt.Fprintln(w, "The sealing key is not in the backup, which cannot be restored without it. Keep that too, in another place.")
		if keyErr == nil {
			fmt.Fprintf(w, "The key is in %s.\n", view.Plain(key.Origin))
		}
	})
}

// checkReplaceable keeps a mistyped name from replacing the database or its key.
func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || store.IsBackup(file) {
			return nil
		}
	}
	return fmt.Errorf("%s exists, and is no earlier backup; name another file", path)
}

func writeBackup(ctx context.Context, address, path string) (store.Backup, error) {
	dir := filepath.Dir(path)
	pending, err := renameio.NewPendingFile(path, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return store.Backup{}, err
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left to clean after success
	backup, err := store.WriteBackup(ctx, address, pending)
	if err == nil {
		err = pending.CloseAtomicallyReplace()
	}
	if err == nil {
		err = home.SyncDir(dir)
	}
	return backup, err
}
