package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/prompt"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// RoleAdvise is that of the one turn of an advisory run. Adapters are not told of it.
const RoleAdvise = prompt.Advise

// The bounds of an advisory run.
const (
	// AdviceTries is how many of its turns may report nothing.
	AdviceTries = 2
	adviceTime  = 20 * time.Minute
	// adviceCeiling is for an agent that has none of its own.
	adviceCeiling = 2 // US dollars
)

// The limits of advice, which must fit in a comment.
const (
	maxBriefBytes            = 16 << 10
	maxQuestionBytes         = 4 << 10
	minOffers, maxOffers     = 2, 4
	minChildren, maxChildren = 2, 10
	maxTitleBytes            = 200
	// maxSplitBytes is for the bodies of all children of all options.
	maxSplitBytes = 24 << 10
)

// The parts of advice, under the names that surfaces use.
type (
	// Brief is an adviser's account of what is to be done.
	Brief = store.Brief
	// Child is one of the issues into which another is split.
	Child = store.Child
)

// Advice is what an adviser has reported: a Brief, or else a Question with its Options. One that
// was given raw inputs reports only Facts.
type Advice struct {
	Agent    string              `json:"agent"`
	Brief    *Brief              `json:"brief,omitempty"`
	Question string              `json:"question,omitempty"`
	Options  []store.Option      `json:"options,omitempty"`
	Facts    *extract.Assessment `json:"facts,omitempty"`
}

// Advises reports whether a run is one turn for advice. It has no tasks and no branch.
func Advises(r Run) bool { return r.Lane == store.LaneAdvisory }

// AdviceOf returns the advice among a run's attempts, or nil. It goes by what was reported, since
// that is paid for however its turn has ended.
func AdviceOf(attempts []Attempt) *Advice {
	for _, a := range attempts {
		if a.Role != string(RoleAdvise) || a.State != store.AttemptEnded {
			continue
		}
		if report := ReportOf(a); report.Brief != nil || report.Question != "" || report.Facts != nil {
			return &Advice{a.Agent, report.Brief, report.Question, report.Choices, report.Facts}
		}
	}
	return nil
}

// AdviceBudget returns the most that an advisory run may spend.
func AdviceBudget(p *policy.Policy) Money {
	var dearest float64
	for _, name := range p.Factory.Pools.Advisers() {
		dearest = max(dearest, cmp.Or(p.Agents[name].CeilingUSD, adviceCeiling))
	}
	return store.Dollars(min(AdviceTries*dearest, p.Factory.BudgetUSD))
}

// boundAdvice gives an adviser's turn its time, and a ceiling that leaves money for another try.
func boundAdvice(pin *store.Pin, r Run) {
	pin.TimeoutMS = min(pin.TimeoutMS, adviceTime.Milliseconds())
	pin.Ceiling = max(min(cmp.Or(pin.Ceiling, store.Dollars(adviceCeiling)), r.Budget/AdviceTries), 1)
	if left := r.Available(); left > 0 { // the last try may have gone a little over
		pin.Ceiling = min(pin.Ceiling, left)
	}
}

// ReportBrief records an adviser's brief, in place of anything that it has reported before.
func (s *Service) ReportBrief(ctx context.Context, credential work.Token, brief Brief) (Receipt, error) {
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Receipt, error) {
		a, err := authenticate(tx, credential, "give a brief", RoleAdvise)
		if err != nil {
			return Receipt{}, err
		}
		if err := refuseDrawing(tx, a); err != nil {
			return Receipt{}, err
		}
		r, err := tx.Run(a.Run)
		if err == nil {
			brief, err = tidyBrief(brief, r.Job() == "")
		}
		if err != nil {
			return Receipt{}, err
		}
		return amend(tx, a, func(r *Report) { *r = Report{Brief: &brief} })
	})
}

// tidyBrief wants criteria only of an issue's brief, since a job's may be the answer to anything.
func tidyBrief(b Brief, ofIssue bool) (Brief, error) {
	// An item may come as it stood in a list, or among blank lines.
	items := func(given []string) (kept []string) {
		for _, item := range given {
			if item = strings.TrimPrefix(safetext.Squeeze(item), "- "); item != "" {
				kept = append(kept, item)
			}
		}
		return kept
	}
	b = Brief{Summary: tidyText(b.Summary), Criteria: items(b.Criteria), OutOfScope: items(b.OutOfScope), Files: items(b.Files)}
	switch {
	case b.Summary == "":
		return b, fault.Invalid.New("the brief has no summary").WithHint("Say what is to be done, and why.")
	case len(b.Criteria) == 0 && ofIssue:
		return b, fault.Invalid.New("the brief has no acceptance criteria").
			WithHint("Give at least one, such that a reviewer can check it. If you cannot, ask a question instead.")
	}
	return b, checkSize("brief", b.String(), maxBriefBytes)
}

func tidyText(text string) string { return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")) }

func checkSize(what, text string, most int) error {
	if len(text) > most {
		return fault.TooLarge.New("the %s has %d bytes, and the limit is %d", what, len(text), most).WithHint("Shorten it, and report again.")
	}
	return work.CheckText(what, text)
}

// Offer is an option as an agent gives it. Only an adviser's may have more than an Answer.
type Offer struct {
	Answer   string       `json:"answer" jsonschema:"what the person reads, in one line"`
	Effect   store.Effect `json:"effect,omitempty" jsonschema:"continue (the default: you go on with this answer), label, split or close"`
	Label    string       `json:"label,omitempty" jsonschema:"for label, the one to add; for split, one for every child"`
	Children []Child      `json:"children,omitempty" jsonschema:"for split, two to ten new issues"`
}

// Offers returns those that are only answers.
func Offers(answers []string) (offers []Offer) {
	for _, answer := range answers {
		offers = append(offers, Offer{Answer: answer})
	}
	return offers
}

// effect is the one that is named, or else the one that the other fields imply.
func (o Offer) effect() store.Effect {
	switch named := strings.ToLower(strings.TrimSpace(string(o.Effect))); {
	case named != "":
		return store.Effect(named)
	case len(o.Children) > 0:
		return Split
	case o.Label != "":
		return Label
	}
	return Continue
}

// adviserAsks records an adviser's question, in place of anything that it has reported before.
func adviserAsks(tx *store.Tx, a Attempt, question string, offers []Offer) (Receipt, error) {
	rules, err := policy.Active(tx)
	if err := cmp.Or(err, refuseDrawing(tx, a)); err != nil {
		return Receipt{}, err
	}
	if question = tidyText(question); question == "" || len(offers) < minOffers || len(offers) > maxOffers {
		return Receipt{}, fault.Invalid.New("a question needs text and %d to %d options, and this has %d", minOffers, maxOffers, len(offers)).
			WithHint("Ask again, with the option that you recommend first.")
	}
	var options []store.Option
	var bodies strings.Builder
	for i, offer := range offers {
		option, err := offer.option(rules.Policy.Intake.Offered())
		if err == nil && slices.ContainsFunc(options, func(o store.Option) bool { return strings.EqualFold(o.Label, option.Label) }) {
			err = fault.Invalid.New("it reads like an earlier one").WithHint("Word each so that a person can tell them apart.")
		}
		if err != nil {
			return Receipt{}, fmt.Errorf("option %d: %w", i+1, err)
		}
		for _, child := range option.Children {
			bodies.WriteString(child.Body)
		}
		options = append(options, option)
	}
	if err := cmp.Or(checkSize("question", question, maxQuestionBytes), checkSize("text of all children", bodies.String(), maxSplitBytes)); err != nil {
		return Receipt{}, err
	}
	return amend(tx, a, func(r *Report) { *r = Report{Question: question, Choices: options} })
}

// option checks an offer, and spells its label as the policy does.
func (o Offer) option(labels []string) (option store.Option, err error) {
	option = store.Option{Label: safetext.Squeeze(o.Answer), Effect: o.effect()}
	switch {
	case option.Label == "":
		return option, fault.Invalid.New("it has no answer").WithHint("Say in one line what the person would be choosing.")
	case !slices.Contains([]store.Effect{Continue, Label, Split, Close}, option.Effect):
		return option, fault.Invalid.New("there is no effect %.40q", o.Effect).WithHint("Use continue, label, split or close.")
	case len(o.Children) > 0 && option.Effect != Split, o.Label != "" && option.Effect != Split && option.Effect != Label:
		return option, fault.Invalid.New("it has more than the effect %s takes", option.Effect).
			WithHint("An option has one effect. Only split takes children, and only label and split take a label.")
	}
	if o.Label != "" || option.Effect == Label {
		i := slices.IndexFunc(labels, func(label string) bool { return strings.EqualFold(label, strings.TrimSpace(o.Label)) })
		if i < 0 {
			return option, fault.Invalid.New("the policy does not let you offer the label %.100q", o.Label).WithHint("Offer one of %q, or another effect.", labels)
		}
		option.IssueLabel = labels[i]
	}
	if option.Effect == Split {
		option.Children, err = tidyChildren(o.Children)
	}
	return option, cmp.Or(err, checkSize("answer", option.Label, maxAnswerBytes))
}

// tidyChildren lets a child wait only for earlier ones, so that there is no cycle.
func tidyChildren(given []Child) (children []Child, _ error) {
	if len(given) < minChildren || len(given) > maxChildren {
		return nil, fault.Invalid.New("a split has %d to %d children, and this has %d", minChildren, maxChildren, len(given)).
			WithHint("Give each a title and a body. A large part can be split again later.")
	}
	for i, child := range given {
		child = Child{Title: safetext.Squeeze(child.Title), Body: tidyText(child.Body), After: slices.Compact(slices.Sorted(slices.Values(child.After)))}
		switch {
		case child.Title == "" || child.Body == "":
			return nil, fault.Invalid.New("child %d lacks a title or a body", i+1).WithHint("Its implementer sees nothing else, so say what to do and when it is done.")
		case slices.ContainsFunc(child.After, func(n int) bool { return n < 1 || n > i }):
			return nil, fault.Invalid.New("child %d can wait only for children before it, counted from 1", i+1).WithHint("List the children in the order of the work.")
		}
		if err := checkSize(fmt.Sprint("title of child ", i+1), child.Title, maxTitleBytes); err != nil {
			return nil, err
		}
		children = append(children, child)
	}
	return children, nil
}
