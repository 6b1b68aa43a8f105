package host

import (
	"context"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/host/factory"
	"github.com/sluice/sluice/host/fault"
	"github.com/sluice/sluice/host/run"
	"github.com/sluice/sluice/host/spec"
	"github.com/sluice/sluice/host/work"
)

// Factory returns the repository's factory, which tells of its progress with each task.
func (h *Host) Factory(tell func(task, phrase string)) (*factory.Factory, error) {
	state, err := stateDir()
	return &factory.Factory{Runs: h.Runs, StateDir: filepath.Join(state, "runs"), CacheDir: h.env.CacheDir, Tell: tell}, err
}

// ImportChange makes a board of a spec change's tasks for a run, and returns its id.
func (h *Host) ImportChange(ctx context.Context, change string) (board string, err error) {
	if err := h.env.Caller.RequireOperator("start a run"); err != nil {
		return "", err
	}
	err = h.env.Specs(ctx, "", func(p *spec.Project) error {
		synced, err := p.Import(ctx, h.Work, spec.ImportRequest{Change: change})
		board = synced.Board
		return err
	})
	return board, err
}

// Credential returns the proof of the attempt in which this process runs, or "".
func Credential() work.Token { return work.Token(os.Getenv(run.CredentialVariable)) }

// stateDir is where this user's records are kept that are neither settings nor a cache.
func stateDir() (string, error) {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "sluice"), nil
	}
	home, err := homeDir()
	return filepath.Join(home, ".local", "state", "sluice"), err
}

func homeDir() (string, error) {
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return "", fault.Invalid.New("the home folder is not known").WithHint("Set HOME, or USERPROFILE on Windows, to an absolute path.")
	}
	return home, nil
}
