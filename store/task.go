package store

// Status is where a task stands.
type Status string

// The statuses of a [Task].
const (
	Backlog    Status = "backlog"
	Ready      Status = "ready"
	InProgress Status = "in_progress"
	InReview   Status = "in_review"
	Done       Status = "done"
	Blocked    Status = "blocked"
	Cancelled  Status = "cancelled"
)

// Spec is the part of a task that people write.
type Spec struct {
	ID           string   `json:"task_id"`
	Board        string   `json:"board_id"`
	Title        string   `json:"title"`
	Dependencies []string `json:"dependencies"`
	Files        []string `json:"allowed_files"`
	Labels       []string `json:"labels"`
	// Priority orders ready tasks, highest first.
	Priority   int    `json:"priority"`
	Objective  string `json:"objective,omitempty"`
	Acceptance string `json:"acceptance,omitempty"`
	Verify     string `json:"verify,omitempty"`
}

// Task is a piece of work as it stands now. Nothing sweeps expired claims: from
// the instant that one expires, its task reads as ready and unowned.
type Task struct {
	Spec
	Status Status `json:"status"`
	// Note is why the task was last blocked, cancelled or sent back.
	Note     string `json:"note,omitempty"`
	Revision int64  `json:"revision"`
	// Attempt counts claims.
	Attempt   int    `json:"attempt"`
	Owner     string `json:"owner"`
	ExpiresAt Time   `json:"expires_at"`
	// Authors are all who ever owned the task.
	Authors []string `json:"authors"`
	// Worktree is where the task was last claimed.
	Worktree  string `json:"worktree,omitempty"`
	CreatedAt Time   `json:"created_at"`
	UpdatedAt Time   `json:"updated_at"`

	// Start is the host's record of the worktree at the first claim there, and nil
	// before any.
	Start []byte `json:"-"`
	// Submission is the id of the latest accepted submission, or zero.
	Submission int64 `json:"-"`

	claimDigest []byte
}

// These fragments name the tasks table t, and take the present time as $1.
const (
	expired       = `(t.status = 'in_progress' AND t.expires_at <= $1)`
	currentStatus = `CASE WHEN ` + expired + ` THEN 'ready' ELSE t.status END`
	selectTasks   = `SELECT ` + taskFields + ` FROM tasks t `
	taskFields    = `t.id, t.board_id, t.title, t.objective, t.acceptance, t.verify, t.priority, t.labels, t.files,
			(SELECT string_agg(depends_on, ' ' ORDER BY position) FROM dependencies WHERE task_id = t.id),
			` + currentStatus + `,
			CASE WHEN ` + expired + ` THEN '' ELSE t.owner END,
			CASE WHEN ` + expired + ` THEN 0 ELSE t.expires_at END,
			t.note, t.revision, t.attempt, t.authors, t.worktree, t.claim_digest, t.start, t.submission_id,
			t.created_at, t.updated_at`
)

func taskColumns(t *Task) []any {
	return []any{
		&t.ID, &t.Board, &t.Title, &t.Objective, &t.Acceptance, &t.Verify, &t.Priority, document{&t.Labels}, document{&t.Files},
		words{&t.Dependencies}, &t.Status, &t.Owner, &t.ExpiresAt,
		&t.Note, &t.Revision, &t.Attempt, document{&t.Authors}, &t.Worktree, &t.claimDigest, &t.Start, &t.Submission,
		&t.CreatedAt, &t.UpdatedAt,
	}
}

// Task returns a task, or [ErrNotFound].
func (tx *Tx) Task(id string) (Task, error) {
	return first(each(tx, taskColumns, selectTasks+`WHERE t.id = $2`, tx.now, id))
}

// AddTask stores a new task at revision 1, or fails with [ErrExists]. Its
// dependencies follow with [Tx.SetDependencies], once they all exist.
func (tx *Tx) AddTask(t *Task) error {
	t.Revision, t.CreatedAt, t.UpdatedAt, tx.unsettled = 1, tx.now, tx.now, true
	added, err := tx.count(`
		INSERT INTO tasks (seq, id, revision, board_id, title, objective, acceptance, verify, priority, labels, files, status, note,
			attempt, owner, authors, worktree, claim_digest, expires_at, start, submission_id, updated_at, created_at)
		VALUES (`+next("tasks", "seq")+`, $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $21)
		ON CONFLICT DO NOTHING`, tx.taskValues(t)...)
	if err == nil && added == 0 {
		return ErrExists
	}
	return err
}

// SaveTask writes everything but t's dependencies, and advances its revision.
// It fails with [StaleRevisionError] if the task was saved since t was read.
func (tx *Tx) SaveTask(t *Task) error {
	const update = `
		UPDATE tasks SET revision = revision + 1, board_id = $3, title = $4, objective = $5, acceptance = $6, verify = $7,
			priority = $8, labels = $9, files = $10, status = $11, note = $12, attempt = $13, owner = $14, authors = $15,
			worktree = $16, claim_digest = $17, expires_at = $18, start = $19, submission_id = $20, updated_at = $21
		WHERE id = $1 AND revision = $2`
	saved, err := int64(1), error(nil)
	if tx.as == contending { // it has locked the row
		err = tx.post(update, tx.taskValues(t)...)
	} else {
		saved, err = tx.count(update, tx.taskValues(t)...)
	}
	if err != nil {
		return err
	}
	if saved == 0 {
		current, err := tx.Task(t.ID)
		if err != nil {
			return err
		}
		return &StaleRevisionError{t.ID, t.Revision, current.Revision}
	}
	t.Revision, t.UpdatedAt, tx.unsettled = t.Revision+1, tx.now, true
	return nil
}

func (tx *Tx) taskValues(t *Task) []any {
	return []any{
		t.ID, t.Revision, t.Board, t.Title, t.Objective, t.Acceptance, t.Verify, t.Priority, list(t.Labels), list(t.Files),
		t.Status, t.Note, t.Attempt, t.Owner, list(t.Authors), t.Worktree, t.claimDigest, t.ExpiresAt, t.Start,
		t.Submission, tx.now,
	}
}
