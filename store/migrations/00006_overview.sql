-- The conditions always hold. They keep these indexes from the query of a claim,
-- which does not repeat them, and which would otherwise sort the whole queue.
CREATE INDEX tasks_by_status ON tasks (status, updated_at) WHERE revision > 0;
CREATE INDEX tasks_by_board ON tasks (board_id, status, updated_at) WHERE revision > 0;

{{if .PostgreSQL}}
-- Claims that run side by side would queue for the rows of a table.
CREATE VIEW tallies AS SELECT board_id, status, count(*) AS tasks FROM tasks WHERE revision > 0 GROUP BY 1, 2;
{{else}}
CREATE TABLE tallies (
    board_id TEXT NOT NULL,
    status   TEXT NOT NULL,
    tasks    INTEGER NOT NULL,
    PRIMARY KEY (board_id, status)
) STRICT, WITHOUT ROWID;
INSERT INTO tallies SELECT board_id, status, count(*) FROM tasks GROUP BY 1, 2;

CREATE TRIGGER tally_added AFTER INSERT ON tasks BEGIN
    INSERT INTO tallies VALUES (new.board_id, new.status, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;

CREATE TRIGGER tally_moved AFTER UPDATE ON tasks WHEN (old.board_id, old.status) <> (new.board_id, new.status) BEGIN
    UPDATE tallies SET tasks = tasks - 1 WHERE board_id = old.board_id AND status = old.status;
    INSERT INTO tallies VALUES (new.board_id, new.status, 1) ON CONFLICT DO UPDATE SET tasks = tasks + 1;
END;
{{end}}

-- Zero where it was not measured.
ALTER TABLE decisions ADD COLUMN duration_ns INTEGER NOT NULL DEFAULT 0;
