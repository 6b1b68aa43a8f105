package abi

import "encoding/json"

// KindJob plugins say what standing work is due. They answer [MethodPlan], and the host does the work.
const KindJob Kind = "job"

// MethodPlan gives a job a [JobInput], and asks for a [JobResult].
const MethodPlan = "job.plan"

// MethodCheckJob is asked by `sluice policy apply`, with no input and no host. A job fails if it cannot
// use its config, and else answers with its [JobNeeds].
const MethodCheckJob = "job.check"

// JobNeeds is the work for agents that a job may return, so that a policy which has no agent for it is refused.
type JobNeeds struct {
	Run    bool `json:"run,omitempty"`
	Advice bool `json:"advice,omitempty"`
}

// JobInput says why a job is called. Its times are RFC 3339, in the job's time zone. A job reads the tip
// of the target as the [Head] of a change whose [Base] is [JobInput.Since].
type JobInput struct {
	// Job is the name that the policy gives it.
	Job   string   `json:"job"`
	Cause JobCause `json:"cause"`
	Now   string   `json:"now"`
	// Last is when it was last called, if it ever was.
	Last string `json:"last,omitempty"`
	// State is what it last returned as such.
	State json.RawMessage `json:"state,omitempty"`
	// Tip is the target's commit, for a job that may read files, and Since the last [JobResult.Seen].
	Tip   string `json:"tip,omitempty"`
	Since string `json:"since,omitempty"`
	// Events are those that its "on" selects since the last call, oldest first.
	Events []LogEvent `json:"events,omitempty"`
	// Ended is the work of its last call, and how that went.
	Ended []JobOutcome `json:"ended,omitempty"`
}

// JobCause is what has made a job due.
type JobCause string

// The causes.
const (
	CauseSchedule JobCause = "schedule"
	CauseEvent    JobCause = "event"
	CausePerson   JobCause = "person"
	CauseAgain    JobCause = "again" // it asked for that
)

// LogEvent is an entry of the event log, as `sluice work log` shows it.
type LogEvent struct {
	ID     int64           `json:"event_id"`
	At     string          `json:"at"`
	Kind   string          `json:"kind"`
	Task   string          `json:"task_id,omitempty"`
	Actor  string          `json:"actor"`
	Detail json.RawMessage `json:"detail,omitempty"`
}

// JobResult is the result of [MethodPlan]. The host stores all of it, or none.
type JobResult struct {
	Work []JobWork `json:"work,omitempty"`
	// State, unless it is absent, replaces the job's.
	State json.RawMessage `json:"state,omitempty"`
	// Seen, if set, is the commit of the target up to which it has dealt with what has landed.
	Seen string `json:"seen,omitempty"`
	// Again asks for another call as soon as the work has ended.
	Again bool `json:"again,omitempty"`
	// Summary is a line for people, such as why there is nothing to do.
	Summary string `json:"summary,omitempty"`
}

// JobWork is one thing to do. It has exactly one of Tasks, Run, Advice and Note.
type JobWork struct {
	// Key is the job's own name for it, and comes back in its [JobOutcome].
	Key string `json:"key,omitempty"`
	// Tasks go on the default board. One whose id is taken is left as it is, so a job may return it again.
	Tasks  []Draft    `json:"tasks,omitempty"`
	Run    *JobRun    `json:"run,omitempty"`
	Advice *JobAdvice `json:"advice,omitempty"`
	Note   *JobNote   `json:"note,omitempty"`
}

// JobRun is a run, whose work becomes a pull request if the policy names a forge.
type JobRun struct {
	// It has a Goal for a planner, or else its Tasks, whose ids need only differ from each other.
	Goal  string  `json:"goal,omitempty"`
	Tasks []Draft `json:"tasks,omitempty"`
	// Title is the pull request's.
	Title string `json:"title,omitempty"`
	// Hold has patterns of the files that only a person may merge, whatever the job's auto_merge says.
	Hold []string `json:"hold,omitempty"`
}

// JobAdvice is one turn of an agent that may read the repository and change nothing.
type JobAdvice struct {
	Goal string `json:"goal"`
	// Inputs are ids of raw inputs. If there are any, the agent is shown them and reports facts, of which
	// the host makes notes. That needs [InputsRead].
	Inputs []string `json:"inputs,omitempty"`
}

// JobNote is a note, with the job as its author.
type JobNote struct {
	// Kind is bug, decision or, by default, discovery.
	Kind    string   `json:"kind,omitempty"`
	Text    string   `json:"text"`
	Anchors []string `json:"anchors,omitempty"`
}

// JobOutcome is how a [JobWork] has ended.
type JobOutcome struct {
	Key    string `json:"key,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	// Text is the advice, or why the work failed. An agent may have written it.
	Text string `json:"text,omitempty"`
	Run  string `json:"run_id,omitempty"`
	// Pull is the number of the run's pull request, and Merged is true once that is merged.
	Pull   int  `json:"pull,omitempty"`
	Merged bool `json:"merged,omitempty"`
}

// HostChangeFiles gives a job the [FileList] of what has landed between [JobInput.Since] and the tip. It
// needs [ChangeRead].
const HostChangeFiles HostMethod = "change.files"

// InputsRead is the capability of a job that draws knowledge from finished work, and allows [HostInputs].
const InputsRead Capability = "inputs.read"

// HostInputs takes [InputsParams], and gives an [InputList].
const HostInputs HostMethod = "inputs.list"

// InputsParams selects the raw inputs from which no facts have been drawn yet.
type InputsParams struct {
	// Sources, unless it is empty, are the only ones wanted.
	Sources []string `json:"sources,omitempty"`
	Limit   int      `json:"limit,omitempty"`
}

// InputList is raw inputs, oldest first.
type InputList struct {
	Inputs []RawInput `json:"inputs"`
	// Waiting counts all that the parameters select, whatever the limit.
	Waiting int `json:"waiting"`
}

// RawInput describes a record of finished work.
type RawInput struct {
	// ID is the SHA-256 of its text.
	ID string `json:"input_id"`
	// Source is turn, review, landing or transcript.
	Source string `json:"source"`
	Task   string `json:"task_id,omitempty"`
	Size   int    `json:"size"` // in bytes
	// Failures counts the runs that have failed to draw from it.
	Failures int `json:"failures,omitempty"`
}
