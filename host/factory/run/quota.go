package run

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// A window that is whole again within shortWindow is a bucket, which dips in every burst.
	shortWindow = 5 * time.Minute
	// A reading is malformed if it resets later than longestWindow, or has used more than mostUsed.
	longestWindow, mostUsed = 32 * 24 * time.Hour, 2
	// staleAfter is the age at which a reading is of no use.
	staleAfter = 15 * time.Minute
	// blindHold is how long a window stays high if its provider has not said when it resets.
	blindHold = time.Hour
	// maxWindows bounds those of one agent.
	maxWindows = 16
)

// guardActor is what the event log calls the quota guard.
const guardActor = "sluice:quota"

var quotaName = lazy.Regexp(`^[\w.:@/-]{1,64}$`)

// NoteQuota takes in an agent's [abi.EventQuota] events, which are so old. Each also holds for the
// agents that are known to share its account. One that is malformed or stale changes nothing.
func NoteQuota(tx *store.Tx, agent string, events []abi.Event, age time.Duration) error {
	if len(events) == 0 || age >= staleAfter {
		return nil
	}
	rules, err := policy.Active(tx)
	if err != nil {
		return err
	}
	for _, e := range events {
		if !wellFormed(e, tx.Now()) {
			continue
		}
		reading := store.Window{
			Agent: agent, Name: e.Window, Account: e.Account, Used: *e.Used, ResetsAt: store.Time(e.ResetsAt * 1000), ReadAt: tx.Now().Add(-max(age, 0)),
		}
		if err := noteReading(tx, rules.Policy.Factory.Quota, reading); err != nil {
			return err
		}
	}
	return nil
}

func wellFormed(e abi.Event, now store.Time) bool {
	seconds := func(t store.Time) int64 { return int64(t) / 1000 }
	return quotaName().MatchString(e.Window) && (e.Account == "" || quotaName().MatchString(e.Account)) &&
		e.Used != nil && *e.Used >= 0 && *e.Used <= mostUsed &&
		(e.ResetsAt == 0 || e.ResetsAt > seconds(now) && e.ResetsAt <= seconds(now.Add(longestWindow)))
}

func noteReading(tx *store.Tx, limits policy.Quota, reading store.Window) error {
	all, err := currentWindows(tx, limits)
	if err != nil {
		return err
	}
	own := slices.DeleteFunc(slices.Clone(all), func(w store.Window) bool { return w.Agent != reading.Agent })
	if i := slices.IndexFunc(own, func(w store.Window) bool { return w.Name == reading.Name }); i >= 0 {
		reading.Account = cmp.Or(reading.Account, own[i].Account)
	} else {
		all = append(all, store.Window{Agent: reading.Agent, Name: reading.Name})
		if len(own) >= maxWindows {
			if err := tx.DeleteWindow(slices.MinFunc(own, func(a, b store.Window) int { return cmp.Compare(a.ReadAt, b.ReadAt) })); err != nil {
				return err
			}
		}
	}
	shares := func(w store.Window) bool {
		return w.Name == reading.Name && (w.Agent == reading.Agent || w.Account != "" && w.Account == reading.Account)
	}
	all = slices.DeleteFunc(all, func(w store.Window) bool { return !shares(w) })
	if slices.ContainsFunc(all, func(w store.Window) bool { return w.ReadAt > reading.ReadAt }) {
		return nil
	}
	bucket := reading.ResetsAt != 0 && reading.ResetsAt <= reading.ReadAt.Add(shortWindow)
	reading.High = slices.ContainsFunc(all, func(w store.Window) bool { return w.High }) || reading.Used >= limits.High && !bucket
	reading.High = staysHigh(reading, limits, tx.Now())
	for _, last := range all {
		reading.Agent = last.Agent
		if err := saveWindow(tx, reading, last.High); err != nil {
			return err
		}
		if err := tx.AddReading(reading); err != nil {
			return err
		}
	}
	return nil
}

// saveWindow logs the guard's stepping in or back.
func saveWindow(tx *store.Tx, w store.Window, wasHigh bool) error {
	if err := tx.SaveWindow(w); err != nil || w.High == wasHigh {
		return err
	}
	if w.High {
		return tx.AddEvent("quota.high", "", guardActor, w)
	}
	return tx.AddEvent("quota.low", "", guardActor, w)
}

// currentWindows returns all, once the guard has stepped back from those that have reset.
func currentWindows(tx *store.Tx, limits policy.Quota) ([]store.Window, error) {
	all, err := tx.Windows()
	for i, w := range all {
		if err == nil && w.High && !staysHigh(w, limits, tx.Now()) {
			all[i].High = false
			err = saveWindow(tx, all[i], true)
		}
	}
	return all, err
}

// spared returns the high window, the last to reset, of each agent that the guard keeps from a job.
// Judgment work waits for its agent, and other reviews move. The rest is what the quota is spared
// for: the planner, the judge and implementers keep their agents.
func spared(tx *store.Tx, limits policy.Factory, job Job) (map[string]store.Window, error) {
	if !limits.NeedsJudgment(job.Task.Labels) && (job.Role != abi.RoleReview || job.Task.ID == "") {
		return nil, nil
	}
	all, err := currentWindows(tx, limits.Quota)
	high := map[string]store.Window{}
	for _, w := range all {
		if last, found := high[w.Agent]; w.High && (!found || highUntil(w) > highUntil(last)) {
			high[w.Agent] = w
		}
	}
	return high, err
}

// move is the detail of the event for a review that has passed an agent over.
type move struct {
	Attempt string `json:"attempt_id"`
	To      string `json:"to"`
	store.Window
}

// HighWindows returns the quotas that the guard spares now.
func HighWindows(tx *store.Tx, limits policy.Quota) ([]store.Window, error) {
	all, err := tx.Windows()
	return slices.DeleteFunc(all, func(w store.Window) bool { return !staysHigh(w, limits, tx.Now()) }), err
}

func staysHigh(w store.Window, limits policy.Quota, now store.Time) bool {
	return w.High && !limits.Off && w.Used >= limits.Low && now < highUntil(w)
}

func highUntil(w store.Window) store.Time { return cmp.Or(w.ResetsAt, w.ReadAt.Add(blindHold)) }

// DescribeWindow words a window that is high.
func DescribeWindow(w store.Window) string {
	return fmt.Sprintf("%s has used %.0f%% of its %s quota, and is spared until %s", w.Agent, 100*w.Used, w.Name, highUntil(w))
}
