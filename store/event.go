package store

import (
	"encoding/json"
	"iter"
)

// EventKind says what happened, as in "task.claimed".
type EventKind string

// Event is one entry of the log. Ids follow commit order, with no gap but where a restore has left one.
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
	text, err := document{detail}.Value()
	if err != nil {
		return err
	}
	values := []any{tx.now, kind, task, actor, text}
	if tx.as == contending { // an id takes the lock for which all claims wait, so it is sent with the commit
		tx.events = append(tx.events, values)
		return nil
	}
	return tx.postEvent(values)
}

func (tx *Tx) postEvent(values []any) error {
	return tx.post(`INSERT INTO events (id, at, kind, task_id, actor, detail) VALUES (`+tx.db.dialect.nextEvent+`, $1, $2, $3, $4, $5)`, values...)
}

const selectEvents = `SELECT id, at, kind, task_id, actor, detail FROM events `

func eventColumns(e *Event) []any {
	return []any{&e.ID, &e.At, &e.Kind, &e.Task, &e.Actor, document{&e.Detail}}
}

// Events returns a task's events, oldest first.
func (tx *Tx) Events(task string) ([]Event, error) {
	return collect(each(tx, eventColumns, selectEvents+`WHERE task_id = $1 ORDER BY id`, task))
}

// EventsAfter returns the first events that follow an id, up to limit.
func (tx *Tx) EventsAfter(id int64, limit int) ([]Event, error) {
	return collect(each(tx, eventColumns, selectEvents+`WHERE id > $1 ORDER BY id LIMIT $2`, id, limit))
}

// LastEvents streams the last n events, newest first.
func (tx *Tx) LastEvents(n int) iter.Seq2[Event, error] {
	return each(tx, eventColumns, selectEvents+`ORDER BY id DESC LIMIT $1`, n)
}

// LastEventID returns the id of the newest event, or zero.
func (tx *Tx) LastEventID() (int64, error) {
	return first(each(tx, scalar[int64], `SELECT coalesce(max(id), 0) FROM events`))
}

// MoveLastEvent gives the newest event an id above another, if it has none.
func (tx *Tx) MoveLastEvent(above int64) error {
	return tx.exec(`UPDATE events SET id = $1 + 1 WHERE id <= $1 AND id = (SELECT max(id) FROM events)`, above)
}
