package gitea

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

// errUnreadable is for the null that a server gives, with 200, if it fails to load a pull request or an issue.
var errUnreadable = errors.New("the server could not read a pull request or an issue; its log says why")

type pull struct {
	Number int       `json:"number"`
	URL    string    `json:"html_url"`
	Title  string    `json:"title"`
	Body   string    `json:"body"`
	User   user      `json:"user"`
	State  string    `json:"state"`
	Draft  bool      `json:"draft"`
	Labels []label   `json:"labels"`
	Base   branch    `json:"base"`
	Head   branch    `json:"head"`
	Merged bool      `json:"merged"`
	Merge  string    `json:"merge_commit_sha"`
	At     time.Time `json:"updated_at"`
	// Reviewers are those who were asked, and those who have reviewed.
	Reviewers []user `json:"requested_reviewers"`
	Teams     []team `json:"requested_reviewers_teams"`
}

type label struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
}

type branch struct {
	// Name is not the field "ref", which changes once the branch is deleted.
	Name   string `json:"label"`
	Commit string `json:"sha"`
	RepoID int64  `json:"repo_id"`
}

func (p pull) typed(f *sdk.ForgeAPI) abi.Pull {
	typed := abi.Pull{
		Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, Author: p.User.account(), State: abi.PullClosed,
		Draft: p.Draft, Base: p.Base.Name, Branch: p.Head.Name, Head: p.Head.Commit, Updated: p.At,
		// One that was pushed to refs/for/ has no branch, and needed no right to write.
		Fork: p.Head.RepoID != p.Base.RepoID || p.Head.Name == "",
	}
	if p.Merged {
		typed.State, typed.Merged = abi.PullMerged, p.Merge
	} else if p.State == "open" {
		typed.State = abi.PullOpen
	}
	for _, l := range p.Labels {
		typed.Labels = append(typed.Labels, l.Name)
	}
	for _, u := range p.Reviewers {
		typed.Requested = append(typed.Requested, u.Login)
	}
	org, _, _ := strings.Cut(f.Repo, "/")
	for _, t := range p.Teams {
		typed.Requested = append(typed.Requested, org+"/"+t.Name)
	}
	return typed
}

func getPull(f *sdk.ForgeAPI, ref abi.PullRef) (abi.Pull, error) {
	var p pull
	err := f.Get(inRepo(f, "/pulls/%d", ref.Number), &p)
	if err == nil && p.Number == 0 {
		err = errUnreadable
	}
	return p.typed(f), err
}

// listPulls selects for itself, since a server knows neither merged from closed, nor one branch
// from another. It reads further for as long as too few are left.
func listPulls(f *sdk.ForgeAPI, query abi.PullQuery) ([]abi.Pull, error) {
	state := "closed"
	if query.State == abi.PullOpen {
		state = "open"
	}
	for most := query.Most; ; most = max(4*most, pageSize) {
		var listed []pull
		if err := f.List(inRepo(f, "/pulls?state=%s&sort=recentupdate&%s", state, firstPage), abi.Paging{Most: most}, &listed); err != nil {
			return nil, err
		}
		var pulls []abi.Pull
		for _, p := range listed {
			if p.Number == 0 {
				return nil, errUnreadable
			}
			if typed := p.typed(f); typed.State == query.State && (query.Branch == "" || typed.Branch == query.Branch && !typed.Fork) {
				if pulls = append(pulls, typed); len(pulls) == query.Most {
					return pulls, nil
				}
			}
		}
		if most == 0 || len(listed) < most {
			return pulls, nil
		}
	}
}

func listCommits(f *sdk.ForgeAPI, ref abi.PullRef) ([]abi.PullCommit, error) {
	var listed []struct {
		ID        string `json:"sha"`
		Author    user   `json:"author"`
		Committer user   `json:"committer"`
		Commit    struct {
			Verification struct {
				Verified bool   `json:"verified"`
				Reason   string `json:"reason"` // "SIGNER / KEY", if it is verified
				Signer   struct {
					Login string `json:"username"`
				} `json:"signer"`
			} `json:"verification"`
		} `json:"commit"`
	}
	if err := f.List(inRepo(f, "/pulls/%d/commits?files=false&%s", ref.Number, firstPage), linked, &listed); err != nil {
		return nil, err
	}
	var commits []abi.PullCommit
	for _, c := range slices.Backward(listed) {
		commit := abi.PullCommit{ID: c.ID, Author: c.Author.Login, Committer: c.Committer.Login}
		if signature := c.Commit.Verification; signature.Verified {
			commit.Verified, commit.Signer = true, signature.Signer.Login
			commit.Key = strings.TrimPrefix(signature.Reason, commit.Signer+" / ")
		}
		commits = append(commits, commit)
	}
	return commits, nil
}

type pullForm struct {
	Title string `json:"title,omitempty"`
	Body  string `json:"body"`
	Base  string `json:"base,omitempty"`
	Head  string `json:"head,omitempty"`
	State string `json:"state,omitempty"`
}

func putPull(f *sdk.ForgeAPI, draft abi.PullDraft) (abi.Pull, error) {
	if draft.Number != 0 {
		return editPull(f, draft)
	}
	var p pull
	err := f.Send(http.MethodPost, inRepo(f, "/pulls"), pullForm{Title: draft.Title, Body: draft.Body, Base: draft.Base, Head: draft.Branch}, &p)
	if sdk.StatusOf(err) == http.StatusConflict {
		return abi.Pull{}, refuse(abi.RefusedExists, "%s has an open pull request for %s already", draft.Branch, draft.Base)
	}
	return p.typed(f), err
}

func editPull(f *sdk.ForgeAPI, draft abi.PullDraft) (abi.Pull, error) {
	var p pull
	path := inRepo(f, "/pulls/%d", draft.Number)
	if err := f.Get(path, &p); err != nil {
		return abi.Pull{}, err
	}
	if p.Draft {
		draft.Title = draftTitle(p.Title, draft.Title)
	}
	form := pullForm{Title: draft.Title, Body: draft.Body}
	if draft.Close {
		form.State = "closed"
	}
	var edited pull
	err := f.Send(http.MethodPatch, path, form, &edited)
	return edited.typed(f), err
}

// draftTitle gives a new title the prefix by which the old one made a draft. If the server has
// prefixes of its own, the old title stays.
func draftTitle(old, title string) string {
	for _, prefix := range []string{"WIP:", "[WIP]"} {
		if strings.HasPrefix(strings.ToUpper(old), prefix) {
			return prefix + " " + strings.TrimSpace(strings.TrimPrefix(title, prefix))
		}
	}
	return old
}

func merge(f *sdk.ForgeAPI, m abi.Merge) (struct{}, error) {
	if m.Head == "" { // with which the server would merge any head
		return struct{}{}, refuse(abi.RefusedOther, "a merge must name the head of pull request %d", m.Number)
	}
	err := f.Send(http.MethodPost, inRepo(f, "/pulls/%d/merge", m.Number), struct {
		Method string `json:"Do"`
		Title  string `json:"MergeTitleField"`
		Body   string `json:"MergeMessageField"`
		Head   string `json:"head_commit_id"`
	}{m.Method, m.Title, m.Body, m.Head}, nil)

	switch status := sdk.StatusOf(err); status {
	case http.StatusMethodNotAllowed, http.StatusConflict:
		return struct{}{}, refuse(mergeRefusal(err.Error()), "%v", err)
	case http.StatusNotFound:
		if p, missing := getPull(f, m.PullRef); missing == nil {
			return struct{}{}, refuse(abi.RefusedNotReady, "pull request %d is %s", m.Number, p.State)
		}
	}
	return struct{}{}, err
}

// mergeRefusal tells the meanings of 405 and 409 apart, as only their words do.
func mergeRefusal(message string) abi.RefusalCode {
	switch {
	case strings.Contains(message, "head out of date"):
		return abi.RefusedHeadMoved
	case strings.Contains(message, "not allowed to merge"):
		return abi.RefusedForbidden
	case strings.Contains(message, "allowed merge style"), strings.Contains(message, "PushRejected"), strings.Contains(message, "wont sign"):
		return abi.RefusedOther // waiting does not help
	}
	// It is being tested, is merged already, is a draft, conflicts, or falls short of the branch's rules.
	return abi.RefusedNotReady
}
