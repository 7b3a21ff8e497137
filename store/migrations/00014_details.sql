-- +goose Up
-- Empty until it is renamed. Its templates go on reading this name, so no other launch may take it.
ALTER TABLE environments ADD COLUMN first_name TEXT NOT NULL DEFAULT '';
CREATE INDEX environments_first_name ON environments (space, first_name) WHERE status <> 'ended' AND first_name <> '';

ALTER TABLE environments ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
ALTER TABLE blueprint_policies ADD COLUMN listing TEXT NOT NULL DEFAULT '{}';
ALTER TABLE spaces ADD COLUMN annotations TEXT NOT NULL DEFAULT '{}';
