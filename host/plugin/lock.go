package plugin

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// LockPath is where a repository pins its added modules.
const LockPath = ".sluice/plugins.lock"

const (
	moduleDir    = ".sluice/plugins"
	lockFormat   = 1
	maxModules   = 64
	maxNameBytes = 64
)

// ModulePath returns where a repository keeps an added module.
func ModulePath(name string) string { return moduleDir + "/" + name + ".wasm" }

// Lock is the content of [LockPath].
type Lock struct {
	Format  int            `json:"format"`
	Modules map[string]Pin `json:"modules"`

	// Source is the file as it was read, or nil if there was none.
	Source []byte `json:"-"`
	root   jsonc.Node
}

// Pin ties an operator's grants to the exact bytes of a module.
type Pin struct {
	SHA256 string `json:"sha256"`
	// Source tells people where the module came from. Nothing is fetched from it.
	Source  string             `json:"source"`
	Plugins map[string]Granted `json:"plugins"`
}

// Granted is what one plugin of a pinned module may do.
type Granted struct {
	Grants []abi.Capability `json:"grants"`
}

// ReadLock reads the lock, which is empty if the files have none.
func ReadLock(ctx context.Context, files Files) (*Lock, error) {
	src, err := files.Read(ctx, LockPath)
	if errors.Is(err, fs.ErrNotExist) {
		return ParseLock(LockPath, nil)
	}
	if err != nil {
		return nil, err
	}
	return ParseLock(files.Name(LockPath), append([]byte{}, src...))
}

// ParseLock reads a lock file, which errors call name. A nil src is no file.
func ParseLock(name string, src []byte) (*Lock, error) {
	lock := &Lock{Format: lockFormat, Modules: map[string]Pin{}, Source: src}
	if src == nil {
		return lock, nil
	}
	var err error
	if lock.root, err = jsonc.Parse(name, src, fault.InvalidPolicy); err != nil {
		return nil, err
	}
	// The format comes first, because a later one may have other keys.
	format := lock.root.Get("format")
	if err := format.Decode(&lock.Format); err == nil && lock.Format != lockFormat {
		return nil, format.Errorf("the lock has format %d, and this Sluice reads format %d", lock.Format, lockFormat).WithHint("Upgrade Sluice.")
	}
	if err := cmp.Or(lock.root.Decode(lock), lock.root.Require("format", "modules"), lock.checkPins()); err != nil {
		return nil, err
	}
	return lock, nil
}

func (l *Lock) checkPins() error {
	modules := l.root.Get("modules")
	if len(l.Modules) > maxModules {
		return modules.Errorf("there are %d, and the limit is %d", len(l.Modules), maxModules)
	}
	for name, n := range modules.Members() {
		if err := checkModuleName(name); err != nil {
			return n.Errorf("%w", err)
		}
		if err := n.Require("sha256", "plugins"); err != nil {
			return err
		}
		if !isDigest(l.Modules[name].SHA256) {
			return n.Get("sha256").Want("64 lower-case hex digits")
		}
		if l.Modules[name].Source == BuiltinSource {
			return n.Get("source").Errorf("an added module cannot be called built-in")
		}
	}
	return nil
}

func isDigest(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// checkModuleName admits only what is one plain file name on every system.
func checkModuleName(name string) error {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyz0123456789"
	if name == "" || len(name) > maxNameBytes || strings.Trim(name, alphanumeric+"-_.") != "" || !strings.Contains(alphanumeric, name[:1]) {
		return fmt.Errorf("%.80q cannot name a module: use up to %d lower-case letters, digits, dots, hyphens and underscores, "+
			"starting with a letter or digit", name, maxNameBytes)
	}
	return nil
}

func (l *Lock) names() []string { return sortedKeys(l.Modules) }

// Plugins returns the pinned plugins without loading anything, so of each one's
// manifest only the name is set.
func (l *Lock) Plugins() []Plugin {
	var plugins []Plugin
	for _, module := range l.names() {
		pin := l.Modules[module]
		for _, name := range sortedKeys(pin.Plugins) {
			plugins = append(plugins, pin.plugin(module, abi.Plugin{Name: name}))
		}
	}
	return plugins
}

// encode sorts the keys and gives each grant a line, so that diffs are small.
func (l *Lock) encode() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(l)
	return text.Bytes(), err
}

// readModule returns a module's bytes if they are the pinned ones.
func (l *Lock) readModule(ctx context.Context, files Files, name string) ([]byte, error) {
	path, pinned := ModulePath(name), l.Modules[name].SHA256
	wasm, err := files.Read(ctx, path)
	digest := Digest(wasm)
	if err != nil || digest != pinned {
		if staged, err := files.Read(ctx, path+stagedSuffix); err == nil && Digest(staged) == pinned {
			return staged, nil
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.InvalidPlugin.New("%s is pinned in %s but does not exist", files.Name(path), LockPath).
			WithHint("Restore and commit it (`git add --force %s` if *.wasm is ignored), or run `sluice plugin remove %s`.", path, name)
	}
	if err != nil {
		return nil, err
	}
	if digest != pinned {
		return nil, fault.DigestMismatch.New("%s has SHA-256 %s, but %s pins %s", files.Name(path), digest, LockPath, pinned).
			WithHint("Restore the file, or if you trust the new bytes run `sluice plugin add %s`.", path)
	}
	return wasm, nil
}

// checkManifest refuses a pin that names a plugin which the module lacks, or
// grants what the plugin does not request.
func (l *Lock) checkManifest(module string, manifest abi.Manifest) error {
	requests := map[string][]abi.Capability{}
	for _, p := range manifest.Plugins {
		requests[p.Name] = p.Capabilities
	}
	for name, n := range l.root.Get("modules").Get(module).Get("plugins").Members() {
		requested, known := requests[name]
		if !known {
			return n.Unknown("plugin", name, sortedKeys(requests))
		}
		for i, element := range n.Get("grants").Elements() {
			grant := l.Modules[module].Plugins[name].Grants[i]
			if err := checkGrant(grant); err != nil {
				return element.Errorf("%w", err)
			}
			if !Covers(requested, grant) {
				return element.Errorf("the plugin does not request %q", grant).WithHint("It requests %q.", requested)
			}
		}
	}
	return nil
}

// plugins returns those of the module's plugins that the pin lists.
func (p Pin) plugins(module string, manifest abi.Manifest) []Plugin {
	var plugins []Plugin
	for _, described := range manifest.Plugins {
		if _, listed := p.Plugins[described.Name]; listed {
			plugins = append(plugins, p.plugin(module, described))
		}
	}
	return plugins
}

func (p Pin) plugin(module string, described abi.Plugin) Plugin {
	grants := append([]abi.Capability{}, p.Plugins[described.Name].Grants...)
	return Plugin{Plugin: described, Grants: grants, Module: module, Digest: p.SHA256, Source: p.Source}
}
