-- What an agent's hook has told its MCP server: who is behind a call.
CREATE TABLE announcements (
    key        TEXT PRIMARY KEY,
    owner      TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX announcements_by_age ON announcements (created_at);
