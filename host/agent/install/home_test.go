//go:build unix

package install

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/sys/filetx"
	"github.com/sluice/sluice/host/work"
	"github.com/sluice/sluice/sdk/abi"
)

// These tests use installers written in Go, which can misbehave on demand and cost
// nothing to start. Those of cmd/sluice use the built-in ones, in the sandbox.

var user = Options{Scope: User}

// answering returns an installer that may edit ~/.agent.
func answering(agent string, answer func(abi.InstallInput) abi.InstallPlan) Installer {
	p := plugin.Plugin{Plugin: abi.Plugin{Name: agent}, Grants: []abi.Capability{abi.AgentConfig + ":~/.agent"}}
	return Installer{agent, p, func(_ context.Context, request plugin.Request) (json.RawMessage, error) {
		input, _ := request.Input.(abi.InstallInput)
		return json.Marshal(answer(input))
	}}
}

// usual edits a linked file in place, and makes one in a new folder.
func usual(in abi.InstallInput) abi.InstallPlan {
	config := in.Home + "/.agent/config.json"
	edits := []abi.Edit{
		{Op: abi.EditSet, Path: config, Keys: []string{"servers", "sluice"}, Value: encode(in.Sluice)},
		{Op: abi.EditFile, Path: in.Home + "/.agent/roles/worker.md", Text: "Work.\n"},
	}
	for _, server := range in.Servers {
		edits = append(edits, abi.Edit{Op: abi.EditSet, Path: config, Keys: []string{"servers", server.Name}, Value: encode(server.URL)})
	}
	return abi.InstallPlan{Edits: edits}
}

func newHome(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(home, ".agent"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home, "dotfile"), []byte("{\n  \"model\": \"mine\" // stays\n}\n"), 0o600))
	require.NoError(t, os.Symlink("../dotfile", filepath.Join(home, ".agent", "config.json")))
	return home
}

func service(home string, installers ...Installer) *Service {
	if installers == nil {
		installers = Installers{answering("agent", usual)}
	}
	return &Service{
		Home: home, Sluice: "/opt/sluice", Caller: work.Caller{Operator: true},
		Journal:    filetx.Journal{Dir: filepath.Join(home, "state")},
		Installers: func() (Installers, error) { return installers, nil },
		Catalogue:  func() ([]Server, error) { return nil, nil },
	}
}

// snapshot describes all that a home holds, Sluice's own files included, so that
// two homes can be compared. Backups are only counted, as their names are times.
func snapshot(t *testing.T, home string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, filepath.Walk(home, func(path string, info fs.FileInfo, err error) error {
		if err != nil || path == home {
			return err
		}
		if strings.HasSuffix(path, ".backup.json") {
			all["backups"] += "|"
			return nil
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		all[path[len(home)+1:]] = fmt.Sprint(info.Mode(), " ", strings.ReplaceAll(string(content), home, "~"))
		return err
	}))
	return all
}
