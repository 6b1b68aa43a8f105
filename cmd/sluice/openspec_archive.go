package main

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/work/spec"
)

type archiveReport struct {
	Archive *archiveResult `json:"archive"`
	Root    *specRoot      `json:"root,omitempty"`
	Status  []specStatus   `json:"status,omitempty"`
	// Issues are the grounds of a refusal.
	Issues []spec.Issue `json:"issues,omitempty"`
}

type archiveResult struct {
	Change       string       `json:"change"`
	ArchivedAs   string       `json:"archivedAs"`
	Path         string       `json:"path"`
	SpecsUpdated bool         `json:"specsUpdated"`
	Totals       *spec.Totals `json:"totals,omitempty"`
	Warnings     []string     `json:"warnings,omitempty"`
	DryRun       bool         `json:"dryRun,omitempty"`
	Diff         string       `json:"diff,omitempty"`
}

func (a *app) openspecArchiveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "archive CHANGE", Short: "Merge a change into the specs and put it away, all or nothing", Args: arguments("[CHANGE]"),
		Example: "  sluice openspec archive add-login --dry-run\n  sluice openspec archive add-login --yes",
	}
	request, s := spec.ArchiveRequest{Confirm: a.settle}, &standIn{code: "archive_error"}
	flags := cmd.Flags()
	flags.BoolVar(&request.SkipSpecs, "skip-specs", false, "leave the specs as they are")
	flags.BoolVar(&request.NoValidate, "no-validate", false, "archive even an invalid change")
	flags.BoolVar(&request.DryRun, "dry-run", false, "show the diff, and change nothing")
	flags.StringVar(&s.validator, "validator", "", "ask the validator `NAME`, not the built-in one")

	var archived spec.Archived
	s.failure = func(root *specRoot, status []specStatus) any {
		return archiveReport{Root: root, Status: status, Issues: archived.Issues}
	}
	s.run = func(ctx context.Context, p *spec.Project, args []string) (err error) {
		request.Change, request.Date = strings.Join(args, ""), time.Now().Format(time.DateOnly)
		archived, err = p.Archive(ctx, request)
		if !a.json {
			for _, issue := range archived.Issues {
				a.err.issue("", issue)
			}
		}
		if errors.Is(err, spec.ErrCancelled) {
			a.err.line("Cancelled. Nothing was changed.")
			return nil
		} else if err != nil {
			return err
		}
		result := &archiveResult{
			Change: request.Change, ArchivedAs: path.Base(archived.Move.To), Path: filepath.Join(p.Root, archived.Move.To),
			SpecsUpdated: len(archived.Writes)+len(archived.Removals) > 0,
			Totals:       archived.Totals, Warnings: archived.Warnings, DryRun: request.DryRun, Diff: archived.Diff,
		}
		return a.show(archiveReport{Archive: result, Root: rootOf(p)}, func(c *console) { a.printArchived(c, archived, request) })
	}
	return a.adopt(cmd, s)
}

// settle answers a validator's question with --yes, or else by asking.
func (a *app) settle(question spec.Confirmation) (bool, error) {
	if a.json && !a.yes { // as the openspec tool does
		return false, &question.Refusal
	}
	agreed, err := a.ask(question.Question)
	if errors.Is(err, errNobodyToAsk) {
		return false, &question.Refusal
	} else if err != nil {
		return false, spec.ErrCancelled
	}
	return agreed, nil
}

func (a *app) printArchived(c *console, archived spec.Archived, request spec.ArchiveRequest) {
	a.warn(archived.Warnings)
	if request.DryRun {
		c.diff(archived.Diff)
		for _, question := range archived.Confirmations {
			a.err.line("%s %s", dim("would ask:"), question.Question)
		}
		a.err.line("Nothing was changed.")
		return
	}
	if t := archived.Totals; t != nil {
		c.line("Requirements: %d added, %d modified, %d removed, %d renamed.", t.Added, t.Modified, t.Removed, t.Renamed)
	}
	c.line("Archived %s as %s.", bold(request.Change), archived.Move.To)
}
