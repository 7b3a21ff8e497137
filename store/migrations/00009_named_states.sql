-- +goose Up
-- The newest state of each provisioner-id, and of each of its units. It outlives every environment.
CREATE TABLE named_states (
    space   TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    name    TEXT NOT NULL,
    unit    TEXT NOT NULL,
    lineage TEXT NOT NULL,
    serial  BIGINT NOT NULL,
    -- False only if it is known to hold no resources.
    in_use  BOOLEAN NOT NULL,
    backend BYTEA NOT NULL,
    data    BYTEA NOT NULL,
    PRIMARY KEY (space, name, unit)
);

-- The provisioner-ids that live environments hold.
CREATE TABLE named_state_holders (
    space          TEXT NOT NULL,
    name           TEXT NOT NULL,
    environment_id TEXT NOT NULL REFERENCES environments ON DELETE CASCADE,
    grain          TEXT NOT NULL,
    PRIMARY KEY (space, name)
);
CREATE INDEX named_state_holders_environment ON named_state_holders (environment_id);
