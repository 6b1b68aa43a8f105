-- The branch that `landed` is on. It is empty for a landing from before this was kept, which
-- counts as one on the target.
ALTER TABLE submissions ADD COLUMN landed_on TEXT NOT NULL DEFAULT '';
-- How many commits, by first parents, the landing made. It is 0 if the content was there already.
ALTER TABLE submissions ADD COLUMN landed_commits INTEGER NOT NULL DEFAULT 1;

-- Reviews of a task's earlier submissions may still stand.
CREATE INDEX submissions_by_task ON submissions (task_id);
