package api

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/lookpath"
	"github.com/sluice/sluice/sdk/abi"
)

// Installs lends this user's installer to use. It needs neither a store nor a
// repository. Added installers and the catalogue are those of the applied policy, and
// never those of a mere clone, since they reach the home.
func (e Env) Installs(ctx context.Context, use func(*install.Service) error) error {
	home, err := host.HomeDir()
	if err != nil {
		return err
	}
	state, err := host.StateDir()
	if err != nil {
		return err
	}
	self, err := e.executable()
	if err != nil {
		return err
	}
	repo, _ := git.Open(ctx, e.Dir) // user scope works anywhere, even without git

	release := func() error { return nil }
	defer func() { _ = release() }()
	var loader *plugin.Loader
	inForce := sync.OnceValues(func() (*policy.Applied, error) {
		if repo != nil {
			if c, err := e.Open(ctx); err == nil {
				loader, release = c.loader, c.Close
				return c.policies.Active(ctx)
			} else if !errors.Is(err, fault.NotInitialized) {
				return nil, err
			}
		}
		loader = e.newLoader()
		release = loader.Close
		return policy.Fallback(), nil
	})
	return use(&install.Service{
		Home: filepath.Clean(home), Sluice: self, Repo: repo, Caller: e.Caller,
		Journal: filetx.Journal{Dir: filepath.Join(state, "install")},
		Installers: func() (install.Installers, error) {
			rules, err := inForce()
			if err != nil {
				return nil, err
			}
			offered, err := loader.Offer(ctx, abi.KindInstaller, rules.Lock)
			if err != nil {
				return nil, err
			}
			return install.Offered(offered), nil
		},
		Catalogue: func() ([]install.Server, error) {
			rules, err := inForce()
			if err != nil {
				return nil, err
			}
			return rules.Policy.Catalogue(), nil
		},
	})
}

// executable returns this program's path, as PATH has it if it is there: a package
// manager's link outlives an upgrade, and its target does not.
func (e Env) executable() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if linked, err := lookpath.Find("sluice", e.Dir); err == nil {
		ours, _ := os.Stat(self)
		if theirs, err := os.Stat(linked); err == nil && os.SameFile(ours, theirs) {
			return linked, nil
		}
	}
	return self, nil
}
