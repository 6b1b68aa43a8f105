package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// room is what keeps the drainer from taking on more.
type room struct {
	// holder is the run of a job that is under way, if any. It may be resting.
	holder  run.Run
	resting bool
	// deliveries are the runs of issues and of people that are at work.
	deliveries []string
	// poor says why there is no money for another run.
	poor string
}

func measure(tx *store.Tx, p *policy.Policy) (*room, error) {
	today, todayErr := run.Today(tx, p.Intake)
	busy, err := tx.BusyRuns()
	if err := cmp.Or(todayErr, err); err != nil {
		return nil, err
	}
	r := &room{poor: today.Wait()}
	for _, each := range busy {
		switch resting, err := run.Resting(tx, each.ID); {
		case err != nil:
			return nil, err
		case each.Job() != "" && (each.Status == run.Running || run.Attended(tx, each)):
			r.holder, r.resting = each, resting
		case each.Status == run.Running && !resting && !run.Advises(each) && run.Attended(tx, each):
			r.deliveries = append(r.deliveries, each.ID)
		}
	}
	return r, nil
}

// drain starts the run of a piece of the backlog, or has it go on.
func (s *Service) drain(ctx context.Context, v View) error {
	last, err := store.Read(ctx, s.DB, func(tx *store.Tx) (store.JobCall, error) { return tx.LastJobCall(v.Name) })
	if err != nil {
		return err
	}
	w := last.Work[v.work]
	if w.Run == "" {
		return s.start(ctx, v.Name, v.work, w)
	}
	r, err := store.Read(ctx, s.DB, func(tx *store.Tx) (run.Standing, error) { return run.StandingOf(tx, w.Run) })
	if err != nil {
		return err
	}
	if _, err := s.factoryOf(v.Name).Detach(ctx, r.ID); err != nil || !r.Broke() {
		return err
	}
	return s.amendWork(ctx, v.Name, v.work, func(_ *store.Tx, _ *store.Job, w *store.JobWork) error {
		w.Resumed++
		return nil
	})
}

func (s *Service) start(ctx context.Context, name string, i int, w store.JobWork) error {
	var order abi.JobWork
	if err := json.Unmarshal(w.Order, &order); err != nil {
		return err
	}
	request, err := s.request(ctx, name, order)
	if err != nil {
		return err
	} else if s.Factory.Repo.Served && !request.Pooled {
		return fault.Unavailable.New("a server starts no agent, and no conductor is running").WithHint("Start `sluice conduct` in a clone that has the store and the agents.")
	}
	var refusal error
	// The run and the work are stored together, so that no kill can give the work two runs.
	request.Opened = func(tx *store.Tx, r run.Run) error {
		return amendWorkIn(tx, name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error {
			if err := s.requireCurrent(tx, *j); err != nil || w.Run != "" {
				return cmp.Or(err, errOvertaken)
			}
			w.Run, w.Order, j.Begun = r.ID, nil, append(within(j.Begun, tx.Now()), tx.Now())
			err := s.furnish(tx, r, w.Title, order)
			if isRefusal(err) || errors.Is(err, fault.Conflict) {
				refusal = err
			}
			return err
		})
	}
	switch _, err = s.factoryOf(name).Start(ctx, request); {
	case errors.Is(err, run.ErrPaused):
		return errOvertaken
	case refusal != nil:
		return s.amendWork(ctx, name, i, func(tx *store.Tx, j *store.Job, w *store.JobWork) error {
			return end(tx, j, w, true, fault.Redact(refusal))
		})
	}
	return err
}

func (s *Service) request(ctx context.Context, name string, order abi.JobWork) (r factory.Request, err error) {
	rules := s.Rules.Policy.Jobs[name]
	r = factory.Request{Lane: store.LaneDelivery, Topic: store.JobTopic(name), BudgetUSD: rules.BudgetUSD, Detach: true}
	if order.Advice != nil {
		r.Lane, r.Goal = store.LaneAdvisory, order.Advice.Goal
	} else if r.Asked = askedBy(rules, order.Run.Goal); len(s.Rules.Policy.Factory.Pools.Plan) > 0 {
		r.Goal = strings.TrimSpace(order.Run.Goal)
	}
	if r.Base, err = s.courier().Tip(ctx); err != nil {
		return r, err
	}
	if r.Footing.Target = s.Rules.Target; s.Pulls != nil { // this clone's branch may be stale, or have commits of its own
		r.Footing.Upstream = r.Base
	}
	err = s.DB.View(ctx, func(tx *store.Tx) error {
		workers, workersErr := tx.Workers()
		j, jobErr := tx.Job(name)
		r.Pooled = len(workers) > 0
		r.Board, err = work.FreeBoard(tx, fmt.Sprint(boardStem(name), "-", j.Calls))
		return cmp.Or(workersErr, jobErr, err)
	})
	return r, err
}

// askedBy returns the part of a goal that is known to be an operator's words: the "goal" of the job's
// settings, if it begins with that. The rest is a plugin's.
func askedBy(rules policy.Job, goal string) string {
	var with struct{ Goal string }
	if json.Unmarshal(rules.With, &with) != nil || !strings.HasPrefix(goal, strings.TrimSpace(with.Goal)) {
		return ""
	}
	return with.Goal
}

func boardStem(name string) string { return "job-" + name }

// furnish gives a run that has just been stored what it works on, unless that is only its goal.
func (s *Service) furnish(tx *store.Tx, r run.Run, title string, order abi.JobWork) (err error) {
	switch {
	case order.Advice != nil:
		if len(order.Advice.Inputs) > 0 {
			err = extract.Assign(tx, r.ID, order.Advice.Inputs)
		}
	case len(order.Run.Tasks) > 0:
		_, _, err = s.tasksOf(r.Job()).Revise(tx, draftsOf(order.Run.Tasks, r.Board+"/"), r.Board)
	case r.Goal == "": // there is no planner
		_, err = s.Factory.Runs.AddTask(tx, r, r.Board, work.Spec{Title: title, Objective: order.Run.Goal})
	}
	return err
}

// factoryOf returns the factory as it acts for a job, so that the log tells whose its events are.
func (s *Service) factoryOf(name string) *factory.Factory {
	f := *s.Factory
	f.Caller.Name, f.Work = store.JobTopic(name), s.tasksOf(name)
	return &f
}

// amendWork changes one piece of the work of a job's last call.
func (s *Service) amendWork(ctx context.Context, name string, i int, change func(*store.Tx, *store.Job, *store.JobWork) error) error {
	return s.DB.Update(ctx, func(tx *store.Tx) error { return amendWorkIn(tx, name, i, change) })
}

func amendWorkIn(tx *store.Tx, name string, i int, change func(*store.Tx, *store.Job, *store.JobWork) error) error {
	return amendIn(tx, name, func(tx *store.Tx, j *store.Job) error {
		last, err := tx.LastJobCall(name)
		if err != nil || i >= len(last.Work) || last.Work[i].EndedAt != 0 { // another process has had the lock meanwhile
			return cmp.Or(err, errOvertaken)
		}
		if err := change(tx, j, &last.Work[i]); err != nil {
			return err
		}
		return saveCall(tx, j, last)
	})
}
