-- A space of '*' stands for all of them.

-- +goose Up
CREATE TABLE users (
    name       TEXT PRIMARY KEY,
    email      TEXT NOT NULL,
    -- A slow hash of it.
    password   BYTEA NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE memberships (
    user_name  TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    group_name TEXT NOT NULL,
    PRIMARY KEY (user_name, group_name)
);

-- Either user_name or group_name is empty.
CREATE TABLE grants (
    user_name  TEXT NOT NULL,
    group_name TEXT NOT NULL,
    space      TEXT NOT NULL,
    role       TEXT NOT NULL,
    PRIMARY KEY (user_name, group_name, space)
);

-- A token with no role is a sign-in of the user that it names, and has that user's roles.
CREATE TABLE tokens (
    hash       TEXT PRIMARY KEY,
    name       TEXT NOT NULL,
    space      TEXT NOT NULL,
    role       TEXT NOT NULL,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE UNIQUE INDEX tokens_name ON tokens (space, name) WHERE role <> '';

-- Recent sign-ins that failed, or are being checked. The name is hashed, as it may be a misplaced password.
CREATE TABLE sign_in_attempts (
    name_hash TEXT NOT NULL,
    address   TEXT NOT NULL,
    at        BIGINT NOT NULL
);
CREATE INDEX sign_in_attempts_name ON sign_in_attempts (name_hash, at);
CREATE INDEX sign_in_attempts_address ON sign_in_attempts (address, at);
CREATE INDEX sign_in_attempts_age ON sign_in_attempts (at);

-- Where users have signed in from.
CREATE TABLE known_addresses (
    user_name TEXT NOT NULL REFERENCES users ON DELETE CASCADE,
    address   TEXT NOT NULL,
    PRIMARY KEY (user_name, address)
);

CREATE TABLE audit (
    id             TEXT PRIMARY KEY,
    -- Orders the entries of one millisecond.
    seq            INTEGER NOT NULL,
    at             BIGINT NOT NULL,
    space          TEXT NOT NULL,
    actor          TEXT NOT NULL,
    action         TEXT NOT NULL,
    target         TEXT NOT NULL,
    environment_id TEXT NOT NULL,
    detail         TEXT NOT NULL,
    -- Hides it from a later space of the same name.
    space_removed  BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX audit_age ON audit (at, seq, id);
CREATE INDEX audit_space ON audit (space, at, seq, id);

-- A space may launch from the working trees that it uploaded, and no others.
CREATE TABLE uploads (
    space  TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    digest TEXT NOT NULL REFERENCES snapshots,
    PRIMARY KEY (space, digest)
);
