-- +goose Up
CREATE INDEX instances_order ON instances (environment_id, position);
