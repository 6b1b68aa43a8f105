// Package rest is the client of a service that a policy names, such as a forge or a chat service. It
// holds the credential, keeps that out of all that it returns, pages, waits and retries.
//
// It is not a public API; only sdk/... is.
package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/sys/wait"
)

// The limits of one request.
const (
	MaxAnswerBytes = 16 << 20
	answerTime     = time.Minute
	// MaxTries is how often a request that is safe to repeat is sent to a service that fails.
	MaxTries = 3
	// maxWaits is how often a request is sent again after a rate limit.
	maxWaits = 5
)

// ErrUnanswered marks a write that may or may not have taken effect.
var ErrUnanswered = errors.New("it may have taken effect")

// API sends requests to a service's API, and to nowhere else. It is safe for concurrent use.
type API struct {
	Root *url.URL
	// Peer is what errors call the service, and Key is its key in the policy.
	Peer, Key string
	// Headers go with each request.
	Headers    map[string]string
	Credential Credential
	Network    http.RoundTripper
	Kept       *Cache // may be nil
	// MaxWait is the longest that one request waits for rate limits, and Progress is told of each wait.
	MaxWait  time.Duration
	Progress func(string)
	Now      func() time.Time
	Sleep    func(context.Context, time.Duration) error

	// Sent counts the requests.
	Sent atomic.Int64

	mu        sync.Mutex
	notBefore time.Time // when the last rate limit ends, for all requests
}

// New returns a client that has the defaults, and lacks only its credential.
func New(root *url.URL, peer, key string) *API {
	return &API{Root: root, Peer: peer, Key: key, Network: httpx.Transport(), MaxWait: 2 * time.Minute, Progress: func(string) {}, Now: time.Now, Sleep: wait.For}
}

// Request is one for [API.Send].
type Request struct {
	Method string
	URL    *url.URL
	Body   string
	// As is a credential to use in place of the client's.
	As Credential
	// Harmless is true of a POST that does no harm twice.
	Harmless bool
	// Public is true of a request to the site's own pages, which has no credential.
	Public bool
	// Proven is true if its path has a credential of its own, so that a 401 is an answer like any other.
	Proven bool
	// Shown, unless it is empty, stands in errors for a path that may hold a secret.
	Shown string
	// keep, if set, says whether an answer is fit for the cache.
	keep func(httpx.Answer) bool
}

// Reads reports whether it changes nothing.
func (r Request) Reads() bool { return r.Method == http.MethodGet }

func (r Request) String() string {
	return r.Method + " " + r.URL.Host + safetext.Excerpt(cmp.Or(r.Shown, r.URL.EscapedPath()), 200)
}

// Send returns the service's answer to a request, unless that says only to try later or that the
// credential is bad. It repeats a write only if the service has turned it away.
func (a *API) Send(ctx context.Context, r Request) (none httpx.Answer, _ error) {
	if r.As == nil {
		r.As = a.Credential
	}
	deadline := a.Now().Add(a.MaxWait)
	for failures, waits, renewed := 0, 0, false; ; {
		if err := a.awaitTurn(ctx, deadline); err != nil {
			return none, err
		}
		token, err := r.As.Token(ctx)
		if err != nil {
			return none, err
		}
		answer, err := a.follow(ctx, r, token)
		switch {
		case ctx.Err() != nil:
			return none, ctx.Err()
		case err != nil && errors.As(err, new(*fault.Error)):
			return none, err
		case err != nil || answer.Status >= http.StatusInternalServerError || answer.Status == http.StatusRequestTimeout:
			a.holdBack(httpx.RetryAfter(answer.Headers["retry-after"], a.clockOf(answer)))
			if failures++; failures == MaxTries || !r.Reads() && !r.Harmless {
				return none, a.unavailable(r, answer, err)
			}
			if err := a.Sleep(ctx, Backoff(failures)); err != nil {
				return none, err
			}
		case isRateLimit(answer):
			a.holdBack(a.pause(answer, waits))
			if waits++; waits > maxWaits {
				return none, a.rateLimited()
			}
		case answer.Status != http.StatusUnauthorized || r.Proven:
			return answer, nil
		case renewed || !r.As.Revoke(token):
			return none, fault.Unauthenticated.New("%s did not accept %s: %s", a.Root.Host, r.As, Summary(answer)).
				WithHint("Check that it is whole, is for this %s and has not expired.", a.Peer)
		default:
			renewed = true
		}
	}
}

// Browse returns the answer to a public request. A page that wants a login may answer in any way,
// so only one that says to try later is an error.
func (a *API) Browse(ctx context.Context, r Request) (httpx.Answer, error) {
	answer, err := a.exchange(ctx, r, Token{Echoes: new(httpx.Redactor)})
	if !errors.As(err, new(*fault.Error)) && (err != nil || answer.Status >= http.StatusInternalServerError || answer.Status == http.StatusTooManyRequests) {
		err = a.unavailable(r, answer, err)
	}
	return answer, err
}

// Backoff is the pause after so many failures in a row: 0.2 s, and then 0.8 s.
func Backoff(failures int) time.Duration { return 50 * time.Millisecond << (2 * failures) }

func (a *API) unavailable(r Request, answer httpx.Answer, cause error) error {
	if cause == nil {
		cause = errors.New(Summary(answer))
	}
	if !r.Reads() && !r.Harmless {
		cause = fmt.Errorf("%w; %w", cause, ErrUnanswered)
	}
	return fault.Unavailable.New("the %s did not answer %s: %w", a.Peer, r, cause).WithHint("Check the %s and the network, and try again.", a.Peer)
}

// Summary tells of an answer in one line.
func Summary(answer httpx.Answer) string {
	text := safetext.Excerpt(safetext.Squeeze(safetext.Excerpt(answer.Body, 2000)), 200)
	return strings.TrimSuffix(fmt.Sprintf("status %d: %s", answer.Status, safetext.Line(text)), ": ")
}

// follow sends a request, and follows redirects within the API, as for a repository that was renamed.
// A failure that trying again cannot mend is a fault.
func (a *API) follow(ctx context.Context, r Request, token Token) (httpx.Answer, error) {
	for range httpx.MaxRedirects + 1 {
		answer, err := a.exchange(ctx, r, token)
		if err != nil || answer.Status/100 != 3 {
			return answer, err
		}
		location := answer.Headers["location"]
		next, err := r.URL.Parse(location)
		keepsMethod := r.Reads() || answer.Status == http.StatusTemporaryRedirect || answer.Status == http.StatusPermanentRedirect
		if err != nil || location == "" || !Within(next, a.Root) || !keepsMethod {
			return answer, fault.Failed.New("the %s answered %s with status %d and a redirect to %.200q, which is not followed", a.Peer, r, answer.Status, location).
				WithHint("If the %s, or what it holds, has moved, change %q in the policy.", a.Peer, a.Key)
		}
		r.URL = next
	}
	return httpx.Answer{}, fault.Failed.New("the %s redirected %s more than %d times", a.Peer, r, httpx.MaxRedirects).WithHint("Check %q in the policy.", a.Key)
}

func (a *API) exchange(ctx context.Context, r Request, token Token) (answer httpx.Answer, _ error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	out, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), strings.NewReader(r.Body))
	if err != nil {
		return answer, err
	}
	out.Header.Set("User-Agent", "sluice")
	out.Header.Set("Accept", "application/json")
	if r.Body != "" {
		out.Header.Set("Content-Type", "application/json")
	}
	for name, value := range a.Headers {
		out.Header.Set(name, value)
	}
	if !r.Public {
		out.Header.Set(token.Header, token.Prefix+token.Secret)
	}
	earlier, known := a.Kept.get(r)
	if known {
		out.Header.Set("If-None-Match", earlier.Headers["etag"])
	}

	a.Sent.Add(1)
	response, err := a.Network.RoundTrip(out) //nolint:bodyclose // Read closes it.
	if err == nil {
		answer, err = httpx.Read(response, MaxAnswerBytes, token.Echoes)
	}
	switch refusal, refused := errors.AsType[*fault.Error](err); {
	case ctx.Err() != nil: // a server that sees us leave may end its body as if it were whole
		return httpx.Answer{}, fmt.Errorf("it took longer than %s", answerTime)
	case refused:
		return answer, refusal.Code.New("%s: %s", r, refusal.Message).WithHint("Check %q in the policy. docs/reference/limits.md has the limits.", a.Key)
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return answer, fault.Failed.New("%s: %w", r, err).WithHint("Add your certificate authority to the system's, or name its file in SSL_CERT_FILE.")
	case err != nil:
		return answer, errors.New(token.Echoes.Redact(err.Error()))
	case known && answer.Status == http.StatusNotModified:
		return refreshed(earlier, answer), nil
	}
	a.Kept.put(r, answer)
	return answer, nil
}

// isRateLimit knows that GitHub also says 403, or 200 to GraphQL, and for its secondary limits may say so only in words.
// Linear says 400.
func isRateLimit(answer httpx.Answer) bool {
	spent := quota(answer, "remaining") == "0"
	switch answer.Status {
	case http.StatusOK:
		return spent && strings.Contains(answer.Body, `"type":"RATE_LIMIT`)
	case http.StatusBadRequest:
		return strings.Contains(answer.Body, `"RATELIMITED"`)
	case http.StatusForbidden:
		return spent || answer.Headers["retry-after"] != "" || strings.Contains(strings.ToLower(answer.Body), "rate limit")
	}
	return answer.Status == http.StatusTooManyRequests
}

func quota(answer httpx.Answer, what string) string {
	if value, ok := answer.Headers["x-ratelimit-"+what]; ok {
		return value
	}
	return answer.Headers["ratelimit-"+what]
}

// pause returns how long a rate limit lasts, after so many earlier waits.
func (a *API) pause(answer httpx.Answer, waits int) time.Duration {
	if header := answer.Headers["retry-after"]; header != "" {
		return max(httpx.RetryAfter(header, a.clockOf(answer)), Backoff(waits))
	}
	remaining := quota(answer, "remaining")
	if reset, err := strconv.ParseInt(quota(answer, "reset"), 10, 64); err == nil && (remaining == "0" || remaining == "") {
		return max(time.Unix(reset, 0).Sub(a.clockOf(answer)), time.Second<<waits)
	}
	return time.Minute << waits
}

// clockOf returns the time by the service's own clock, to which its dates refer.
func (a *API) clockOf(answer httpx.Answer) time.Time {
	if date, err := http.ParseTime(answer.Headers["date"]); err == nil {
		return date
	}
	return a.Now()
}

func (a *API) holdBack(pause time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if until := a.Now().Add(min(pause, time.Hour)); until.After(a.notBefore) { // a wrong header must not silence a service for days
		a.notBefore = until
	}
}

func (a *API) heldUntil() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.notBefore
}

// awaitTurn waits out a rate limit, or fails at once if that would pass the deadline.
func (a *API) awaitTurn(ctx context.Context, deadline time.Time) error {
	until := a.heldUntil()
	pause := until.Sub(a.Now())
	switch {
	case pause <= 0:
		return nil
	case until.After(deadline):
		return a.rateLimited()
	case pause >= time.Second:
		a.Progress(fmt.Sprintf("waiting %s, as %s asks", pause.Round(time.Second), a.Root.Host))
	}
	return a.Sleep(ctx, pause)
}

func (a *API) rateLimited() error {
	return fault.RateLimited.New("%s has set a rate limit, and takes no more requests for now", a.Root.Host).
		WithHint("Try again in %s.", max(a.heldUntil().Sub(a.Now()), time.Second).Round(time.Second))
}
