package store

// Post is a share of the standing work that one process does at a time. It is also the name of that
// process's lock.
type Post string

// Failing is a duty of a [Post] that keeps failing.
type Failing struct {
	// Duty completes "cannot".
	Duty    string `json:"duty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	Since   Time   `json:"since"`
}

func (p Post) setting() Setting { return Setting("troubles of " + p) }

// Troubles returns those of whoever holds a post, or held it last.
func (tx *Tx) Troubles(p Post) ([]Failing, error) { return readSetting[[]Failing](tx, p.setting()) }

// SaveTroubles replaces those of a post.
func (tx *Tx) SaveTroubles(p Post, troubles []Failing) error {
	return saveSetting(tx, p.setting(), troubles)
}

const stirsSetting Setting = "stirs"

// Stir tells the conductor, wherever it runs, that the forge has news for intake.
func (tx *Tx) Stir() error {
	stirs, err := readSetting[int64](tx, stirsSetting)
	if err != nil {
		return err
	}
	return saveSetting(tx, stirsSetting, stirs+1)
}

// Pulse changes whenever the conductor may have something new to do.
type Pulse struct {
	// Event is the last about a run, a decision, an issue, a job, the policy or a pause.
	Event, Stirs int64
}

// Pulse returns the present one. It reads only the events after seen, and returns the newest's id.
func (tx *Tx) Pulse(last Pulse, seen int64) (now Pulse, newest int64, err error) {
	if newest, err = tx.LastEventID(); err != nil {
		return last, seen, err
	}
	now.Event, err = first(each(tx, scalar[int64], `
		SELECT coalesce(max(id), 0) FROM events WHERE id > $1
			AND (kind LIKE 'run.%' OR kind LIKE 'decision.%' OR kind LIKE 'issue.%' OR kind LIKE 'job.%' OR kind LIKE 'policy.%' OR kind LIKE 'work.%')`, seen))
	if now.Event = max(now.Event, last.Event); err == nil {
		now.Stirs, err = readSetting[int64](tx, stirsSetting)
	}
	if err != nil {
		return last, seen, err
	}
	return now, newest, nil
}

// ExpiredAtRest returns the expired questions of the runs that are neither running nor over.
func (tx *Tx) ExpiredAtRest() ([]Question, error) {
	return tx.questions(`
		WHERE state = 'open' AND expires_at <= $1
			AND EXISTS (SELECT 1 FROM runs r WHERE r.id = run_id AND r.status IN ('escalated', 'paused', 'stopped'))
		ORDER BY id`)
}

// IssuesSince returns the last to have been saved at a stage since a time, newest first.
func (tx *Tx) IssuesSince(stage Stage, since Time, limit int) ([]Issue, error) {
	return collect(each(tx, issueColumns, `SELECT detail FROM issues WHERE stage = $1 AND updated_at >= $2 ORDER BY updated_at DESC LIMIT $3`, stage, since, limit))
}

// RunsSince returns the newest of the runs that can go on, or that have been stopped or over only since a time.
func (tx *Tx) RunsSince(since Time, limit int) ([]Run, error) {
	return collect(each(tx, runColumns, selectRuns+`
		WHERE r.status IN ('running', 'escalated', 'paused') OR r.status IN ('stopped', 'succeeded', 'incomplete', 'failed') AND r.ended_at >= $1
		GROUP BY r.seq ORDER BY r.seq DESC LIMIT $2`, since, limit))
}

// AnswersBy returns the last questions that somebody has answered since a time, newest first.
func (tx *Tx) AnswersBy(name string, since Time, limit int) ([]Question, error) {
	return tx.questions(`WHERE chosen_by = $2 AND chosen_at >= $3 ORDER BY chosen_at DESC LIMIT $4`, name, since, limit)
}
