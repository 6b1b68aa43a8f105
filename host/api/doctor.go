package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/sandbox"
)

// Doctor checks git, the repository around e.Dir if there is one, and every
// installed agent. It mends nothing. A problem is a finding, not an error.
func (e Env) Doctor(ctx context.Context) (doctor.Report, error) {
	findings := []doctor.Finding{checkGit(ctx)}
	if findings[0].Status != doctor.OK {
		return doctor.NewReport(findings), ctx.Err()
	}
	c, opened := e.inspectStore(ctx)
	if findings = append(findings, opened); c != nil {
		defer c.Close()
		if !c.Remote() {
			findings = slices.Concat(findings, Local{c}.checkPolicy(ctx), Local{c}.checkForge(ctx), Local{c}.checkJobs(ctx))
		}
	}
	findings = append(findings, e.checkSandboxes(ctx, c)...)
	err := e.Installs(ctx, func(s *install.Service) error {
		agents, err := e.checkAgents(ctx, c, s)
		findings = append(findings, agents...)
		return err
	})
	if err != nil {
		findings = append(findings, doctor.Failed("agents", Explain(err), ""))
	}
	return doctor.NewReport(findings), ctx.Err()
}

// Health is the quick part of [Env.Doctor], for a process that stays open. A failure
// means that no work can be judged; a warning, that something needs a look.
func (l Local) Health(ctx context.Context) doctor.Report {
	fatal := func(name string, err error) doctor.Report {
		return doctor.NewReport([]doctor.Finding{doctor.Failed(name, Disclose(ctx, err), "")})
	}
	if _, err := git.Open(ctx, l.repo.Root); err != nil {
		return fatal("repository", err)
	}
	holdups, err := l.host.Overview.Health(ctx)
	if err != nil {
		return fatal("store", err)
	}
	return doctor.NewReport(slices.Concat([]doctor.Finding{doctor.Passed("store", "it answers")}, l.checkPolicy(ctx), holdups))
}

// checkSandboxes proves the sandboxes of the policy in force, or the default if there is no client.
func (e Env) checkSandboxes(ctx context.Context, c *Client) []doctor.Finding {
	var rules policy.Policy
	dir := cmp.Or(e.CacheDir, os.TempDir())
	if c != nil {
		if active, err := c.policies.Active(ctx); err == nil { // else that is a finding already
			rules = *active.Policy
		}
	}
	prove := func(name string, settings sandbox.Settings) doctor.Finding {
		finding := doctor.Sandbox(ctx, name, settings, dir)
		if finding.Status == doctor.Fail && len(rules.Checks) == 0 && len(rules.Agents) == 0 { // only a task's verify would need it
			finding.Status = doctor.Warn
		}
		return finding
	}
	if s := rules.Sandbox; s.Agents != nil || s.Checks != nil {
		return []doctor.Finding{prove("sandbox of checks", s.ForChecks()), prove("sandbox of agents", s.ForAgents())}
	}
	return []doctor.Finding{prove("sandbox", rules.Sandbox.ForChecks())}
}

func checkGit(ctx context.Context) doctor.Finding {
	banner, err := git.Version(ctx)
	if err == nil {
		err = git.RequireVersion(ctx)
	}
	if err != nil {
		return doctor.Failed("git", err, "Install git, and put its folder on PATH.")
	}
	return doctor.Passed("git", "%s", strings.TrimPrefix(banner, "git "))
}

// inspectStore returns nil if there is no sound store.
func (e Env) inspectStore(ctx context.Context) (*Client, doctor.Finding) {
	const name = "store"
	c, err := e.Open(ctx)
	if err == nil && c.Remote() {
		return c, doctor.Passed("server", "%s knows you as %s", c.server.link.URL, c.Name())
	}
	if err == nil {
		if err = c.host.DB.Check(ctx); err == nil {
			return c, doctor.Passed(name, "%s is sound", c.host.DB.Name())
		}
		_ = c.Close() // the damage is what matters
	}
	failure := Explain(err)
	switch {
	case errors.Is(err, fault.NoRepository):
		return nil, doctor.Warned(name, "this folder is in no git repository", "Run `sluice doctor` in one to check its store and policy.")
	case errors.Is(err, fault.NotInitialized), errors.Is(err, fault.NeedsStore):
		return nil, doctor.Warned(name, failure.Message+", so nothing is guarded here", failure.Hint)
	}
	return nil, doctor.Failed(name, failure, "")
}

// checkPolicy compiles the gates in force, and compares the policy with its files.
func (l Local) checkPolicy(ctx context.Context) []doctor.Finding {
	const name, apply = "policy", "Run `sluice policy apply`."
	active, err := l.host.Policies.Active(ctx)
	if err != nil {
		return []doctor.Finding{doctor.Failed(name, fault.Disclose(ctx, err), apply)}
	}
	if _, err := l.host.Policies.PlanVersion(ctx, active.Version); err != nil {
		return []doctor.Finding{doctor.Failed(name, fault.Disclose(ctx, err), apply)}
	}
	findings := []doctor.Finding{doctor.Passed(name, "version %d is in force, and its gates load", active.Version)}
	switch files, err := l.host.Policies.Compare(ctx, 0, 0); {
	case err != nil:
		failure := Disclose(ctx, err)
		findings = append(findings, doctor.Warned("policy files", failure.Message, failure.Hint))
	case !files.Unchanged:
		detail := fmt.Sprintf("they differ from version %d, and decide nothing yet", active.Version)
		findings = append(findings, doctor.Warned("policy files", detail, "See `sluice policy diff`, then run `sluice policy apply`."))
	}
	return findings
}

func (e Env) checkAgents(ctx context.Context, c *Client, s *install.Service) (findings []doctor.Finding, _ error) {
	if s.Journal.Pending() {
		return nil, fault.Failed.New("a change to agents' files is under way, or was cut short").
			WithHint("Run `sluice sync`, which waits for it or undoes it. Then repeat what was cut short.")
	}
	states, err := s.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	found, err := s.Found(ctx)
	if err != nil {
		return nil, err
	}
	for _, agent := range found {
		if !slices.ContainsFunc(states, func(state install.State) bool { return state.Agent == agent }) {
			findings = append(findings, doctor.Warned("agents", agent+" is on this machine, but not set up", "Run `sluice install "+agent+"`."))
		}
	}
	if len(states) == 0 {
		if len(found) == 0 {
			findings = append(findings, doctor.Warned("agents", "none is set up, and none was found", "Run `sluice install AGENT`."))
		}
		return findings, nil
	}
	scratch, err := e.newLab(ctx, c)
	if err != nil {
		return findings, fmt.Errorf("make a scratch repository: %w", err)
	}
	defer scratch.Close()
	lab := doctor.Lab{Dir: scratch.Root, Self: s.Sluice, CacheDir: e.CacheDir}
	for _, state := range states {
		findings = append(findings, lab.Examine(ctx, state)...)
	}
	return findings, nil
}
