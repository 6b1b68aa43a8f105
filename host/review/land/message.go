package land

import (
	"context"
	"strings"

	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
)

// How much a commit's message keeps of an agent's account, and of a run's goal.
const maxAccountBytes, maxGoalBytes = 2000, 500

// vouching matches the start of a line by which a commit would claim a task, an author or an approval.
var vouching = lazy.Regexp(`(?im)^[ \t]*(sluice-[a-z]+|[a-z-]+-by)[ \t]*:`)

// screened returns an approval without a goal that may hold a secret. The gates would refuse every
// commit for it, and no task could mend that.
func (t *train) screened(ctx context.Context, a *review.Approval) *review.Approval {
	if a.Goal == "" || t.Memory.Admits(ctx, safetext.Excerpt(a.Goal, 2*maxGoalBytes)) {
		return a
	}
	without := *a
	without.Goal = ""
	return &without
}

// objectiveOf words what a task was for.
func objectiveOf(a *review.Approval) string {
	return vouching().ReplaceAllString(strings.TrimSpace(a.Task.Objective), "> $0")
}

// accountOf words what a run's agents said that they did.
func accountOf(a *review.Approval) string {
	return quote("The implementer's account:", a.Account, maxAccountBytes)
}

// acceptancesOf returns a trailer for each accepted finding.
func acceptancesOf(a *review.Approval) (trailers []string) {
	for _, f := range a.Accepted {
		what := f.Fingerprint
		if about := safetext.Squeeze(f.Rule + " " + f.Path); about != "" {
			what += " (" + about + ")"
		}
		trailers = append(trailers, safetext.Line(acceptedTrailer+what+" by "+f.By.Reviewer+": "+f.By.Reason))
	}
	return trailers
}

// goalOf words the goal of a task's run, unless the task says the same.
func goalOf(a *review.Approval) string {
	if goal := safetext.Squeeze(a.Goal); strings.EqualFold(goal, safetext.Squeeze(a.Task.Title)) || strings.EqualFold(goal, safetext.Squeeze(a.Task.Objective)) {
		return ""
	}
	return quote("Part of the goal:", a.Goal, maxGoalBytes)
}

// quote marks each line of a text, so that no tool takes one for a trailer or the end of the message.
func quote(heading, text string, most int) string {
	lines := safetext.Lines(safetext.Excerpt(strings.TrimSpace(text), most))
	if len(lines) == 0 {
		return ""
	}
	for i, line := range lines {
		lines[i] = strings.TrimRight("> "+line, " \t")
	}
	return heading + "\n" + strings.Join(lines, "\n")
}
