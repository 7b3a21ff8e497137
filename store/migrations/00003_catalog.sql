-- +goose Up
CREATE TABLE repositories (
    id          TEXT PRIMARY KEY,
    space       TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    name        TEXT NOT NULL,
    url         TEXT NOT NULL,
    -- The branch that was asked for, which may be none, and the one that the last good sync followed.
    branch      TEXT NOT NULL,
    head_branch TEXT NOT NULL,
    head_commit TEXT NOT NULL,
    snapshot    TEXT NOT NULL REFERENCES snapshots,
    synced_at   BIGINT NOT NULL,
    sync_error  TEXT NOT NULL,
    secrets     BYTEA NOT NULL,
    UNIQUE (space, name)
);

CREATE TABLE blueprints (
    repository_id TEXT NOT NULL REFERENCES repositories ON DELETE CASCADE,
    name          TEXT NOT NULL,
    path          TEXT NOT NULL,
    text          BYTEA NOT NULL,
    PRIMARY KEY (repository_id, name)
);

-- A policy outlives its file, which may be missing for a commit or two.
CREATE TABLE blueprint_policies (
    repository_id    TEXT NOT NULL REFERENCES repositories ON DELETE CASCADE,
    name             TEXT NOT NULL,
    published        BOOLEAN,
    default_duration BIGINT NOT NULL,
    max_duration     BIGINT NOT NULL,
    max_environments INTEGER NOT NULL,
    PRIMARY KEY (repository_id, name)
);

-- The commits that have been packed, by the mirror that they came from.
CREATE TABLE commit_snapshots (
    mirror  TEXT NOT NULL,
    hash    TEXT NOT NULL,
    digest  TEXT NOT NULL REFERENCES snapshots,
    used_at BIGINT NOT NULL,
    PRIMARY KEY (mirror, hash)
);
CREATE INDEX commit_snapshots_digest ON commit_snapshots (digest);
CREATE INDEX revision_snapshots_digest ON revision_snapshots (digest);
