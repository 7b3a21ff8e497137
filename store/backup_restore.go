package store

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/riverqueue/river"
)

const rowsPerInsert, bytesPerInsert = 100, 1 << 20

// Restore loads a backup into an empty database that no server is using, in one transaction. It loads at the backup's
// schema version, and then migrates to the newest.
func Restore(ctx context.Context, address string, key []byte, file io.Reader) (backup Backup, err error) {
	r, err := openBackup(file)
	if err != nil {
		return backup, err
	} else if !r.KeyCheck.Matches(key) {
		return backup, errWrongKey
	}
	err = withExclusiveStore(ctx, address, "restore to", key, func(s *Store) error {
		backup = Backup{Database: s.name, TakenAt: r.TakenAt, KeyCheck: r.KeyCheck}
		if err := s.checkSchema(r.Schema); err != nil {
			return fmt.Errorf("the backup cannot be read: %w", err)
		} else if err := s.Read(ctx, func(t *Tx) error { return s.checkEmpty(t, 0, r.Schema) }); err != nil {
			return err
		} else if err := s.migrate(ctx, r.Schema); err != nil {
			return classify(err)
		} else if err := s.writeOffline(ctx, func(t *Tx) error { return s.load(ctx, t, r) }); err != nil {
			return err
		}
		// The data is committed, so finish even if the caller cancels.
		ctx := context.WithoutCancel(ctx)
		if err := s.prepare(ctx); err != nil {
			return fmt.Errorf("the backup is loaded, but its schema could not be brought up to date, "+
				"which a server will try again: %w", err)
		}
		return s.Write(ctx, func(t *Tx) error { return t.noteRestore(&backup, s.Now()) })
	})
	return backup, err
}

// checkEmpty accepts empty tables at a schema from oldest to newest, which a failed restore may have left.
func (s *Store) checkEmpty(t *Tx, oldest, newest int64) error {
	found, err := s.readSchemaAndKey(t)
	if err != nil || found.KeyCheck == nil && oldest <= found.Schema && found.Schema <= newest {
		return err
	}
	problem, advice := "it holds records, which a restore never replaces", "name a new, empty database in TORQ_DATABASE_URL"
	if found.KeyCheck == nil {
		problem = "it has the tables of another version"
	}
	if s.postgres == nil {
		advice = "move it away, with any -wal and -shm file beside it, or set TORQ_HOME to another folder"
	}
	return fmt.Errorf("%s; %s", problem, advice)
}

func (s *Store) load(ctx context.Context, t *Tx, r *backupReader) error {
	if err := s.checkEmpty(t, r.Schema, r.Schema); err != nil {
		return err
	}
	jobs, err := s.NewJobs(&river.Config{})
	if err != nil {
		return err
	}
	rows := &inserter{t: t}
	return r.read(func(next section) error {
		if err := rows.flush(); err != nil {
			return err
		}
		rows.into = next
		switch {
		case next.Job != nil:
			_, err := jobs.InsertTx(t.ctx, t.tx.Tx, jobArgs{next.Job}, &river.InsertOpts{Queue: next.Job.Queue, MaxAttempts: next.Job.TriesLeft})
			return classify(err)
		case next.End:
			return nil
		case !isTable(next.Table):
			return brokenBackup(fmt.Errorf("%q is no table of torq", next.Table))
		}
		// A migration may have added rows, which the backup has too.
		return t.exec(`DELETE FROM ` + next.Table)
	}, func(row []any) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return rows.add(row)
	})
}

type jobArgs struct{ job *pendingJob }

func (a jobArgs) Kind() string                 { return a.job.Kind }
func (a jobArgs) MarshalJSON() ([]byte, error) { return a.job.Args, nil }

// inserter batches rows into multi-row INSERT statements.
type inserter struct {
	t           *Tx
	into        section
	values      []any
	rows, bytes int
}

func (in *inserter) add(row []any) error {
	for _, value := range row {
		if sealed, ok := value.([]byte); ok {
			in.bytes += len(sealed)
		}
	}
	in.values = append(in.values, row...)
	in.rows++
	if in.rows < rowsPerInsert && in.bytes < bytesPerInsert {
		return nil
	}
	return in.flush()
}

func (in *inserter) flush() error {
	if in.rows == 0 {
		return nil
	}
	names := make([]string, len(in.into.Columns))
	for i, column := range in.into.Columns {
		names[i] = `"` + column.Name + `"`
	}
	columns, row := strings.Join(names, ", "), `(`+placeholders(len(names))+`)`
	err := in.t.exec(`INSERT INTO `+in.into.Table+` (`+columns+`) VALUES `+row+strings.Repeat(", "+row, in.rows-1), in.values...)
	in.values, in.rows, in.bytes = nil, 0, 0
	if err != nil {
		return fmt.Errorf("load %s: %w", in.into.Table, err)
	}
	return nil
}

func (t *Tx) noteRestore(backup *Backup, now time.Time) (err error) {
	if backup.Live, err = t.LiveEnvironments(); err != nil {
		return err
	}
	backup.Busy, err = all[string](t, `SELECT name FROM environments WHERE id IN
		(SELECT environment_id FROM runs WHERE closed_at = 0 AND inspection = 0) ORDER BY created_at`)
	if err != nil {
		return err
	}
	return t.Audit(AuditEntry{
		At: now, Space: Account, Action: "backup_restored",
		Detail: "from a backup of " + backup.TakenAt.Format("2006-01-02 15:04:05 MST"),
	})
}
