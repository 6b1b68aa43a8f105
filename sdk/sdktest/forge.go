package sdktest

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/abi/paging"
)

// Forge is a scripted forge, for a plugin that was registered with [sdk.Forge].
type Forge struct {
	// Site defaults to the repository team/app at https://forge.example.com.
	Site abi.ForgeSite
	// Replies are keyed by method and path, as in "GET /user", by "PUBLIC" and a path, or by
	// "GRAPHQL" and, if there are several, the name of the query. A key with a query,
	// as in "GET /pulls?page=2", is for the requests that have those parameters, and the key with
	// the most of them wins. A zero status means 200. Header names are in lower case.
	Replies map[string]abi.ForgeResponse
	// Sent collects the requests, with one for each page of a list.
	Sent []abi.ForgeRequest
}

// AskForge has a plugin perform an operation, and pages lists as Sluice does. It returns the
// plugin's answer or its refusal. The test ends if the plugin breaks, makes a request that has
// no reply, or writes in an operation that only reads.
func AskForge[In, Out any](tb testing.TB, plugin string, forge *Forge, op abi.ForgeOperation[In, Out], args In) (Out, *abi.ForgeRefusal) {
	tb.Helper()
	host, failure := relay(func(request abi.ForgeRequest) (abi.HTTPResponse, error) {
		return forge.serve(request, op.Method, op.Writes)
	})
	site := abi.ForgeSite{URL: cmp.Or(forge.Site.URL, "https://forge.example.com"), Repo: cmp.Or(forge.Site.Repo, "team/app")}
	answer, err := ask[abi.ForgeAnswer[Out]](host, abi.Call{Plugin: plugin, Method: op.Method}, abi.ForgeCall[In]{Site: site, Args: args})
	endOn(tb, abi.KindForge, plugin, cmp.Or(*failure, err))
	return answer.Value, answer.Refusal
}

func (f *Forge) serve(request abi.ForgeRequest, operation string, writes bool) (none abi.ForgeResponse, _ error) {
	request.Method = cmp.Or(request.Method, "GET")
	target, err := parsePath(request.Path)
	switch {
	case operation == abi.DescribeForge.Method || operation == abi.ReadWebhook.Method:
		return none, fmt.Errorf("%s may make no request", operation)
	case err != nil:
		return none, err
	case request.Method != "GET" && !writes: //nolint:usestdlibvars // the kit does not link net/http
		return none, fmt.Errorf("%s only reads, and may not send %s", operation, request.Method)
	case strings.HasPrefix(strings.TrimSpace(request.GraphQL), "mutation") && !writes:
		return none, fmt.Errorf("%s only reads, and may not send a mutation", operation)
	case request.Paging == nil:
		return f.reply(request, target)
	}
	return paging.Collect(target.Query(), *request.Paging, func(page paging.Page) (abi.ForgeResponse, error) {
		target.RawQuery = page.Query.Encode()
		request.Path = target.String()
		return f.reply(request, target)
	})
}

func (f *Forge) reply(request abi.ForgeRequest, target *url.URL) (abi.ForgeResponse, error) {
	f.Sent = append(f.Sent, request)
	asked := request.Method + " " + target.EscapedPath()
	switch {
	case request.Public:
		asked = "PUBLIC " + target.EscapedPath()
	case request.GraphQL != "":
		asked = "GRAPHQL"
		head, _, _ := strings.Cut(strings.ReplaceAll(request.GraphQL, "(", "{"), "{")
		if words := strings.Fields(head); len(words) == 2 {
			if _, named := f.Replies[asked+" "+words[1]]; named {
				asked += " " + words[1]
			}
		}
	}
	return scriptedReply("Forge", f.Replies, asked, request.Method, target)
}
