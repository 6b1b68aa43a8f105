package store

import (
	"cmp"
	"math"
	"strings"
)

// Lease is a task's hold on the paths that match a pattern. It lasts as long as
// the task's claim, or its review.
type Lease struct {
	Path string `json:"path"`
	// IsFile is true when the pattern names files, not folders.
	IsFile    bool   `json:"-"`
	Task      string `json:"task_id"`
	Owner     string `json:"owner"`
	ExpiresAt Time   `json:"expires_at"`
	// Reserved is true while the task is in review, when it does not expire.
	Reserved bool   `json:"reserved"`
	Worktree string `json:"-"`
	// Holder took it, at the time Since. A reservation has no Owner, but keeps its Holder.
	Holder string `json:"holder"`
	Since  Time   `json:"since"`
}

// Extent is a pattern to be leased.
type Extent struct {
	Path   string
	IsFile bool
	// Stem is how all that it matches begins, in the host's spelling, with a slash after each name. Two
	// extents can overlap only if the stem of one begins that of the other.
	Stem string
}

// holdsLeases is true of a task t whose leases are live at the time $1.
const holdsLeases = `(t.status = 'in_review' OR t.expires_at > $1)`

// LeaseFilter selects leases. Its zero value selects all.
type LeaseFilter struct {
	Task string
	// Each word of Search must be in the path, the task's id or the holder, in any letter case.
	Search string
	// AfterTask and AfterPath name a lease, live or not, which all must follow.
	AfterTask, AfterPath string
	Limit                int
}

// Leases returns every live lease and reservation, by task and path.
func (tx *Tx) Leases() ([]Lease, error) { return tx.FindLeases(LeaseFilter{}) }

// FindLeases returns those of [Tx.Leases] that match.
func (tx *Tx) FindLeases(f LeaseFilter) ([]Lease, error) {
	q := tx.query(tx.now, cmp.Or(f.Limit, math.MaxInt32))
	q.and(`t.id = l.task_id`, holdsLeases)
	if f.Task != "" {
		q.and(`l.task_id = ` + q.bind(f.Task))
	}
	if f.AfterTask != "" {
		task := q.bind(f.AfterTask)
		q.and(`(l.task_id, l.path) > (`+task+`, `+q.bind(f.AfterPath)+`)`, `t.id >= `+task)
	}
	q.holds(`l.path || ' ' || l.task_id || ' ' || l.holder`, strings.Fields(f.Search)...)
	// CROSS JOIN keeps the few leases, not the many tasks, as the outer loop.
	return collect(each(tx, leaseColumns, `SELECT `+leaseFields+` FROM leases l CROSS JOIN tasks t `+q.where()+` ORDER BY l.task_id, l.path LIMIT $2`, q.args...))
}

const leaseFields = `l.path, l.is_file, t.id, t.owner, t.expires_at, t.status = 'in_review', t.worktree, l.holder, l.since`

func leaseColumns(l *Lease) []any {
	return []any{&l.Path, &l.IsFile, &l.Task, &l.Owner, &l.ExpiresAt, &l.Reserved, &l.Worktree, &l.Holder, &l.Since}
}

// AnyLease reports whether [Tx.Leases] has anything to return.
func (tx *Tx) AnyLease() (bool, error) {
	return first(each(tx, scalar[bool], `
		SELECT EXISTS (SELECT 1 FROM leases l CROSS JOIN tasks t WHERE t.id = l.task_id AND `+holdsLeases+`)`, tx.now))
}

// AddLease leases a pattern to a task. If the task holds it already, the new
// token replaces the old one.
func (tx *Tx) AddLease(task, holder string, e Extent) (Token, error) {
	token, digest := mint()
	return token, tx.post(`
		INSERT INTO leases (task_id, path, is_file, token_digest, holder, since, stem) VALUES ($1, $2, $3, $4, $5, $6, $7)
		ON CONFLICT (task_id, path) DO UPDATE SET is_file = $3, token_digest = $4, holder = $5`, task, e.Path, e.IsFile, digest, holder, tx.now, e.Stem)
}

// LeasedPath returns the pattern that a lease token was issued for, or
// [ErrNotFound].
func (tx *Tx) LeasedPath(task string, token Token) (string, error) {
	return first(each(tx, scalar[string], `SELECT path FROM leases WHERE task_id = $1 AND token_digest = $2`, task, token.digest()))
}

// Reserve voids the tokens of a task's leases, and adds files to what it holds.
func (tx *Tx) Reserve(task, holder string, files []Extent) error {
	for _, file := range files {
		err := tx.post(`INSERT INTO leases (task_id, path, is_file, holder, since, stem) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
			task, file.Path, file.IsFile, holder, tx.now, file.Stem)
		if err != nil {
			return err
		}
	}
	return tx.post(`UPDATE leases SET token_digest = NULL WHERE task_id = $1`, task)
}

// DropLease ends one lease of a task.
func (tx *Tx) DropLease(task, path string) error {
	return tx.post(`DELETE FROM leases WHERE task_id = $1 AND path = $2`, task, path)
}

// DropLeases ends all the leases and reservations of a task.
func (tx *Tx) DropLeases(task string) error {
	return tx.post(`DELETE FROM leases WHERE task_id = $1`, task)
}

// DropReservations ends those of all of a board's tasks that are in review.
func (tx *Tx) DropReservations(board string) error {
	return tx.post(`DELETE FROM leases WHERE task_id IN (SELECT id FROM tasks WHERE board_id = $1 AND status = 'in_review')`, board)
}
