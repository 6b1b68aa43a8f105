package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/host/work/spec"
)

// onChange gives cmd an action that needs the store and names a change.
func (a *app) onChange(cmd *cobra.Command, run func(ctx context.Context, local api.Local, validator, change string) error) *cobra.Command {
	cmd.Args = arguments("CHANGE")
	validator := cmd.Flags().String("validator", "", "read the change with the added validator `NAME`")
	cmd.RunE = a.withStore(func(ctx context.Context, local api.Local, args []string) error {
		return run(ctx, local, *validator, strings.TrimSuffix(args[0], "/")) // as a shell completes a folder's name
	})
	return cmd
}

func (a *app) openspecImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import CHANGE", Short: "Make a board of a change's tasks, or update it",
		Long: `Make a task of each checkbox in the change's tasks.md. A group waits for the group
before it, and the tasks of a group run in order, unless a note says otherwise:

  - [ ] 2.1 Add the form (depends: 1.2) (files: web/login) (requirements: Sign in)

Importing again updates text and adds tasks. It changes no status without --replan.`,
		Example: "  sluice openspec import add-login",
	}
	board := cmd.Flags().String("board", "", "put new tasks on `BOARD` (default: the last one, or the change's name)")
	replan := cmd.Flags().Bool("replan", false, "let a new order move tasks between ready and backlog, and cancel unclaimed tasks that are gone")
	return a.onChange(cmd, func(ctx context.Context, local api.Local, validator, change string) error {
		result, err := local.ImportChange(ctx, validator, spec.ImportRequest{Change: change, Board: *board, Replan: *replan})
		return a.showResult(result, err, func(c *console) {
			c.line("%s Board %s has %s of %s: %d added, %d updated.",
				green("✓"), bold(result.Board), count(len(result.Tasks), "task"), change, len(result.Added), len(result.Updated))
			printTasks(c, result.Tasks)
			a.warn(append(result.Warnings, leftBehind(result, *replan)...))
		})
	})
}

// leftBehind tells where the board still differs from the file.
func leftBehind(result work.Synced, replanned bool) (warnings []string) {
	gone, held := "--replan cancels those that are not under way", "--replan moves those that are not under way"
	if replanned {
		gone, held = "those that were not under way are cancelled", "import again when they are no longer under way"
	}
	if len(result.Removed) > 0 {
		warnings = append(warnings, "no longer in the file: "+joined(result.Removed)+"; "+gone)
	}
	if len(result.Held) > 0 {
		warnings = append(warnings, "kept their dependencies, so as to keep their status: "+joined(result.Held)+"; "+held)
	}
	return warnings
}

func (a *app) openspecTickCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "tick CHANGE", Short: "Tick a change's finished tasks in its tasks.md",
		Long:    "Put an x in the box of each imported task that is done. No other byte changes.",
		Example: "  sluice openspec tick add-login --dry-run",
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "say what would be ticked, and write nothing")
	return a.onChange(cmd, func(ctx context.Context, local api.Local, validator, change string) error {
		result, err := local.TickChange(ctx, validator, change, *dryRun)
		return a.showResult(result, err, func(c *console) {
			switch {
			case len(result.Tasks) == 0:
				c.line("Nothing to tick.")
			case *dryRun:
				c.line("Would tick %s in %s.", joined(result.Tasks), joined(result.Files))
			default:
				c.line("%s Ticked %s in %s.", green("✓"), joined(result.Tasks), joined(result.Files))
			}
			a.warn(result.Warnings)
		})
	})
}
