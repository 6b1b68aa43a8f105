package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/work"
)

func (a *app) boardCommand() *cobra.Command {
	return a.group("board", "Group tasks into boards", a.boardCreate(), a.boardList(), a.boardStatus(),
		a.boardPublish("publish", "Let the public server show a board's tasks", true), a.boardPublish("unpublish", "Take a board off the public server", false))
}

func (a *app) boardPublish(verb, short string, published bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " ID", Short: short, Args: arguments("ID"), Example: "  sluice board " + verb + " roadmap", ValidArgsFunction: a.completeBoards(),
		RunE: a.withStore(func(ctx context.Context, local api.Local, args []string) error {
			board, err := local.Publish(ctx, args[0], published)
			return a.showResult(board, err, func(c *console) { c.line("%s Board %s is %sed.", green("✓"), bold(board.ID), verb) })
		}),
	}
}

func (a *app) boardCreate() *cobra.Command {
	return &cobra.Command{
		Use: "create ID [TITLE]", Short: "Make a board", Args: arguments("ID", "[TITLE]"),
		Example: `  sluice board create billing "Move billing to the new API"`,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			board, err := api.CreateBoard(ctx, client, api.BoardRequest{ID: args[0], Title: strings.Join(args[1:], "")})
			return a.showResult(board, err, func(c *console) { c.line("%s Created board %s.", green("✓"), bold(board.ID)) })
		}),
	}
}

func (a *app) boardList() *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the boards, with their tasks counted by status", Args: arguments(),
		Example: "  sluice board list",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			boards, err := api.Boards(ctx, client)
			return a.showResult(boards, err, func(c *console) { printBoards(c, boards...) })
		}),
	}
}

func (a *app) boardStatus() *cobra.Command {
	const shown = 10 // of each status
	return &cobra.Command{
		Use: "status [ID]", Short: "Show a board's progress and its open tasks", Args: arguments("[ID]"),
		Example: "  sluice board status\n  sluice board status billing", ValidArgsFunction: a.completeBoards(),
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			id := cmp.Or(joined(args), work.DefaultBoard)
			board, err := api.Board(ctx, client, api.BoardRequest{ID: id})
			if err != nil {
				return err
			}
			open, total := []work.Task{}, 0
			for _, status := range []work.Status{work.Blocked, work.InReview, work.InProgress, work.Ready, work.Backlog} {
				tasks, err := api.Tasks(ctx, client, work.Filter{Board: id, Status: status, Limit: shown})
				if err != nil {
					return err
				}
				open, total = append(open, tasks...), total+board.Counts[status]
			}
			return a.show(struct {
				work.Board
				Open []work.Task `json:"open_tasks"`
			}{board, open}, func(c *console) {
				printBoards(c, board)
				if len(open) > 0 {
					c.line("")
					printTasks(c, open)
					printRest(c, "", total-len(open))
				}
			})
		}),
	}
}

func printBoards(c *console, boards ...work.Board) {
	headings := []string{"BOARD"}
	for _, status := range work.Statuses() {
		headings = append(headings, strings.ToUpper(string(status)))
	}
	t := c.table(append(headings, "TITLE")...)
	for _, board := range boards {
		cells := []styled{bold(board.ID)}
		for _, status := range work.Statuses() {
			cells = append(cells, plain(strconv.Itoa(board.Counts[status])))
		}
		t.row(append(cells, plain(board.Title))...)
	}
	t.flush()
}
