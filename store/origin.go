package store

// Origin is what a document last said of a task that was imported from it.
type Origin struct {
	Spec
	// Number and Group are what the document called the task and its section.
	Number string `json:"number,omitempty"`
	Group  string `json:"group,omitempty"`
	// After is the id of the task that stood before it.
	After string `json:"after,omitempty"`
	// Position counts from 1, and is 0 once the task has left the document.
	Position int `json:"position"`
}

// SetOrigin stores the origin of task o.ID.
func (tx *Tx) SetOrigin(source string, o Origin) error {
	return tx.exec(`
		INSERT INTO origins (task_id, source, detail) VALUES ($1, $2, $3)
		ON CONFLICT (task_id) DO UPDATE SET source = $2, detail = $3`, o.ID, source, document{o})
}

// Origins returns those of all the tasks of a source, oldest first.
func (tx *Tx) Origins(source string) ([]Origin, error) {
	into := func(o *Origin) []any { return []any{document{o}} }
	return collect(each(tx, into, `SELECT o.detail FROM origins o JOIN tasks t ON t.id = o.task_id WHERE o.source = $1 ORDER BY t.seq`, source))
}

// HasOrigin reports whether a task was imported from any source.
func (tx *Tx) HasOrigin(task string) (bool, error) {
	n, err := first(each(tx, scalar[int], `SELECT count(*) FROM origins WHERE task_id = $1`, task))
	return n > 0, err
}
