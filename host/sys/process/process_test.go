//go:build unix

package process_test

import (
	"context"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/process"
)

func TestRunReportsHowTheChildEnded(t *testing.T) {
	for line, want := range map[string]int{
		"true": 0, "exit 7": 7, "kill -9 $$": 137, "kill 0": 143, "no-such-program": 127, "-x": 127,
		"! { true <&3; } 2>/dev/null": 0, // The lifeline is not inherited.
	} {
		result, err := process.Run(t.Context(), process.Command{Shell: line})
		require.NoError(t, err, line)
		require.Equal(t, want, result.ExitCode, line)
		require.False(t, result.TimedOut, line)
	}
}

func TestRunPassesArgumentsAndStreams(t *testing.T) {
	var stdout, stderr strings.Builder
	_, err := process.Run(t.Context(), process.Command{
		Argv: []string{"sh", "-c", `/bin/cat; printf %s "$1" "$WORD" "$(pwd)" >&2`, "sh", "a; $b "},
		Dir:  "/", Env: []string{"WORD=word"}, Stdin: strings.NewReader("in"), Stdout: &stdout, Stderr: &stderr,
	})
	require.NoError(t, err)
	require.Equal(t, "in", stdout.String())
	require.Equal(t, "a; $b word/", stderr.String())
}

func TestRunRefusesAMissingProgram(t *testing.T) {
	_, err := process.Run(t.Context(), process.Command{Argv: []string{"no-such-program"}})
	require.ErrorIs(t, err, exec.ErrNotFound)
}

func TestTimeoutKillsAChildThatIgnoresSIGTERM(t *testing.T) {
	t.Parallel()
	result, err := process.Run(t.Context(), process.Command{Shell: "trap '' TERM; sleep 3600", Timeout: 300 * time.Millisecond})
	require.NoError(t, err)
	require.True(t, result.TimedOut)
	require.Equal(t, -1, result.ExitCode)
}

// cancelOnWrite ends a context as soon as the child prints.
type cancelOnWrite struct {
	text   []byte
	cancel context.CancelFunc
}

func (w *cancelOnWrite) Write(p []byte) (int, error) {
	w.cancel()
	w.text = append(w.text, p...)
	return len(p), nil
}

func TestCancelLetsTheChildTidyUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	out := &cancelOnWrite{cancel: cancel}
	_, err := process.Run(ctx, process.Command{Shell: "trap 'echo tidied; exit' TERM; echo up; while :; do sleep 0.05; done", Stdout: out})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, "up\ntidied\n", string(out.text))
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail := &process.Tail{Limit: 4}
	write := func(text string) {
		n, err := tail.Write([]byte(text))
		require.NoError(t, err)
		require.Len(t, text, n)
	}
	write("abcd")
	require.Equal(t, "abcd", tail.String())
	write(strings.Repeat("x", 100))
	write("é")
	write("end")
	require.Equal(t, "[105 earlier bytes left out]\n\uFFFDend", tail.String())
}
