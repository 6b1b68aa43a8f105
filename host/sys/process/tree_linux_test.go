package process_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/process"
)

// family starts three sleepers that hold the output open, and waits for their
// ids: one in the background, one in a new session, and that one's child.
const family = `
sleep 3600 & echo $! >> pids
(setsid sh -c 'sleep 3600 & echo $! >> pids; echo $$ >> pids; wait' &)
until [ $(wc -l < pids) = 3 ]; do sleep 0.01; done
echo up; touch up
`

func survivors(t *testing.T, dir string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, "pids"))
	require.NoError(t, err)
	require.NotEmpty(t, text)
	var alive []string
	for pid := range strings.FieldsSeq(string(text)) {
		if _, err := os.Stat("/proc/" + pid); err == nil {
			alive = append(alive, pid)
		}
	}
	return alive
}

func TestTreeEndsAfterANormalExit(t *testing.T) {
	dir, out := t.TempDir(), &process.Tail{Limit: 100}
	result, err := process.Run(t.Context(), process.Command{Shell: family, Dir: dir, Stdout: out})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode)
	require.Equal(t, "up\n", out.String())
	require.Empty(t, survivors(t, dir))
}

func TestTreeEndsOnTimeout(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	result, err := process.Run(t.Context(), process.Command{Shell: family + "sleep 3600", Dir: dir, Timeout: 2 * time.Second})
	require.NoError(t, err)
	require.True(t, result.TimedOut)
	require.Empty(t, survivors(t, dir))
}

func TestTreeEndsOnCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	_, err := process.Run(ctx, process.Command{Shell: family + "sleep 3600", Dir: dir, Stdout: &cancelOnWrite{cancel: cancel}})
	require.ErrorIs(t, err, context.Canceled)
	require.Empty(t, survivors(t, dir))
}

func TestTreeEndsWhenTheHostIsKilled(t *testing.T) {
	if dir := os.Getenv("TEST_HOST_DIR"); dir != "" {
		_, err := process.Run(t.Context(), process.Command{Shell: family + "sleep 3600", Dir: dir})
		require.NoError(t, err)
		return
	}
	dir := t.TempDir()
	host := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "TEST_HOST_DIR="+dir)
	require.NoError(t, host.Start())
	require.Eventually(t, func() bool {
		_, err := os.Stat(filepath.Join(dir, "up"))
		return err == nil
	}, time.Minute, 10*time.Millisecond)
	require.Len(t, survivors(t, dir), 3)

	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())
	require.Eventually(t, func() bool { return len(survivors(t, dir)) == 0 }, time.Minute, 10*time.Millisecond)
}
