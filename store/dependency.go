package store

// Standing is a task's status without the rest of it.
type Standing struct {
	Task   string `json:"task_id"`
	Status Status `json:"status"`
}

func standingColumns(s *Standing) []any { return []any{&s.Task, &s.Status} }

// SetDependencies replaces what a task depends on. The host keeps out cycles.
func (tx *Tx) SetDependencies(task string, dependencies []string) error {
	if err := tx.exec(`DELETE FROM dependencies WHERE task_id = $1`, task); err != nil {
		return err
	}
	for position, dependency := range dependencies {
		err := tx.exec(`INSERT INTO dependencies (task_id, depends_on, position) VALUES ($1, $2, $3)`, task, dependency, position)
		if err != nil {
			return err
		}
	}
	return nil
}

// Dependencies returns what a task depends on, in the order given.
func (tx *Tx) Dependencies(task string) ([]Standing, error) {
	return collect(each(tx, standingColumns, `
		SELECT t.id, `+currentStatus+` FROM dependencies d JOIN tasks t ON t.id = d.depends_on
		WHERE d.task_id = $2 ORDER BY d.position`, tx.now, task))
}

// Dependents returns the tasks that depend on a task, oldest first.
func (tx *Tx) Dependents(task string) ([]Standing, error) {
	return collect(each(tx, standingColumns, `
		SELECT t.id, `+currentStatus+` FROM dependencies d JOIN tasks t ON t.id = d.task_id
		WHERE d.depends_on = $2 ORDER BY t.seq`, tx.now, task))
}
