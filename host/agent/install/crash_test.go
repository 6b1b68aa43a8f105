//go:build unix

package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// A trial is one command, with a fault at a numbered file operation.
type trial struct {
	Home, Command  string
	FailAt, KillAt int
}

const trialVariable = "INSTALL_TEST_TRIAL"

func TestMain(m *testing.M) {
	var tr trial
	if json.Unmarshal([]byte(os.Getenv(trialVariable)), &tr) != nil {
		os.Exit(m.Run())
	}
	_, err := tr.run()
	fmt.Println("the trial outlived its fault:", err)
}

func (tr trial) run() (operations []string, err error) {
	s, ctx := service(tr.Home), context.Background()
	s.Journal.Intercept = func(operation string) error {
		switch operations = append(operations, operation); len(operations) {
		case tr.FailAt:
			return errors.New("injected")
		case tr.KillAt:
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
		return nil
	}
	switch tr.Command {
	case "install":
		_, err = s.Install(ctx, []string{"agent"}, user)
	case "uninstall":
		_, err = s.Uninstall(ctx, nil, user)
	case "rollback":
		_, err = s.Rollback(ctx, "", user)
	}
	return operations, err
}

func (tr trial) kill(t *testing.T) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), trialVariable+"="+string(encode(tr)))
	out, _ := cmd.CombinedOutput()
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	require.Equal(t, syscall.SIGKILL, status.Signal(), "%s", out)
}

func TestFaultAtEveryOperation(t *testing.T) {
	for _, command := range []string{"install", "uninstall", "rollback"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			start := func() trial {
				home := newHome(t)
				if command != "install" {
					_, err := trial{Home: home, Command: "install"}.run()
					require.NoError(t, err)
				}
				return trial{Home: home, Command: command}
			}
			whole := start()
			allOld := snapshot(t, whole.Home)
			operations, err := whole.run()
			require.NoError(t, err)
			allNew := snapshot(t, whole.Home)
			require.NotEqual(t, allOld["dotfile"], allNew["dotfile"])
			require.Subset(t, operations, []string{"lock", "write", "rename", "commit", "unlock"})
			t.Log(len(operations), "operations")

			// A home that is all old again serves the next trial.
			tr := start()
			recovers := func(where string, committed bool) {
				_, err := service(tr.Home).Servers(t.Context()) // as `mcp list`, which changes nothing itself
				require.NoError(t, err, where)
				if !committed {
					require.Equal(t, allOld, snapshot(t, tr.Home), where)
					return
				}
				require.Equal(t, allNew, snapshot(t, tr.Home), where)
				tr = start()
			}
			for i, operation := range operations {
				where := fmt.Sprintf("at operation %d, %s", i+1, operation)
				trial{Home: tr.Home, Command: command, KillAt: i + 1}.kill(t)
				recovers("killed "+where, slices.Contains(operations[:i], "commit"))

				_, err := trial{Home: tr.Home, Command: command, FailAt: i + 1}.run()
				recovers("failed "+where, err == nil)
			}
		})
	}
}

func TestInstall_FinishesAfterAKill(t *testing.T) {
	whole := trial{Home: newHome(t), Command: "install"}
	operations, err := whole.run()
	require.NoError(t, err)

	home := newHome(t)
	trial{Home: home, Command: "install", KillAt: slices.Index(operations, "commit") + 1}.kill(t)
	report, err := service(home).Install(t.Context(), []string{"agent"}, user)
	require.NoError(t, err)
	require.Len(t, report.Changes, 2, "what the killed one wrote is not taken for the user's")
	require.Equal(t, snapshot(t, whole.Home), snapshot(t, home))
}
