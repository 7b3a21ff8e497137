-- +goose Up
-- The first sequence of its environment that has the last change to the instance, its open run or its tools.
ALTER TABLE instances ADD COLUMN changed_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX instances_changed ON instances (environment_id, changed_at);
