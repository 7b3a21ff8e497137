-- +goose Up
-- The remote code that its runs use, and the outputs of other units that its last apply read.
ALTER TABLE configurations ADD COLUMN code BYTEA;
ALTER TABLE configurations ADD COLUMN dependencies BYTEA;

-- What its applies had and gave beyond the state, and the files that they left in the working tree.
ALTER TABLE instances ADD COLUMN applies BYTEA;
ALTER TABLE instances ADD COLUMN files BYTEA;

-- The options that the last request to end it gave for Terraform.
ALTER TABLE environments ADD COLUMN end_options BYTEA;

CREATE INDEX states_lineage ON states (lineage);

-- The resources that live environments hold, across all spaces. An id is a digest.
CREATE TABLE held_resources (
    id           TEXT NOT NULL,
    instance_id  TEXT NOT NULL REFERENCES instances,
    -- Empty, unless the resource was somebody else's first. It then says whose.
    first_holder TEXT NOT NULL,
    PRIMARY KEY (instance_id, id)
);
CREATE INDEX held_resources_id ON held_resources (id);

-- The resources of the states that no environment owns, or that outlive theirs, as torq last read them.
CREATE TABLE foreign_resources (
    id       TEXT NOT NULL,
    lineage  TEXT NOT NULL,
    identity TEXT NOT NULL,
    space    TEXT NOT NULL REFERENCES spaces ON DELETE CASCADE,
    holder   TEXT NOT NULL,
    PRIMARY KEY (lineage, id)
);
CREATE INDEX foreign_resources_id ON foreign_resources (id);
CREATE INDEX foreign_resources_identity ON foreign_resources (identity);

-- False while the resources of a state that is older than this table have yet to be read into held_resources.
ALTER TABLE instances ADD COLUMN resources_held BOOLEAN NOT NULL DEFAULT TRUE;
UPDATE instances SET resources_held = FALSE
    WHERE owned AND status <> 'destroyed' AND environment_id IN (SELECT id FROM environments WHERE status <> 'ended');
CREATE INDEX instances_unread ON instances (id) WHERE NOT resources_held;
