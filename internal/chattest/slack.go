package chattest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

const (
	slackTeam, slackApp, slackChannel = "T0700", "A0900", "C0800"
	// slackThread starts the name of a thread, which ends with its first message's timestamp.
	slackThread = slackChannel + "/"
)

type slack struct {
	fake
	lastMicros int64
}

// Slack starts a fake of Slack.
func Slack(tb testing.TB) Service {
	tb.Helper()
	s := &slack{}
	s.start(tb, s, func() string {
		s.lastMicros = max(s.lastMicros+1, s.now().UnixMicro())
		return fmt.Sprintf("%d.%06d", s.lastMicros/1e6, s.lastMicros%1e6)
	})
	return s
}

func (s *slack) Plugin() string { return "slack" }
func (s *slack) API() string    { return s.server.URL + "/api" }
func (s *slack) Token() string  { return "fake-slack-token" }
func (s *slack) Secret() string { return "fake-slack-signing-secret" }
func (s *slack) Config() json.RawMessage {
	return json.RawMessage(encode(object{"channel": slackChannel}))
}

func (s *slack) Sign(body string) Delivery { defer s.lock()(); return s.sign(body) }

func (s *slack) sign(body string) Delivery {
	stamp, mac, contentType := s.timestamp(), hmac.New(sha256.New, []byte(s.Secret())), "application/x-www-form-urlencoded"
	if strings.HasPrefix(body, "{") {
		contentType = "application/json"
	}
	mac.Write([]byte("v0:" + stamp + ":" + body))
	return Delivery{http.Header{
		"Content-Type": {contentType}, "X-Slack-Request-Timestamp": {stamp}, "X-Slack-Signature": {"v0=" + hex.EncodeToString(mac.Sum(nil))},
	}, body}
}

func (s *slack) Ping() Delivery {
	return s.Sign(encode(object{"type": "url_verification", "token": "legacy", "challenge": "the-challenge"}))
}

// responseURL is on the fake itself, which has no such method.
func (s *slack) responseURL() string { return s.server.URL + "/hooks/" + s.newID() }

func (s *slack) Click(account, messageID, value string) Delivery {
	defer s.lock()()
	return s.sign(url.Values{"payload": {encode(object{
		"type": "block_actions", "api_app_id": slackApp, "token": "legacy", "trigger_id": s.newID() + ".trigger", "response_url": s.responseURL(),
		"team":      object{"id": slackTeam},
		"user":      object{"id": account, "username": "user" + account, "team_id": slackTeam},
		"channel":   object{"id": slackChannel, "name": "sluice"},
		"container": object{"type": "message", "message_ts": messageID, "channel_id": slackChannel, "is_ephemeral": false},
		"message":   s.message(s.must(messageID)),
		"actions":   []object{{"type": "button", "action_id": value, "block_id": "b1", "value": value, "action_ts": s.newID()}},
	})}}.Encode())
}

var slackEntities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

func (s *slack) Command(account, _, words string) Delivery {
	defer s.lock()()
	return s.sign(url.Values{
		"token": {"legacy"}, "team_id": {slackTeam}, "api_app_id": {slackApp}, "channel_id": {slackChannel}, "channel_name": {"sluice"},
		"user_id": {account}, "user_name": {"user" + account}, "command": {"/sluice"}, "text": {slackEntities.Replace(words)},
		"trigger_id": {s.newID() + ".trigger"}, "response_url": {s.responseURL()},
	}.Encode())
}

func (s *slack) Say(account, thread, text string) (Delivery, bool) {
	defer s.lock()()
	event := s.message(s.add(post{Message: Message{Thread: thread}, author: account, source: bareURL.ReplaceAllString(slackEntities.Replace(text), "<$0>")}))
	event["channel"], event["channel_type"], event["event_ts"] = slackChannel, "channel", event["ts"]
	return s.sign(encode(object{
		"type": "event_callback", "token": "legacy", "team_id": slackTeam, "api_app_id": slackApp,
		"event_id": "Ev" + s.newID(), "event_time": s.now().Unix(), "event": event,
	})), true
}

func (s *slack) message(p *post) object {
	m := object{"type": "message", "ts": p.ID, "user": p.author, "text": p.source}
	if p.byBot() {
		m["bot_id"] = "B" + p.author
	}
	for _, other := range s.posts {
		if other.Thread == slackThread+p.ID {
			m["thread_ts"] = p.ID
		}
	}
	if p.Thread != "" {
		m["thread_ts"] = strings.TrimPrefix(p.Thread, slackThread)
	}
	return m
}
