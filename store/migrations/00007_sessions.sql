-- +goose Up
-- A browser's session, or a one-time link that will start one. It acts as its token, and goes with it.
CREATE TABLE sessions (
    hash       TEXT PRIMARY KEY,
    token_hash TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_token ON sessions (token_hash);
