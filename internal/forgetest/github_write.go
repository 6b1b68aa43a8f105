package forgetest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/sdk/abi"
)

// invalid ends a call as GitHub does when the fields are well formed but wrong.
func (g github) invalid(message string) {
	refusal := g.refuse(http.StatusUnprocessableEntity, "Validation Failed")
	refusal.body = object{"errors": []object{{"code": "custom", "message": message}}}.with(refusal.body.(object))
	panic(refusal)
}

// publish checks the length of Markdown, and notifies those whom it mentions.
func (g github) publish(body string) string {
	if utf8.RuneCountInString(body) > 65536 {
		g.invalid("Body is too long (maximum is 65536 characters)")
	}
	g.notifyMentioned(body)
	return body
}

func (g github) createPull(c *fakeCall) reply {
	var in struct{ Title, Body, Head, Base string }
	c.decode(&in)
	switch {
	case in.Title == "" || g.tip(in.Head) == "" || g.tip(in.Base) == "":
		g.invalid("The title, head or base is invalid")
	case g.isProposed(in.Head, in.Base):
		g.invalid("A pull request already exists for " + fakeOwner + ":" + in.Head + ".")
	}
	return reply{http.StatusCreated, g.pull(g.open(c.login, abi.PullDraft{Title: in.Title, Body: g.publish(in.Body), Base: in.Base, Branch: in.Head}))}
}

func (g github) updatePull(c *fakeCall) reply {
	p := c.pull()
	in := struct{ Title, Body, State string }{Title: p.Title, Body: p.Body}
	c.decode(&in)
	p.Body, p.Title = g.publish(in.Body), in.Title
	if in.State == "closed" && p.isOpen() {
		g.shut(p)
	}
	g.tick()
	g.touch(p, "edited")
	return reply{http.StatusOK, g.pull(p)}
}

// merge merges any head if none is named, and takes no notice of a base that has moved.
func (g github) merge(c *fakeCall) reply {
	p := c.pull()
	in := struct {
		SHA     string
		Method  string `json:"merge_method"`
		Title   string `json:"commit_title"`
		Message string `json:"commit_message"`
	}{SHA: p.Head, Method: "merge", Message: p.Body}
	c.decode(&in)
	switch {
	case !slices.Contains([]string{"merge", "squash", "rebase"}, in.Method):
		g.invalid("merge_method is not one of merge, squash and rebase")
	case p.isOpen() && in.SHA != p.Head:
		c.abort(http.StatusConflict, "Head branch was modified. Review and try the merge again.")
	case len(g.queue) > 0:
		c.abort(http.StatusMethodNotAllowed, "Changes must be made through the merge queue")
	case g.hold(p) != "":
		c.abort(http.StatusMethodNotAllowed, "%s", g.hold(p))
	}
	message := strings.TrimSpace(cmp.Or(in.Title, p.Title) + "\n\n" + in.Message)
	commit, ok := g.combine(in.Method, g.tip(p.Base), p.Head, message)
	if !ok {
		c.abort(http.StatusMethodNotAllowed, "Pull Request is not mergeable")
	}
	g.land(p, c.login, commit, message)
	return reply{http.StatusOK, object{"sha": commit, "merged": true, "message": "Pull Request successfully merged"}}
}

// createReview takes only comments. One on a line outside the diff spoils the whole review.
func (g github) createReview(c *fakeCall) reply {
	p := c.pull()
	in := struct {
		Commit      string `json:"commit_id"`
		Event, Body string
		Comments    []struct {
			Path, Side, Body string
			Line             int
		}
	}{Commit: p.Head}
	c.decode(&in)
	if in.Event != "COMMENT" || in.Body == "" {
		c.abort(http.StatusUnprocessableEntity, "The event must be COMMENT, which needs a body")
	}
	for _, remark := range in.Comments {
		if remark.Side != "RIGHT" || !g.shows(p, in.Commit, remark.Path, remark.Line) {
			c.abort(http.StatusUnprocessableEntity, "Line could not be resolved")
		}
	}
	for _, remark := range in.Comments {
		g.record(p, fakeEntry{kind: entryRemark, actor: c.login, text: g.publish(remark.Body), path: remark.Path, line: remark.Line})
	}
	defer g.touch(p, "reviewed")
	return reply{http.StatusOK, g.review(g.record(p, fakeEntry{kind: entryReview, actor: c.login, state: abi.Commented, text: g.publish(in.Body)}))}
}

// requestReviewers asks nobody if it cannot ask all.
func (g github) requestReviewers(c *fakeCall) reply {
	p := c.pull()
	var in struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}
	c.decode(&in)
	for _, slug := range in.Teams {
		in.Reviewers = append(in.Reviewers, fakeOwner+"/"+slug)
	}
	for _, name := range in.Reviewers {
		if name == p.Author.Login {
			c.abort(http.StatusUnprocessableEntity, "Review cannot be requested from pull request author.")
		}
		if !slices.Contains([]string{Bot, Alice, Bob, Carol, Team}, name) {
			c.abort(http.StatusUnprocessableEntity, "Reviews may only be requested from collaborators.")
		}
	}
	g.request(p, in.Reviewers)
	return reply{http.StatusCreated, g.listedPull(p)}
}

func (g github) createComment(c *fakeCall) reply {
	var in struct{ Body string }
	c.decode(&in)
	return reply{http.StatusCreated, g.issueComment(g.comment(c.subject(), c.login, g.publish(in.Body)))}
}

func (g github) updateComment(c *fakeCall) reply {
	var in struct{ Body string }
	c.decode(&in)
	g.publish(in.Body)
	for _, p := range g.pulls {
		if e := g.edit(p, c.PathValue("id"), c.login, in.Body); e != nil {
			return reply{http.StatusOK, g.issueComment(e)}
		}
	}
	return notFound(c)
}

func (g github) createStatus(c *fakeCall) reply {
	var in struct{ State, Context, Description string }
	c.decode(&in)
	commit := c.PathValue("commit")
	status, known := map[string]abi.CheckStatus{"success": abi.CheckPassed, "pending": abi.CheckPending, "failure": abi.CheckFailed, "error": abi.CheckFailed}[in.State]
	switch {
	case !known:
		g.invalid("state is not included in the list")
	case utf8.RuneCountInString(in.Description) > 140:
		g.invalid("description is too long (maximum is 140 characters)")
	case strings.ContainsFunc(in.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
		g.invalid("description doesn't accept 4-byte Unicode")
	case !g.hasCommit(commit):
		g.invalid("No commit found for SHA: " + commit)
	case len(keep(g.results, func(r *fakeResult) bool { return r.commit == commit && r.name == in.Context })) >= 1000:
		g.invalid("This SHA and context has reached the maximum number of statuses.")
	}
	posted := g.report(fakeResult{commit: commit, name: cmp.Or(in.Context, "default"), status: status, output: in.Description})
	return reply{http.StatusCreated, g.commitStatus(posted).with(object{"creator": g.user(c.login)})}
}
