package plugin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Candidate is a module that an operator wants to add.
type Candidate struct {
	Wasm []byte
	// Source says where it came from, in words that suit any clone.
	Source string
	// Name is the module's name in the repository. If empty, it is that of the
	// module's only plugin, or else the last part of Source.
	Name string
	// SHA256, if set, is the digest that the bytes must have.
	SHA256 string
	// Grants narrow the requests for the capabilities that they name.
	Grants []abi.Capability
	// Remote is set if someone else can change what Source holds.
	Remote bool

	file string // stands in for the last part of Source
}

// Addition is what adding a module would do. Show it, then pass it to
// [Shelf.Add].
type Addition struct {
	Module string `json:"module"`
	Path   string `json:"path"`
	Digest string `json:"sha256"`
	Source string `json:"source"`
	// Replaces is the digest pinned under this name now, if any.
	Replaces string          `json:"replaces,omitempty"`
	Plugins  []PlannedPlugin `json:"plugins"`
	// Dropped are the plugins that only the replaced module has.
	Dropped   []string `json:"dropped"`
	Unchanged bool     `json:"unchanged"`
	// Unverified is set for a download whose digest nobody has vouched for.
	Unverified bool `json:"unverified"`

	wasm       []byte
	pin        Pin
	lockBefore []byte
}

// PlannedPlugin is a plugin of an [Addition].
type PlannedPlugin struct {
	Plugin
	// NewGrants are the grants that it does not have now.
	NewGrants []abi.Capability `json:"new_grants"`
}

// ReadCandidate reads a module from a local file.
func (s *Shelf) ReadCandidate(path string) (Candidate, error) {
	const hint = "Name a .wasm file that was built as a Sluice plugin."
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Candidate{}, fault.NotFound.New("there is no file %s", path).WithHint(sourceHint)
	}
	if err == nil && info.IsDir() {
		return Candidate{}, fault.InvalidPlugin.New("%s is a folder", path).WithHint(hint)
	}
	file, err := os.Open(path)
	if err != nil {
		return Candidate{}, err
	}
	defer file.Close()
	wasm, err := readBounded(file, path)
	return Candidate{Wasm: wasm, Source: "file:" + s.portableName(path)}, err
}

// portableName keeps this machine's folders out of the committed lock.
func (s *Shelf) portableName(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	if relative, err := filepath.Rel(s.repo.Root, resolved); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return filepath.Base(path)
}

// Plan compiles a candidate and works out its pin. It changes nothing in the
// worktree. A module of the same name is replaced.
func (s *Shelf) Plan(ctx context.Context, c Candidate) (*Addition, error) {
	digest := Digest(c.Wasm)
	s.loader.keep(digest, inMemory(c.Wasm))
	if c.SHA256 != "" && strings.TrimPrefix(strings.ToLower(strings.TrimSpace(c.SHA256)), "sha256:") != digest {
		return nil, fault.DigestMismatch.New("%s has SHA-256 %s, not %s", c.Source, digest, c.SHA256).
			WithHint("Get the module again, or check the digest with its author.")
	}
	lock, err := ReadLock(ctx, Worktree(s.repo))
	if err != nil {
		return nil, err
	}
	if err := c.checkUnmoved(digest, lock); err != nil {
		return nil, err
	}
	manifest, err := s.loader.manifest(ctx, digest)
	if err != nil {
		return nil, invalidModule(c.Source, err)
	}
	if err := checkChosen(c.Grants, manifest); err != nil {
		return nil, err
	}
	name := c.moduleName(manifest, lock)
	if err := checkModuleName(name); err != nil {
		return nil, fault.InvalidPlugin.New("%w", err).WithHint("Give the module or its file another name.")
	}
	before, replaces := lock.Modules[name]
	if !replaces && len(lock.Modules) >= maxModules {
		return nil, fault.TooLarge.New("%s already pins the limit of %d modules", LockPath, maxModules).
			WithHint("Remove one, or build several plugins into one module.")
	}
	addition := newAddition(name, c, digest, manifest, before)
	if err := cmp.Or(s.checkNames(ctx, addition, lock), addition.checkHostsNamed()); err != nil {
		return nil, err
	}
	addition.lockBefore = lock.Source
	if present, err := Worktree(s.repo).Read(ctx, addition.Path); err == nil {
		addition.Unchanged = bytes.Equal(present, c.Wasm) && addition.pin.grantsSame(before)
	}
	return addition, nil
}

// checkUnmoved refuses other bytes from a pinned URL or tag, unless the operator
// has named their digest.
func (c Candidate) checkUnmoved(digest string, lock *Lock) error {
	if !c.Remote || c.SHA256 != "" {
		return nil
	}
	for _, name := range lock.names() {
		if pin := lock.Modules[name]; pin.Source == c.Source && pin.SHA256 != digest {
			return fault.DigestMismatch.New("%s now has SHA-256 %s, but %s pins %s from there", c.Source, digest, LockPath, pin.SHA256).
				WithHint("If its author confirms the new digest, pass it with --sha256.")
		}
	}
	return nil
}

// checkHostsNamed refuses to grant a request for http in full.
func (a *Addition) checkHostsNamed() error {
	for _, p := range a.Plugins {
		if slices.Contains(p.Grants, abi.HTTP) {
			return fault.Invalid.New("plugin %q requests %s, and leaves its hosts to you", p.Name, abi.HTTP).
				WithHint("Name each one, as in --grant http:api.example.com.")
		}
	}
	return nil
}

func (c Candidate) moduleName(manifest abi.Manifest, lock *Lock) string {
	if c.Name != "" {
		return c.Name
	}
	file := strings.TrimSuffix(strings.ToLower(cmp.Or(c.file, c.Source[strings.LastIndexAny(c.Source, ":/")+1:])), ".wasm")
	if len(manifest.Plugins) != 1 {
		return file
	}
	only := manifest.Plugins[0].Name
	if _, upgrade := lock.Modules[file].Plugins[only]; upgrade {
		return file
	}
	return strings.ToLower(only)
}

// checkChosen refuses a grant that no plugin of the module requests.
func checkChosen(chosen []abi.Capability, manifest abi.Manifest) error {
	requested, spelt := []abi.Capability{}, []string{}
	for _, p := range manifest.Plugins {
		for _, request := range p.Capabilities {
			requested, spelt = append(requested, request), append(spelt, string(request))
		}
	}
	for _, grant := range chosen {
		whole, _ := grant.Split()
		err := checkGrant(grant)
		if err != nil && whole == abi.HTTP { // not quoted, in case it holds the secret itself
			return fault.Invalid.New("a grant of %s is malformed: %w", whole, err).
				WithHint("Write http:HOST, or with a credential http:HOST,bearer=SLUICE_SECRET_NAME.")
		}
		if !Covers(requested, grant) {
			return fault.Invalid.New("the module does not request %q%s", grant, jsonc.Suggest(string(whole), spelt)).
				WithHint("A grant can only narrow a request. The requests are %q.", requested)
		}
		if err != nil {
			return fault.Invalid.New("grant %q: %w", grant, err).WithHint(`Narrow a grant as in "repo.read:docs/**".`)
		}
	}
	return nil
}

func newAddition(name string, c Candidate, digest string, manifest abi.Manifest, before Pin) *Addition {
	a := &Addition{
		Module: name, Path: ModulePath(name), Digest: digest, Source: c.Source, Replaces: before.SHA256,
		Unverified: c.Remote && c.SHA256 == "" && digest != before.SHA256,
		wasm:       c.Wasm, pin: Pin{SHA256: digest, Source: c.Source, Plugins: map[string]Granted{}},
	}
	for _, p := range manifest.Plugins {
		a.pin.Plugins[p.Name] = Granted{chooseGrants(p.Capabilities, c.Grants, before.Plugins[p.Name].Grants)}
	}
	for _, p := range a.pin.plugins(name, manifest) {
		a.Plugins = append(a.Plugins, PlannedPlugin{p, Beyond(before.Plugins[p.Name].Grants, p.Grants)})
	}
	a.Dropped = []string{}
	for _, old := range sortedKeys(before.Plugins) {
		if _, kept := a.pin.Plugins[old]; !kept {
			a.Dropped = append(a.Dropped, old)
		}
	}
	return a
}

// checkNames trusts the lock for the other modules' names, so that one damaged
// module does not keep another from being repaired.
func (s *Shelf) checkNames(ctx context.Context, a *Addition, lock *Lock) error {
	present, err := s.loader.Builtins(ctx)
	if err != nil {
		return err
	}
	present = slices.DeleteFunc(present, func(builtin Plugin) bool { // an upgrade keeps its names
		_, pinned := lock.Modules[a.Module].Plugins[builtin.Name]
		return pinned
	})
	present = append(present, slices.DeleteFunc(lock.Plugins(), func(p Plugin) bool { return p.Module == a.Module })...)
	for _, p := range a.Plugins {
		if err := checkClash(p.Plugin, present); err != nil {
			return err
		}
		present = append(present, p.Plugin)
	}
	return nil
}

// grantsSame reports whether two pins give the same bytes the same grants.
func (p Pin) grantsSame(other Pin) bool {
	return p.SHA256 == other.SHA256 &&
		maps.EqualFunc(p.Plugins, other.Plugins, func(a, b Granted) bool { return slices.Equal(a.Grants, b.Grants) })
}
