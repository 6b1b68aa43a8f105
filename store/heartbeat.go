package store

import "time"

// beatPeriod keeps a driver from writing at each of its steps.
const beatPeriod = 15 * time.Second

// Beat records that a run's driver is at work, or is about to be.
func (tx *Tx) Beat(run string) error {
	return tx.post(`UPDATE runs SET driven_at = $2 WHERE id = $1 AND driven_at < $3`, run, tx.now, tx.now.Add(-beatPeriod))
}

// LastBeat returns about when [Tx.Beat] was last called for a run, or else when the run began.
func (tx *Tx) LastBeat(run string) (Time, error) {
	return first(each(tx, scalar[Time], `SELECT CASE WHEN driven_at > 0 THEN driven_at ELSE created_at END FROM runs WHERE id = $1`, run))
}
