package store

import (
	"cmp"
	"slices"
	"strings"
)

// Nearby is what decides who may have the paths of some stems. See [Extent.Stem].
type Nearby struct {
	// Leases are the live ones that could overlap those paths, by task and path.
	Leases []Lease
	// Policy is the source of the active policy, which names the files that are shared, or nil.
	Policy []byte

	// expired is true if a lease that could overlap is stored, but not live.
	expired bool
}

const (
	// maxStems is how many are looked up. For more, it is quicker to read every lease.
	maxStems = 512
	// maxStemLocks is within the 64 locks for which PostgreSQL has room in each transaction, on average.
	maxStemLocks = 48
)

// Near looks up some stems in one round trip, at a cost that no other lease adds to.
func (tx *Tx) Near(stems []string) (Nearby, error) {
	if len(stems) > maxStems || slices.Contains(stems, "") {
		stems = []string{""}
	}
	type stored struct {
		Lease
		live bool
	}
	into := func(s *stored) []any { return append(leaseColumns(&s.Lease), &s.live) }
	var found []stored
	for _, stem := range stems {
		q, source := tx.query(tx.now), `leases`
		if stem != "" {
			above := stemsAbove(stem)
			for i := range above {
				above[i] = q.bind(above[i])
			}
			const afterSlash = "0"
			source = `(SELECT * FROM leases WHERE stem IN (` + strings.Join(above, ", ") + `)
				UNION ALL SELECT * FROM leases WHERE stem >= ` + q.bind(stem) + ` AND stem < ` + q.bind(stem[:len(stem)-1]+afterSlash) + `)`
		}
		err := gather(tx, &found, into, `SELECT `+leaseFields+`, `+holdsLeases+` FROM `+source+` AS l CROSS JOIN tasks t WHERE t.id = l.task_id`, q.args...)
		if err != nil {
			return Nearby{}, err
		}
	}
	policy, err := orZero(tx.ActivePolicy())
	near := Nearby{Policy: policy.Source}
	for _, s := range found {
		if near.expired = near.expired || !s.live; s.live {
			near.Leases = append(near.Leases, s.Lease)
		}
	}
	slices.SortFunc(near.Leases, func(a, b Lease) int { return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Path, b.Path)) })
	near.Leases = slices.Compact(near.Leases)
	return near, err
}

// LockNear is [Tx.Near] for a transaction that grants paths: no other can lease any of them until it
// ends. A lease that it finds expired is gone for good, even if the clock is set back.
//
// Beside other claims, it locks each stem for itself and shares the locks of those above, so two
// claims meet just where one's stem begins the other's. It never waits for a lock, and so cannot deadlock.
func (tx *Tx) LockNear(stems []string) (Nearby, error) {
	var locked []bool
	if tx.as == contending {
		var above []string
		for _, stem := range stems {
			above = append(above, stemsAbove(stem)...)
		}
		slices.Sort(above)
		above = slices.Compact(above)
		if tx.stemLocks += len(above) + len(stems); tx.stemLocks > maxStemLocks {
			return Nearby{}, errCrowded
		}
		if err := gather(tx, &locked, scalar[bool], tx.db.dialect.lockStems, above, stems); err != nil {
			return Nearby{}, err
		}
	}
	near, err := tx.Near(stems)
	switch {
	case err != nil:
		return near, err
	case tx.as == contending && (!locked[0] || near.expired):
		return near, errCrowded
	case near.expired:
		err = tx.exec(`DELETE FROM leases WHERE NOT EXISTS (SELECT 1 FROM tasks t WHERE t.id = leases.task_id AND `+holdsLeases+`)`, tx.now)
	}
	return near, err
}

// stemsAbove returns the shorter stems that begin one.
func stemsAbove(stem string) (above []string) {
	for end := 0; end < len(stem); {
		above = append(above, stem[:end])
		name, _, _ := strings.Cut(stem[end:], "/")
		end += len(name) + 1
	}
	return above
}
