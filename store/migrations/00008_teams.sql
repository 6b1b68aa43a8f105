CREATE TABLE bearers (
    id         INTEGER PRIMARY KEY,
    digest     BLOB NOT NULL UNIQUE,
    name       TEXT NOT NULL,
    roles      TEXT NOT NULL,
    human      INTEGER NOT NULL,
    created_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    revoked_at INTEGER NOT NULL
) STRICT;

CREATE TABLE workers (
    name       TEXT PRIMARY KEY,
    clone      TEXT NOT NULL,
    agents     TEXT NOT NULL,
    slots      INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

ALTER TABLE boards ADD COLUMN published INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN pooled INTEGER NOT NULL DEFAULT 0;

{{if .PostgreSQL}}
CREATE FUNCTION fold(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN lower($1 COLLATE "und-x-icu");
CREATE FUNCTION clock() RETURNS bigint LANGUAGE sql RETURN floor(extract(epoch FROM clock_timestamp()) * 1000);

-- A sequence would leave gaps, and could commit out of order. This lock is the last that a
-- claim takes, and lasts until it commits.
CREATE FUNCTION next_event() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext(current_schema()), 3);
    RETURN (SELECT coalesce(max(id), 0) + 1 FROM events);
END $$;

-- All that the public may see. A view reads with its owner's rights.
CREATE VIEW {{.Views}}boards WITH (security_barrier) AS SELECT id, title FROM boards WHERE published = 1;
CREATE VIEW {{.Views}}tasks WITH (security_barrier) AS
    SELECT t.seq, t.board_id, t.id, t.title, t.updated_at,
        CASE WHEN t.status = 'in_progress' AND t.expires_at <= extract(epoch FROM now()) * 1000 THEN 'ready' ELSE t.status END AS status
    FROM tasks t JOIN boards b ON b.id = t.board_id WHERE b.published = 1;
{{end}}
