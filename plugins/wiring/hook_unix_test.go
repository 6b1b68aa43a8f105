//go:build unix

package wiring_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/plugins/wiring"
)

func TestHooks_BlockWhenSluiceFails(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		status int
	}{
		"answers": {"cat", 0},
		"fails":   {"exit 1", 2},
		"dies":    {"kill -9 $$", 2},
		"is gone": {"", 2},
	} {
		t.Run(name, func(t *testing.T) {
			sluice := wiring.Sluice{Path: filepath.Join(t.TempDir(), "it's $HOME `a` sluice")}
			if c.script != "" {
				require.NoError(t, os.WriteFile(sluice.Path, []byte("#!/bin/sh\n"+c.script), 0o700))
			}
			for _, group := range slices.Concat(sluice.ClaudeHooks(), sluice.CodexHooks()) {
				var stderr strings.Builder
				hook := exec.CommandContext(t.Context(), "/bin/sh", "-c", group.Hooks[0].Command)
				hook.Stdin, hook.Stderr = strings.NewReader("payload"), &stderr
				stdout, err := hook.Output()
				require.Equal(t, c.status, hook.ProcessState.ExitCode(), err)
				if c.status == 0 {
					assert.Equal(t, "payload", string(stdout))
					assert.Empty(t, stderr.String())
				} else {
					assert.Contains(t, stderr.String(), "sluice doctor")
				}
			}
		})
	}
}
