-- +goose Up
CREATE TABLE parameters (
    -- A space's name, or * for the account, whose parameters have no space.
    scope       TEXT NOT NULL,
    space       TEXT REFERENCES spaces ON DELETE CASCADE,
    name        TEXT NOT NULL,
    value       BYTEA NOT NULL,
    sensitive   BOOLEAN NOT NULL,
    description TEXT NOT NULL,
    updated_at  BIGINT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE credentials (
    space   TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    name    TEXT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (space, name)
);

-- The parameters and credentials that an environment has read since its launch.
CREATE TABLE readings (
    environment_id TEXT PRIMARY KEY REFERENCES environments ON DELETE CASCADE,
    content        BYTEA NOT NULL
);
