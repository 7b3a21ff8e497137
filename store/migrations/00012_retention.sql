-- +goose Up
-- From pruned_at on, its logs, plans and snapshots count as gone. They are removed in pieces, while pruning is true.
ALTER TABLE environments ADD COLUMN pruned_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE environments ADD COLUMN pruning BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX environments_unpruned ON environments (ended_at) WHERE status = 'ended' AND pruned_at = 0;
CREATE INDEX environments_pruning ON environments (id) WHERE pruning;

ALTER TABLE uploads ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;
