-- The branch that `landed` is on. It is empty for a landing from before this was kept, which
-- counts as one on the target.
ALTER TABLE submissions ADD COLUMN landed_on TEXT NOT NULL DEFAULT '';
-- How many commits, by first parents, the landing made. It is 0 if the content was there already.
ALTER TABLE submissions ADD COLUMN landed_commits INTEGER NOT NULL DEFAULT 1;

-- Reviews of a task's earlier submissions may still stand.
CREATE INDEX submissions_by_task ON submissions (task_id);

-- What the broker saw of an attempt's model calls, and the most that one of them cost.
ALTER TABLE attempts ADD COLUMN meter TEXT NOT NULL DEFAULT '{}';
ALTER TABLE attempts ADD COLUMN costliest_call INTEGER NOT NULL DEFAULT 0;

-- What each provider last told an agent of its quota.
CREATE TABLE quotas (
    agent    TEXT NOT NULL,
    provider TEXT NOT NULL,
    headers  TEXT NOT NULL,
    at       INTEGER NOT NULL,
    PRIMARY KEY (agent, provider)
) STRICT, WITHOUT ROWID;

-- It is 1 until a person has read the run's plan, and has told it to go on.
ALTER TABLE runs ADD COLUMN plan_only INTEGER NOT NULL DEFAULT 0;

-- What a planner expects a task to take.
CREATE TABLE estimates (
    run_id  TEXT NOT NULL REFERENCES runs (id),
    task_id TEXT NOT NULL REFERENCES tasks (id),
    cost    INTEGER NOT NULL,
    minutes INTEGER NOT NULL,
    PRIMARY KEY (run_id, task_id)
) STRICT, WITHOUT ROWID;

-- How a run stands to its base and its target.
ALTER TABLE runs ADD COLUMN footing TEXT NOT NULL DEFAULT '{}';

-- The agents that their providers have turned away, and that have not worked since.
CREATE TABLE setbacks (
    run_id   TEXT NOT NULL REFERENCES runs (id),
    agent    TEXT NOT NULL,
    task_id  TEXT NOT NULL,
    outcome  TEXT NOT NULL,
    note     TEXT NOT NULL,
    streak   INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    retry_at INTEGER NOT NULL,
    PRIMARY KEY (run_id, agent)
) STRICT, WITHOUT ROWID;
DROP INDEX attempts_out_of_quota;

-- Every task that a question is about, as JSON, and what another must have in common to join them.
ALTER TABLE questions ADD COLUMN tasks TEXT NOT NULL DEFAULT '[]';
ALTER TABLE questions ADD COLUMN subject TEXT NOT NULL DEFAULT '';
UPDATE questions SET tasks = '["' || replace(replace(task_id, '\', '\\'), '"', '\"') || '"]' WHERE task_id <> '';

-- A review lapses when its task's text is edited.
ALTER TABLE reviews ADD COLUMN lapsed INTEGER NOT NULL DEFAULT 0;

-- What a run found when it last examined its whole branch.
ALTER TABLE runs ADD COLUMN proof TEXT NOT NULL DEFAULT '{}';

-- What operators have told a run. The task is empty in a message for all of it.
CREATE TABLE messages (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT NOT NULL REFERENCES runs (id),
    task_id    TEXT NOT NULL,
    text       TEXT NOT NULL,
    author     TEXT NOT NULL,
    report     INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;
CREATE INDEX messages_by_run ON messages (run_id);

-- The turns that were given a message, and could act on it.
CREATE TABLE deliveries (
    message_id INTEGER NOT NULL REFERENCES messages (id),
    attempt_id TEXT NOT NULL REFERENCES attempts (id),
    PRIMARY KEY (message_id, attempt_id)
) STRICT, WITHOUT ROWID;

-- The tasks that people have taken over from a run.
CREATE TABLE takeovers (
    run_id   TEXT NOT NULL REFERENCES runs (id),
    task_id  TEXT NOT NULL REFERENCES tasks (id),
    holder   TEXT NOT NULL,
    worktree TEXT NOT NULL,
    PRIMARY KEY (run_id, task_id)
) STRICT, WITHOUT ROWID;

-- The findings that reviewers have let through. A fingerprint outlasts the commit that it was found in.
CREATE TABLE acceptances (
    id          INTEGER PRIMARY KEY,
    task_id     TEXT NOT NULL REFERENCES tasks (id),
    fingerprint TEXT NOT NULL,
    reviewer    TEXT NOT NULL,
    human       INTEGER NOT NULL,
    reason      TEXT NOT NULL,
    request     TEXT NOT NULL,
    created_at  INTEGER NOT NULL
) STRICT;
CREATE INDEX acceptances_by_task ON acceptances (task_id);

-- Effects on the world outside, one for each subject. The payload is empty once it is delivered.
CREATE TABLE outbox (
    kind       TEXT NOT NULL,
    key        TEXT NOT NULL,
    payload    TEXT NOT NULL,
    serial     INTEGER NOT NULL,
    failures   INTEGER NOT NULL,
    due_at     INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    receipt    TEXT NOT NULL,
    PRIMARY KEY (kind, key)
) STRICT;
CREATE INDEX outbox_by_serial ON outbox (serial);
CREATE INDEX outbox_by_expiry ON outbox (expires_at);

-- The tasks and runs that Sluice has pushed for a pull request.
CREATE TABLE proposals (
    subject TEXT PRIMARY KEY,
    number  INTEGER NOT NULL,
    open    INTEGER NOT NULL,
    detail  TEXT NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX proposals_by_number ON proposals (number);

-- The merges that the forge was asked for, until it is known what came of them.
CREATE TABLE merges (
    number INTEGER PRIMARY KEY,
    detail TEXT NOT NULL
) STRICT;

-- What the conductor last saw of each open pull request, as JSON.
CREATE TABLE watched (
    key   TEXT NOT NULL PRIMARY KEY,
    state TEXT NOT NULL,
    mark  TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The forge's webhooks. One that has been read is kept for a while, so that a repeat is known.
CREATE TABLE webhooks (
    id          TEXT NOT NULL PRIMARY KEY,
    hint        TEXT NOT NULL,
    unread      INTEGER NOT NULL,
    received_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX webhooks_by_age ON webhooks (unread, received_at);

-- The lane of a run that the conductor has started. It is empty for one that a person has.
ALTER TABLE runs ADD COLUMN lane TEXT NOT NULL DEFAULT '';
-- What a person who may write has asked of such a run. Its goal may be anybody's words.
ALTER TABLE runs ADD COLUMN asked TEXT NOT NULL DEFAULT '';

-- The issues that intake has seen with one of its labels.
CREATE TABLE issues (
    source     TEXT NOT NULL,
    number     INTEGER NOT NULL,
    stage      TEXT NOT NULL,
    updated_at INTEGER NOT NULL,
    seen       INTEGER NOT NULL,
    untold     INTEGER NOT NULL,
    run_id     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    PRIMARY KEY (source, number)
) STRICT;
CREATE INDEX issues_by_stage ON issues (stage, updated_at);

-- The day's spending is that of the attempts which are live, or have ended in it.
CREATE INDEX attempts_by_end ON attempts (ended_at);

-- The runs that wait, with their places in line, as JSON.
CREATE TABLE waits (
    run_id TEXT NOT NULL PRIMARY KEY REFERENCES runs (id),
    detail TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The paths, as JSON, that a task was refused because a task outside its run held them.
ALTER TABLE nodes ADD COLUMN wanted TEXT NOT NULL DEFAULT 'null';

-- The last reading of each window of an agent's quota, and the earlier ones, as JSON.
CREATE TABLE quota_windows (
    agent  TEXT NOT NULL,
    name   TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (agent, name)
) STRICT, WITHOUT ROWID;
CREATE TABLE quota_readings (
    period INTEGER NOT NULL,
    agent  TEXT NOT NULL,
    name   TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (period, agent, name)
) STRICT, WITHOUT ROWID;

-- A question belongs to a run or else to a topic, whose id is `topic` and whose name and address are `about`.
{{if .PostgreSQL}}
ALTER TABLE questions ALTER COLUMN run_id DROP NOT NULL;
{{else}}
ALTER TABLE questions RENAME TO questions_of_runs;
CREATE TABLE questions (
    id         INTEGER PRIMARY KEY,
    run_id     TEXT REFERENCES runs (id),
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
    chosen_at  INTEGER NOT NULL,
    tasks      TEXT NOT NULL DEFAULT '[]',
    subject    TEXT NOT NULL DEFAULT ''
) STRICT;
INSERT INTO questions SELECT * FROM questions_of_runs;
DROP TABLE questions_of_runs;
CREATE INDEX questions_by_run ON questions (run_id);
{{end}}
ALTER TABLE questions ADD COLUMN topic TEXT NOT NULL DEFAULT '';
ALTER TABLE questions ADD COLUMN about TEXT NOT NULL DEFAULT '{}';
-- It is 1 once the owner of the topic has acted on the answer, or on the lack of one.
ALTER TABLE questions ADD COLUMN heeded INTEGER NOT NULL DEFAULT 0;
CREATE INDEX questions_by_topic ON questions (topic);
CREATE INDEX questions_by_state ON questions (state, expires_at);

-- The topic that a run works for, whose answers its prompts repeat.
ALTER TABLE runs ADD COLUMN topic TEXT NOT NULL DEFAULT '';

-- The conductor and the status read the runs that can go on, and the last to have ended.
CREATE INDEX runs_by_status ON runs (status, ended_at);
CREATE INDEX runs_of_people ON runs (status, ended_at) WHERE lane = '';
CREATE INDEX questions_by_answer ON questions (chosen_by, chosen_at);

-- A review's comments on lines, as a list in JSON.
ALTER TABLE reviews ADD COLUMN comments TEXT NOT NULL DEFAULT 'null';

-- Tallies count a claimed task as ready, so claims that run side by side change none. The board ''
-- has the sums of all boards. The live claims are counted from this index.
CREATE INDEX tasks_claimed ON tasks (expires_at, board_id) WHERE status = 'in_progress';
{{if .PostgreSQL}}
DROP VIEW tallies;
CREATE TABLE tallies (
    board_id TEXT NOT NULL,
    status   TEXT NOT NULL,
    tasks    INTEGER NOT NULL,
    PRIMARY KEY (board_id, status)
);

-- To update one row for each task of an import would take quadratic time, so settle() sums these.
CREATE TABLE tally_changes (board_id TEXT NOT NULL, status TEXT NOT NULL, tasks INTEGER NOT NULL);
CREATE FUNCTION tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO tally_changes VALUES (new.board_id, replace(new.status, 'in_progress', 'ready'), 1);
    IF TG_OP = 'UPDATE' THEN
        INSERT INTO tally_changes VALUES (old.board_id, replace(old.status, 'in_progress', 'ready'), -1);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_added AFTER INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION tally();
CREATE TRIGGER tally_moved AFTER UPDATE ON tasks FOR EACH ROW
    WHEN (old.board_id <> new.board_id OR replace(old.status, 'in_progress', 'ready') <> replace(new.status, 'in_progress', 'ready'))
    EXECUTE FUNCTION tally();

-- SQLite ends every index with the row's key.
DROP INDEX tasks_by_status, tasks_by_board;
CREATE INDEX tasks_by_status ON tasks (status, updated_at, seq) WHERE revision > 0;
CREATE INDEX tasks_by_board ON tasks (board_id, status, updated_at, seq) WHERE revision > 0;
{{else}}
DROP TRIGGER tally_added;
DROP TRIGGER tally_moved;
DELETE FROM tallies;
CREATE TRIGGER tally_added AFTER INSERT ON tasks BEGIN
    INSERT INTO tallies VALUES (new.board_id, replace(new.status, 'in_progress', 'ready'), 1), ('', replace(new.status, 'in_progress', 'ready'), 1)
    ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
CREATE TRIGGER tally_moved AFTER UPDATE ON tasks
WHEN old.board_id <> new.board_id OR replace(old.status, 'in_progress', 'ready') <> replace(new.status, 'in_progress', 'ready') BEGIN
    UPDATE tallies SET tasks = tasks - 1 WHERE board_id IN (old.board_id, '') AND status = replace(old.status, 'in_progress', 'ready');
    INSERT INTO tallies VALUES (new.board_id, replace(new.status, 'in_progress', 'ready'), 1), ('', replace(new.status, 'in_progress', 'ready'), 1)
    ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
{{end}}
INSERT INTO tallies SELECT board_id, replace(status, 'in_progress', 'ready'), count(*) FROM tasks GROUP BY 1, 2;
INSERT INTO tallies SELECT '', status, sum(tasks) FROM tallies GROUP BY 2;
CREATE INDEX boards_by_age ON boards (created_at, id);

-- Tasks and sessions are found by every three characters of their text. A row that is new or reworded
-- waits in `unindexed` until its transaction ends, since a text index is slow to take one row at a time.
CREATE TABLE unindexed (kind TEXT NOT NULL, key INTEGER NOT NULL, PRIMARY KEY (kind, key)) STRICT, WITHOUT ROWID;
{{if .PostgreSQL}}
CREATE FUNCTION grams(text) RETURNS text[] LANGUAGE sql IMMUTABLE
    RETURN ARRAY(SELECT substr($1, i, 3) FROM generate_series(1, length($1) - 2) AS i);
CREATE TABLE task_grams (rowid INTEGER PRIMARY KEY, grams text[] COLLATE "C" NOT NULL);
CREATE TABLE session_grams (rowid INTEGER PRIMARY KEY, grams text[] COLLATE "C" NOT NULL);
CREATE INDEX tasks_by_gram ON task_grams USING gin (grams) WITH (gin_pending_list_limit = 512);
CREATE INDEX sessions_by_gram ON session_grams USING gin (grams) WITH (gin_pending_list_limit = 512);

CREATE FUNCTION task_worded() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO unindexed VALUES ('task', new.seq) ON CONFLICT DO NOTHING; RETURN NULL; END $$;
CREATE FUNCTION session_worded() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO unindexed VALUES ('session', new.id) ON CONFLICT DO NOTHING; RETURN NULL; END $$;
CREATE TRIGGER task_added AFTER INSERT ON tasks FOR EACH ROW EXECUTE FUNCTION task_worded();
CREATE TRIGGER task_reworded AFTER UPDATE ON tasks FOR EACH ROW WHEN (old.title <> new.title OR old.labels <> new.labels) EXECUTE FUNCTION task_worded();
CREATE TRIGGER session_added AFTER INSERT ON sessions FOR EACH ROW EXECUTE FUNCTION session_worded();
CREATE TRIGGER session_reworded AFTER UPDATE ON sessions FOR EACH ROW WHEN (old.summary <> new.summary) EXECUTE FUNCTION session_worded();

CREATE FUNCTION settle() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH changes AS (DELETE FROM tally_changes RETURNING *)
    INSERT INTO tallies SELECT coalesce(board_id, ''), status, sum(tasks) FROM changes GROUP BY status, ROLLUP (board_id)
    ON CONFLICT (board_id, status) DO UPDATE SET tasks = tallies.tasks + excluded.tasks;
    INSERT INTO task_grams SELECT key, (SELECT grams(fold(id || ' ' || title || ' ' || labels)) FROM tasks WHERE seq = key) FROM unindexed WHERE kind = 'task'
    ON CONFLICT (rowid) DO UPDATE SET grams = excluded.grams;
    INSERT INTO session_grams SELECT key, (SELECT grams(fold(owner || ' ' || summary)) FROM sessions WHERE id = key) FROM unindexed WHERE kind = 'session'
    ON CONFLICT (rowid) DO UPDATE SET grams = excluded.grams;
    DELETE FROM unindexed;
END $$;
INSERT INTO task_grams SELECT seq, grams(fold(id || ' ' || title || ' ' || labels)) FROM tasks;
INSERT INTO session_grams SELECT id, grams(fold(owner || ' ' || summary)) FROM sessions;
{{else}}
CREATE VIRTUAL TABLE task_grams USING fts5 (grams, tokenize = 'trigram case_sensitive 1', detail = none, content = '', contentless_delete = 1);
CREATE VIRTUAL TABLE session_grams USING fts5 (grams, tokenize = 'trigram case_sensitive 1', detail = none, content = '', contentless_delete = 1);
CREATE TRIGGER task_added AFTER INSERT ON tasks BEGIN INSERT INTO unindexed VALUES ('task', new.seq) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER task_reworded AFTER UPDATE ON tasks WHEN old.title <> new.title OR old.labels <> new.labels BEGIN
    INSERT INTO unindexed VALUES ('task', new.seq) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER session_added AFTER INSERT ON sessions BEGIN INSERT INTO unindexed VALUES ('session', new.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER session_reworded AFTER UPDATE ON sessions WHEN old.summary <> new.summary BEGIN
    INSERT INTO unindexed VALUES ('session', new.id) ON CONFLICT DO NOTHING;
END;
INSERT INTO task_grams (rowid, grams) SELECT seq, fold(id || ' ' || title || ' ' || labels) FROM tasks;
INSERT INTO session_grams (rowid, grams) SELECT id, fold(owner || ' ' || summary) FROM sessions;
{{end}}

-- Who took a lease, and when. Both outlast the claim while its task is in review.
ALTER TABLE leases ADD COLUMN holder TEXT NOT NULL DEFAULT '';
ALTER TABLE leases ADD COLUMN since INTEGER NOT NULL DEFAULT 0;
UPDATE leases SET
    holder = coalesce((SELECT actor FROM events e WHERE e.task_id = leases.task_id AND kind = 'task.claimed' ORDER BY id DESC LIMIT 1), ''),
    since = coalesce((SELECT at FROM events e WHERE e.task_id = leases.task_id AND kind = 'task.claimed' ORDER BY id DESC LIMIT 1), 0);

-- The notes of distress that nobody has acknowledged, which every page of the console counts.
CREATE TABLE distress (note_id INTEGER PRIMARY KEY REFERENCES notes (id)) STRICT;
INSERT INTO distress SELECT id FROM notes n WHERE kind = 'distress' AND NOT EXISTS (SELECT 1 FROM note_marks WHERE note_id = n.id);
DROP INDEX notes_by_kind;

-- The commit that an evaluation has judged. PostgreSQL's JSON would refuse an input that holds a NUL.
ALTER TABLE evaluations ADD COLUMN head TEXT NOT NULL DEFAULT '';
UPDATE evaluations SET head = coalesce(
    {{if .PostgreSQL}}substring(input FROM '"change":\{"base":"\w*","head":"(\w*)"'){{else}}input ->> '$.change.head'{{end}}, '');

{{if .PostgreSQL}}
-- A query cannot pass its own order through the barrier, and would sort a whole board for one page.
CREATE INDEX tasks_in_order ON tasks (board_id, seq);
CREATE INDEX published_boards ON boards (id) WHERE published = 1;
CREATE OR REPLACE VIEW {{.Views}}tasks WITH (security_barrier) AS
    SELECT t.seq, t.board_id, t.id, t.title, t.updated_at,
        CASE WHEN t.status = 'in_progress' AND t.expires_at <= extract(epoch FROM now()) * 1000 THEN 'ready' ELSE t.status END AS status
    FROM tasks t JOIN boards b ON b.id = t.board_id WHERE b.published = 1 ORDER BY t.board_id, t.seq;
{{end}}

-- When a run's driver last showed that it is at work.
ALTER TABLE runs ADD COLUMN driven_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX runs_by_topic ON runs (topic, created_at);
CREATE INDEX ended_runs_of_people ON runs (ended_at) WHERE lane = '';

-- It is 1 once a person has taken note that the question has expired.
ALTER TABLE questions ADD COLUMN dismissed INTEGER NOT NULL DEFAULT 0;
UPDATE questions SET dismissed = 1 WHERE state = 'open' AND run_id IN (SELECT id FROM runs WHERE status = 'failed');

CREATE INDEX open_proposals ON proposals (number) WHERE open = 1;
CREATE INDEX unlanded_submissions ON submissions (completion) WHERE landed = '' AND completion > 0;

-- The tasks that a run's board had when the run ended.
CREATE TABLE rosters (
    run_id  TEXT NOT NULL REFERENCES runs (id),
    task_id TEXT NOT NULL REFERENCES tasks (id),
    PRIMARY KEY (run_id, task_id)
) STRICT, WITHOUT ROWID;
-- A task was then on the board on which the first later edit found it or, with no such edit, on its present one.
INSERT INTO rosters
SELECT r.id, t.id FROM runs r JOIN tasks t ON t.board_id = r.board_id
WHERE r.status IN ('succeeded', 'incomplete', 'failed') AND t.created_at <= r.ended_at
    AND NOT EXISTS (SELECT 1 FROM events e WHERE e.task_id = t.id AND e.kind = 'task.edited' AND e.at > r.ended_at);
INSERT INTO rosters
SELECT r.id, t.id FROM events e
JOIN runs r ON r.board_id =
    {{if .PostgreSQL}}substring(e.detail FROM '"before":\{"task_id":"[^"]*","board_id":"([^"]*)"'){{else}}e.detail ->> '$.before.board_id'{{end}}
JOIN tasks t ON t.id = e.task_id
WHERE e.kind = 'task.edited' AND r.status IN ('succeeded', 'incomplete', 'failed') AND t.created_at <= r.ended_at
    AND e.id = (SELECT min(f.id) FROM events f WHERE f.task_id = t.id AND f.kind = 'task.edited' AND f.at > r.ended_at);

-- What the attempts that ended in each hour since 1970 have cost.
CREATE TABLE spending (
    period INTEGER NOT NULL,
    lane   TEXT NOT NULL,
    cost   INTEGER NOT NULL,
    PRIMARY KEY (period, lane)
) STRICT, WITHOUT ROWID;
INSERT INTO spending
SELECT a.ended_at / 3600000, r.lane, sum(a.cost) FROM attempts a JOIN runs r ON r.id = a.run_id WHERE a.state = 'ended' GROUP BY 1, 2;

-- The token that began a session of the console, which ends with it.
ALTER TABLE bearers ADD COLUMN parent_id INTEGER NOT NULL DEFAULT 0;
CREATE INDEX bearers_by_parent ON bearers (parent_id);
-- 1 for a session that its own bearer has ended, and nobody has revoked since.
ALTER TABLE bearers ADD COLUMN signed_out INTEGER NOT NULL DEFAULT 0;

-- The folders that all of a lease's paths lie beneath. The empty stem is right for any lease.
ALTER TABLE leases ADD COLUMN stem TEXT NOT NULL DEFAULT '';
CREATE INDEX leases_by_stem ON leases (stem);

-- The queue without the claimed tasks. A query that spells the condition so can use no other index.
CREATE INDEX tasks_ready ON tasks (priority DESC, seq) WHERE status || '' = 'ready';
CREATE INDEX tasks_board_ready ON tasks (board_id, priority DESC, seq) WHERE status || '' = 'ready';

-- The policy's jobs, each with the JSON that its plugin keeps.
CREATE TABLE jobs (
    name   TEXT NOT NULL PRIMARY KEY,
    detail TEXT NOT NULL,
    state  TEXT NOT NULL DEFAULT ''
) STRICT;
-- A job's last calls, with the work that each has returned.
CREATE TABLE job_calls (
    job    TEXT NOT NULL REFERENCES jobs (name),
    number INTEGER NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (job, number)
) STRICT;
-- The events that a job has yet to be given.
CREATE TABLE job_events (
    job      TEXT NOT NULL REFERENCES jobs (name),
    event_id INTEGER NOT NULL,
    depth    INTEGER NOT NULL,
    PRIMARY KEY (job, event_id)
) STRICT, WITHOUT ROWID;

-- Rules that are offered for findings which reviewers keep raising. One that is dismissed stays, so that it is not offered again.
CREATE TABLE rule_drafts (
    number INTEGER NOT NULL,
    state  TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (number)
) STRICT, WITHOUT ROWID;

-- Records of finished work, from which facts are drawn. The id is the SHA-256 of the text.
CREATE TABLE raw_inputs (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    source     TEXT NOT NULL,
    provenance TEXT NOT NULL,
    -- The event that it was made for, or 0.
    event_id   INTEGER NOT NULL,
    size       INTEGER NOT NULL,
    state      TEXT NOT NULL,
    -- The last run that it was given to.
    run_id     TEXT NOT NULL,
    failures   INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    -- Empty once it is pruned.
    text       TEXT NOT NULL
) STRICT;
CREATE INDEX raw_inputs_by_state ON raw_inputs (state, seq);
CREATE INDEX raw_inputs_by_event ON raw_inputs (event_id);
{{if .PostgreSQL}}
CREATE FUNCTION keep_input() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'a raw input cannot be changed or deleted'; END $$;
CREATE TRIGGER input_changed BEFORE UPDATE OF id, source, provenance OR DELETE ON raw_inputs FOR EACH ROW EXECUTE FUNCTION keep_input();
CREATE TRIGGER input_reworded BEFORE UPDATE OF text ON raw_inputs FOR EACH ROW WHEN (new.text <> '') EXECUTE FUNCTION keep_input();
{{else}}
CREATE TRIGGER input_changed BEFORE UPDATE OF id, source, provenance ON raw_inputs BEGIN SELECT raise(ABORT, 'a raw input cannot be changed'); END;
CREATE TRIGGER input_reworded BEFORE UPDATE OF text ON raw_inputs WHEN new.text <> '' BEGIN SELECT raise(ABORT, 'a raw input cannot be changed'); END;
CREATE TRIGGER input_deleted BEFORE DELETE ON raw_inputs BEGIN SELECT raise(ABORT, 'a raw input cannot be deleted'); END;
{{end}}

-- The advisory runs that draw facts.
CREATE TABLE extractions (
    seq      INTEGER PRIMARY KEY,
    run_id   TEXT NOT NULL UNIQUE REFERENCES runs (id),
    inputs   TEXT NOT NULL,
    proposed TEXT NOT NULL,
    harvest  TEXT NOT NULL,
    ended_at INTEGER NOT NULL
) STRICT;

-- The words of raw inputs that a note rests on.
CREATE TABLE citations (
    note_id    INTEGER NOT NULL REFERENCES notes (id),
    input_id   TEXT NOT NULL REFERENCES raw_inputs (id),
    quote      TEXT NOT NULL,
    drawn_in   TEXT NOT NULL,
    drawn_by   TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    PRIMARY KEY (note_id, input_id)
) STRICT;

-- How many bytes have been taken from each file in which a local agent keeps a session.
CREATE TABLE transcript_marks (name TEXT PRIMARY KEY, place INTEGER NOT NULL, away INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE INDEX notes_of_distress ON notes (id) WHERE kind = 'distress';
CREATE INDEX attempts_by_session ON attempts (session) WHERE session <> '';

-- The notes' embeddings, one signed byte for each dimension.
CREATE TABLE note_vectors (
    note_id INTEGER PRIMARY KEY,
    vector  BLOB NOT NULL
) STRICT;
-- Their sign bits, for 256 notes in a row, so that a search reads few rows to scan them all.
CREATE TABLE note_signs (
    block INTEGER PRIMARY KEY,
    signs BLOB NOT NULL
) STRICT;
-- Sluice's messages in chat. One whose revision is above sent has yet to be posted or edited.
CREATE TABLE chat_posts (
    seq        INTEGER NOT NULL PRIMARY KEY,
    key        TEXT NOT NULL UNIQUE,
    subject    TEXT NOT NULL,
    thread     TEXT NOT NULL,
    run_id     TEXT NOT NULL,
    decision   INTEGER NOT NULL,
    message    TEXT NOT NULL,
    revision   INTEGER NOT NULL,
    sent       INTEGER NOT NULL,
    live       INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    tried_at   INTEGER NOT NULL,
    place      TEXT NOT NULL,
    opened     TEXT NOT NULL
) STRICT;
CREATE INDEX chat_posts_by_subject ON chat_posts (subject, seq);
CREATE INDEX chat_posts_by_thread ON chat_posts (thread, seq);
CREATE INDEX chat_threads ON chat_posts (opened) WHERE opened <> '';
CREATE INDEX live_chat_posts ON chat_posts (seq) WHERE live = 1;
CREATE INDEX unsent_chat_posts ON chat_posts (seq) WHERE sent < revision;

-- What people have done in chat. One that is done keeps its id, so that a repeat does nothing.
CREATE TABLE chat_acts (
    seq         INTEGER NOT NULL PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    stage       TEXT NOT NULL,
    detail      TEXT NOT NULL,
    received_at INTEGER NOT NULL
) STRICT;
CREATE INDEX open_chat_acts ON chat_acts (seq) WHERE stage <> 'done';
CREATE INDEX chat_acts_by_age ON chat_acts (received_at);

-- What people have asked for on the pull requests of runs, kept while a job draws knowledge.
CREATE TABLE pull_reviews (
    seq    INTEGER NOT NULL PRIMARY KEY,
    key    TEXT NOT NULL UNIQUE,
    detail TEXT NOT NULL
) STRICT;
