package store

// PullReview is one thing that a person has asked for on a run's pull request. It judges nothing, and
// is kept only to be learnt from.
type PullReview struct {
	// Key is the same whenever the forge is read.
	Key string `json:"key"`
	Run string `json:"run_id"`
	// Task is the first that the pull request brings, and Base and Head are the pull request's.
	Task     string `json:"task_id"`
	Base     string `json:"base"`
	Head     string `json:"head"`
	Reviewer string `json:"reviewer"`
	// Path and Line are set for a comment on a file or a line.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
	At   Time   `json:"at"`
}

// Review returns it as if it had failed its task.
func (p PullReview) Review() Review {
	r := Review{Reviewer: p.Reviewer, Verdict: "FAIL", Human: true, CreatedAt: p.At}
	if p.Line > 0 {
		r.Comments = []Comment{{Path: p.Path, Line: p.Line, Text: p.Text}}
	} else {
		r.Evidence = p.Text
	}
	return r
}

// AddPullReview stores one, and reports whether its key is new.
func (tx *Tx) AddPullReview(p PullReview) (bool, error) {
	p.At = tx.now
	added, err := tx.count(`INSERT INTO pull_reviews (seq, key, detail) VALUES (`+next("pull_reviews", "seq")+`, $1, $2) ON CONFLICT (key) DO NOTHING`, p.Key, document{p})
	return added > 0, err
}

func pullReviewColumns(p *PullReview) []any { return []any{document{p}} }

// PullReview returns one, or [ErrNotFound].
func (tx *Tx) PullReview(key string) (PullReview, error) {
	return first(each(tx, pullReviewColumns, `SELECT detail FROM pull_reviews WHERE key = $1`, key))
}
