package note

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// The kinds of note. Distress is for a person, and is never recalled.
const (
	Discovery = "discovery"
	Bug       = "bug"
	Decision  = "decision"
	Distress  = store.Distress
)

// everywhere is the scope of a note that may be recalled for any task.
const everywhere = "repository"

// Report is a note as its author gives it. It has no place for who, when or how true.
type Report struct {
	Text       string `json:"text,omitzero"`
	Kind       string `json:"kind,omitzero"`
	Confidence string `json:"confidence,omitzero"`
	// Scope is "repository", "board:ID" or "task:ID".
	Scope string `json:"scope,omitzero"`
	// Anchors are PATH, PATH:SYMBOL, task:ID or an entity, such as service:NAME.
	Anchors []string `json:"anchors,omitzero"`
	// ValidFrom and ValidUntil are dates, instants or durations from now.
	ValidFrom  string `json:"valid_from,omitzero"`
	ValidUntil string `json:"valid_until,omitzero"`
	Supersedes int64  `json:"supersedes,omitzero"`
	// Seen is the code that it is about, if that is in another worktree than the service's.
	Seen *AnchoredCode `json:"seen,omitzero"`
}

// AnchoredCode is a worktree's commit, and the anchors of a note as they are there.
type AnchoredCode struct {
	Commit  string         `json:"commit,omitzero"`
	Anchors []store.Anchor `json:"anchors,omitzero"`
}

// check holds what a client says to what [Service.ReadAnchors] could have returned.
func (s AnchoredCode) check() error {
	const maxAnchorBytes = 4 << 10
	unfit := func(a store.Anchor) bool {
		return a.Path != "" && !filepath.IsLocal(a.Path) || len(a.Task+a.Entity+a.Path+a.Symbol+a.Fingerprint) > maxAnchorBytes
	}
	if s.Commit != "" && !git.IsID(s.Commit) || len(s.Anchors) > maxAnchors || slices.ContainsFunc(s.Anchors, unfit) {
		return fault.Invalid.New("the note's commit or anchors are malformed").WithHint("Add it with `sluice note add`.")
	}
	return nil
}

// Add stores a report, and stamps it with its author, session and commit.
func (s *Service) Add(ctx context.Context, report Report) (Note, error) {
	draft, err := s.Prepare(ctx, report)
	if err != nil {
		return Note{}, err
	}
	return store.Write(ctx, s.DB, func(tx *store.Tx) (Note, error) { return s.Put(tx, draft) })
}

// Draft is a note that has passed its gates, and is not stored yet.
type Draft struct{ note store.Note }

// Prepare is the part of [Service.Add] that runs git and the gates.
func (s *Service) Prepare(ctx context.Context, report Report) (Draft, error) {
	n, err := report.parse(time.Now())
	if err != nil {
		return Draft{}, err
	}
	if report.Seen == nil {
		report.Seen, err = s.worktree().ReadAnchors(ctx, report.Anchors)
	} else {
		err = report.Seen.check()
	}
	if err != nil {
		return Draft{}, err
	}
	n.Commit = report.Seen.Commit
	if n.Anchors, err = s.resolveEntities(ctx, report.Seen.Anchors); err != nil {
		return Draft{}, err
	}
	if n.Text, err = s.screen(ctx, "note", report.Text); err != nil {
		return Draft{}, err
	} else if n.Text == "" {
		return Draft{}, fault.Invalid.New("the note is empty").WithHint("Say what you found or decided.")
	}
	n.Author, n.Human = s.Caller.Name, s.Caller.Human()
	return Draft{n}, nil
}

// Put is the rest of [Service.Add], for a caller that stores more with the note.
func (s *Service) Put(tx *store.Tx, draft Draft) (Note, error) {
	n := draft.note
	session, err := openSession(tx, n.Author)
	if err := cmp.Or(err, refuseAdviser(tx, n.Author), checkNames(tx, n), s.checkSuccession(tx, n)); err != nil {
		return Note{}, err
	}
	n.Session = session.ID
	if err := Keep(tx, &n); err != nil {
		return Note{}, err
	}
	return Note{Note: n, Verification: Unverified, Marks: []store.Mark{}, Current: isCurrent(n, tx.Now())}, nil
}

type noteEvent struct {
	ID      int64  `json:"note_id"`
	Kind    string `json:"kind"`
	Verdict string `json:"verdict,omitempty"`
}

func (r Report) parse(now time.Time) (n store.Note, _ error) {
	if strings.EqualFold(r.Kind, "adr") {
		r.Kind = Decision
	}
	var kindErr, confidenceErr, fromErr, untilErr error
	n.Kind, kindErr = oneOf("kind of note", r.Kind, Discovery, Bug, Decision, Distress)
	n.Confidence, confidenceErr = oneOf("confidence", r.Confidence, "medium", "low", "high")
	n.ValidFrom, fromErr = parseTime(r.ValidFrom, now, 0)
	n.ValidUntil, untilErr = parseTime(r.ValidUntil, now, 24*time.Hour)
	n.Scope, n.Supersedes = cmp.Or(strings.TrimSpace(r.Scope), everywhere), r.Supersedes
	if err := cmp.Or(kindErr, confidenceErr, fromErr, untilErr); err != nil {
		return n, err
	}
	if n.ValidUntil != 0 && n.ValidUntil <= n.ValidFrom {
		return n, fault.Invalid.New("the note would end, at %s, before it begins", n.ValidUntil).WithHint("Give a later end.")
	}
	return n, nil
}

// parseTime returns zero for "". A date is so far into that day, in UTC.
func parseTime(text string, now time.Time, intoDay time.Duration) (store.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return 0, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return store.TimeOf(day.Add(intoDay)), nil
	}
	if instant, err := time.Parse(time.RFC3339, text); err == nil {
		return store.TimeOf(instant), nil
	}
	if span, err := time.ParseDuration(text); err == nil {
		return store.TimeOf(now.Add(span)), nil
	}
	return 0, fault.Invalid.New("%.40q is not a time", text).WithHint("Give a date such as 2027-03-31, an RFC 3339 instant, or a time from now such as 72h.")
}

// checkNames refuses a task or a board that does not exist.
func checkNames(tx *store.Tx, n store.Note) (err error) {
	switch kind, id, _ := strings.Cut(n.Scope, ":"); {
	case kind == "task":
		_, err = work.Load(tx, work.Ref{ID: id})
	case kind == "board" && id != "":
		err = work.CheckFilter(tx, work.Filter{Board: id})
	case n.Scope != everywhere:
		err = fault.Invalid.New("%.40q is not a scope", n.Scope).WithHint("Give repository, board:ID or task:ID. For a path, give an anchor.")
	}
	for _, anchor := range n.Anchors {
		if err == nil && anchor.Path == "" && !isEntity(anchor) {
			_, err = work.Load(tx, work.Ref{ID: anchor.Task})
		}
	}
	return err
}

// checkSuccession keeps an agent from hiding what a person wrote or someone has verified.
func (s *Service) checkSuccession(tx *store.Tx, n store.Note) error {
	if n.Supersedes == 0 {
		return nil
	}
	switch old, err := load(tx, n.Supersedes); {
	case err != nil:
		return err
	case old.Kind == Distress || n.Kind == Distress:
		return fault.Invalid.New("distress neither supersedes nor is superseded").WithHint("Leave the older note out.")
	case n.ValidFrom > tx.Now():
		return fault.Invalid.New("a note that does not hold yet cannot supersede another").WithHint("Add it beside the older one, or when it holds.")
	case old.SupersededBy != 0:
		return fault.Conflict.New("note %d is superseded already, by note %d", old.ID, old.SupersededBy).WithHint("Read that one, and supersede it if need be.")
	case !s.Caller.Operator && (old.Human || old.wasVerified()):
		return fault.OperatorOnly.New("only an operator may supersede note %d, which a person wrote or someone has verified", old.ID).
			WithHint("Dispute it, and add yours beside it.")
	}
	return nil
}
