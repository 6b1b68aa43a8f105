package store

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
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

	// Behind, unless zero, is a place in the order of [Tx.Foremost], which all must follow.
	Behind Bookmark `json:"-"`

	// shortlist is set by [Tx.Narrow].
	shortlist *shortlist
}

// Bookmark is where a task stood in the order of [Tx.Foremost]. It stays valid whatever becomes of the task.
type Bookmark struct {
	// Key is the priority of a ready task, and the time at which any other last changed.
	Key  int64
	Task string
}

// Bookmark returns where the task stands among those of its status.
func (t Task) Bookmark() Bookmark {
	if t.Status == Ready {
		return Bookmark{int64(t.Priority), t.ID}
	}
	return Bookmark{int64(t.UpdatedAt), t.ID}
}

const (
	// indexed lets a query use the indexes on status.
	indexed   = `t.revision > 0`
	unclaimed = `t.status IN ('ready', 'in_progress') AND t.expires_at <= $1`
	bestFirst = `t.priority DESC, t.seq`
)

// Tasks streams the tasks that match, oldest first.
func (tx *Tx) Tasks(f Filter) iter.Seq2[Task, error] { return tx.tasks(f, `t.seq`) }

// Foremost returns tasks of f.Status: ready ones in the order of the queue, and any
// other from the last that changed. It reads no more than it passes over.
func (tx *Tx) Foremost(f Filter) ([]Task, error) {
	if f.Status == Ready {
		return collect(tx.tasks(f, bestFirst))
	}
	return collect(tx.tasks(f, `t.updated_at DESC, t.seq DESC`))
}

// Oldest returns tasks of f.Status: ready ones in the order of the queue, and any other from the
// one that has had it longest.
func (tx *Tx) Oldest(f Filter) ([]Task, error) {
	if f.Status == Ready {
		return tx.Foremost(f)
	}
	return collect(tx.tasks(f, `t.updated_at, t.seq`))
}

// Narrow looks up a filter's words and label, so that several queries need not each do that.
// The result is good until a task is written.
func (tx *Tx) Narrow(f Filter) (Filter, error) {
	if f.shortlist != nil {
		return f, nil
	}
	list, err := tx.shortlist("task_grams", f.Search+" "+strings.Join(f.quotedLabel(), ""))
	f.shortlist = &list
	return f, err
}

// quotedLabel returns the label, if there is one, as the column has it.
func (f Filter) quotedLabel() []string {
	if f.Label == "" {
		return nil
	}
	quoted, _ := json.Marshal(f.Label)
	return []string{string(quoted)}
}

func (tx *Tx) tasks(f Filter, order string) iter.Seq2[Task, error] {
	f, err := tx.Narrow(f)
	if unowned := f.Owner != "" && cmp.Or(f.Status, InProgress) != InProgress; unowned || err != nil {
		return func(yield func(Task, error) bool) {
			if err != nil {
				yield(Task{}, err)
			}
		}
	}
	q := tx.query(tx.now, cmp.Or(f.Limit, math.MaxInt32))
	switch {
	case f.shortlist.known: // which is fewer than any index would give
		if q.among(`t.seq`, *f.shortlist); f.Status != "" {
			q.and(currentStatus + ` = ` + q.bind(string(f.Status)))
		}
	case f.Status == Ready:
		q.and(unclaimed)
	case f.Status != "":
		q.and(indexed, `t.status = `+q.bind(string(f.Status)), `NOT `+expired)
	default:
		q.and(indexed)
	}
	if f.Board != "" {
		q.and(`t.board_id = ` + q.bind(f.Board))
	}
	if f.After != "" {
		q.and(`t.seq > ` + q.seqOf(f.After))
	}
	if f.Behind.Task != "" && f.Status == Ready {
		q.and(q.behindInQueue(f.Behind))
	} else if f.Behind.Task != "" {
		q.and(`(t.updated_at, t.seq) < (` + q.bind(f.Behind.Key) + `, ` + q.seqOf(f.Behind.Task) + `)`)
	}
	if f.Owner != "" {
		q.and(`t.owner <> ''`, `NOT `+expired, `fold(t.owner) = `+q.bind(strings.ToLower(f.Owner)))
	}
	q.holds(`t.labels`, f.quotedLabel()...)
	q.holds(`t.id || ' ' || t.title`, strings.Fields(f.Search)...)
	if len(f.IDs) > 0 {
		placeholders := make([]string, len(f.IDs))
		for i, id := range f.IDs {
			placeholders[i] = q.bind(id)
		}
		q.and(`t.id IN (` + strings.Join(placeholders, ", ") + `)`)
	}
	return each(tx, taskColumns, selectTasks+q.where()+` ORDER BY `+order+` LIMIT $2`, q.args...)
}
