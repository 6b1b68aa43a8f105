package extract

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// The limits of a report.
const (
	maxFacts                    = 50
	maxFactBytes, maxQuoteBytes = 2000, 1000
	// A quote must have so many bytes of letters and digits.
	minQuoteBytes = 16
)

// Fact is what an agent proposes. It has no place for who said it, where or when.
type Fact struct {
	Text        string   `json:"text" jsonschema:"one thing that a later agent should know, in words that stand alone"`
	Kind        string   `json:"kind,omitempty" jsonschema:"discovery, bug or decision"`
	Confidence  string   `json:"confidence,omitempty" jsonschema:"low, medium or high"`
	Input       string   `json:"input_id,omitempty" jsonschema:"the input that shows it"`
	Quote       string   `json:"quote,omitempty" jsonschema:"required: the words of that input that show it, copied exactly"`
	Anchors     []string `json:"anchors,omitempty" jsonschema:"required: what it is about, as PATH, PATH:SYMBOL or task:ID"`
	Repeats     uint32   `json:"repeats,omitempty" jsonschema:"a note that says the same"`
	Contradicts uint32   `json:"contradicts,omitempty" jsonschema:"a note that cannot be true as well"`
}

// Assessment tells an agent what will become of its facts.
type Assessment struct {
	Kept    int `json:"kept"`
	Dropped int `json:"dropped"`
	// Remarks each begin with the number of a fact, counted from 1.
	Remarks []string `json:"remarks,omitempty"`
}

// Next says what the agent is to do.
func (a Assessment) Next() string {
	next := "End your turn."
	if len(a.Remarks) > 0 {
		next = "To mend any, report ALL of your facts again, since a later report replaces this one. Otherwise end your turn."
	}
	return fmt.Sprintf("Recorded: %d kept and %d dropped. %s", a.Kept, a.Dropped, next)
}

// The reasons for which a fact is dropped.
const (
	malformed     = "malformed"
	noEvidence    = "no evidence"
	falseEvidence = "evidence not in the input"
	noAnchor      = "no anchor"
	falseAnchor   = "anchor not found"
	isDistress    = "distress"
	holdsKey      = "refused by the notes' gates"
)

// flaw is why a fact is dropped.
type flaw struct{ reason, remedy string }

func (f flaw) Error() string { return f.reason + ": " + f.remedy }

// Proposal is a report that has been checked. It keeps nothing of a dropped fact but the reason.
type Proposal struct {
	Assessment Assessment `json:"-"`
	// Agent has proposed it, under the name Author.
	Agent   string         `json:"agent"`
	Author  string         `json:"author"`
	Facts   []checked      `json:"facts"`
	Dropped map[string]int `json:"dropped"`
}

// checked is a fact that may become a note.
type checked struct {
	Note        store.Note `json:"note"`
	Input       string     `json:"input_id"`
	Quote       string     `json:"quote"`
	Repeats     int64      `json:"repeats,omitempty"`
	Contradicts int64      `json:"contradicts,omitempty"`
}

// Check holds facts against a run's inputs and commit, the notes and their gates. It stores nothing.
func (s Service) Check(ctx context.Context, run string, facts []Fact) (p Proposal, _ error) {
	if len(facts) > maxFacts {
		return p, fault.TooLarge.New("%d facts are more than the limit of %d", len(facts), maxFacts).WithHint("Report those that matter most.")
	}
	c := checker{Service: s}
	err := s.Notes.DB.View(ctx, func(tx *store.Tx) error {
		e, err := tx.Extraction(run)
		if err != nil || e.Run == "" {
			return cmp.Or[error](err, fault.BadToken.New("this turn has no raw inputs, so it cannot report facts").WithHint("Do what the prompt asks for."))
		}
		if c.run, err = tx.Run(run); err != nil {
			return err
		}
		if c.inputs, err = inputsOf(tx, e); err == nil {
			c.distress, err = readDistress(tx)
		}
		return err
	})
	if err != nil {
		return p, err
	}
	p.Dropped = map[string]int{}
	for i, fact := range facts {
		kept, remark, err := c.check(ctx, fact)
		if f, flawed := errors.AsType[flaw](err); flawed {
			p.Dropped[f.reason]++
			remark = "dropped (" + f.reason + "): " + f.remedy
		} else if err != nil {
			return p, err
		} else {
			p.Facts = append(p.Facts, kept)
		}
		if remark != "" {
			p.Assessment.Remarks = append(p.Assessment.Remarks, fmt.Sprintf("Fact %d is %s", i+1, remark))
		}
	}
	p.Assessment.Kept, p.Assessment.Dropped = len(p.Facts), len(facts)-len(p.Facts)
	return p, nil
}

// Propose records a run's facts, in place of any before. They become notes when the run ends.
func Propose(tx *store.Tx, run string, p Proposal) error {
	e, err := tx.Extraction(run)
	if err != nil {
		return err
	}
	if e.Proposed, err = json.Marshal(p); err != nil {
		return err
	}
	return tx.SaveExtraction(e)
}

type checker struct {
	Service
	run      store.Run
	inputs   []store.RawInput
	distress *phrases
}

// check returns a [flaw] for a fact that is dropped, and may have a remark on one that is kept.
func (c checker) check(ctx context.Context, f Fact) (kept checked, remark string, err error) {
	f.Text, f.Quote = strings.TrimSpace(strings.ReplaceAll(f.Text, "\r\n", "\n")), safetext.Squeeze(f.Quote)
	f.Anchors = slices.DeleteFunc(slices.Clone(f.Anchors), func(anchor string) bool { return strings.TrimSpace(anchor) == "" })
	if err := c.checkForm(f); err != nil {
		return kept, "", err
	}
	kept = checked{Quote: f.Quote, Repeats: int64(f.Repeats), Contradicts: int64(f.Contradicts)}
	if kept.Input, err = c.quoted(f); err != nil {
		return kept, "", err
	}
	if _, err := c.Notes.Sketch(ctx, c.run.Base, note.Report{Kind: f.Kind, Confidence: f.Confidence}); err != nil {
		return kept, "", blame(err, malformed)
	}
	if kept.Note, err = c.Notes.Sketch(ctx, c.run.Base, note.Report{Text: f.Text, Kind: f.Kind, Confidence: f.Confidence, Anchors: f.Anchors}); err != nil {
		return kept, "", blame(err, falseAnchor)
	}
	if refused, err := c.refuses(ctx, f.Text); err != nil || refused || tokens().MatchString(f.Text) {
		return kept, "", cmp.Or[error](err, flaw{holdsKey, "it may hold a key. Say where a key is kept, never what it is."})
	}
	remark, err = store.Read(ctx, c.Notes.DB, func(tx *store.Tx) (string, error) {
		k, err := kinOf(tx, kept)
		return k.remark(kept), err
	})
	return kept, remark, err
}

func (c checker) checkForm(f Fact) error {
	switch {
	case strings.EqualFold(strings.TrimSpace(f.Kind), note.Distress) || c.distress.occurIn(f.Text) || c.distress.occurIn(f.Quote):
		return flaw{isDistress, "that is for a person alone. Leave it out."}
	case f.Text == "" || len(f.Text) > maxFactBytes || len(f.Quote) > maxQuoteBytes || work.CheckText("fact", f.Text) != nil:
		return flaw{malformed, fmt.Sprintf("give a text of up to %d bytes, and a quote of up to %d.", maxFactBytes, maxQuoteBytes)}
	case f.Repeats != 0 && f.Repeats == f.Contradicts:
		return flaw{malformed, "it cannot both repeat and contradict one note."}
	case !isTelling(f.Quote):
		return flaw{noEvidence, fmt.Sprintf("quote a phrase of the input that has at least %d letters.", minQuoteBytes)}
	case len(f.Anchors) == 0:
		return flaw{noAnchor, "name what it is about, as PATH, PATH:SYMBOL or task:ID."}
	}
	return nil
}

// quoted returns the id of the input that has a fact's quote. Spaces, and the signs of a diff, do not count.
func (c checker) quoted(f Fact) (string, error) {
	named := false
	for _, in := range c.inputs {
		if !strings.HasPrefix(in.ID, strings.ToLower(strings.TrimSpace(f.Input))) {
			continue
		}
		named = true
		if strings.Contains(safetext.Squeeze(in.Text), f.Quote) ||
			in.Source == fromLanding && strings.Contains(safetext.Squeeze(signs().ReplaceAllString(in.Text, "")), f.Quote) {
			return in.ID, nil
		}
	}
	if !named {
		return "", flaw{falseEvidence, "this turn has no such input. Give an id from the prompt."}
	}
	return "", flaw{falseEvidence, "copy one passage exactly, with nothing left out of it."}
}

var marks = strings.NewReplacer(keyMark, "", cutMark, "")

// isTelling reports whether a text has enough words of its own to be evidence.
func isTelling(text string) bool {
	letters := 0
	for _, r := range marks.Replace(text) {
		if isWordy(r) {
			if letters += len(string(r)); letters >= minQuoteBytes {
				return true
			}
		}
	}
	return false
}

// blame makes a flaw of an error that the fact has caused.
func blame(err error, reason string) error {
	for _, code := range []error{fault.Invalid, fault.NotFound, fault.TooLarge, fault.Usage} {
		if errors.Is(err, code) {
			return flaw{reason, err.Error() + "."}
		}
	}
	return err
}
