// Package chattest has fakes of Discord and Slack, written from their documented limits, errors and
// signatures. They share no code with the plugins, and have never been compared with the real services.
// Where a limit is in "characters", they count UTF-16 units, which is the strictest reading.
//
// It is not a public API; only sdk/... is.
package chattest

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Two people's accounts, which both services take.
const (
	Ann = "1001"
	Bob = "1002"
)

// All starts each fake.
var All = []func(testing.TB) Service{Discord, Slack}

// Service is a chat service with one channel, on loopback. It is safe for concurrent use.
type Service interface {
	// Plugin is the policy's "use", API its "url", and Config its "with".
	Plugin() string
	API() string
	Config() json.RawMessage
	Token() string
	// Secret is what checks a delivery: a signing secret, or a public key in hex.
	Secret() string
	// SetClock replaces time.Now, which stamps messages and signatures.
	SetClock(now func() time.Time)

	// Messages are the bot's, oldest first, without its responses.
	Messages() []Message
	Responses() []Response
	// Pinged is everyone whom the bot would have notified by a mention: an id, "everyone", "here" or "channel".
	Pinged() []string
	// Requests counts those to the API.
	Requests() int

	// These are what the service would deliver when a person acts. A thread of "" is the channel.
	// Slack takes no command in a thread, and delivers it as from the channel.
	Click(account, messageID, value string) Delivery
	Command(account, thread, words string) Delivery
	// Say also adds the message to the history, which is the only place where Discord tells of it.
	Say(account, thread, text string) (_ Delivery, delivered bool)
	// Ping is the delivery with which the service tries an endpoint.
	Ping() Delivery
	// Sign makes a delivery of any body.
	Sign(body string) Delivery

	// SetDown makes every request fail with 503.
	SetDown(bool)
	// Limit makes the next requests fail with 429.
	Limit(requests int, retryAfter time.Duration)
	// LoseAnswer has the next write done, and then drops its connection.
	LoseAnswer()
	// HideHistory takes away the bot's leave to read the channel's history.
	HideHistory(bool)
	// Delete removes a message, and Copy has another bot post its like.
	Delete(messageID string)
	Copy(messageID string)
	// Archive lets a thread fall asleep, as only Discord's do. Lock closes it.
	Archive(thread string)
	Lock(thread string)
}

// Message is a message as people see it.
type Message struct {
	ID string
	// Thread is the one that it is in, and Opens the one that starts at it, as the built-in plugin names
	// them. On Slack one starts at every message in the channel.
	Thread, Opens string
	// Text has lost whatever the service takes for markup.
	Text    string
	Buttons []Button
	// Links are the URLs that can be clicked, and Unfurls is true if the service would fetch them.
	Links   []string
	Unfurls bool
	Edits   int
}

// Button is a button of a [Message].
type Button struct {
	Label, Value string
	Recommended  bool
}

// Response is the bot's answer to what a person did.
type Response struct {
	Account, Text string
	// Private is true if nobody else sees it.
	Private bool
}

// Delivery is a signed request from a service.
type Delivery struct {
	Header http.Header
	Body   string
}

// Request addresses the delivery to an endpoint.
func (d Delivery) Request(ctx context.Context, url string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(d.Body))
	if err != nil {
		panic(err)
	}
	request.Header = d.Header.Clone()
	return request
}
