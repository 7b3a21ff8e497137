package servercmd

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/torq-env/torq/cmd/torq/internal/cli"
	"github.com/torq-env/torq/cmd/torq/internal/home"
	"github.com/torq-env/torq/cmd/torq/internal/view"
	"github.com/torq-env/torq/store"
)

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
	h, address, err := cli.FindRecords()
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
	release, err := occupy(ctx, h)
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // exiting releases it too
	backup, err := store.Restore(ctx, address, key.Bytes, file)
	if err != nil {
		return err
	}
	if _, err := os.Stat(h.Database()); err == nil && store.IsPostgres(address) {
		view.Warning(a.Stderr, "move "+h.Database()+" away: a command run without TORQ_DATABASE_URL would start a server on it, and that would end these environments too")
	}
	report := reportRestore(backupReport{path, backup.Database, backup.TakenAt, key.Origin}, backup)
	return cli.Show(a, report, report.describe)
}

func reportRestore(of backupReport, backup store.Backup) restoreReport {
	report := restoreReport{of, []string{}, append([]string{}, backup.Busy...), []string{}}
	for _, env := range backup.Live {
		if report.Live = append(report.Live, env.Name); !env.ExpiresAt.IsZero() && env.ExpiresAt.Before(time.Now()) {
			report.Overdue = append(report.Overdue, env.Name)
		}
	}
	return report
}

func (r restoreReport) describe(w io.Writer) {
	fmt.Fprintf(w, "Restored %s to %s, as of %s.\n", view.Count(len(r.Live), "live environment"), view.Plain(r.Database), view.Moment(r.TakenAt, time.Now()))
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

// occupy keeps servers out of the folder.
func occupy(ctx context.Context, h home.Home) (release func() error, err error) {
	if err := h.Create(); err != nil {
		return nil, err
	} else if alive, _ := h.InUse(); alive {
		return nil, fmt.Errorf("a server is using %s; stop it first, with `torq server stop`", h)
	}
	return h.Occupy(ctx)
}
