package github

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

type pull struct {
	Number             int
	URL                string `json:"html_url"`
	Title, Body, State string
	User               user
	Draft              bool
	Labels             []struct{ Name string }
	Base, Head         branch
	Reviewers          []user                  `json:"requested_reviewers"`
	Teams              []struct{ Slug string } `json:"requested_teams"`
	MergedAt           time.Time               `json:"merged_at"`
	// MergeCommit is only a trial until the pull request is merged.
	MergeCommit string    `json:"merge_commit_sha"`
	Updated     time.Time `json:"updated_at"`
}

type branch struct {
	Ref, SHA string
	Repo     repository // null once a fork has been deleted
}

type repository struct {
	Name string `json:"full_name"`
}

func (p pull) typed() abi.Pull {
	typed := abi.Pull{
		Number: p.Number, URL: p.URL, Title: p.Title, Body: p.Body, Author: p.User.account(), State: abi.PullClosed, Draft: p.Draft,
		Base: p.Base.Ref, Branch: p.Head.Ref, Head: p.Head.SHA, Fork: p.Head.Repo != p.Base.Repo, Origin: p.Head.Repo.Name, Updated: p.Updated,
	}
	if p.State == "open" {
		typed.State = abi.PullOpen
	} else if !p.MergedAt.IsZero() {
		typed.State, typed.Merged = abi.PullMerged, p.MergeCommit
	}
	for _, label := range p.Labels {
		typed.Labels = append(typed.Labels, label.Name)
	}
	for _, reviewer := range p.Reviewers {
		typed.Requested = append(typed.Requested, reviewer.Login)
	}
	for _, team := range p.Teams {
		typed.Requested = append(typed.Requested, owner(p.Base.Repo.Name)+"/"+team.Slug)
	}
	return typed
}

func owner(repo string) string {
	owner, _, _ := strings.Cut(repo, "/")
	return owner
}

func readPull(f *sdk.ForgeAPI, number int) (p pull, err error) {
	err = f.Get(path(f, "/pulls/%d", number), &p)
	return p, err
}

func getPull(f *sdk.ForgeAPI, ref abi.PullRef) (abi.Pull, error) {
	p, err := readPull(f, ref.Number)
	return p.typed(), err
}

func listPulls(f *sdk.ForgeAPI, want abi.PullQuery) ([]abi.Pull, error) {
	filter := url.Values{"state": {"closed"}, "sort": {"updated"}, "direction": {"desc"}}
	if want.State == abi.PullOpen {
		filter.Set("state", "open")
	}
	if want.Branch != "" {
		filter.Set("head", owner(f.Repo)+":"+want.Branch) // without the owner, GitHub ignores it
	}
	// GitHub lists merged and closed ones together, so it may take more to find enough of either.
	for most := want.Most; ; most = max(2*most, pageSize) {
		listed, err := list[pull](f, path(f, "/pulls?%s", filter.Encode()), abi.Paging{Most: most})
		if err != nil {
			return nil, err
		}
		var pulls []abi.Pull
		seen := map[int]bool{} // an update between two pages shifts the list
		for _, item := range listed {
			p := item.typed()
			if p.State != want.State || seen[p.Number] || want.Branch != "" && (p.Fork || p.Branch != want.Branch) {
				continue
			}
			seen[p.Number] = true
			if pulls = append(pulls, p); len(pulls) == want.Most {
				return pulls, nil
			}
		}
		if most == 0 || len(listed) < most {
			return pulls, nil
		}
	}
}

func putPull(f *sdk.ForgeAPI, draft abi.PullDraft) (abi.Pull, error) {
	var p pull
	body := map[string]string{"title": draft.Title, "body": draft.Body}
	if draft.Number != 0 {
		if draft.Close {
			body["state"] = "closed"
		}
		err := f.Send(http.MethodPatch, path(f, "/pulls/%d", draft.Number), body, &p)
		return p.typed(), err
	}
	body["base"], body["head"] = draft.Base, draft.Branch
	err := f.Send(http.MethodPost, path(f, "/pulls"), body, &p)
	if sdk.StatusOf(err) == http.StatusUnprocessableEntity && strings.Contains(err.Error(), "already exists") {
		err = refusal(abi.RefusedExists, err)
	}
	return p.typed(), err
}

// merge uses the plain endpoint, which merges at once or not at all.
func merge(f *sdk.ForgeAPI, m abi.Merge) (struct{}, error) {
	if m.Head == "" {
		return struct{}{}, errors.New("a merge must name the head")
	}
	// The message is sent even if it is empty. GitHub's default quotes the commits, whose words could close issues.
	body := map[string]string{"sha": m.Head, "merge_method": m.Method, "commit_title": m.Title, "commit_message": m.Body}
	var result struct {
		Merged  bool
		Message string
	}
	switch err := f.Send(http.MethodPut, path(f, "/pulls/%d/merge", m.Number), body, &result); {
	case sdk.StatusOf(err) == http.StatusConflict:
		return struct{}{}, refusal(abi.RefusedHeadMoved, err)
	case sdk.StatusOf(err) == http.StatusMethodNotAllowed && strings.Contains(err.Error(), "merge queue"):
		return struct{}{}, refusal(abi.RefusedUnsupported, fmt.Errorf("the branch takes changes only through GitHub's merge queue, so add it there: %w", err))
	case sdk.StatusOf(err) == http.StatusMethodNotAllowed:
		return struct{}{}, refusal(abi.RefusedNotReady, err)
	case err == nil && !result.Merged:
		return struct{}{}, &abi.ForgeRefusal{Code: abi.RefusedNotReady, Message: "GitHub did not merge it: " + result.Message}
	default:
		return struct{}{}, err
	}
}
