package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// A driver takes several steps each second, but none while it checks its agents.
	driverSilence = 2 * time.Minute
	// stalledAfter is longer than a workspace's setup may take by default.
	stalledAfter = 15 * time.Minute
)

// Flight is a run, with what it is doing now.
type Flight struct {
	run.Run
	Live   []run.Attempt `json:"live_attempts"`
	Slots  int           `json:"slots"`
	Counts Counts        `json:"counts"`
	// Idle says why it has a free slot, if it has.
	Idle string `json:"idle,omitempty"`
	// Stall is nil unless it needs a person, and has no decision or plan to say so.
	Stall *Stall `json:"stall,omitempty"`
}

// Stall is why a run does not move.
type Stall struct {
	// Why is a sentence without its subject, as in "has lost its driver".
	Why string `json:"why"`
	// Next is the command that mends it, or that shows more.
	Next string `json:"next"`
	// Resumable is true if that is to resume it.
	Resumable bool `json:"resumable"`
}

// State is its status, but "stalled" if it is only said to be running.
func (f Flight) State() string {
	if f.Status == run.Running && f.Stall != nil {
		return "stalled"
	}
	return string(f.Status)
}

// circumstances are what all runs have in common at one instant.
type circumstances struct {
	tx    *store.Tx
	rules *policy.Policy
	// version is that of the rules.
	version int64
	pause   store.Pause
	// led is true if a conductor is running.
	led bool
}

func circumstancesOf(tx *store.Tx) (c circumstances, err error) {
	rules, err := policy.Active(tx)
	if err != nil {
		return c, err
	}
	pause, pauseErr := tx.Pause()
	led, err := tx.Locked(run.ConductorLock)
	return circumstances{tx, rules.Policy, rules.Version, pause, led}, cmp.Or(pauseErr, err)
}

// flightOf counts no tasks of a run that is over.
func (c circumstances) flightOf(r run.Run) (f Flight, _ error) {
	f = Flight{Run: r, Slots: c.rules.Factory.MaxParallel, Live: []run.Attempt{}, Counts: Counts{}}
	if run.Over(r) {
		return f, nil
	}
	f.Attended = run.Attended(c.tx, r)
	var errs [4]error
	var decisions []run.Decision
	f.Live, errs[0] = c.tx.LiveAttempts(r.ID)
	f.Counts, errs[1] = c.tx.Counts(r.Board)
	decisions, errs[2] = c.tx.Questions(r.ID)
	has := func(state store.QuestionState) bool {
		return slices.ContainsFunc(decisions, func(d run.Decision) bool { return d.State == state })
	}
	f.Stall, errs[3] = c.stallOf(f, has(run.Open) || has(store.QuestionExpired))
	switch {
	case f.Stall != nil:
		f.Idle = oneLine("It %s", f.Stall.Why) + " Next: `" + f.Stall.Next + "`."
	case c.pause.On() && r.Status == run.Running:
		f.Idle = "It waits for `sluice resume`, since all work is paused."
	case has(store.QuestionExpired) && r.Status != run.Running:
		f.Idle = "It cannot go on, since a decision has expired."
	default:
		f.Idle = f.idleness(has(run.Open))
	}
	return f, cmp.Or(errs[:]...)
}

// stallOf goes by locks and clocks, since no event tells of a process that is killed or hangs.
func (c circumstances) stallOf(f Flight, asks bool) (*Stall, error) {
	undriven := func(why string) (*Stall, error) { return &Stall{why, "sluice run resume " + f.ID, true}, nil }
	switch running := f.Status == run.Running; {
	case c.pause.On() && len(f.Live) == 0 && running && !strings.HasPrefix(f.Note, run.NotResumed):
		return nil, nil
	case f.Attended && running:
		return c.silenceOf(f)
	case f.Note == run.NoIntake && !c.rules.Intake.On():
		return &Stall{Why: `has stopped, and goes on once the policy has "intake" again`, Next: "sluice run show " + f.ID}, nil
	case f.Attended, !running && f.Lane != "", isStoppedByPerson(f.Run):
		return nil, nil
	case strings.HasPrefix(f.Note, run.NotResumed):
		return undriven("has no driver, and " + f.Note)
	case f.Status == run.Stopped:
		return undriven("has stopped: " + f.Note)
	case !running && asks, c.pause.On() && len(f.Live) == 0, f.Status == run.Paused && f.PlanOnly:
		return nil, nil
	case f.Status == run.Paused:
		if held, err := c.tx.Takeovers(f.ID); err != nil || len(held) > 0 {
			return nil, err
		}
	}
	switch {
	case f.Pooled:
		return &Stall{Why: "waits for a worker, and none is running", Next: "sluice worker"}, nil
	case !c.led && f.Status == run.Running:
		return undriven("has lost its driver, and no conductor is running to resume it")
	case !c.led:
		return undriven("can go on, and no conductor is running to resume it")
	case f.Status != run.Running:
		return nil, nil
	}
	beat, err := c.tx.LastBeat(f.ID)
	if err != nil || c.tx.Now() < beat.Add(driverSilence) { // the conductor is about to resume it
		return nil, err
	}
	return undriven("has had no driver for " + c.since(beat) + ", and the conductor has not resumed it")
}

// silenceOf looks at a run that has a driver.
func (c circumstances) silenceOf(f Flight) (*Stall, error) {
	beat, err := c.tx.LastBeat(f.ID)
	if err != nil {
		return nil, err
	}
	if c.tx.Now() >= beat.Add(driverSilence) {
		why, next := "has a driver that has done nothing for %s. Let that process go on if it is suspended, or end it and resume the run", "sluice run resume "+f.ID
		if f.Pooled {
			why, next = "has been left alone for %s by the worker that leads. Restart that worker", "sluice doctor"
		}
		return &Stall{Why: fmt.Sprintf(why, c.since(beat)), Next: next}, nil
	}
	if strings.HasPrefix(f.Note, run.Unstaffed) {
		return &Stall{Why: "waits, since " + f.Note, Next: "sluice worker"}, nil
	}
	for _, a := range f.Live {
		last, err := c.tx.LastLine(a.ID)
		// At the whole of its idle timeout, the driver ends a turn by itself.
		heard, patience := max(a.CreatedAt, last.At), time.Duration(a.IdleTimeoutMS)*time.Millisecond*2/3
		switch {
		case err != nil:
			return nil, err
		case a.State == store.AttemptQueued && a.Worker != "" && c.tx.Now() >= heard.Add(stalledAfter):
			return &Stall{Why: fmt.Sprintf("has waited %s for worker %s to begin a turn", c.since(heard), a.Worker), Next: "sluice doctor"}, nil
		case a.State == store.AttemptRunning && last.Position < run.MaxLines && patience > 0 && c.tx.Now() >= heard.Add(patience):
			why := fmt.Sprintf("has heard nothing from %s for %s, in its turn to %s", a.Agent, c.since(heard), strings.TrimSpace(a.Role+" "+a.Task))
			return &Stall{Why: why, Next: "sluice run logs " + f.ID + " " + a.ID}, nil
		}
	}
	return nil, nil
}

func (c circumstances) since(then store.Time) string {
	passed := c.tx.Now().Std().Sub(then.Std())
	switch {
	case passed >= 2*time.Hour:
		return english.Plural(int(passed.Hours()), "hour", "")
	case passed >= time.Minute:
		return english.Plural(int(passed.Minutes()), "minute", "")
	}
	return english.Plural(int(passed.Seconds()), "second", "")
}

func (f Flight) idleness(asks bool) string {
	switch resume := "`sluice run resume " + f.ID + "`"; {
	case f.Attended && len(f.Live) >= f.Slots:
		return ""
	case f.Lane != "" && f.Status != run.Running && !asks:
		return "The conductor resumes it when its lane has a place."
	case f.Status == run.Paused && f.PlanOnly:
		return "No task starts until you have read the plan, and go on with " + resume + "."
	case !f.Attended && f.Pooled && f.Status != run.Stopped:
		return "No worker is running. Start one with `sluice worker`."
	case !f.Attended && asks:
		return "It waits for a decision."
	case !f.Attended:
		return "No process is driving it. Go on with " + resume + "."
	case f.Note != "":
		return "It waits, since " + f.Note + "."
	case slices.ContainsFunc(f.Live, func(a run.Attempt) bool { return a.Role == string(abi.RolePlan) }):
		return "No task starts while the planner is at work."
	case asks:
		return "Part of its work waits for a decision."
	case f.Counts[work.Ready] > 0:
		return countTasks(f.Counts[work.Ready], "waits", "wait") + " for files that are in use, or for work to be merged."
	case f.Counts[work.Backlog] > 0:
		return countTasks(f.Counts[work.Backlog], "waits", "wait") + " for dependencies."
	}
	return "No other task is left to start."
}

func countTasks(n int, singularVerb, pluralVerb string) string {
	return fmt.Sprintf("%s %s", english.Plural(n, "task", ""), english.PluralWord(n, singularVerb, pluralVerb))
}
