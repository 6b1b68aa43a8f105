package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Each calls visit with every task that matches, oldest first, all from one
// snapshot.
func (s *Service) Each(ctx context.Context, filter Filter, visit func(Task) error) error {
	return s.db.View(ctx, func(tx *store.Tx) error {
		if err := CheckFilter(tx, filter); err != nil {
			return err
		}
		for task, err := range tx.Tasks(filter) {
			if err == nil {
				err = visit(task)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

const maxSearchBytes = 200

// CheckSearch refuses words to look for that are too long, or are not text.
func CheckSearch(words string) error { return checkText("search", words, maxSearchBytes) }

// CheckFilter refuses a filter that is past a limit, or names what is not there.
func CheckFilter(tx *store.Tx, filter Filter) error {
	if filter.Limit < 0 {
		return fault.Invalid.New("the limit cannot be %d", filter.Limit).WithHint("Give a positive number, or 0 for all.")
	}
	if filter.After != "" {
		if _, err := Load(tx, Ref{ID: filter.After}); err != nil {
			return err
		}
	}
	return cmp.Or(requireBoard(tx, filter.Board), CheckSearch(filter.Search),
		checkText("label", filter.Label, maxSearchBytes), checkText("owner", filter.Owner, maxSearchBytes))
}

// Log returns all that has happened to a task, oldest first.
func (s *Service) Log(ctx context.Context, id string) ([]Event, error) {
	return store.Read(ctx, s.db, func(tx *store.Tx) ([]Event, error) {
		if _, err := Load(tx, Ref{ID: id}); err != nil {
			return nil, err
		}
		return tx.Events(id)
	})
}

// Ruling is a gate's recorded answer.
type Ruling struct {
	ID       int64         `json:"decision_id"`
	Gate     string        `json:"gate"`
	Mode     gate.Mode     `json:"mode"`
	Verdict  abi.Verdict   `json:"verdict"`
	Findings []abi.Finding `json:"findings"`
	// Override is set if the verdict was set aside.
	Override *gate.Override `json:"override,omitempty"`
}

// Effect is [gate.Ruling.Effect].
func (r Ruling) Effect() abi.Verdict {
	return gate.Ruling{Mode: r.Mode, Verdict: r.Verdict, Override: r.Override}.Effect()
}

// RulingsOf returns what some gates said, without the ids that the store gives that.
func RulingsOf(given []gate.Ruling) []Ruling {
	rulings := make([]Ruling, len(given))
	for i, d := range given {
		rulings[i] = Ruling{Gate: d.Gate, Mode: d.Mode, Verdict: d.Verdict, Findings: d.Findings, Override: d.Override}
	}
	return rulings
}

// Rulings returns the answers of an evaluation, in the policy's order.
func Rulings(evaluation store.Evaluation) ([]Ruling, error) {
	rulings := make([]Ruling, len(evaluation.Rulings))
	for i, d := range evaluation.Rulings {
		rulings[i] = Ruling{ID: d.ID, Gate: d.Gate, Mode: gate.Mode(d.Mode), Verdict: abi.Verdict(d.Verdict)}
		if err := errors.Join(json.Unmarshal(d.Findings, &rulings[i].Findings), json.Unmarshal(d.Override, &rulings[i].Override)); err != nil {
			return nil, fmt.Errorf("read ruling %d: %w", d.ID, err)
		}
	}
	return rulings, nil
}

// LastRulings returns what the gates last said of a task, which is nothing if they have not seen it.
func LastRulings(tx *store.Tx, id string) ([]Ruling, error) {
	evaluation, err := tx.LatestEvaluation(id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return Rulings(evaluation)
}

// Report is a task with all that decides what happens to it next.
type Report struct {
	Holding
	// Gates are from the last time that they ran, and Reviews are of the last
	// accepted submission.
	Gates   []Ruling       `json:"gates"`
	Reviews []store.Review `json:"reviews"`
	// Overrides are all that the task was given, each for its own content, but for those that were withdrawn.
	Overrides []store.Override `json:"overrides"`
	// Acceptances are all that its findings were given, but for those that were withdrawn.
	Acceptances []store.Acceptance `json:"acceptances,omitempty"`
	// Holder has held its leases, or its reservations, from HeldSince.
	Holder    string `json:"holder,omitempty"`
	HeldSince Time   `json:"held_since,omitzero"`
	// Landed is the commit that put its change on the branch LandedOn.
	Landed   string `json:"landed,omitempty"`
	LandedOn string `json:"landed_on,omitempty"`
	// WaitingFor has a phrase for each thing that holds the task up.
	WaitingFor []string `json:"waiting_for"`
	// Next is the command that moves it on, if any does.
	Next string `json:"next"`
}

// Report explains where a task stands.
func (s *Service) Report(ctx context.Context, id string) (Report, error) {
	return store.Read(ctx, s.db, func(tx *store.Tx) (Report, error) { return s.ReportIn(tx, id) })
}

// ReportIn is [Service.Report] within a transaction.
func (s *Service) ReportIn(tx *store.Tx, id string) (Report, error) {
	task, err := Load(tx, Ref{ID: id})
	if err != nil {
		return Report{}, err
	}
	report := Report{Gates: []Ruling{}, Reviews: []store.Review{}, Overrides: []store.Override{}, WaitingFor: []string{}}
	if err := report.readLeases(tx, task); err != nil {
		return report, err
	}
	if err := report.readReview(tx); err != nil {
		return report, err
	}
	return report, s.explain(tx, &report)
}

func (r *Report) readLeases(tx *store.Tx, task Task) error {
	leases, err := tx.FindLeases(store.LeaseFilter{Task: task.ID})
	r.Holding = Holding{task, []Grant{}}
	for _, lease := range leases {
		r.Leases = append(r.Leases, Grant{Path: lease.Path, ExpiresAt: lease.ExpiresAt})
		if r.HeldSince == 0 || lease.Since < r.HeldSince {
			r.Holder, r.HeldSince = lease.Holder, lease.Since
		}
	}
	return err
}

func (r *Report) readReview(tx *store.Tx) error {
	evaluation, err := tx.LatestEvaluation(r.ID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	overrides, err := tx.Overrides(r.ID)
	if err != nil {
		return err
	}
	r.Overrides = append(r.Overrides, overrides...)
	if r.Acceptances, err = tx.Acceptances(r.ID); err != nil {
		return err
	}
	if r.Gates, err = Rulings(evaluation); err != nil || r.Submission == 0 {
		return err
	}
	submission, err := tx.Submission(r.Submission)
	if err != nil {
		return err
	}
	r.Landed, r.LandedOn = submission.Landed, submission.LandedOn
	r.Reviews, err = tx.Reviews(r.Submission)
	return err
}

func (r *Report) waitFor(format string, args ...any) {
	r.WaitingFor = append(r.WaitingFor, fmt.Sprintf(format, args...))
}

func (s *Service) explain(tx *store.Tx, r *Report) error {
	switch r.Status {
	case Backlog:
		return r.explainBacklog(tx)
	case Ready:
		return s.explainReady(tx, r)
	case InProgress:
		r.waitFor("%s to submit it", r.Owner)
		r.Next = "sluice work transition " + r.ID + " --claim-token TOKEN --to in_review"
	case InReview:
		r.explainReview()
	case Blocked:
		r.waitFor("someone to unblock it")
		r.Next = "sluice work retry " + r.ID
	case Done:
		if r.Submission != 0 && r.Landed == "" {
			r.Next = "sluice work land " + r.ID
		}
	}
	return nil
}

func (r *Report) explainBacklog(tx *store.Tx) error {
	waiting, err := unmet(tx, r.ID)
	for _, dependency := range waiting {
		r.waitFor("dependency %s, which is %s", dependency.Task, dependency.Status)
		if dependency.Status == Cancelled {
			r.Next = "sluice work retry " + dependency.Task
		} else if r.Next == "" {
			r.Next = "sluice work status " + dependency.Task
		}
	}
	return err
}

func (s *Service) explainReady(tx *store.Tx, r *Report) error {
	r.Next = "sluice work claim " + r.ID + " --owner NAME"
	if len(r.Files) == 0 {
		return nil
	}
	regions, obstacle := s.locateAll(r.Files)
	if obstacle == nil {
		ledger, err := readLedger(tx, regions)
		if err != nil {
			return err
		}
		obstacle = ledger.requireFree(r.ID, regions)
	}
	if obstacle != nil {
		r.waitFor("its files: %v", obstacle)
	}
	return nil
}

func (r *Report) explainReview() {
	r.Next = "sluice work approve " + r.ID + " --reviewer NAME --verdict PASS"
	if OnlyHeld(r.Gates, abi.Pending) {
		r.Next = HowToAccept(r.ID)
	}
	for _, ruling := range r.Gates {
		if ruling.Effect() == abi.Pass {
			continue
		}
		if len(ruling.Findings) == 0 {
			r.waitFor("gate %s", ruling.Gate)
		} else {
			r.waitFor("gate %s: %s", ruling.Gate, ruling.Findings[0].Message)
		}
		if ruling.Verdict == abi.Fail {
			r.Next = "sluice work retry " + r.ID
		}
	}
	if len(r.WaitingFor) == 0 {
		r.waitFor("a review by someone who has not owned it")
	}
}
