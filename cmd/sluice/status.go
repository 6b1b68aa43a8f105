package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/sys/safetext"
)

// The status fits a screen of 80 by 24, with the prompt that follows it.
const screenWidth, screenHeight = 80, 23

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Show what has advanced, what runs, what needs you, and why capacity is idle", Args: arguments(),
		Long:    "It reads only the store, and looks back 24 hours. For operators.",
		Example: "  sluice status\n  sluice status --json",
	}
	all := cmd.Flags().Bool("all", false, "cut no list and no text to fit one screen")
	cmd.RunE = a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
		status, err := api.Status(ctx, client)
		return a.showResult(status, err, func(c *console) { printStatus(c, status, *all) })
	})
	return cmd
}

// section is one of the four answers. Each entry is some lines.
type section struct {
	title, none string
	entries     [][]styled
	// share is how many entries it is given in each round, and shown how many it has been given.
	share, shown int
	// unlisted counts those that even --all leaves out.
	unlisted int
}

func (s *section) height() int {
	height := 1
	for _, entry := range s.entries[:s.shown] {
		height += len(entry)
	}
	if s.shown < len(s.entries) {
		height++
	}
	return height + min(s.unlisted, 1)
}

func printStatus(c *console, status overview.Status, all bool) {
	// fit gives a text at most so many lines.
	fit := func(style func(string) styled, margin, text string, most int) (lines []styled) {
		if text = safetext.Line(text); all {
			return []styled{style(margin + text)}
		}
		const hang = "  "
		wrapped := strings.Split(ansi.Wrap(text, screenWidth-len(margin+hang), ""), "\n")
		if len(wrapped) > most {
			wrapped = append(wrapped[:most-1], ansi.Truncate(strings.Join(wrapped[most-1:], " "), screenWidth-len(margin+hang), "…"))
		}
		for i, line := range wrapped {
			lines = append(lines, style(margin+hang[:min(i, 1)*len(hang)]+line))
		}
		return lines
	}
	advanced, running := &section{title: "Advanced", none: "nothing in 24 hours", share: 1}, &section{title: "Running", none: "nothing", share: 1}
	needs, idle := &section{title: "Needs you", none: "nothing", share: 2, unlisted: status.Unlisted}, &section{title: "Idle", none: "no capacity", share: 1}
	for _, item := range status.Advanced {
		entry := fit(plain, "  ", item.Text, 1)
		for _, answer := range item.Answers {
			entry = append(entry, fit(dim, "    ", fmt.Sprintf("The conductor answered decision %d: %s. %s", answer.Decision, strings.TrimSuffix(answer.Option, "."), answer.Reason), 1)...)
		}
		advanced.entries = append(advanced.entries, entry)
	}
	for _, item := range status.Running {
		running.entries = append(running.entries, fit(plain, "  ", item.Text, 1))
	}
	for _, item := range status.NeedsYou {
		entry, next := fit(plain, "  ", item.Text, 2), cmp.Or(item.Next, item.URL)
		if item.Kind == "pull" { // it is reviewed on the forge
			next = cmp.Or(item.URL, next)
		}
		if next != "" {
			entry = append(entry, cyan("    "+next)) // whole, so that it can be copied
		}
		needs.entries = append(needs.entries, entry)
	}
	for _, reason := range status.Idle {
		text := reason.Reason
		if reason.Next != "" {
			text += " Next: " + reason.Next
		}
		idle.entries = append(idle.entries, fit(plain, "  ", text, 2))
	}
	height := screenHeight
	if all {
		height = math.MaxInt
	}
	var footer []styled
	if status.Search != nil {
		footer = fit(dim, "", status.Search.Text, 2)
	}
	if status.Chat != nil {
		footer = append(footer, fit(dim, "", status.Chat.Text, 1)...)
	}
	if status.Knowledge != nil {
		footer = append(footer, fit(dim, "", knowledgeLine(*status.Knowledge), 2)...)
	}
	shareOut(height-len(footer), needs, idle, running, advanced)
	for _, s := range []*section{advanced, running, needs, idle} {
		printSection(c, s)
	}
	for _, line := range footer {
		c.line("%s", line)
	}
}

// shareOut gives the sections entries in turn, while they fit.
func shareOut(height int, sections ...*section) {
	for _, s := range sections {
		height -= s.height()
	}
	for grew := true; grew; {
		grew = false
		for _, s := range sections {
			for range min(s.share, len(s.entries)-s.shown) {
				before := s.height()
				if s.shown++; s.height()-before > height {
					s.shown--
					break
				}
				height, grew = height-(s.height()-before), true
			}
		}
	}
}

func printSection(c *console, s *section) {
	if len(s.entries) == 0 {
		c.line("%s %s", bold(s.title+":"), dim(s.none))
		return
	}
	c.line("%s %s", bold(s.title), dim(fmt.Sprintf("(%d)", len(s.entries)+s.unlisted)))
	for _, entry := range s.entries[:s.shown] {
		for _, line := range entry {
			c.line("%s", line)
		}
	}
	if more := len(s.entries) - s.shown; more > 0 {
		c.line("  %s", dim(fmt.Sprintf("and %d more, with --all", more)))
	}
	if s.unlisted > 0 {
		c.line("  %s", dim(fmt.Sprintf("and %d more in review or blocked, with `sluice work list`", s.unlisted)))
	}
}
