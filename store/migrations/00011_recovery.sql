-- +goose Up
-- True of a recovery version while it knows resources that no other state of its grain has known.
ALTER TABLE states ADD COLUMN strays BOOLEAN NOT NULL DEFAULT FALSE;
-- True of a run that was given up on, once its agent has delivered its last state after all.
ALTER TABLE runs ADD COLUMN reported_late BOOLEAN NOT NULL DEFAULT FALSE;
