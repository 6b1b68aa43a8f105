package sdk

import (
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/config"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// The types of a job. Package abi documents their fields.
type (
	// JobResult is the work that is due.
	JobResult = abi.JobResult
	// JobWork is one thing to do.
	JobWork = abi.JobWork
	// JobRun has agents change the repository.
	JobRun = abi.JobRun
	// JobAdvice is one turn of an agent that changes nothing.
	JobAdvice = abi.JobAdvice
	// JobNote is a note for agents to recall.
	JobNote = abi.JobNote
	// JobOutcome is how a [JobWork] has ended.
	JobOutcome = abi.JobOutcome
	// JobNeeds is the work for agents that a job may return.
	JobNeeds = abi.JobNeeds
	// JobCause is what has made a job due.
	JobCause = abi.JobCause
	// LogEvent is an entry of the event log.
	LogEvent = abi.LogEvent
	// Draft is a task that a plugin proposes.
	Draft = abi.Draft
)

// The causes of a [JobInput].
const (
	CauseSchedule = abi.CauseSchedule
	CauseEvent    = abi.CauseEvent
	CausePerson   = abi.CausePerson
	CauseAgain    = abi.CauseAgain
)

// InputsRead is the capability that [JobInput.RawInputs] and [JobAdvice.Inputs] need.
const InputsRead = Capability(abi.InputsRead)

// Job adds a job to the module. Call it from init. Sluice calls plan when the job is due, and does
// the work that it returns. After an error or a panic nothing is stored, and it is called again later.
//
// `sluice policy apply` calls two methods of Config, if it has them. Check() error refuses settings
// that its tags cannot. Needs() [JobNeeds] says which agents the policy must have.
func Job[Config any](name string, plan func(*JobInput, Config) (JobResult, error), options ...Option) {
	method := guest.NewMethod(func(host guest.Host, with json.RawMessage, given abi.JobInput) (JobResult, error) {
		cfg, err := config.Decode[Config](with)
		if err != nil {
			return JobResult{}, err
		}
		in, err := newJobInput(host, given)
		if err != nil {
			return JobResult{}, err
		}
		result, err := plan(in, cfg)
		if in.Err() != nil { // it has seen only a part of what it asked for
			return JobResult{}, in.Err()
		}
		if result.State == nil && in.saved {
			result.State = in.state
		}
		return result, err
	})
	register[Config](name, abi.KindJob, options, map[string]guest.Method{abi.MethodPlan: method, abi.MethodCheckJob: guest.NewMethod(checkJob[Config])})
}

func checkJob[Config any](host guest.Host, with json.RawMessage, none struct{}) (JobNeeds, error) {
	if _, err := checkConfig[Config](host, with, none); err != nil {
		return JobNeeds{}, err
	}
	cfg, err := config.Decode[Config](with)
	if needy, ok := any(&cfg).(interface{ Needs() JobNeeds }); ok && err == nil {
		return needy.Needs(), nil
	}
	return JobNeeds{}, err
}

// JobInput says why a job is called. Its methods are those of a gate's [Input], for a change whose
// [Head] is the tip of the target, and whose [Base] is Since. It is not safe for concurrent use.
type JobInput struct {
	// Job is the name that the policy gives it.
	Job   string
	Cause JobCause
	// Now and Last have the offset of the job's time zone. Last is zero in its first call.
	Now, Last time.Time
	// Tip is the target's commit, for a job that may read files. Since is the last [JobResult.Seen], or "".
	Tip, Since string
	// Events are those that its "on" selects since the last call, oldest first.
	Events []LogEvent
	// Ended is the work of its last call, and how that went.
	Ended []JobOutcome

	reads Input
	state json.RawMessage
	saved bool
}

func newJobInput(host guest.Host, given abi.JobInput) (in *JobInput, err error) {
	in = &JobInput{
		Job: given.Job, Cause: given.Cause, Tip: given.Tip, Since: given.Since, Events: given.Events, Ended: given.Ended,
		reads: Input{host: host}, state: given.State,
	}
	if in.Now, err = time.Parse(time.RFC3339, given.Now); err == nil && given.Last != "" {
		in.Last, err = time.Parse(time.RFC3339, given.Last)
	}
	return in, err
}

// LoadState decodes the job's state into value, which it leaves alone if there is none.
func (in *JobInput) LoadState(value any) error {
	if len(in.state) == 0 {
		return nil
	}
	if err := json.Unmarshal(in.state, value); err != nil {
		return fmt.Errorf("read the state: %w", err)
	}
	return nil
}

// SaveState replaces the job's state. It is stored with the work that the call returns, or not at all.
func (in *JobInput) SaveState(value any) error {
	state, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("write the state: %w", err)
	}
	in.state, in.saved = state, true
	return nil
}

// ChangedFiles returns what has landed between Since and Tip. It needs [ChangeRead].
func (in *JobInput) ChangedFiles() ([]File, error) {
	var list abi.FileList
	err := in.reads.host.Ask(abi.HostChangeFiles, struct{}{}, &list)
	return list.Files, err
}

// RawInputs returns the records of finished work from which no facts have been drawn. It needs [InputsRead].
func (in *JobInput) RawInputs(params abi.InputsParams) (list abi.InputList, err error) {
	err = in.reads.host.Ask(abi.HostInputs, params, &list)
	return list, err
}

// Patches is [Input.Patches], for some of [JobInput.ChangedFiles].
func (in *JobInput) Patches(files []File) iter.Seq[Patch] { return in.reads.Patches(files) }

// ReadFile is [Input.ReadFile].
func (in *JobInput) ReadFile(side Side, path string) (string, error) {
	return in.reads.ReadFile(side, path)
}

// ReadFiles is [Input.ReadFiles].
func (in *JobInput) ReadFiles(side Side, paths []string) iter.Seq2[string, string] {
	return in.reads.ReadFiles(side, paths)
}

// ListFiles is [Input.ListFiles].
func (in *JobInput) ListFiles(side Side, patterns ...string) ([]string, error) {
	return in.reads.ListFiles(side, patterns...)
}

// Tasks is [Input.Tasks].
func (in *JobInput) Tasks(filter TaskFilter) ([]Task, error) { return in.reads.Tasks(filter) }

// Notes is [Input.Notes].
func (in *JobInput) Notes() ([]Note, error) { return in.reads.Notes() }

// Fetch is [Input.Fetch].
func (in *JobInput) Fetch(request HTTPRequest) (HTTPResponse, error) { return in.reads.Fetch(request) }

// GetJSON is [Input.GetJSON].
func (in *JobInput) GetJSON(url string, value any) error { return in.reads.GetJSON(url, value) }

// Err is [Input.Err].
func (in *JobInput) Err() error { return in.reads.Err() }
