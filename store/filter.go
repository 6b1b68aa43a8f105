package store

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"strconv"
	"strings"
)

// Filter selects tasks. Its zero value selects all.
type Filter struct {
	IDs    []string `json:"task_ids,omitzero"`
	Board  string   `json:"board_id,omitzero"`
	Status Status   `json:"status,omitzero"`
	// Label and Owner must match, and each word of Search must be in the id or the
	// title, in any letter case.
	Label  string `json:"label,omitzero"`
	Owner  string `json:"owner,omitzero"`
	Search string `json:"search,omitzero"`
	// After is the id of a task, than which all must be newer.
	After string `json:"after,omitzero"`
	Limit int    `json:"limit,omitzero"`

	// behind is a task that all must follow in the queue.
	behind *Task
}

const (
	// indexed lets a query use the indexes on status.
	indexed   = `t.revision > 0`
	unclaimed = `t.status IN ('ready', 'in_progress') AND t.expires_at <= $1`
	bestFirst = `t.priority DESC, t.seq`
)

// Tasks streams the tasks that match, oldest first.
func (tx *Tx) Tasks(f Filter) iter.Seq2[Task, error] { return tx.tasks(f, `t.seq`) }

// Queue yields the ready tasks of a board, or of all if it is empty: highest
// priority first, and then oldest. The first costs the same however many follow.
func (tx *Tx) Queue(board string) iter.Seq2[Task, error] {
	return func(yield func(Task, error) bool) {
		for page := (Filter{Board: board, Status: Ready, Limit: 1}); ; page.Limit *= 4 {
			tasks, err := collect(tx.tasks(page, bestFirst))
			if err != nil {
				yield(Task{}, err)
			}
			for i, task := range tasks {
				if page.behind = &tasks[i]; !yield(task, nil) {
					return
				}
			}
			if len(tasks) < page.Limit {
				return
			}
		}
	}
}

// Foremost returns tasks of f.Status: ready ones in the order of the queue, and any
// other from the last that changed. It reads no more than it passes over.
func (tx *Tx) Foremost(f Filter) ([]Task, error) {
	if f.Status == Ready {
		return collect(tx.tasks(f, bestFirst))
	}
	return collect(tx.tasks(f, `t.updated_at DESC, t.seq DESC`))
}

func (tx *Tx) tasks(f Filter, order string) iter.Seq2[Task, error] {
	args := []any{tx.now, cmp.Or(f.Limit, math.MaxInt32)}
	bind := func(value any) string {
		args = append(args, value)
		return "$" + strconv.Itoa(len(args))
	}
	holds := func(column, text string) string {
		pattern := "%" + likeEscaper.Replace(strings.ToLower(text)) + "%"
		return `fold(` + column + `) LIKE ` + bind(pattern) + ` ESCAPE '!'`
	}
	where := []string{indexed}
	switch f.Status {
	case "":
	case Ready:
		where = []string{unclaimed}
	default:
		where = append(where, `t.status = `+bind(string(f.Status)), `NOT `+expired)
	}
	if f.Board != "" {
		where = append(where, `t.board_id = `+bind(f.Board))
	}
	if f.After != "" {
		where = append(where, `t.seq > (SELECT seq FROM tasks WHERE id = `+bind(f.After)+`)`)
	}
	if last := f.behind; last != nil {
		priority := bind(last.Priority)
		where = append(where, `(t.priority < `+priority+` OR t.priority = `+priority+` AND t.seq > (SELECT seq FROM tasks WHERE id = `+bind(last.ID)+`))`)
	}
	if f.Owner != "" {
		where = append(where, `t.owner <> ''`, `NOT `+expired, `fold(t.owner) = `+bind(strings.ToLower(f.Owner)))
	}
	if f.Label != "" {
		quoted, _ := json.Marshal(f.Label) // as the column has it
		where = append(where, holds(`t.labels`, string(quoted)))
	}
	for word := range strings.FieldsSeq(f.Search) {
		where = append(where, holds(`t.id || ' ' || t.title`, word))
	}
	if len(f.IDs) > 0 {
		placeholders := make([]string, len(f.IDs))
		for i, id := range f.IDs {
			placeholders[i] = bind(id)
		}
		where = append(where, `t.id IN (`+strings.Join(placeholders, ", ")+`)`)
	}
	query := selectTasks + `WHERE ` + strings.Join(where, ` AND `) + ` ORDER BY ` + order + ` LIMIT $2`
	if tx.as == contending {
		query += tx.db.dialect.skipLocked
	}
	return each(tx, taskColumns, query, args...)
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")
