package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/automation/forge"
	"github.com/sluice/sluice/host/automation/pull"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// merger is the queue's [land.Forge].
type merger struct {
	queue land.Queue
	pulls *pull.Service
	// admit, unless it is nil, has the last word before a merge.
	admit func(context.Context, *pull.Judged) error
}

func (m merger) Pull(ctx context.Context, number int) (abi.Pull, error) {
	return forge.Ask(ctx, m.pulls.Forge, abi.GetPull, abi.PullRef{Number: number})
}

func (m merger) Judge(ctx context.Context, number int) (*land.Pull, error) {
	return queued(m.pulls.Judge(ctx, number))
}

func (m merger) Confirm(ctx context.Context, number int) (*land.Pull, error) {
	j, err := m.pulls.Check(ctx, number)
	if err == nil && m.admit != nil {
		err = m.admit(ctx, j)
	}
	return queued(j, err)
}

func queued(j *pull.Judged, err error) (*land.Pull, error) {
	if err != nil {
		return nil, err
	}
	return &land.Pull{
		Pull: j.Pull, Description: description(j.Pull.Body), ForwardOnly: pull.DeliveredRun(j.Pull) != "",
		Onto: j.Base, Rules: j.Rules, Facts: j.Facts, Judgement: j.Judgement,
	}, nil
}

func (m merger) Recall(ctx context.Context, merged abi.Pull, base string) (_ *land.Pull, err error) {
	p := &land.Pull{Pull: merged, Onto: base}
	if _, err := m.pulls.Forge.Fetch(ctx, m.pulls.Forge.PullRef(merged.Number)); err != nil {
		return nil, err
	}
	if p.Rules, _, err = m.pulls.Rules(ctx, merged.Base, base); err != nil {
		return nil, err
	}
	p.Facts, err = m.pulls.Read(ctx, merged, base, p.Rules)
	return p, err
}

func (m merger) Tip(ctx context.Context, branch string) (string, error) {
	tips, err := m.pulls.Forge.Fetch(ctx, "refs/heads/"+branch)
	if errors.Is(err, fault.NotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return tips[0], nil
}

// Merge defuses the message, and only then adds what Sluice itself has to say.
func (m merger) Merge(ctx context.Context, merge abi.Merge) (abi.Pull, error) {
	proposals, err := store.Read(ctx, m.queue.DB, func(tx *store.Tx) ([]store.Proposal, error) { return tx.ProposalsOf(merge.Number) })
	if err != nil {
		return abi.Pull{}, err
	}
	merge.Title, merge.Body = fmt.Sprintf("%s (#%d)", forge.DefusePlain(merge.Title), merge.Number), forge.DefusePlain(merge.Body)
	for _, proposal := range proposals {
		merge.Body = strings.TrimSpace(closingLines(proposal) + "\n" + merge.Body)
	}
	return m.pulls.Forge.Merge(ctx, merge)
}

func (m merger) Close(ctx context.Context, p abi.Pull) error {
	_, err := forge.Ask(ctx, m.pulls.Forge, abi.PutPull, abi.PullDraft{Number: p.Number, Title: p.Title, Body: p.Body, Base: p.Base, Branch: p.Branch, Close: true})
	return err
}

// reportMarker starts the one comment in which the queue reports.
const reportMarker = "<!-- sluice-landing -->"

func (m merger) Report(ctx context.Context, p abi.Pull, headline string, why land.Grounds) error {
	client := m.pulls.Forge
	self, err := client.Self(ctx)
	if err != nil {
		return err
	}
	timeline, err := forge.Ask(ctx, client, abi.GetTimeline, p.Ref())
	if err != nil {
		return err
	}
	draft := abi.CommentDraft{Number: p.Number, Body: m.report(ctx, headline, why)}
	ours := func(c abi.Comment) bool { return forge.IsBy(c, self) && strings.HasPrefix(c.Body, reportMarker) }
	if i := slices.IndexFunc(timeline.Comments, ours); i >= 0 {
		draft.ID = timeline.Comments[i].ID
	}
	_, err = forge.Ask(ctx, client, abi.PutComment, draft)
	return err
}

func (m merger) report(ctx context.Context, headline string, why land.Grounds) string {
	const outputBytes = 4 << 10
	found := section{heading: "Findings"}
	for _, ruling := range why.Gates {
		for _, finding := range ruling.Findings {
			if ruling.Effect() != abi.Pass {
				found.item(ruling.Gate + ": " + gate.Describe(finding) + " " + finding.Fingerprint)
			}
		}
	}
	sections := []section{found}
	for _, receipt := range why.Checks {
		output := section{heading: "Check " + forge.DefuseLine(receipt.Name)}
		const longestKey = 8 << 10 // one may start before what is shown
		if tail := safetext.Tail(receipt.Output, outputBytes); m.queue.Memory.Admits(ctx, safetext.Tail(receipt.Output, outputBytes+longestKey)) {
			output.verbatim(tail)
		} else {
			output.text(note.Withheld)
		}
		sections = append(sections, output)
	}
	lead := fmt.Sprintf("%s\n**%s:** %s.\n\n%s\n", reportMarker, headline, line(why.Message), line(why.Hint))
	return lead + render(sections, maxBodyBytes-len(lead))
}
