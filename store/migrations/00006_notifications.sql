-- +goose Up
CREATE TABLE webhooks (
    id           TEXT PRIMARY KEY,
    space        TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    format       TEXT NOT NULL,
    -- An empty list is every event.
    events       TEXT NOT NULL,
    -- The URL and the secret.
    target       BYTEA NOT NULL,
    delivered_at BIGINT NOT NULL DEFAULT 0,
    last_error   TEXT NOT NULL DEFAULT '',
    UNIQUE (space, name)
);

-- When to say that an environment expires soon. The row goes once that is said.
CREATE TABLE expiry_warnings (
    environment_id TEXT PRIMARY KEY REFERENCES environments ON DELETE CASCADE,
    due_at         BIGINT NOT NULL
);
CREATE INDEX expiry_warnings_due ON expiry_warnings (due_at);
