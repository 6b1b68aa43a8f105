package store

// PastReview is a review, with the submission that it is of.
type PastReview struct {
	Review
	Submission int64
}

// TaskReviews returns the reviews of all of a task's submissions, oldest first.
func (tx *Tx) TaskReviews(task string) ([]PastReview, error) {
	into := func(r *PastReview) []any {
		return []any{&r.Submission, &r.Reviewer, &r.Verdict, &r.Evidence, &r.Human, &r.CreatedAt}
	}
	return collect(each(tx, into, `
		SELECT s.id, r.reviewer, r.verdict, r.evidence, r.human, r.created_at
		FROM submissions s JOIN reviews r ON r.submission_id = s.id WHERE s.task_id = $1 ORDER BY r.id`, task))
}
