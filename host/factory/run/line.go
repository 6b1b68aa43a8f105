package run

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// ConductorLock is held by the conductor that leads.
const ConductorLock = "conductor"

// startGrace is how long a turn that has yet to start keeps its slot if its run has no driver.
const startGrace = 30 * time.Second

// Shares reports whether a run takes its turns in line with other runs.
func Shares(tx *store.Tx, r Run) (bool, error) {
	if r.Lane != "" || r.Pooled {
		return true, nil
	}
	return tx.Locked(ConductorLock)
}

// JobDir holds the records of an attempt's process, within its run's folder.
func JobDir(runDir, attempt string) string { return filepath.Join(runDir, "attempts", attempt) }

// line is all runs that are under way, as one of them sees them. Runs tell each other nothing:
// each works out from the same rows what those before it will take, and takes only what is left.
type line struct {
	policy *policy.Policy
	own    peer
	// others are oldest first.
	others []peer
}

// peer is a run in a [line].
type peer struct {
	Run
	// stepping is true if it is running, and has a driver.
	stepping bool
	// here is true if its agents work on this machine.
	here bool
	// slots is how many it holds.
	slots int
	// wait is zero unless its driver keeps its place.
	wait store.Wait
}

func lineOf(tx *store.Tx, own Run, p *policy.Policy) (*line, error) {
	runs, runsErr := tx.BusyRuns()
	live, err := tx.AllLiveAttempts()
	if err := cmp.Or(runsErr, err); err != nil {
		return nil, err
	}
	turns := map[string][]Attempt{}
	for _, a := range live {
		turns[a.Run] = append(turns[a.Run], a)
	}
	l := &line{policy: p, own: peer{Run: own}}
	for _, r := range runs {
		attended := r.ID == own.ID || Attended(tx, r)
		next := peer{Run: r, stepping: attended && r.Status == Running, here: !r.Pooled && (r.ID == own.ID || !tx.Shared() || exists(r.Dir))}
		for _, a := range turns[r.ID] {
			if a.State != store.AttemptJudging && (attended || r.Pooled || outlives(tx, next, a)) {
				next.slots++
			}
		}
		if next.stepping {
			if next.wait, err = waitOf(tx, r.ID); err != nil {
				return nil, err
			}
		}
		if r.ID == own.ID {
			l.own = next
		} else {
			l.others = append(l.others, next)
		}
	}
	return l, nil
}

func exists(dir string) bool {
	_, err := os.Stat(dir)
	return err == nil
}

// outlives reports whether the agent of a turn whose driver has died may be at work.
func outlives(tx *store.Tx, p peer, a Attempt) bool {
	if !p.here {
		return tx.Now() < a.CreatedAt.Add(time.Duration(a.TimeoutMS)*time.Millisecond)
	}
	stage, _, _ := (&process.Job{Dir: JobDir(p.Dir, a.ID)}).Look() // it is Running if that cannot be told
	return stage == process.Running || stage == process.NotStarted && tx.Now() < a.CreatedAt.Add(startGrace)
}

// share gives a turn its part of what runs have in common: the day's money, a slot and a worker.
// It fails with a [Shortage] if those before it in line leave too little.
func share(tx *store.Tx, r Run, p *policy.Policy, crew *Crew, a *Attempt) error {
	if shares, err := Shares(tx, r); err != nil || !shares && crew == nil {
		return err
	}
	l, err := lineOf(tx, r, p)
	if err != nil {
		return err
	}
	if l.own.wait.Want.Turns == 0 {
		l.own.wait.Since = tx.Now() + 1 // behind all that wait
	}
	l.own.wait.Want = store.Want{Rank: rank(r, *a), Agent: a.Agent, Turns: 1}
	if drawsOnDay(r, p) {
		if err := l.fund(tx, a); err != nil {
			return err
		}
	}
	l.own.wait.Want.Funded = true
	if err := l.seat(crew, a); err != nil {
		return err
	}
	return tx.DeleteWait(r.ID) // its next turn goes to the back
}

func rank(r Run, a Attempt) store.Rank {
	switch {
	case r.Job() != "":
		return store.RankJob
	case a.Role == string(abi.RoleReview):
		return store.RankReview
	case r.Turns > 0:
		return store.RankBegun
	}
	return store.RankNew
}

// byRank is the order for money, and reviewsFirst that for slots, where a run with many tasks
// must not keep a new one out.
func byRank(w store.Want) store.Rank { return w.Rank }

func reviewsFirst(w store.Want) store.Rank {
	if w.Rank == store.RankNew {
		return store.RankBegun
	}
	return w.Rank
}

// ahead returns the runs that wait before this one, in their order.
func (l *line) ahead(class func(store.Want) store.Rank) []peer {
	order := func(a, b peer) int {
		return cmp.Or(cmp.Compare(class(a.wait.Want), class(b.wait.Want)), cmp.Compare(a.wait.Since, b.wait.Since),
			cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.ID, b.ID))
	}
	ahead := slices.DeleteFunc(slices.Clone(l.others), func(p peer) bool { return p.wait.Want.Turns == 0 || order(p, l.own) > 0 })
	slices.SortFunc(ahead, order)
	return ahead
}

// seat first seats those that are ahead, as far as each can be, so that a run which cannot use a
// slot keeps it from nobody.
func (l *line) seat(crew *Crew, a *Attempt) error {
	if crew != nil {
		crew = &Crew{crew.Workers, slices.Clone(crew.Live)}
	}
	for _, p := range l.ahead(reviewsFirst) {
		if !p.wait.Want.Funded {
			continue
		}
		for range p.wait.Want.Turns {
			var workers *Crew
			if p.Pooled {
				workers = crew
			}
			if _, shortage := l.place(p, workers); shortage != nil {
				break
			}
			l.others[slices.IndexFunc(l.others, func(o peer) bool { return o.ID == p.ID })].slots++
		}
	}
	var shortage *Shortage
	if a.Worker, shortage = l.place(l.own, crew); shortage != nil {
		return shortage
	}
	return nil
}

// place finds a slot for the turn that a run wants, and takes a worker's if there is a crew.
func (l *line) place(p peer, crew *Crew) (worker string, _ *Shortage) {
	want, limit, taken := p.wait.Want, l.policy.Factory.MaxParallel, 0
	for _, other := range append(slices.Clip(l.others), l.own) {
		if p.counts(other) {
			taken += other.slots
		}
	}
	if taken >= limit {
		return "", &Shortage{Want: want, Reason: fmt.Sprintf("no slot is free (max_parallel is %d)", limit)}
	}
	if crew == nil {
		return "", nil
	}
	w, _ := crew.freest(want.Agent)
	if crew.Free(w) == 0 {
		return "", &Shortage{Want: want, Quota: true, Reason: "every worker that has " + want.Agent + " is busy"}
	}
	crew.Live = append(crew.Live, Attempt{Pin: store.Pin{Worker: w.Name}})
	return w.Name, nil
}

// counts reports whether another run's turns count against this one's max_parallel. Intake bounds
// the advisory lane, and the workers' slots bound the pooled runs that people start.
func (p peer) counts(other peer) bool {
	switch {
	case p.ID == other.ID:
		return true
	case p.Lane == store.LaneAdvisory || other.Lane == store.LaneAdvisory:
		return false
	case p.Lane == store.LaneDelivery && (other.Lane == store.LaneDelivery || p.Pooled && other.Pooled):
		return true
	}
	return p.here && other.here
}
