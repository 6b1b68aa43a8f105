package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Answer is a person's answer to a decision.
type Answer struct {
	Decision int64
	// Choice is an option's number, from 1, or its effect.
	Choice string
	Remark string
}

// Decisions returns those that wait for an answer, oldest first.
func (s *Service) Decisions(ctx context.Context) ([]Decision, error) {
	return store.Read(ctx, s.DB, (*store.Tx).OpenQuestions)
}

// Decided is a decision with its answer.
type Decided struct {
	Decision
	// Already is true if the same person had given the same answer before, so that nothing has changed.
	Already bool `json:"already"`
}

// Decide records an answer and performs its effect, on all of the decision's tasks. That of a topic's decision is
// left to the topic's owner: see [TakeOutcome]. Any second answer is refused, but for the
// same person's repeat, with the same remark or none. Only an operator may.
func (s *Service) Decide(ctx context.Context, answer Answer) (Decided, error) {
	if err := cmp.Or(s.Caller.RequireOperator("answer a decision"), work.CheckText("remark", answer.Remark)); err != nil {
		return Decided{}, err
	}
	fillIn := func(tx *store.Tx) (Decided, error) { return answer.fillIn(tx, s.Caller.Name) }
	d, err := store.Read(ctx, s.DB, fillIn)
	if err != nil || d.Already {
		return d, err
	}
	if d.Run != "" && slices.Contains([]store.Effect{Approve, Reject, Accept}, Chosen(d.Decision).Effect) {
		return s.review(ctx, d.Decision, fillIn)
	}
	return store.Write(ctx, s.DB, func(tx *store.Tx) (d Decided, err error) {
		if d, err = fillIn(tx); err == nil && !d.Already { // more tasks may have joined it
			d.Decision, err = s.record(tx, d.Decision, s.Caller.Name)
		}
		return d, err
	})
}

// record stores the choice that a decision has been given, and performs it.
func (s *Service) record(tx *store.Tx, d Decision, by string) (Decision, error) {
	d, err := markAnswered(tx, d, by)
	if err != nil || d.Run == "" {
		return d, err
	}
	return d, s.perform(tx, d)
}

func markAnswered(tx *store.Tx, d Decision, by string) (Decision, error) {
	d.State, d.ChosenBy, d.ChosenAt = store.QuestionAnswered, by, tx.Now()
	if err := tx.SaveQuestion(d); err != nil {
		return d, err
	}
	return d, tx.AddEvent("decision.answered", d.Task, d.ChosenBy, d)
}

// fillIn returns the decision with a person's answer, which they may have given already.
func (a Answer) fillIn(tx *store.Tx, by string) (Decided, error) {
	d, err := tx.Question(a.Decision)
	if errors.Is(err, store.ErrNotFound) {
		return Decided{}, fault.NotFound.New("there is no decision %d", a.Decision).WithHint("See the open ones with `sluice decide`.")
	} else if err != nil {
		return Decided{}, err
	}
	choice, err := strconv.Atoi(a.Choice)
	if err != nil {
		choice = 1 + slices.IndexFunc(d.Options, func(o store.Option) bool { return strings.EqualFold(string(o.Effect), a.Choice) })
	}
	switch remark := strings.TrimSpace(a.Remark); {
	case choice < 1 || choice > len(d.Options):
		return Decided{}, fault.Invalid.New("decision %d has no option %q", d.ID, a.Choice).WithHint("Give a number from 1 to %d.", len(d.Options))
	case d.State == Open:
		d.Choice, d.Remark = choice, remark
		return Decided{Decision: d}, requireRemark(d)
	case d.State != store.QuestionAnswered:
		return Decided{}, fault.Conflict.New("decision %d is %s, and takes no answer", d.ID, d.State).
			WithHint("See the open ones with `sluice decide`, and %s.", whereabouts(d))
	case d.Choice != choice || remark != "" && remark != d.Remark || !work.SameName(d.ChosenBy, by):
		return Decided{}, answeredOtherwise(d)
	}
	return Decided{d, true}, nil
}

// answeredOtherwise refuses a second answer, and says what stands.
func answeredOtherwise(d Decision) error {
	remark, hint := "no remark", "See "+whereabouts(d)+"."
	if d.Remark != "" {
		remark = fmt.Sprintf("the remark %q", safetext.Abridge(safetext.Squeeze(d.Remark), 200))
	}
	if d.Run != "" {
		hint += " To tell its agents more, use `sluice run tell " + d.Run + " TEXT`."
	}
	return fault.Conflict.New("%s has already answered decision %d with option %d (%s) and %s, and that stands", d.ChosenBy, d.ID, d.Choice, Chosen(d).Label, remark).
		WithHint("%s", hint)
}

func whereabouts(d Decision) string {
	if d.Run == "" {
		return "where " + d.Topic.Name + " stands with `sluice status`"
	}
	return "where its run stands with `sluice run show " + d.Run + "`"
}

// Chosen returns the option of a decision that has an answer.
func Chosen(d Decision) store.Option { return d.Options[d.Choice-1] }

// review gives the reviews that an answer stands for. They run gates, so each has its own transaction,
// in which its task leaves the decision. That of the last task records the answer. If one fails, the
// decision stays open for the tasks that are left.
func (s *Service) review(ctx context.Context, d Decision, fillIn func(*store.Tx) (Decided, error)) (Decided, error) {
	answer := func(tx *store.Tx) error {
		now, err := fillIn(tx)
		if err == nil && !now.Already && len(now.Tasks) == 1 {
			_, err = markAnswered(tx, d, s.Caller.Name)
		}
		return err
	}
	var failure error
	for _, id := range d.Tasks {
		if err := s.reviewTask(ctx, d, id, answer); failure == nil {
			failure = err
		}
	}
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Decided, error) {
		now, err := fillIn(tx)
		switch {
		case err != nil || !now.Already && failure != nil:
			return now, cmp.Or(failure, err)
		case !now.Already: // there was nothing left to accept
			now.Decision, err = s.record(tx, now.Decision, s.Caller.Name)
			return now, err
		case failure != nil:
			return now, nil //nolint:nilerr // The same answer, given at the same time, has won.
		}
		return Decided{Decision: now.Decision}, s.perform(tx, now.Decision)
	})
}

// reviewTask passes over a task that has left the decision. It accepts the findings that the decision
// lists, and no others.
func (s *Service) reviewTask(ctx context.Context, d Decision, id string, then func(*store.Tx) error) error {
	var task work.Task
	var node store.Node
	var rulings []work.Ruling
	var holding []Decision
	err := s.DB.View(ctx, func(tx *store.Tx) error {
		var errs [4]error
		task, errs[0] = tx.Task(id)
		node, errs[1] = tx.Node(d.Run, id)
		rulings, errs[2] = work.LastRulings(tx, id)
		holding, errs[3] = tx.QuestionsHolding(id)
		return cmp.Or(errs[:]...)
	})
	if err != nil || !slices.ContainsFunc(holding, func(other Decision) bool { return other.ID == d.ID }) {
		return err
	}
	ref := work.Ref{ID: id, Revision: node.Revision}
	opinion := review.Opinion{Reviewer: s.Caller.Name, Verdict: string(abi.ReviewPass), Evidence: d.Remark, Then: then}
	switch Chosen(d).Effect {
	case Reject:
		opinion.Verdict = string(abi.ReviewFail)
	case Accept:
		consent := review.Consent{Reviewer: s.Caller.Name, Reason: d.Remark, Then: then}
		for _, finding := range work.Held(rulings) {
			if strings.Contains(d.Text, finding.Fingerprint) {
				consent.Fingerprints = append(consent.Fingerprints, finding.Fingerprint)
			}
		}
		if task.Status != work.InReview {
			return s.acceptRefused(ctx, ref, consent)
		}
		opinion.Evidence = work.WithAcceptances("", consent.Fingerprints, consent.Reason)
	}
	_, err = s.Review.Approve(ctx, ref, opinion)
	return err
}

func (s *Service) acceptRefused(ctx context.Context, ref work.Ref, consent review.Consent) error {
	if consent.Fingerprints == nil {
		return nil
	}
	if _, err := s.Review.Accept(ctx, ref, consent); !errors.Is(err, fault.GateRefused) { // the next turn is told of the rest
		return err
	}
	return nil
}

func (s *Service) perform(tx *store.Tx, d Decision) error {
	r, err := tx.Run(d.Run)
	if err != nil {
		return err
	}
	if d.Cause == RedBase && Chosen(d).Effect != Abort {
		return s.answerAboutBase(tx, r, d)
	}
	switch Chosen(d).Effect {
	case Abort:
		return SetStatus(tx, &r, Failed, d.ChosenBy, d.ChosenBy+" ended it at decision "+strconv.FormatInt(d.ID, 10))
	case Extend:
		return extend(tx, r, d)
	case Concede:
		return concede(tx, r, d)
	case Mend:
		if d.Cause == Unproved {
			return s.mend(tx, r, d)
		}
		_, err := s.AddTask(tx, r, "mend-"+r.ID, work.Spec{
			Title:     "Make branch " + r.Branch + " pass its gates",
			Objective: Excerpt(strings.TrimSpace(d.Text + "\n\n" + d.Remark)),
		})
		return err
	case Skip:
		return skip(tx, r, d.Tasks, d.ChosenBy)
	}
	if LacksAgent(d) {
		return liftHopeless(tx, r.ID)
	}
	for _, id := range d.Tasks {
		task, taskErr := tx.Task(id)
		node, err := tx.Node(d.Run, id)
		if err = cmp.Or(taskErr, err); err == nil && (len(d.Tasks) == 1 || task.Status != work.Cancelled) {
			err = Reopen(tx, node, d.ChosenBy)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func extend(tx *store.Tx, r Run, d Decision) error {
	rules, err := policy.Active(tx)
	if err != nil {
		return err
	}
	switch limits := rules.Policy.Factory; d.Cause {
	case TurnsSpent:
		r.MaxTurns += moreTurns(r, limits)
	case TimeSpent:
		r.Deadline = cmp.Or(r.EndedAt, tx.Now()).Add(moreTime(limits))
	default:
		r.Budget += Chosen(d).Amount
	}
	return tx.SaveRun(r)
}

// Reopen forgives a task, and unblocks it.
func Reopen(tx *store.Tx, node store.Node, actor string) error {
	task, err := tx.Task(node.Task)
	if err == nil && (task.Status == work.Blocked || task.Status == work.Cancelled) {
		err = work.Move(tx, &task, work.Ready, actor, "")
	}
	if err != nil {
		return err
	}
	node.State = store.NodeOpen
	return EndDeviation(tx, &node)
}

// skip cancels tasks and all on the board that needs them. For a task that
// integrates another, that is also what needs the other, whose change is then never merged. What
// needs any other task that is done is left alone.
func skip(tx *store.Tx, r Run, ids []string, actor string) error {
	seen := map[string]bool{"": true}
	for pending := slices.Clone(ids); len(pending) > 0; pending = pending[1:] {
		if seen[pending[0]] {
			continue
		}
		seen[pending[0]] = true
		task, err := tx.Task(pending[0])
		if err != nil {
			return err
		}
		node, err := tx.Node(r.ID, task.ID)
		if err != nil {
			return err
		}
		if task.Board != r.Board || task.Status == work.Done && (node.Integrator == "" || !seen[node.Integrator]) {
			continue
		}
		if task.Status != work.Done && task.Status != work.Cancelled {
			if err := work.Move(tx, &task, work.Cancelled, actor, "skipped in run "+r.ID); err != nil {
				return err
			}
		}
		dependents, err := tx.Dependents(task.ID)
		if err != nil {
			return err
		}
		pending = append(pending, node.Integrates)
		for _, dependent := range dependents {
			pending = append(pending, dependent.Task)
		}
	}
	return nil
}

// AddTask adds a task of the run's own to its board, under the id or, if that is
// taken, the id and a number.
func (s *Service) AddTask(tx *store.Tx, r Run, id string, spec work.Spec) (string, error) {
	const roomForNumber = 190
	id = strings.ToValidUTF8(id[:min(len(id), roomForNumber)], "")
	spec.ID = id
	for n := 2; ; n++ {
		if _, err := tx.Task(spec.ID); errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return "", err
		}
		spec.ID = id + "-" + strconv.Itoa(n)
	}
	_, _, err := s.Work.ForAgent(Actor(r.ID)).Revise(tx, []work.Draft{{Spec: spec}}, r.Board)
	return spec.ID, err
}
