package store

import (
	"iter"
	"strconv"
)

// Queue yields the ready tasks of a board, or of all if it is empty: highest priority first, and
// then oldest. The first costs the same however many follow, and however many are claimed.
func (tx *Tx) Queue(board string) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		for behind, limit := (Bookmark{}), 1; ; limit *= 4 {
			tasks, err := tx.queuePage(board, behind, limit)
			if err != nil {
				yield(Task{}, err)
			}
			for _, task := range tasks {
				if behind = task.Bookmark(); !yield(task, nil) {
					return
				}
			}
			if len(tasks) < limit {
				return
			}
		}
	}
}

// queuePage merges the tasks that are stored as ready with those whose claims have expired. Each
// "|| ”" and "+ 0" keeps a planner from the indexes of both kinds, which lead past every live claim.
func (tx *Tx) queuePage(board string, behind Bookmark, limit int) ([]Task, error) {
	q := tx.query(tx.now)
	ready, lapsed := `t.status || '' = 'ready'`, expired
	if board != "" {
		id := q.bind(board)
		ready, lapsed = ready+` AND t.board_id = `+id, lapsed+` AND t.board_id || '' = `+id
	}
	if behind.Task != "" {
		follows := ` AND ` + q.behindInQueue(behind)
		ready, lapsed = ready+follows, lapsed+follows
	}
	top := ` LIMIT ` + strconv.Itoa(limit) // of which a plan that is kept must know
	part := func(condition, order string) string {
		query := `SELECT * FROM (SELECT t.seq, ` + taskFields + ` FROM tasks t WHERE ` + condition + ` ORDER BY ` + order + top
		if tx.as == contending {
			query += tx.db.dialect.skipLocked
		}
		return query + `) AS part`
	}
	into := func(t *Task) []any { return append([]any{new(int64)}, taskColumns(t)...) }
	return collect(each(tx, into,
		part(ready, bestFirst)+` UNION ALL `+part(lapsed, `t.priority + 0 DESC, t.seq`)+` ORDER BY priority DESC, seq`+top, q.args...))
}

// behindInQueue is true of a task t that follows a place in the queue.
func (q *query) behindInQueue(place Bookmark) string {
	priority := q.bind(place.Key)
	return `(t.priority < ` + priority + ` OR t.priority = ` + priority + ` AND t.seq > ` + q.seqOf(place.Task) + `)`
}

func (q *query) seqOf(task string) string {
	return `(SELECT seq FROM tasks WHERE id = ` + q.bind(task) + `)`
}
