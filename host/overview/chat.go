package overview

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/store"
)

// Chat says how chat stands.
func (s *Service) Chat(ctx context.Context) (chat.Condition, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (chat.Condition, error) {
		applied, err := policy.Active(tx)
		if err != nil {
			return chat.Condition{}, err
		}
		return chat.ConditionOf(tx, applied.Policy.Chat)
	})
}

func (v *survey) readChat() error {
	health, err := chat.ConditionOf(v.tx, v.rules.Chat)
	if health.Use != "" {
		v.Chat = &health
	}
	return err
}

// Needs implements [chat.Survey], with the [Status.NeedsYou].
func (s *Service) Needs(tx *store.Tx) (all []chat.Need, whole bool, _ error) {
	v, err := s.survey(tx, needs)
	if err != nil {
		return nil, false, err
	}
	for _, i := range v.NeedsYou {
		about := i
		about.Text, about.Next, about.URL, about.At, about.Resumable = "", "", "", 0, false
		subject, err := json.Marshal(about) // its kind and its ids
		if err != nil {
			return nil, false, err
		}
		all = append(all, chat.Need{
			Subject:  string(subject),
			Decision: i.Decision, Run: i.Run, Task: i.Task, Title: "Needs you: " + cmp.Or(i.Name, string(i.Kind)), Text: i.Text, Next: i.Next, URL: i.URL,
		})
	}
	return all, v.Unlisted == 0, nil
}

// Digest implements [chat.Survey].
func (s *Service) Digest(tx *store.Tx) ([]string, error) {
	v, err := s.survey(tx, whole)
	if err != nil {
		return nil, err
	}
	return v.Lines(), nil
}

// Lines returns the four answers for a message, which may be cut: what needs a person comes first, and
// each has only its first items.
func (s Status) Lines() (lines []string) {
	const most = 4
	section := func(title string, texts []string, count int) {
		if count == 0 {
			lines = append(lines, title+": nothing")
			return
		}
		lines = append(lines, fmt.Sprintf("%s (%d)", title, count))
		shown := texts[:min(len(texts), most)]
		for _, text := range shown {
			lines = append(lines, "• "+text)
		}
		if count > len(shown) {
			lines = append(lines, fmt.Sprintf("• and %d more", count-len(shown)))
		}
	}
	textsOf := func(items []Item) (texts []string) {
		for _, item := range items {
			texts = append(texts, item.Text)
		}
		return texts
	}
	var reasons []string
	for _, idle := range s.Idle {
		reasons = append(reasons, idle.Reason)
	}
	section("Needs you", textsOf(s.NeedsYou), s.Count())
	section("Running", textsOf(s.Running), len(s.Running))
	section("Advanced", textsOf(s.Advanced), len(s.Advanced))
	section("Idle", reasons, len(reasons))
	return lines
}
