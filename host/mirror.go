package host

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/team/client"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// The operations by which a mirror follows its server.
const (
	GreetOperation  = "hello"
	ModuleOperation = "policy/module"
)

// Greeting is what a server tells a client first.
type Greeting struct {
	Principal string `json:"principal"`
	Target    string `json:"target"`
	Policy    []byte `json:"policy"`
	Lock      []byte `json:"lock"`
}

// Greet returns who the caller is, and the policy in force.
func (h *Host) Greet(ctx context.Context) (Greeting, error) {
	active, err := h.Policies.Active(ctx)
	if err != nil {
		return Greeting{}, err
	}
	return Greeting{h.env.Caller.Principal(), active.Target, active.Source, active.Lock.Source}, nil
}

// ModuleRequest asks for a plugin's module.
type ModuleRequest struct {
	Digest string `json:"sha256"`
}

// Module returns a module that some version of the policy has pinned.
func (h *Host) Module(ctx context.Context, request ModuleRequest) ([]byte, error) {
	return policy.StoredModules(h.DB)(ctx, request.Digest)
}

func (e Env) linkOf(repo *git.Repo) (*client.Link, error) {
	if e.DB != "" {
		return nil, nil
	}
	return client.Find(repo, e.Server)
}

func needsStore(l *client.Link) error {
	if l == nil {
		return nil
	}
	return fault.NeedsStore.New("this clone works through %s, and this command needs the store itself", l.URL).
		WithHint("Run it where SLUICE_DB names the team's database, or use the operators' console.")
}

// Attach is [Env.Open] for a clone that may work through a server. The host's store then has
// only the server's policy, and what hooks tell the MCP server, and its caller has the name
// that the server knows.
func (e Env) Attach(ctx context.Context) (*Host, error) {
	repo, err := git.Open(ctx, e.Dir)
	if err != nil {
		return nil, err
	}
	l, err := e.linkOf(repo)
	if err != nil {
		return nil, err
	} else if l == nil {
		return e.openIn(ctx, repo, store.Project.Open)
	}
	greeting, err := greet(ctx, l)
	if err := cmp.Or(err, repo.Identify()); err != nil {
		return nil, err
	}
	db, err := store.Create(ctx, filepath.Join(repo.StateDir(), "mirror.db"))
	if err != nil {
		return nil, err
	}
	if err := greeting.reflectIn(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	e.Caller = work.Caller{Name: greeting.Principal, Operator: e.Caller.Operator}
	h := e.compose(repo, db, func(ctx context.Context, digest string) ([]byte, error) {
		return client.Call[[]byte](ctx, l, ModuleOperation, "", ModuleRequest{digest})
	})
	h.Link = l
	return h, nil
}

func greet(ctx context.Context, l *client.Link) (Greeting, error) {
	limited, cancel := context.WithTimeoutCause(ctx, 15*time.Second, fault.Unavailable.New("%s does not answer", l.URL).WithHint("Check the URL and the network."))
	defer cancel()
	greeting, err := client.Call[Greeting](limited, l, GreetOperation, "", struct{}{})
	if err != nil {
		err = cmp.Or(context.Cause(limited), err)
	}
	return greeting, err
}

// Refresh brings a mirror that stays open up to the server's policy.
func (h *Host) Refresh(ctx context.Context) error {
	greeting, err := greet(ctx, h.Link)
	if err != nil {
		return err
	}
	return greeting.reflectIn(ctx, h.DB)
}

func (g Greeting) reflectIn(ctx context.Context, db *store.DB) error {
	if known, err := store.Read(ctx, db, policy.Active); err == nil &&
		known.Target == g.Target && bytes.Equal(known.Source, g.Policy) && bytes.Equal(known.Lock.Source, g.Lock) {
		return nil
	}
	return db.Update(ctx, func(tx *store.Tx) error {
		return cmp.Or(tx.SetSetting(store.DefaultTarget, g.Target), tx.AddPolicy(&store.Policy{Source: g.Policy, Lock: g.Lock}))
	})
}

// JoinServer makes the clone work through a server, once that has accepted the token. It returns
// the name that the server knows. Only an operator may.
func (e Env) JoinServer(ctx context.Context, url string, dryRun bool) (string, error) {
	if err := e.Caller.RequireOperator("choose a server"); err != nil {
		return "", err
	}
	e.DB, e.Server.URL = "", url
	h, err := e.Attach(ctx)
	if err != nil {
		return "", err
	}
	defer h.Close()
	if h.Link == nil {
		return "", fault.Usage.New("no server is named").WithHint("Give its URL.")
	}
	if !dryRun {
		err = h.Link.Save(h.Repo)
	}
	return h.env.Caller.Name, err
}

// LeaveServer undoes [Env.JoinServer].
func (e Env) LeaveServer(ctx context.Context) error {
	repo, err := git.Open(ctx, e.Dir)
	if err := cmp.Or(e.Caller.RequireOperator("leave a server"), err); err != nil {
		return err
	}
	return client.Forget(repo)
}

// IsSetUp tells whether Sluice is used in a worktree, without git, so that a git which is missing
// or refuses neither opens such a repository to all nor closes any other.
func (e Env) IsSetUp(root string) bool {
	repo := git.Presumed(root)
	if repo == nil {
		return false
	}
	if l, err := e.linkOf(repo); err != nil || l != nil || store.IsURL(e.DB) {
		return true
	}
	path, err := e.storeAddress(repo)
	if err == nil {
		_, err = os.Lstat(path)
	}
	return !errors.Is(err, os.ErrNotExist)
}
