package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work/spec"
)

const specReportVersion = "1.0"

type validateFlags struct {
	all, changes, specs, archived bool
	strict, noInteractive         bool
	kind, report                  string
}

func (a *app) openspecValidateCommand() *cobra.Command {
	var f validateFlags
	cmd := &cobra.Command{
		Use: "validate [ITEM]", Short: "Check changes and specs", Args: arguments("[ITEM]"),
		Example: "  sluice openspec validate --all --strict\n  sluice openspec validate add-login --json",
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.all, "all", false, "check every change and spec")
	flags.BoolVar(&f.changes, "changes", false, "check every change")
	flags.BoolVar(&f.specs, "specs", false, "check every spec")
	flags.BoolVar(&f.archived, "archived", false, "check that archived changes have no open tasks")
	flags.StringVar(&f.kind, "type", "", "whether ITEM is a change or a spec, if it could be either `TYPE`")
	flags.BoolVar(&f.strict, "strict", false, "fail on warnings too")
	flags.StringVar(&f.report, "report", "", "the `KIND` of report on many items: full, or findings for only those with issues")
	flags.BoolVar(&f.noInteractive, "no-interactive", false, "with nothing selected, fail even in a terminal")
	flags.String("concurrency", "", "ignored: `N` items are checked in one call")
	return a.adopt(cmd, &standIn{
		code: "validate_error",
		run: func(ctx context.Context, p *spec.Project, args []string) error {
			return a.validateSpecs(ctx, p, f, args)
		},
		failure: func(_ *specRoot, status []specStatus) any {
			return struct {
				Status []specStatus `json:"status"`
			}{status}
		},
	})
}

// scope names the items that the flags select, or is empty if they select none.
func (f validateFlags) scope() (name string, selection spec.Selection) {
	switch {
	case f.archived:
		return "archived", spec.Selection{Type: spec.ItemChange, Archived: true}
	case f.all || f.changes && f.specs:
		return "all", spec.Selection{}
	case f.changes:
		return "changes", spec.Selection{Type: spec.ItemChange}
	case f.specs:
		return "specs", spec.Selection{Type: spec.ItemSpec}
	}
	return "", spec.Selection{}
}

func (f validateFlags) checkReport(args []string) error {
	var problem string
	switch bulk := f.all || f.changes || f.specs; {
	case f.report == "":
		return nil
	case f.report != "full" && f.report != "findings":
		problem = "--report is full or findings, not " + f.report
	case len(args) > 0:
		problem = "--report does not go with the name of an item"
	case bulk == f.archived:
		problem = "--report covers either open items or archived ones"
	default:
		return nil
	}
	return &spec.Refusal{
		Code: "invalid_validation_report_request", Message: problem,
		Fix: "Give --report full or --report findings with one of --all, --changes, --specs and --archived.",
	}
}

func (a *app) validateSpecs(ctx context.Context, p *spec.Project, f validateFlags, args []string) error {
	err := f.checkReport(args)
	scope, selection := f.scope()
	switch {
	case scope == "" && len(args) > 0 && args[0] != "":
		selection = spec.Selection{ID: args[0], Type: spec.ItemType(strings.ToLower(f.kind))}
	case scope == "" && (f.noInteractive || !term.IsTerminal(int(os.Stdin.Fd()))):
		err = cmp.Or[error](err, &spec.Refusal{Code: "nothing_selected", Message: "nothing is selected", Fix: "Name an item, or give --all, --changes or --specs."})
	case !f.archived:
		err = cmp.Or(err, p.RequireMarked())
	}
	if err != nil {
		return err
	}
	items, err := p.Validate(ctx, selection, f.strict)
	if err != nil {
		return err
	}

	summary := tallySpecs(items, selection)
	var report any = fullReport{items, summary, specReportVersion, rootOf(p)}
	if f.report == "findings" {
		items = slices.DeleteFunc(items, func(item spec.Item) bool { return len(item.Issues) == 0 })
		report = findingsReport{reportHeader{"validation-findings", specReportVersion, scope, len(items), summary.Totals.Items}, items, summary, rootOf(p)}
	}
	if err := a.show(report, func(c *console) { c.validation(items, summary.Totals) }); err != nil || summary.Totals.Failed == 0 {
		return err
	}
	return fault.InvalidSpec.New("%s failed validation", count(summary.Totals.Failed, "item")).WithHint("Mend the issues above, and run it again.")
}

type fullReport struct {
	Items   []spec.Item `json:"items"`
	Summary specSummary `json:"summary"`
	Version string      `json:"version"`
	Root    *specRoot   `json:"root"`
}

type findingsReport struct {
	Report  reportHeader `json:"report"`
	Items   []spec.Item  `json:"itemFindings"`
	Summary specSummary  `json:"summary"`
	Root    *specRoot    `json:"root"`
}

type reportHeader struct {
	Kind     string `json:"kind"`
	Version  string `json:"version"`
	Scope    string `json:"scope"`
	Returned int    `json:"returnedItems"`
	Total    int    `json:"totalItems"`
}

type specSummary struct {
	Totals specTally                   `json:"totals"`
	ByType map[spec.ItemType]specTally `json:"byType"`
}

type specTally struct {
	Items  int `json:"items"`
	Passed int `json:"passed"`
	Failed int `json:"failed"`
}

func (t specTally) with(item spec.Item) specTally {
	if item.Valid {
		return specTally{t.Items + 1, t.Passed + 1, t.Failed}
	}
	return specTally{t.Items + 1, t.Passed, t.Failed + 1}
}

// tallySpecs has a tally for each type that was selected, even if it has no items.
func tallySpecs(items []spec.Item, selection spec.Selection) specSummary {
	s := specSummary{ByType: map[spec.ItemType]specTally{}}
	for _, kind := range []spec.ItemType{spec.ItemChange, spec.ItemSpec} {
		if selection.ID == "" && cmp.Or(selection.Type, kind) == kind {
			s.ByType[kind] = specTally{}
		}
	}
	for _, item := range items {
		s.Totals, s.ByType[item.Type] = s.Totals.with(item), s.ByType[item.Type].with(item)
	}
	return s
}

func (c *console) validation(items []spec.Item, totals specTally) {
	for _, item := range items {
		mark := green("✓")
		if !item.Valid {
			mark = red("✗")
		}
		c.line("%s %s/%s", mark, item.Type, item.ID)
		for _, issue := range item.Issues {
			c.issue("  ", issue)
		}
	}
	c.line("Totals: %d passed, %d failed (%s)", totals.Passed, totals.Failed, count(totals.Items, "item"))
}
