package intake

import (
	"cmp"
	"fmt"
	"time"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/store"
)

// day is how long an issue that was taken counts against the cap.
const day = 24 * time.Hour

// room is what a lane may take on now. All of it comes from the store, so a restart forgets nothing.
type room struct {
	rules policy.Intake
	lane  store.Lane
	now   store.Time
	// shut says why nothing may start, poor why no money is there for a new issue, and broken why
	// a new run has just failed to start.
	shut, poor, broken string
	places             int
	// taken has when each issue of the last day was taken, the oldest first.
	taken []store.Time
	// rests has when the cooldown of each topic ends.
	rests map[string]store.Time
}

func measure(tx *store.Tx, rules policy.Intake, lane store.Lane) (room, error) {
	r := room{rules: rules, lane: lane, now: tx.Now(), rests: map[string]store.Time{}}
	paused, pauseErr := run.AllPaused(tx)
	working, workingErr := tx.Issues(store.IssueWorking)
	today, todayErr := run.Today(tx, rules)
	takings, err := tx.Takings(lane, r.now.Add(-max(day, rules.Cooldown.Duration)))
	if _, r.places = rules.Lane(lane); paused {
		r.shut = "it waits for `sluice resume`, since all unattended work is paused"
	} else if r.places == 0 {
		r.shut = fmt.Sprintf("it waits, since the policy has closed the %s lane", lane)
	}
	r.poor = today.Wait()
	for _, issue := range working {
		if issue.Lane == lane {
			r.places--
		}
	}
	for _, t := range takings {
		if t.BegunAt > r.now.Add(-day) {
			r.taken = append(r.taken, t.BegunAt)
		}
		r.rests[t.Topic] = max(r.rests[t.Topic], t.EndedAt.Add(rules.Cooldown.Duration))
	}
	return r, cmp.Or(pauseErr, workingErr, todayErr, err)
}

// hold says what an issue must wait for, or "" if nothing. One that has begun needs only a place.
func (r *room) hold(issue *store.Issue) string {
	if r.shut != "" {
		return r.shut
	}
	if !begun(issue) {
		if until := r.rests[issue.Topic().ID]; until > r.now {
			return "it waits for its cooldown, which ends at " + until.Clock()
		}
		if over := len(r.taken) - r.rules.DailyCap; over >= 0 {
			return fmt.Sprintf("it waits for the daily cap of %d, which the %s lane has reached until %s", r.rules.DailyCap, r.lane, r.taken[over].Add(day).Clock())
		}
		if why := cmp.Or(r.poor, r.broken); why != "" {
			return why
		}
	}
	if r.places <= 0 {
		return fmt.Sprintf("it waits for a place, since the %s lane is full", r.lane)
	}
	return ""
}

// occupy counts an issue that has been given a place.
func (r *room) occupy(isNew bool) {
	if r.places--; isNew {
		r.taken = append(r.taken, r.now)
	}
}
