-- Portable between SQLite and PostgreSQL. Times are Unix milliseconds, and 0 is none.
-- Every BYTEA column is sealed.

-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

CREATE TABLE spaces (
    name TEXT PRIMARY KEY
);
INSERT INTO spaces (name) VALUES ('default');

CREATE TABLE snapshots (
    digest     TEXT PRIMARY KEY,
    chunks     INTEGER NOT NULL,
    created_at BIGINT NOT NULL
);

-- The chunks of an upload are written one by one, and count once their snapshot's row exists.
CREATE TABLE snapshot_chunks (
    digest TEXT NOT NULL,
    seq    INTEGER NOT NULL,
    data   BYTEA NOT NULL,
    PRIMARY KEY (digest, seq)
);

CREATE TABLE environments (
    id            TEXT PRIMARY KEY,
    space         TEXT NOT NULL REFERENCES spaces,
    name          TEXT NOT NULL,
    blueprint     TEXT NOT NULL,
    -- Empty for a launch from a file.
    repository    TEXT NOT NULL,
    -- A hash of the launch's idempotency key, if it had one.
    launch_key    TEXT NOT NULL,
    owner         TEXT NOT NULL,
    revision      INTEGER NOT NULL,
    created_at    BIGINT NOT NULL,
    latest_expiry BIGINT NOT NULL,
    shell         BYTEA,
    outputs       BYTEA,
    instructions  BYTEA,
    -- What its templates have made at random, so that it holds still.
    memory        BYTEA,
    outputs_stale BOOLEAN NOT NULL DEFAULT FALSE,
    round         TEXT NOT NULL DEFAULT '{}',
    inspection    TEXT NOT NULL DEFAULT '{}',
    -- Counts every visible change, for those who wait for one.
    sequence      BIGINT NOT NULL DEFAULT 0,
    status        TEXT NOT NULL,
    reason        TEXT NOT NULL DEFAULT '',
    expires_at    BIGINT NOT NULL,
    end_mode      TEXT NOT NULL DEFAULT '',
    cancelled     BOOLEAN NOT NULL DEFAULT FALSE,
    outputs_error TEXT NOT NULL DEFAULT '',
    end_failures  INTEGER NOT NULL DEFAULT 0,
    retry_at      BIGINT NOT NULL DEFAULT 0,
    ended_at      BIGINT NOT NULL DEFAULT 0,
    wake_at       BIGINT NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX environments_live_name ON environments (space, name) WHERE status <> 'ended';
CREATE INDEX environments_live ON environments (space, created_at, id) WHERE status <> 'ended';
CREATE INDEX environments_name ON environments (space, name, created_at);
CREATE INDEX environments_age ON environments (space, created_at, id);
CREATE INDEX environments_wake ON environments (wake_at) WHERE wake_at > 0;
CREATE INDEX environments_blueprint ON environments (space, blueprint, repository) WHERE status <> 'ended';
CREATE UNIQUE INDEX environments_launch_key ON environments (space, launch_key) WHERE launch_key <> '';

CREATE TABLE environment_labels (
    environment_id TEXT NOT NULL REFERENCES environments,
    name           TEXT NOT NULL,
    value          TEXT NOT NULL,
    PRIMARY KEY (environment_id, name)
);

CREATE TABLE revisions (
    environment_id TEXT NOT NULL REFERENCES environments,
    number         INTEGER NOT NULL,
    created_at     BIGINT NOT NULL,
    created_by     TEXT NOT NULL,
    kind           TEXT NOT NULL,
    summary        TEXT NOT NULL,
    -- True once the environment has been active at it.
    good           BOOLEAN NOT NULL DEFAULT FALSE,
    content        BYTEA NOT NULL,
    PRIMARY KEY (environment_id, number)
);

CREATE TABLE revision_snapshots (
    environment_id TEXT NOT NULL,
    revision       INTEGER NOT NULL,
    digest         TEXT NOT NULL REFERENCES snapshots,
    PRIMARY KEY (environment_id, revision, digest),
    FOREIGN KEY (environment_id, revision) REFERENCES revisions
);

CREATE TABLE instances (
    id             TEXT PRIMARY KEY,
    environment_id TEXT NOT NULL REFERENCES environments,
    -- The name spells out the groups around it, its grain, the matrix key and the Terragrunt unit.
    name           TEXT NOT NULL,
    -- The name of the matrix or nested blueprint that it is a member of.
    parent         TEXT NOT NULL,
    grain          TEXT NOT NULL,
    matrix_key     TEXT NOT NULL,
    matrix_values  TEXT NOT NULL,
    max_parallel   INTEGER NOT NULL,
    unit           TEXT NOT NULL,
    -- A grain of many units has those that its last run found.
    has_units      BOOLEAN NOT NULL DEFAULT FALSE,
    found          TEXT NOT NULL DEFAULT '[]',
    position       INTEGER NOT NULL,
    kind           TEXT NOT NULL,
    depends_on     TEXT NOT NULL,
    -- Configurations: the one to deploy, that of the last attempted apply, of the last good one, and of a dry run.
    rendered_id    TEXT NOT NULL DEFAULT '',
    attempted_id   TEXT NOT NULL DEFAULT '',
    applied_id     TEXT NOT NULL DEFAULT '',
    preview_id     TEXT NOT NULL DEFAULT '',
    -- The environment's sequence at its last good apply, and at the last change of each of its outputs.
    applied_at     BIGINT NOT NULL DEFAULT 0,
    output_changes TEXT NOT NULL DEFAULT '{}',
    past           TEXT NOT NULL,
    recovery       TEXT NOT NULL DEFAULT '{}',
    inspect        BOOLEAN NOT NULL DEFAULT FALSE,
    status         TEXT NOT NULL,
    reason         TEXT NOT NULL DEFAULT '',
    approvals      TEXT NOT NULL DEFAULT '[]',
    gated          BOOLEAN NOT NULL DEFAULT FALSE,
    keep           BOOLEAN NOT NULL DEFAULT FALSE,
    owned          BOOLEAN NOT NULL DEFAULT FALSE,
    destroy_begun  BOOLEAN NOT NULL DEFAULT FALSE,
    destroy_failed BOOLEAN NOT NULL DEFAULT FALSE,
    unaccounted    BOOLEAN NOT NULL DEFAULT FALSE,
    killed         BOOLEAN NOT NULL DEFAULT FALSE,
    state_complete BOOLEAN NOT NULL DEFAULT FALSE,
    restarts       INTEGER NOT NULL DEFAULT 0,
    gate_digest    TEXT NOT NULL DEFAULT '',
    gate_approved  BOOLEAN NOT NULL DEFAULT FALSE,
    gate_replaced  BOOLEAN NOT NULL DEFAULT FALSE,
    outputs        BYTEA,
    resources      BYTEA,
    warnings       BYTEA,
    backend        BYTEA,
    UNIQUE (environment_id, name)
);

CREATE TABLE configurations (
    id          TEXT PRIMARY KEY,
    instance_id TEXT NOT NULL REFERENCES instances,
    revision    INTEGER NOT NULL,
    agent       TEXT NOT NULL,
    selectors   TEXT NOT NULL,
    -- Where its source came from, if that was git.
    repository  TEXT NOT NULL,
    commit_hash TEXT NOT NULL,
    tools       TEXT NOT NULL,
    spec        BYTEA NOT NULL
);
CREATE INDEX configurations_revision ON configurations (instance_id, revision);

CREATE TABLE inspections (
    environment_id TEXT NOT NULL REFERENCES environments ON DELETE CASCADE,
    number         INTEGER NOT NULL,
    content        BYTEA NOT NULL,
    PRIMARY KEY (environment_id, number)
);

CREATE TABLE runs (
    id               TEXT PRIMARY KEY,
    environment_id   TEXT NOT NULL REFERENCES environments,
    instance_id      TEXT NOT NULL REFERENCES instances,
    configuration_id TEXT NOT NULL REFERENCES configurations,
    action           TEXT NOT NULL,
    agent            TEXT NOT NULL,
    queued_at        BIGINT NOT NULL,
    request_id       TEXT NOT NULL DEFAULT '',
    token            BYTEA,
    token_hash       TEXT NOT NULL DEFAULT '',
    claimed_at       BIGINT NOT NULL DEFAULT 0,
    lease_until      BIGINT NOT NULL DEFAULT 0,
    deadline         BIGINT NOT NULL DEFAULT 0,
    has_state        BOOLEAN NOT NULL DEFAULT FALSE,
    applying         BOOLEAN NOT NULL DEFAULT FALSE,
    cancel           BOOLEAN NOT NULL DEFAULT FALSE,
    step             TEXT NOT NULL DEFAULT '',
    plan_digest      TEXT NOT NULL DEFAULT '',
    -- Empty in a run that was closed without a report.
    outcome          TEXT NOT NULL DEFAULT '',
    reason           TEXT NOT NULL DEFAULT '',
    -- The number of the inspection that it only plans for, or 0.
    inspection       INTEGER NOT NULL DEFAULT 0,
    closed_at        BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX runs_inspection ON runs (environment_id, inspection) WHERE inspection > 0;
CREATE UNIQUE INDEX runs_one_open ON runs (instance_id) WHERE closed_at = 0;
CREATE INDEX runs_queue ON runs (agent, claimed_at, queued_at) WHERE closed_at = 0;
CREATE INDEX runs_token ON runs (token_hash);
CREATE INDEX runs_request ON runs (request_id);

CREATE TABLE plans (
    run_id      TEXT PRIMARY KEY REFERENCES runs,
    instance_id TEXT NOT NULL REFERENCES instances,
    seq         INTEGER NOT NULL,
    digest      TEXT NOT NULL,
    -- True of a teardown's plan, and an inspection's.
    aside       BOOLEAN NOT NULL,
    review      BYTEA NOT NULL,
    bundle      BYTEA,
    UNIQUE (instance_id, seq)
);

CREATE TABLE states (
    instance_id TEXT NOT NULL REFERENCES instances,
    version     INTEGER NOT NULL,
    run_id      TEXT NOT NULL REFERENCES runs,
    lineage     TEXT NOT NULL,
    serial      BIGINT NOT NULL,
    -- A recovery version is kept for people to look at, and never given to a run.
    recovery    BOOLEAN NOT NULL,
    created_at  BIGINT NOT NULL,
    data        BYTEA NOT NULL,
    PRIMARY KEY (instance_id, version)
);

-- The remote states that live environments hold, across all spaces.
CREATE TABLE state_claims (
    identity    TEXT PRIMARY KEY,
    lineage     TEXT NOT NULL,
    instance_id TEXT NOT NULL UNIQUE REFERENCES instances
);
CREATE INDEX state_claims_lineage ON state_claims (lineage);

CREATE TABLE logs (
    environment_id TEXT NOT NULL REFERENCES environments,
    position       BIGINT NOT NULL,
    run_id         TEXT NOT NULL REFERENCES runs,
    seq            INTEGER NOT NULL,
    at             BIGINT NOT NULL,
    stream         TEXT NOT NULL,
    data           BYTEA NOT NULL,
    PRIMARY KEY (environment_id, position),
    UNIQUE (run_id, seq)
);

CREATE TABLE events (
    environment_id TEXT NOT NULL REFERENCES environments,
    seq            BIGINT NOT NULL,
    at             BIGINT NOT NULL,
    revision       INTEGER NOT NULL,
    actor          TEXT NOT NULL,
    kind           TEXT NOT NULL,
    grain          TEXT NOT NULL,
    message        TEXT NOT NULL,
    PRIMARY KEY (environment_id, seq)
);
