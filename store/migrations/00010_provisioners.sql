-- +goose Up
ALTER TABLE instances ADD COLUMN provisioned BYTEA;
