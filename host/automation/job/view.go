package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// A burst of events has ended when there has been none for burstGap, or it has lasted for longestBurst.
	burstGap, longestBurst = 2 * time.Second, 30 * time.Second
	// A job is stalled once it has waited for stallTime, or has failed stallFailures times in a row.
	stallTime, stallFailures = time.Hour, 3
	// day is how long a run counts against the daily cap.
	day = 24 * time.Hour
)

// State is where a job stands. Scripts depend on the values.
type State string

// The states of a job.
const (
	Idle State = "idle"
	// Due is about to be called.
	Due State = "due"
	// Waiting has work in the backlog.
	Waiting State = "waiting"
	// Working has a run under way.
	Working State = "working"
	// Asking has a run that waits for a person.
	Asking State = "asking"
	// Proposed has work that waits to be merged.
	Proposed State = "proposed"
	// Failing waits to try a step again.
	Failing State = "failing"
	Paused  State = "paused"
)

// step is what a pass can do for a job.
type step int

const (
	none step = iota
	call
	// follow deals with the runs that have come to rest, and begin starts or resumes one.
	follow
	begin
)

// View is how a job stands, and why.
type View struct {
	Name string `json:"name"`
	Use  string `json:"use"`
	// When says what makes it due.
	When  string `json:"when"`
	State State  `json:"state"`
	// Note says what it does or waits for, as in "it waits for a place".
	Note string `json:"note,omitempty"`
	// Next is when its schedule next fires, and Last when it was last called.
	Next  store.Time `json:"next"`
	Last  store.Time `json:"last"`
	Calls int64      `json:"calls"`
	// Rested is when its last call, or the last of that call's work, ended. Worked is that too, unless it had no work.
	Rested store.Time `json:"-"`
	Worked store.Time `json:"-"`
	// Events counts those that wait for its next call.
	Events int `json:"events,omitempty"`
	// Today counts its runs of the last 24 hours.
	Today    int `json:"today"`
	DailyCap int `json:"daily_cap"`
	// Run, Pull and PullURL are those of the work that Note is about.
	Run         string `json:"run_id,omitempty"`
	Pull        int    `json:"pull,omitempty"`
	PullURL     string `json:"pull_url,omitempty"`
	NeedsPerson bool   `json:"needs_person,omitempty"`
	// Moving is true while it will get further soon, with no person's help.
	Moving bool `json:"moving"`
	// Stalled is true if it has been held up for so long, since Since, that somebody should look.
	Stalled bool             `json:"stalled,omitempty"`
	Since   store.Time       `json:"since,omitzero"`
	Pause   store.Pause      `json:"pause,omitzero"`
	Failure store.JobFailure `json:"failure,omitzero"`

	step step
	// cause is that of its next call, if one is due. work is the index of what a step begins.
	cause abi.JobCause
	work  int
	// urgent is true if a person waits for the step.
	urgent bool
	// wake, unless it is zero, is when it may change with no event.
	wake store.Time
}

// drains reports whether its step takes the drainer's place.
func (v View) drains() bool { return v.step == begin || v.step == call && v.cause == abi.CauseAgain }

// place orders the steps: what people wait for, and then what has waited longest.
func (v View) place() store.Time {
	if v.urgent {
		return 0
	}
	return v.Since
}

func (v *View) say(state State, format string, args ...any) {
	v.State, v.Note = state, fmt.Sprintf(format, args...)
}

func (v *View) wakeAt(t store.Time) { v.wake = min(cmp.Or(v.wake, t), cmp.Or(t, v.wake)) }

// List returns the jobs of a policy, by name. If none has work, it makes the same few queries for any number.
func List(tx *store.Tx, p *policy.Policy) ([]View, error) {
	if len(p.Jobs) == 0 {
		return []View{}, nil
	}
	c, err := circumstancesOf(tx, p)
	if err != nil {
		return nil, err
	}
	return c.views()
}

// Call is one answer of a job's plugin, under the name that surfaces use.
type Call = store.JobCall

// Detail is a job with its last calls, newest first.
type Detail struct {
	View
	History []store.JobCall `json:"history"`
	// Led is true if a conductor is running.
	Led bool `json:"conducted"`
}

// Show returns one job of the policy in force.
func Show(tx *store.Tx, name string) (d Detail, _ error) {
	rules, j, err := load(tx, name)
	if err != nil {
		return d, err
	}
	c, err := circumstancesOf(tx, rules.Policy)
	if err != nil {
		return d, err
	}
	var historyErr error
	d.History, historyErr = tx.JobCalls(name, store.KeptJobCalls)
	d.History, d.Led = append([]store.JobCall{}, d.History...), c.led
	d.View, err = c.view(j)
	return d, cmp.Or(historyErr, err)
}

// Require returns the policy in force, unless that lacks a job.
func Require(tx *store.Tx, name string) (*policy.Applied, error) {
	rules, err := policy.Active(tx)
	if err != nil {
		return nil, err
	}
	if _, known := rules.Policy.Jobs[name]; !known {
		return nil, fault.NotFound.New("there is no job %.80q%s", name, jsonc.Suggest(name, rules.Policy.JobNames())).
			WithHint("See them with `sluice job list`. One that you add to the policy's \"jobs\" is in force after `sluice policy apply`.")
	}
	return rules, nil
}

// load returns the policy in force, and the record of a job that it has.
func load(tx *store.Tx, name string) (*policy.Applied, store.Job, error) {
	rules, err := Require(tx, name)
	if err != nil {
		return nil, store.Job{}, err
	}
	j, err := tx.Job(name)
	return rules, j, err
}

// circumstances are what all jobs have in common in one transaction.
type circumstances struct {
	tx       *store.Tx
	rules    *policy.Policy
	pause    store.Pause
	led      bool
	backlogs map[string]store.JobBacklog
	// Work that waits to be merged is due a look unless it has had one since lookedBy.
	lookedBy store.Time
	// settles is true if a burst of events is left to end.
	settles bool
	// room is nil until a job needs it.
	room *room
}

func circumstancesOf(tx *store.Tx, p *policy.Policy) (*circumstances, error) {
	pause, pauseErr := tx.Pause()
	led, ledErr := tx.Locked(run.ConductorLock)
	backlogs, err := tx.JobBacklogs()
	return &circumstances{tx: tx, rules: p, pause: pause, led: led, backlogs: backlogs, lookedBy: 1}, cmp.Or(pauseErr, ledErr, err)
}

func (c *circumstances) views() ([]View, error) {
	records, err := c.tx.Jobs()
	views := make([]View, 0, len(c.rules.Jobs))
	for _, j := range records {
		if _, named := c.rules.Jobs[j.Name]; named && err == nil {
			var v View
			v, err = c.view(j)
			views = append(views, v)
		}
	}
	return views, err
}

func (c *circumstances) view(j store.Job) (v View, err error) {
	rules, now := c.rules.Jobs[j.Name], c.tx.Now()
	j.Begun = within(j.Begun, now)
	v = View{
		Name: j.Name, Use: rules.Use, When: rules.When(), State: Idle, Note: j.Summary, Next: j.Due, Last: j.Last, Calls: j.Calls, Rested: j.Rested,
		Events: c.backlogs[j.Name].Count, Today: len(j.Begun), DailyCap: rules.DailyCap, Pause: j.Pause, Failure: j.Failure,
	}
	if j.Worked {
		v.Worked = j.Rested
	}
	c.findCause(&v, j)
	switch {
	case j.Busy:
		v.wakeAt(now.Add(busyRest))
		err = c.viewWork(&v, j)
	case v.cause == abi.CauseAgain:
		v.wakeAt(now.Add(busyRest))
		err = c.queue(&v, j, call, true)
	case v.cause != "":
		v.step, v.Moving = call, true
		v.say(Due, "it is due")
	}
	switch {
	case j.Pause.On():
		v.step, v.Moving, v.NeedsPerson, v.Since = none, false, false, 0
		v.say(Paused, "it was paused %s", run.DescribePause(j.Pause))
	case c.pause.On():
		v.step, v.Moving, v.Since = none, false, 0
		v.say(Paused, "it waits for `sluice resume`, since all work is paused")
	case j.Failure.RetryAt > now:
		v.step, v.Moving = none, false
		v.wakeAt(j.Failure.RetryAt)
		v.say(Failing, "it has failed, and is tried again at %s: %s", j.Failure.RetryAt.Clock(), j.Failure.Message)
	case v.step != none && !c.led:
		v.Note += ", and no conductor is running"
	}
	if j.Failure.Count >= stallFailures && v.State != Paused {
		v.Stalled, v.Since = true, j.Failure.Since
	}
	v.Stalled = v.Stalled || v.Since != 0 && now >= max(v.Since, j.Resumed).Add(stallTime)
	return v, err
}

// findCause finds why the job's next call is due, if it is, and since when.
func (c *circumstances) findCause(v *View, j store.Job) {
	now, events := c.tx.Now(), c.backlogs[j.Name]
	settled := min(events.Newest.Add(burstGap), events.Oldest.Add(longestBurst))
	switch {
	case j.Asked != "":
		v.cause, v.Since, v.urgent = abi.CausePerson, j.AskedAt, true
	case j.Due != 0 && j.Due <= now:
		v.cause, v.Since = abi.CauseSchedule, j.Due
	case events.Count > 0 && (!c.settles || settled <= now):
		v.cause, v.Since = abi.CauseEvent, events.Oldest
	case j.Again:
		v.cause, v.Since = abi.CauseAgain, j.Rested
	}
	if j.Due > now {
		v.wakeAt(j.Due)
	}
	if events.Count > 0 && settled > now {
		v.wakeAt(settled)
	}
}

// viewWork goes by the piece of the last call's work that can get further, or else by the first that has not ended.
func (c *circumstances) viewWork(v *View, j store.Job) error {
	last, err := c.tx.LastJobCall(j.Name)
	var pieces []View
	// One that waits for a person's merge keeps no later one from starting, but any other does.
	for i, w := range last.Work {
		if err == nil && w.EndedAt == 0 && !slices.ContainsFunc(pieces, func(p View) bool { return p.State != Proposed }) {
			piece := *v
			piece.work, piece.urgent = i, last.By != ""
			err = c.viewPiece(&piece, j, w)
			pieces = append(pieces, piece)
		}
	}
	if len(pieces) > 0 {
		first := slices.IndexFunc(pieces, func(p View) bool { return p.step != none })
		if first < 0 {
			first = len(pieces) - 1
		}
		*v = pieces[first]
	}
	return err
}

func (c *circumstances) viewPiece(v *View, j store.Job, w store.JobWork) error {
	if w.Run == "" {
		v.Since = j.Rested
		return c.queue(v, j, begin, true)
	}
	r, err := run.StandingOf(c.tx, w.Run)
	if v.Run, v.Pull, v.PullURL = w.Run, w.Handover.Pull, w.Handover.PullURL; err != nil {
		return err
	}
	switch {
	case r.Status == run.Running:
		return c.viewRunning(v, r.Run)
	case isOffered(r.Run, w) && j.Looked >= c.lookedBy:
		v.NeedsPerson = w.Handover.Delivery.NeedsPerson
		v.say(Proposed, "its work is not merged yet: %s", cmp.Or(w.Handover.Note, "it is being judged"))
	case r.Status == run.Succeeded && w.Kind == store.JobRun:
		v.step, v.Moving = follow, true
		v.say(Proposed, "its work is being delivered")
	case w.Handover.Pull != 0 && j.Looked < c.lookedBy:
		v.step, v.Moving = follow, true
		v.say(Proposed, "its pull request is being looked at")
	case w.Handover.Pull != 0 && run.Over(r.Run):
		v.NeedsPerson = true
		v.say(Proposed, "its work is not merged yet: a correction has ended as %s, so it waits for a person to merge or close it", r.Status)
	case run.Over(r.Run), whyGiveUp(r, w, v.cause) != "":
		v.step, v.Moving = follow, true
		v.say(Working, "its run %s has ended", r.ID)
	case r.StoppedByPerson():
		v.say(Asking, "its run %s was %s, and can be resumed until the job is next due", r.ID, r.Note)
	case r.Open != 0:
		v.say(Asking, "its run %s waits for decision %d", r.ID, r.Open)
	case r.Answering:
		v.Moving = c.led
		v.say(Asking, "its run %s has a question, which the conductor or `sluice decide` answers", r.ID)
	case r.Held.Task != "":
		v.say(Asking, "its task %s has been taken over by %s", r.Held.Task, r.Held.Holder)
	default:
		v.Since = max(r.EndedAt, j.Rested)
		return c.queue(v, j, begin, false)
	}
	return nil
}

// viewRunning counts only the time for which a run has stood in line as waiting.
func (c *circumstances) viewRunning(v *View, r run.Run) error {
	resting, restErr := run.Resting(c.tx, r.ID)
	place, err := c.tx.Wait(r.ID)
	v.Moving, v.Since = !resting, place.Since
	if v.say(Working, "its run %s is at work", r.ID); r.Note != "" {
		v.say(Working, "its run %s waits: %s", r.ID, r.Note)
	}
	return cmp.Or(restErr, err)
}

// isOffered reports whether the work of a run that has succeeded has been shown to people as it now is.
func isOffered(r run.Run, w store.JobWork) bool {
	return r.Status == run.Succeeded && w.Handover.Delivery.Ended == r.EndedAt
}

// queue gives a job a step that needs the drainer's place, or says what it waits for. Only what is new
// counts against the cap and needs money.
func (c *circumstances) queue(v *View, j store.Job, next step, isNew bool) (err error) {
	if c.room == nil {
		if c.room, err = measure(c.tx, c.rules); err != nil {
			return err
		}
	}
	switch over := len(j.Begun) - v.DailyCap; {
	case isNew && over >= 0:
		v.Since = 0 // which is as the policy wants it
		v.say(Waiting, "it waits for its daily cap of %s, which it has reached until %s", english.Plural(v.DailyCap, "run", ""), j.Begun[over].Add(day).Clock())
	case isNew && c.room.poor != "":
		v.say(Waiting, "%s", c.room.poor)
	case c.room.holder.ID != "":
		v.Moving = !c.room.resting
		v.say(Waiting, "it waits for run %s of job %s, since jobs work one at a time", c.room.holder.ID, c.room.holder.Job())
	case len(c.room.deliveries) > 0 && !v.urgent:
		v.Moving = true
		v.say(Waiting, "it yields to delivery, which has run %s at work", strings.Join(c.room.deliveries, ", "))
	default:
		v.step, v.Moving = next, true
		v.say(Waiting, "it is next in line")
	}
	return nil
}

// within returns the times that still count against a daily cap.
func within(begun []store.Time, now store.Time) []store.Time {
	return slices.DeleteFunc(begun, func(t store.Time) bool { return t.Add(day) <= now })
}
