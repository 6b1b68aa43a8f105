package store

// Charge is what one attempt of a lane has spent and may still spend.
type Charge struct {
	Lane    Lane
	Role    string
	Outcome Outcome
	// Reserved is beyond Cost, and zero once the attempt has ended.
	Cost, Reserved Money
	EndedAt        Time
}

// LaneCharges returns those of the attempts that are live or have ended after a time, by when they ended.
func (tx *Tx) LaneCharges(after Time) ([]Charge, error) {
	into := func(c *Charge) []any {
		return []any{&c.Lane, &c.Role, &c.Outcome, &c.Cost, &c.Reserved, &c.EndedAt}
	}
	return collect(each(tx, into, `
		SELECT r.lane, a.role, a.outcome, a.cost, CASE WHEN a.state <> 'ended' AND a.reserved > a.cost THEN a.reserved - a.cost ELSE 0 END,
			a.ended_at
		FROM attempts a CROSS JOIN runs r
		WHERE (a.ended_at = 0 OR a.ended_at > $1) AND r.id = a.run_id AND r.lane <> '' ORDER BY a.ended_at`, after))
}

// Rank orders the turns that want the same thing. The lowest goes first.
type Rank int

// The ranks.
const (
	RankReview Rank = iota
	// RankBegun is any other turn of a run that has had one, and RankNew a run's first.
	RankBegun
	RankNew
	// RankJob is any turn of a job's run, which yields to all others.
	RankJob
)

// Want is a run's best turn that lacks only a slot or the day's money.
type Want struct {
	Rank  Rank   `json:"rank"`
	Agent string `json:"agent"`
	// Turns counts those of the run's turns that are alike, and Needed is the day's money for one.
	Turns  int   `json:"turns"`
	Needed Money `json:"needed_usd"`
	// Funded is true if all that it lacks is a slot.
	Funded bool `json:"funded"`
}

// Wait is the place in line of a run that cannot go on.
type Wait struct {
	Run string `json:"run_id"`
	// Want is zero if the run waits for something that runs do not queue for.
	Want Want `json:"want"`
	// Resting is true if nothing of the run is under way, and nothing will be soon.
	Resting bool `json:"resting"`
	// Event is the latest that it had seen when it found so.
	Event int64 `json:"event,omitempty"`
	// Since is when it began to wait, and Seen when its driver last said that it still does.
	Since Time `json:"since"`
	Seen  Time `json:"seen"`
}

func waitColumns(w *Wait) []any { return []any{document{w}} }

// SaveWait replaces a run's wait.
func (tx *Tx) SaveWait(w Wait) error {
	return tx.exec(`INSERT INTO waits (run_id, detail) VALUES ($1, $2) ON CONFLICT (run_id) DO UPDATE SET detail = $2`, w.Run, document{w})
}

// DeleteWait forgets a run's wait.
func (tx *Tx) DeleteWait(run string) error {
	return tx.exec(`DELETE FROM waits WHERE run_id = $1`, run)
}

// Wait returns a run's, or the zero value.
func (tx *Tx) Wait(run string) (Wait, error) {
	return orZero(first(each(tx, waitColumns, `SELECT detail FROM waits WHERE run_id = $1`, run)))
}

// BusyRuns returns those that are running or have a live attempt, oldest first.
func (tx *Tx) BusyRuns() ([]Run, error) {
	return collect(each(tx, runColumns, selectRuns+`
		WHERE r.status = 'running' OR r.id IN (SELECT run_id FROM attempts WHERE state IN ('queued', 'running', 'judging'))
		GROUP BY r.seq ORDER BY r.seq`))
}

// Shared is [DB.Shared].
func (tx *Tx) Shared() bool { return tx.db.Shared() }
