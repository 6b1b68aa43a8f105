package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// callTime is how long a plugin has, unless the policy's limits say.
	callTime = 2 * time.Minute
	// One call is given at most maxEvents, and none after maxEventBytes. The rest make the job due again.
	maxEvents, maxEventBytes = 1000, 2 << 20
)

// question is what a plugin is asked, with what is needed to store its answer.
type question struct {
	abi.JobInput
	job store.Job
	at  store.Time
	// depth is that of the call, as [store.Job.Depth] counts it.
	depth int
}

// call asks a job's plugin what is to be done, and stores all of its answer or none.
func (s *Service) call(ctx context.Context, v View) error {
	q, a, err := s.ask(ctx, v.Name, v.cause)
	if err != nil {
		return err
	}
	return s.amend(ctx, v.Name, func(tx *store.Tx, j *store.Job) error {
		if err := s.requireCurrent(tx, *j); err != nil {
			return err
		} else if j.Calls != q.job.Calls { // the lock was lost, and another process has made this call
			return errOvertaken
		}
		_, err := s.record(tx, j, q, a)
		return err
	})
}

var errRehearsed = errors.New("only a rehearsal")

// Rehearsal is what a call would store.
type Rehearsal struct {
	Job string `json:"job"`
	store.JobCall
	State json.RawMessage `json:"state,omitempty"`
	Again bool            `json:"again,omitempty"`
}

// Rehearse calls a job as if a person had asked, even if it is paused or has work, and keeps nothing of that.
func (s *Service) Rehearse(ctx context.Context, name string) (r Rehearsal, _ error) {
	if _, err := s.listen(ctx); err != nil {
		return r, err
	}
	q, a, err := s.ask(ctx, name, abi.CausePerson)
	if err != nil {
		return r, err
	}
	r = Rehearsal{Job: name, State: a.State, Again: a.Again}
	err = s.amend(ctx, name, func(tx *store.Tx, j *store.Job) (err error) {
		r.JobCall, err = s.record(tx, j, q, a)
		return cmp.Or(err, errRehearsed)
	})
	if !errors.Is(err, errRehearsed) {
		return Rehearsal{}, err
	}
	return r, nil
}

func (s *Service) ask(ctx context.Context, name string, cause abi.JobCause) (question, answer, error) {
	rules := s.Rules.Policy.Jobs[name]
	q, err := store.Read(ctx, s.DB, func(tx *store.Tx) (question, error) { return s.question(tx, name, cause) })
	if err != nil {
		return q, answer{}, err
	}
	offer, err := s.Queue.Loader.Offer(ctx, abi.KindJob, s.Rules.Lock)
	if err != nil {
		return q, answer{}, err
	}
	p, err := offer.Find(rules.Use)
	if err == nil && slices.ContainsFunc(p.Grants, readsTarget) { // which takes a fetch
		q.Tip, err = s.courier().Tip(ctx)
	}
	if err != nil {
		return q, answer{}, err
	}
	if slices.Contains(p.Grants, abi.InputsRead) { // the work whose event has woken it may not be an input yet
		if _, err := (extract.Service{Notes: s.Queue.Memory}).Gather(ctx); err != nil {
			return q, answer{}, err
		}
	}
	landed, err := s.Queue.ReadLanded(ctx, q.job.Seen, q.Tip)
	if err != nil {
		return q, answer{}, err
	}
	defer landed.Close()
	q.Since = landed.Since
	serve := func(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
		if request.Method == abi.HostInputs {
			return hostapi.Handle(ctx, request, scope, s.listInputs)
		}
		return landed.Serve(ctx, request, scope)
	}
	limits := s.Rules.Policy.Limits.ForRuntime()
	limits.Time = cmp.Or(limits.Time, callTime)
	result, err := plugin.Call[abi.JobResult](ctx, offer, p, plugin.Request{Method: abi.MethodPlan, Config: rules.With, Input: q.JobInput, Host: serve, Limits: limits})
	if err != nil {
		return q, answer{}, err
	}
	a := answer{JobResult: result, plugin: p}
	if err := a.check(); err != nil {
		return q, a, a.blame(err)
	}
	return q, a, s.prepare(ctx, name, &a)
}

func (s *Service) listInputs(ctx context.Context, params abi.InputsParams, _ runtime.Scope) (abi.InputList, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (abi.InputList, error) { return extract.List(tx, params) })
}

func readsTarget(grant abi.Capability) bool {
	whole, _ := grant.Split()
	return whole == abi.RepoRead || whole == abi.ChangeRead || whole == abi.EvidenceRead
}

func (s *Service) question(tx *store.Tx, name string, cause abi.JobCause) (q question, _ error) {
	_, j, err := load(tx, name)
	if err != nil {
		return q, err
	}
	stamp := func(t store.Time) string { return s.Rules.Policy.Jobs[name].Local(t).Format(time.RFC3339) }
	q = question{JobInput: abi.JobInput{Job: name, Cause: cause, Now: stamp(tx.Now())}, job: j, at: tx.Now()}
	if j.Last != 0 {
		q.Last = stamp(j.Last)
	}
	last, lastErr := tx.LastJobCall(name)
	for _, w := range last.Work {
		if w.EndedAt != 0 {
			q.Ended = append(q.Ended, abi.JobOutcome{Key: w.Key, Failed: w.Failed, Text: w.Text, Run: w.Run, Pull: w.Handover.Pull, Merged: w.Merged})
		}
	}
	events, eventsErr := tx.JobEvents(name, maxEvents)
	shallowest := maxDepth
	for i, size := 0, 0; i < len(events) && size < maxEventBytes; i++ {
		e := events[i]
		q.Events = append(q.Events, abi.LogEvent{ID: e.ID, At: stamp(e.At), Kind: string(e.Kind), Task: e.Task, Actor: e.Actor, Detail: e.Detail})
		size, shallowest = size+len(e.Detail), min(shallowest, e.Depth)
	}
	switch cause {
	case abi.CauseEvent:
		q.depth = shallowest
	case abi.CauseAgain:
		q.depth = j.Depth
	}
	q.State, err = tx.JobState(name)
	return q, cmp.Or(lastErr, eventsErr, err)
}

// record stores an answer, and does the work that takes no agent. Whatever has made the job due is used up.
func (s *Service) record(tx *store.Tx, j *store.Job, q question, a answer) (store.JobCall, error) {
	c := store.JobCall{Number: j.Calls + 1, At: q.at, Cause: string(q.Cause), By: j.Asked, Events: len(q.Events), Summary: a.Summary, Work: []store.JobWork{}}
	for i := range a.Work {
		w, err := s.accept(tx, j.Name, a, i)
		if err != nil {
			return c, err
		}
		c.Work = append(c.Work, w)
	}
	if j.Due != 0 && j.Due <= q.at { // however many times it has missed
		j.Due = s.Rules.Policy.Jobs[j.Name].Next(q.at)
	}
	j.Calls, j.Last, j.Depth, j.Again, j.Seen = c.Number, q.at, q.depth, a.Again, cmp.Or(a.Seen, j.Seen)
	j.Asked, j.AskedAt, j.Failure = "", 0, store.JobFailure{}
	if err := saveCall(tx, j, c); err != nil {
		return c, err
	}
	if j.Begun = within(j.Begun, tx.Now()); q.Cause == abi.CauseAgain && !j.Busy { // or it could ask for ever
		j.Begun = append(j.Begun, tx.Now())
	}
	if len(q.Events) > 0 {
		if err := tx.DropJobEvents(j.Name, q.Events[len(q.Events)-1].ID); err != nil {
			return c, err
		}
	}
	if a.State != nil {
		if err := tx.SaveJobState(j.Name, a.State); err != nil {
			return c, err
		}
	}
	if len(c.Work) == 0 && c.By == "" { // a frequent job would fill the log with nothing
		return c, nil
	}
	return c, logEvent(tx, "job.called", store.JobTopic(j.Name), detail{Job: j.Name, Cause: c.Cause, Note: j.Summary})
}

// saveCall stores a job's last call, and brings the job into line with it.
func saveCall(tx *store.Tx, j *store.Job, c store.JobCall) error {
	j.Busy, j.Rested = slices.ContainsFunc(c.Work, func(w store.JobWork) bool { return w.EndedAt == 0 }), c.At
	j.Worked, j.Summary = len(c.Work) > 0, cmp.Or(c.Summary, "it had nothing to do")
	for _, w := range c.Work {
		if j.Rested = max(j.Rested, w.EndedAt); w.EndedAt != 0 {
			j.Summary = headline(fmt.Sprintf("%s: %s", w.Title, w.Text))
		} else if c.Summary == "" {
			j.Summary = w.Title
		}
	}
	return tx.SaveJobCall(j.Name, c)
}
