package factory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/host/factory/attempt"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// step is one pass over a run, in one transaction. It reads what is under way and
// what could start, never the whole graph.
type step struct {
	tx    *store.Tx
	work  *work.Service
	run   run.Run
	rules *policy.Applied

	// live are the attempts that have not ended, those just queued included.
	live []run.Attempt
	// crew is nil unless the run is pooled.
	crew      *run.Crew
	members   []member
	decisions []run.Decision
	// taken are the tasks that people hold.
	taken map[string]run.Takeover

	// preparing is true if the base must be checked or the target looked at, and held if no turn
	// may start for that, or for a red base.
	preparing, held bool
	// merge is the next task to merge, if any is done.
	merge *member
	// waits are what will end without the run's doing, such as a rate limit.
	waits []string
	// lasting counts those of them that will not end soon, and want is the run's place in line.
	lasting int
	want    store.Want
	// starved is true if a turn lacks money or time, which no lesser one may then take.
	starved bool
	// stalled is true if a turn cannot start until a person decides.
	stalled bool
	// finished is true if all that is left is to check the branch.
	finished bool
}

// member is a task that the run has taken up, and has yet to merge.
type member struct {
	store.Node
	task work.Task
}

// advance starts all that can start, and asks all that must be asked. It is busy if
// an errand is under way.
func advance(tx *store.Tx, tasks *work.Service, id string, busy bool) (s *step, err error) {
	s = &step{tx: tx, work: tasks}
	if s.run, err = tx.Run(id); err != nil || s.run.Status != run.Running {
		return s, err
	}
	if s.rules, err = policy.Active(tx); err != nil {
		return s, err
	}
	if why, err := run.Disowned(tx, s.run, s.rules.Policy); err != nil {
		return s, err
	} else if why != "" {
		return s, run.SetStatus(tx, &s.run, run.Stopped, run.Actor(id), why)
	}
	if s.live, err = tx.LiveAttempts(id); err != nil {
		return s, err
	}
	if s.run.Pooled {
		if s.crew, err = run.CrewOf(tx); err != nil {
			return s, err
		}
		if len(s.live) == 0 && s.crew.Room() == 0 {
			s.waits = append(s.waits, "no worker is free")
		}
	}
	if err := s.heedPeople(busy); err != nil {
		return s, err
	}
	// Work that is further on comes first, so that money and slots go to review.
	phases := []func() error{s.gather, s.readDecisions, s.findFooting, s.planFirst, s.pauseAtPlan, s.startReviews, s.handleDeviations, s.startTasks}
	if run.Advises(s.run) {
		phases = []func() error{s.advise}
	}
	for _, phase := range phases {
		if err := phase(); err != nil || s.run.Status != run.Running {
			return s, err
		}
		if s.held {
			break
		}
	}
	if len(s.live) == 0 && !s.preparing && s.merge == nil && !busy && len(s.waits) == 0 {
		if err := s.conclude(); err != nil || s.run.Status != run.Running {
			return s, err
		}
	}
	idle := len(s.live) == 0 && !s.preparing && s.merge == nil && !busy
	if err := run.Wait(tx, &s.run, s.want, idle, idle && s.lasting > 0 && s.lasting == len(s.waits)); err != nil {
		return s, err
	}
	if note := cmp.Or(s.waits...); note != s.run.Note {
		s.run.Note = note
		return s, tx.SaveRun(s.run)
	}
	return s, nil
}

// gather finds the members, closes those that need no more merging, and forgives
// those that someone has dealt with by hand.
func (s *step) gather() error {
	if err := s.tx.AdoptSubmitted(s.run); err != nil {
		return err
	}
	nodes, err := s.tx.OpenNodes(s.run.ID)
	if err != nil {
		return err
	}
	for _, node := range nodes {
		task, err := s.tx.Task(node.Task)
		if err != nil {
			return err
		}
		m := member{node, task}
		if task.Status == work.Cancelled {
			err = closeNode(s.tx, m.Node, store.NodeDropped)
		} else if m.Deviation != "" && m.Revision != task.Revision {
			err = s.forgive(&m)
		}
		if err != nil {
			return err
		}
		s.members = append(s.members, m)
	}
	if slices.ContainsFunc(s.members, func(m member) bool { return m.task.Status == work.Cancelled }) {
		s.members = nil
		return s.gather() // dropping a task drops what it was to integrate
	}
	for i, m := range s.members {
		if m.task.Status == work.Done && m.Integrator == "" && !s.mustYield(m.Task) && !s.busyWith(m.Task) && (s.merge == nil || m.task.UpdatedAt < s.merge.task.UpdatedAt) {
			s.merge = &s.members[i]
		}
	}
	return nil
}

// forgive goes on with a task as after an answer. It stays blocked only if someone else has blocked it.
func (s *step) forgive(m *member) error {
	if m.task.Status == work.Blocked && m.task.Note == m.Reason {
		if err := work.Move(s.tx, &m.task, work.Ready, run.Actor(s.run.ID), ""); err != nil {
			return err
		}
	}
	return run.EndDeviation(s.tx, &m.Node)
}

// closeNode gives a node its last state, and so too the tasks that it integrates.
func closeNode(tx *store.Tx, node store.Node, state store.NodeState) error {
	node.State = state
	if err := run.EndDeviation(tx, &node); err != nil || node.Integrates == "" {
		return err
	}
	original, err := tx.Node(node.Run, node.Integrates)
	if err != nil {
		return err
	}
	return closeNode(tx, original, state)
}

func (s *step) readDecisions() (err error) {
	if s.decisions, err = s.tx.Questions(s.run.ID); err != nil {
		return err
	}
	if i := slices.IndexFunc(s.decisions, func(d run.Decision) bool { return d.State == store.QuestionExpired }); i >= 0 {
		return expire(s.tx, &s.run, s.decisions[i])
	}
	return nil
}

func (s *step) busyWith(task string) bool {
	return slices.ContainsFunc(s.live, func(a run.Attempt) bool { return a.Task == task })
}

// slots returns how many more agents may work, as far as the run's own turns go.
func (s *step) slots() int {
	free := s.rules.Policy.Factory.MaxParallel
	for _, a := range s.live {
		if a.State != store.AttemptJudging {
			free--
		}
	}
	return free
}

// start queues a turn if there is a slot, an agent and money for it.
func (s *step) start(job run.Job) error {
	if s.slots() <= 0 { // a review stands in line all the same, or another run would take the next slot
		if shares, err := run.Shares(s.tx, s.run); err != nil || !shares || job.Role != abi.RoleReview {
			return err
		}
	}
	if len(job.Pool) == 0 {
		return missingPool(job.Role)
	}
	job.Crew = s.crew
	a, err := run.Reserve(s.tx, &s.run, s.rules, job)
	if shortage, short := errors.AsType[*run.Shortage](err); short {
		s.starved = s.starved || !shortage.Quota
		if shortage.Cause == "" {
			s.await(shortage)
			return nil
		}
		if s.stalled = true; shortage.Agent != "" {
			return s.askForAgent(job, shortage)
		}
		return s.ask(run.Question{Cause: shortage.Cause, Reason: shortage.Reason, Needed: shortage.Needed})
	} else if err != nil {
		return err
	}
	s.live = append(s.live, a)
	if job.Role != abi.RoleImplement {
		return nil
	}
	node, err := s.tx.Node(a.Run, a.Task)
	if err != nil {
		return err
	}
	node.State = store.NodeOpen
	// A task that cannot be claimed fails in its attempt, where that is counted.
	_, _ = s.work.Assign(s.tx, a.Task, run.Owner(a), attempt.ClaimTTL)
	return s.tx.SaveNode(node)
}

// await notes a shortage that needs no person. The run stands in line with its best turn, and with
// all its reviews.
func (s *step) await(shortage *run.Shortage) {
	if s.waits = append(s.waits, shortage.Reason); shortage.Lasts(s.tx.Now()) {
		s.lasting++
	}
	if s.want.Turns == 0 {
		s.want = shortage.Want
	} else if shortage.Want.Rank == store.RankReview && shortage.Want.Funded == s.want.Funded {
		s.want.Turns += shortage.Want.Turns
	}
}

// asked reports whether a decision about a task, or for "" the run, is open.
func (s *step) asked(task string) bool {
	return slices.ContainsFunc(s.decisions, func(d run.Decision) bool {
		return d.State == store.QuestionOpen && (d.Task == task || slices.Contains(d.Tasks, task))
	})
}

func (s *step) ask(q run.Question) error {
	if run.Advises(s.run) {
		return s.giveUp(q.Reason)
	}
	if s.asked(q.Task) {
		return nil
	}
	if _, err := run.Ask(s.tx, s.run, s.rules.Policy.Factory, q); err != nil {
		return err
	}
	return s.readDecisions()
}

// conclude decides what becomes of a run in which nothing is under way.
func (s *step) conclude() error {
	if run.Advises(s.run) {
		return nil
	}
	if t, found := s.firstTaken(); found && !s.anyOpen() {
		return s.pause(t.Holder + " holds task " + t.Task)
	}
	if s.held {
		return s.escalate()
	}
	for _, status := range []work.Status{work.InProgress, work.Blocked, work.InReview, work.Backlog, work.Ready} {
		task, found, err := s.firstTask(status)
		switch {
		case err != nil:
			return err
		case !found:
			continue
		case status == work.InProgress:
			s.waits = append(s.waits, fmt.Sprintf("%s holds task %s", task.Owner, task.ID))
			return nil
		case !s.anyOpen():
			if err := s.askAboutStuck(task); err != nil {
				return err
			}
		}
		return s.escalate()
	}
	refused := func(d run.Decision) bool {
		return d.State == store.QuestionOpen && d.Task == "" && slices.Contains([]store.Cause{run.BranchRefused, run.Unproved, run.NoVerdict}, d.Cause)
	}
	if s.unplanned() || slices.ContainsFunc(s.decisions, refused) {
		return s.escalate()
	}
	return s.startJudge()
}

func (s *step) firstTask(status work.Status) (_ work.Task, found bool, _ error) {
	for task, err := range s.tx.Tasks(work.Filter{Board: s.run.Board, Status: status, Limit: 1}) {
		return task, true, err
	}
	return work.Task{}, false, nil
}

func (s *step) anyOpen() bool {
	return slices.ContainsFunc(s.decisions, func(d run.Decision) bool { return d.State == store.QuestionOpen })
}

func (s *step) escalate() error {
	return run.SetStatus(s.tx, &s.run, run.Escalated, run.Actor(s.run.ID), "only decisions remain")
}
