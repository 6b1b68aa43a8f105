package run

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// CredentialVariable holds, in an agent's environment, the proof of its attempt.
const CredentialVariable = "SLUICE_CREDENTIAL"

// The limits of an agent's question.
const (
	maxAnswers     = 3
	maxAnswerBytes = 200
)

// Report is what an agent has told the host through typed calls. The host acts
// on a verdict or a question when the turn has ended.
type Report struct {
	// Plan is the revision that the agent's plan made.
	Plan     int64    `json:"plan_revision,omitempty"`
	Verdict  string   `json:"verdict,omitempty"`
	Evidence string   `json:"evidence,omitempty"`
	Points   []Point  `json:"points,omitempty"`
	Question string   `json:"question,omitempty"`
	Answers  []string `json:"options,omitempty"`
	// Irreversible is the agent's word that only a person may answer.
	Irreversible bool `json:"irreversible,omitempty"`
	// An adviser reports a Brief, or else a Question with Choices.
	Brief   *Brief         `json:"brief,omitempty"`
	Choices []store.Option `json:"choices,omitempty"`
	// Facts is what will become of those that a turn with raw inputs has reported.
	Facts *extract.Assessment `json:"facts,omitempty"`
	// Refusal is why its last plan was refused.
	Refusal string `json:"refusal,omitempty"`
}

// ReportOf returns what an attempt has reported.
func ReportOf(a Attempt) (report Report) {
	_ = json.Unmarshal(a.Report, &report) // only amend writes it
	return report
}

// Receipt tells an agent that its report is on record.
type Receipt struct {
	Attempt string `json:"attempt_id"`
	Run     string `json:"run_id"`
	Task    string `json:"task_id,omitempty"`
	Report
}

// authenticate returns the attempt whose credential this is, if it has one of the roles.
func authenticate(tx *store.Tx, credential work.Token, action string, roles ...abi.Role) (Attempt, error) {
	a, err := tx.AttemptOf(credential)
	switch {
	case credential == "":
		return a, fault.BadToken.New("only an agent in a run can %s, and %s is not set", action, CredentialVariable).
			WithHint("Outside a run, use `sluice work import` or `sluice work approve`.")
	case errors.Is(err, store.ErrNotFound) || err == nil && a.State != store.AttemptRunning:
		return a, fault.BadToken.New("this credential is that of no running turn").WithHint("The turn is over; end it.")
	case err == nil && !slices.Contains(roles, abi.Role(a.Role)):
		return a, fault.BadToken.New("a turn to %s cannot %s", a.Role, action).WithHint("Do what the prompt asks for.")
	}
	return a, err
}

func amend(tx *store.Tx, a Attempt, edit func(*Report)) (receipt Receipt, err error) {
	receipt = Receipt{a.ID, a.Run, a.Task, ReportOf(a)}
	edit(&receipt.Report)
	if a.Report, err = json.Marshal(receipt.Report); err != nil {
		return receipt, err
	}
	if err := tx.SaveAttempt(a); err != nil {
		return receipt, err
	}
	return receipt, tx.AddEvent("attempt.reported", a.Task, Owner(a), receipt)
}

// ReportQuestion records what an agent needs a person to settle, and the answers
// that it sees, the best first. The conductor never answers one that is irreversible.
func (s *Service) ReportQuestion(ctx context.Context, credential work.Token, question string, offers []Offer, irreversible bool) (Receipt, error) {
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Receipt, error) {
		a, err := authenticate(tx, credential, "ask a question", abi.RolePlan, abi.RoleImplement, RoleAdvise)
		if err != nil {
			return Receipt{}, err
		} else if a.Role == string(RoleAdvise) {
			return adviserAsks(tx, a, question, offers)
		}
		var answers []string
		for _, offer := range offers {
			if offer.effect() != Continue {
				return Receipt{}, fault.Invalid.New("only an adviser's option can have an effect").WithHint("Ask again, with plain answers.")
			}
			answers = append(answers, offer.Answer)
		}
		if strings.TrimSpace(question) == "" || len(answers) > maxAnswers || slices.ContainsFunc(answers, isUnfit) {
			return Receipt{}, fault.Invalid.New("a question needs text, and takes up to %d options of 1 to %d bytes", maxAnswers, maxAnswerBytes).
				WithHint("Ask again, with the option that you recommend first.")
		}
		return amend(tx, a, func(r *Report) { r.Question, r.Answers, r.Irreversible = Excerpt(question), answers, irreversible })
	})
}

func isUnfit(answer string) bool {
	return strings.TrimSpace(answer) == "" || len(answer) > maxAnswerBytes || work.CheckText("option", answer) != nil
}

// Lease adds paths to the claim that the host holds for an implementer.
func (s *Service) Lease(ctx context.Context, credential work.Token, paths []string) (work.Holding, error) {
	holding, err := s.Work.LeaseFor(ctx, func(tx *store.Tx) (work.Task, error) {
		a, err := authenticate(tx, credential, "lease files", abi.RoleImplement)
		if err != nil {
			return work.Task{}, err
		}
		task, err := tx.Task(a.Task)
		if err == nil && task.Owner != Owner(a) {
			err = fault.ExpiredToken.New("the run has lost its claim on task %s", task.ID).WithHint("End your turn.")
		}
		return task, err
	}, paths, 0)
	for i := range holding.Leases {
		holding.Leases[i].Token = ""
	}
	return holding, s.NoteRefusal(ctx, credential, err)
}
