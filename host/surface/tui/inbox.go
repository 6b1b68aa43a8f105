package tui

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
)

// maxLines of a question or a note are shown, so that what follows stays on the screen.
const maxLines = 5

// inboxScreen lists what needs a person, and the runs in flight.
type inboxScreen struct {
	*ui
	list
	shown   overview.Inbox
	waiting int
	// subjects are by their rows' keys.
	subjects map[string]subject
}

func (s *inboxScreen) reload() job {
	return func(ctx context.Context) (update, error) {
		inbox, err := s.local.Overview().Inbox(ctx)
		if err != nil {
			return nil, err
		}
		waiting, err := s.local.Overview().Waiting(ctx)
		rows, subjects := inboxRows(inbox)
		return func() {
			s.shown, s.waiting, s.subjects = inbox, waiting, subjects
			s.set(rows)
		}, err
	}
}

// decisionKey has a space, as does the key of every row that is not a task's.
func decisionKey(d run.Decision) string { return fmt.Sprint("decision ", d.ID) }

func inboxRows(inbox overview.Inbox) (rows []row, subjects map[string]subject) {
	subjects = map[string]subject{}
	add := func(r row, about subject) { rows, subjects[r.key] = append(rows, r), about }
	section := func(title string, size int) {
		if size > 0 {
			rows = append(rows, heading(say(bold, title).and(dim, fmt.Sprint(" ", size))))
		}
	}
	section("Decisions", len(inbox.Decisions))
	for _, d := range inbox.Decisions {
		add(decisionRow(d), subject{decision: d, task: d.Task})
	}
	// The rest have sections of their own.
	needs := slices.DeleteFunc(slices.Clone(inbox.NeedsYou), func(item overview.Item) bool {
		return slices.Contains([]overview.Kind{"decision", "distress", "review", "blocked"}, item.Kind)
	})
	section("Needs you", len(needs))
	for _, item := range needs {
		lines := append([]line{line{}.column(yellow, words(item.Kind), 8).and(plain, item.Text)}, paragraph("         ", dim, item.Next)...)
		key := fmt.Sprintln(item.Kind, item.Run, item.Task, item.Issue, item.Pull, item.Decision, item.Draft)
		add(row{key: key, lines: lines, wraps: true}, subject{task: item.Task, run: item.Run, resumes: item.Resumable})
	}
	section("Distress", len(inbox.Distress))
	for _, n := range inbox.Distress {
		lines := paragraph("", plain, safetext.Excerpt(n.Text, 400))
		lines = append([]line{say(bold, n.Author).and(dim, "  a to acknowledge")}, lines[:min(len(lines), maxLines)]...)
		add(row{key: fmt.Sprint("distress ", n.ID), lines: lines, wraps: true}, subject{distress: n.ID})
	}
	section("Reviews waiting", inbox.Counts[work.InReview])
	for _, report := range inbox.Reviews {
		add(taskRow(report.Task, strings.Join(report.Authors, ", ")), subject{task: report.ID})
	}
	if len(inbox.Blocked) > 0 {
		section("Blocked", inbox.Counts[work.Blocked])
	}
	for _, task := range inbox.Blocked {
		add(taskRow(task, task.Note), subject{task: task.ID})
	}
	if rows == nil {
		rows = append(rows, heading(say(plain, "Nothing needs you.")))
	}
	section("Runs in flight", len(inbox.Runs))
	for _, f := range inbox.Runs {
		gauges := fmt.Sprintf("%d of %d tasks · %s of %s · %d of %d slots", f.Counts[work.Done], f.Counts.Total(), f.Cost, f.Budget, len(f.Live), f.Slots)
		summary := line{}.column(bold, f.ID, 9).column(tone(f.Status), string(f.Status), 10).and(plain, gauges)
		about := subject{run: f.ID, resumes: f.Status == run.Stopped || f.Status == run.Running && !f.Attended, stoppable: f.Status != run.Stopped}
		add(row{key: "run " + f.ID, lines: append([]line{summary}, paragraph("", dim, f.Idle)...), wraps: true}, about)
	}
	for i, reason := range inbox.Idle {
		rows = append(rows, heading(say(bold, "Idle")), row{key: fmt.Sprint("idle ", i), lines: []line{say(dim, reason)}, wraps: true})
	}
	return rows, subjects
}

func decisionRow(d run.Decision) row {
	const maxRunes = 400
	if d.Run == "" {
		d.Text = "About " + d.Topic.Name + ": " + d.Text
	}
	lines := paragraph("", plain, fmt.Sprintf("%.*s", maxRunes, d.Text))
	if len(lines) > maxLines || len([]rune(d.Text)) > maxRunes {
		lines = append(lines[:min(len(lines), maxLines)], say(dim, "… `sluice decide` shows the whole question"))
	}
	for i, option := range d.Options {
		lines = append(lines, say(cyan, fmt.Sprintf("  %d ", i+1)).and(plain, option.Label))
		lines = append(lines, paragraph("    ", dim, run.Consequence(option))...)
	}
	return row{key: decisionKey(d), lines: lines, wraps: true}
}

func (s *inboxScreen) heading() line { return s.tabs(s.waiting) }

// subject is what a row is about.
type subject struct {
	decision           run.Decision
	task, run          string
	distress           int64
	resumes, stoppable bool
}

func (s *inboxScreen) keys() string {
	keys, about := []string{"j/k move"}, s.subjects[s.current()]
	for _, key := range []struct {
		help    string
		offered bool
	}{
		{fmt.Sprintf("1-%d answer", len(about.decision.Options)), about.decision.ID != 0}, {"enter open", about.task != ""},
		{"a acknowledge", about.distress != 0}, {"r resume", about.resumes}, {"x stop", about.stoppable},
	} {
		if key.offered {
			keys = append(keys, key.help)
		}
	}
	return strings.Join(append(keys, "tab board"), " · ")
}

func (s *inboxScreen) press(key string) {
	about := s.subjects[s.current()]
	switch choice, _ := strconv.Atoi(key); {
	case key == "tab":
		s.show(s.board)
	case key == "enter":
		s.openTask(about.task, s)
	case key == "a" && about.distress != 0:
		s.acknowledge(about.distress)
	case key == "r" && about.resumes:
		s.resume(about.run)
	case key == "x" && about.stoppable:
		s.stop(about.run)
	case choice >= 1 && choice <= len(about.decision.Options):
		s.answer(about.decision, choice)
	default:
		s.move(key)
	}
}
