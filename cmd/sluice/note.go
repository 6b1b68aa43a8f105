package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/entity"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/safetext"
)

func (a *app) noteCommand() *cobra.Command {
	return a.group("note", "Keep what was learnt, for whoever comes next", a.noteAdd(), a.noteSearch(), a.noteList(), a.noteShow(), a.noteExtract(), a.noteEntities(), a.noteEmbed(),
		a.noteMark("dispute", note.Disputed, "Flag a note as wrong; it is never deleted", ` --reason "Fixed in 2.3"`),
		a.noteMark("verify", note.Verified, "Say that someone else's note is true", ""),
		a.noteMark("acknowledge", note.Acknowledged, "Take an agent's distress out of the inbox", ""))
}

func (a *app) noteAdd() *cobra.Command {
	var report note.Report
	cmd := &cobra.Command{
		Use: "add TEXT", Short: "Record a discovery, a bug, a decision or distress", Args: arguments("TEXT"),
		Long: "Record a note, which cannot be changed afterwards. With - for TEXT, read it from stdin.",
		Example: `  sluice note add "Open retries forever on a full disk" --kind bug --anchor store/db.go:Open
  sluice note add - --kind decision --supersedes 7 < adr.md`,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) (err error) {
			if report.Text = args[0]; args[0] == "-" {
				if report.Text, err = note.ReadText(a.stdin()); err != nil {
					return err
				}
			}
			for i, anchor := range report.Anchors {
				if !strings.HasPrefix(anchor, "task:") && !entity.IsAnchor(anchor) {
					report.Anchors[i] = a.fromRoot(client, anchor)[0]
				}
			}
			entry, err := api.AddNote(ctx, client, report)
			return a.showResult(entry, err, func(c *console) { c.line("%s Added note %d.", green("✓"), entry.ID) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&report.Kind, "kind", note.Discovery, "the `KIND`: discovery, bug, decision, or distress for the inbox")
	flags.StringArrayVar(&report.Anchors, "anchor", nil, "tie it to a `PLACE`: PATH, PATH:SYMBOL, task:ID or an entity such as service:NAME (repeatable)")
	flags.StringVar(&report.Scope, "scope", "repository", "recall it only in this `SCOPE`: repository, board:ID or task:ID")
	flags.StringVar(&report.Confidence, "confidence", "medium", "how sure you are, as a `LEVEL`: low, medium or high")
	flags.StringVar(&report.ValidFrom, "valid-from", "", "it holds from this `TIME`: a date, an instant, or a time from now")
	flags.StringVar(&report.ValidUntil, "valid-until", "", "it holds until this `TIME`")
	flags.Int64Var(&report.Supersedes, "supersedes", 0, "it takes the place of the note with this `ID`")
	return cmd
}

const entityUsage = "only notes on this `ENTITY`, such as service:billing, or on its files"

func (a *app) noteSearch() *cobra.Command {
	var query note.Query
	cmd := &cobra.Command{
		Use: "search QUERY...", Short: "Find the notes that are about something, the best first", Args: cobra.MinimumNArgs(1),
		Example: "  sluice note search flaky upload test\n  sluice note search parseHeader --kind bug",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			query.Text = strings.Join(args, " ")
			found, err := api.SearchNotes(ctx, client, query)
			if err := a.showNotes(found.Notes, err); err != nil || found.Method.By == "" {
				return err
			}
			a.err.line("%s", dim(found.Method.String()))
			return nil
		}),
	}
	cmd.Flags().StringVar(&query.Kind, "kind", "", "only notes of this `KIND`")
	cmd.Flags().StringVar(&query.Entity, "entity", "", entityUsage)
	cmd.Flags().BoolVar(&query.All, "all", false, "also those that are superseded, or outside their time")
	cmd.Flags().IntVar(&query.Limit, "limit", 10, "show at most `N`")
	return cmd
}

func (a *app) noteList() *cobra.Command {
	var wanted note.Listing
	cmd := &cobra.Command{
		Use: "list", Short: "List the last notes, of any kind and state", Args: arguments(), Example: "  sluice note list",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			return a.showNotes(api.LatestNotes(ctx, client, wanted))
		}),
	}
	cmd.Flags().IntVar(&wanted.Limit, "limit", 20, "show at most `N`")
	cmd.Flags().StringVar(&wanted.Entity, "entity", "", entityUsage)
	cmd.Flags().StringVar(&wanted.After, "after", "", "go on from the note with this `ID` to older ones")
	return cmd
}

func (a *app) showNotes(notes []note.Note, err error) error {
	return a.showResult(notes, err, func(c *console) {
		if len(notes) == 0 {
			c.line("No notes.")
		}
		for _, n := range notes {
			printNoteHeading(c, n)
			c.block("  ", safetext.Excerpt(n.Text, 400))
		}
	})
}

func printNoteHeading(c *console, n note.Note) {
	style := yellow
	if states := n.States(); len(states) == 1 && n.Verification != note.Disputed {
		style = dim
	}
	c.line("%s %s, by %s  %s  %s", bold(fmt.Sprint("#", n.ID)), n.Kind, n.Author, style(joined(n.States())), cyan(joined(n.Places())))
}

func (a *app) noteShow() *cobra.Command {
	return &cobra.Command{
		Use: "show ID", Short: "Show a note whole, with where it came from", Args: arguments("ID"), Example: "  sluice note show 7",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			id, err := note.ParseID(args[0])
			if err != nil {
				return err
			}
			n, err := api.Note(ctx, client, id)
			return a.showResult(n, err, func(c *console) { printNote(c, n) })
		}),
	}
}

func printNote(c *console, n note.Note) {
	printNoteHeading(c, n)
	c.block("  ", n.Text)
	t := c.table()
	t.field("Scope", n.Scope)
	t.field("Confidence", n.Confidence)
	t.field("Not in the manifest", joined(n.Gone))
	t.field("Added", n.CreatedAt.String())
	t.field("Commit", n.Commit)
	t.field("Session", unlessZero(n.Session))
	t.field("Valid from", unlessZero(n.ValidFrom))
	t.field("Valid until", unlessZero(n.ValidUntil))
	t.field("Supersedes", unlessZero(n.Supersedes))
	for _, mark := range n.Marks {
		t.field("Marked", strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", mark.Verdict, mark.By, mark.Reason), ": "))
	}
	t.flush()
	if len(n.Evidence) > 0 {
		printHeading(c, "Evidence")
	}
	for _, e := range n.Evidence {
		c.line("%s  %s", note.Cite(e), dim(fmt.Sprintf("input %.12s, drawn by %s in run %s", e.Input, e.DrawnBy, e.DrawnIn)))
		c.block("  > ", e.Quote)
	}
}

func unlessZero[N ~int64](n N) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func (a *app) noteMark(verb, verdict, short, exampleFlags string) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use: verb + " ID", Short: short, Args: arguments("ID"), Example: "  sluice note " + verb + " 7" + exampleFlags,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			id, err := note.ParseID(args[0])
			if err != nil {
				return err
			}
			n, err := api.MarkNote(ctx, client, api.Mark{ID: id, Verdict: verdict, Reason: reason})
			return a.showResult(n, err, func(c *console) { printResult(c, n.Message, n.Already) })
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, as `TEXT` that is kept with the note")
	return cmd
}
