package servercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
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
	// Key says where its sealing key is, if that was found.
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
	h, address, err := cli.FindDatabase()
	if err != nil {
		return err
	} else if err := checkReplaceable(path); err != nil {
		return cli.Usage(err)
	}
	backup, err := writeBackup(ctx, address, path)
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, err)
	}
	key, keyErr := h.FindKey(backup.KeyCheck, "the backup")
	if keyErr != nil {
		a.Warn(keyErr.Error())
	}
	return a.Show(backupReport{path, backup.Database, backup.TakenAt, key.Origin}, func(w io.Writer) {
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

// restoreReport is what `server restore` prints as JSON. Its lists name environments.
type restoreReport struct {
	backupReport
	Live    []string `json:"live"`
	Busy    []string `json:"busy"`
	Overdue []string `json:"overdue"`
}

func restoreCommand(a *cli.App) *cobra.Command {
	cmd := cli.Command("restore FILE", "Load a backup into an empty database, on SQLite or PostgreSQL", `
  torq server restore torq.backup
  TORQ_DATABASE_URL=postgres://torq@db.example.com/torq torq server restore torq.backup`,
		func(ctx context.Context, args []string) error { return restore(ctx, a, args[0]) })
	cmd.Long = cmd.Short + `.
The database is that of $TORQ_DATABASE_URL, or else the one in $TORQ_HOME, and no server may be using it.
The backup's sealing key must be in $TORQ_SECRET_KEY, or in secret.key in $TORQ_HOME.`
	return cmd
}

func restore(ctx context.Context, a *cli.App, path string) error {
	h, address, err := cli.FindDatabase()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return cli.Usage(err)
	}
	defer file.Close()
	seal, err := store.CheckBackup(file)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	key, err := h.FindKey(seal, "the backup")
	if err != nil {
		return err
	}
	release, err := lockHome(ctx, h)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // exiting releases it too
	backup, err := store.Restore(ctx, address, key.Bytes, file)
	if err != nil {
		return err
	}
	if _, err := os.Stat(h.Database()); err == nil && store.IsPostgres(address) {
		a.Warn("move " + h.Database() + " away: a command run without TORQ_DATABASE_URL would start a server on it, and that would end these environments too")
	}
	report := reportRestore(backupReport{path, backup.Database, backup.TakenAt, key.Origin}, backup)
	return a.Show(report, report.describe)
}

func reportRestore(of backupReport, backup store.Backup) restoreReport {
	report := restoreReport{of, []string{}, append([]string{}, backup.Busy...), []string{}}
	for _, env := range backup.Live {
		report.Live = append(report.Live, env.Name)
		if !env.ExpiresAt.IsZero() && env.ExpiresAt.Before(time.Now()) {
			report.Overdue = append(report.Overdue, env.Name)
		}
	}
	return report
}

func (r restoreReport) describe(w io.Writer) {
	fmt.Fprintf(w, "Restored %s to %s, as of %s.\n", view.Count(len(r.Live), "live environment"), view.Plain(r.Database), view.Time(r.TakenAt, time.Now()))
	fmt.Fprint(w, `If any server has run since then, the backup does not know what it did:
  Environments launched since are unknown, so nothing will destroy their resources.
  Those that were approved, updated or ended since have their old status and state.
  Tokens, users and agents that were removed since work again.
`)
	if len(r.Busy) > 0 {
		fmt.Fprintf(w, "These had runs in flight, which may have made more than their states know: %s\n", view.Plain(strings.Join(r.Busy, ", ")))
	}
	if len(r.Overdue) > 0 {
		fmt.Fprintf(w, "These are past their expiry, and are torn down as soon as a server starts: %s\n", view.Plain(strings.Join(r.Overdue, ", ")))
	}
	fmt.Fprintln(w, "Start no server on the database that the backup came from: both would manage the same resources.")
}

// lockHome keeps servers out of the folder.
func lockHome(ctx context.Context, h home.Home) (release func() error, err error) {
	if err := h.Create(); err != nil {
		return nil, err
	} else if alive, _ := h.InUse(); alive {
		return nil, fmt.Errorf("a server is using %s; stop it first, with `torq server stop`", h)
	}
	return h.Lock(ctx)
}
