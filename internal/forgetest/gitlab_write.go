package forgetest

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

var quickAction = regexp.MustCompile(`^/(approve|assign|close|draft|label|lock|merge|ready|rebase|reopen|target_branch|title|unapprove|unlabel)(\s|$)`)

// publish notifies those whom Markdown mentions, and takes its quick actions out of it.
func (g gitlab) publish(body string) string {
	g.notifyMentioned(body)
	var kept strings.Builder
	bare := slices.Collect(strings.Lines(prose(body)))
	for line := range strings.Lines(body) {
		if match := quickAction.FindStringSubmatch(line); match != nil && slices.Contains(bare, line) {
			g.effects = append(g.effects, "action /"+match[1])
		} else {
			kept.WriteString(line)
		}
	}
	return strings.TrimSpace(kept.String())
}

func (g gitlab) createPull(c *fakeCall) reply {
	var in struct {
		Title, Description string
		Base               string `json:"target_branch"`
		Branch             string `json:"source_branch"`
	}
	c.decode(&in)
	switch {
	case in.Title == "" || g.tip(in.Branch) == "" || g.tip(in.Base) == "":
		c.abort(http.StatusBadRequest, "The title or a branch is invalid")
	case g.isProposed(in.Branch, in.Base):
		c.abort(http.StatusConflict, "Another open merge request already exists for this source branch")
	}
	return reply{http.StatusCreated, g.pull(g.open(c.login, abi.PullDraft{Title: in.Title, Body: g.publish(in.Description), Base: in.Base, Branch: in.Branch}))}
}

// updatePull replaces the reviewers with those that it is given. The title says whether it is a draft.
func (g gitlab) updatePull(c *fakeCall) reply {
	p := c.pull()
	var in struct {
		Title       string
		Description *string
		Reviewers   []int  `json:"reviewer_ids"`
		Event       string `json:"state_event"`
	}
	c.decode(&in)
	if in.Event == "close" && p.isOpen() {
		g.shut(p)
	}
	if in.Title != "" {
		p.Title, p.Draft = strings.CutPrefix(in.Title, "Draft: ")
	}
	if in.Description != nil {
		p.Body = g.publish(*in.Description)
	}
	if in.Reviewers != nil {
		p.Requested = keep(fakeUsers, func(login string) bool { return slices.Contains(in.Reviewers, userID(login)) })
	}
	g.tick()
	g.touch(p, "edited")
	return reply{http.StatusOK, g.pull(p)}
}

func (g gitlab) merge(c *fakeCall) reply {
	p := c.pull()
	in := struct {
		SHA           string
		Squash        bool
		MergeMessage  string `json:"merge_commit_message"`
		SquashMessage string `json:"squash_commit_message"`
	}{SHA: p.Head}
	c.decode(&in)
	switch {
	case p.isOpen() && in.SHA != p.Head:
		c.abort(http.StatusConflict, "SHA does not match HEAD of source branch: %s", p.Head)
	case g.hold(p) != "":
		c.abort(http.StatusMethodNotAllowed, "Method Not Allowed")
	}
	head, message := p.Head, cmp.Or(in.MergeMessage, "Merge branch '"+p.Branch+"'\n\n"+p.Body)
	if in.Squash {
		head = g.commitTree(nil, head+"^{tree}", cmp.Or(in.SquashMessage, p.Title), g.git(nil, "merge-base", g.tip(p.Base), head))
	}
	commit, ok := g.combine("merge", g.tip(p.Base), head, message)
	if !ok {
		c.abort(http.StatusUnprocessableEntity, "Branch cannot be merged")
	}
	g.land(p, c.login, commit, message+"\n"+in.SquashMessage)
	return reply{http.StatusOK, g.pull(p)}
}

// createNote makes no comment of a text that has only quick actions.
func (g gitlab) createNote(c *fakeCall) reply {
	var in struct{ Body string }
	c.decode(&in)
	p, body := g.subject(c), g.publish(in.Body)
	if body == "" {
		return reply{http.StatusAccepted, object{"commands_changes": object{}, "summary": []string{}}}
	}
	return reply{http.StatusCreated, g.note(g.comment(p, c.login, body))}
}

func (g gitlab) updateNote(c *fakeCall) reply {
	var in struct{ Body string }
	c.decode(&in)
	if e := g.edit(g.subject(c), c.PathValue("id"), c.login, g.publish(in.Body)); e != nil {
		return reply{http.StatusOK, g.note(e)}
	}
	return notFound(c)
}

func (g gitlab) createDiscussion(c *fakeCall) reply {
	p := c.pull()
	var in struct {
		Body     string
		Position struct {
			Type    string `json:"position_type"`
			Base    string `json:"base_sha"`
			Start   string `json:"start_sha"`
			Head    string `json:"head_sha"`
			OldPath string `json:"old_path"`
			Path    string `json:"new_path"`
			Line    int    `json:"new_line"`
		}
	}
	c.decode(&in)
	at := in.Position
	known := slices.ContainsFunc(p.entries(entryHead), func(e *fakeEntry) bool { return e.commit == at.Head && e.text == at.Base && e.text == at.Start })
	if !known || at.Type != "text" || at.OldPath == "" || !g.shows(p, at.Head, at.Path, at.Line) {
		c.abort(http.StatusBadRequest, "Bad request - Note {:line_code=>[\"must be a valid line code\"]}")
	}
	defer g.touch(p, "commented")
	e := g.record(p, fakeEntry{kind: entryRemark, actor: c.login, text: g.publish(in.Body), path: at.Path, line: at.Line})
	return reply{http.StatusCreated, object{"id": nodeID(e.id), "individual_note": false, "notes": []object{g.note(e)}}}
}
