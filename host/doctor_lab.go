package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/team/client"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/store"
)

// labPolicy has no gate to compile. A shared file is free even to a strict hook.
const labPolicy = `{"gates": [], "shared": [{"path": "` + doctor.FreeFile + `"}]}`

// newLab makes a scratch repository as [doctor.Lab] needs it. It has the plugins
// that are in force in h, which may be nil, since one may be an agent's adapter.
func (e Env) newLab(ctx context.Context, h *Host) (lab *git.Scratch, err error) {
	files := map[string][]byte{policy.Path: []byte(labPolicy), doctor.LeasedFile: nil, doctor.FreeFile: nil}
	if h != nil {
		if err := h.copyPlugins(ctx, files); err != nil {
			return nil, err
		}
	}
	if lab, err = git.NewScratch(ctx); err != nil {
		return nil, err
	}
	at := e
	at.Dir, at.DB, at.Caller = lab.Root, "", work.Caller{Name: doctor.Holder, Operator: true}
	at.Server = client.Link{}
	if err := at.furnishLab(ctx, files); err != nil {
		return nil, errors.Join(err, lab.Close())
	}
	return lab, nil
}

func (h *Host) copyPlugins(ctx context.Context, files map[string][]byte) error {
	active, err := h.Policies.Active(ctx)
	if err != nil || len(active.Lock.Modules) == 0 {
		return err
	}
	files[plugin.LockPath] = active.Lock.Source
	for name, pin := range active.Lock.Modules {
		if files[plugin.ModulePath(name)], err = h.loader.Bytes(ctx, pin.SHA256); err != nil {
			return err
		}
	}
	return nil
}

func (e Env) furnishLab(ctx context.Context, files map[string][]byte) error {
	for name, content := range files {
		file := filepath.Join(e.Dir, filepath.FromSlash(name))
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			return err
		}
	}
	h, err := e.open(ctx, store.Project.Create)
	if err != nil {
		return err
	}
	defer h.Close()
	if _, err := h.prepareStore(ctx); err != nil {
		return err
	}
	if _, err := h.ApplyPolicy(ctx, 0, func(*policy.Plan) error { return nil }); err != nil {
		return err
	}
	task, err := h.Work.Create(ctx, work.Spec{ID: "probe", Title: "Hold a file", Files: []string{doctor.LeasedFile}})
	if err != nil {
		return err
	}
	_, err = h.Work.Claim(ctx, work.ClaimRequest{Ref: work.Ref{ID: task.ID}, Owner: doctor.Holder, TTL: time.Hour})
	return err
}
