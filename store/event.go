package store

import "encoding/json"

// EventKind says what happened, as in "task.claimed".
type EventKind string

// Event is one entry of the log. Ids follow commit order.
type Event struct {
	ID     int64           `json:"event_id"`
	At     Time            `json:"at"`
	Kind   EventKind       `json:"kind"`
	Task   string          `json:"task_id,omitempty"`
	Actor  string          `json:"actor"`
	Detail json.RawMessage `json:"detail"`
}

// AddEvent logs what this transaction did. The task is empty for an event about
// the whole store. The detail, if not nil, must marshal to a JSON object, and
// never holds a token.
func (tx *Tx) AddEvent(kind EventKind, task, actor string, detail any) error {
	if detail == nil {
		detail = struct{}{}
	}
	return tx.exec(`INSERT INTO events (at, kind, task_id, actor, detail) VALUES ($1, $2, $3, $4, $5)`,
		tx.now, kind, task, actor, document{detail})
}

// Events returns a task's events, oldest first.
func (tx *Tx) Events(task string) ([]Event, error) {
	into := func(e *Event) []any { return []any{&e.ID, &e.At, &e.Kind, &e.Task, &e.Actor, document{&e.Detail}} }
	return collect(each(tx, into, `SELECT id, at, kind, task_id, actor, detail FROM events WHERE task_id = $1 ORDER BY id`, task))
}
