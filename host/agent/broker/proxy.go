package broker

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi"
)

const (
	// maxOpenCalls bounds how far a turn can overspend before the cost of a call is known.
	maxOpenCalls = 16
	// maxBodyBytes bounds a request, and a line of a reply.
	maxBodyBytes = 64 << 20
	// lingering is how long a reply is read after the agent has hung up, since its
	// counts come last.
	lingering = 2 * time.Second
)

var (
	// credential matches the names of headers and parameters that may hold a key. A key
	// is put in no other, since a provider may quote those.
	credential = lazy.Regexp(`(?i)auth|key|token|secret|passw|cookie`)
	// plainPath matches a path that no server reads as another.
	plainPath = lazy.Regexp(`^(/[\w@-][\w.:@-]*)+$`)
	// unforwarded are the headers of one connection or one encoding, and those that
	// would make a request another.
	unforwarded = lazy.Regexp(`(?i)^(connection|keep-alive|te|trailer|transfer-encoding|upgrade|content-length|accept-encoding|proxy-.*|x-forwarded-.*|x-original-.*|x-rewrite-.*|.*-method(-override)?)$`)
)

// route leads to one provider.
type route struct {
	abi.Provider
	upstream *url.URL
	keys     []string
}

func (b *Broker) serve(w http.ResponseWriter, in *http.Request) {
	prefix, rest, _ := strings.Cut(strings.TrimPrefix(in.URL.Path, "/"), "/")
	r, operation := b.routes[prefix], "/"+rest
	if r == nil {
		refuse(w, http.StatusNotFound, "no provider is at this address")
		return
	}
	i := slices.IndexFunc(r.APIs, func(api abi.API) bool { matches, _ := path.Match(api.Path, operation); return matches })
	switch {
	case in.Header.Get("Upgrade") != "":
		refuse(w, http.StatusUpgradeRequired, "calls are metered only over HTTP")
		return
	case i < 0 || !plainPath().MatchString(operation) || in.Method != http.MethodPost && (in.Method != http.MethodGet || r.APIs[i].Usage != nil):
		refuse(w, http.StatusNotFound, "the agent's adapter describes no such call")
		return
	}
	select {
	case b.slots <- struct{}{}:
		defer func() { <-b.slots }()
	case <-in.Context().Done():
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, in.Body, maxBodyBytes))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, "the request was cut off, or is larger than 64 MiB")
		return
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(in.Context()))
	defer cancel()
	defer context.AfterFunc(in.Context(), func() { time.AfterFunc(lingering, cancel) })()
	out, ok := b.sign(ctx, r, in, operation, body)
	switch api := r.APIs[i]; {
	case !ok:
		refuse(w, http.StatusUnauthorized, "the request does not carry this turn's placeholder key")
	case api.Usage == nil:
		abortOn(b.relay(w, out, newMeter(api, body)))
	case b.admit(ctx, w):
		m := newMeter(api, body)
		err := b.relay(w, out, m)
		b.record(context.WithoutCancel(ctx), r, m, accountOf(out), ctx.Err() != nil)
		abortOn(err)
	}
}

// abortOn keeps a reply that was cut off from looking whole.
func abortOn(err error) {
	if err != nil {
		panic(http.ErrAbortHandler)
	}
}

// sign returns the request for the provider, with real keys. Credentials of the agent's
// own are dropped, or it could send the repository to a stranger's account.
func (b *Broker) sign(ctx context.Context, r *route, in *http.Request, operation string, body []byte) (_ *http.Request, ok bool) {
	carry := func(from, to map[string][]string) {
		for name, values := range from {
			for _, value := range values {
				isKey := false
				if credential().MatchString(name) {
					if value, isKey = b.redeem(r, value); !isKey && !r.Login {
						continue
					}
				}
				to[name], ok = append(to[name], value), ok || isKey
			}
		}
	}
	target, query, header := r.upstream.JoinPath(operation), r.upstream.Query(), http.Header{}
	carry(in.URL.Query(), query)
	carry(in.Header, header)
	for name := range header {
		if unforwarded().MatchString(name) {
			delete(header, name)
		}
	}
	target.RawQuery = query.Encode()
	out, err := http.NewRequestWithContext(ctx, in.Method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, false
	}
	if out.Header = header; target.User != nil && header.Get("Authorization") == "" {
		password, _ := target.User.Password()
		out.SetBasicAuth(target.User.Username(), password)
	}
	return out, ok || r.Login || len(r.keys) == 0
}

// redeem returns a credential with the real key in it, if it is one of the route's. An
// agent that is not sandboxed reads the real key from the user's own settings.
func (b *Broker) redeem(r *route, value string) (string, bool) {
	for _, key := range r.keys {
		for _, scheme := range []string{"", "Bearer ", "Basic "} {
			if value == scheme+b.keys[key] || value == scheme+key {
				return scheme + key, true
			}
		}
	}
	return value, false
}

// admit asks the ledger for a call, and answers the agent if it may not be made.
func (b *Broker) admit(ctx context.Context, w http.ResponseWriter) (admitted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.unrecorded
	if err == nil && b.ledger != nil {
		admitted, err = b.ledger.Admit(ctx, b.open+1)
	}
	switch {
	case err != nil:
		refuse(w, http.StatusServiceUnavailable, "the store cannot be asked for money, so this call was not made")
		return false
	case !admitted: // agents try again after any other status
		refuse(w, http.StatusBadRequest, "the budget has no room for this call, so it was not made")
		return false
	}
	b.open++
	return true
}

func (b *Broker) record(ctx context.Context, r *route, m *meter, account string, abandoned bool) {
	call := Call{Provider: r.Name, Status: m.status, Usage: m.usage(abandoned), Quota: map[string]string{}}
	if !abandoned && (m.status == 0 || m.cut) {
		call.Status = http.StatusBadGateway
	}
	call.Price = cmp.Or(b.plan.Price, policy.Price(r.Prices[m.model()]))
	for name, values := range m.header {
		name = strings.ToLower(name)
		if slices.ContainsFunc(append(slices.Clip(r.QuotaHeaders), "retry-after"), func(start string) bool { return strings.HasPrefix(name, strings.ToLower(start)) }) {
			call.Quota[name] = b.keys.scrub(values[0])
		}
	}
	if call.Readings = readings(r.QuotaWindows, m.header, m.answered, account); len(call.Readings) > 0 {
		call.Age = time.Since(m.answered)
	}
	call.RetryAfter = httpx.RetryAfter(m.header.Get("Retry-After"), time.Now())
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open--
	b.unrecorded = errors.Join(b.unrecorded, b.ledger.Record(ctx, call))
}

// relay makes a call, and passes its reply on line by line. It fails if the reply was cut off.
func (b *Broker) relay(w http.ResponseWriter, out *http.Request, m *meter) error {
	reply, err := b.transport.RoundTrip(out) // which follows no redirect, and undoes gzip
	if err != nil {
		refuse(w, http.StatusBadGateway, b.keys.scrub("cannot reach "+out.URL.Host+": "+err.Error()))
		return nil
	}
	defer reply.Body.Close()
	m.status, m.header, m.answered = reply.StatusCode, reply.Header, time.Now()
	if encoding := reply.Header.Get("Content-Encoding"); reply.StatusCode/100 == 3 || encoding != "" && encoding != "identity" {
		refuse(w, http.StatusBadGateway, out.URL.Host+" answered with a redirect, or in an encoding that was not asked for")
		return nil
	}
	for name, values := range reply.Header {
		if !unforwarded().MatchString(name) && name != "Set-Cookie" {
			for _, value := range values {
				w.Header().Add(name, b.keys.scrub(value))
			}
		}
	}
	w.WriteHeader(reply.StatusCode)
	flusher := http.NewResponseController(w)
	_ = flusher.Flush() // an agent that has hung up is still charged, here and below
	lines := bufio.NewScanner(reply.Body)
	lines.Buffer(nil, maxBodyBytes)
	lines.Split(wholeLines)
	for lines.Scan() {
		m.read(lines.Bytes())
		_, _ = io.WriteString(w, b.keys.scrub(lines.Text()))
		_ = flusher.Flush()
	}
	m.cut = lines.Err() != nil
	return lines.Err()
}

// wholeLines splits after the last line feed, so that no key is ever in two pieces.
func wholeLines(data []byte, atEnd bool) (int, []byte, error) {
	end := bytes.LastIndexByte(data, '\n') + 1
	if atEnd {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// refuse answers in the shape that most providers give an error.
func refuse(w http.ResponseWriter, status int, reason string) {
	type failure struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct {
		Error failure `json:"error"`
	}{failure{"sluice_broker", "Sluice: " + reason}})
}
