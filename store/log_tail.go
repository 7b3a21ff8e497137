package store

// maxTailEntries bounds a tail whose entries are tiny.
const maxTailEntries = 500

// LogEnd returns the position of an environment's last log entry.
func (t *Tx) LogEnd(envID string) (int64, error) {
	return get[int64](t, `SELECT COALESCE(MAX(position), 0) FROM logs WHERE environment_id = ?`, envID)
}

// LogTail is Logs for the last entries after one position and up to another: about size bytes of them.
// cut is true if that leaves earlier ones out, which are not read.
func (t *Tx) LogTail(envID string, instanceIDs []string, after, upTo int64, size int) (entries []LogEntry, cut bool, err error) {
	filter, args := ofInstances(`r.instance_id`, instanceIDs, envID, after, upTo)
	rows, err := all[struct {
		Position int64
		Size     int
	}](t, `SELECT l.position, LENGTH(l.data) AS size FROM logs l JOIN runs r ON r.id = l.run_id
		WHERE l.environment_id = ? AND l.position > ? AND l.position <= ? `+filter+` ORDER BY l.position DESC LIMIT ?`,
		append(args, maxTailEntries+1)...)
	count := 0
	for ; count < min(len(rows), maxTailEntries) && size > 0; count++ {
		size -= rows[count].Size
	}
	if count == 0 {
		return nil, false, err
	}
	entries, err = t.Logs(envID, instanceIDs, rows[count-1].Position-1, count)
	return entries, count < len(rows), err
}
