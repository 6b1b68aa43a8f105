package plugin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/host/sys/fault"
)

// downloadTime bounds all the requests for one module.
const downloadTime = 2 * time.Minute

const sourceHint = "Name a .wasm file, an https:// URL or oci://REGISTRY/REPOSITORY:TAG."

// Fetch gets a module from a file, an https URL or an oci:// reference. Neither
// the candidate nor an error holds a URL's user, password or query.
func (s *Shelf) Fetch(ctx context.Context, source string) (Candidate, error) {
	scheme, rest, _ := strings.Cut(source, ":")
	ctx, cancel := context.WithTimeout(ctx, downloadTime)
	defer cancel()
	switch scheme = strings.ToLower(scheme); {
	case scheme == "https":
		return download(ctx, s.network, source)
	case scheme == "oci":
		return pull(ctx, s.network, strings.TrimPrefix(rest, "//"))
	case scheme == "http" || strings.HasPrefix(rest, "//"):
		return Candidate{}, fault.Invalid.New("a module cannot be fetched over %.20q", scheme).WithHint(sourceHint)
	}
	return s.ReadCandidate(source)
}

func download(ctx context.Context, network http.RoundTripper, source string) (Candidate, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil || request.URL.Host == "" {
		return Candidate{}, fault.Invalid.New("the source is not a valid URL").
			WithHint("Write it as https://HOST/PATH, and percent-encode any password.")
	}
	public := (&url.URL{Scheme: "https", Host: request.URL.Host, Path: request.URL.Path, RawPath: request.URL.RawPath}).String()
	response, err := (&http.Client{Transport: httpsOnly{network: network}}).Do(request)
	if err != nil {
		return Candidate{}, fetchFailure(public, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return Candidate{}, statusFailure(public, response.StatusCode, "Put a login in the URL, or download the file and add that.")
	}
	wasm, err := readBounded(response.Body, public)
	if err != nil {
		return Candidate{}, fetchFailure(public, err)
	}
	return Candidate{Wasm: wasm, Source: public, Remote: true}, nil
}

// httpsOnly refuses plain http wherever it turns up: in a redirect, or as a
// registry's token service.
type httpsOnly struct {
	network http.RoundTripper
	// except is the host and port of a registry on this machine that has no TLS.
	except string
}

func (t httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && (t.except == "" || request.URL.Host != t.except) {
		return nil, fmt.Errorf("the server leads to %s without https", request.URL.Host)
	}
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // it would carry a signed query to the next host
	return t.network.RoundTrip(request)
}

func statusFailure(source string, status int, loginHint string) error {
	text := fmt.Sprintf("fetch %s: the server answered %d %s", source, status, http.StatusText(status))
	switch status {
	case http.StatusNotFound:
		return fault.NotFound.New("%s", text).WithHint("Check the address, or the server may want a login. %s", loginHint)
	case http.StatusUnauthorized, http.StatusForbidden:
		return fault.Failed.New("%s", text).WithHint("%s", loginHint)
	}
	return fault.Failed.New("%s", text).WithHint("Try again later.")
}

// fetchFailure keeps only the text of a cause, less the logins and queries of any
// URLs that it quotes.
func fetchFailure(source string, cause error) error {
	if _, ours := errors.AsType[*fault.Error](cause); ours {
		return cause
	}
	switch {
	case errors.Is(cause, context.Canceled):
		return context.Canceled
	case errors.Is(cause, context.DeadlineExceeded):
		return fault.Failed.New("fetch %s: it timed out", source).
			WithHint("The limit is %s. Try again, or download the file and add that.", downloadTime)
	}
	if failed, ok := errors.AsType[*url.Error](cause); ok {
		cause = failed.Err
	}
	text := regexp.MustCompile(`(//)[^/"]*@|\?[^"]*`).ReplaceAllString(cause.Error(), "$1")
	return fault.Failed.New("fetch %s: %s", source, text).WithHint("Check the address and your connection.")
}
