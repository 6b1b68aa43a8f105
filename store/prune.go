package store

// settled is true of a task t that has been cancelled, or has landed, since before $1.
const settled = `t.updated_at < $1 AND (t.status = 'cancelled'
	OR t.status = 'done' AND EXISTS (SELECT 1 FROM submissions s WHERE s.id = t.submission_id AND s.landed <> ''))`

// SettledTasks returns the ids of those that were cancelled, or done and landed, before a time.
func (tx *Tx) SettledTasks(before Time) ([]string, error) {
	return collect(each(tx, scalar[string], `SELECT id FROM tasks t WHERE `+settled, before))
}

// ForgetWorktrees is [Tx.ForgetWorktree] for the submissions of the tasks that settled before a time.
func (tx *Tx) ForgetWorktrees(before Time) error {
	return tx.exec(`UPDATE submissions SET worktree = '' WHERE worktree <> '' AND task_id IN (SELECT id FROM tasks t WHERE `+settled+`)`, before)
}

// DropRecords forgets what the gates asked and were told, for the tasks that settled before a
// time. It keeps their verdicts and findings, and returns how many rulings it changed.
func (tx *Tx) DropRecords(before Time) (int64, error) {
	return tx.count(`
		UPDATE decisions SET record = 'null' WHERE record <> 'null'
			AND evaluation_id IN (SELECT e.id FROM evaluations e JOIN tasks t ON t.id = e.task_id WHERE `+settled+`)`, before)
}

// DropTranscripts deletes those of the attempts that ended before a time, and returns how many lines they had.
func (tx *Tx) DropTranscripts(before Time) (int64, error) {
	return tx.count(`DELETE FROM transcripts WHERE attempt_id IN (SELECT id FROM attempts WHERE state = 'ended' AND ended_at < $1)`, before)
}
