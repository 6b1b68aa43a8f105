package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/automation/conductor"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Idle is why some capacity is not used.
type Idle struct {
	Kind   Kind   `json:"kind"`
	Reason string `json:"reason"`
	// Next is the command that changes it, if any does.
	Next   string   `json:"next,omitempty"`
	Run    string   `json:"run_id,omitempty"`
	Job    string   `json:"job,omitempty"`
	Issues []string `json:"issues,omitempty"`
}

func (i Idle) sentences() string {
	if i.Next == "" {
		return i.Reason
	}
	return i.Reason + " Next: `" + i.Next + "`."
}

// idleOutsideRuns has the pause, and the tasks that no run will take.
func (v *survey) idleOutsideRuns() (reasons []Idle, _ error) {
	if v.pause.On() {
		reasons = append(reasons, Idle{Kind: "paused", Reason: oneLine("All work is paused %s", run.DescribePause(v.pause)), Next: "sluice resume"})
	}
	_, ready, err := v.looseIDs(work.Ready)
	if err != nil || ready > 0 {
		return append(reasons, Idle{Kind: "tasks", Reason: countTasks(ready, "is", "are") + " ready, and in no run.", Next: "sluice run start --board BOARD"}), err
	}
	_, backlog, err := v.looseIDs(work.Backlog)
	if backlog > 0 {
		reasons = append(reasons, Idle{Kind: "tasks", Reason: "No task is ready to be claimed: " + countTasks(backlog, "waits", "wait") + " for dependencies."})
	}
	return reasons, err
}

func (v *survey) idle(kind Kind, next, format string, args ...any) *Idle {
	v.Idle = append(v.Idle, Idle{Kind: kind, Reason: oneLine(format, args...), Next: next})
	return &v.Idle[len(v.Idle)-1]
}

// explainIdleness puts first what holds up the most.
func (v *survey) explainIdleness() error {
	outside, err := v.idleOutsideRuns()
	if err != nil {
		return err
	}
	if v.pause.On() {
		v.Idle, outside = append(v.Idle, outside[0]), outside[1:]
	}
	troubled, err := v.explainConductor()
	if err != nil {
		return err
	}
	windows, err := run.HighWindows(v.tx, v.rules.Factory.Quota)
	for _, w := range windows {
		v.idle("quota", "", "Agent %s", run.DescribeWindow(w))
	}
	if !v.pause.On() {
		v.explainRuns()
	}
	v.explainJobs()
	v.explainLanes(troubled)
	v.Idle = append(v.Idle, outside...)
	return err
}

// explainConductor reports whether it has troubles.
func (v *survey) explainConductor() (troubled bool, _ error) {
	troubles, leaderErr := v.tx.Troubles(conductor.Leader)
	watching, lockErr := v.tx.Locked(string(conductor.Watcher))
	watchers, err := v.tx.Troubles(conductor.Watcher)
	switch {
	case v.led:
	case watching:
		v.idle("no_conductor", "sluice conduct", "No conductor is running. A server judges the pull requests, but takes no issue and resumes no run")
	default:
		v.idle("no_conductor", "sluice conduct", "No conductor is running, so no issue is taken and no run is resumed")
	}
	told := map[string]bool{}
	tell := func(troubles []store.Failing, wording string) {
		for _, t := range troubles {
			if first, _, _ := strings.Cut(t.Message, "\n"); !told[first] {
				told[first] = true
				v.idle("trouble", "", wording, t.Duty, strings.TrimSuffix(first, "."), t.Since, t.Hint)
			}
		}
	}
	const lasting = "The conductor cannot %s: %s (since %s). %s"
	if v.led {
		tell(troubles, lasting)
	} else {
		tell(troubles, "When it last ran, the conductor could not %s: %s (at %s). %s")
	}
	if watching {
		tell(watchers, lasting)
	}
	return len(told) > 0, cmp.Or(leaderErr, lockErr, err)
}

// explainRuns leaves out the free slots of an issue's run, which has few tasks, unless it waits for something.
func (v *survey) explainRuns() {
	for _, f := range slices.Backward(v.flights) {
		name := v.about(f.Run).subject()
		switch {
		case f.Status != run.Running || !f.Attended || f.Stall != nil:
		case f.Note != "":
			v.idle("run", "", "%s waits, since %s", name, f.Note).Run = f.ID
		case f.Idle != "" && f.Lane == "":
			v.idle("run", "", "%s has a free slot. %s", name, f.Idle).Run = f.ID
		}
	}
}

func (v *survey) explainLanes(troubled bool) {
	intake := v.rules.Intake
	if !intake.On() {
		v.idle("no_intake", "", `The policy has no "intake", so no issue is taken`)
		return
	}
	if v.pause.On() {
		return
	}
	waiting := v.issues[store.IssueWaiting]
	slices.SortFunc(waiting, func(a, b store.Issue) int { return a.Number - b.Number })
	for _, lane := range []store.Lane{store.LaneDelivery, store.LaneAdvisory} {
		labels, free := intake.Lane(lane)
		for _, issue := range v.issues[store.IssueWorking] {
			if issue.Lane == lane {
				free--
			}
		}
		waits := slices.ContainsFunc(waiting, func(i store.Issue) bool { return i.Lane == lane })
		if len(labels) > 0 && free > 0 && !waits && !troubled {
			v.idle("no_issues", "", "The %s lane has %s, and no issue labelled %s is known to wait", lane, english.Plural(free, "free place", ""), english.WordSeries(labels, "or"))
		}
	}
	var notes []string
	alike := map[string][]store.Issue{}
	for _, issue := range waiting {
		if alike[issue.Note] == nil {
			notes = append(notes, issue.Note)
		}
		alike[issue.Note] = append(alike[issue.Note], issue)
	}
	for _, note := range notes {
		v.explainWaiting(alike[note])
	}
}

// explainWaiting is given issues that have one note.
func (v *survey) explainWaiting(issues []store.Issue) {
	const named = 3
	var keys []string
	for _, issue := range issues {
		keys = append(keys, issue.Key)
	}
	kind, names := Kind("waiting"), strings.Join(keys[:min(len(keys), named)], ", ")
	if len(keys) > named {
		names += fmt.Sprintf(" and %d more", len(keys)-named)
	}
	if issues[0].Blocked != 0 {
		kind = "blocked"
	}
	note := issues[0].Note
	if note == "" || strings.Contains(note, "`sluice resume`") { // no conductor has looked since
		note = "it waits for the conductor's next pass"
	}
	v.idle(kind, "", "%s %s: %s", english.PluralWord(len(keys), "Issue", ""), names, note).Issues = keys
}
