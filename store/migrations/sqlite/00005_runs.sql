-- Money is in millionths of a US dollar.

-- +goose Up
CREATE TABLE runs (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    board_id   TEXT NOT NULL REFERENCES boards (id),
    goal       TEXT NOT NULL,
    change_id  TEXT NOT NULL,
    branch     TEXT NOT NULL,
    base       TEXT NOT NULL,
    status     TEXT NOT NULL,
    note       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    budget     INTEGER NOT NULL,
    started_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_board ON runs (board_id);

CREATE TABLE attempts (
    seq               INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    run_id            TEXT NOT NULL REFERENCES runs (id),
    -- Empty for a planner.
    task_id           TEXT NOT NULL,
    role              TEXT NOT NULL,
    pin               TEXT NOT NULL,
    state             TEXT NOT NULL,
    outcome           TEXT NOT NULL,
    note              TEXT NOT NULL,
    session           TEXT NOT NULL,
    report            TEXT NOT NULL,
    reserved          INTEGER NOT NULL,
    cost              INTEGER NOT NULL,
    cost_basis        TEXT NOT NULL,
    usage             TEXT NOT NULL,
    credential_digest BLOB,
    created_at        INTEGER NOT NULL,
    ended_at          INTEGER NOT NULL
) STRICT;
CREATE INDEX attempts_by_run ON attempts (run_id, task_id);
CREATE INDEX attempts_by_credential ON attempts (credential_digest) WHERE credential_digest IS NOT NULL;

CREATE TABLE transcripts (
    attempt_id TEXT NOT NULL REFERENCES attempts (id),
    position   INTEGER NOT NULL,
    at         INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    text       TEXT NOT NULL,
    PRIMARY KEY (attempt_id, position)
) STRICT, WITHOUT ROWID;

-- What runs ask of people. The table "decisions" holds the verdicts of gates.
CREATE TABLE questions (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT NOT NULL REFERENCES runs (id),
    task_id    TEXT NOT NULL,
    cause      TEXT NOT NULL,
    text       TEXT NOT NULL,
    options    TEXT NOT NULL,
    state      TEXT NOT NULL,
    choice     INTEGER NOT NULL,
    remark     TEXT NOT NULL,
    chosen_by  TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    chosen_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX questions_by_run ON questions (run_id);
