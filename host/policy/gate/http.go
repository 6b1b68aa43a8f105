package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// The limits of the http capability.
const (
	maxFetches       = 100
	maxRedirects     = 5
	maxResponseBytes = 4 << 20
	maxHeaderBytes   = 64 << 10
	// fetchTime is half of a call's default, so that a gate can still answer.
	fetchTime = 5 * time.Second
)

var sharedTransport = sync.OnceValue(func() *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Control: checkAddress}).DialContext,
		ForceAttemptHTTP2:      true,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxHeaderBytes,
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
		return runtime.Refuse(abi.CodeDenied, "%s is a link-local, multicast or unspecified address", ip)
	}
	return nil
}

func (h *host) fetch(ctx context.Context, request abi.HTTPRequest, scope runtime.Scope) (abi.HTTPResponse, error) {
	if h.fetches++; h.fetches > maxFetches {
		return abi.HTTPResponse{}, runtime.Refuse(abi.CodeTooLarge, "a gate may make %d requests in one decision", maxFetches)
	}
	return newFetcher(scope.Endpoints(), sharedTransport(), fetchTime).fetch(ctx, request)
}

// fetcher makes requests on behalf of one plugin.
type fetcher struct {
	granted endpoint.Set
	secrets secrets
	network http.RoundTripper
	timeout time.Duration
}

func newFetcher(granted endpoint.Set, network http.RoundTripper, timeout time.Duration) *fetcher {
	return &fetcher{granted, readSecrets(granted), network, timeout}
}

// fetch fails only with an [*abi.Error]. Nothing that it returns holds a
// credential.
func (f *fetcher) fetch(ctx context.Context, request abi.HTTPRequest) (abi.HTTPResponse, error) {
	if err := f.granted.Check(request); err != nil {
		return abi.HTTPResponse{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	response, err := f.send(ctx, request)
	if err == nil && ctx.Err() == nil { // a server that sees us leave may end its body as if it were whole
		return response, nil
	}
	code := abi.CodeUnavailable
	if refusal, ok := errors.AsType[*abi.Error](err); ok {
		code, err = refusal.Code, refusal
	} else if ctx.Err() != nil {
		err = fmt.Errorf("the server did not answer within %s", f.timeout)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL may be one that the server chose
	}
	return abi.HTTPResponse{}, runtime.Refuse(code, "%s", f.secrets.redact(err.Error()))
}

func (f *fetcher) send(ctx context.Context, request abi.HTTPRequest) (abi.HTTPResponse, error) {
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), request.URL, strings.NewReader(request.Body))
	if err != nil {
		return abi.HTTPResponse{}, err
	}
	outgoing.Header.Set("User-Agent", "sluice")
	for name, value := range request.Headers {
		outgoing.Header.Set(name, value)
	}
	response, err := (&http.Client{Transport: f, CheckRedirect: f.checkRedirect}).Do(outgoing)
	if err != nil {
		return abi.HTTPResponse{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseBytes+1))
	switch encoding := response.Header.Get("Content-Encoding"); {
	case err != nil:
		return abi.HTTPResponse{}, err
	case len(body) > maxResponseBytes:
		return abi.HTTPResponse{}, runtime.Refuse(abi.CodeTooLarge, "the response is past the limit of %d MiB", maxResponseBytes>>20)
	case len(body) > 0 && encoding != "" && encoding != "identity": // it could hide a credential
		return abi.HTTPResponse{}, errors.New("the response has a Content-Encoding that was not asked for")
	}
	response.Header.Del("Set-Cookie") // a session is as good as the credential that opened it
	headers := make(map[string]string, len(response.Header))
	for name, values := range response.Header {
		headers[f.secrets.redact(strings.ToLower(name))] = f.secrets.redact(strings.Join(values, ", "))
	}
	return abi.HTTPResponse{Status: response.StatusCode, Headers: headers, Body: f.secrets.redact(string(body))}, nil
}

// RoundTrip checks each hop against the grants. It adds a host's credentials to a
// copy of the request, where the client cannot pass them on.
func (f *fetcher) RoundTrip(request *http.Request) (*http.Response, error) {
	matches, err := f.granted.Reach(request.URL)
	if err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	for _, e := range matches {
		if err := f.secrets.add(request.Header, e); err != nil {
			return nil, err
		}
	}
	return f.network.RoundTrip(request)
}

func (f *fetcher) checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer")
	switch last := earlier[len(earlier)-1].URL; {
	case len(earlier) > maxRedirects:
		return runtime.Refuse(abi.CodeTooLarge, "the server redirected more than %d times", maxRedirects)
	case last.Scheme == "https" && next.URL.Scheme != "https":
		return runtime.Refuse(abi.CodeDenied, "the server redirected away from https")
	case last.Host != next.URL.Host && f.secrets.redact(next.URL.String()) != next.URL.String():
		return runtime.Refuse(abi.CodeDenied, "the server redirected to another host with a credential in the URL")
	}
	return nil
}
