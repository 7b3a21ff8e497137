-- +goose Up
-- The first sequence of its environment that has the last change to the instance, its open run or its tools.
ALTER TABLE instances ADD COLUMN changed_at BIGINT NOT NULL DEFAULT 0;
CREATE INDEX instances_changed ON instances (environment_id, changed_at);

CREATE INDEX blueprints_order ON blueprints (repository_id, (name || '/'));

-- How many a version has, or -1 if only its data can tell.
ALTER TABLE states ADD COLUMN resources INTEGER NOT NULL DEFAULT -1;
