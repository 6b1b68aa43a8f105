// Package host joins Sluice's capabilities into one whole for a surface to
// call. Its subpackages hold the rules; it holds only those that span them.
//
// It is not a public API; only sdk/... is.
package host

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/evidence"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/git"
	"github.com/sluice/sluice/host/memory"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/run"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Host is a repository with its store. It is safe for concurrent use.
type Host struct {
	Work     *work.Service
	Review   *review.Service
	Runs     *run.Service
	Evidence *evidence.Service
	Memory   *memory.Service
	// Overview is what the console and the terminal UI show.
	Overview *overview.Service

	env      Env
	repo     *git.Repo
	db       *store.DB
	loader   *plugin.Loader
	policies *policy.Service
}

// Open opens the repository that holds e.Dir, and its store. It loads no plugin.
func (e Env) Open(ctx context.Context) (*Host, error) { return e.open(ctx, store.Open) }

func (e Env) open(ctx context.Context, openStore func(context.Context, string) (*store.DB, error)) (*Host, error) {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	path, err := e.storePath(repo)
	if err != nil {
		return nil, err
	}
	db, err := openStore(ctx, path)
	if errors.Is(err, store.ErrNoStore) {
		return nil, fault.NotInitialized.New("there is no Sluice store at %s", path).WithHint("Run `sluice init` in this repository.")
	}
	if err != nil {
		return nil, err
	}
	h := &Host{env: e, repo: repo, db: db, Work: work.NewService(db, repo, e.Caller)}
	h.loader = plugin.NewLoader(e.CacheDir, policy.StoredModules(db))
	h.policies = policy.NewService(db, repo, h.loader)
	h.Evidence = &evidence.Service{DB: db, Repo: repo, Progress: e.Progress}
	h.Memory = &memory.Service{DB: db, Repo: repo, Caller: e.Caller, Evidence: h.Evidence, Loader: h.loader}
	h.Review = &review.Service{
		DB: db, Repo: repo, Caller: e.Caller, Work: h.Work, Policies: h.policies, Loader: h.loader, Memory: h.Memory, Log: e.Log, Progress: e.Progress,
	}
	h.Runs = &run.Service{DB: db, Caller: e.Caller, Work: h.Work, Review: h.Review}
	h.Overview = &overview.Service{DB: db, Repo: repo, Work: h.Work, Policies: h.policies}
	return h, nil
}

func (e Env) storePath(repo *git.Repo) (string, error) {
	if scheme, _, isURL := strings.Cut(e.DB, "://"); isURL {
		return "", fault.Invalid.New("the store cannot be a %s URL", scheme).WithHint("Give --db or SLUICE_DB the path of a SQLite file.")
	}
	if e.DB == "" {
		return filepath.Join(repo.CommonDir, "sluice", "sluice.db"), nil
	}
	return filepath.Abs(e.DB)
}

// Caller returns whom the host acts for.
func (h *Host) Caller() work.Caller { return h.env.Caller }

// Name returns what to call the repository.
func (h *Host) Name() string { return filepath.Base(h.repo.Root) }

// Close releases the store and any loaded plugins.
func (h *Host) Close() error { return errors.Join(h.loader.Close(), h.db.Close()) }
