// Package host joins Sluice's capabilities into one whole for a surface to
// call. Its subpackages hold the rules; it holds only those that span them.
//
// It is not a public API; only sdk/... is.
package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/sluice/sluice/host/factory/run"
	"github.com/sluice/sluice/host/knowledge/impact"
	"github.com/sluice/sluice/host/knowledge/note"
	"github.com/sluice/sluice/host/overview"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/review"
	"github.com/sluice/sluice/host/review/land"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/team/auth"
	"github.com/sluice/sluice/host/team/client"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// Host is a repository with its store. It is safe for concurrent use.
type Host struct {
	Repo     *git.Repo
	DB       *store.DB
	Policies *policy.Service
	Work     *work.Service
	Review   *review.Service
	Runs     *run.Service
	Evidence *impact.Service
	Memory   *note.Service
	// Overview is what the console and the terminal UI show.
	Overview *overview.Service
	Access   auth.Service
	// Link is set if the store is only a mirror of a server's policy. See [Env.Attach].
	Link *client.Link

	env    Env
	loader *plugin.Loader
}

// Open opens the repository that holds e.Dir, and its store. It loads no plugin.
func (e Env) Open(ctx context.Context) (*Host, error) { return e.open(ctx, store.Project.Open) }

// opener is [store.Project.Open] or [store.Project.Create].
type opener func(store.Project, context.Context, string) (*store.DB, error)

func (e Env) open(ctx context.Context, openStore opener) (*Host, error) {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	if l, err := e.linkOf(repo); err != nil || l != nil {
		return nil, cmp.Or(err, needsStore(l))
	}
	return e.openIn(ctx, repo, openStore)
}

func (e Env) openIn(ctx context.Context, repo *git.Repo, openStore opener) (*Host, error) {
	address, err := e.storeAddress(repo)
	if err != nil {
		return nil, err
	}
	var db *store.DB
	err = store.Retry(ctx, e.RetryFor, func() (err error) { db, err = openStore(projectOf(repo), ctx, address); return })
	if errors.Is(err, store.ErrNoStore) {
		return nil, fault.NotInitialized.New("there is no Sluice store at %s", store.NameOf(address)).WithHint("Run `sluice init` in this repository.")
	}
	if err != nil {
		return nil, err
	}
	if db.RetryFor, repo.RetryFor = e.RetryFor, e.RetryFor; db.Shared() {
		if err := repo.Identify(); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	h := e.compose(repo, db, policy.StoredModules(db))
	if err := h.Queue().Recover(ctx); err != nil { // nothing is lost by waiting, and a landing insists
		e.Progress(err.Error())
	}
	return h, nil
}

func (e Env) compose(repo *git.Repo, db *store.DB, modules plugin.Source) *Host {
	loader := plugin.NewLoader(e.CacheDir, modules)
	h := &Host{env: e, Repo: repo, DB: db, loader: loader, Policies: policy.NewService(db, repo, loader)}
	h.Evidence = &impact.Service{DB: db, Repo: repo, Progress: e.Progress}
	h.Review = &review.Service{DB: db, Repo: repo, Policies: h.Policies, Loader: loader, Log: e.Log, Progress: e.Progress}
	return h.As(e.Caller)
}

// As returns the host for another caller. To close either closes both.
func (h Host) As(caller work.Caller) *Host {
	h.env.Caller, h.Work, h.Access = caller, work.NewService(h.DB, h.Repo, caller), auth.Service{DB: h.DB, Caller: caller}
	h.Memory = &note.Service{DB: h.DB, Repo: h.Repo, Caller: caller, Evidence: h.Evidence, Loader: h.loader}
	h.Review = new(*h.Review)
	h.Review.Caller, h.Review.Work, h.Review.Memory = caller, h.Work, h.Memory
	h.Runs = &run.Service{DB: h.DB, Caller: caller, Work: h.Work, Review: h.Review}
	h.Overview = &overview.Service{DB: h.DB, Work: h.Work, Policies: h.Policies}
	return &h
}

func (e Env) storeAddress(repo *git.Repo) (string, error) {
	switch scheme, _, isURL := strings.Cut(e.DB, "://"); {
	case store.IsURL(e.DB):
		return e.DB, nil
	case isURL:
		return "", fault.Invalid.New("the store cannot be a %s URL", scheme).WithHint("Give --db or SLUICE_DB the path of a SQLite file, or a postgres:// URL.")
	case e.DB == "":
		return filepath.Join(repo.StateDir(), "sluice.db"), nil
	}
	return filepath.Abs(e.DB)
}

// Queue returns the landing queue.
func (h *Host) Queue() land.Queue { return land.Queue{Service: h.Review} }

// Caller returns whom the host acts for.
func (h *Host) Caller() work.Caller { return h.env.Caller }

// Name returns what to call the repository.
func (h *Host) Name() string { return filepath.Base(h.Repo.Root) }

// Close releases the store and any loaded plugins.
func (h *Host) Close() error { return errors.Join(h.loader.Close(), h.DB.Close()) }
