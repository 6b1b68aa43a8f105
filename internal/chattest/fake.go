package chattest

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
	"unicode/utf16"
)

// The authors that are not people.
const self, otherBot = "9001", "9002"

// object is JSON that a fake sends. Its shapes are the services', with fields that nothing here reads.
type object = map[string]any

// post is anybody's message.
type post struct {
	Message
	author string
	at     time.Time
	// source is its text as it was sent, and metadata what Slack keeps with it.
	source   string
	metadata json.RawMessage
	// responds is true of a response that all can see.
	responds bool
}

func (p *post) byBot() bool { return p.author == self || p.author == otherBot }

// fake is what the two services have in common.
type fake struct {
	tb     testing.TB
	server *httptest.Server
	// newID gives a message's id. Ids rise with time.
	newID func() string

	mu               sync.Mutex
	now              func() time.Time
	posts            []*post
	responses        []Response
	pinged           []string
	archived, locked map[string]bool
	requests, limits int
	retryAfter       time.Duration
	down, lose       bool
	hidden           bool
}

// api answers a request with a status and JSON. The lock is held.
type api interface {
	answer(r *http.Request, body []byte) (int, any)
	tooMany(wait time.Duration) any
}

func (f *fake) start(tb testing.TB, service api, newID func() string) {
	tb.Helper()
	f.tb, f.newID, f.now, f.archived, f.locked = tb, newID, time.Now, map[string]bool{}, map[string]bool{}
	f.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // what is cut short is not JSON
		defer f.lock()()
		f.requests++
		var (
			status int
			answer any
		)
		switch {
		case f.down:
			http.Error(w, "upstream connect error", http.StatusServiceUnavailable)
			return
		case f.limits > 0:
			f.limits--
			w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(f.retryAfter.Seconds()))))
			status, answer = http.StatusTooManyRequests, service.tooMany(f.retryAfter)
		default:
			status, answer = service.answer(r, body)
			if f.lose && r.Method != http.MethodGet {
				f.lose = false
				panic(http.ErrAbortHandler)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, encode(answer))
	}))
	tb.Cleanup(f.server.Close)
}

func (f *fake) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

func (f *fake) SetClock(now func() time.Time) { defer f.lock()(); f.now = now }
func (f *fake) SetDown(down bool)             { defer f.lock()(); f.down = down }
func (f *fake) LoseAnswer()                   { defer f.lock()(); f.lose = true }
func (f *fake) HideHistory(hidden bool)       { defer f.lock()(); f.hidden = hidden }
func (f *fake) Archive(thread string)         { defer f.lock()(); f.archived[thread] = true }
func (f *fake) Lock(thread string)            { defer f.lock()(); f.locked[thread] = true }
func (f *fake) Requests() int                 { defer f.lock()(); return f.requests }
func (f *fake) Pinged() []string              { defer f.lock()(); return slices.Clone(f.pinged) }
func (f *fake) Responses() []Response         { defer f.lock()(); return slices.Clone(f.responses) }

func (f *fake) Limit(requests int, retryAfter time.Duration) {
	defer f.lock()()
	f.limits, f.retryAfter = requests, retryAfter
}

func (f *fake) Messages() (messages []Message) {
	defer f.lock()()
	for _, p := range f.posts {
		if p.author == self && !p.responds {
			messages = append(messages, p.Message)
		}
	}
	return messages
}

func (f *fake) Delete(messageID string) {
	defer f.lock()()
	gone := f.must(messageID)
	f.posts = slices.DeleteFunc(f.posts, func(p *post) bool { return p == gone })
}

func (f *fake) Copy(messageID string) {
	defer f.lock()()
	like := *f.must(messageID)
	like.author = otherBot
	f.add(like)
}

func (f *fake) add(p post) *post {
	p.ID, p.at = f.newID(), f.now()
	f.posts = append(f.posts, &p)
	return &p
}

func (f *fake) find(id string) *post {
	if i := slices.IndexFunc(f.posts, func(p *post) bool { return p.ID == id }); i >= 0 {
		return f.posts[i]
	}
	return nil
}

// must finds a message that the test names.
func (f *fake) must(id string) *post {
	p := f.find(id)
	if p == nil {
		f.tb.Errorf("there is no message %q", id)
		return &post{}
	}
	return p
}

// show replaces what a message shows.
func (p *post) show(seen Message) {
	p.Text, p.Buttons, p.Links, p.Unfurls = seen.Text, seen.Buttons, seen.Links, seen.Unfurls
}

func (f *fake) timestamp() string { return strconv.FormatInt(f.now().Unix(), 10) }

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// within reports whether a text has from least to most characters.
func within(text string, least, most int) bool {
	length := len(utf16.Encode([]rune(text)))
	return least <= length && length <= most
}
