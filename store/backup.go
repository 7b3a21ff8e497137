package store

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"time"
)

// A backup is gzipped JSON, a value on each line: a backupHeader, and then sections. A table's section is followed by
// its rows, each an array in which sealed values are still sealed, in base64. The last section is the end.
const backupFormat = 1

type backupHeader struct {
	Format  int       `json:"torq_backup"`
	TakenAt time.Time `json:"taken_at"`
	schemaAndKey
}

// section is a table, a job or the end.
type section struct {
	Table   string      `json:"table,omitempty"`
	Columns []column    `json:"columns,omitempty"`
	Job     *pendingJob `json:"job,omitempty"`
	End     bool        `json:"end,omitempty"`
}

// pendingJob is background work that is not done, such as a webhook's delivery. River's own tables differ by database.
type pendingJob struct {
	Kind      string          `json:"kind"`
	Queue     string          `json:"queue"`
	Args      json.RawMessage `json:"args"`
	TriesLeft int             `json:"tries_left"`
}

// Backup describes a backup that was written or restored.
type Backup struct {
	// Database names the one that it was taken from, or restored to.
	Database string
	TakenAt  time.Time
	KeyCheck KeyCheck
	// Live lists the environments that have not ended, and Busy names those that had a run queued or running. Only
	// Restore sets them.
	Live []LiveEnvironment
	Busy []string
}

// ErrEmpty reports a database that no server has used.
var ErrEmpty = errors.New("there are no records; check TORQ_HOME and TORQ_DATABASE_URL")

// WriteBackup writes a consistent snapshot of a database, even while servers use it. It needs no key and runs no
// migration, so a newer torq can back up an older one's database.
func WriteBackup(ctx context.Context, address string, to io.Writer) (backup Backup, err error) {
	if seal, err := ReadKeyCheck(ctx, address); err != nil {
		return backup, err
	} else if seal == nil {
		return backup, ErrEmpty
	}
	// Most of a backup is encrypted, so compression only saves what base64 added.
	zipped, _ := gzip.NewWriterLevel(to, gzip.BestSpeed)
	err = withRawStore(address, "back up", func(s *Store) error {
		return s.Read(ctx, func(t *Tx) error {
			found, err := s.readSchemaAndKey(t)
			if err != nil {
				return err
			}
			backup = Backup{Database: s.name, TakenAt: time.Now().UTC().Truncate(time.Second), KeyCheck: found.KeyCheck}
			lines := json.NewEncoder(zipped)
			if err := lines.Encode(backupHeader{backupFormat, backup.TakenAt, found}); err != nil {
				return err
			}
			return s.dump(ctx, t, lines)
		})
	})
	if err != nil {
		return backup, err
	}
	return backup, zipped.Close()
}

func (s *Store) dump(ctx context.Context, t *Tx, lines *json.Encoder) error {
	present, err := s.existingTables(t)
	if err != nil {
		return err
	}
	for _, table := range tables {
		if !slices.Contains(present, table.name) {
			continue
		}
		err := t.eachRow(ctx, `SELECT * FROM `+table.name, nil,
			func(columns []column) error { return lines.Encode(section{Table: table.name, Columns: columns}) },
			func(row []any) error { return lines.Encode(row) })
		if err != nil {
			return err
		}
	}
	jobs, err := s.pendingJobs(t)
	for i := 0; i < len(jobs) && err == nil; i++ {
		err = lines.Encode(section{Job: &jobs[i]})
	}
	if err != nil {
		return err
	}
	return lines.Encode(section{End: true})
}

func (s *Store) pendingJobs(t *Tx) ([]pendingJob, error) {
	args := `json(args)`
	if s.postgres != nil {
		args = `CAST(args AS TEXT)`
	}
	rows, err := all[struct {
		Kind, Queue, Args string
		Tries             int
	}](t, `SELECT kind, queue, `+args+` AS args, max_attempts - attempt AS tries FROM river_job WHERE finalized_at IS NULL ORDER BY id`)
	jobs := make([]pendingJob, len(rows))
	for i, row := range rows {
		jobs[i] = pendingJob{row.Kind, row.Queue, json.RawMessage(row.Args), max(row.Tries, 1)}
	}
	return jobs, err
}
