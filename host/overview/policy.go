package overview

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Judgements is how many of the last runs of the gates a [Policy] goes by.
const Judgements = 1000

// Policy is the version in force, and how its gates have answered.
type Policy struct {
	*policy.View
	Versions []policy.Entry
	// Records has one entry for each gate, in the policy's order.
	Records []Record
	// Added are the plugins that are not built in, of any kind.
	Added []plugin.Plugin
	// Shadowed are the last refusals by gates in shadow mode, one for each gate and task.
	Shadowed []Refusal
}

// Record counts a gate's answers.
type Record struct {
	policy.GateView
	Pass, Pending, Fail int
	Median              time.Duration
}

// PassRate is in percent of the answers that were a pass or a fail.
func (r Record) PassRate() int { return 100 * r.Pass / max(r.Pass+r.Fail, 1) }

// Refusal is one that a gate would have made.
type Refusal struct {
	Task, Gate string
	At         work.Time
	Findings   []abi.Finding
}

// Policy returns the policy in force.
func (s *Service) Policy(ctx context.Context) (p Policy, err error) {
	if p.View, err = s.Policies.ShowVersion(ctx, 0); err != nil {
		return p, err
	}
	if p.Versions, err = s.Policies.Log(ctx); err != nil {
		return p, err
	}
	if p.Added, err = s.Policies.Added(ctx); err == nil {
		err = s.DB.View(ctx, p.readAnswers)
	}
	return p, err
}

func (p *Policy) readAnswers(tx *store.Tx) error {
	verdicts, times := map[[2]string]int{}, map[string][]time.Duration{}
	for answer, err := range tx.LastAnswers(Judgements) {
		if err == nil {
			err = p.noteShadowed(answer)
		}
		if err != nil {
			return err
		}
		verdicts[[2]string{answer.Gate, answer.Verdict}]++
		if answer.Duration > 0 {
			times[answer.Gate] = append(times[answer.Gate], answer.Duration)
		}
	}
	for _, g := range p.Gates {
		count := func(verdict abi.Verdict) int { return verdicts[[2]string{g.Name, string(verdict)}] }
		record := Record{GateView: g, Pass: count(abi.Pass), Pending: count(abi.Pending), Fail: count(abi.Fail)}
		if sorted := slices.Sorted(slices.Values(times[g.Name])); sorted != nil {
			record.Median = sorted[len(sorted)/2]
		}
		p.Records = append(p.Records, record)
	}
	return nil
}

func (p *Policy) noteShadowed(a store.Answer) error {
	noted := func(r Refusal) bool { return r.Task == a.Task && r.Gate == a.Gate }
	if gate.Mode(a.Mode) != gate.Shadow || a.Verdict != string(abi.Fail) || len(p.Shadowed) == maxListed || slices.ContainsFunc(p.Shadowed, noted) {
		return nil
	}
	refusal := Refusal{Task: a.Task, Gate: a.Gate, At: a.CreatedAt}
	err := json.Unmarshal(a.Findings, &refusal.Findings)
	p.Shadowed = append(p.Shadowed, refusal)
	return err
}
