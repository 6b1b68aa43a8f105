package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

const defaultDailyCap, maxDailyCap = 10, 1000

// jobName is fit for the name of a board.
var jobName = lazy.Regexp(`^[A-Za-z0-9][\w-]{0,63}$`)

// Job is one use of a job plugin. With neither a Schedule nor On, only a person calls it.
type Job struct {
	Use       string          `json:"use" jsonschema:"The job plugin: prompt, docfix, extract or one that you added."`
	Schedule  string          `json:"schedule" jsonschema:"When it is due, as a cron schedule such as 0 3 * * mon."`
	TimeZone  string          `json:"time_zone" jsonschema:"The zone of its schedule, such as Europe/Berlin. By default UTC."`
	On        []string        `json:"on" jsonschema:"The kinds of event that make it due, such as task.landed or run.*."`
	BudgetUSD float64         `json:"budget_usd" jsonschema:"What each of its runs may spend, in US dollars. By default, factory.budget_usd."`
	DailyCap  int             `json:"daily_cap" jsonschema:"How many runs it may start in 24 hours. By default 10."`
	AutoMerge bool            `json:"auto_merge" jsonschema:"Merge the work of its runs through the queue, once the policy passes it."`
	With      json.RawMessage `json:"with" jsonschema:"The settings of the plugin."`

	times Schedule
	zone  *time.Location
}

// Next returns when the job's schedule first fires after a time, or zero if it has none.
func (j Job) Next(after store.Time) store.Time {
	if next := j.times.Next(after.Std()); !next.IsZero() {
		return store.TimeOf(next)
	}
	return 0
}

// Local returns a time in the job's zone.
func (j Job) Local(t store.Time) time.Time { return t.Std().In(j.zone) }

// When says what makes the job due, as in "0 3 * * 1 (UTC), on task.landed".
func (j Job) When() string {
	var causes []string
	if j.Schedule != "" {
		causes = append(causes, j.timing())
	}
	if len(j.On) > 0 {
		causes = append(causes, "on "+english.WordSeries(j.On, "or"))
	}
	return cmp.Or(strings.Join(causes, ", "), "when asked")
}

func (j Job) timing() string { return fmt.Sprintf("%s (%s)", j.Schedule, j.zone) }

// JobNames returns those of the policy's jobs, sorted.
func (p *Policy) JobNames() []string { return slices.Sorted(maps.Keys(p.Jobs)) }

// checkJobs also fills in the defaults.
func (p *Policy) checkJobs() error {
	taken, zones := names{}, map[string]*time.Location{}
	for name, n := range p.root.Get("jobs").Members() {
		if !jobName().MatchString(name) {
			return n.Errorf("%.80q is not a valid name for a job", name).WithHint("Use up to 64 letters from A to Z, digits, - and _, and begin with a letter or a digit.")
		}
		j := p.Jobs[name]
		err := cmp.Or(taken.add(n, name), n.Require("use"), checkName(n.Get("use"), j.Use), checkEach(n.Get("on"), j.On, checkEventKind),
			checkDollars(n.Get("budget_usd"), j.BudgetUSD), checkPositive(n.Get("daily_cap"), j.DailyCap))
		if err != nil {
			return err
		}
		if j.DailyCap = cmp.Or(j.DailyCap, defaultDailyCap); j.DailyCap > maxDailyCap {
			return n.Get("daily_cap").Want(fmt.Sprint("a number from 1 to ", maxDailyCap))
		}
		if j.zone = zones[j.TimeZone]; j.zone == nil {
			if j.zone, err = ParseZone(j.TimeZone); err != nil {
				return blame(n.Get("time_zone"), err)
			}
			zones[j.TimeZone] = j.zone
		}
		if at := n.Get("schedule"); at.Exists() {
			if j.times, err = ParseSchedule(j.Schedule, j.zone); err != nil {
				return blame(at, err)
			}
		}
		j.Schedule = strings.Join(strings.Fields(j.Schedule), " ")
		p.Jobs[name] = j
	}
	return nil
}

// blame gives an error its place in the file.
func blame(n jsonc.Node, err error) error {
	return n.Errorf("%s", err.Error()).WithHint("%s", fault.From(err).Hint)
}

// jobPowers says, for a person to confirm, what the jobs will do with nobody there.
func (p *Policy) jobPowers() (sentences []string) {
	for _, name := range p.JobNames() {
		j := p.Jobs[name]
		sentences = append(sentences, fmt.Sprintf("Job %s (%s) runs %s. It may start %s a day, for up to %s each.", name, j.Use,
			j.dueWhen(), english.Plural(j.DailyCap, "run", ""), store.Dollars(cmp.Or(j.BudgetUSD, p.Factory.BudgetUSD))))
		if j.AutoMerge {
			sentences = append(sentences, "auto_merge: the work of job "+name+" is merged as soon as the policy passes it, even if no person has seen it.")
		}
	}
	return sentences
}

func (j Job) dueWhen() string {
	if j.Schedule != "" {
		return "at " + j.When()
	}
	return j.When()
}

// JobsWith returns the names of the jobs whose plugin is granted a capability. It loads no module
// whose manifest is cached, and none at all if there are no jobs.
func (a *Applied) JobsWith(ctx context.Context, loader *plugin.Loader, capability abi.Capability) ([]string, error) {
	if len(a.Policy.Jobs) == 0 {
		return nil, nil
	}
	offer, err := loader.Offer(ctx, abi.KindJob, a.Lock)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(a.Policy.JobNames(), func(name string) bool {
		p, err := offer.Find(a.Policy.Jobs[name].Use)
		return err != nil || !slices.Contains(p.Grants, capability)
	}), nil
}

// checkJobPlugins holds each job to its plugin, and makes sure that there are agents for its work.
func (a *Applied) checkJobPlugins(ctx context.Context, loader *plugin.Loader) error {
	if len(a.Policy.Jobs) == 0 {
		return nil
	}
	offer, err := loader.Offer(ctx, abi.KindJob, a.Lock)
	if err != nil {
		return err
	}
	var known []string
	for _, p := range offer.Plugins {
		known = append(known, p.Name)
	}
	for name, n := range a.Policy.root.Get("jobs").Members() {
		j := a.Policy.Jobs[name]
		at := slices.Index(known, j.Use)
		if at < 0 {
			err := n.Get("use").Unknown("job plugin", j.Use, known)
			return err.WithHint("%s Add a job of your own with `sluice plugin add FILE`.", err.Hint)
		}
		if err := CheckSettings(n.Get("with"), offer.Plugins[at]); err != nil {
			return err
		}
		request := plugin.Request{Method: abi.MethodCheckJob, Config: n.Get("with").JSON(), Input: struct{}{}, Limits: a.Policy.Limits.ForRuntime()}
		needs, err := plugin.Call[abi.JobNeeds](ctx, offer, offer.Plugins[at], request)
		if refusal, ok := errors.AsType[*runtime.Error](err); ok {
			return n.Errorf("%s", strings.TrimPrefix(refusal.Detail, "failed: ")).WithHint(`Correct its "with". `+"`sluice plugin inspect %s` shows the settings.", j.Use)
		}
		if err := cmp.Or(err, a.Policy.checkJobNeeds(n, j, needs)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) checkJobNeeds(n jsonc.Node, j Job, needs abi.JobNeeds) error {
	pools := p.Factory.Pools
	switch {
	case needs.Run && len(pools.Implement) == 0:
		return n.Errorf("no agent could implement this job's work").WithHint(`Name one under "agents", and add it to factory.pools.implement.`)
	case needs.Run && len(pools.Review) == 0 && p.wantsReviews():
		return n.Errorf("no agent could review this job's work").WithHint(`Name one under "agents", and add it to factory.pools.review.`)
	case needs.Advice && len(pools.Advisers()) == 0:
		return n.Errorf("no agent could take this job's turns").WithHint(`Name one under "agents", and add it to factory.pools.advise.`)
	case needs.Advice && !needs.Run && j.AutoMerge:
		return n.Get("auto_merge").Errorf("this job changes no file, so there is nothing to merge").WithHint("Remove this key.")
	}
	return nil
}

// wantsReviews reports whether it is plain, without asking the gates, that no task completes unreviewed.
// A run asks them as it starts.
func (p *Policy) wantsReviews() bool {
	enforced := false
	for i, n := range p.root.Get("gates").Elements() {
		g := p.Gates[i]
		if g.Mode.Enforces() && g.Use == "approvals" && !n.Get("when").Exists() && string(n.Get("with").Get("min").JSON()) != "0" {
			return true
		}
		enforced = enforced || g.Mode.Enforces()
	}
	return !enforced
}

// enlistJobs gives each job its record as the policy is put in force, so that its schedule and its
// events count from this moment, whenever a conductor first looks. A job that has left the policy
// keeps its record, in case it comes back.
func (p *Policy) enlistJobs(tx *store.Tx) error {
	stored, storedErr := tx.Jobs()
	newest, err := tx.LastEventID()
	if err := cmp.Or(storedErr, err); err != nil {
		return err
	}
	for _, record := range stored {
		if _, stays := p.Jobs[record.Name]; !stays && record.Timing != "" {
			record.Timing, record.Due, record.Asked, record.On = "", 0, "", nil
			if err := errors.Join(tx.SaveJob(record), tx.DropJobEvents(record.Name, newest)); err != nil {
				return err
			}
		}
	}
	listens := false
	for name, j := range p.Jobs {
		if err := j.enlist(tx, name, newest); err != nil {
			return err
		}
		listens = listens || len(j.On) > 0
	}
	if listens {
		return tx.Follow(store.JobsConsumer)
	}
	return tx.Unfollow(store.JobsConsumer)
}

func (j Job) enlist(tx *store.Tx, name string, newest int64) error {
	record, err := tx.Job(name)
	if err != nil {
		return err
	}
	if record.Use != j.Use { // one plugin cannot read another's state
		record.Seen, record.Again = "", false
		if err := tx.SaveJobState(name, nil); err != nil {
			return err
		}
	}
	if record.Timing != j.timing() {
		record.Timing, record.Due = j.timing(), j.Next(tx.Now())
	}
	if len(record.On) == 0 {
		record.Hears = newest
	}
	// The new policy may have mended what it fails on.
	record.Name, record.Use, record.On, record.Failure = name, j.Use, j.On, store.JobFailure{}
	return tx.SaveJob(record)
}
