-- +goose Up
-- A thing's version is the number of its edits.
CREATE INDEX audit_edits ON audit (space, action, target);

-- An id is never given again, so a later user of the same name has nothing of this one's.
ALTER TABLE users ADD COLUMN id TEXT NOT NULL DEFAULT '';
UPDATE users SET id = 'user:' || name || ':' || created_at;
CREATE UNIQUE INDEX users_id ON users (id);

-- A user's id, or token: and a token's name. It is empty where the owner was removed, and the admins have taken over.
ALTER TABLE environments ADD COLUMN owner_id TEXT NOT NULL DEFAULT '';
UPDATE environments SET owner_id = COALESCE(
    (SELECT id FROM users WHERE users.name = environments.owner AND users.created_at <= environments.created_at),
    'token:' || owner);
UPDATE environments SET owner_id = '' WHERE owner_id = 'token:' || owner AND EXISTS (SELECT 1 FROM audit
    WHERE audit.space = '*' AND action = 'user_removed' AND target = environments.owner AND audit.at >= environments.created_at);
CREATE INDEX environments_owner_id ON environments (space, owner_id) WHERE status <> 'ended';
CREATE INDEX environments_of_blueprint ON environments (space, blueprint, repository);

-- The user who made it, or who made the token that did.
ALTER TABLE tokens ADD COLUMN maker_id TEXT NOT NULL DEFAULT '';
UPDATE tokens SET maker_id = COALESCE(
    (SELECT id FROM users WHERE users.name = tokens.created_by AND users.created_at <= tokens.created_at), '') WHERE role <> '';

-- Zero is no limit. The duration is in nanoseconds.
ALTER TABLE spaces ADD COLUMN max_duration BIGINT NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN max_environments INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spaces ADD COLUMN max_per_owner INTEGER NOT NULL DEFAULT 0;

-- Why it does not confine its runs. Empty if it does.
ALTER TABLE agent_processes ADD COLUMN unconfined TEXT NOT NULL DEFAULT '';

ALTER TABLE repositories ADD COLUMN sync_failed_at BIGINT NOT NULL DEFAULT 0;
