package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// The limits of an answer.
const (
	maxWork, maxTasks, maxHolds  = 50, 1000, 200
	maxStateBytes, maxOrderBytes = 1 << 20, 1 << 20
	maxLineBytes                 = 200
)

// answer is a plugin's result, with what has been made of it outside a transaction.
type answer struct {
	abi.JobResult
	plugin plugin.Plugin
	// notes has those that have passed their gates, and refusals why others have not, both by their place in Work.
	notes    map[int]note.Draft
	refusals map[int]error
}

func (a *answer) blame(err error) error {
	return a.plugin.Failure(fmt.Errorf("job plugin %q has answered what cannot be done: %w", a.plugin.Name, err))
}

func (a *answer) check() error {
	a.Summary = headline(a.Summary)
	switch {
	case len(a.Work) > maxWork:
		return fmt.Errorf("there are %d pieces of work, and the limit is %d", len(a.Work), maxWork)
	case len(a.State) > maxStateBytes:
		return fmt.Errorf("its state has %d bytes, and the limit is %d", len(a.State), maxStateBytes)
	case !utf8.Valid(a.State):
		return errors.New("its state is not UTF-8")
	case a.Seen != "" && !git.IsID(a.Seen):
		return fmt.Errorf("%.80q is not the id of a commit", a.Seen)
	}
	for i, w := range a.Work {
		if err := a.checkWork(w); err != nil {
			return fmt.Errorf("work %d: %w", i+1, err)
		}
	}
	return nil
}

func (a *answer) checkWork(w abi.JobWork) error {
	kinds := slices.DeleteFunc([]bool{len(w.Tasks) > 0, w.Run != nil, w.Advice != nil, w.Note != nil}, func(has bool) bool { return !has })
	switch order, err := json.Marshal(w); {
	case err != nil:
		return err
	case len(kinds) != 1:
		return errors.New(`it must have exactly one of "tasks", "run", "advice" and "note"`)
	case len(order) > maxOrderBytes:
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(order), maxOrderBytes)
	case len(w.Key) > maxLineBytes:
		return fmt.Errorf("its key is longer than %d bytes", maxLineBytes)
	case w.Run != nil:
		return checkRun(*w.Run)
	case w.Advice != nil && strings.TrimSpace(w.Advice.Goal) == "":
		return errors.New("the advice has no goal")
	case w.Advice != nil && len(w.Advice.Inputs) > 0 && !slices.Contains(a.plugin.Grants, abi.InputsRead):
		return fmt.Errorf("the advice has inputs, and the plugin is not granted %s", abi.InputsRead)
	case w.Advice != nil:
		return work.CheckText("goal", w.Advice.Goal)
	case w.Note != nil && strings.EqualFold(strings.TrimSpace(w.Note.Kind), note.Distress):
		return errors.New("a job cannot report distress")
	}
	return checkTasks(w.Tasks)
}

func checkRun(r abi.JobRun) error {
	if (strings.TrimSpace(r.Goal) == "") == (len(r.Tasks) == 0) {
		return errors.New(`a run must have either a "goal" or "tasks"`)
	} else if len(r.Hold) > maxHolds {
		return fmt.Errorf("it holds %d patterns, and the limit is %d", len(r.Hold), maxHolds)
	}
	for _, pattern := range r.Hold {
		if err := abi.CheckPattern(pattern); err != nil {
			return err
		}
	}
	return cmp.Or(work.CheckText("goal", r.Goal), checkTasks(r.Tasks))
}

func checkTasks(tasks []abi.Draft) error {
	if len(tasks) > maxTasks {
		return fmt.Errorf("there are %d tasks, and the limit is %d", len(tasks), maxTasks)
	}
	for _, t := range tasks {
		if t.ID == "" {
			return fmt.Errorf("task %.80q has no id", t.Title)
		} else if t.Status != abi.DraftOpen && t.Status != abi.DraftBlocked { // nothing is done until the gates say so
			return fmt.Errorf("task %.80q has the status %.40q, and a job's tasks are open or blocked", t.ID, t.Status)
		}
	}
	return nil
}

// prepare puts the answer's notes before their gates, and rehearses the tasks of its runs, so that a
// mistake in them is the call's and not a later run's.
func (s *Service) prepare(ctx context.Context, name string, a *answer) error {
	a.notes, a.refusals = map[int]note.Draft{}, map[int]error{}
	for i, w := range a.Work {
		var err error
		switch {
		case w.Note != nil:
			a.notes[i], err = s.notesOf(name).Prepare(ctx, note.Report{Kind: w.Note.Kind, Text: w.Note.Text, Anchors: w.Note.Anchors})
			if isRefusal(err) {
				a.refusals[i], err = err, nil
			}
		case w.Run != nil && len(w.Run.Tasks) > 0:
			board := boardStem(name) + "-rehearsal"
			if _, err = s.tasksOf(name).DryImport(ctx, draftsOf(w.Run.Tasks, board+"/"), board); isRefusal(err) {
				err = a.blame(fmt.Errorf("work %d: %w", i+1, err))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isRefusal reports whether an error is in what was asked for, so that to try it again is of no use.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]fault.Code{fault.Invalid, fault.Usage, fault.TooLarge, fault.Cycle, fault.NotFound, fault.Exists, fault.GateRefused},
		func(code fault.Code) bool { return errors.Is(err, code) })
}

// accept returns the record of one piece of work. Tasks and notes are done with it, and the rest joins the backlog.
func (s *Service) accept(tx *store.Tx, name string, a answer, i int) (store.JobWork, error) {
	given := a.Work[i]
	order, err := json.Marshal(given)
	switch w := (store.JobWork{Key: given.Key}); {
	case given.Run != nil:
		w.Kind, w.Order, w.Title = store.JobRun, order, headline(cmp.Or(strings.TrimSpace(given.Run.Title), strings.TrimSpace(given.Run.Goal)))
		if w.Title == "" {
			w.Title = headline(given.Run.Tasks[0].Title)
		}
		w.Handover = store.Handover{Title: w.Title, Hold: given.Run.Hold, Only: filesOf(given.Run.Tasks)}
		return w, err
	case given.Advice != nil:
		w.Kind, w.Order, w.Title = store.JobAdvice, order, headline(given.Advice.Goal)
		return w, err
	case given.Note != nil:
		w.Kind, w.Title, w.EndedAt = store.JobNote, "A note", tx.Now() // its text may be what a gate has refused
		var added note.Note
		if err = a.refusals[i]; err == nil {
			added, err = s.notesOf(name).Put(tx, a.notes[i])
		}
		if w.Text = fmt.Sprint("added as note ", added.ID); isRefusal(err) {
			w.Failed, w.Text, err = true, fault.Redact(err), nil
		}
		return w, err
	default:
		w.Kind, w.Title, w.EndedAt = store.JobTasks, english.Plural(len(given.Tasks), "task", ""), tx.Now()
		if w.Text, err = s.addTasks(tx, name, given.Tasks); isRefusal(err) {
			err = a.blame(fmt.Errorf("work %d: %w", i+1, err))
		}
		return w, err
	}
}

// filesOf returns all the files that some tasks may change, or nil if one may change any.
func filesOf(tasks []abi.Draft) (patterns []string) {
	for _, t := range tasks {
		if len(t.AllowedFiles) == 0 {
			return nil
		}
		patterns = append(patterns, t.AllowedFiles...)
	}
	return patterns
}

// addTasks puts those whose ids are free on the default board, and says which.
func (s *Service) addTasks(tx *store.Tx, name string, tasks []abi.Draft) (string, error) {
	var fresh []work.Draft
	for _, draft := range draftsOf(tasks, "") {
		if _, err := tx.Task(draft.ID); errors.Is(err, store.ErrNotFound) {
			fresh = append(fresh, draft)
		} else if err != nil {
			return "", err
		}
	}
	if len(fresh) == 0 {
		return "there already", nil
	}
	if err := s.tasksOf(name).EnsureBoard(tx, work.DefaultBoard); err != nil {
		return "", err
	}
	added, _, err := s.tasksOf(name).Revise(tx, fresh, work.DefaultBoard)
	return headline("added " + strings.Join(added, ", ")), err
}

// draftsOf returns a plugin's tasks with a prefix before each id.
func draftsOf(tasks []abi.Draft, prefix string) []work.Draft {
	drafts := make([]work.Draft, len(tasks))
	for i, t := range tasks {
		drafts[i] = work.Proposed(t)
		drafts[i].ID, drafts[i].Place, drafts[i].Dependencies = prefix+t.ID, fmt.Sprint("task ", i+1), nil
		for _, id := range t.Dependencies {
			drafts[i].Dependencies = append(drafts[i].Dependencies, prefix+id)
		}
	}
	return drafts
}

// tasksOf and notesOf act as the job, which has no more authority than an agent.
func (s *Service) tasksOf(name string) *work.Service {
	return s.Queue.Work.ForAgent(store.JobTopic(name))
}

func (s *Service) notesOf(name string) *note.Service {
	notes := *s.Queue.Memory
	notes.Caller = work.Caller{Name: store.JobTopic(name)}
	return &notes
}

// Describe says what agents are to do in some work that has not begun, or else how it has ended.
func Describe(w store.JobWork) string {
	var order abi.JobWork
	_ = json.Unmarshal(w.Order, &order) // there is none once it has begun
	switch {
	case order.Advice != nil:
		return order.Advice.Goal
	case order.Run == nil:
		return w.Text
	}
	lines := []string{order.Run.Goal}
	for _, t := range order.Run.Tasks {
		lines = append(lines, "- "+t.Title, t.Objective)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// headline returns the first line of a text, fit for a list.
func headline(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return safetext.Abridge(safetext.Fold(safetext.Squeeze(first)), maxLineBytes)
}
