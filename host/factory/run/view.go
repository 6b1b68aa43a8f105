package run

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// List returns every run, newest first.
func (s *Service) List(ctx context.Context) ([]Run, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) ([]Run, error) {
		runs, err := tx.Runs()
		for i, r := range runs {
			runs[i].Attended = !Over(r) && Attended(tx, r)
		}
		return runs, err
	})
}

// Get returns a run.
func (s *Service) Get(ctx context.Context, id string) (Run, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (Run, error) { return Load(tx, id) })
}

// View is a run with all that it has done.
type View struct {
	Run
	Tasks     []TaskView `json:"tasks"`
	Attempts  []Attempt  `json:"attempts"`
	Decisions []Decision `json:"decisions"`
	// Missing says, in sentences, what keeps the run from having succeeded.
	Missing []string `json:"missing,omitempty"`
	// Judgement is the last verdict on the whole branch, if there has been one.
	Judgement *Judgement `json:"judgement,omitempty"`
	// Advice is that of an advisory run, once it has any.
	Advice *Advice `json:"advice,omitempty"`
	// Drawn is what has come of its raw inputs, once it has ended.
	Drawn    *extract.Result `json:"drawn,omitempty"`
	Messages []Message       `json:"messages,omitempty"`
	// Quotas are the latest of the run's agents, from any run.
	Quotas []store.Quota `json:"quotas,omitempty"`
	// Account is filled in by [View.Explain].
	Account
}

// TaskView is a task of a run.
type TaskView struct {
	work.Task
	Merged bool  `json:"merged"`
	Cost   Money `json:"cost_usd"`
	// Result is nil until it has been submitted.
	Result *Result `json:"result,omitempty"`
	// Takeover is set while a person holds it.
	Takeover Takeover `json:"takeover,omitzero"`
	// Estimate is the planner's.
	Estimate store.Estimate `json:"estimate,omitzero"`
}

// Show returns a run as it stands.
func (s *Service) Show(ctx context.Context, id string) (View, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (View, error) {
		v, err := Show(tx, id)
		if err == nil {
			err = v.Explain(tx, len(v.Tasks))
		}
		return v, err
	})
}

// Show is [Service.Show] within a transaction, and without the account.
func Show(tx *store.Tx, id string) (v View, err error) {
	if v.Run, err = Load(tx, id); err != nil {
		return v, err
	}
	if v.Attempts, err = tx.Attempts(id); err != nil {
		return v, err
	}
	merged, err := tx.MergedTasks(id)
	if err != nil {
		return v, err
	}
	costs := map[string]Money{}
	for _, a := range v.Attempts {
		costs[a.Task] += a.Cost
	}
	v.Tasks = []TaskView{}
	for task, err := range tx.RunTasks(v.Run) {
		if err != nil {
			return v, err
		}
		v.Tasks = append(v.Tasks, TaskView{Task: task, Merged: merged[task.ID], Cost: costs[task.ID]})
	}
	if err := v.addSteering(tx); err != nil {
		return v, err
	}
	if v.Quotas, err = tx.Quotas(); err != nil {
		return v, err
	}
	v.Quotas = slices.DeleteFunc(v.Quotas, func(q store.Quota) bool {
		return !slices.ContainsFunc(v.Attempts, func(a Attempt) bool { return a.Agent == q.Agent })
	})
	v.Judgement, v.Advice = lastJudgement(v.Attempts), AdviceOf(v.Attempts)
	if v.Drawn, err = extract.ResultOf(tx, v.ID); err != nil {
		return v, err
	}
	if v.Missing, err = missing(tx, v.Run); err != nil {
		return v, err
	}
	v.Decisions, err = tx.Questions(id)
	return v, err
}

// MaxLines is the most that a transcript keeps of one turn.
const MaxLines = 20_000

// Transcript is an attempt with what its agent said and did.
type Transcript struct {
	Attempt
	Lines []Line `json:"lines"`
}

// Transcripts returns those of a run's attempts, oldest first. If only is set, it
// names a task or an attempt. After holds, for any attempt, the last position
// that the caller has.
func (s *Service) Transcripts(ctx context.Context, id, only string, after map[string]int64) ([]Transcript, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) ([]Transcript, error) {
		_, runErr := Load(tx, id)
		attempts, err := tx.Attempts(id)
		if err := cmp.Or(runErr, err); err != nil {
			return nil, err
		}
		if only != "" {
			attempts = slices.DeleteFunc(attempts, func(a Attempt) bool { return a.Task != only && a.ID != only })
			if _, err := tx.Task(only); len(attempts) == 0 && errors.Is(err, store.ErrNotFound) {
				return nil, fault.NotFound.New("run %s has no task or attempt %q", id, only).WithHint("See them with `sluice run show %s`.", id)
			}
		}
		transcripts := make([]Transcript, len(attempts))
		for i, a := range attempts {
			transcripts[i].Attempt = a
			if transcripts[i].Lines, err = tx.Lines(a.ID, after[a.ID], MaxLines); err != nil {
				return nil, err
			}
		}
		return transcripts, nil
	})
}
