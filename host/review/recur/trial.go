package recur

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/review/backtest"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// A rule that refuses more than half of at least so many commits has found what the project accepts.
const enoughCommits = 10

// trial makes drafts, and tests them.
type trial struct {
	Service
	depot change.Depot
	tip   Tip
}

// draft returns a rule if the flagged lines have something in common that sets them apart, or else an
// instruction. It has no source if too few of the findings may be shown.
func (t *trial) draft(ctx context.Context, group []finding) (d Draft, _ error) {
	findings, err := t.screen(ctx, keep(group))
	if err != nil || countTasks(findings) < minTasks {
		return d, err
	}
	d = Draft{Summary: typical(findings), Tasks: countTasks(group)}
	for _, f := range findings {
		d.Findings = append(d.Findings, f.RaisedFinding)
	}
	if phrase, flagged := commonPhrase(findings); phrase != "" {
		rule := d
		rule.Pattern, rule.Findings = patternOf(phrase), slices.Clone(d.Findings)
		rule.Source = ruleOf(rule, flagged)
		if err := t.test(ctx, &rule, findings); err != nil {
			return d, err
		}
		if b := rule.Backtest; b.Commits < enoughCommits || 2*b.Refused <= b.Commits {
			return rule, nil
		}
	}
	d.Source = instructionOf(d)
	return d, nil
}

// keep returns the first findings, and no more than a few of any task.
func keep(group []finding) (kept []finding) {
	const perTask = maxKept / minTasks
	counts := map[string]int{}
	for _, f := range group {
		if counts[f.Task]++; counts[f.Task] <= perTask && len(kept) < maxKept {
			kept = append(kept, f)
		}
	}
	return kept
}

// screen gives findings the lines that they name, and leaves out what may hold a key, since a draft is made to be committed.
func (t *trial) screen(ctx context.Context, findings []finding) ([]finding, error) {
	var texts []*string
	for i := range findings {
		f := &findings[i]
		if f.Path != "" && f.LineText == "" {
			if err := t.within(ctx, f, func(content *change.Reader) error { return f.readLine(ctx, content) }); err != nil {
				return nil, err
			}
		}
		texts = append(texts, &f.Text, &f.LineText)
	}
	err := t.Memory.Withhold(ctx, texts...)
	for i := range findings {
		f := &findings[i]
		if f.Text = safetext.Excerpt(f.Text, maxTextBytes); f.LineText == note.Withheld {
			f.LineText = ""
		} else {
			f.LineText = safetext.Excerpt(strings.TrimSpace(f.LineText), maxTextBytes)
		}
	}
	return slices.DeleteFunc(findings, func(f finding) bool { return f.Text == note.Withheld }), err
}

// within works on the change that a finding is about, unless that has been pruned.
func (t *trial) within(ctx context.Context, f *finding, work func(*change.Reader) error) error {
	content, err := t.depot.Open(ctx, f.base, f.head)
	if err != nil {
		if head, lookup := t.Repo.Resolve(ctx, f.head); lookup == nil && head == "" || errors.Is(err, fault.TooLarge) {
			return nil
		}
		return err
	}
	defer content.Close()
	return work(content)
}

// readLine finds a line that some evidence names, in the changed file whose path ends so.
func (f *finding) readLine(ctx context.Context, content *change.Reader) error {
	files := slices.DeleteFunc(content.Files(), func(file abi.File) bool { return !strings.HasSuffix("/"+file.Path, "/"+f.Path) })
	if len(files) != 1 {
		return nil
	}
	text, err := content.Text(ctx, abi.Head, files[0].Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.TooLarge) {
		return nil
	}
	if lines := strings.Split(text, "\n"); f.Line >= 1 && f.Line <= len(lines) {
		f.Path, f.LineText = files[0].Path, safetext.Excerpt(lines[f.Line-1], maxScreenedBytes)
	}
	return err
}

// test runs a draft in the rule gate, on the changes that its findings are about and on the target's last commits.
func (t *trial) test(ctx context.Context, d *Draft, findings []finding) error {
	const file = ruleFolder + "/draft.star"
	source := fmt.Sprintf(`{"gates": [{"use": %q, "with": {%q: %q}}]}`, policy.RuleGate, policy.RuleFile, file)
	applied, err := policy.New("the draft's policy", []byte(source), &plugin.Lock{})
	if err != nil {
		return err
	}
	applied.Named = policy.NamedFiles{file: d.Source}
	rules, err := policy.Resolve(ctx, t.Loader, plugin.Worktree(t.Repo), applied)
	if err != nil {
		return err
	}
	d.Backtest = &store.DraftBacktest{}
	for i, f := range findings {
		err := t.within(ctx, &f, func(content *change.Reader) (err error) {
			d.Findings[i].Caught, err = t.catches(ctx, rules, f, content)
			return err
		})
		if err != nil {
			return err
		} else if d.Findings[i].Caught {
			d.Backtest.Caught++
		}
	}
	tip, err := t.tip(ctx)
	if err != nil || tip == "" {
		return err
	}
	test := backtest.Backtest{Repo: t.Repo, Modules: t.Loader, Edited: rules, Progress: func(_, _ int) {}}
	report, err := test.Commits(ctx, nil, tip, backtest.SurveyCommits)
	if err != nil {
		return err
	}
	d.Backtest.Commits, d.Backtest.Refused = report.Judged, len(report.Flips)
	for _, reason := range report.Gates[0].Reasons {
		for _, e := range reason.Examples {
			d.Backtest.Examples = append(d.Backtest.Examples, store.RefusedCommit{Commit: e.Commit, Title: e.Title, Path: e.Finding.Path, Line: e.Finding.Line})
		}
	}
	return nil
}

// catches reports whether some rules refuse a finding's line or, if that is not known, any of its change.
func (t *trial) catches(ctx context.Context, rules *policy.Resolved, f finding, content *change.Reader) (bool, error) {
	anywhere := f.LineText == ""
	files := slices.DeleteFunc(content.Files(), func(file abi.File) bool { return !anywhere && file.Path != f.Path })
	in := abi.GateInput{Change: abi.Change{Base: f.base, Head: f.head, Files: files}}
	rulings, err := gate.Evaluate(ctx, t.Loader, rules.Gates(in), gate.Subject{Input: in, Content: content})
	if err != nil {
		return false, err
	} else if broken := rulings[0].Broken; broken != "" {
		return false, fmt.Errorf("the draft has broken on task %s: %s", f.Task, broken)
	}
	return slices.ContainsFunc(rulings[0].Findings, func(found abi.Finding) bool { return anywhere || found.Line == f.Line }), nil
}
