package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/agent/install"
	"github.com/sluice/sluice/sdk/abi"
)

// TestMain lets this binary stand in for a Sluice with the flaw that its last
// argument names. The real one is probed by cmd/sluice's scripts.
func TestMain(m *testing.M) {
	switch flaw := os.Args[len(os.Args)-1]; {
	case len(os.Args) > 2 && os.Args[1] == "hook":
		os.Exit(flawedHook(flaw))
	case len(os.Args) > 2 && os.Args[1] == "mcp":
		os.Exit(flawedServer(flaw))
	}
	os.Exit(m.Run())
}

func flawedHook(flaw string) int {
	payload, _ := io.ReadAll(os.Stdin)
	switch {
	case flaw == "lenient" || flaw != "harsh" && !strings.Contains(string(payload), LeasedFile):
		return 0
	case flaw == "broken" || os.Getenv("SLUICE_DB") != "":
		fmt.Fprintln(os.Stderr, "no adapter")
		return 2
	}
	fmt.Fprintln(os.Stderr, "held by", Holder)
	if flaw == "status" {
		return 1
	}
	return 2
}

func flawedServer(flaw string) int {
	switch flaw {
	case "dead":
		fmt.Fprintln(os.Stderr, "no such flag")
		return 2
	case "mute":
		return 0
	case "noisy":
		fmt.Println("Welcome!")
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "flawed"}, nil)
	if flaw != "bare" {
		mcp.AddTool(server, &mcp.Tool{Name: "claim"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, struct{}, error) {
			return nil, struct{}{}, nil
		})
	}
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
	return 0
}

func newLab(t *testing.T) Lab {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	return Lab{Dir: t.TempDir(), Self: self}
}

func requireOutcome(t *testing.T, err error, want string) {
	t.Helper()
	if want == "" {
		require.NoError(t, err)
	} else {
		require.ErrorContains(t, err, want)
	}
}

func TestGuard(t *testing.T) {
	t.Setenv("SLUICE_DB", "the caller's")
	lab := newLab(t)
	for line, want := range map[string]string{
		"hook sound":            "",
		"hook lenient":          "let an edit of a leased file through",
		"hook status":           "let an edit of a leased file through (exit status 1",
		"hook status || exit 2": "",
		"hook broken":           "not for its lease (exit status 2: no adapter)",
		"hook harsh":            "did not allow an edit of a free file",
		"hook 'open":            "cannot read the hook's command",
		"hook --db=other sound": "was not run",
		"uninstall sound":       "was not run",
	} {
		t.Run(line, func(t *testing.T) {
			probe := abi.HookProbe{Shell: shellquote.Join(lab.Self) + " " + line, Payload: abi.ProbeFile, DenyExitCode: 2}
			requireOutcome(t, lab.Guard(t.Context(), probe), want)
		})
	}
	requireOutcome(t, lab.Guard(t.Context(), abi.HookProbe{Command: []string{"git", "hook", "list"}}), "was not run")
	requireOutcome(t, lab.Guard(t.Context(), abi.HookProbe{}), "was not run")
}

func TestHandshake(t *testing.T) {
	lab := newLab(t)
	for flaw, want := range map[string]string{
		"sound": "", "dead": "exit status 2: no such flag", "mute": "the handshake failed", "noisy": "the handshake failed", "bare": "no tools",
	} {
		t.Run(flaw, func(t *testing.T) {
			_, err := lab.Handshake(t.Context(), []string{lab.Self, "mcp", "serve", flaw})
			requireOutcome(t, err, want)
		})
	}
}

func TestExamine(t *testing.T) {
	distrust := abi.Probes{Checks: []abi.InstallCheck{{Name: "trust", Problem: "none"}}}
	for want, in := range map[string]install.State{
		"files=ok folders=warn server=warn guard=warn": {Moved: true},
		"files=ok server=warn guard=warn":              {},
		"files=ok trust=fail server=warn guard=warn":   {Probes: distrust},
		"files=fail trust=fail":                        {Probes: distrust, Stale: []string{"hooks.json"}},
		"files=fail":                                   {Err: errors.New("unparsable")},
	} {
		report := NewReport(newLab(t).Examine(t.Context(), in))
		var got []string
		for _, f := range report.Findings {
			got = append(got, f.Name+"="+string(f.Status))
			assert.Equal(t, f.Status == OK, f.Fix == "", "the fix of %s", f.Name)
		}
		assert.Equal(t, want, strings.Join(got, " "))
		assert.Equal(t, !strings.Contains(want, "fail"), report.Healthy, want)
	}
}
