package gitlab

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

type mergeRequest struct {
	IID                            int    // the number that people see, which id is not
	URL                            string `json:"web_url"`
	Title, Description, State, SHA string
	Author                         user
	Draft                          bool
	Labels                         []string
	Reviewers                      []user
	Base                           string    `json:"target_branch"`
	Branch                         string    `json:"source_branch"`
	Project                        int64     `json:"target_project_id"`
	Origin                         int64     `json:"source_project_id"` // null once a fork has been deleted
	MergeCommit                    string    `json:"merge_commit_sha"`
	SquashCommit                   string    `json:"squash_commit_sha"`
	Updated                        time.Time `json:"updated_at"`
}

// typed gives only a fork an Origin.
func (m mergeRequest) typed() abi.Pull {
	p := abi.Pull{
		Number: m.IID, URL: m.URL, Title: m.Title, Body: m.Description, Author: m.Author.account(), State: abi.PullClosed, Draft: m.Draft,
		Labels: m.Labels, Base: m.Base, Branch: m.Branch, Head: m.SHA, Fork: m.Origin != m.Project, Updated: m.Updated,
	}
	if p.Fork {
		p.Origin = strconv.FormatInt(m.Origin, 10)
	}
	switch m.State {
	case "opened", "locked": // it is locked while it is being merged
		p.State = abi.PullOpen
	case "merged": // a fast-forward makes no merge commit
		p.State, p.Merged = abi.PullMerged, cmp.Or(m.MergeCommit, m.SquashCommit, m.SHA)
	}
	for _, reviewer := range m.Reviewers {
		p.Requested = append(p.Requested, reviewer.Username)
	}
	return p
}

func readPull(f *sdk.ForgeAPI, number int) (m mergeRequest, err error) {
	err = f.Get(path(f, "/merge_requests/%d", number), &m)
	return m, err
}

func getPull(f *sdk.ForgeAPI, ref abi.PullRef) (abi.Pull, error) {
	m, err := readPull(f, ref.Number)
	return m.typed(), err
}

func listPulls(f *sdk.ForgeAPI, want abi.PullQuery) ([]abi.Pull, error) {
	filter, most := url.Values{"state": {string(want.State)}, "order_by": {"updated_at"}, "sort": {"desc"}}, want.Most
	if want.State == abi.PullOpen {
		filter.Set("state", "opened")
	}
	if want.Branch != "" {
		filter.Set("source_branch", want.Branch)
		most = 0 // branches of that name in forks are among them
	}
	listed, err := listSome[mergeRequest](f, path(f, "/merge_requests?%s", filter.Encode()), most)
	var pulls []abi.Pull
	seen := map[int]bool{} // an update between two pages shifts the list
	for _, m := range listed {
		p := m.typed()
		if seen[p.Number] || want.Branch != "" && p.Fork {
			continue
		}
		seen[p.Number] = true
		if pulls = append(pulls, p); len(pulls) == want.Most {
			break
		}
	}
	return pulls, err
}

// draftPrefix, in its title, is all that makes a merge request a draft.
const draftPrefix = "Draft: "

func putPull(f *sdk.ForgeAPI, draft abi.PullDraft) (abi.Pull, error) {
	var m mergeRequest
	body := map[string]string{"title": draft.Title, "description": draft.Body}
	if draft.Number != 0 {
		old, err := readPull(f, draft.Number)
		if err != nil {
			return abi.Pull{}, err
		}
		if old.Draft && !strings.HasPrefix(draft.Title, draftPrefix) {
			body["title"] = draftPrefix + draft.Title
		}
		if draft.Close {
			body["state_event"] = "close"
		}
		err = f.Send(http.MethodPut, path(f, "/merge_requests/%d", draft.Number), body, &m)
		return m.typed(), err
	}
	body["target_branch"], body["source_branch"] = draft.Base, draft.Branch
	err := f.Send(http.MethodPost, path(f, "/merge_requests"), body, &m)
	if sdk.StatusOf(err) == http.StatusConflict {
		err = refusal(abi.RefusedExists, "%v", err)
	}
	return m.typed(), err
}

// merge chooses only whether to squash. The project's settings choose between a merge commit and a fast-forward.
func merge(f *sdk.ForgeAPI, m abi.Merge) (struct{}, error) {
	if m.Head == "" {
		return struct{}{}, errors.New("a merge must name the head")
	}
	if m.Method == "rebase" {
		var project struct {
			Method string `json:"merge_method"`
		}
		if err := f.Get(path(f, ""), &project); err != nil {
			return struct{}{}, err
		}
		if project.Method != "ff" {
			return struct{}{}, refusal(abi.RefusedUnsupported, "the project makes merge commits, so it cannot rebase; set its merge method to fast-forward, or land by squash or merge")
		}
	}
	// Both messages are given, because GitLab's own quote text whose words could close issues.
	message := strings.TrimSpace(m.Title + "\n\n" + m.Body)
	body := struct {
		SHA           string `json:"sha"`
		Squash        bool   `json:"squash"`
		MergeMessage  string `json:"merge_commit_message"`
		SquashMessage string `json:"squash_commit_message"`
	}{m.Head, m.Method == "squash", message, message}
	var result mergeRequest
	err := f.Send(http.MethodPut, path(f, "/merge_requests/%d/merge", m.Number), body, &result)
	switch code := sdk.StatusOf(err); {
	case code != 0 && strings.Contains(strings.ToLower(err.Error()), "merge train"):
		err = refusal(abi.RefusedUnsupported, "the branch takes changes only through GitLab's merge train, so add it there: %v", err)
	case code == http.StatusConflict:
		err = refusal(abi.RefusedHeadMoved, "%v", err)
	case code == http.StatusMethodNotAllowed, code == http.StatusNotAcceptable, code == http.StatusUnprocessableEntity:
		err = refusal(abi.RefusedNotReady, "%v", err)
	case err == nil && result.State != "merged":
		err = refusal(abi.RefusedNotReady, "GitLab took the merge, but the merge request is %s", result.State)
	}
	return struct{}{}, err
}

// listCommits gives no logins, because GitLab's API does not say whose an address is.
func listCommits(f *sdk.ForgeAPI, ref abi.PullRef) ([]abi.PullCommit, error) {
	listed, err := list[struct{ ID string }](f, path(f, "/merge_requests/%d/commits", ref.Number))
	var commits []abi.PullCommit
	for _, c := range slices.Backward(listed) {
		var signature struct {
			Status string `json:"verification_status"`
			Key    string `json:"gpg_key_primary_keyid"`
		}
		if err := f.Get(path(f, "/repository/commits/%s/signature", c.ID), &signature); err != nil && sdk.StatusOf(err) != http.StatusNotFound {
			return nil, err
		}
		commit := abi.PullCommit{ID: c.ID}
		if signature.Status == "verified" || signature.Status == "verified_system" {
			commit.Verified, commit.Key = true, signature.Key
		}
		commits = append(commits, commit)
	}
	return commits, err
}
