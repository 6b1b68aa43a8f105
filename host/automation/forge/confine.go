package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/rest"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/endpoint"
)

// checkProfile holds a plugin's profile to the policy's site, and returns the root of the API.
func checkProfile(site abi.ForgeSite, p abi.ForgeProfile) (*url.URL, error) {
	front, err := url.Parse(site.URL)
	if err != nil {
		return nil, err
	}
	atSite := func(address string) bool {
		u, err := url.Parse(address)
		return err == nil && !strings.ContainsAny(address, "?#") && (rest.Within(u, front) || rest.Within(u, &url.URL{Scheme: front.Scheme, Host: "api." + front.Host}))
	}
	root, err := url.Parse(strings.TrimRight(p.API, "/"))
	if err != nil || !atSite(p.API) {
		return nil, fmt.Errorf("its API, %.200q, is not at %s", p.API, site.URL)
	}
	if p.GraphQL != "" && (!atSite(p.GraphQL) || !strings.HasPrefix(p.GraphQL, root.Scheme+"://"+root.Host+"/") || !strings.HasSuffix(p.GraphQL, "/graphql")) {
		return nil, fmt.Errorf("its GraphQL URL, %.200q, is not a /graphql on the host of its API", p.GraphQL)
	}
	isTracker := p.Git == "" && p.PullRef == ""
	if repo, err := url.Parse(p.Git); !isTracker && (err != nil || strings.ContainsAny(p.Git, "?#") || !rest.Within(repo, front)) {
		return nil, fmt.Errorf("its git URL, %.200q, is not at %s", p.Git, site.URL)
	}
	if !isTracker && (!strings.HasPrefix(p.PullRef, "refs/") || !strings.Contains(p.PullRef, "{number}")) {
		return nil, fmt.Errorf(`its pull_ref, %.200q, is not like "refs/pull/{number}/head"`, p.PullRef)
	}
	if !rest.IsAuthHeader(p.AuthHeader) {
		return nil, fmt.Errorf("the header %.50q is not one for a credential", p.AuthHeader)
	}
	headers := map[string]string{p.AuthHeader: p.AuthPrefix}
	for name, value := range p.Headers {
		if lower := strings.ToLower(name); lower == "sudo" || strings.HasPrefix(lower, "if-") {
			return nil, fmt.Errorf("it may not set the header %.50q", name)
		}
		headers[name] = value
	}
	server := root.Host
	if root.Port() == "" && root.Scheme == "http" {
		server += ":80"
	}
	return root, endpoint.Granted([]abi.Capability{abi.HTTP + ":" + abi.Capability(server)}).Check(abi.HTTPRequest{URL: p.API, Headers: headers})
}

// No operation needs the parts of an API that make or show credentials, nor to write to those
// that give people access. They go by these words on every forge.
var (
	secretWords = lazy.Regexp(`(?i)token|secret|credential|oauth|graphql|jitconfig|(^|[^a-z])(key|variable|(web)?hook|application|authorization|runner|trigger|manifest|session)s?($|[^a-z])`)
	accessWords = lazy.Regexp(`(?i)(^|[^a-z])(admin|user|collaborator|member|membership|team|invitation|transfer|share|protection|protected|ruleset|mirror)s?($|[^a-z])`)
)

// admit returns the request that a plugin asks for, unless it must not be sent.
func (s *session) admit(call abi.Request) (rest.Request, *abi.Paging, error) {
	if call.Method != abi.HostForgeRequest || s.operation == abi.DescribeForge.Method || s.operation == abi.ReadWebhook.Method {
		return rest.Request{}, nil, fmt.Errorf("%s is not available there", call.Method)
	}
	asked, err := runtime.Params[abi.ForgeRequest](call)
	if err != nil {
		return rest.Request{}, nil, err
	}
	if asked.GraphQL != "" {
		r, err := s.admitGraphQL(asked)
		return r, nil, err
	}
	root := s.client.api.Root
	r := rest.Request{Method: cmp.Or(asked.Method, http.MethodGet), Body: asked.Body, Public: asked.Public}
	if r.Public {
		if root, err = url.Parse(s.client.Site.URL); err != nil {
			return r, nil, err
		}
	}
	r.URL, err = rest.Beneath(root, asked.Path)
	switch {
	case err != nil:
	case r.Reads() && r.Body != "":
		err = errors.New("a GET has no body")
	case !r.Reads() && (!s.writes || asked.Paging != nil || r.Public):
		err = fmt.Errorf("what reads may send only GET, not %.20q", r.Method)
	case r.Public && asked.Paging != nil:
		err = errors.New("a public page has no paging")
	case r.Public: // it has no credential to misuse
	case r.Method == http.MethodDelete && s.operation == abi.LabelIssue.Method && r.URL.RawQuery == "" && issueLabel().MatchString(s.inRepo(r)):
	case !slices.Contains([]string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch}, r.Method):
		err = fmt.Errorf("the method is %.20q, not GET, POST, PUT or PATCH", r.Method)
	case s.reachesCredentials(r):
		err = fmt.Errorf("%s %.200q is about credentials or access", r.Method, asked.Path)
	}
	return r, asked.Paging, err
}

var (
	// The names in a path may be any word: a repository can well be called "tokens".
	repoName      = lazy.Regexp(`^/(repos/[^/%]+/[^/%]+|projects/[^/]+)`)
	accountName   = lazy.Regexp(`/((orgs|teams|users|collaborators|memberships)/[^/%]+|groups/[^/]+)`)
	issueLabel    = lazy.Regexp(`^/issues/[\w-]+/labels/[^/?]+$`)
	impersonation = lazy.Regexp(`(?i)(^|[&;])(sudo|_method)\b`)
)

// inRepo returns a request's path without the API's root and the repository's name.
func (s *session) inRepo(r rest.Request) string {
	return repoName().ReplaceAllString(strings.TrimPrefix(r.URL.EscapedPath(), s.client.api.Root.EscapedPath()), "")
}

func (s *session) reachesCredentials(r rest.Request) bool {
	path := strings.Replace(s.inRepo(r), "/repositories/"+s.client.Site.Repo+"/", "/", 1)
	if s.client.Tracker() { // a project's key may be any word too, as in /issue/TEAM-12
		path = regexp.MustCompile(`/`+regexp.QuoteMeta(s.client.Site.Repo)+`-\d+(/|$)`).ReplaceAllString(path, "/")
		path = strings.Replace(path, "/project/"+s.client.Site.Repo+"/", "/", 1)
	}
	return secretWords().MatchString(rest.Decoded(accountName().ReplaceAllString(path, ""))) ||
		!r.Reads() && accessWords().MatchString(rest.Decoded(path)) || impersonation().MatchString(rest.Decoded(r.URL.RawQuery))
}
