package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sluice/sluice/host/automation/delivery"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// maxResumes is how often a run is resumed after a failure of the host.
const maxResumes = 3

const nothingToChange = "its agents found nothing to change"

// follow deals with each of a job's runs that has come to rest: it delivers the work, or notes how that has ended.
func (s *Service) follow(ctx context.Context, v View) error {
	var began store.Time
	last, err := store.Read(ctx, s.DB, func(tx *store.Tx) (store.JobCall, error) {
		began = tx.Now()
		return tx.LastJobCall(v.Name)
	})
	if err != nil {
		return err
	}
	for i, w := range last.Work {
		if w.Run != "" && w.EndedAt == 0 {
			err = errors.Join(err, s.followOne(ctx, v, i, w))
		}
	}
	if err != nil {
		return err
	}
	return s.amend(ctx, v.Name, func(_ *store.Tx, j *store.Job) error {
		j.Looked = began
		return nil
	})
}

func (s *Service) followOne(ctx context.Context, v View, i int, w store.JobWork) error {
	r, err := store.Read(ctx, s.DB, func(tx *store.Tx) (run.Standing, error) { return run.StandingOf(tx, w.Run) })
	switch {
	case err != nil:
		return err
	case r.Status == run.Succeeded && w.Kind == store.JobRun:
		return s.deliver(ctx, v.Name, i, w)
	case r.Status == run.Succeeded:
		return s.takeAdvice(ctx, v.Name, i, r.Run)
	case r.Status == run.Incomplete && r.Note == nothingToChange:
		return s.dismiss(ctx, v.Name, i, r.Run)
	}
	err = s.amendWork(ctx, v.Name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error {
		r, err := run.StandingOf(tx, w.Run)                             // a person may have just resumed it
		if why := whyGiveUp(r, *w, v.cause); err == nil && r.Needless { // the next step dismisses it
			return run.SetStatus(tx, &r.Run, run.Incomplete, store.JobTopic(j.Name), why)
		} else if err == nil && why != "" {
			err = run.SetStatus(tx, &r.Run, run.Failed, store.JobTopic(j.Name), why)
		}
		if err != nil || !run.Over(r.Run) || r.Status == run.Succeeded || w.Handover.Pull != 0 {
			return err
		}
		return end(tx, j, w, true, fmt.Sprintf("run %s ended as %s: %s", r.ID, r.Status, r.Note))
	})
	if err != nil || w.Handover.Pull == 0 || r.Status == run.Running {
		return err
	}
	return s.deliver(ctx, v.Name, i, w) // however a correction goes, the work lasts as long as its pull request
}

// whyGiveUp says why a run that is at rest, and could go on, is not to. It is "" if there is no reason.
func whyGiveUp(r run.Standing, w store.JobWork, due abi.JobCause) string {
	switch {
	case r.Status == run.Running || run.Over(r.Run):
	case r.Needless: // for standing work, that is an answer and no question
		return nothingToChange
	case r.Expired != 0:
		return fmt.Sprintf("decision %d expired with no answer", r.Expired)
	case r.StoppedByPerson() && due != "" && due != abi.CauseAgain:
		return "it was " + r.Note + ", and its job is due again"
	case r.Broke() && w.Resumed >= maxResumes:
		return r.Note
	}
	return ""
}

// dismiss ends work that has proved needless, and cancels its tasks, so that nobody else takes them up.
func (s *Service) dismiss(ctx context.Context, name string, i int, r run.Run) error {
	open, err := store.Read(ctx, s.DB, func(tx *store.Tx) (ids []string, _ error) {
		for task, err := range tx.Tasks(work.Filter{Board: r.Board}) {
			if err != nil {
				return nil, err
			} else if task.Status != work.Done && task.Status != work.Cancelled {
				ids = append(ids, task.ID)
			}
		}
		return ids, nil
	})
	for i := 0; err == nil && i < len(open); i++ {
		_, err = s.Queue.Work.Cancel(ctx, work.Ref{ID: open[i]}, nothingToChange)
	}
	if err != nil {
		return err
	}
	return s.amendWork(ctx, name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error { return end(tx, j, w, false, nothingToChange) })
}

func (s *Service) takeAdvice(ctx context.Context, name string, i int, r run.Run) error {
	text, err := store.Read(ctx, s.DB, func(tx *store.Tx) (string, error) { return adviceOf(tx, r.ID) })
	if err != nil {
		return err
	}
	if err := s.Queue.Memory.Withhold(ctx, &text); err != nil {
		return err
	}
	return s.amendWork(ctx, name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error { return end(tx, j, w, false, text) })
}

func adviceOf(tx *store.Tx, id string) (string, error) {
	if drawn, err := extract.ResultOf(tx, id); err != nil {
		return "", err
	} else if drawn != nil {
		return drawn.String(), nil
	}
	attempts, err := tx.Attempts(id)
	switch advice := run.AdviceOf(attempts); {
	case err != nil || advice == nil:
		return "", err
	case advice.Brief != nil:
		return advice.Brief.String(), nil
	default:
		return advice.Question, nil
	}
}

// deliver takes the work of a run that has succeeded as far towards the target as it may go.
func (s *Service) deliver(ctx context.Context, name string, i int, w store.JobWork) error {
	admit := func(ctx context.Context) error {
		j, err := store.Read(ctx, s.DB, func(tx *store.Tx) (store.Job, error) { return tx.Job(name) })
		if j.Pause.On() {
			return delivery.ErrWithheld
		}
		return err
	}
	handover := w.Handover
	result, failure := s.courier().Carry(ctx, w.Run, &handover, s.Rules.Policy.Jobs[name].AutoMerge, admit)
	err := s.amendWork(context.WithoutCancel(ctx), name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error {
		if w.Handover.Delivery.Branch == "" && handover.Delivery.Branch != "" && result.End == (delivery.End{}) {
			if err := logEvent(tx, "job.proposed", store.JobTopic(name), detail{Job: name, Run: w.Run, PullURL: handover.PullURL, Note: w.Title}); err != nil {
				return err
			}
		}
		if result.End != (delivery.End{}) {
			if err := endCorrection(tx, w.Run); err != nil {
				return err
			}
		}
		switch w.Handover = handover; {
		case errors.Is(failure, delivery.ErrNoChange):
			return end(tx, j, w, false, "the run changed nothing")
		case result.Correction != nil:
			return result.Correction.Begin(tx)
		case result.Declined && handover.Pull == 0:
			return end(tx, j, w, false, "its branch was deleted")
		case result.Declined:
			return end(tx, j, w, false, fmt.Sprintf("pull request #%d was closed", handover.Pull))
		case result.Commit != "":
			w.Merged = true
			return end(tx, j, w, false, fmt.Sprintf("merged into %s as %.12s", cmp.Or(result.Branch, s.Rules.Target), result.Commit))
		}
		return nil
	})
	if errors.Is(failure, delivery.ErrNoChange) {
		return err
	}
	return errors.Join(failure, err)
}

// endCorrection gives up a run whose work people have merged or closed while it was to be corrected.
func endCorrection(tx *store.Tx, id string) error {
	r, err := tx.Run(id)
	if err != nil || run.Over(r) || r.Status == run.Running {
		return err
	}
	return run.SetStatus(tx, &r, run.Failed, r.Topic, "its pull request has ended")
}

// end ends a piece of work, which the job's next call is told of.
func end(tx *store.Tx, j *store.Job, w *store.JobWork, failed bool, text string) error {
	w.EndedAt, w.Failed, w.Text, w.Order = tx.Now(), failed, text, nil
	w.Handover = store.Handover{Pull: w.Handover.Pull, PullURL: w.Handover.PullURL}
	return logEvent(tx, "job.ended", store.JobTopic(j.Name), detail{Job: j.Name, Run: w.Run, PullURL: w.Handover.PullURL, Failed: failed, Note: headline(text)})
}
