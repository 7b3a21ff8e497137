-- +goose Up
ALTER TABLE runs ADD COLUMN steps TEXT NOT NULL DEFAULT '[]';
CREATE INDEX runs_instance ON runs (instance_id, queued_at);
CREATE INDEX environments_owner ON environments (space, owner, created_at, id);
CREATE INDEX instances_at_gate ON instances (environment_id) WHERE status = 'awaiting_approval';
