// Package install sets coding agents up to work under Sluice, and takes that back.
// Installer plugins say what should be in an agent's files; this package bounds
// them by their grants, merges their edits, and applies each command as one
// transaction. docs/guides/agents.md gives the rules.
//
// It is not a public API; only sdk/... is.
package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/lookpath"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// Scope says for whom an agent is set up.
type Scope = abi.InstallScope

// The scopes.
const (
	User    = abi.ScopeUser
	Project = abi.ScopeProject
)

// Service installs for one user. It is safe for concurrent use, as are any number
// of processes that share its journal.
type Service struct {
	// Home and Sluice, the program that agents are to run, are absolute.
	Home, Sluice string
	// Repo is the worktree of project scope, or nil outside one.
	Repo *git.Repo
	// Journal has no root. Its folder also holds the record of what is installed.
	Journal filetx.Journal
	Caller  work.Caller
	// Installers and Catalogue, the servers that can be added by name alone, are called
	// only if a command needs them.
	Installers func() (Installers, error)
	Catalogue  func() ([]Server, error)
}

// Options are common to every command that changes files.
type Options struct {
	Scope  Scope
	DryRun bool
	// Plan, if set, must be the [Report.Plan] of the change.
	Plan string
}

// Report says what a command did or, in a dry run, would do.
type Report struct {
	DryRun bool          `json:"dry_run"`
	Agents []AgentReport `json:"agents"`
	// Changes and Diff leave out Sluice's own record.
	Changes []filetx.Change `json:"changes"`
	// Recorded tells whether that record changes, as it can when no agent's file does.
	Recorded bool `json:"recorded"`
	// Diff, and Plan which names it, are set in a dry run.
	Diff string `json:"diff,omitempty"`
	Plan string `json:"plan,omitempty"`
	// Backup is what a rollback undid.
	Backup   *filetx.Backup `json:"backup,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
}

// AgentReport is one agent's part of a [Report].
type AgentReport struct {
	Name  string `json:"name"`
	Scope Scope  `json:"scope"`
	// Notes hold the installer's own text.
	Notes []string `json:"notes,omitempty"`
}

// Install sets up the named agents or, with none named, all that it finds.
func (s *Service) Install(ctx context.Context, agents []string, options Options) (Report, error) {
	return s.change(ctx, "install", options, func(d *draft) error {
		installers, err := s.Installers()
		if err != nil {
			return err
		}
		chosen := agents
		if len(agents) == 0 {
			if chosen, err = s.found(ctx, installers, d.site); err != nil {
				return err
			}
			if chosen = append(chosen, d.record.agents(d.site)...); len(chosen) == 0 {
				return fault.NotFound.New("found no coding agent on this machine").
					WithHint("Name one, which need not be there yet: %s.", strings.Join(installers.names(), ", "))
			}
		}
		for _, agent := range chosen {
			installer, err := installers.find(agent)
			if err != nil && len(agents) == 0 {
				continue // installed from another repository, as sync will say
			} else if err != nil {
				return err
			}
			folders, err := installer.folders()
			if err != nil {
				return err
			}
			d.record.add(installation{Agent: installer.Agent, site: d.site, Folders: folders})
		}
		if s.Repo != nil && lookpath.InRepository(s.Sluice, s.Repo.Root) {
			d.warn("Agents will run %s, which they can overwrite, since it is in this repository. Move it out, and run `sluice sync`.", s.Sluice)
		}
		return d.sync(ctx, chosen, len(agents) > 0)
	})
}

// Sync brings the named agents or, with none named, all that are installed up to
// this Sluice, and restores what has been deleted.
func (s *Service) Sync(ctx context.Context, agents []string, options Options) (Report, error) {
	return s.change(ctx, "sync", options, func(d *draft) error {
		if len(agents) == 0 {
			return d.syncAll(ctx)
		}
		for _, agent := range agents {
			if len(d.record.of(d.site, agent)) == 0 {
				return fault.NotFound.New("%q is not installed in %s scope", agent, d.site.Scope).
					WithHint("Run `sluice install %s --scope %s`.", agent, d.site.Scope)
			}
		}
		return d.sync(ctx, agents, true)
	})
}

// Uninstall takes back all that was done for the named agents or, with none named,
// for all. It goes by the record, and so works when an installer is gone.
func (s *Service) Uninstall(ctx context.Context, agents []string, options Options) (Report, error) {
	return s.change(ctx, "uninstall", options, func(d *draft) error {
		for _, agent := range agents {
			if len(d.record.of(d.site, agent)) > 0 {
				continue
			}
			installers, err := s.Installers()
			if err != nil {
				return err
			}
			if _, err := installers.find(agent); err != nil {
				return err
			}
		}
		chosen := agents
		if len(agents) == 0 {
			chosen = d.record.agents(d.site)
		}
		for _, gone := range d.record.of(d.site, chosen...) {
			if err := d.release(gone); err != nil {
				return err
			}
			d.record.remove(gone)
			d.report(gone, nil)
		}
		d.warnOfOtherSites(agents)
		return nil
	})
}

// warnOfOtherSites says where the named agents or, with none named, any are still
// installed: their hooks there block every edit once Sluice is deleted.
func (d *draft) warnOfOtherSites(agents []string) {
	told := map[site]bool{d.site: true}
	for _, id := range slices.Sorted(maps.Keys(d.record.Installations)) {
		at := d.record.Installations[id].site
		left := slices.DeleteFunc(d.record.agents(at), func(agent string) bool {
			return len(agents) > 0 && !slices.ContainsFunc(agents, func(named string) bool { return strings.EqualFold(named, agent) })
		})
		switch {
		case told[at] || len(left) == 0:
		case at.Scope == User:
			d.warn("Sluice is still installed in user scope: %s. To remove that, run `sluice uninstall`.", strings.Join(left, ", "))
		default:
			d.warn("Sluice is still installed in %s: %s. To remove that, run `sluice uninstall --scope project` there.", at.Project, strings.Join(left, ", "))
		}
		told[at] = true
	}
}

// syncAll syncs every agent that is installed at the draft's site.
func (d *draft) syncAll(ctx context.Context) error {
	agents := d.record.agents(d.site)
	if len(agents) == 0 {
		d.warn("No agent is installed in %[1]s scope. Run `sluice install --scope %[1]s`.", d.site.Scope)
		return nil
	}
	return d.sync(ctx, agents, false)
}

// maxRounds bounds how often installers are asked before their edits must settle.
const maxRounds = 5

// sync plans what the agents' installers want. An agent with no installer here is
// an error if the user named it, and is otherwise left as it is.
func (d *draft) sync(ctx context.Context, agents []string, named bool) error {
	installers, err := d.service.Installers()
	if err != nil {
		return err
	}
	var jobs []*job
	for _, target := range d.record.of(d.site, agents...) {
		installer, err := installers.find(target.Agent)
		if errors.Is(err, fault.NotFound) && !named {
			d.warn("%s was left as it is: its installer is not in force here.", target.Agent)
			continue
		} else if err != nil {
			return err
		}
		jobs = append(jobs, d.newJob(installer, target))
	}
	if err := d.settle(ctx, jobs); err != nil {
		return err
	}
	for _, j := range jobs {
		d.report(j.target, j.answer.Notes)
	}
	return nil
}

// settle asks the installers, shows them the files as their edits leave them, and
// asks again until that changes nothing. They go in step, as they may share files.
func (d *draft) settle(ctx context.Context, jobs []*job) error {
	for round := range maxRounds {
		before := d.writes
		for _, j := range jobs {
			if err := j.ask(ctx); err != nil {
				return err
			}
			if round == 0 {
				j.probes = j.answer.Probes
			}
		}
		for _, j := range jobs {
			if err := d.claim(ctx, j); err != nil {
				return err
			}
		}
		if err := d.write(); err != nil || d.writes == before {
			return err
		}
	}
	return fault.PluginFailed.New("the edits to %s still change after %d rounds", d.lastWritten, maxRounds).
		WithHint("Nothing was changed. Its installer must give the same edits once they are in place.")
}

// found returns the agents that show a sign of being on this machine.
func (s *Service) found(ctx context.Context, installers Installers, at site) (agents []string, err error) {
	for _, installer := range installers {
		folders, err := installer.folders()
		if err != nil {
			return nil, err
		}
		present, err := installer.present(ctx, s.input(installation{site: at, Folders: folders}))
		if err != nil {
			return nil, err
		} else if present {
			agents = append(agents, installer.Agent)
		}
	}
	return agents, nil
}

func (s *Service) site(scope Scope) (site, error) {
	switch {
	case scope == User:
		return site{Scope: User}, nil
	case scope != Project:
		return site{}, fault.Usage.New("there is no scope %q", scope).WithHint("Give --scope %s or --scope %s.", User, Project)
	case s.Repo == nil:
		return site{}, fault.NoRepository.New("project scope needs a git worktree").WithHint("Run this inside your repository, or leave out --scope.")
	}
	return site{Project, filepath.ToSlash(s.Repo.Root)}, nil
}

func (d *draft) report(target installation, notes []string) {
	if !slices.ContainsFunc(d.agents, func(a AgentReport) bool { return a.Name == target.Agent }) {
		d.agents = append(d.agents, AgentReport{target.Agent, target.Scope, notes})
	}
}

func (d *draft) warn(format string, args ...any) {
	d.warnings = append(d.warnings, fmt.Sprintf(format, args...))
}
