package store

// Policies returns every version, oldest first.
func (tx *Tx) Policies() ([]Policy, error) {
	return collect(each(tx, policyColumns, selectPolicies+`ORDER BY version`))
}

// LastEvaluations returns the ids of the last n evaluations, newest first.
func (tx *Tx) LastEvaluations(n int) ([]int64, error) {
	return collect(each(tx, scalar[int64], `SELECT id FROM evaluations ORDER BY id DESC LIMIT $1`, n))
}

// Evaluation returns an evaluation, or [ErrNotFound].
func (tx *Tx) Evaluation(id int64) (Evaluation, error) { return tx.evaluation(`WHERE id = $1`, id) }

// EvaluationOf returns the evaluation that holds a decision, or [ErrNotFound].
func (tx *Tx) EvaluationOf(decision int64) (Evaluation, error) {
	return tx.evaluation(`WHERE id = (SELECT evaluation_id FROM decisions WHERE id = $1)`, decision)
}
