package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

const (
	// eventsAtOnce is how many are read in one transaction.
	eventsAtOnce = 500
	// maxDepth is how many jobs in a row may be woken by one another's work.
	maxDepth = 3
)

// listen sets aside each new event for the jobs that wait for its kind, and returns the id of an
// event up to which it has done that.
func (s *Service) listen(ctx context.Context) (heard int64, _ error) {
	for {
		unread, err := store.Read(ctx, s.DB, func(tx *store.Tx) (_ []store.Event, err error) {
			if heard, err = tx.LastEventID(); err != nil {
				return nil, err
			}
			return tx.Unread(store.JobsConsumer, 1)
		})
		if err != nil || len(unread) == 0 {
			return heard, err
		}
		switch err := s.DB.Update(ctx, s.sortEvents); {
		case errors.Is(err, errOvertaken):
			return 0, nil
		case err != nil:
			return 0, err
		}
	}
}

func (s *Service) sortEvents(tx *store.Tx) error {
	active, activeErr := tx.ActivePolicy()
	jobs, jobsErr := tx.Jobs()
	events, err := tx.Unread(store.JobsConsumer, eventsAtOnce)
	switch err = cmp.Or(activeErr, jobsErr, err); {
	case err != nil || len(events) == 0:
		return err
	case active.Version != s.Rules.Version: // its jobs may wait for other kinds
		return errOvertaken
	}
	for _, e := range events {
		if err := s.sortEvent(tx, jobs, e); err != nil {
			return err
		}
	}
	return tx.Pass(store.JobsConsumer, events[len(events)-1].ID)
}

// sortEvent keeps from a job what its own work has caused, and from all what ends a long chain of jobs.
func (s *Service) sortEvent(tx *store.Tx, jobs []store.Job, e store.Event) error {
	var hearers []string
	for _, j := range jobs {
		if e.ID > j.Hears && s.Rules.Policy.Jobs[j.Name].Hears(e.Kind) {
			hearers = append(hearers, j.Name)
		}
	}
	if len(hearers) == 0 {
		return nil
	}
	origin, err := originOf(tx, e)
	waiting := store.JobEvent{Event: e}
	for _, j := range jobs {
		if j.Name == origin {
			waiting.Depth = j.Depth + 1
		}
	}
	for _, name := range hearers {
		if err == nil && name != origin && waiting.Depth <= maxDepth {
			err = tx.AddJobEvent(name, waiting)
		}
	}
	return err
}

// originOf returns the job that has caused an event, or whose run it is about, or "".
func originOf(tx *store.Tx, e store.Event) (string, error) {
	if name := store.JobOf(e.Actor); name != "" {
		return name, nil
	}
	r, err := runOf(tx, e)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	return r.Job(), err
}

// runOf returns the run that an event is about, or [store.ErrNotFound].
func runOf(tx *store.Tx, e store.Event) (run.Run, error) {
	var about struct {
		Run    string   `json:"run_id"`
		Tasks  []string `json:"task_ids"`
		Number int      `json:"number"` // of a pull request
	}
	_ = json.Unmarshal(e.Detail, &about) // what does not fit is about something else
	if len(about.Tasks) > 0 {
		e.Task = cmp.Or(e.Task, about.Tasks[0])
	}
	switch id, byRun := strings.CutPrefix(e.Actor, run.Actor("")); {
	case byRun:
		return tx.Run(id)
	case about.Run != "":
		return tx.Run(about.Run)
	case e.Task != "":
		task, err := tx.Task(e.Task)
		if err != nil {
			return run.Run{}, err
		}
		return tx.LatestRun(task.Board)
	case about.Number != 0:
		proposals, err := tx.ProposalsOf(about.Number)
		if err != nil || len(proposals) == 0 {
			return run.Run{}, cmp.Or(err, store.ErrNotFound)
		}
		return tx.Run(strings.TrimPrefix(proposals[0].Subject, "run "))
	}
	a, err := tx.Attempt(e.Actor[strings.LastIndex(e.Actor, "@")+1:]) // as [run.Owner] names it
	if err != nil {
		return run.Run{}, err
	}
	return tx.Run(a.Run)
}
