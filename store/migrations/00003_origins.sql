CREATE TABLE origins (
    task_id TEXT PRIMARY KEY REFERENCES tasks (id),
    source  TEXT NOT NULL,
    detail  TEXT NOT NULL
) STRICT;
CREATE INDEX origins_by_source ON origins (source);
