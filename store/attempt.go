package store

import (
	"crypto/subtle"
	"encoding/json"
	"iter"
	"strconv"
)

// AttemptState is how far an attempt has come. It holds a slot until its turn is
// over and its result is being judged, and a reservation until it has ended.
type AttemptState string

// The states of an [Attempt].
const (
	AttemptQueued  AttemptState = "queued"
	AttemptRunning AttemptState = "running"
	AttemptJudging AttemptState = "judging"
	AttemptEnded   AttemptState = "ended"
)

// Outcome is what came of an attempt.
type Outcome string

// The outcomes of an [Attempt].
const (
	// Accepted is a plan that was applied, a submission that the gates took, or a
	// review that passed.
	Accepted Outcome = "accepted"
	// Rejected is a review that failed, which spends a round.
	Rejected Outcome = "rejected"
	// Fruitless is a turn that ended with nothing accepted, which spends an attempt.
	Fruitless Outcome = "fruitless"

	// The rest spend neither.
	RateLimited Outcome = "rate_limited"
	Outage      Outcome = "outage"
	LoggedOut   Outcome = "logged_out"
	SetupFailed Outcome = "setup_failed"
	Asked       Outcome = "asked"
	Interrupted Outcome = "interrupted"
	// Held is a change that was handed back, before any review, with findings that nobody asked for.
	Held Outcome = "held"
	// Unjudged is a turn that was finished when its run was stopped. The next attempt
	// takes its result, and runs no agent.
	Unjudged Outcome = "unjudged"
)

// CostBasis says how an attempt's cost is known.
type CostBasis string

// The bases of a cost, from best to worst.
const (
	CostMetered     CostBasis = "metered"
	CostReported    CostBasis = "reported"
	CostListPrice   CostBasis = "list_price"
	CostReservation CostBasis = "reservation"
)

// Pin is the agent that an attempt ran, its limits and what it started from,
// whatever changes later.
type Pin struct {
	Agent   string `json:"agent"`
	Adapter string `json:"adapter"`
	Model   string `json:"model,omitempty"`
	// Worker is the one that it was given to, in a pooled run.
	Worker        string `json:"worker,omitempty"`
	PolicyVersion int64  `json:"policy_version"`
	TimeoutMS     int64  `json:"timeout_ms"`
	IdleTimeoutMS int64  `json:"idle_timeout_ms"`
	// Ceiling is the agent's own, if it has one. Without it, the reservation grows
	// while the budget lasts.
	Ceiling Money `json:"ceiling_usd,omitempty"`
	// Resumes is the agent's session that the turn goes on with, if any.
	Resumes string `json:"resumed_session,omitempty"`
	// PlanRevision and Submission are the run's and the task's at the start.
	PlanRevision int64 `json:"plan_revision"`
	Submission   int64 `json:"submission_id,omitempty"`
	// Subject is a digest of what a reviewer is to judge: a task's wording, or a branch's tree and
	// all that was asked of it.
	Subject string `json:"subject,omitempty"`
}

// Usage counts a turn's tokens.
type Usage struct {
	Input      int64 `json:"input"`
	Output     int64 `json:"output"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Attempt is one turn of one agent in a run.
type Attempt struct {
	ID   string `json:"attempt_id"`
	Run  string `json:"run_id"`
	Task string `json:"task_id,omitempty"`
	Role string `json:"role"`
	Pin
	State   AttemptState `json:"state"`
	Outcome Outcome      `json:"outcome,omitempty"`
	// Note explains the outcome, to people and to the next prompt.
	Note string `json:"note,omitempty"`
	// Session is the agent's own id for the turn.
	Session string `json:"agent_session,omitempty"`
	// Report is what the agent has reported through a typed call, or null.
	Report   json.RawMessage `json:"report"`
	Reserved Money           `json:"reserved_usd"`
	// Cost is final once the attempt has ended.
	Cost      Money     `json:"cost_usd"`
	CostBasis CostBasis `json:"cost_basis,omitempty"`
	Usage     Usage     `json:"usage"`
	// Meter is what Cost and Usage are worked out from.
	Meter Meter `json:"meter,omitzero"`
	// CostliestCall is the most that one metered call has added to Cost.
	CostliestCall Money `json:"-"`
	// RetryAt is when the agent is to be tried again, after a [Setback].
	RetryAt   Time `json:"retry_at,omitzero"`
	CreatedAt Time `json:"created_at"`
	EndedAt   Time `json:"ended_at"`

	credentialDigest []byte
}

// Mint gives the attempt a new credential, which replaces any before it once
// the attempt is saved. It is void when the attempt ends.
func (a *Attempt) Mint() (credential Token) {
	credential, a.credentialDigest = mint()
	return credential
}

// Issued reports whether a token is the attempt's credential.
func (a *Attempt) Issued(token Token) bool {
	return subtle.ConstantTimeCompare(a.credentialDigest, token.digest()) == 1
}

const selectAttempts = `
	SELECT id, run_id, task_id, role, pin, state, outcome, note, session, report, reserved, cost, cost_basis, usage,
		meter, costliest_call, credential_digest, retry_at, created_at, ended_at
	FROM attempts `

func attemptColumns(a *Attempt) []any {
	return []any{
		&a.ID, &a.Run, &a.Task, &a.Role, document{&a.Pin}, &a.State, &a.Outcome, &a.Note, &a.Session, document{&a.Report},
		&a.Reserved, &a.Cost, &a.CostBasis, document{&a.Usage}, document{&a.Meter}, &a.CostliestCall,
		&a.credentialDigest, &a.RetryAt, &a.CreatedAt, &a.EndedAt,
	}
}

// AddAttempt stores a queued attempt and sets its ID and CreatedAt.
func (tx *Tx) AddAttempt(a *Attempt) error {
	earlier, err := first(each(tx, scalar[int], `SELECT count(*) FROM attempts WHERE run_id = $1`, a.Run))
	if err != nil {
		return err
	}
	a.ID, a.State, a.CreatedAt = a.Run+"."+strconv.Itoa(earlier+1), AttemptQueued, tx.now
	return tx.exec(`
		INSERT INTO attempts (seq, id, run_id, task_id, role, pin, state, outcome, note, session, report, reserved, cost, cost_basis, usage,
			retry_at, created_at, ended_at)
		VALUES (`+next("attempts", "seq")+`, $1, $2, $3, $4, $5, $6, '', '', '', 'null', $7, 0, '', '{}', 0, $8, 0)`,
		a.ID, a.Run, a.Task, a.Role, document{a.Pin}, a.State, a.Reserved, a.CreatedAt)
}

// SaveAttempt stores what can change about an attempt.
func (tx *Tx) SaveAttempt(a Attempt) error {
	if a.State == AttemptEnded {
		a.credentialDigest = nil
		if err := tx.addSpending(a); err != nil {
			return err
		}
	}
	return tx.post(`
		UPDATE attempts SET state = $2, outcome = $3, note = $4, session = $5, report = $6, cost = $7, cost_basis = $8, usage = $9,
			credential_digest = $10, ended_at = $11, reserved = $12, retry_at = $13, meter = $14, costliest_call = $15
		WHERE id = $1`,
		a.ID, a.State, a.Outcome, a.Note, a.Session, document{a.Report}, a.Cost, a.CostBasis, document{a.Usage}, a.credentialDigest, a.EndedAt,
		a.Reserved, a.RetryAt, document{a.Meter}, a.CostliestCall)
}

// Attempt returns an attempt, or [ErrNotFound].
func (tx *Tx) Attempt(id string) (Attempt, error) {
	return first(each(tx, attemptColumns, selectAttempts+`WHERE id = $1`, id))
}

// AttemptOf returns the attempt that has a credential, or [ErrNotFound].
func (tx *Tx) AttemptOf(credential Token) (Attempt, error) {
	return first(each(tx, attemptColumns, selectAttempts+`WHERE credential_digest = $1`, credential.digest()))
}

// Attempts returns a run's attempts, oldest first.
func (tx *Tx) Attempts(run string) ([]Attempt, error) {
	return collect(each(tx, attemptColumns, selectAttempts+`WHERE run_id = $1 ORDER BY seq`, run))
}

// TaskAttempts returns a run's attempts at one task, oldest first. Those of its
// first plan have the task "".
func (tx *Tx) TaskAttempts(run, task string) ([]Attempt, error) {
	return collect(each(tx, attemptColumns, selectAttempts+`WHERE run_id = $1 AND task_id = $2 ORDER BY seq`, run, task))
}

// LiveAttempts returns a run's attempts that have not ended, oldest first.
func (tx *Tx) LiveAttempts(run string) ([]Attempt, error) {
	return collect(each(tx, attemptColumns, selectAttempts+`WHERE state IN ('queued', 'running', 'judging') AND run_id = $1 ORDER BY seq`, run))
}

// AllLiveAttempts is [Tx.LiveAttempts] for every run.
func (tx *Tx) AllLiveAttempts() ([]Attempt, error) {
	return collect(each(tx, attemptColumns, selectAttempts+`WHERE state IN ('queued', 'running', 'judging') ORDER BY seq`))
}

// LineageAttempts returns a run's attempts at all tasks of one [Node.Lineage].
func (tx *Tx) LineageAttempts(run, lineage string) ([]Attempt, error) {
	return collect(each(tx, attemptColumns, selectAttempts+`
		WHERE run_id = $1 AND task_id IN (SELECT task_id FROM nodes WHERE run_id = $1 AND lineage = $2) ORDER BY seq`, run, lineage))
}

// LatestAttempts yields the newest attempts of all runs, newest first.
func (tx *Tx) LatestAttempts(limit int) iter.Seq2[Attempt, error] {
	return each(tx, attemptColumns, selectAttempts+`ORDER BY seq DESC LIMIT $1`, limit)
}
