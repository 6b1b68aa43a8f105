// Package httpx has what every request that carries a credential needs: a transport, a
// bounded read, and a way to keep the credential out of the answer.
//
// It is not a public API; only sdk/... is.
package httpx

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// MaxRedirects is how many redirects one request may follow.
const MaxRedirects = 5

// Transport returns the process's transport. It refuses with [fault.Forbidden] to connect to an
// address that is no server's.
var Transport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Control: checkAddress}).DialContext,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        time.Minute,
		MaxIdleConnsPerHost:    16,
		MaxResponseHeaderBytes: 64 << 10,
	}
})

// checkAddress sees what a name resolved to. Private ranges pass, since a team's
// own services live there and must still show a certificate for the granted name.
func checkAddress(_, address string, _ syscall.RawConn) error {
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	if ip := resolved.Addr().Unmap(); !ip.IsGlobalUnicast() && !ip.IsLoopback() {
		return fault.Forbidden.New("%s is a link-local, multicast or unspecified address", ip)
	}
	return nil
}

// Answer is a whole response, with no credential in it.
type Answer struct {
	Status int
	// Headers have lower-case names.
	Headers map[string]string
	Body    string
}

// Read reads and closes a response. A body of more than limit bytes is [fault.TooLarge].
func Read(response *http.Response, limit int, secrets *Redactor) (Answer, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	switch encoding := response.Header.Get("Content-Encoding"); {
	case err != nil:
		return Answer{}, err
	case len(body) > limit:
		return Answer{}, fault.TooLarge.New("the response is past the limit of %d MiB", limit>>20)
	case len(body) > 0 && encoding != "" && encoding != "identity": // it could hide a credential
		return Answer{}, errors.New("the response has a Content-Encoding that was not asked for")
	}
	response.Header.Del("Set-Cookie") // a session is as good as the credential that opened it
	headers := make(map[string]string, len(response.Header))
	for name, values := range response.Header {
		headers[secrets.Redact(strings.ToLower(name))] = secrets.Redact(strings.Join(values, ", "))
	}
	return Answer{response.StatusCode, headers, secrets.Redact(string(body))}, nil
}

// RetryAfter returns the wait that a Retry-After header asks for, up to a week. It is zero for
// a header that is empty or malformed.
func RetryAfter(header string, now time.Time) time.Duration {
	const week = 7 * 24 * time.Hour
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 { // some services give a fraction
		return time.Duration(min(seconds, week.Seconds()) * float64(time.Second))
	}
	date, _ := http.ParseTime(header) // anything else is long past
	return min(max(date.Sub(now), 0), week)
}
