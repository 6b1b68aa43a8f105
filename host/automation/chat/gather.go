package chat

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/host/automation/outbox"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const (
	consumer store.Consumer = "chat"
	// surveyInterval is how soon it is noticed that a decision has expired or a run has stalled,
	// which leave no event.
	surveyInterval = 30 * time.Second
	// rewordInterval is the least time between two edits of a need whose words alone have changed.
	rewordInterval = 10 * time.Minute
	// threadMemory is how long a thread is remembered after its last change.
	threadMemory = 90 * 24 * time.Hour
	// postLife outlasts any outage.
	postLife = 10 * 365 * 24 * time.Hour
)

// Survey reads the store as `sluice status` does.
type Survey interface {
	// Needs returns what needs a person. If some tasks that do are left out, whole is false.
	Needs(*store.Tx) (needs []Need, whole bool, _ error)
	// Digest returns the status, in lines.
	Digest(*store.Tx) ([]string, error)
}

// Need is one thing that needs a person.
type Need struct {
	// Subject is the same for as long as it does. A Decision needs none, nor any words.
	Subject  string
	Decision int64
	Run      string
	Task     string
	Title    string
	Text     string
	// Next is the command that moves it on, and URL is its issue's or its pull request's.
	Next, URL string
}

// news is what one look at the store has found.
type news struct {
	setup *setup
	// event is the last that it accounts for.
	event int64
	posts []store.ChatPost
	// digestAt, if it has moved, is the new [store.ChatState.DigestAt].
	digestAt *store.Time
}

// Gather follows the event log. Whenever that has moved, it brings the posts in line with what needs a
// person, and queues those that have changed in the transaction that moves its place. It makes no request.
func (s *Service) Gather(ctx context.Context) error {
	return s.whileOn(ctx, func(u *setup) error {
		var now store.Time
		n, err := store.Read(ctx, s.DB, func(tx *store.Tx) (*news, error) {
			now = tx.Now()
			unread, unreadErr := tx.Unread(consumer, 1)
			acts, actsErr := tx.OpenChatActs()
			if len(acts) > 0 { // another process may have stored them
				s.Urged.Ring()
				s.Asked.Ring()
			}
			if err := cmp.Or(unreadErr, actsErr); err != nil || len(unread) == 0 && now < s.surveyed.Add(surveyInterval) {
				return nil, err
			}
			return s.look(tx, u, len(unread) > 0)
		})
		if err == nil && n != nil {
			if n.event > 0 {
				err = s.DB.Update(ctx, func(tx *store.Tx) error { return s.record(tx, n) })
				s.Written.Ring()
			}
			if err == nil {
				s.surveyed = now
			}
		}
		return err
	})
}

// look leaves the news without an event if there is nothing to store.
func (s *Service) look(tx *store.Tx, u *setup, moved bool) (*news, error) {
	state, err := tx.ChatState()
	if err != nil {
		return nil, err
	}
	n, fresh := &news{setup: u}, state.Site != u.site()
	if err := s.lookAtNeeds(tx, n, fresh); err != nil {
		return nil, err
	}
	if err := s.lookAtDigest(tx, n, state.DigestAt); err != nil {
		return nil, err
	}
	if moved || fresh || len(n.posts) > 0 || n.digestAt != nil {
		n.event, err = tx.LastEventID()
	}
	return n, err
}

// lookAtNeeds knows of no earlier post if the site is fresh.
func (s *Service) lookAtNeeds(tx *store.Tx, n *news, fresh bool) error {
	needs, whole, needsErr := s.Survey.Needs(tx)
	live, err := tx.LiveChatPosts()
	if err := cmp.Or(needsErr, err); err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, need := range needs {
		if need.Decision != 0 {
			need.Subject = fmt.Sprint("decision ", need.Decision)
		}
		p, err := tx.LastChatPost(need.Subject)
		if err != nil {
			return err
		}
		if fresh || p.Key == "" || !p.Live && need.Decision == 0 {
			p = newPost(need.Subject, need.Run, need.Decision)
		}
		switch {
		case listed[need.Subject]:
		case need.Decision != 0:
			err = n.writeDecision(tx, p)
		case p.Revision == 0 || tx.Now() >= p.UpdatedAt.Add(rewordInterval):
			err = n.write(p, n.setup.wordNeed(need), true)
		}
		if listed[need.Subject] = true; err != nil {
			return err
		}
	}
	for _, p := range live {
		switch {
		case fresh || listed[p.Subject]:
		case p.Decision != 0:
			err = n.writeDecision(tx, p)
		default:
			var d draft
			if err = json.Unmarshal(p.Message, &d); err == nil && (whole || d.Kind != "task") { // which may only have been left out
				d.Outcome, d.Lines = "This no longer waits for you.", nil
				err = n.write(p, d, false)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// lookAtDigest has one digest for all the times that have been missed.
func (s *Service) lookAtDigest(tx *store.Tx, n *news, last store.Time) error {
	digest := n.setup.Digest
	switch {
	case !digest.On() && last != 0:
		n.digestAt = new(store.Time)
	case !digest.On():
	case last == 0:
		n.digestAt = new(tx.Now())
	case !digest.Next(last.Std()).After(tx.Now().Std()):
		lines, err := s.Survey.Digest(tx)
		if n.digestAt = new(tx.Now()); err != nil {
			return err
		}
		return n.write(newPost("digest", "", 0), draft{abi.ChatMessage{Kind: "digest", Title: "The last 24 hours", Link: n.setup.link("", "")}, lines}, false)
	}
	return nil
}

func newPost(subject, run string, decision int64) store.ChatPost {
	p := store.ChatPost{Key: strings.ToLower(rand.Text()[:16]), Subject: subject, Run: run, Decision: decision}
	if p.Thread = p.Key; run != "" {
		p.Thread = "run " + run
	}
	return p
}

// write adds a post to the news, if it would change.
func (n *news) write(p store.ChatPost, d draft, live bool) error {
	message, err := json.Marshal(d)
	if err != nil || p.Live == live && bytes.Equal(message, p.Message) {
		return err
	}
	p.Message, p.Live = message, live
	p.Revision++
	n.posts = append(n.posts, p)
	return nil
}

func (s *Service) record(tx *store.Tx, n *news) error {
	if err := n.setup.moveIn(tx); err != nil {
		return err
	}
	for _, p := range n.posts {
		if err := tx.WriteChatPost(p); err != nil {
			return err
		}
		if err := s.posts(n.setup).Put(tx, outbox.Effect[string]{Key: p.Thread, Payload: p.Thread, Life: postLife}); err != nil {
			return err
		}
	}
	if n.digestAt != nil {
		if err := tx.EditChatState(func(state *store.ChatState) error { state.DigestAt = *n.digestAt; return nil }); err != nil {
			return err
		}
	}
	if len(n.posts) > 0 {
		if err := tx.ForgetChatThreads(tx.Now().Add(-threadMemory)); err != nil {
			return err
		}
	}
	return tx.Pass(consumer, n.event)
}

func (n *news) writeDecision(tx *store.Tx, p store.ChatPost) error {
	d, err := tx.Question(p.Decision)
	if err != nil {
		return err
	}
	return n.write(p, n.setup.wordDecision(d, p.Key), d.State == run.Open)
}

func (u *setup) wordDecision(d run.Decision, key string) draft {
	w := draft{ChatMessage: abi.ChatMessage{
		Kind: "decision", Title: fmt.Sprintf("Decision %d, of %s", d.ID, cmp.Or(d.Topic.Name, "run "+d.Run)), Text: d.Text, Link: u.link(d.Run, ""),
	}}
	switch d.State {
	case store.QuestionAnswered:
		w.Outcome = strings.TrimSpace(fmt.Sprintf("Answered by %s: %s\n%s", d.ChosenBy, run.Chosen(d).Label, d.Remark))
		return w
	case store.QuestionWithdrawn:
		w.Outcome = "Withdrawn, since it needs no answer any more."
		return w
	case store.QuestionExpired:
		w.Outcome = fmt.Sprintf("Expired with no answer, which ends that work. Take note of it with: sluice decide %d --dismiss", d.ID)
		return w
	}
	for i, o := range d.Options {
		terms, number := run.TermsOf(d, o), i+1
		line := fmt.Sprintf("%d. %s", number, o.Label)
		if does := cmp.Or(run.Consequence(o), terms.Confirm); does != "" { // in the host's words, since a label may be an agent's
			line += " (" + does + ")"
		}
		if terms.Remark != "" {
			line += " It needs a remark."
		}
		if w.Lines = append(w.Lines, line); u.SecretEnv != "" && i < maxButtons {
			w.Buttons = append(w.Buttons, abi.ChatButton{Value: fmt.Sprint(key, ":", number), Label: fmt.Sprintf("%d. %s", number, o.Label), Recommended: i == 0})
		}
	}
	how := fmt.Sprintf("With a remark: /sluice answer %d OPTION REMARK", d.ID)
	if u.SecretEnv == "" {
		how = fmt.Sprintf("Answer with: sluice decide %d OPTION", d.ID)
	}
	if w.Lines = append(w.Lines, how); d.Topic.URL != "" {
		w.Lines = append(w.Lines, d.Topic.URL)
	}
	return w
}

func (u *setup) wordNeed(need Need) draft {
	w := draft{ChatMessage: abi.ChatMessage{Kind: "need", Title: need.Title, Text: need.Text, Link: u.link(need.Run, need.Task)}}
	if need.Task != "" {
		w.Kind = "task"
	}
	if need.Next != "" {
		w.Lines = append(w.Lines, "Next: "+need.Next)
	}
	if need.URL != "" {
		w.Lines = append(w.Lines, need.URL)
	}
	return w
}

// link returns the console's page of a run or else a task, or else its first. It is "" if the policy names no console.
func (u *setup) link(run, task string) string {
	switch {
	case u.ConsoleURL == "":
		return ""
	case run != "":
		return u.ConsoleURL + "/runs/" + url.PathEscape(run)
	case task != "":
		return u.ConsoleURL + "/tasks/" + url.PathEscape(task)
	}
	return u.ConsoleURL + "/"
}
