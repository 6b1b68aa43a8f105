package store

import "iter"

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

// Answer is a gate's decision without its record, and what it was about.
type Answer struct {
	Decision
	Task      string
	CreatedAt Time
}

// LastAnswers streams those of the last n evaluations, newest first. Only an answer
// that is a "fail" has its findings.
func (tx *Tx) LastAnswers(n int) iter.Seq2[Answer, error] {
	into := func(a *Answer) []any {
		return []any{&a.ID, &a.Gate, &a.Mode, &a.Verdict, document{&a.Findings}, &a.Duration, &a.Task, &a.CreatedAt}
	}
	return each(tx, into, `
		SELECT d.id, d.gate, d.mode, d.verdict, CASE WHEN d.verdict = 'fail' THEN d.findings ELSE '[]' END, d.duration_ns, e.task_id, e.created_at
		FROM decisions d JOIN evaluations e ON e.id = d.evaluation_id
		WHERE d.evaluation_id > (SELECT max(id) FROM evaluations) - $1 ORDER BY d.evaluation_id DESC`, n)
}
