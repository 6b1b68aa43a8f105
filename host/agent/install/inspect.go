package install

import (
	"context"
	"maps"

	"github.com/sluice/sluice/sdk/abi"
)

// State is how one installation stands.
type State struct {
	Agent string
	Scope Scope
	// Folders are the variables that it was installed with. Moved is true if an
	// agent started from this environment would look in other folders.
	Folders map[string]string
	Moved   bool
	// Stale lists the files that [Service.Sync] would change.
	Stale []string
	// Probes are the installer's, for the files as they are.
	Probes abi.Probes
	// Err says why it could not be synced.
	Err error
}

// Inspect returns the installations of user scope and of this worktree. It writes
// nothing, and so does not recover a journal that is pending.
func (s *Service) Inspect(ctx context.Context) (states []State, err error) {
	r, err := readRecord(s.Journal.Plan(), s.recordPath())
	if err != nil {
		return nil, err
	}
	for _, at := range s.sites() {
		for _, target := range r.of(at, r.agents(at)...) {
			state := State{Agent: target.Agent, Scope: at.Scope, Folders: target.Folders}
			state.Err = s.inspect(ctx, target, &state)
			states = append(states, state)
		}
	}
	return states, nil
}

func (s *Service) inspect(ctx context.Context, target installation, state *State) error {
	installers, err := s.Installers()
	if err != nil {
		return err
	}
	installer, err := installers.find(target.Agent)
	if err != nil {
		return err
	}
	folders, err := installer.folders()
	state.Moved = err != nil || !maps.Equal(folders, target.Folders)
	d, err := s.newDraft(s.Journal.Plan(), target.site)
	if err != nil {
		return err
	}
	j := d.newJob(installer, target)
	err = d.settle(ctx, []*job{j})
	state.Probes = j.probes
	for _, c := range visible(d.plan.Changes(), "") {
		state.Stale = append(state.Stale, c.Path)
	}
	return err
}

// Found returns the agents that are on this machine, installed or not.
func (s *Service) Found(ctx context.Context) ([]string, error) {
	installers, err := s.Installers()
	if err != nil {
		return nil, err
	}
	return s.found(ctx, installers, site{Scope: User})
}

// sites returns those that count where Sluice runs.
func (s *Service) sites() (sites []site) {
	for _, scope := range []Scope{User, Project} {
		if at, err := s.site(scope); err == nil {
			sites = append(sites, at)
		}
	}
	return sites
}
