package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/store"
)

// Conductor is the [Decision.ChosenBy] of an answer that no person gave.
const Conductor = "sluice:conductor"

// grave matches the words of what a branch cannot undo: spending, deleting, reaching outside the
// repository, and credentials. It errs on the side of asking a person.
var grave = lazy.Regexp(`(?i)[$€£]\s?\d|\brm\s+-|\b(` +
	`spend\w*|spent|pay|pays|paying|paid|payments?|buy\w*|bought|purchas\w*|costs?|costly|pric(e|es|ing)|bill(s|ed|ing)?|charg(e|es|ed|ing)|refund\w*|` +
	`subscri\w*|budgets?|money|dollars?|usd|invoic\w*|licen[sc]\w*|` +
	`delet\w*|remov\w*|drop(s|ped|ping)?|destr(oy|uct)\w*|eras\w*|wip(e|es|ed|ing)|purg\w*|truncat\w*|overwrit\w*|discard\w*|revok\w*|` +
	`irreversibl\w*|permanent\w*|forc(e|ed|ing)|migrat\w*|disabl\w*|bypass\w*|` +
	`deploy\w*|releas\w*|publi(sh\w*|c|cly)|push\w*|upload\w*|ship(s|ped|ping)?|prod|production|staging|provision\w*|terraform|dns|` +
	`send(s|ing)?|e-?mail\w*|notify|announc\w*|customers?|external\w*|outside|third.party|sudo|` +
	`credentials?|secrets?|passwords?|tokens?|(api|ssh|private|access|signing)[ _-]?keys?|certificates?|log ?ins?|permissions?` +
	`)\b`)

// whyReversible is the whole rule. It returns why the recommended option of a decision is safe to take
// without a person, or "" if it is not. It knows only what is listed here, so a new cause waits for one.
func whyReversible(d Decision, asked Report) string {
	switch recommended := d.Options[0]; {
	case d.Cause == AgentAsked:
		if len(asked.Answers) > 0 && !asked.Irreversible && !grave().MatchString(asked.Question+"\n"+recommended.Label) {
			return "The agent recommends it, and it changes only the run's branch, which the gates still judge."
		}
	case recommended.Effect == Retry && slices.Contains([]store.Cause{AttemptsSpent, NoVerdict, NoPlan, SetupFailed}, d.Cause):
		return "One more try stays within the run's limits, and changes only its branch."
	case recommended.Effect == Mend && d.Cause == BranchRefused:
		return "A task that mends the branch stays within the run's limits, and is judged like any other."
	}
	return ""
}

// selfAnswer returns the reason for which the conductor may answer a decision, or "".
func selfAnswer(tx *store.Tx, d Decision) (reason string, _ error) {
	if d.State != Open || d.Run == "" {
		return "", nil
	}
	r, runErr := tx.Run(d.Run)
	attempts, attemptsErr := tx.TaskAttempts(d.Run, d.Task)
	rules, err := policy.Active(tx)
	if err := cmp.Or(runErr, attemptsErr, err); err != nil || r.Status == Stopped || r.PlanOnly {
		return "", err // a person has the run in hand
	}
	var asked Report
	if len(attempts) > 0 {
		asked = ReportOf(attempts[len(attempts)-1])
	}
	if reason = whyReversible(d, asked); reason == "" {
		return "", nil
	}
	earlier, err := earlierSelfAnswers(tx, d)
	repeats := func(e Decision) bool { return e.Cause == d.Cause && (d.Cause != AgentAsked || e.Text == d.Text) }
	if err != nil || len(earlier) >= rules.Policy.Factory.MaxSelfAnswers || slices.ContainsFunc(earlier, repeats) {
		return "", err
	}
	return reason, nil
}

// earlierSelfAnswers returns the conductor's about a decision's tasks, under whatever names those have
// had. The decisions about the whole run count as one task's.
func earlierSelfAnswers(tx *store.Tx, d Decision) ([]Decision, error) {
	all, err := tx.Questions(d.Run)
	lineages := func(d Decision) (names []string) {
		for _, task := range d.Tasks {
			node, nodeErr := tx.Node(d.Run, task)
			names, err = append(names, cmp.Or(node.Lineage, task)), cmp.Or(err, nodeErr)
		}
		return names
	}
	own := lineages(d)
	all = slices.DeleteFunc(all, func(e Decision) bool {
		related := e.Task == d.Task || slices.ContainsFunc(lineages(e), func(name string) bool { return slices.Contains(own, name) })
		return e.ChosenBy != Conductor || !related
	})
	return all, err
}

// SelfAnswerable reports whether a conductor is running that will answer a decision, so that nobody
// need be told of it.
func SelfAnswerable(tx *store.Tx, d Decision) (bool, error) {
	reason, err := selfAnswer(tx, d)
	if reason == "" {
		return false, err
	}
	return tx.Locked(ConductorLock)
}

// AnswerReversible gives each reversible decision its recommended option, in the name of the
// [Conductor] and with the reason as the remark. It returns those decisions.
func (s *Service) AnswerReversible(ctx context.Context) (answered []Decision, _ error) {
	if err := s.Caller.RequireOperator("answer a decision"); err != nil {
		return nil, err
	}
	due := func(tx *store.Tx, id int64) (d Decision, err error) {
		paused, pauseErr := AllPaused(tx)
		if d, err = tx.Question(id); cmp.Or(pauseErr, err) != nil || paused {
			return Decision{}, cmp.Or(pauseErr, err)
		}
		if d.Remark, err = selfAnswer(tx, d); d.Remark == "" {
			return Decision{}, err
		}
		return d, nil
	}
	open, failure := s.Decisions(ctx)
	for _, question := range open {
		d, err := store.Read(ctx, s.DB, func(tx *store.Tx) (Decision, error) { return due(tx, question.ID) })
		if d.ID != 0 { // most are for people, and take no write lock
			d, err = store.Write(ctx, s.DB, func(tx *store.Tx) (Decision, error) {
				d, err := due(tx, question.ID)
				if d.ID == 0 {
					return d, err
				}
				d.Choice = 1
				return s.record(tx, d, Conductor)
			})
		}
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("decision %d: %w", question.ID, err))
		} else if d.ID != 0 {
			answered = append(answered, d)
		}
	}
	return answered, failure
}

// QuoteAnswer words a decision's answer for a prompt, in which the conductor's must not pass for a person's.
func QuoteAnswer(d Decision) string {
	if d.ChosenBy == Conductor {
		return "No person has seen this. Sluice took the recommended option, which permits nothing that the task does not: " + Chosen(d).Label
	}
	return strings.TrimSpace("Answer from " + d.ChosenBy + ": " + Chosen(d).Label + "\n" + d.Remark)
}
