package policy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/change"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
	"github.com/sluice/sluice/store"
)

// Service keeps a store's policy versions. It does not ask who is calling:
// whether the caller is an operator is for its user to decide.
type Service struct {
	InForce
	db   *store.DB
	repo *git.Repo
}

// InForce is the policy in force with its plugins, whether a store has them or a server.
type InForce struct {
	active func(context.Context) (*Applied, error)
	// lock finds that of the active version. Every command asks, and few need the policy parsed.
	lock   func(context.Context) (*plugin.Lock, error)
	loader *plugin.Loader
}

// NewInForce returns the policy that active finds, whose modules the loader must have.
func NewInForce(active func(context.Context) (*Applied, error), loader *plugin.Loader) InForce {
	lock := func(ctx context.Context) (*plugin.Lock, error) {
		a, err := active(ctx)
		if err != nil {
			return nil, err
		}
		return a.Lock, nil
	}
	return InForce{active, lock, loader}
}

// NewService returns a service whose plans read the given worktree. The loader's
// source must be [StoredModules] of the same store.
func NewService(db *store.DB, repo *git.Repo, loader *plugin.Loader) *Service {
	active := func(ctx context.Context) (*Applied, error) { return store.Read(ctx, db, Active) }
	lock := func(ctx context.Context) (*plugin.Lock, error) {
		stored, err := store.Read(ctx, db, activeStored)
		if err != nil {
			return nil, err
		}
		return parseLock(stored)
	}
	return &Service{InForce{active, lock, loader}, db, repo}
}

// StoredModules returns the modules that a store keeps.
func StoredModules(db *store.DB) plugin.Source {
	return func(ctx context.Context, digest string) ([]byte, error) {
		wasm, err := store.Read(ctx, db, func(tx *store.Tx) ([]byte, error) { return tx.Module(digest) })
		if errors.Is(err, store.ErrNotFound) {
			return nil, fault.NotFound.New("the store has no module with SHA-256 %s", digest)
		}
		return wasm, err
	}
}

// Active returns the version in force. It runs neither git nor Wasm.
func (s InForce) Active(ctx context.Context) (*Applied, error) { return s.active(ctx) }

// Depot is [Applied.Depot] of the version in force.
func (s *Service) Depot(ctx context.Context) (change.Depot, error) {
	a, err := s.Active(ctx)
	if err != nil {
		return change.Depot{}, err
	}
	return a.Depot(s.repo), nil
}

// Active returns the version in force in a transaction. Before the first it
// fails with [fault.NotInitialized].
func Active(tx *store.Tx) (*Applied, error) {
	stored, err := activeStored(tx)
	if err != nil {
		return nil, err
	}
	return parseStored(tx, stored)
}

func activeStored(tx *store.Tx) (store.Policy, error) {
	stored, err := tx.ActivePolicy()
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotInitialized.New("no policy has been applied").WithHint("Run `sluice init`.")
	}
	return stored, err
}

func parseLock(stored store.Policy) (*plugin.Lock, error) {
	return plugin.ParseLock(fmt.Sprintf("lock of policy version %d", stored.Version), stored.Lock)
}

func parseStored(tx *store.Tx, stored store.Policy) (*Applied, error) {
	lock, err := parseLock(stored)
	if err != nil {
		return nil, err
	}
	a, err := New(fmt.Sprintf("policy version %d", stored.Version), stored.Source, lock)
	if err != nil {
		return nil, err
	}
	a.Version, a.By, a.At = stored.Version, stored.AppliedBy, stored.AppliedAt
	if err := a.loadNamed(tx); err != nil {
		return nil, err
	}
	if a.Target == "" {
		a.Target, err = tx.Setting(store.DefaultTarget)
	}
	return a, err
}

// Resolve ties a stored version to its plugins. It loads Wasm only the first time
// that a binary's built-ins are described.
func (s InForce) Resolve(ctx context.Context, a *Applied) (*Resolved, error) {
	builtins, err := s.loader.Builtins(ctx, abi.KindGate)
	if err != nil {
		return nil, err
	}
	added := a.Lock.Plugins()
	if len(a.Named) > 0 { // only their manifests say which settings name those files
		if added, err = s.loader.Pinned(ctx, a.Lock); err != nil {
			return nil, err
		}
	}
	// Added plugins come first, so that an upgrade which brings a built-in of
	// the same name does not swap a team's gate.
	return bind(ctx, s.loader, a, append(added, builtins...))
}

// Offer returns the plugins of one kind that are in force: those that the active
// version pins, and the built-ins.
func (s InForce) Offer(ctx context.Context, kind abi.Kind) (*plugin.Offer, error) {
	lock, err := s.lock(ctx)
	if err != nil {
		return nil, err
	}
	return s.loader.Offer(ctx, kind, lock)
}

// Added returns the plugins in force that are not built in.
func (s *Service) Added(ctx context.Context) ([]plugin.Plugin, error) {
	a, err := s.Active(ctx)
	if err != nil {
		return nil, err
	}
	return s.loader.Pinned(ctx, a.Lock)
}

// Keep makes sure that the store has every module of the gates, so that their
// decisions can be replayed. It only reads, except once after an upgrade.
func (s *Service) Keep(ctx context.Context, r *Resolved) error {
	modules, err := s.unkept(ctx, r.Digests())
	if err != nil || len(modules) == 0 {
		return err
	}
	return s.db.Update(ctx, modules.put)
}

// moduleSet holds modules' bytes by digest.
type moduleSet map[string][]byte

func (m moduleSet) put(tx *store.Tx) error {
	for digest, wasm := range m {
		if err := tx.PutModule(digest, wasm); err != nil {
			return err
		}
	}
	return nil
}

// unkept returns those of the modules that the store lacks.
func (s *Service) unkept(ctx context.Context, digests []string) (moduleSet, error) {
	modules := moduleSet{}
	for _, digest := range digests {
		kept, err := store.Read(ctx, s.db, func(tx *store.Tx) (bool, error) { return tx.HasModule(digest) })
		if err == nil && !kept {
			modules[digest], err = s.loader.Bytes(ctx, digest)
		}
		if err != nil {
			return nil, err
		}
	}
	return modules, nil
}

// View describes a version to people and scripts.
type View struct {
	Version   int64      `json:"version"`
	AppliedBy string     `json:"applied_by"`
	AppliedAt store.Time `json:"applied_at"`
	Target    string     `json:"target"`
	Gates     []GateView `json:"gates"`
	Commands  []Command  `json:"commands"`
	// Source is the text of the policy file.
	Source string `json:"source"`
	// Files has the text of each file that the policy names.
	Files NamedFiles `json:"files,omitempty"`
}

// ShowVersion describes a stored version, or for zero the one in force.
func (s *Service) ShowVersion(ctx context.Context, version int64) (*View, error) {
	a, err := s.version(ctx, version)
	if err != nil {
		return nil, err
	}
	r, err := s.Resolve(ctx, a)
	if err != nil {
		return nil, err
	}
	return &View{a.Version, a.By, a.At, a.Target, r.views(), a.Policy.commands(), jsonc.Text(a.Source), a.Named}, nil
}

// Drift reports whether the branch target holds another policy, lock or named file than the
// version in force. A file that it does not hold is no drift. It starts git once.
func (s *Service) Drift(ctx context.Context, target string) (bool, error) {
	a, err := s.Active(ctx)
	if err != nil || target == "" {
		return false, err
	}
	blobs := s.repo.Blobs()
	defer blobs.Close()
	for _, path := range slices.AppendSeq([]string{Path, plugin.LockPath}, maps.Keys(a.Named)) {
		switch content, _, err := blobs.Read(ctx, target, path); {
		case errors.Is(err, fs.ErrNotExist):
		case errors.Is(err, fault.TooLarge):
			return true, nil
		case err != nil:
			return false, err
		case path != plugin.LockPath && !a.Owns(path, content), path == plugin.LockPath && !a.pinsAs(content):
			return true, nil
		}
	}
	return false, nil
}

// pinsAs compares pins and not text, since a lock with none equals no lock.
func (a *Applied) pinsAs(lockFile []byte) bool {
	lock, err := plugin.ParseLock(plugin.LockPath, lockFile)
	return err == nil && reflect.DeepEqual(lock.Plugins(), a.Lock.Plugins())
}
