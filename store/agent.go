package store

import "time"

// Agent is the record of a pool of processes with one name.
type Agent struct {
	Space, Name string
	// Labels are those that an admin gave it.
	Labels []string
	// SeenAt is zero until a process has connected.
	SeenAt time.Time
}

func (t *Tx) Agents(space string) ([]Agent, error) {
	return allRecords[Agent](t, selectAgent+`WHERE space = ? ORDER BY name`, space)
}

func (t *Tx) Agent(space, name string) (Agent, error) {
	return first(allRecords[Agent](t, selectAgent+`WHERE space = ? AND name = ?`, space, name))
}

func (t *Tx) AgentByToken(token string) (Agent, error) {
	return first(allRecords[Agent](t, selectAgent+`WHERE token_hash = ?`, hash(token)))
}

const selectAgent = `SELECT space, name, labels, seen_at FROM agents `

// SaveAgent adds an agent, or replaces its token and forgets its processes. Only a hash of the token is kept.
func (t *Tx) SaveAgent(agent Agent, token string) error {
	if err := t.exec(`DELETE FROM agent_processes WHERE space = ? AND agent = ?`, agent.Space, agent.Name); err != nil {
		return err
	}
	return t.exec(`INSERT INTO agents (space, name, token_hash, labels) VALUES (?, ?, ?, ?)
		ON CONFLICT (space, name) DO UPDATE SET token_hash = excluded.token_hash, labels = excluded.labels`,
		agent.Space, agent.Name, hash(token), agent.Labels)
}

func (t *Tx) SetAgentLabels(agent Agent) error {
	return t.exec(`UPDATE agents SET labels = ? WHERE space = ? AND name = ?`, agent.Labels, agent.Space, agent.Name)
}

// SetProcessLabels replaces the labels by which a process takes runs.
func (t *Tx) SetProcessLabels(space string, p Process) error {
	return t.exec(`UPDATE agent_processes SET labels = ? WHERE space = ? AND agent = ? AND id = ?`,
		p.Labels, space, p.Agent, p.ID)
}

// RemoveAgent removes an agent with its processes. Grains that ran on it keep its name.
func (t *Tx) RemoveAgent(space, name string) error {
	return t.exec(`DELETE FROM agents WHERE space = ? AND name = ?`, space, name)
}

// Process is one member of an agent's pool.
type Process struct {
	Agent, ID, Version string
	Labels             []string
	MaxRuns            int
	Draining           bool
	SeenAt             time.Time
	// Unconfined is the reason why its runs have no sandbox, or empty.
	Unconfined string
	// Runs counts those that it holds. It is not saved.
	Runs int
}

// Processes lists the processes of a space's agents that were seen after a time.
func (t *Tx) Processes(space string, seenAfter time.Time) ([]Process, error) {
	return allRecords[Process](t, selectProcess+`WHERE space = ? AND seen_at > ? ORDER BY agent, id`, space, seenAfter)
}

// Process returns a process, however long ago it was seen.
func (t *Tx) Process(space, agent, id string) (Process, error) {
	return first(allRecords[Process](t, selectProcess+`WHERE space = ? AND agent = ? AND id = ?`, space, agent, id))
}

const selectProcess = `SELECT agent, id, version, labels, max_runs, draining, seen_at, unconfined, (SELECT COUNT(*) FROM runs r
	WHERE r.closed_at = 0 AND r.claimed_at > 0 AND r.agent = p.agent AND r.space = p.space AND r.process = p.id) AS runs
	FROM agent_processes p `

// SaveProcess records that a process was seen. Draining is never cleared, since an older announcement may arrive late.
func (t *Tx) SaveProcess(space string, p Process) error {
	if err := t.exec(`UPDATE agents SET seen_at = ? WHERE space = ? AND name = ?`, p.SeenAt, space, p.Agent); err != nil {
		return err
	}
	return t.exec(`INSERT INTO agent_processes (space, agent, id, labels, max_runs, version, draining, seen_at, unconfined)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (space, agent, id) DO UPDATE
		SET labels = excluded.labels, draining = agent_processes.draining OR excluded.draining, seen_at = excluded.seen_at`,
		space, p.Agent, p.ID, p.Labels, p.MaxRuns, p.Version, p.Draining, p.SeenAt, p.Unconfined)
}

// RemoveProcesses removes one of an agent's processes by id, and any others that were last seen before seenBefore.
func (t *Tx) RemoveProcesses(space, agent, id string, seenBefore time.Time) error {
	return t.exec(`DELETE FROM agent_processes WHERE space = ? AND agent = ? AND (id = ? OR seen_at < ?)`,
		space, agent, id, seenBefore)
}
