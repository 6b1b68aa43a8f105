package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/httpx"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// The limits of the http capability.
const (
	maxFetches       = 100
	maxResponseBytes = 4 << 20
	// fetchTime is half of a call's default, so that a gate can still answer.
	fetchTime = 5 * time.Second
)

func (h *host) fetch(ctx context.Context, request abi.HTTPRequest, scope runtime.Scope) (abi.HTTPResponse, error) {
	if h.fetches++; h.fetches > maxFetches {
		return abi.HTTPResponse{}, runtime.Refuse(abi.CodeTooLarge, "a plugin may make %d requests in one call", maxFetches)
	}
	return newFetcher(scope.Endpoints(), httpx.Transport(), fetchTime).fetch(ctx, request)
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
	} else if refusal, ok := errors.AsType[*fault.Error](err); ok {
		if code, err = abi.CodeDenied, refusal; refusal.Code == fault.TooLarge {
			code = abi.CodeTooLarge
		}
	} else if ctx.Err() != nil {
		err = fmt.Errorf("the server did not answer within %s", f.timeout)
	} else if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // its URL may be one that the server chose
	}
	return abi.HTTPResponse{}, runtime.Refuse(code, "%s", f.secrets.Redact(err.Error()))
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
	response, err := (&http.Client{Transport: f, CheckRedirect: f.checkRedirect}).Do(outgoing) //nolint:bodyclose // Read closes it.
	if err != nil {
		return abi.HTTPResponse{}, err
	}
	answer, err := httpx.Read(response, maxResponseBytes, f.secrets.Redactor)
	return abi.HTTPResponse(answer), err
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
	case len(earlier) > httpx.MaxRedirects:
		return runtime.Refuse(abi.CodeTooLarge, "the server redirected more than %d times", httpx.MaxRedirects)
	case last.Scheme == "https" && next.URL.Scheme != "https":
		return runtime.Refuse(abi.CodeDenied, "the server redirected away from https")
	case last.Host != next.URL.Host && f.secrets.Redact(next.URL.String()) != next.URL.String():
		return runtime.Refuse(abi.CodeDenied, "the server redirected to another host with a credential in the URL")
	}
	return nil
}
