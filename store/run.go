package store

// RunStatus is where a run stands.
type RunStatus string

// The statuses of a [Run].
const (
	RunRunning   RunStatus = "running"
	RunSucceeded RunStatus = "succeeded"
	RunEscalated RunStatus = "escalated"
	RunFailed    RunStatus = "failed"
	RunStopped   RunStatus = "stopped"
)

// Run takes the tasks of one board to a branch.
type Run struct {
	ID     string    `json:"run_id"`
	Status RunStatus `json:"status"`
	Branch string    `json:"branch"`
	// Cost sums the attempts that have ended, and Reserved the ceilings of the others.
	Cost     Money  `json:"cost_usd"`
	Reserved Money  `json:"reserved_usd"`
	Budget   Money  `json:"budget_usd"`
	Board    string `json:"board_id"`
	Goal     string `json:"goal,omitempty"`
	Change   string `json:"change,omitempty"`
	// Base is the commit that the branch started from.
	Base string `json:"base"`
	// Note says why the run ended, or why it is idle.
	Note string `json:"note,omitempty"`
	// Revision counts the plans that were applied, from 1 for none.
	Revision  int64  `json:"revision"`
	StartedBy string `json:"started_by"`
	CreatedAt Time   `json:"created_at"`
	EndedAt   Time   `json:"ended_at"`
}

const selectRuns = `
	SELECT r.id, r.status, r.branch,
		(SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM attempts WHERE run_id = r.id AND state = 'ended'),
		(SELECT CAST(coalesce(sum(reserved), 0) AS BIGINT) FROM attempts WHERE run_id = r.id AND state <> 'ended'),
		r.budget, r.board_id, r.goal, r.change_id, r.base, r.note, r.revision, r.started_by, r.created_at, r.ended_at
	FROM runs r `

func runColumns(r *Run) []any {
	return []any{
		&r.ID, &r.Status, &r.Branch, &r.Cost, &r.Reserved,
		&r.Budget, &r.Board, &r.Goal, &r.Change, &r.Base, &r.Note, &r.Revision, &r.StartedBy, &r.CreatedAt, &r.EndedAt,
	}
}

// AddRun stores a run and sets its CreatedAt.
func (tx *Tx) AddRun(r *Run) error {
	r.CreatedAt = tx.now
	return tx.exec(`
		INSERT INTO runs (id, board_id, goal, change_id, branch, base, status, note, revision, budget, started_by, created_at, ended_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, 0)`,
		r.ID, r.Board, r.Goal, r.Change, r.Branch, r.Base, r.Status, r.Note, r.Revision, r.Budget, r.StartedBy, r.CreatedAt)
}

// SaveRun stores what can change about a run.
func (tx *Tx) SaveRun(r Run) error {
	return tx.exec(`UPDATE runs SET status = $2, note = $3, revision = $4, budget = $5, ended_at = $6 WHERE id = $1`,
		r.ID, r.Status, r.Note, r.Revision, r.Budget, r.EndedAt)
}

// Run returns a run, or [ErrNotFound].
func (tx *Tx) Run(id string) (Run, error) {
	return first(each(tx, runColumns, selectRuns+`WHERE r.id = $1`, id))
}

// Runs returns every run, newest first.
func (tx *Tx) Runs() ([]Run, error) {
	return collect(each(tx, runColumns, selectRuns+`ORDER BY r.seq DESC`))
}

// RunBranch returns the branch of a board's latest run, unless that run has
// succeeded or failed. If there is none it returns "".
func (tx *Tx) RunBranch(board string) (string, error) {
	return orZero(first(each(tx, scalar[string], `
		SELECT CASE WHEN status IN ('succeeded', 'failed') THEN '' ELSE branch END
		FROM runs WHERE board_id = $1 ORDER BY seq DESC LIMIT 1`, board)))
}
