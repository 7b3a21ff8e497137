package store

import (
	"errors"
	"time"
)

// Queue is the runs that wait for the same agents.
type Queue struct {
	Space string
	Placement
	// Pinned is true if the runs must go to the agent that their grains ran on before.
	Pinned bool
}

// queued must match the condition of the partial index runs_queue.
const queued = ` closed_at = 0 AND claimed_at = 0 `

// NextRun returns the oldest run that waits for this agent or for any, among the queues that takes accepts. An empty
// space means all spaces. It reads only the head of each queue, so long queues cost nothing extra.
func (t *Tx) NextRun(space, agent string, takes func(Queue) (bool, error)) (Run, error) {
	var oldest queueHead
	for _, awaited := range []string{agent, ""} {
		head, err := first(allRecords[queueHead](t, selectHead(`space >= ?`), awaited, space))
		for ; err == nil && (space == "" || head.Space == space); head, err = t.headAfter(head.Queue) {
			if oldest.ID != "" && !head.before(oldest) {
				continue
			}
			if taken, err := takes(head.Queue); err != nil {
				return Run{}, err
			} else if taken {
				oldest = head
			}
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return Run{}, err
		}
	}
	if oldest.ID == "" {
		return Run{}, ErrNotFound
	} else if t.concurrent {
		// If every run's environment is locked, fall through and wait for the oldest.
		if run, err := t.firstUnlocked(oldest.Queue); !errors.Is(err, ErrNotFound) {
			return run, err
		}
	}
	return t.Run(oldest.ID)
}

// firstUnlocked skips the runs whose environments are locked, so that claims do not wait for each other. A transaction
// that has already locked an environment looks only at that one.
func (t *Tx) firstUnlocked(queue Queue) (Run, error) {
	where := queued + `AND r.agent = ? AND r.space = ? AND selectors = ? AND pinned = ?`
	args := []any{queue.Agent, queue.Space, queue.Selectors, queue.Pinned}
	if t.locked != "" {
		where, args = where+` AND e.id = ?`, append(args, t.locked)
	}
	id, err := get[string](t, `SELECT r.id FROM runs r JOIN environments e ON e.id = r.environment_id WHERE`+where+`
		ORDER BY queued_at, position LIMIT 1 FOR NO KEY UPDATE OF e SKIP LOCKED`, args...)
	if err != nil {
		return Run{}, err
	}
	// Another claim may have committed just before we got the lock, which only a new statement sees. The sum keeps
	// PostgreSQL from scanning the whole queue's index.
	run, err := get[Run](t, selectRun+`WHERE r.id = ? AND r.closed_at + r.claimed_at = 0`, id)
	if errors.Is(err, ErrNotFound) {
		return run, errRetry
	} else if err == nil {
		t.locked = run.EnvironmentID
	}
	return run, err
}

// queueHead is the first run of a queue.
type queueHead struct {
	Queue
	ID       string
	QueuedAt millis
	Position int
}

func (h queueHead) before(other queueHead) bool {
	return h.QueuedAt < other.QueuedAt || h.QueuedAt == other.QueuedAt && h.Position < other.Position
}

func selectHead(where string) string {
	return `SELECT * FROM (SELECT id, space, agent, selectors, pinned, queued_at, position FROM runs
		WHERE` + queued + `AND agent = ? AND ` + where + ` ORDER BY space, selectors, pinned, queued_at, position LIMIT 1) head`
}

// headAfter returns the head of an agent's next queue. It compares column by column, since SQLite would answer a row
// comparison by scanning the whole previous queue.
func (t *Tx) headAfter(last Queue) (queueHead, error) {
	return first(allRecords[queueHead](t, selectHead(`space = ? AND selectors = ? AND pinned > ?`)+` UNION ALL `+
		selectHead(`space = ? AND selectors > ?`)+` UNION ALL `+selectHead(`space > ?`)+` ORDER BY space, selectors, pinned LIMIT 1`,
		last.Agent, last.Space, last.Selectors, last.Pinned, last.Agent, last.Space, last.Selectors, last.Agent, last.Space))
}

// Wait is a queue, with the reason why no agent takes some of its runs.
type Wait struct {
	Queue
	Obstacle string
}

// Waits covers the runs that an environment's last event queued, or all queued runs if envID is empty.
func (t *Tx) Waits(envID string) ([]Wait, error) {
	where, args := inEnvironment(envID)
	return allRecords[Wait](t, `SELECT DISTINCT space, agent, selectors, pinned, obstacle FROM runs WHERE`+where, args...)
}

// SetObstacle records why a queue's runs wait, for the runs that Waits covers, and returns the environments that this
// changes. With an envID it must directly follow Save, which has already set changed_at.
func (t *Tx) SetObstacle(envID string, wait Wait) ([]string, error) {
	where, args := inEnvironment(envID)
	where = ` WHERE agent = ? AND space = ? AND selectors = ? AND pinned = ? AND obstacle <> ? AND` + where
	args = append([]any{wait.Agent, wait.Space, wait.Selectors, wait.Pinned, wait.Obstacle}, args...)
	if envID == "" {
		if err := t.exec(`UPDATE instances SET `+setChangedAt+` WHERE id IN (SELECT instance_id FROM runs`+where+`)`, args...); err != nil {
			return nil, err
		}
	}
	return all[string](t, `UPDATE runs SET obstacle = ?`+where+` RETURNING environment_id`, append([]any{wait.Obstacle}, args...)...)
}

// inEnvironment picks all queued runs, or those of the instances that one environment's last event changed.
func inEnvironment(envID string) (where string, args []any) {
	if envID == "" {
		return queued, nil
	}
	return ` id IN (SELECT r.id FROM instances i JOIN ` + openRun + `
		WHERE i.environment_id = ? AND i.changed_at >= (SELECT sequence FROM environments WHERE id = ?) AND r.claimed_at = 0)`,
		[]any{envID, envID}
}

// RunCounts counts the open runs, except those whose lease has expired.
type RunCounts struct {
	Queued int
	// Here counts those that one process holds, and Elsewhere those that all others do.
	Here, Elsewhere int
}

// CountRuns counts the open runs, as seen from one process of an agent.
func (t *Tx) CountRuns(agent, process string, now time.Time) (RunCounts, error) {
	return get[RunCounts](t, `SELECT COUNT(*) FILTER (WHERE claimed_at = 0) AS queued,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND agent = ? AND process = ?) AS here,
		COUNT(*) FILTER (WHERE claimed_at > 0 AND (agent <> ? OR process <> ?)) AS elsewhere
		FROM runs WHERE closed_at = 0 AND (claimed_at = 0 OR lease_until > ?)`, agent, process, agent, process, now)
}

// Backlog is the length of a queue.
type Backlog struct {
	Queue
	Runs int
}

// Backlogs counts the runs that wait in each of a space's queues.
func (t *Tx) Backlogs(space string) ([]Backlog, error) {
	return allRecords[Backlog](t, `SELECT space, agent, selectors, pinned, COUNT(*) AS runs FROM runs
		WHERE`+queued+`AND space = ? GROUP BY agent, space, selectors, pinned`, space)
}

// CountHeld counts the runs that the agents of this name hold, in all spaces.
func (t *Tx) CountHeld(agent string) (int, error) {
	return get[int](t, `SELECT COUNT(*) FROM runs WHERE closed_at = 0 AND claimed_at > 0 AND agent = ?`, agent)
}

// OldestClaim is when the oldest open run was taken. It is zero if no agent holds one.
func (t *Tx) OldestClaim() (time.Time, error) {
	at, err := get[millis](t, `SELECT COALESCE(MIN(claimed_at), 0) FROM runs WHERE closed_at = 0 AND claimed_at > 0`)
	return at.time(), err
}
