package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/review"
)

func (a *app) reportCommand() *cobra.Command {
	return a.group("report", "Give a run your plan, verdict, brief, facts or question, as its agent", a.reportPlan(), a.reportReview(), a.reportBrief(), a.reportFacts(), a.reportQuestion())
}

func (a *app) reportPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use: "plan FILE", Short: "Submit the whole graph of tasks", Args: arguments("FILE"),
		Long: `FILE, or - for stdin, holds {"tasks": [...]}, that array alone, or one task a line.
A task has the fields of work import. In the first two forms it may add estimate_usd
and estimate_minutes.
A plan that is refused changes nothing, and can be submitted again.`,
		Example: `  echo '{"tasks": [{"task_id": "api", "title": "Add the API"}]}' | sluice report plan -`,
	}
	revision := cmd.Flags().Int64("revision", 0, "refuse unless the run's plan is at revision `N` (default: as when this turn began)")
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		file, name, err := a.openInput(args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		plan, err := run.ReadPlan(name, file)
		if err != nil {
			return err
		}
		plan.Revision = cmp.Or(*revision, plan.Revision)
		planned, err := api.ReportPlan(ctx, client, api.Turn{Plan: plan})
		return a.showResult(planned, err, func(c *console) {
			c.line("%s The plan is at revision %d: %d added, %d edited, %d cancelled.",
				green("✓"), planned.Revision, len(planned.Added), len(planned.Edited), len(planned.Cancelled))
		})
	})
	return cmd
}

func (a *app) reportReview() *cobra.Command {
	cmd := &cobra.Command{
		Use: "review --verdict PASS|FAIL", Short: "Give your verdict on the change under review", Args: arguments(),
		Example: `  sluice report review --verdict FAIL --evidence "api/pay.go:40 ignores the error"
  sluice report review --verdict FAIL --met "Reads CSV: TestRead passes" --unmet "Writes CSV: there is no writer"`,
	}
	verdict := cmd.Flags().String("verdict", "", "the `VERDICT`: PASS or FAIL")
	evidence := cmd.Flags().String("evidence", "", "`TEXT` that says what you checked, or what to mend")
	met := cmd.Flags().StringArray("met", nil, "a point that is met, as `'POINT: EVIDENCE'` (repeatable)")
	unmet := cmd.Flags().StringArray("unmet", nil, "a point that is not, as `'POINT: EVIDENCE'`, which makes the verdict FAIL (repeatable)")
	var consent review.Consent
	cmd.Flags().StringArrayVar(&consent.Fingerprints, "accept", nil, "the `FINGERPRINT` of a finding that a person has asked for (repeatable)")
	cmd.Flags().StringVar(&consent.Reason, "reason", "", reasonUsage)
	required(cmd, "verdict")
	completeFlag(cmd, "verdict", choices("PASS", "FAIL"))
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
		var points []run.Point
		for i, given := range slices.Concat(*met, *unmet) {
			point, grounds, _ := strings.Cut(given, ": ")
			points = append(points, run.Point{Point: point, Met: i < len(*met), Evidence: grounds})
		}
		text, err := consent.Text(*evidence)
		if err != nil {
			return err
		}
		return a.showReceipt(api.ReportReview(ctx, client, api.Turn{Verdict: *verdict, Text: text, Points: points}))
	})
	return cmd
}

func (a *app) reportQuestion() *cobra.Command {
	cmd := &cobra.Command{
		Use: "question TEXT", Short: "Ask a person, who answers after your turn", Args: arguments("TEXT"),
		Long: `The next turn is given the answer that is chosen. An adviser's option can have another
effect: --label, --close or --child, each of which belongs to the --option before it.`,
		Example: `  sluice report question "Which API should this use?" --option v2 --option v1
  sluice report question "This is two changes. Split it?" \
    --option "Split it" --label agent-ready \
      --child "Store the orders" --body "Add the table." \
      --child "Export them" --body "Add GET /orders.csv." --after 1 \
    --option "Drop it" --close`,
	}
	offers := offerFlags(cmd.Flags())
	irreversible := cmd.Flags().Bool("irreversible", false, "it spends, deletes or acts outside the repository, so only a person may answer")
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
		return a.showReceipt(api.ReportQuestion(ctx, client, api.Turn{Text: args[0], Offers: *offers, Irreversible: *irreversible}))
	})
	return cmd
}

func (a *app) showReceipt(receipt run.Receipt, err error) error {
	return a.showResult(receipt, err, func(c *console) { c.line("%s Recorded. It takes effect when you end your turn.", green("✓")) })
}
