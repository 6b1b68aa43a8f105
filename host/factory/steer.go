package factory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// pauseAtPlan keeps a run from going past its plan, if a person is to read that first.
func (s *step) pauseAtPlan() error {
	if !s.run.PlanOnly || s.unplanned() || len(s.live) > 0 {
		return nil
	}
	return s.pause("its plan waits to be read")
}

func (s *step) pause(note string) error {
	return run.SetStatus(s.tx, &s.run, run.Paused, run.Actor(s.run.ID), note)
}

// firstTaken returns a task that the run still needs, and that a person holds.
func (s *step) firstTaken() (_ run.Takeover, found bool) {
	for _, m := range s.members {
		if t, taken := s.taken[m.Task]; taken {
			return t, true
		}
	}
	return run.Takeover{}, false
}

// heedPeople notes the tasks that they hold, and sends back the work that their messages have come
// too late for. What an errand may be merging or checking is sent back after that.
func (s *step) heedPeople(busy bool) (err error) {
	if s.taken, err = s.tx.Takeovers(s.run.ID); err != nil {
		return err
	}
	waiting, err := s.tx.WaitingMessages(s.run.ID)
	if err == nil && !busy {
		err = s.addressLate(waiting)
	}
	if err != nil {
		return err
	}
	for _, m := range waiting {
		implements := func(a run.Attempt) bool { return a.Task == m.Task && a.Role == string(abi.RoleImplement) }
		if m.Task == "" || slices.ContainsFunc(s.live, implements) {
			continue
		}
		task, err := s.tx.Task(m.Task)
		if err == nil && (task.Status == work.InReview || task.Status == work.Done && !busy) {
			_, err = run.SendBack(s.tx, s.run.ID, task, m.Author, fmt.Sprintf("message %d sends it back", m.ID))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addressLate gives a task to the messages for the whole run that no turn is left to read. That is the
// run's only task, or else a new one.
func (s *step) addressLate(waiting []run.Message) error {
	var late []*run.Message
	var texts []string
	for i, m := range waiting {
		if m.Task != "" {
			continue
		}
		if m.Report { // a task's own text would count as a request
			m.Text = "Mend what the report among the messages finds."
		}
		late, texts = append(late, &waiting[i]), append(texts, m.Text)
	}
	if len(late) == 0 || s.unplanned() {
		return nil
	}
	done, allMerged, err := s.doneTasks()
	if err != nil || !allMerged {
		return err
	}
	task := fmt.Sprintf("%s-message-%d", s.run.ID, late[0].ID)
	if len(done) == 1 {
		task = done[0]
	} else {
		title, _, _ := strings.Cut(texts[0], "\n")
		spec := work.Spec{ID: task, Title: safetext.Abridge(safetext.Squeeze(title), 72), Objective: run.Excerpt(strings.Join(texts, "\n\n"))}
		if _, _, err := s.work.Revise(s.tx, []work.Draft{{Spec: spec}}, s.run.Board); err != nil {
			return err
		}
	}
	for _, m := range late {
		m.Task = task
		if err := s.tx.AddressMessage(m.ID, task); err != nil {
			return err
		}
	}
	return nil
}

// doneTasks returns those of a run that has no task left to implement or to merge, but for integrations.
func (s *step) doneTasks() (done []string, allMerged bool, _ error) {
	for _, status := range []work.Status{work.InProgress, work.Blocked, work.InReview, work.Backlog, work.Ready} {
		if _, found, err := s.firstTask(status); err != nil || found {
			return nil, false, err
		}
	}
	open, err := s.tx.OpenNodes(s.run.ID)
	if err != nil || len(open) > 0 {
		return nil, false, err
	}
	for task, err := range s.tx.Tasks(work.Filter{Board: s.run.Board, Status: work.Done}) {
		var node store.Node
		if err == nil {
			node, err = s.tx.Node(s.run.ID, task.ID)
		}
		if err != nil {
			return nil, false, err
		}
		if node.Integrates == "" {
			done = append(done, task.ID)
		}
	}
	return done, true, nil
}
