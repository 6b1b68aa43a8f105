package api

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/agent"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// ExtractRequest says what to take in, besides the work that has finished since knowledge was turned on.
type ExtractRequest struct {
	// Since is how far back to go for earlier work.
	Since time.Duration
	// Transcripts is the user's consent that the sessions of their own agents are read.
	Transcripts bool
	// Retry takes the inputs that were set aside, and the work that was skipped.
	Retry bool
}

// Extracted is what has come of [Local.Extract]. Its results are those of this call.
type Extracted struct {
	// Gathered counts the new raw inputs, of which Transcripts are from the user's sessions.
	Gathered    int `json:"inputs_gathered"`
	Transcripts int `json:"from_transcripts"`
	extract.Progress
	// Holdups say why some work or a transcript was not read, or why a job has left inputs waiting.
	Holdups []string `json:"holdups,omitempty"`
}

// Extract gathers raw inputs, and runs the jobs that draw knowledge until they can get no further. It
// calls tell as [RunJob] does.
func (l Local) Extract(ctx context.Context, request ExtractRequest, tell func(job.View)) (out Extracted, _ error) {
	const maxResults = 1000
	rules, err := l.host.Policies.Active(ctx)
	if err := cmp.Or(l.host.Env.Caller.RequireOperator("draw knowledge"), err); err != nil {
		return out, err
	}
	names, err := rules.JobsWith(ctx, l.host.Loader, abi.InputsRead)
	if err != nil || len(names) == 0 {
		return out, cmp.Or[error](err, fault.NotFound.New("the policy has no job that draws knowledge").
			WithHint(`Add "jobs": {"learn": {"use": "extract", "schedule": "0 2 * * *"}} to it, commit that, and run `+"`sluice policy apply`."))
	}
	began, err := store.Read(ctx, l.host.DB, func(tx *store.Tx) (store.Time, error) { return tx.Now(), nil })
	if err != nil {
		return out, err
	}
	if err := l.gather(ctx, request, &out); err != nil {
		return out, err
	}
	look := func(tx *store.Tx) error {
		progress, err := extract.ReadProgress(tx, began, maxResults)
		out.Progress = *cmp.Or(progress, &out.Progress)
		return err
	}
	for _, name := range names {
		if err := l.host.DB.View(ctx, look); err != nil || out.Waiting == 0 {
			return out, err
		}
		result, err := RunJob(ctx, l.Client, name, tell)
		if err != nil {
			return out, err
		}
		if err := l.host.DB.View(ctx, look); err != nil {
			return out, err
		} else if out.Waiting > 0 && (!result.Done || result.State != job.Idle) { // otherwise it does not want those
			out.Holdups = append(out.Holdups, "job "+name+": "+cmp.Or(result.Note, lastWord(result)))
		}
	}
	return out, nil
}

func (l Local) gather(ctx context.Context, request ExtractRequest, out *Extracted) (err error) {
	inputs := extract.Service{Notes: l.host.Memory}
	if request.Since != 0 {
		err = inputs.Rewind(ctx, request.Since)
	}
	var lost int
	if err == nil && request.Retry {
		out.Gathered, lost, err = inputs.Retry(ctx)
	}
	if err != nil {
		return err
	}
	if lost > 0 {
		out.Holdups = append(out.Holdups, "gave up "+english.Plural(lost, "piece", "")+" of work that this clone lacks, or that the gates for notes cannot judge")
	}
	added, err := inputs.Gather(ctx)
	if out.Gathered += added; err != nil || !request.Transcripts {
		return err
	}
	archives, err := agent.Service{Policies: l.policies}.Archives(ctx)
	state, stateErr := host.StateDir()
	if err := cmp.Or(err, stateErr); err != nil {
		return err
	}
	out.Transcripts, err = inputs.Transcripts(ctx, archives, filepath.Join(state, "runs"))
	if out.Gathered += out.Transcripts; err != nil {
		out.Holdups = append(out.Holdups, err.Error())
	}
	return ctx.Err()
}

// lastWord returns what a job said of its last call.
func lastWord(r job.Result) string {
	if len(r.History) == 0 {
		return "it has not been called yet"
	}
	return cmp.Or(r.History[len(r.History)-1].Summary, "it has asked for no more")
}
