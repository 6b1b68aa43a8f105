package overview

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/store"
)

const (
	spendDays  = 14
	hoursInDay = 24
)

// Spend is what runs have cost lately.
type Spend struct {
	// Days are counted back from now, to the hour, so that the last is what the daily budget counts.
	Days [spendDays]Day
	// Budget is zero unless one is in force. It holds only for the runs of issues.
	Budget run.Money
}

// Day is what was spent in 24 hours, by the runs of issues and by those that people have started.
type Day struct{ Issues, People run.Money }

// Total is what all have spent.
func (d Day) Total() run.Money { return d.Issues + d.People }

// Total is that of all the days.
func (s Spend) Total() (total run.Money) {
	for _, day := range s.Days {
		total += day.Total()
	}
	return total
}

func (v *survey) spend() (*Spend, error) {
	hours, err := v.tx.Spending(spendDays * hoursInDay)
	if err != nil || len(hours) == 0 && len(v.rules.Agents) == 0 {
		return nil, err
	}
	s := &Spend{}
	if v.rules.Intake.On() || len(v.rules.Jobs) > 0 {
		s.Budget = store.Dollars(v.rules.Intake.DailyBudgetUSD)
	}
	for _, hour := range hours {
		if day := &s.Days[spendDays-1-hour.HoursAgo/hoursInDay]; hour.Lane == "" {
			day.People += hour.Cost
		} else {
			day.Issues += hour.Cost
		}
	}
	return s, nil
}

// Quota is how much of their quotas the agents have used, over the Span up to Now.
type Quota struct {
	Now  store.Time
	Span time.Duration
	// High and Low are the guard's thresholds, and zero if it is off.
	High, Low float64
	// Windows has the readings of each, oldest first. The one that has been fullest comes first.
	Windows [][]store.Window
}

func (v *survey) quota() (Quota, error) {
	q := Quota{Now: v.tx.Now(), Span: lately}
	if limits := v.rules.Factory.Quota; !limits.Off {
		q.High, q.Low = limits.High, limits.Low
	}
	readings, err := v.tx.Readings(v.since)
	places := map[[2]string]int{}
	for _, w := range readings {
		if w.ReadAt < v.since {
			continue
		}
		key := [2]string{w.Agent, w.Name}
		if _, known := places[key]; !known {
			places[key], q.Windows = len(q.Windows), append(q.Windows, nil)
		}
		q.Windows[places[key]] = append(q.Windows[places[key]], w)
	}
	slices.SortStableFunc(q.Windows, func(a, b []store.Window) int { return cmp.Compare(Peak(b), Peak(a)) })
	return q, err
}

// Peak returns the most that was used in some readings, of which there is at least one.
func Peak(readings []store.Window) float64 {
	return slices.MaxFunc(readings, func(a, b store.Window) int { return cmp.Compare(a.Used, b.Used) }).Used
}
