-- Times are milliseconds since 1970, with 0 for none. Lists and details that no
-- query looks into are JSON text.

CREATE TABLE settings (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE boards (
    id         TEXT PRIMARY KEY,
    title      TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE tasks (
    seq           INTEGER PRIMARY KEY,
    id            TEXT NOT NULL UNIQUE,
    board_id      TEXT NOT NULL REFERENCES boards (id),
    title         TEXT NOT NULL,
    objective     TEXT NOT NULL,
    acceptance    TEXT NOT NULL,
    verify        TEXT NOT NULL,
    priority      INTEGER NOT NULL,
    labels        TEXT NOT NULL,
    files         TEXT NOT NULL,
    status        TEXT NOT NULL,
    note          TEXT NOT NULL,
    revision      INTEGER NOT NULL,
    attempt       INTEGER NOT NULL,
    owner         TEXT NOT NULL,
    authors       TEXT NOT NULL,
    worktree      TEXT NOT NULL,
    claim_digest  BLOB,
    expires_at    INTEGER NOT NULL,
    start         BLOB,
    submission_id INTEGER NOT NULL,
    created_at    INTEGER NOT NULL,
    updated_at    INTEGER NOT NULL
) STRICT;
-- There is no index on status: SQLite would prefer it to these, and then sort the
-- whole queue for each claim.
CREATE INDEX tasks_queue ON tasks (priority DESC, seq) WHERE status IN ('ready', 'in_progress');
CREATE INDEX tasks_board_queue ON tasks (board_id, priority DESC, seq) WHERE status IN ('ready', 'in_progress');

CREATE TABLE dependencies (
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    depends_on TEXT NOT NULL REFERENCES tasks (id),
    position   INTEGER NOT NULL,
    PRIMARY KEY (task_id, depends_on)
) STRICT, WITHOUT ROWID;
CREATE INDEX dependents ON dependencies (depends_on);

CREATE TABLE leases (
    task_id      TEXT NOT NULL REFERENCES tasks (id),
    path         TEXT NOT NULL,
    is_file      INTEGER NOT NULL,
    token_digest BLOB,
    PRIMARY KEY (task_id, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE submissions (
    id         INTEGER PRIMARY KEY,
    task_id    TEXT NOT NULL REFERENCES tasks (id),
    base       TEXT NOT NULL,
    head       TEXT NOT NULL,
    worktree   TEXT NOT NULL,
    detail     TEXT NOT NULL,
    landed     TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    -- Counts from 1 in the order that tasks were completed; 0 if this one was not.
    completion INTEGER NOT NULL
) STRICT;
CREATE INDEX submissions_by_completion ON submissions (completion);

CREATE TABLE reviews (
    id            INTEGER PRIMARY KEY,
    submission_id INTEGER NOT NULL REFERENCES submissions (id),
    reviewer      TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    evidence      TEXT NOT NULL,
    human         INTEGER NOT NULL,
    created_at    INTEGER NOT NULL
) STRICT;
CREATE INDEX reviews_by_submission ON reviews (submission_id);

CREATE TABLE receipts (
    id         INTEGER PRIMARY KEY,
    head       TEXT NOT NULL,
    recipe     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX receipts_by_head ON receipts (head, recipe);

CREATE TABLE policies (
    version    INTEGER PRIMARY KEY,
    source     BLOB NOT NULL,
    lock       BLOB,
    applied_by TEXT NOT NULL,
    applied_at INTEGER NOT NULL
) STRICT;

CREATE TABLE modules (
    digest TEXT PRIMARY KEY,
    wasm   BLOB NOT NULL
) STRICT;

CREATE TABLE evaluations (
    id             INTEGER PRIMARY KEY,
    task_id        TEXT NOT NULL REFERENCES tasks (id),
    step           TEXT NOT NULL,
    policy_version INTEGER NOT NULL REFERENCES policies (version),
    input          TEXT NOT NULL,
    created_at     INTEGER NOT NULL
) STRICT;
CREATE INDEX evaluations_by_task ON evaluations (task_id);

CREATE TABLE decisions (
    id            INTEGER PRIMARY KEY,
    evaluation_id INTEGER NOT NULL REFERENCES evaluations (id),
    gate          TEXT NOT NULL,
    plugin        TEXT NOT NULL,
    module_digest TEXT NOT NULL,
    mode          TEXT NOT NULL,
    verdict       TEXT NOT NULL,
    findings      TEXT NOT NULL,
    record        TEXT NOT NULL
) STRICT;
CREATE INDEX decisions_by_evaluation ON decisions (evaluation_id);

CREATE TABLE plugin_state (
    plugin TEXT NOT NULL,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (plugin, key)
) STRICT;

CREATE TABLE events (
    id      INTEGER PRIMARY KEY,
    at      INTEGER NOT NULL,
    kind    TEXT NOT NULL,
    task_id TEXT NOT NULL,
    actor   TEXT NOT NULL,
    detail  TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_task ON events (task_id);
