package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/importer"
)

func (a *app) workImport() *cobra.Command {
	var request importer.Request
	cmd := &cobra.Command{
		Use: "import FILE", Short: "Add many tasks, all or none", Args: arguments("FILE"),
		Long: `Read one task from each line of FILE, or of stdin for -:

  {"task_id":"ui","title":"Show orders","dependencies":["api"],"allowed_files":["web/**"]}

With --from, read another tracker's file, and report what is not carried over.
A task may depend on a later one. A cycle or a bad line refuses the whole file.`,
		Example: `  sluice work import tasks.jsonl --board billing
  sluice work import .beads/issues.jsonl --from beads --dry-run
  sluice work import .taskmaster/tasks/tasks.json --from taskmaster`,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			file, name, err := a.openInput(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			request.File, request.Name = file, name
			report, err := api.ImportFile(ctx, client, request)
			return a.showResult(report, err, func(c *console) { printImport(c, report) })
		}),
	}
	cmd.Flags().StringVar(&request.Board, "board", "", "put every task on `BOARD`, which is made if need be")
	cmd.Flags().StringVar(&request.From, "from", importer.OwnFormat, "the file's `FORMAT`: jsonl, beads, taskmaster or an importer that you added")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "check and report, but add nothing")
	completeFlag(cmd, "board", a.completeBoards())
	completeFlag(cmd, "from", a.completeFormats())
	return cmd
}

// printImport fits on a screen or two, however many tasks there are.
func printImport(c *console, report importer.Report) {
	const mostNotes, mostItems = 40, 3
	added := count(report.Tasks, "task")
	if report.Dependencies > 0 {
		added += " and " + count(report.Dependencies, "blocking edge")
	}
	if report.DryRun {
		c.line("Would import %s. Nothing was changed.", added)
	} else {
		c.line("%s Imported %s.", green("✓"), added)
	}
	if len(report.Notes) == 0 {
		return
	}
	c.line("\n%s", bold("Not carried over as it was (--json lists every item):"))
	for _, note := range report.Notes[:min(len(report.Notes), mostNotes)] {
		items := fmt.Sprintf("%.200s", joined(note.Items[:min(len(note.Items), mostItems)]))
		if len(note.Items) > mostItems {
			items += ", …"
		}
		c.line("%7d  %.200s %s", len(note.Items), note.Message, dim("("+items+")"))
	}
	if more := len(report.Notes) - mostNotes; more > 0 {
		c.line("         and %s", count(more, "more note"))
	}
}

func (a *app) workExport() *cobra.Command {
	var filter work.Filter
	cmd := &cobra.Command{
		Use: "export", Short: "Print tasks in the form that import reads", Args: arguments(),
		Long:    "Print one task on each line. Claims, reviews and history stay behind; `sluice backup` keeps those.",
		Example: "  sluice work export --board billing > billing.jsonl",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			tasks, err := api.Tasks(ctx, client, filter)
			if err != nil {
				return err
			}
			drafts := make([]work.Draft, len(tasks))
			for i, task := range tasks {
				drafts[i] = work.DraftOf(task)
			}
			return a.show(drafts, func(c *console) {
				buffered := bufio.NewWriter(c)
				defer buffered.Flush()
				lines := json.NewEncoder(buffered)
				lines.SetEscapeHTML(false)
				for _, draft := range drafts {
					_ = lines.Encode(draft) // the console keeps the failure
				}
			})
		}),
	}
	cmd.Flags().StringVar(&filter.Board, "board", "", "only the tasks of `BOARD`")
	completeFlag(cmd, "board", a.completeBoards())
	return cmd
}

func (a *app) completeFormats() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, client *api.Client, _ string) []cobra.Completion {
		formats, _ := api.ImportFormats(cmd.Context(), client)
		return formats
	})
}
