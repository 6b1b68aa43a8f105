package spec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/sdk/abi"
)

// ErrCancelled means that the user declined to go on. Nothing was changed.
var ErrCancelled = errors.New("cancelled")

// ArchiveRequest asks for a change to be archived.
type ArchiveRequest struct {
	abi.ArchiveInput
	// DryRun asks nothing and writes nothing.
	DryRun bool
	// Confirm answers a question, or fails if nobody can.
	Confirm func(abi.Confirmation) (bool, error)
}

// Archived is what archiving did or, in a dry run, would do.
type Archived struct {
	abi.ArchivePlan
	// Issues are those of all validators. They come with a refusal too.
	Issues []Issue
	// Diff is set in a dry run.
	Diff string
}

// Archive carries out the main validator's plan for a change: all of it, or none.
// An error that another validator finds in the change refuses it too.
func (p *Project) Archive(ctx context.Context, request ArchiveRequest) (archived Archived, err error) {
	agreed := map[string]bool{} // so that planning again does not ask again
	tx, err := p.transact(ctx, request.DryRun, func(tx *filetx.Plan) (err error) {
		if archived, err = p.planArchive(ctx, tx, &request, agreed); err != nil {
			return err
		}
		return p.stage(tx, edits{archived.Writes, archived.Removals, archived.Move})
	})
	if err == nil && request.DryRun {
		archived.Diff = tx.Diff()
	}
	return archived, err
}

// planArchive returns a plan that has been agreed to.
func (p *Project) planArchive(ctx context.Context, tx *filetx.Plan, request *ArchiveRequest, agreed map[string]bool) (Archived, error) {
	plan, failure := propose[abi.ArchivePlan](ctx, p, tx, abi.MethodArchive, request.ArchiveInput)
	archived := Archived{ArchivePlan: plan}
	for _, issue := range plan.Issues {
		archived.Issues = append(archived.Issues, Issue{Issue: issue})
	}
	if failure == nil && plan.Move == nil {
		return archived, p.main.Failure(fmt.Errorf("validator %q planned an archive that moves nothing", p.main.Name))
	}
	if failure == nil && !request.NoValidate {
		objections, err := p.objections(ctx, request.Change)
		if archived.Issues = append(archived.Issues, objections...); err != nil {
			return archived, err
		}
	}
	for _, question := range plan.Confirmations {
		if request.DryRun || agreed[question.Question] {
			continue
		}
		switch yes, err := request.Confirm(question); {
		case err != nil:
			return archived, err
		case yes:
			agreed[question.Question] = true
		case question.ElseSkipSpecs && !request.SkipSpecs:
			request.SkipSpecs = true
			return p.planArchive(ctx, tx, request, agreed)
		default:
			return archived, ErrCancelled
		}
	}
	return archived, failure
}

// objections returns the issues that added validators have with a change, and a
// refusal if any is an error.
func (p *Project) objections(ctx context.Context, change string) ([]Issue, error) {
	others := slices.DeleteFunc(slices.Clone(p.offer.Plugins), func(v plugin.Plugin) bool {
		return v.Name == p.main.Name || v.Source == plugin.BuiltinSource
	})
	items, err := p.validate(ctx, others, abi.ValidateInput{ID: change, Type: abi.ItemChange}, false)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	if !items[0].Valid {
		err = &abi.Refusal{
			Code: "archive_validation_failed", Message: fmt.Sprintf("change %q breaks the rules of an added validator", change),
			Fix: "Mend the errors that `sluice openspec validate` shows, or archive with --no-validate.",
		}
	}
	return items[0].Issues, err
}
