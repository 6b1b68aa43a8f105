package api

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/agent/doctor"
	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy"
	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/team/client"
	"github.com/sluice/sluice/host/work"
)

// labPolicy has no gate to compile. A shared file is free even to a strict hook.
const labPolicy = `{"gates": [], "shared": [{"path": "` + doctor.FreeFile + `"}]}`

// newLab makes a scratch repository as [doctor.Lab] needs it. It has the plugins
// that are in force for c, which may be nil, since one may be an agent's adapter.
func (e Env) newLab(ctx context.Context, c *Client) (lab *git.Scratch, err error) {
	files := map[string][]byte{policy.Path: []byte(labPolicy), doctor.LeasedFile: nil, doctor.FreeFile: nil}
	if c != nil {
		if err := c.copyPlugins(ctx, files); err != nil {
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

func (c *Client) copyPlugins(ctx context.Context, files map[string][]byte) error {
	active, err := c.policies.Active(ctx)
	if err != nil || len(active.Lock.Modules) == 0 {
		return err
	}
	files[plugin.LockPath] = active.Lock.Source
	for name, pin := range active.Lock.Modules {
		if files[plugin.ModulePath(name)], err = c.loader.Bytes(ctx, pin.SHA256); err != nil {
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
	l, err := localOf(host.Env(e).Create(ctx))
	if err != nil {
		return err
	}
	defer l.Close()
	if _, err := l.prepareStore(ctx); err != nil {
		return err
	}
	if _, err := l.ApplyPolicy(ctx, 0, func(*policy.Plan) error { return nil }); err != nil {
		return err
	}
	task, err := l.host.Work.Create(ctx, work.Spec{ID: "probe", Title: "Hold a file", Files: []string{doctor.LeasedFile}})
	if err != nil {
		return err
	}
	_, err = l.host.Work.Claim(ctx, work.ClaimRequest{Ref: work.Ref{ID: task.ID}, Owner: doctor.Holder, TTL: time.Hour})
	return err
}
