package store

import (
	"math"
	"time"

	"github.com/torq-env/torq/grain"
)

type LogEntry struct {
	// Position orders the entries of one environment.
	Position int64
	At       time.Time
	Grain    string
	Stream   grain.Stream
	Text     string
}

// AppendLog stores the chunks that it does not have yet.
func (t *Tx) AppendLog(run Run, chunks []grain.LogChunk, now time.Time) error {
	for _, chunk := range chunks {
		err := t.exec(`INSERT INTO logs (environment_id, position, run_id, seq, at, stream, data)
			VALUES (?, (SELECT COALESCE(MAX(position), 0) + 1 FROM logs WHERE environment_id = ?), ?, ?, ?, ?, ?)
			ON CONFLICT (run_id, seq) DO NOTHING`,
			run.EnvironmentID, run.EnvironmentID, run.ID, chunk.Seq, now, chunk.Stream,
			t.seal(numberedPlace("logs.data", run.ID, chunk.Seq), []byte(chunk.Text)))
		if err != nil {
			return err
		}
	}
	return nil
}

// Logs returns up to limit entries after a position. With no instanceIDs, it covers all instances.
func (t *Tx) Logs(envID string, instanceIDs []string, after int64, limit int) ([]LogEntry, error) {
	filter, args := ofInstances(`i.id`, instanceIDs, envID, after)
	rows, err := allRecords[struct {
		LogEntry
		RunID string
		Seq   int
		Data  []byte
	}](t, `SELECT l.position, l.at, i.name AS grain, l.stream, l.run_id, l.seq, l.data FROM logs l
		JOIN runs r ON r.id = l.run_id JOIN instances i ON i.id = r.instance_id
		WHERE l.environment_id = ? AND l.position > ? `+filter+` ORDER BY l.position LIMIT ?`, append(args, limit)...)
	if err != nil {
		return nil, err
	}
	entries := make([]LogEntry, len(rows))
	for i, row := range rows {
		text, err := t.unseal(numberedPlace("logs.data", row.RunID, row.Seq), row.Data)
		if err != nil {
			return nil, err
		}
		entries[i] = row.LogEntry
		entries[i].Text = string(text)
	}
	return entries, nil
}

// ofInstances returns the condition that column is one of ids, or "" for no ids, and args with the ids appended.
func ofInstances(column string, ids []string, args ...any) (string, []any) {
	if len(ids) == 0 {
		return "", args
	}
	return `AND ` + column + ` IN (` + placeholders(len(ids)) + `)`, appendStrings(args, ids)
}

// maxTailEntries bounds a tail whose entries are tiny.
const maxTailEntries = 500

// LogEnd returns the position of an environment's last log entry.
func (t *Tx) LogEnd(envID string) (int64, error) {
	return get[int64](t, `SELECT COALESCE(MAX(position), 0) FROM logs WHERE environment_id = ?`, envID)
}

// LogTail returns about size bytes of the last entries in the range (after, upTo]. cut is true if it left earlier ones
// out.
func (t *Tx) LogTail(envID string, instanceIDs []string, after, upTo int64, size int) (entries []LogEntry, cut bool, err error) {
	rows, count, err := t.measureLogs(envID, instanceIDs, after, upTo, `DESC`, maxTailEntries, size)
	if count == 0 {
		return nil, false, err
	}
	entries, err = t.Logs(envID, instanceIDs, rows[count-1].Position-1, count)
	return entries, count < len(rows), err
}

// LogPage is Logs, but ends early at about size bytes.
func (t *Tx) LogPage(envID string, instanceIDs []string, after int64, limit, size int) ([]LogEntry, error) {
	_, count, err := t.measureLogs(envID, instanceIDs, after, math.MaxInt64, `ASC`, limit, size)
	if count == 0 {
		return []LogEntry{}, err
	}
	return t.Logs(envID, instanceIDs, after, count)
}

type logSize struct {
	Position int64
	Size     int
}

// measureLogs lists the sizes of up to limit+1 entries. count is how many of them reach limit or size.
func (t *Tx) measureLogs(
	envID string, instanceIDs []string, after, upTo int64, order string, limit, size int,
) (rows []logSize, count int, err error) {
	filter, args := ofInstances(`r.instance_id`, instanceIDs, envID, after, upTo)
	rows, err = all[logSize](t, `SELECT l.position, LENGTH(l.data) AS size FROM logs l JOIN runs r ON r.id = l.run_id
		WHERE l.environment_id = ? AND l.position > ? AND l.position <= ? `+filter+` ORDER BY l.position `+order+` LIMIT ?`,
		append(args, limit+1)...)
	for ; count < min(len(rows), limit) && size > 0; count++ {
		size -= rows[count].Size
	}
	return rows, count, err
}
