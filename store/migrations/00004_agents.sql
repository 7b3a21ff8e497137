-- +goose Up
CREATE TABLE agents (
    space      TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    name       TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    -- Those that its token may claim. With none, it may claim any.
    labels     TEXT NOT NULL,
    seen_at    BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (space, name)
);

CREATE TABLE agent_processes (
    space    TEXT NOT NULL,
    agent    TEXT NOT NULL,
    id       TEXT NOT NULL,
    labels   TEXT NOT NULL,
    max_runs INTEGER NOT NULL,
    version  TEXT NOT NULL,
    draining BOOLEAN NOT NULL,
    seen_at  BIGINT NOT NULL,
    PRIMARY KEY (space, agent, id),
    FOREIGN KEY (space, agent) REFERENCES agents ON DELETE CASCADE
);

-- The agent that took its last run. It is a name and no reference, since it outlasts a forced removal.
ALTER TABLE instances ADD COLUMN agent TEXT NOT NULL DEFAULT '';
UPDATE instances SET agent = 'local' WHERE id IN (SELECT instance_id FROM runs WHERE claimed_at > 0);

-- A run's agent is the one that it waits for, or empty for any, and after the claim the one that took it.
ALTER TABLE runs ADD COLUMN space TEXT NOT NULL DEFAULT 'default';
ALTER TABLE runs ADD COLUMN selectors TEXT NOT NULL DEFAULT '[]';
ALTER TABLE runs ADD COLUMN pinned BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN position INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN process TEXT NOT NULL DEFAULT '';
-- Why no agent takes it. Empty while one is about to.
ALTER TABLE runs ADD COLUMN obstacle TEXT NOT NULL DEFAULT '';
DROP INDEX runs_queue;
CREATE INDEX runs_queue ON runs (agent, space, selectors, pinned, queued_at, position) WHERE closed_at = 0 AND claimed_at = 0;
CREATE INDEX runs_held ON runs (agent, space, process) WHERE closed_at = 0 AND claimed_at > 0;
