-- Money is in millionths of a US dollar.

CREATE TABLE runs (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    board_id   TEXT NOT NULL REFERENCES boards (id),
    goal       TEXT NOT NULL,
    change_id  TEXT NOT NULL,
    branch     TEXT NOT NULL,
    base       TEXT NOT NULL,
    dir        TEXT NOT NULL,
    status     TEXT NOT NULL,
    note       TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    budget     INTEGER NOT NULL,
    max_turns  INTEGER NOT NULL,
    deadline   INTEGER NOT NULL,
    started_by TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    ended_at   INTEGER NOT NULL
) STRICT;
CREATE INDEX runs_by_board ON runs (board_id);

-- What a run knows of a task beyond its status. The graph itself is the tasks'.
CREATE TABLE nodes (
    run_id     TEXT NOT NULL REFERENCES runs (id),
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    state      TEXT NOT NULL,
    lineage    TEXT NOT NULL,
    integrates TEXT NOT NULL,
    integrator TEXT NOT NULL,
    deviation  TEXT NOT NULL,
    reason     TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    forgiven   INTEGER NOT NULL,
    PRIMARY KEY (run_id, task_id)
) STRICT, WITHOUT ROWID;

CREATE INDEX open_nodes ON nodes (run_id, state);
CREATE INDEX nodes_by_lineage ON nodes (run_id, lineage);

CREATE TABLE attempts (
    seq               INTEGER PRIMARY KEY,
    id                TEXT NOT NULL UNIQUE,
    run_id            TEXT NOT NULL REFERENCES runs (id),
    -- Empty for the first plan.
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
    retry_at          INTEGER NOT NULL,
    created_at        INTEGER NOT NULL,
    ended_at          INTEGER NOT NULL
) STRICT;
CREATE INDEX attempts_by_run ON attempts (run_id, task_id);
CREATE INDEX live_attempts ON attempts (state, run_id);
CREATE INDEX attempts_out_of_quota ON attempts (retry_at) WHERE retry_at > 0;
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
    announced  INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    chosen_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX questions_by_run ON questions (run_id);
