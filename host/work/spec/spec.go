// Package spec has validator plugins read a project's specs, and carries out what
// they propose. It knows nothing of any format.
//
// A validator's refusal is returned as an [*abi.Refusal].
//
// It is not a public API; only sdk/... is.
package spec

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of one call, which may cover a whole project.
const (
	callTime   = time.Minute
	callMemory = 1 << 30
)

// Project is a folder of specs, with the validators that may read it.
type Project struct {
	// Root is the folder from which validators' paths and grants count.
	Root string
	// Marked is false if no validator's marker was found, and Root is a guess.
	Marked bool

	offer   *plugin.Offer
	journal filetx.Journal
	// main is the validator that lists, archives and gives tasks.
	main plugin.Plugin
}

// Open returns the project at root, once it has undone any interrupted
// write there. The validator called main, or else the built-in one, answers every
// method but validate. The journal of writes goes beneath stateDir, without which
// the project can only be read.
func Open(ctx context.Context, root, stateDir string, offer *plugin.Offer, main string) (*Project, error) {
	if main == "" { // built-ins come last
		main = offer.Plugins[len(offer.Plugins)-1].Name
	}
	p := &Project{Root: root, Marked: holdsAny(root, Markers(offer.Plugins)), offer: offer}
	var err error
	if p.main, err = offer.Find(main); err != nil {
		return nil, err
	}
	if stateDir == "" {
		return p, nil
	}
	p.journal = filetx.Journal{Dir: filepath.Join(stateDir, "sluice-specs-"+plugin.Digest([]byte(root))[:16]), Root: root}
	return p, p.journal.Recover(ctx)
}

// Markers returns the paths that make a folder a project of any of the validators.
func Markers(validators []plugin.Plugin) (markers []string) {
	for _, v := range validators {
		markers = append(markers, v.Markers...)
	}
	return markers
}

// Nearest returns dir or the first folder above it that holds one of the paths, or
// "" if none does.
func Nearest(dir string, paths ...string) string {
	for !holdsAny(dir, paths) {
		parent := filepath.Dir(dir)
		if parent == dir {
			return ""
		}
		dir = parent
	}
	return dir
}

func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		_, err := os.Stat(filepath.Join(dir, filepath.FromSlash(path)))
		return filepath.IsLocal(path) && err == nil
	})
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// RequireMarked refuses a folder that is no project, and has no added validator
// that might take it for one.
func (p *Project) RequireMarked() error {
	if p.Marked || slices.ContainsFunc(p.offer.Plugins, func(v plugin.Plugin) bool { return len(v.Markers) == 0 }) {
		return nil
	}
	return &abi.Refusal{
		Code: abi.RefusalNoRoot, Message: "there are no specs in this folder or above it",
		Fix: "Run this inside the project, or create " + p.offer.Plugins[len(p.offer.Plugins)-1].Markers[0] + ".",
	}
}

type outcome interface{ Refused() *abi.Refusal }

// ask calls a method of the main validator. A refusal is an error, and comes with
// the rest of the result.
func ask[Result outcome](ctx context.Context, p *Project, method string, input any) (Result, error) {
	return call[Result](ctx, p, p.main, method, input, hostapi.Folder(p.Root))
}

func call[Result outcome](ctx context.Context, p *Project, v plugin.Plugin, method string, input any, files runtime.Host) (Result, error) {
	result, err := plugin.Call[Result](ctx, p.offer, v, plugin.Request{
		Method: method, Input: input, Host: files, Limits: runtime.Limits{Time: callTime, Memory: callMemory},
	})
	if refusal := result.Refused(); err == nil && refusal != nil {
		return result, refusal
	}
	return result, err
}
