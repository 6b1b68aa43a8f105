package extract

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// pullReviewed is the detail of the event that tells of a [store.PullReview].
type pullReviewed struct {
	Run string `json:"run_id"`
	Key string `json:"key"`
}

// KeepPullReviews stores what people have asked for on a run's pull request, each thing once, for raw
// inputs and draft rules. It fills in the run and its task, and does nothing unless a job draws knowledge.
func KeepPullReviews(ctx context.Context, db *store.DB, run string, reviews []store.PullReview) error {
	if len(reviews) == 0 {
		return nil
	}
	task, err := store.Read(ctx, db, func(tx *store.Tx) (string, error) {
		if follows, err := isFollowing(tx); err != nil || !follows {
			return "", err
		}
		proposal, err := tx.Proposal("run " + run)
		if err != nil || len(proposal.Submissions) == 0 {
			return "", err
		}
		first, err := tx.Submission(proposal.Submissions[0])
		return first.Task, err
	})
	if err != nil || task == "" {
		return err
	}
	return db.Update(ctx, func(tx *store.Tx) error {
		for _, r := range reviews {
			r.Key, r.Run, r.Task = run+" "+r.Key, run, task
			isNew, err := tx.AddPullReview(r)
			if err == nil && isNew {
				err = tx.AddEvent("pull.reviewed", "", r.Reviewer, pullReviewed{run, r.Key})
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func readPullReview(tx *store.Tx, event store.Event) (w finished, _ error) {
	var detail pullReviewed
	if err := json.Unmarshal(event.Detail, &detail); err != nil {
		return w, err
	}
	r, err := tx.PullReview(detail.Key)
	w.Provenance = store.Provenance{Source: fromReview, Task: r.Task, Run: r.Run, Agent: r.Reviewer, Commit: r.Head}
	w.text = work.Findings(r.Review())
	return w, err
}
