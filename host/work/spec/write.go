package spec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/host/plugin/hostapi"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/runtime"
	"github.com/sluice/sluice/sdk/abi"
)

// edits are the changes to files that the main validator proposes.
type edits struct {
	writes   []abi.FileWrite
	removals []string
	move     *abi.Move
}

// transact has fill make a plan and, unless this is a dry run, applies it: all of
// it, or none. Should another process get in between, fill is called again.
func (p *Project) transact(ctx context.Context, dryRun bool, fill func(*filetx.Plan) error) (*filetx.Plan, error) {
	if p.journal.Dir == "" {
		return nil, fault.Storage.New("there is no folder for the journal that makes writing safe").WithHint("Set HOME or SLUICE_CACHE_DIR.")
	}
	if dryRun {
		tx := p.journal.Plan()
		return tx, fill(tx)
	}
	return p.journal.Update(ctx, fill)
}

// propose is [ask] for a method whose result goes into tx, which then applies only
// while the files that the validator read are unchanged.
func propose[Result outcome](ctx context.Context, p *Project, tx *filetx.Plan, method string, input any) (Result, error) {
	folder := hostapi.Folder(p.Root)
	return call[Result](ctx, p, p.main, method, input, func(ctx context.Context, request abi.Request, scope runtime.Scope) (any, error) {
		if params, err := runtime.Params[abi.RepoReadParams](request); err == nil && request.Method == abi.HostRepoRead {
			for _, name := range append(params.Paths, params.Path) {
				// What cannot be read is for the validator to judge, and would spoil tx.
				if _, err := p.journal.Plan().Read(name); name != "" && (err == nil || errors.Is(err, fs.ErrNotExist)) {
					_, _ = tx.Read(name)
				}
			}
		}
		return folder(ctx, request, scope)
	})
}

// stage adds edits to tx, if the main validator may make them.
func (p *Project) stage(tx *filetx.Plan, e edits) error {
	names := slices.Clone(e.removals)
	for _, write := range e.writes {
		names = append(names, write.Path)
	}
	if e.move != nil {
		names = append(names, e.move.From, e.move.To)
	}
	for _, name := range names {
		if err := p.checkWritable(tx, name); err != nil {
			return err
		}
	}

	for _, write := range e.writes {
		if err := tx.Write(write.Path, write.Content, 0o666); err != nil {
			return err
		}
	}
	for _, name := range e.removals {
		remove := tx.Remove
		if isFolder(filepath.Join(p.Root, name)) {
			remove = tx.Prune
		}
		if err := remove(name); err != nil {
			return err
		}
	}
	if e.move == nil {
		return nil
	}
	return tx.Move(e.move.From, e.move.To)
}

// checkWritable holds a name, and the place that its symlinks lead to, to the main
// validator's grant. Leave to read everything is not leave to write everything, so
// only a narrowed grant counts, and none covers git's files or the policy's.
func (p *Project) checkWritable(tx *filetx.Plan, name string) error {
	granted := func(name string) bool {
		return fs.ValidPath(name) && name != "." && !abi.Match("**/{.git,.sluice}", name) &&
			slices.ContainsFunc(p.main.Grants, func(grant abi.Capability) bool {
				whole, pattern := grant.Split()
				return whole == abi.RepoRead && abi.Match(pattern, name)
			})
	}
	if _, err := filepath.Localize(name); err != nil || !granted(name) {
		return p.main.Failure(fmt.Errorf("validator %q would change %q, which is outside its narrowed grant of %s", p.main.Name, name, abi.RepoRead))
	}
	target, err := tx.Resolve(name)
	if err != nil {
		return err
	}
	if !granted(filepath.ToSlash(target)) {
		return fault.Invalid.New("a symlink leads %s to %s, where validator %q may not write", name, target, p.main.Name).
			WithHint("Nothing was changed. Put the files themselves in place of the symlink.")
	}
	return nil
}
