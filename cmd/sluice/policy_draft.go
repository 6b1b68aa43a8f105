package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/review/recur"
)

func (a *app) policyDraft() *cobra.Command {
	return a.group("draft", "See the rules that are offered for findings which reviewers keep raising",
		a.draftFind(), a.draftList(), a.draftShow(), a.draftSave(), a.draftDismiss())
}

func (a *app) draftFind() *cobra.Command {
	return &cobra.Command{
		Use: "find", Short: "Draft a rule for each finding that recurs", Args: arguments(),
		Long: `Look for findings that reviewers have raised on three tasks or more, draft a rule
for each, and backtest it. No draft is ever put in force. For operators.`,
		Example: "  sluice policy draft find",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			return a.showDrafts(local.Drafts().Find(ctx))
		}),
	}
}

func (a *app) draftList() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "list", Short: "List the drafts on offer", Args: arguments(),
		Example: "  sluice policy draft list",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			return a.showDrafts(local.Drafts().List(ctx, all))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "also list those that are saved or dismissed")
	return cmd
}

func (a *app) showDrafts(drafts []recur.Draft, err error) error {
	if err != nil {
		return err
	}
	return a.show(drafts, func(c *console) {
		for _, d := range drafts {
			printDraft(c, d)
		}
		if len(drafts) == 0 {
			c.line("No draft is on offer. A finding gets one once reviewers have raised it on three tasks, and a conductor or `sluice policy draft find` has looked.")
		}
	})
}

func printDraft(c *console, d recur.Draft) {
	c.line("Draft %d (%s): %s", d.ID, string(d.State), d.Summary)
	c.line("  Raised on %s; %s.", count(d.Tasks, "task"), recur.Result(d))
}

// withDraft runs a command whose first argument is the number of a draft.
func (a *app) withDraft(run func(ctx context.Context, local api.Local, id int64) error) runner {
	return a.withStore(func(ctx context.Context, local api.Local, args []string) error {
		id, err := serial("draft", args[0])
		if err != nil {
			return err
		}
		return run(ctx, local, id)
	})
}

func (a *app) draftShow() *cobra.Command {
	return &cobra.Command{
		Use: "show DRAFT", Short: "Show a draft, its findings and its backtest", Args: arguments("DRAFT"),
		Example: "  sluice policy draft show 1",
		RunE: a.withDraft(func(ctx context.Context, local api.Local, id int64) error {
			d, err := local.Drafts().Get(ctx, id)
			if err != nil {
				return err
			}
			return a.show(d, func(c *console) { printWholeDraft(c, d) })
		}),
	}
}

func printWholeDraft(c *console, d recur.Draft) {
	printDraft(c, d)
	c.line("\nFindings")
	for _, f := range d.Findings {
		about := "task " + f.Task
		if f.Path != "" {
			about += fmt.Sprintf(", %s:%d", f.Path, f.Line)
		}
		switch {
		case f.Caught:
			about += " (caught)"
		case d.Backtest != nil:
			about += " (missed)"
		}
		if c.line("  %s on %s: %s", f.Reviewer, about, f.Text); f.LineText != "" {
			c.line("    > %s", f.LineText)
		}
	}
	if d.Backtest != nil && d.Backtest.Examples != nil {
		c.line("\nThe last commits that it would have refused")
		for _, e := range d.Backtest.Examples {
			c.line("  %s %s (%s:%d)", short(e.Commit), e.Title, e.Path, e.Line)
		}
	}
	c.line("")
	c.block("  ", d.Source)
	c.line("\nKeep it with `sluice policy draft save %d`, or end the offer with `sluice policy draft dismiss %d`.", d.ID, d.ID)
}

func (a *app) draftSave() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "save DRAFT", Short: "Write a draft to a file, for you to add to the policy", Args: arguments("DRAFT"),
		Long: `Write a draft to a new file in .sluice/, and end its offer. It does nothing until you
name that file in the policy, and apply the policy. For operators.`,
		Example: "  sluice policy draft save 1\n  sluice policy draft save 1 --to .sluice/rules/no-print.star",
		RunE: a.withDraft(func(ctx context.Context, local api.Local, id int64) (err error) {
			if file != "" {
				if file, err = filepath.Abs(file); err != nil {
					return err
				}
			}
			return a.showSettled(local.Drafts().Save(ctx, id, file))
		}),
	}
	cmd.Flags().StringVar(&file, "to", "", "write it to `FILE`")
	return cmd
}

func (a *app) draftDismiss() *cobra.Command {
	return &cobra.Command{
		Use: "dismiss DRAFT", Short: "End the offer of a draft for good", Args: arguments("DRAFT"),
		Long:    "End the offer of a draft. Findings like its own are never drafted again. For operators.",
		Example: "  sluice policy draft dismiss 1",
		RunE: a.withDraft(func(ctx context.Context, local api.Local, id int64) error {
			return a.showSettled(local.Drafts().Dismiss(ctx, id))
		}),
	}
}

func (a *app) showSettled(settled recur.Settled, err error) error {
	if err != nil {
		return err
	}
	return a.show(settled, func(c *console) { c.line("%s %s", green("✓"), settled.Message) })
}
