package run

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	// dayLength is how long a turn's cost counts after the turn has ended.
	dayLength = 24 * time.Hour
	// smallestShare divides a budget into the least that a turn is given: less would end it before it is of use.
	smallestShare = 20
	// laneShare divides the day's budget into what one lane may spend before it yields to the other.
	laneShare = 10
)

// Day is the money of all runs that have a lane, over the last 24 hours.
type Day struct {
	Budget Money `json:"budget_usd"`
	Spent  Money `json:"spent_usd"`
	// Reserved is what the turns under way still may spend.
	Reserved Money `json:"reserved_usd"`

	charges []store.Charge
}

// Today returns the day as it stands.
func Today(tx *store.Tx, limits policy.Intake) (d Day, err error) {
	d.Budget = store.Dollars(limits.DailyBudgetUSD)
	d.charges, err = tx.LaneCharges(tx.Now().Add(-dayLength))
	for _, c := range d.charges {
		d.Spent, d.Reserved = d.Spent+c.Cost, d.Reserved+c.Reserved
	}
	return d, err
}

// Available is what is neither spent nor reserved.
func (d Day) Available() Money { return d.Budget - d.Spent - d.Reserved }

// SpentUntil returns when there will be money to begin another run, or zero if there is now.
// What is only reserved does not count, since a run waits for that by itself.
func (d Day) SpentUntil() store.Time {
	costliest := map[store.Lane]Money{}
	for _, c := range d.charges {
		if c.Role != string(abi.RoleReview) {
			costliest[c.Lane] = max(costliest[c.Lane], c.Cost)
		}
	}
	least := max(d.Budget/smallestShare, 1)
	if len(costliest) > 0 {
		least = max(least, slices.Min(slices.Collect(maps.Values(costliest))))
	}
	return d.regains(least)
}

// Wait says why no run can begin, or is "" if there is money for one.
func (d Day) Wait() string {
	if until := d.SpentUntil(); until != 0 {
		return fmt.Sprintf("it waits for the daily budget of %s, which is spent until %s", d.Budget, until.Clock())
	}
	return ""
}

// regains returns when so much will be unspent, if no more is spent. It is zero if that is so
// now, or depends only on turns that have not ended.
func (d Day) regains(amount Money) (at store.Time) {
	unspent := d.Budget - d.Spent
	for _, c := range d.charges {
		if unspent < amount && c.EndedAt != 0 && c.Cost > 0 {
			unspent, at = unspent+c.Cost, c.EndedAt.Add(dayLength)
		}
	}
	return at
}

// needs returns what must be left for a turn with no ceiling to start: as much as the costliest
// of its kind has taken, since some agents tell their cost only when it is too late to stop them.
// Until one of its kind has finished it goes by all turns and, beside others, by its run's share,
// so that a day which cannot pay two such shares finds out from one turn what a turn costs.
func (d Day) needs(lane store.Lane, role string, share Money) Money {
	var known bool
	alike, guess := Money(1), max(min(d.Budget/smallestShare, share), 1)
	for _, c := range d.charges {
		if guess = max(guess, c.Cost); c.Lane == lane && c.Role == role {
			alike, known = max(alike, c.Cost), known || c.Outcome == store.Accepted || c.Outcome == store.Rejected
		}
	}
	switch {
	case known:
		return min(alike, d.Budget)
	case d.Reserved > 0:
		guess = max(guess, min(share, d.Budget-d.Spent))
	}
	return min(guess, d.Budget)
}

// overrun returns how much the deliveries under way are expected to spend beyond their reservations.
// An adviser always has a ceiling.
func (d Day) overrun(share Money) (sum Money) {
	for _, c := range d.charges {
		if c.EndedAt == 0 && c.Reserved > 0 && c.Lane == store.LaneDelivery {
			sum += max(d.needs(c.Lane, c.Role, share)-c.Cost-c.Reserved, 0)
		}
	}
	return sum
}

// neglects reports whether a lane has had next to none of the money, and the other has had more.
func (d Day) neglects(lane store.Lane) bool {
	var own Money
	for _, c := range d.charges {
		if c.Lane == lane {
			own += c.Cost + c.Reserved
		}
	}
	return own < d.Budget/laneShare && d.Spent+d.Reserved-own >= d.Budget/laneShare
}

// drawsOnDay reports whether a run's turns draw on the day's budget.
func drawsOnDay(r Run, p *policy.Policy) bool { return r.Lane != "" && p.Intake.DailyBudgetUSD > 0 }

// fund fits a turn's reservation to the day's budget, and notes in the run's want what it needs.
func (l *line) fund(tx *store.Tx, a *Attempt) error {
	day, err := Today(tx, l.policy.Intake)
	if err != nil {
		return err
	}
	if a.Ceiling > day.Budget {
		return &Shortage{Quota: true, long: true, Reason: fmt.Sprintf("the ceiling of %s, %s, is more than the daily budget of %s", a.Agent, a.Ceiling, day.Budget)}
	}
	want := &l.own.wait.Want
	if want.Needed = a.Ceiling; a.Ceiling == 0 {
		want.Needed = day.needs(l.own.Lane, a.Role, a.Reserved)
	}
	if want.Rank == store.RankNew && day.neglects(l.own.Lane) {
		want.Rank = store.RankBegun
	}
	promised := owed(l.ahead(byRank))
	spare := day.Available() - promised
	if a.Ceiling == 0 {
		spare -= day.overrun(a.Reserved)
	}
	if want.Rank >= store.RankNew { // each run that is begun will want another turn
		for _, p := range l.others {
			if p.Lane == store.LaneDelivery && p.stepping && p.Turns > 0 && p.wait.Want.Turns == 0 && !p.wait.Resting {
				spare -= want.Needed
			}
		}
	}
	if spare < want.Needed {
		return day.shortage(*want, promised)
	}
	if a.Ceiling == 0 {
		share := max((day.Budget-day.Spent)/Money(l.policy.Factory.MaxParallel+l.policy.Intake.Lanes.Advisory), day.Budget/smallestShare)
		a.Reserved = min(max(min(a.Reserved, share), want.Needed), spare, l.own.Available())
	}
	return nil
}

func (d Day) shortage(want store.Want, promised Money) *Shortage {
	until := d.regains(want.Needed + promised)
	if until == 0 {
		return &Shortage{Want: want, Reason: fmt.Sprintf("the rest of the daily budget of %s is kept for work that is under way", d.Budget)}
	}
	return &Shortage{Want: want, long: true, Reason: fmt.Sprintf("the daily budget of %s has too little left until %s", d.Budget, until)}
}

// owed returns the day's money that some runs wait for.
func owed(peers []peer) (sum Money) {
	for _, p := range peers {
		sum += Money(p.wait.Want.Turns) * p.wait.Want.Needed
	}
	return sum
}

// headroom returns how much a live turn's reservation may grow. Of the day's money it leaves what
// waiting reviews need. A loan, which the turn may never use, also leaves a part for every other
// run of the lanes, and for one that is yet to come.
func headroom(tx *store.Tx, r Run, a Attempt, loan bool) (Money, error) {
	if r.Lane == "" {
		return r.Available(), nil
	}
	rules, err := policy.Active(tx)
	if err != nil || !drawsOnDay(r, rules.Policy) {
		return r.Available(), err
	}
	day, err := Today(tx, rules.Policy.Intake)
	if err != nil {
		return 0, err
	}
	l, err := lineOf(tx, r, rules.Policy)
	if err != nil {
		return 0, err
	}
	rivals := slices.DeleteFunc(l.others, func(p peer) bool { return p.Lane == "" })
	if loan {
		return min(r.Available(), (day.Available()-owed(rivals))/Money(len(rivals)+2)), nil
	}
	first := slices.DeleteFunc(rivals, func(p peer) bool { return p.wait.Want.Rank != store.RankReview || a.Role == string(abi.RoleReview) })
	return min(r.Available(), day.Available()-owed(first)), nil
}
