-- The symbol graph. A unit is a package or a file at one content, and never changes.
-- Each worktree's snapshot is a set of units, which it may share with others.
CREATE TABLE snapshots (
    worktree   TEXT PRIMARY KEY,
    head       TEXT NOT NULL,
    units      TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE units (id INTEGER PRIMARY KEY) STRICT;

CREATE TABLE symbols (
    unit     INTEGER NOT NULL,
    n        INTEGER NOT NULL,
    key      INTEGER NOT NULL,
    name     TEXT NOT NULL,
    kind     TEXT NOT NULL,
    path     TEXT NOT NULL,
    line     INTEGER NOT NULL,
    end_line INTEGER NOT NULL,
    methods  TEXT NOT NULL,
    PRIMARY KEY (unit, n)
) STRICT, WITHOUT ROWID;
CREATE INDEX symbols_by_path ON symbols (path);
CREATE INDEX symbols_by_key ON symbols (key);

-- Symbol n of a unit depends on whatever has the key target.
CREATE TABLE links (
    unit   INTEGER NOT NULL,
    n      INTEGER NOT NULL,
    target INTEGER NOT NULL,
    kind   INTEGER NOT NULL,
    PRIMARY KEY (unit, n, target, kind)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target);

CREATE TABLE sessions (
    id          INTEGER PRIMARY KEY,
    owner       TEXT NOT NULL,
    attempt_id  TEXT NOT NULL,
    state       TEXT NOT NULL,
    summary     TEXT NOT NULL,
    cost        INTEGER NOT NULL,
    started_at  INTEGER NOT NULL,
    -- While it is open, the time at which it is abandoned unless it is renewed.
    ends_at     INTEGER NOT NULL,
    first_event INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_owner ON sessions (owner);

CREATE TABLE notes (
    id          INTEGER PRIMARY KEY,
    kind        TEXT NOT NULL,
    text        TEXT NOT NULL,
    scope       TEXT NOT NULL,
    confidence  TEXT NOT NULL,
    anchors     TEXT NOT NULL,
    valid_from  INTEGER NOT NULL,
    valid_until INTEGER NOT NULL,
    supersedes  INTEGER NOT NULL,
    author      TEXT NOT NULL,
    human       INTEGER NOT NULL,
    session_id  INTEGER NOT NULL,
    head        TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX notes_by_kind ON notes (kind);
CREATE INDEX notes_by_session ON notes (session_id);
CREATE INDEX notes_by_supersedes ON notes (supersedes);

{{if .PostgreSQL}}
CREATE FUNCTION keep_note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'a note cannot be changed or deleted'; END $$;
CREATE TRIGGER note_changed BEFORE UPDATE OR DELETE ON notes FOR EACH ROW EXECUTE FUNCTION keep_note();
{{else}}
CREATE TRIGGER note_updated BEFORE UPDATE ON notes BEGIN SELECT raise(ABORT, 'a note cannot be changed'); END;
CREATE TRIGGER note_deleted BEFORE DELETE ON notes BEGIN SELECT raise(ABORT, 'a note cannot be deleted'); END;
{{end}}

-- What each note is anchored to: a path, or "task:" and an id.
CREATE TABLE note_places (
    place   TEXT NOT NULL,
    note_id INTEGER NOT NULL REFERENCES notes (id),
    PRIMARY KEY (place, note_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE note_marks (
    id         INTEGER PRIMARY KEY,
    note_id    INTEGER NOT NULL REFERENCES notes (id),
    verdict    TEXT NOT NULL,
    marked_by  TEXT NOT NULL,
    reason     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX note_marks_by_note ON note_marks (note_id);

-- The host has split and stemmed the words already.
{{if .PostgreSQL}}
CREATE TABLE note_words (rowid INTEGER PRIMARY KEY, words TEXT NOT NULL);
CREATE INDEX notes_by_word ON note_words USING gin (string_to_array(words, ' '));
{{else}}
CREATE VIRTUAL TABLE note_words USING fts5 (words, tokenize = 'ascii');
{{end}}
