CREATE TABLE overrides (
    id         INTEGER PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    -- The frozen commit that the override is for.
    head       TEXT NOT NULL,
    gate       TEXT NOT NULL,
    given_by   TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX overrides_by_task ON overrides (task_id);

-- The override that set the verdict aside, as JSON.
ALTER TABLE decisions ADD COLUMN override TEXT NOT NULL DEFAULT 'null';
