package sdk

import (
	"encoding/json"

	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/sdk/internal/guest"
)

// ForgeMethods are what Sluice asks of a forge. Package abi documents their inputs and results.
// A method may return an [*abi.ForgeRefusal] as its error, and one that is nil is unsupported.
type ForgeMethods struct {
	Describe func(*ForgeAPI, struct{}) (abi.ForgeProfile, error)
	Webhook  func(*ForgeAPI, abi.Webhook) (abi.Hint, error)

	Self       func(*ForgeAPI, struct{}) (abi.Account, error)
	Pull       func(*ForgeAPI, abi.PullRef) (abi.Pull, error)
	Pulls      func(*ForgeAPI, abi.PullQuery) ([]abi.Pull, error)
	Reviews    func(*ForgeAPI, abi.PullRef) ([]abi.PullReview, error)
	Remarks    func(*ForgeAPI, abi.PullRef) ([]abi.Remark, error)
	Timeline   func(*ForgeAPI, abi.PullRef) (abi.Timeline, error)
	Commits    func(*ForgeAPI, abi.PullRef) ([]abi.PullCommit, error)
	Results    func(*ForgeAPI, abi.PullRef) ([]abi.CheckResult, error)
	Permission func(*ForgeAPI, abi.Account) (abi.Permission, error)
	Members    func(*ForgeAPI, abi.TeamRef) ([]abi.Account, error)

	SetStatus     func(*ForgeAPI, abi.CommitStatus) (struct{}, error)
	PutComment    func(*ForgeAPI, abi.CommentDraft) (abi.Comment, error)
	Annotate      func(*ForgeAPI, abi.Annotations) (struct{}, error)
	RequestReview func(*ForgeAPI, abi.ReviewRequest) (struct{}, error)
	PutPull       func(*ForgeAPI, abi.PullDraft) (abi.Pull, error)
	Merge         func(*ForgeAPI, abi.Merge) (struct{}, error)

	// A tracker has these, with Describe, Self and Permission.
	Issues         func(*ForgeAPI, abi.IssueQuery) ([]abi.ForgeIssue, error)
	Issue          func(*ForgeAPI, abi.IssueRef) (abi.ForgeIssue, error)
	IssueHistory   func(*ForgeAPI, abi.IssueRef) (abi.IssueHistory, error)
	Blockers       func(*ForgeAPI, abi.IssueRef) ([]abi.Blocker, error)
	CommentOnIssue func(*ForgeAPI, abi.CommentDraft) (abi.Comment, error)
	LabelIssue     func(*ForgeAPI, abi.Relabelling) (struct{}, error)
	OpenIssue      func(*ForgeAPI, abi.IssueDraft) (abi.ForgeIssue, error)
	CloseIssue     func(*ForgeAPI, abi.IssueRef) (struct{}, error)
}

// Forge adds a forge to the module, for a policy's "forge" or the "source" of its intake. Call it from init.
func Forge(name string, m ForgeMethods, options ...Option) {
	served := map[string]guest.Method{}
	serveForge(served, abi.DescribeForge, m.Describe)
	serveForge(served, abi.ReadWebhook, m.Webhook)
	serveForge(served, abi.GetSelf, m.Self)
	serveForge(served, abi.GetPull, m.Pull)
	serveForge(served, abi.ListPulls, m.Pulls)
	serveForge(served, abi.ListReviews, m.Reviews)
	serveForge(served, abi.ListRemarks, m.Remarks)
	serveForge(served, abi.GetTimeline, m.Timeline)
	serveForge(served, abi.ListCommits, m.Commits)
	serveForge(served, abi.ListResults, m.Results)
	serveForge(served, abi.GetPermission, m.Permission)
	serveForge(served, abi.ListMembers, m.Members)
	serveForge(served, abi.SetStatus, m.SetStatus)
	serveForge(served, abi.PutComment, m.PutComment)
	serveForge(served, abi.Annotate, m.Annotate)
	serveForge(served, abi.RequestReview, m.RequestReview)
	serveForge(served, abi.PutPull, m.PutPull)
	serveForge(served, abi.MergePull, m.Merge)
	serveForge(served, abi.ListIssues, m.Issues)
	serveForge(served, abi.GetIssue, m.Issue)
	serveForge(served, abi.GetIssueHistory, m.IssueHistory)
	serveForge(served, abi.ListBlockers, m.Blockers)
	serveForge(served, abi.CommentOnIssue, m.CommentOnIssue)
	serveForge(served, abi.LabelIssue, m.LabelIssue)
	serveForge(served, abi.OpenIssue, m.OpenIssue)
	serveForge(served, abi.CloseIssue, m.CloseIssue)
	register[struct{}](name, abi.KindForge, append([]Option{Capability(abi.Forge)}, options...), served)
}

func serveForge[In, Out any](served map[string]guest.Method, op abi.ForgeOperation[In, Out], method func(*ForgeAPI, In) (Out, error)) {
	served[op.Method] = guest.NewMethod(func(host guest.Host, _ json.RawMessage, call abi.ForgeCall[In]) (abi.ForgeAnswer[Out], error) {
		return perform(op.Method, method, &ForgeAPI{call.Site, host}, call.Args)
	})
}

// ForgeAPI is the API of the policy's forge. Paths follow [abi.ForgeProfile.API].
type ForgeAPI struct {
	abi.ForgeSite
	host guest.Host
}

// Get decodes what is at a path into result.
func (f *ForgeAPI) Get(path string, result any) error {
	return f.do(abi.ForgeRequest{Method: "GET", Path: path}, result)
}

// List decodes the items of a list's pages into result, which points to a slice.
func (f *ForgeAPI) List(path string, paging abi.Paging, result any) error {
	return f.do(abi.ForgeRequest{Method: "GET", Path: path, Paging: &paging}, result)
}

// Query decodes the whole answer to a GraphQL query, with its "data" and "errors", into result.
func (f *ForgeAPI) Query(query string, result any) error {
	return f.do(abi.ForgeRequest{Method: "GET", Path: "/graphql", GraphQL: query}, result)
}

// GraphQL is [ForgeAPI.Query] with variables, which a mutation needs.
func (f *ForgeAPI) GraphQL(text string, variables, result any) error {
	encoded, err := json.Marshal(variables)
	if err != nil {
		return err
	}
	return f.do(abi.ForgeRequest{Method: "GET", Path: "/graphql", GraphQL: text, Variables: string(encoded)}, result)
}

// Public returns what anyone may read at a path that follows the site's URL, whatever its status.
func (f *ForgeAPI) Public(path string) (response abi.ForgeResponse, err error) {
	err = f.host.Ask(abi.HostForgeRequest, abi.ForgeRequest{Path: path, Public: true}, &response)
	return response, err
}

// Delete sends a DELETE, as [abi.LabelIssue] may.
func (f *ForgeAPI) Delete(path string) error {
	return f.do(abi.ForgeRequest{Method: "DELETE", Path: path}, nil)
}

// Send sends a body as JSON, and decodes the answer into result unless that is nil.
func (f *ForgeAPI) Send(method, path string, body, result any) error {
	encoded, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return f.do(abi.ForgeRequest{Method: method, Path: path, Body: string(encoded)}, result)
}

func (f *ForgeAPI) do(request abi.ForgeRequest, result any) error {
	return exchange(f.host, abi.HostForgeRequest, request, request.Method+" "+request.Path, result)
}
