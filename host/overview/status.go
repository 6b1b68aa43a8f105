package overview

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/automation/chat"
	"github.com/sluice/sluice/host/automation/job"
	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/extract"
	"github.com/sluice/sluice/host/knowledge/meaning"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

const (
	// lately is how far back a [Status] looks, and how long a stopped run is in it.
	lately = 24 * time.Hour
	// maxItems bounds the issues of one stage, and the runs, that it reads.
	maxItems = 200
	// Tasks outside runs are looked for among so many of each status.
	tasksSearched = 2000
)

// Status is the four answers. No list is nil, and each has one item for an issue, a run or a task.
type Status struct {
	Advanced []Item `json:"advanced"`
	Running  []Item `json:"running"`
	NeedsYou []Item `json:"needs_you"`
	Idle     []Idle `json:"idle"`
	// Jobs are the policy's, by name. What is to be said of them is in the lists above too.
	Jobs []job.View `json:"jobs,omitempty"`
	// Knowledge is how far its drawing has come, if a job does that.
	Knowledge *extract.Progress `json:"knowledge,omitempty"`
	// Unlisted counts the tasks in review or blocked that need a person too, beyond those in NeedsYou.
	Unlisted int `json:"unlisted,omitempty"`
	// Search is nil unless the policy has an embeddings endpoint.
	Search *meaning.State `json:"search,omitempty"`
	// Chat is nil unless the policy names one.
	Chat *chat.Condition `json:"chat,omitempty"`
}

// Count returns how many things need a person.
func (s Status) Count() int { return len(s.NeedsYou) + s.Unlisted }

// Kind says what an [Item] or an [Idle] is about. Scripts depend on the values, which
// docs/guides/automation.md lists.
type Kind string

// Item is one thing that has advanced, runs or needs a person.
type Item struct {
	Kind Kind `json:"kind"`
	// Text is one sentence, on one line.
	Text string `json:"text"`
	// Next is the command that moves it on, or that shows more.
	Next string `json:"next,omitempty"`
	// URL is that of its pull request or, if it has none, of its issue.
	URL      string     `json:"url,omitempty"`
	Issue    string     `json:"issue,omitempty"`
	Job      string     `json:"job,omitempty"`
	Pull     int        `json:"pull,omitempty"`
	Run      string     `json:"run_id,omitempty"`
	Task     string     `json:"task_id,omitempty"`
	Decision int64      `json:"decision_id,omitempty"`
	Note     int64      `json:"note_id,omitempty"`
	Draft    int64      `json:"draft_id,omitempty"`
	At       store.Time `json:"at"`
	// Resumable is true for a stalled run that lacks only a driver.
	Resumable bool `json:"resumable,omitempty"`
	// Answers are those that the conductor has given itself.
	Answers []Answer `json:"answers,omitempty"`

	// For a page, Name is as in "Task api" and Title is whole. Detail is what Text says beside those.
	Name   string `json:"-"`
	Title  string `json:"-"`
	Detail string `json:"-"`
}

// Answer is one that no person gave.
type Answer struct {
	Decision int64  `json:"decision_id"`
	Option   string `json:"option"`
	Reason   string `json:"reason"`
}

func (i Item) saying(kind Kind, next, format string, args ...any) Item {
	i.Kind, i.Next, i.Text = kind, next, oneLine(format, args...)
	i.Detail = i.Text
	return i
}

// that is saying for a sentence that begins with the item's own subject.
func (i Item) that(kind Kind, next, format string, args ...any) Item {
	i = i.saying(kind, next, format, args...)
	i.Text = oneLine("%s %s", i.subject(), i.Detail)
	return i
}

func (i Item) subject() string { return i.Name + " (" + brief(i.Title) + ")" }

// oneLine words others' texts, which may be long or lack a full stop, in one line.
func oneLine(format string, args ...any) string {
	return safetext.Stop(safetext.Abridge(safetext.Squeeze(fmt.Sprintf(format, args...)), 400))
}

func brief(text string) string {
	first, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return safetext.Abridge(first, 60)
}

// survey is one look at the store, of which the [Status], the [Inbox] and the [Home] are all made.
type survey struct {
	circumstances
	Status
	tasks *work.Service
	depth depth
	since store.Time

	counts    Counts
	decisions []run.Decision
	distress  []note.Note
	// flights are the runs that can go on, newest first.
	flights []Flight
	// issues are those that have not ended, and those that lately have.
	issues map[store.Stage][]store.Issue
	// byRun and byTopic find them.
	byRun, byTopic map[string]store.Issue
}

// depth is how much of the status a survey fills in.
type depth int

const (
	// badge has the items that need a person, but not all of their words.
	badge depth = iota
	needs
	whole
)

// Status reads only the store. Its cost does not grow with the tasks, or with the runs and issues that have ended.
func (s *Service) Status(ctx context.Context) (Status, error) { return s.status(ctx, whole) }

// Waiting returns the [Status.Count], for less than the whole status costs.
func (s *Service) Waiting(ctx context.Context) (int, error) {
	status, err := s.status(ctx, badge)
	return status.Count(), err
}

func (s *Service) status(ctx context.Context, d depth) (Status, error) {
	return store.Read(ctx, s.DB, func(tx *store.Tx) (Status, error) {
		v, err := s.survey(tx, d)
		if err != nil {
			return Status{}, err
		}
		return v.Status, nil
	})
}

func (s *Service) survey(tx *store.Tx, d depth) (*survey, error) {
	c, err := circumstancesOf(tx)
	v := &survey{circumstances: c, tasks: s.Work, depth: d, since: tx.Now().Add(-lately)}
	v.Status = Status{Advanced: []Item{}, Running: []Item{}, NeedsYou: []Item{}, Idle: []Idle{}}
	steps := []func() error{v.readRuns, v.readIssues, v.listDecisions, v.listStalls, v.listJobs, v.listPulls, v.listDistress, v.listTasks, v.listRefusals, v.listLandings}
	steps = append(steps, v.listDrafts)
	if d == whole {
		steps = append(steps, v.listRunning, v.listAdvances, v.listJobAdvances, v.listAnswers, v.explainIdleness, v.readKnowledge, v.readSearch, v.readChat)
	}
	for i := 0; err == nil && i < len(steps); i++ {
		err = steps[i]()
	}
	return v, err
}

func (v *survey) readSearch() (err error) {
	v.Search, err = meaning.StateOf(v.tx, v.version, v.rules)
	return err
}

func (v *survey) readRuns() (err error) {
	if v.counts, err = v.tx.Counts(""); err != nil {
		return err
	}
	runs, err := v.tx.UnfinishedRuns(v.since)
	v.flights = make([]Flight, len(runs))
	for i := 0; err == nil && i < len(runs); i++ {
		v.flights[i], err = v.flightOf(runs[i])
	}
	return err
}

// looseIDs returns the foremost tasks of a status that no run will see to, and how many there are in all.
func (v *survey) looseIDs(status work.Status) (ids []string, all int, err error) {
	all = v.counts[status]
	for _, f := range v.flights {
		all -= f.Counts[status]
	}
	if all <= 0 {
		return nil, 0, nil
	}
	// That count includes what the runs of dropped issues have left, so a short list is more exact.
	if ids, err = v.tx.LooseTasks(status, v.since, tasksSearched, min(all, maxListed+1)); len(ids) <= maxListed {
		return ids, len(ids), err
	}
	return ids[:maxListed], all, err
}

// looseTasks is looseIDs for whole tasks, and for how many it leaves out.
func (v *survey) looseTasks(status work.Status) (tasks []work.Task, more int, _ error) {
	ids, all, err := v.looseIDs(status)
	tasks = make([]work.Task, len(ids))
	for i := 0; err == nil && i < len(ids); i++ {
		if tasks[i].ID = ids[i]; v.depth > badge {
			tasks[i], err = v.tx.Task(ids[i])
		}
	}
	return tasks, all - len(ids), err
}

func (v *survey) readIssues() (err error) {
	v.issues, v.byRun, v.byTopic = map[store.Stage][]store.Issue{}, map[string]store.Issue{}, map[string]store.Issue{}
	for stage, since := range map[store.Stage]store.Time{
		store.IssueWaiting: 0, store.IssueWorking: 0, store.IssueAsking: 0, store.IssueProposed: 0,
		store.IssueMerged: v.since, store.IssueAdvised: v.since, store.IssueDropped: v.since,
	} {
		if v.issues[stage], err = v.tx.IssuesSince(stage, since, maxItems); err != nil {
			return err
		}
		for _, issue := range v.issues[stage] {
			v.byRun[issue.Run], v.byTopic[issue.Topic().ID] = issue, issue
		}
	}
	delete(v.byRun, "")
	return nil
}

func itemOfIssue(issue store.Issue) Item {
	return Item{
		Issue: issue.Key, URL: cmp.Or(issue.PullURL, issue.URL), Pull: issue.Pull, Run: issue.Run, At: issue.UpdatedAt,
		Name: "Issue " + issue.Key, Title: issue.Title,
	}
}

func itemOfTask(task work.Task, at store.Time) Item {
	return Item{Task: task.ID, At: at, Name: "Task " + task.ID, Title: task.Title}
}

// about returns the item of a run, which is its issue's if it has one.
func (v *survey) about(r run.Run) Item {
	if issue, has := v.byRun[r.ID]; has {
		return itemOfIssue(issue)
	}
	item := Item{Run: r.ID, Job: r.Job(), At: cmp.Or(r.EndedAt, r.CreatedAt), Name: "Run " + r.ID, Title: cmp.Or(r.Goal, "board "+r.Board)}
	if item.Job != "" {
		item.Name += " of job " + item.Job
	}
	return item
}

func (v *survey) aboutDecision(d run.Decision) Item {
	item := Item{Run: d.Run, URL: d.Topic.URL}
	if issue, has := v.byRun[d.Run]; has {
		item = itemOfIssue(issue)
	} else if issue, has := v.byTopic[d.Topic.ID]; has {
		item = itemOfIssue(issue)
	}
	item.Task, item.Decision, item.At = d.Task, d.ID, d.CreatedAt
	return item
}

// listRunning has the runs that have a driver or a live turn, and the tasks that are held outside runs. A run
// that is stalled is here too only if it has both.
func (v *survey) listRunning() error {
	for _, f := range slices.Backward(v.flights) {
		if len(f.Live) == 0 && (f.Status != run.Running || !f.Attended || v.pause.On()) || f.Stall != nil && (!f.Attended || len(f.Live) == 0) {
			continue
		}
		item := v.about(f.Run)
		var turns []string
		for _, a := range f.Live {
			turns = append(turns, a.Agent+" to "+a.Role)
		}
		slices.Sort(turns)
		doing := english.Plural(len(turns), "turn", "") + " (" + strings.Join(slices.Compact(turns), ", ") + ")"
		if len(turns) == 0 {
			doing = "no turn now"
		}
		kind := Kind("run")
		if item.Issue != "" {
			kind = "issue"
		}
		v.Running = append(v.Running, item.that(kind, "sluice run logs "+f.ID+" --follow", "has %s, and has spent %s", doing, f.Cost))
	}
	held, _, err := v.looseTasks(work.InProgress)
	for _, task := range held {
		v.Running = append(v.Running, itemOfTask(task, task.UpdatedAt).that("task", onTask("status", task.ID), "is held by %s", task.Owner))
	}
	return err
}

// listAdvances has the issues, runs and tasks outside runs that have lately come to something, newest first.
func (v *survey) listAdvances() error {
	for stage, verb := range map[store.Stage]string{
		store.IssueMerged: "is merged", store.IssueProposed: "is delivered", store.IssueAdvised: "has its advice", store.IssueDropped: "was dropped",
	} {
		for _, issue := range v.issues[stage] {
			if issue.UpdatedAt < v.since {
				continue
			}
			detail, next := issue.Note, ""
			if issue.Pull != 0 && stage != store.IssueDropped {
				detail = "pull request #" + strconv.Itoa(issue.Pull)
			}
			if issue.Run != "" {
				next = "sluice run show " + issue.Run
			}
			how := verb
			if stage == store.IssueAdvised && issue.Brief != nil {
				how = "has a brief"
			}
			v.Advanced = append(v.Advanced, itemOfIssue(issue).that(Kind(stage), next, "%s: %s", how, detail))
		}
	}
	runs, err := v.tx.EndedRuns(v.since, maxItems)
	if err != nil {
		return err
	}
	for _, r := range runs {
		if run.Over(r) || isStoppedByPerson(r) {
			v.Advanced = append(v.Advanced, v.about(r).that("run", "sluice run show "+r.ID, "ended as %s, for %s: %s", r.Status, r.Cost, r.Note))
		}
	}
	return v.listTaskAdvances()
}

func isStoppedByPerson(r run.Run) bool {
	return r.Status == run.Stopped && strings.HasPrefix(r.Note, run.StoppedBy)
}

var taskAdvances = map[store.EventKind]string{"task.submitted": "was submitted", "task.completed": "is done", "task.landed": "has landed"}

func (v *survey) listTaskAdvances() error {
	var last []work.Event
	seen := map[string]bool{}
	for event, err := range v.tx.LastEvents(eventsSearched) {
		if err != nil {
			return err
		} else if event.At < v.since {
			break
		}
		if taskAdvances[event.Kind] != "" && !seen[event.Task] {
			seen[event.Task], last = true, append(last, event)
		}
	}
	for _, event := range last {
		task, taskErr := v.tx.Task(event.Task)
		inRun, err := v.tx.HasRun(task.Board)
		if err := cmp.Or(taskErr, err); err != nil {
			return err
		}
		if !inRun {
			v.Advanced = append(v.Advanced, itemOfTask(task, event.At).that("task", onTask("status", task.ID), "%s", taskAdvances[event.Kind]))
		}
	}
	return nil
}

// listAnswers adds the conductor's own to the item of their run, or else to a new one.
func (v *survey) listAnswers() error {
	answered, err := v.tx.AnswersBy(run.Conductor, v.since, maxItems)
	for _, d := range slices.Backward(answered) {
		i := slices.IndexFunc(v.Advanced, func(item Item) bool { return item.Run == d.Run })
		if i < 0 {
			item, name := v.aboutDecision(d), "Run "+d.Run
			if item.At = d.ChosenAt; item.Issue != "" {
				name = item.subject()
			}
			i, v.Advanced = len(v.Advanced), append(v.Advanced, item.saying("answered", "sluice run show "+d.Run, "%s has had an answer from the conductor", name))
		}
		v.Advanced[i].Answers = append(v.Advanced[i].Answers, Answer{d.ID, run.Chosen(d).Label, d.Remark})
	}
	slices.SortFunc(v.Advanced, func(a, b Item) int { return cmp.Or(cmp.Compare(b.At, a.At), strings.Compare(a.Text, b.Text)) })
	return err
}
