package store

import (
	"encoding/json"
	"strings"
)

// JobsConsumer is the place in the event log of all jobs together.
const JobsConsumer Consumer = "jobs"

const jobTopics = "job:"

// JobTopic returns the topic of a job's runs. It is also what the event log calls the job.
func JobTopic(name string) string { return jobTopics + name }

// JobOf returns the job that a topic or an actor stands for, or "".
func JobOf(topic string) string {
	if name, is := strings.CutPrefix(topic, jobTopics); is {
		return name
	}
	return ""
}

// Job returns the name of the job that the run works for, or "".
func (r Run) Job() string { return JobOf(r.Topic) }

// Job is where one of the policy's jobs stands.
type Job struct {
	Name string `json:"name"`
	// Use, Timing and On are the policy's, as it was last applied. Timing is "" once the job has left it.
	Use    string   `json:"use"`
	Timing string   `json:"timing,omitempty"`
	On     []string `json:"on,omitempty"`
	// Hears is the event after which it began to listen.
	Hears int64 `json:"hears,omitempty"`
	Pause Pause `json:"pause,omitzero"`
	// Resumed is when its last pause ended.
	Resumed Time `json:"resumed,omitzero"`

	// Due is when its schedule next fires, or first did so with no call since. It is zero without one.
	Due Time `json:"due,omitzero"`
	// Asked names a person who has asked for a call, at AskedAt.
	Asked   string `json:"asked,omitempty"`
	AskedAt Time   `json:"asked_at,omitzero"`
	// Again is true if its last call has asked for another.
	Again bool `json:"again,omitempty"`

	// Calls counts those that have been answered, and Last is when the last of them began.
	Calls int64 `json:"calls,omitempty"`
	Last  Time  `json:"last,omitzero"`
	// Seen is the commit up to which it has dealt with the target.
	Seen string `json:"seen,omitempty"`
	// Worked is true if its last call has returned any work, and Busy until that has ended.
	Worked bool `json:"worked,omitempty"`
	Busy   bool `json:"busy,omitempty"`
	// Rested is when that call was made, or the last of its work ended. Summary says what came of it.
	Rested  Time   `json:"rested,omitzero"`
	Summary string `json:"summary,omitempty"`
	// Looked is when the work that waits to be merged was last looked at.
	Looked Time `json:"looked,omitzero"`
	// Depth counts the jobs through whose work its last call has come about.
	Depth int `json:"depth,omitempty"`
	// Begun has the times that count against its daily cap, oldest first.
	Begun   []Time     `json:"begun,omitempty"`
	Failure JobFailure `json:"failure,omitzero"`
}

// JobFailure is why a job's last step has failed. It is zero if that has not.
type JobFailure struct {
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Count is how many steps have failed in a row, from Since on.
	Count   int  `json:"count"`
	Since   Time `json:"since"`
	RetryAt Time `json:"retry_at"`
}

// JobCall is one answer of a job's plugin.
type JobCall struct {
	Number int64  `json:"number"`
	At     Time   `json:"at"`
	Cause  string `json:"cause"`
	// By is the person who has asked for it, or for its work.
	By string `json:"by,omitempty"`
	// Events counts those that it was given.
	Events  int       `json:"events,omitempty"`
	Summary string    `json:"summary,omitempty"`
	Work    []JobWork `json:"work"`
}

// JobWorkKind says what a job has asked for.
type JobWorkKind string

// The kinds of [JobWork]. The first two end in the transaction that stores their call.
const (
	JobTasks  JobWorkKind = "tasks"
	JobNote   JobWorkKind = "note"
	JobRun    JobWorkKind = "run"
	JobAdvice JobWorkKind = "advice"
)

// JobWork is one thing that a call has returned.
type JobWork struct {
	Key   string      `json:"key,omitempty"`
	Kind  JobWorkKind `json:"kind"`
	Title string      `json:"title"`
	// Order is what the plugin has asked of agents, until their run has begun.
	Order    json.RawMessage `json:"order,omitempty"`
	Run      string          `json:"run_id,omitempty"`
	Handover Handover        `json:"handover,omitzero"`
	// Resumed counts how often its run has been resumed after a failure of the host.
	Resumed int `json:"resumed,omitempty"`

	// EndedAt is zero until it has ended. Text then says how, or is the advice.
	EndedAt Time   `json:"ended_at"`
	Failed  bool   `json:"failed,omitempty"`
	Merged  bool   `json:"merged,omitempty"`
	Text    string `json:"text,omitempty"`
}

func jobColumns(j *Job) []any { return []any{document{j}} }

// Jobs returns all that have ever been in the policy, by name.
func (tx *Tx) Jobs() ([]Job, error) {
	return collect(each(tx, jobColumns, `SELECT detail FROM jobs ORDER BY name`))
}

// Job returns one, or the zero value.
func (tx *Tx) Job(name string) (Job, error) {
	return orZero(first(each(tx, jobColumns, `SELECT detail FROM jobs WHERE name = $1`, name)))
}

// SaveJob adds a job or replaces it, but for its state.
func (tx *Tx) SaveJob(j Job) error {
	return tx.exec(`INSERT INTO jobs (name, detail) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET detail = $2`, j.Name, document{j})
}

// JobState returns what a job's plugin has last returned as its state, if anything.
func (tx *Tx) JobState(name string) (json.RawMessage, error) {
	state, err := orZero(first(each(tx, scalar[string], `SELECT state FROM jobs WHERE name = $1`, name)))
	return json.RawMessage(state), err
}

// SaveJobState replaces the state of a job that has been saved.
func (tx *Tx) SaveJobState(name string, state json.RawMessage) error {
	return tx.exec(`UPDATE jobs SET state = $2 WHERE name = $1`, name, string(state))
}

func jobCallColumns(c *JobCall) []any { return []any{document{c}} }

// JobCalls returns a job's last calls, newest first.
func (tx *Tx) JobCalls(name string, limit int) ([]JobCall, error) {
	return collect(each(tx, jobCallColumns, `SELECT detail FROM job_calls WHERE job = $1 ORDER BY number DESC LIMIT $2`, name, limit))
}

// LastJobCall returns a job's newest call, or the zero value.
func (tx *Tx) LastJobCall(name string) (JobCall, error) {
	return orZero(first(each(tx, jobCallColumns, `SELECT detail FROM job_calls WHERE job = $1 ORDER BY number DESC LIMIT 1`, name)))
}

// KeptJobCalls is how many calls of each job the store keeps.
const KeptJobCalls = 20

// SaveJobCall adds a job's newest call or replaces it, and forgets the oldest.
func (tx *Tx) SaveJobCall(name string, c JobCall) error {
	err := tx.exec(`INSERT INTO job_calls (job, number, detail) VALUES ($1, $2, $3) ON CONFLICT (job, number) DO UPDATE SET detail = $3`, name, c.Number, document{c})
	if err != nil {
		return err
	}
	return tx.exec(`DELETE FROM job_calls WHERE job = $1 AND number <= $2`, name, c.Number-KeptJobCalls)
}

// JobEvent is an event that a job has yet to be given.
type JobEvent struct {
	Event
	// Depth counts the jobs through whose work it has come about.
	Depth int
}

// AddJobEvent keeps an event for a job's next call.
func (tx *Tx) AddJobEvent(name string, e JobEvent) error {
	return tx.exec(`INSERT INTO job_events (job, event_id, depth) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, name, e.ID, e.Depth)
}

// JobEvents returns the first of those that wait for a job.
func (tx *Tx) JobEvents(name string, limit int) ([]JobEvent, error) {
	return collect(each(tx, func(e *JobEvent) []any { return append(eventColumns(&e.Event), &e.Depth) }, `
		SELECT e.id, e.at, e.kind, e.task_id, e.actor, e.detail, j.depth FROM job_events j JOIN events e ON e.id = j.event_id
		WHERE j.job = $1 ORDER BY j.event_id LIMIT $2`, name, limit))
}

// DropJobEvents forgets those that wait for a job, up to an id.
func (tx *Tx) DropJobEvents(name string, through int64) error {
	return tx.exec(`DELETE FROM job_events WHERE job = $1 AND event_id <= $2`, name, through)
}

// JobBacklog describes the events that wait for a job.
type JobBacklog struct {
	Job            string
	Count          int
	Oldest, Newest Time
}

// JobBacklogs returns those of the jobs for which any event waits, by name.
func (tx *Tx) JobBacklogs() (map[string]JobBacklog, error) {
	all, into := map[string]JobBacklog{}, func(b *JobBacklog) []any { return []any{&b.Job, &b.Count, &b.Oldest, &b.Newest} }
	for b, err := range each(tx, into, `
		SELECT w.job, w.n, (SELECT at FROM events WHERE id = w.oldest), (SELECT at FROM events WHERE id = w.newest)
		FROM (SELECT job, count(*) AS n, min(event_id) AS oldest, max(event_id) AS newest FROM job_events GROUP BY job) w`) {
		if err != nil {
			return nil, err
		}
		all[b.Job] = b
	}
	return all, nil
}
