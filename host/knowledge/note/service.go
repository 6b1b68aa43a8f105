// Package note keeps what agents and people have learnt, and their sessions, and
// brings the few notes that bear on a task to whoever takes it up.
//
// It is not a public API; only sdk/... is.
package note

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Service remembers for one caller in one worktree. It is safe for concurrent use.
type Service struct {
	DB       *store.DB
	Repo     *git.Repo
	Caller   work.Caller
	Evidence *impact.Service
	Loader   *plugin.Loader
}

// As returns the service for another caller.
func (s Service) As(caller work.Caller) *Service {
	s.Caller = caller
	return &s
}

// In returns the service for another worktree, against which notes are then held.
func (s Service) In(repo *git.Repo) *Service {
	s.Repo, s.Evidence = repo, s.Evidence.In(repo)
	return &s
}

// author is the caller as its claims name it, whether it calls by MCP or from a shell.
func (s *Service) author() string { return strings.TrimPrefix(s.Caller.Name, "agent:") }

const maxTextBytes = 16 << 10

// ReadText reads a report, or enough of one to know that it is too long.
func ReadText(r io.Reader) (string, error) {
	text, err := io.ReadAll(io.LimitReader(r, 2*maxTextBytes))
	if len(text) == 2*maxTextBytes {
		return "", tooLong("note")
	}
	return string(text), err
}

func tooLong(what string) error {
	return fault.TooLarge.New("the %s is longer than the limit of 16 KiB", what).WithHint("Shorten it, or split it.")
}

// screen trims a text that will be kept for good, and refuses one that holds a secret.
// What counts as one is for the built-in gate to say, whatever the policy.
func (s *Service) screen(ctx context.Context, what, text string) (string, error) {
	text = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"))
	switch {
	case text == "":
		return "", nil
	case len(text) > maxTextBytes:
		return "", tooLong(what)
	}
	if err := work.CheckText(what, text); err != nil {
		return "", err
	}
	offer, err := s.Loader.Offer(ctx, abi.KindGate, nil)
	if err != nil {
		return "", err
	}
	scanner, err := offer.Find("secrets")
	if err != nil {
		return "", err
	}
	rulings, err := gate.Evaluate(ctx, s.Loader, []gate.Gate{{Name: scanner.Name, Plugin: scanner.Name, Digest: scanner.Digest, Grants: scanner.Grants}},
		gate.Subject{Input: abi.GateInput{Change: abi.Change{Commits: []abi.Commit{{Message: text}}}}})
	if err != nil || rulings[0].Verdict == abi.Pass {
		return text, err
	}
	finding := rulings[0].Findings[0].Message
	if rulings[0].Broken == "" {
		kind, _, _ := strings.Cut(finding, " in the message") // the rest is advice on commits
		return "", fault.GateRefused.New("the %s holds a secret: %s", what, kind).WithHint("Nothing was stored. Say where the key is kept, not what it is.")
	}
	return "", fault.PluginFailed.New("cannot scan the %s for secrets: %s", what, finding).WithHint("Nothing was stored. Try again.")
}

// oneOf reads a word in any letter case. The first choice is the default.
func oneOf(what, given string, choices ...string) (string, error) {
	word := cmp.Or(strings.ToLower(strings.TrimSpace(given)), choices[0])
	if !slices.Contains(choices, word) {
		return "", fault.Invalid.New("%.40q is not a %s", given, what).WithHint("Give %s.", english.OxfordWordSeries(choices, "or"))
	}
	return word, nil
}
