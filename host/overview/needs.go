package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

func onTask(verb, id string) string { return "sluice work " + verb + " " + shellquote.Join(id) }

// need adds an item, unless its issue, its task or its pull request has one.
func (v *survey) need(item Item) {
	same := func(other Item) bool {
		return item.Issue != "" && other.Issue == item.Issue || item.Task != "" && other.Task == item.Task || item.Pull != 0 && other.Pull == item.Pull
	}
	if !slices.ContainsFunc(v.NeedsYou, same) {
		v.NeedsYou = append(v.NeedsYou, item)
	}
}

func (v *survey) listDecisions() (err error) {
	if v.decisions, err = v.tx.OpenQuestions(); err != nil {
		return err
	}
	for _, d := range v.decisions {
		if own, err := run.SelfAnswerable(v.tx, d); err != nil {
			return err
		} else if own && !v.pause.On() {
			continue
		}
		item := v.aboutDecision(d)
		question, _, _ := strings.Cut(d.Text, "\n")
		v.need(item.saying("decision", fmt.Sprintf("sluice decide %d OPTION", d.ID), "Decision %d, of %s: %s", d.ID, ownerOf(d, item), question))
	}
	expired, err := v.tx.Lapsed(maxItems)
	for _, d := range expired {
		item := v.aboutDecision(d)
		item.At = d.ExpiresAt
		next := fmt.Sprintf("sluice decide %d --dismiss", d.ID)
		item = item.saying("expired", next, "Decision %d, of %s, expired with no answer, which ends that work: %s", d.ID, ownerOf(d, item), brief(d.Text))
		item.Name, item.Title = fmt.Sprintf("Decision %d, of %s", d.ID, ownerOf(d, item)), d.Text
		item.Detail = "It had no answer in time, which ends that work."
		v.need(item)
	}
	return err
}

func ownerOf(d run.Decision, item Item) string {
	if item.Issue != "" {
		return "issue " + item.Issue
	}
	return cmp.Or(d.Topic.Name, "run "+d.Run)
}

// listStalls has the runs that nothing but a person will move, and that have no decision to say so.
func (v *survey) listStalls() error {
	for _, f := range slices.Backward(v.flights) {
		item := v.about(f.Run)
		switch {
		case f.Stall != nil:
			item.Resumable = f.Stall.Resumable
			v.need(item.that("stalled", f.Stall.Next, "%s", f.Stall.Why))
		case f.Status != run.Paused:
		case f.PlanOnly:
			v.need(item.that("plan", "sluice run show "+f.ID, "waits for you to read its plan"))
		default:
			if held, err := v.tx.Takeovers(f.ID); err != nil {
				return err
			} else if len(held) > 0 {
				v.need(item.that("taken", "sluice run give "+f.ID+" TASK", "waits, since %s", f.Note))
			}
		}
	}
	return nil
}

// listPulls has the delivered issues that wait for a person, and the pull requests of `pr open`.
func (v *survey) listPulls() error {
	for _, issue := range slices.Backward(v.issues[store.IssueProposed]) {
		switch item := itemOfIssue(issue); {
		case !issue.Delivery.NeedsPerson:
		case issue.Pull == 0:
			v.need(item.that("land", "sluice work land "+issue.Run, "is on branch %s: %s", issue.Delivery.Branch, issue.Note))
		default:
			v.need(item.that("pull", fmt.Sprint("sluice pr land ", issue.Pull), "has pull request #%d, which waits for you: %s", issue.Pull, issue.Note))
		}
	}
	numbers, err := v.tx.AwaitedPulls()
	for _, number := range numbers {
		proposals, err := v.tx.ProposalsOf(number)
		if err != nil {
			return err
		} else if len(proposals) == 0 {
			continue
		}
		item := Item{Pull: number, URL: proposals[0].URL}
		if id, isRun := strings.CutPrefix(proposals[0].Subject, "run "); isRun {
			item.Run = id
		} else {
			item.Task = strings.TrimPrefix(id, "task ")
		}
		ofJob := slices.ContainsFunc(v.Jobs, func(j job.View) bool { return j.Pull == number })
		if _, delivered := v.byRun[item.Run]; !delivered && !ofJob {
			v.need(item.saying("pull", fmt.Sprint("sluice pr land ", number), "Pull request #%d, for %s, waits to be reviewed and merged", number, proposals[0].Subject))
		}
	}
	return err
}

func (v *survey) listDistress() (err error) {
	v.distress, err = note.Distressed(v.tx, maxListed)
	for _, n := range v.distress {
		item := Item{Note: n.ID, At: n.CreatedAt}
		v.need(item.saying("distress", fmt.Sprint("sluice note acknowledge ", n.ID), "%s is in distress: %s", n.Author, n.Text))
	}
	return err
}

// listTasks has the tasks outside runs that wait for a review, or are blocked.
func (v *survey) listTasks() error {
	inReview, moreInReview, reviewErr := v.looseTasks(work.InReview)
	blocked, moreBlocked, err := v.looseTasks(work.Blocked)
	if err := cmp.Or(reviewErr, err); err != nil {
		return err
	}
	v.Unlisted = moreInReview + moreBlocked
	for _, task := range inReview {
		var report work.Report
		if v.depth > badge {
			if report, err = v.tasks.ReportIn(v.tx, task.ID); err != nil {
				return err
			}
		}
		v.need(itemOfTask(task, task.UpdatedAt).that("review", report.Next, "waits for %s", cmp.Or(report.WaitingFor...)))
	}
	for _, task := range blocked {
		v.need(itemOfTask(task, task.UpdatedAt).that("blocked", onTask("retry", task.ID), "is blocked: %s", task.Note))
	}
	return nil
}

// listRefusals has the tasks outside runs that a gate has refused, until someone takes them up again.
func (v *survey) listRefusals() error {
	refusals, err := v.tx.Refusals(v.since, eventsSearched)
	for i, full := 0, len(v.NeedsYou)+maxListed; err == nil && i < len(refusals) && len(v.NeedsYou) < full; i++ {
		err = v.listRefusal(refusals[i])
	}
	return err
}

func (v *survey) listRefusal(id int64) error {
	evaluation, err := v.tx.Evaluation(id)
	if err != nil {
		return err
	}
	task, taskErr := v.tx.Task(evaluation.Task)
	rulings, err := work.Rulings(evaluation)
	if i := slices.IndexFunc(rulings, func(r work.Ruling) bool { return r.Effect() == abi.Fail }); i >= 0 {
		item := itemOfTask(task, evaluation.CreatedAt)
		v.need(item.that("refused", onTask("status", task.ID), "was refused by gate %s, and %s holds it", rulings[i].Gate, cmp.Or(task.Owner, "nobody")))
	}
	return cmp.Or(taskErr, err)
}

// listLandings has the runs of people that have succeeded, and have neither landed nor a pull request.
func (v *survey) listLandings() error {
	ids, err := v.tx.RunsToLand(change.RunBranches, maxListed)
	for _, id := range ids {
		r, err := v.tx.Run(id)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(v.NeedsYou, func(i Item) bool { return i.Run == id }) {
			v.need(v.about(r).that("land", "sluice work land "+id, "has succeeded, and waits to be landed"))
		}
	}
	return err
}
