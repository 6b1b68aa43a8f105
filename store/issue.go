package store

import "slices"

// Lane is a kind of unattended work, which has a maximum of its own.
type Lane string

// The lanes.
const (
	// LaneDelivery ends in a pull request.
	LaneDelivery Lane = "delivery"
	// LaneAdvisory ends in a comment.
	LaneAdvisory Lane = "advisory"
)

// Stage is how far an issue has come.
type Stage string

// The stages of an [Issue].
const (
	// IssueWaiting needs a place in its lane, to start its run or to go on with it.
	IssueWaiting Stage = "waiting"
	// IssueWorking holds a place, and is the only stage that does.
	IssueWorking Stage = "working"
	// IssueAsking waits for a person.
	IssueAsking Stage = "asking"
	// IssueProposed has an open pull request.
	IssueProposed Stage = "proposed"
	// IssueMerged and IssueAdvised are the ends of the two lanes.
	IssueMerged  Stage = "merged"
	IssueAdvised Stage = "advised"
	// IssueDropped was refused, stopped or given up. Only a new label takes it up again.
	IssueDropped Stage = "dropped"
)

// Issue is one that intake has seen with one of its labels.
type Issue struct {
	// Source names the repository or the project that has it, and Key is as in "#12".
	Source string `json:"source"`
	Number int    `json:"number"`
	Key    string `json:"key"`
	URL    string `json:"url"`
	Lane   Lane   `json:"lane"`
	Stage  Stage  `json:"stage"`
	// Note says why it waits, or why it has ended.
	Note string `json:"note,omitempty"`

	// Title and Body are as they stood when Labeller, who may write, set Label. Until the source has
	// shown that, Labeller and Body are empty, and LabelledAt is the latest that it can have been.
	Title      string `json:"title"`
	Body       string `json:"body,omitempty"`
	Label      string `json:"label"`
	Labeller   string `json:"labeller"`
	LabelledAt Time   `json:"labelled_at"`
	// Listed is a digest of its text as it stood at LabelledAt, for as long as only a listing has shown that.
	Listed string `json:"listed,omitempty"`
	// ByWriter is true if a person who may write is its author.
	ByWriter bool `json:"by_writer,omitempty"`
	// Heard is when the last of the labels that it was taken with was set, so that a later one is new.
	// It is zero if it has never been taken.
	Heard Time `json:"heard,omitzero"`
	// Then is when a writer set the label that takes it to delivery once it has a brief, if one has.
	Then Time `json:"then,omitzero"`
	// Seen is the last change of it that has been looked at, by the source's clock.
	Seen Time `json:"seen,omitzero"`
	// Blocked is when other issues were found to hold it up, if they do.
	Blocked Time `json:"blocked,omitzero"`

	// Board is that of its runs. It is empty until one has begun for this label.
	Board string `json:"board_id,omitempty"`
	// Cost is what all its runs had spent when its stage last changed.
	Cost Money `json:"cost_usd"`
	// Delivered is true for good, once it has been proposed or merged.
	Delivered bool `json:"delivered,omitempty"`
	// Stopped is true while it is dropped only because a person has stopped its run.
	Stopped bool `json:"stopped,omitempty"`
	// Untold is true while its summary comment is yet to be queued.
	Untold bool `json:"untold,omitempty"`

	// Run is its last, and Pull the number of the pull request that delivers it.
	Run     string `json:"run_id,omitempty"`
	Pull    int    `json:"pull,omitempty"`
	PullURL string `json:"pull_url,omitempty"`

	// Brief is what an adviser has made of Title and Body.
	Brief *Brief `json:"brief,omitempty"`
	Vouch *Vouch `json:"vouch,omitempty"`
	// Asked is zero unless a question on the issue waits for its answer.
	Asked PostedQuestion `json:"asked,omitzero"`
	// Delivery is how far the run's work has come since the run first succeeded.
	Delivery Delivery `json:"delivery,omitzero"`

	UpdatedAt Time `json:"updated_at"`
}

func issueColumns(i *Issue) []any { return []any{document{i}} }

// SaveIssue adds an issue or replaces it, and sets its UpdatedAt.
func (tx *Tx) SaveIssue(i *Issue) error {
	i.UpdatedAt = tx.now
	return tx.exec(`
		INSERT INTO issues (source, number, stage, updated_at, seen, untold, run_id, detail) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (source, number) DO UPDATE SET stage = $3, updated_at = $4, seen = $5, untold = $6, run_id = $7, detail = $8`,
		i.Source, i.Number, i.Stage, i.UpdatedAt, i.Seen, i.Untold, i.Run, document{i})
}

// DeleteIssue forgets one.
func (tx *Tx) DeleteIssue(i Issue) error {
	return tx.exec(`DELETE FROM issues WHERE source = $1 AND number = $2`, i.Source, i.Number)
}

// Issue returns one, or the zero value.
func (tx *Tx) Issue(source string, number int) (Issue, error) {
	return orZero(first(each(tx, issueColumns, `SELECT detail FROM issues WHERE source = $1 AND number = $2`, source, number)))
}

// Issues returns those at a stage, by number.
func (tx *Tx) Issues(stage Stage) ([]Issue, error) {
	return collect(each(tx, issueColumns, `SELECT detail FROM issues WHERE stage = $1 ORDER BY source, number`, stage))
}

// IssuesWithRuns returns the numbers of a source's issues that are at a stage and have a run, in order.
func (tx *Tx) IssuesWithRuns(source string, stage Stage) ([]int, error) {
	return collect(each(tx, scalar[int], `SELECT number FROM issues WHERE source = $1 AND stage = $2 AND run_id <> '' ORDER BY number`, source, stage))
}

// ResumedIssues returns those of a source that are [Issue.Stopped], and whose run has gone on since.
func (tx *Tx) ResumedIssues(source string) ([]Issue, error) {
	issues, err := collect(each(tx, issueColumns, `
		SELECT i.detail FROM issues i JOIN runs r ON r.id = i.run_id
		WHERE i.source = $1 AND i.stage = 'dropped' AND r.status NOT IN ('stopped', 'failed') ORDER BY i.number`, source))
	return slices.DeleteFunc(issues, func(i Issue) bool { return !i.Stopped }), err
}

// UntoldIssues returns those of a source that are [Issue.Untold], by number.
func (tx *Tx) UntoldIssues(source string) ([]Issue, error) {
	return collect(each(tx, issueColumns, `SELECT detail FROM issues WHERE source = $1 AND untold = 1 ORDER BY number`, source))
}

// Sighting is the little of an [Issue] that tells whether it needs a look.
type Sighting struct {
	Number int
	Stage  Stage
	Seen   Time
}

// Sightings returns those of all of a source's issues, by number.
func (tx *Tx) Sightings(source string) (map[int]Sighting, error) {
	all, into := map[int]Sighting{}, func(s *Sighting) []any { return []any{&s.Number, &s.Stage, &s.Seen} }
	for s, err := range each(tx, into, `SELECT number, stage, seen FROM issues WHERE source = $1`, source) {
		if err != nil {
			return nil, err
		}
		all[s.Number] = s
	}
	return all, nil
}

// Taking is all the runs that one label has led to.
type Taking struct {
	Topic string
	// BegunAt is when the first began, and EndedAt when the last came to rest.
	BegunAt, EndedAt Time
}

// Takings returns those of a lane's issues that began or came to rest after a time, by when they began.
func (tx *Tx) Takings(lane Lane, after Time) ([]Taking, error) {
	return collect(each(tx, func(t *Taking) []any { return []any{&t.Topic, &t.BegunAt, &t.EndedAt} }, `
		SELECT topic, min(created_at), max(ended_at) FROM runs WHERE lane = $1 AND topic NOT LIKE 'job:%' GROUP BY topic, board_id
		HAVING min(created_at) > $2 OR max(ended_at) > $2 ORDER BY 2`, lane, after))
}

// TopicCost returns what the runs of a topic have spent.
func (tx *Tx) TopicCost(topic string) (Money, error) {
	return first(each(tx, scalar[Money], `
		SELECT CAST(coalesce(sum(a.cost), 0) AS BIGINT) FROM runs r JOIN attempts a ON a.run_id = r.id WHERE r.topic = $1`, topic))
}
