package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/host/policy/check/report"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of a policy.
const (
	maxEntries   = 256 // of gates, of checks, of agents, of jobs and of MCP servers
	maxNameBytes = 64

	maxCommandTime = 24 * time.Hour
	maxPluginTime  = 5 * time.Minute

	minPluginMemory Size = 16 << 20
	maxPluginMemory Size = 1 << 30
)

// Parse reads a policy file, which errors call name. It loads no plugin, so it
// leaves gates and their settings for [Resolve] to check. Its errors have the
// code [fault.InvalidPolicy].
func Parse(name string, src []byte) (*Policy, error) {
	root, err := jsonc.Parse(name, src, fault.InvalidPolicy)
	if err != nil {
		return nil, err
	}
	p := &Policy{root: root}
	if err := root.Decode(p); err != nil {
		return nil, err
	}
	if err := p.checkCounts(); err != nil {
		return nil, err
	}
	err = cmp.Or(p.checkTarget(), p.checkWorkspace(), p.checkShared(), p.checkChecks(),
		p.checkGates(), p.checkTeams(), p.checkOverrides(), p.checkLand(), p.checkNotes(), p.checkMCP(), p.checkLimits(), p.checkSandbox(), p.checkAgents(), p.checkFactory(), p.checkChat(), p.checkForge(), p.checkIntake(), p.checkJobs(), p.checkEmbeddings(), p.checkMentions())
	if err != nil {
		return nil, err
	}
	p.fillGates()
	p.fillOverrides()
	p.Land.fill()
	p.Factory.fill(p.root.Get("factory"))
	return p, nil
}

func (p *Policy) checkCounts() error {
	atMost := func(key string, count int) error {
		if count > maxEntries {
			return p.root.Get(key).Errorf("there are %d, and the limit is %d", count, maxEntries)
		}
		return nil
	}
	return cmp.Or(atMost("gates", len(p.Gates)), atMost("checks", len(p.Checks)), atMost("agents", len(p.Agents)), atMost("jobs", len(p.Jobs)),
		atMost("notes", len(p.Notes.Gates)), atMost("mcp", len(p.MCP.Catalogue)))
}

func (p *Policy) checkTarget() error {
	return cmp.Or(checkRefName(p.root.Get("target"), p.Target, `the name of a branch, such as "main"`),
		checkRefName(p.root.Get("remote"), p.Remote, `the name of a git remote, such as "origin"`))
}

func checkRefName(n jsonc.Node, name, want string) error {
	if n.Exists() && (name == "" || name[0] == '-' || strings.Contains(name, "..") ||
		strings.ContainsAny(name, ` ~^:?*[\`) || strings.ContainsFunc(name, unicode.IsControl)) {
		return n.Want(want)
	}
	return nil
}

func (p *Policy) checkWorkspace() error {
	n := p.root.Get("workspace")
	return cmp.Or(
		checkCommand(n.Get("setup"), p.Workspace.Setup),
		checkPatterns(n.Get("copy"), p.Workspace.Copy),
		checkTime(n.Get("timeout"), p.Workspace.Timeout, maxCommandTime))
}

func (p *Policy) checkShared() error {
	for i, n := range p.root.Get("shared").Elements() {
		shared := p.Shared[i]
		err := cmp.Or(n.Require("path"), checkPattern(n.Get("path"), shared.Path), checkCommand(n.Get("regenerate"), shared.Regenerate))
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) checkChecks() error {
	taken := names{}
	for _, check := range p.Checks {
		n := p.root.Get("checks").Get(check.Name)
		if strings.EqualFold(check.Name, VerifyCheck) {
			return n.Errorf("the name %q is reserved for a task's own command", VerifyCheck).WithHint("Give this check another name.")
		}
		err := cmp.Or(taken.add(n, check.Name), n.Require("run"), checkCommand(n.Get("run"), check.Run),
			checkWhen(n.Get("when"), check.When, false), checkTime(n.Get("timeout"), check.Timeout, maxCommandTime), checkReport(n, check), checkTests(n, check))
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Policy) checkGates() error {
	taken := names{}
	for i, n := range p.root.Get("gates").Elements() {
		g := p.Gates[i]
		err := cmp.Or(n.Require("use"), checkName(n.Get("use"), g.Use), checkMode(n.Get("mode"), g.Mode), checkWhen(n.Get("when"), g.When, true))
		if name := n.Get("name"); err == nil && name.Exists() {
			err = taken.add(name, g.Name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fillGates gives each gate the defaults that its entry leaves out.
func (p *Policy) fillGates() {
	uses, rules := map[string]int{}, 0
	for _, g := range p.Gates {
		uses[strings.ToLower(g.Name)]++
		if g.label() != "" {
			rules++
		}
	}
	for i := range p.Gates {
		g := &p.Gates[i]
		g.Mode = cmp.Or(g.Mode, gate.Enforce)
		if g.With == nil {
			g.With = json.RawMessage("{}")
		}
		if g.Name == "" {
			if g.Name = g.Use; rules > 1 && g.label() != "" {
				g.Name += ":" + g.label()
			}
			folded := strings.ToLower(g.Name)
			if uses[folded]++; uses[folded] > 1 {
				g.Name = fmt.Sprintf("%s#%d", g.Name, uses[folded])
			}
		}
	}
}

func (p *Policy) checkLimits() error {
	n := p.root.Get("limits")
	if memory := p.Limits.Memory; memory != 0 && (memory < minPluginMemory || memory > maxPluginMemory) {
		return n.Get("memory").Want(fmt.Sprintf("a size from %s to %s", minPluginMemory, maxPluginMemory))
	}
	return checkTime(n.Get("timeout"), p.Limits.Timeout, maxPluginTime)
}

// names holds the names in use, by their lower-case form.
type names map[string]string

func (taken names) add(n jsonc.Node, name string) error {
	if other, used := taken[strings.ToLower(name)]; used {
		return n.Errorf("the name %q is already in use", other).WithHint("Names must differ in more than letter case.")
	}
	taken[strings.ToLower(name)] = name
	return checkName(n, name)
}

func checkName(n jsonc.Node, name string) error {
	foreign := func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit) && !strings.ContainsRune("-_.:/ ", r)
	}
	if name == "" || len(name) > maxNameBytes || name != strings.TrimSpace(name) || strings.ContainsFunc(name, foreign) {
		return n.Errorf("%.80q is not a valid name", name).
			WithHint("A name has 1 to %d bytes: letters, digits, inner spaces and the marks - _ . : /", maxNameBytes)
	}
	return nil
}

func checkMode(n jsonc.Node, mode gate.Mode) error {
	modes := []string{string(gate.Enforce), string(gate.Warn), string(gate.Shadow)}
	if n.Exists() && !slices.Contains(modes, string(mode)) {
		return n.Unknown("mode", string(mode), modes)
	}
	return nil
}

func checkCommand(n jsonc.Node, command string) error {
	if n.Exists() && (strings.TrimSpace(command) == "" || strings.ContainsRune(command, 0)) {
		return n.Want("a shell command")
	}
	return nil
}

func checkTime(n jsonc.Node, d Duration, limit time.Duration) error {
	if d.Duration > limit {
		return n.Want("at most " + limit.String())
	}
	return nil
}

func checkPositive[T int | float64](n jsonc.Node, value T) error {
	if n.Exists() && value <= 0 {
		return n.Want("a number above zero")
	}
	return nil
}

func checkTests(n jsonc.Node, check Check) error {
	tests := n.Get("tests")
	switch {
	case (check.FailToPass || check.BaseTests || check.Report != "") && len(check.Tests) == 0:
		return n.Errorf("comparing with the base needs to know which files are tests").WithHint(`Add "tests", as in "tests": ["**/*_test.go"].`)
	case tests.Exists() && !n.Get("fail_to_pass").Exists() && !n.Get("base_tests").Exists() && check.Report == "":
		return tests.Errorf("this has no effect by itself").WithHint(`Add "report", "fail_to_pass": true or "base_tests": true.`)
	}
	return checkPatterns(tests, check.Tests)
}

func checkReport(n jsonc.Node, check Check) error {
	format, file := n.Get("report"), n.Get("report_file")
	switch {
	case format.Exists() && !slices.Contains(report.Formats, check.Report):
		var known []string
		for _, f := range report.Formats {
			known = append(known, string(f))
		}
		return format.Unknown("report", string(check.Report), known)
	case check.Report.InFiles() && !file.Exists():
		return format.Errorf("a %s report is read from files", check.Report).WithHint(`Say which the command writes, as in "report_file": "build/junit.xml".`)
	case !file.Exists():
		return nil
	case !check.Report.InFiles():
		return file.Errorf("only a junit or jest report is read from files").WithHint(`Set "report" to one of those, or remove this key.`)
	}
	return checkPattern(file, check.ReportFile)
}

func checkPatterns(list jsonc.Node, patterns []string) error {
	for i, n := range list.Elements() {
		if err := checkPattern(n, patterns[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkPattern(n jsonc.Node, pattern string) error {
	if err := abi.CheckPattern(pattern); err != nil {
		return n.Errorf("%w", err).WithHint(`Patterns start at the repository's root, as in "src/**/*.go".`)
	}
	return nil
}
