package toolchain

import (
	"context"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// Limits on what a registry is asked.
const (
	visitLimit   = 5 * time.Second
	pageLimit    = 1 << 20
	maxRedirects = 5
)

// Files that every mirror of a public registry has. Go's is large, as only those are kept elsewhere.
const (
	goSample    = "golang.org/toolchain/@v/v0.0.1-go1.21.0.linux-amd64.zip"
	npmSample   = "ms/-/ms-2.1.3.tgz"
	pipSample   = "pip/"
	cargoSample = "serde/1.0.0/download"
)

var firstLink = lazy.Regexp(`href="([^"]+\.(?:whl|tar\.gz)[^"]*)"`)

// hosts returns a registry's host, and those that it sends a download to. It is not sure if the registry did not answer.
func (i index) hosts(ctx context.Context) (hosts []string, sure bool) {
	ctx, cancel := context.WithTimeout(ctx, visitLimit)
	defer cancel()
	v := visit{registry: i.URL, hosts: []string{hostPort(i.URL)}}
	switch i.tool {
	case "go":
		v.get(ctx, i.URL.JoinPath(goSample), 0)
	case "npm", "yarn":
		v.get(ctx, i.URL.JoinPath(npmSample), 0)
	case "pip", "uv":
		page, at := v.get(ctx, i.URL.JoinPath(pipSample), pageLimit)
		if link := firstLink().FindSubmatch(page); link != nil {
			if file, err := at.Parse(html.UnescapeString(string(link[1]))); err == nil {
				v.get(ctx, file, 0)
			}
		}
	case "cargo":
		var config struct {
			Downloads string `json:"dl"`
		}
		if page, _ := v.get(ctx, i.URL.JoinPath("config.json"), pageLimit); json.Unmarshal(page, &config) == nil {
			for _, u := range urlsIn(config.Downloads) {
				v.get(ctx, u.JoinPath(cargoSample), 0)
			}
		}
	}
	return v.hosts, !v.failed
}

// visit notes the hosts that one registry leads to. It sends no credentials.
type visit struct {
	registry *url.URL
	hosts    []string
	failed   bool
}

// admit notes a URL's host, unless a registry elsewhere tries to open this machine or an address near it.
func (v *visit) admit(u *url.URL) bool {
	_, err := netip.ParseAddr(u.Hostname())
	named := err != nil && strings.Contains(u.Hostname(), ".") && !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(u.Hostname()), "."), ".localhost")
	ok := named || hostPort(u) == hostPort(v.registry) || endpoint.IsLoopback(u.Hostname()) && endpoint.IsLoopback(v.registry.Hostname())
	if ok = ok && !strings.Contains(u.Host, "*"); ok {
		v.hosts = append(v.hosts, hostPort(u))
	}
	return ok
}

// get returns the start of a page, and where it was found.
func (v *visit) get(ctx context.Context, u *url.URL, limit int64) ([]byte, *url.URL) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil || !v.admit(u) {
		return nil, u
	}
	request.Header.Set("Accept", "text/html, */*;q=0.1")
	proxy := httpproxy.FromEnvironment().ProxyFunc()
	transport := &http.Transport{DisableKeepAlives: true, Proxy: func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }}
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects || !v.admit(next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		v.failed = true
		return nil, u
	}
	defer response.Body.Close()
	page, err := io.ReadAll(io.LimitReader(response.Body, limit))
	v.failed = v.failed || err != nil || response.StatusCode >= http.StatusInternalServerError
	return page, response.Request.URL
}
