//go:build unix

package install

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

func mustInstall(t *testing.T, s *Service, agents ...string) {
	t.Helper()
	_, err := s.Install(t.Context(), agents, user)
	require.NoError(t, err)
}

func TestInstall_WritesNothingInADryRunOrASecondTime(t *testing.T) {
	s := service(newHome(t))
	readOnly := func(operation string) error {
		assert.Contains(t, []string{"look", "list"}, operation)
		return nil
	}
	s.Journal.Intercept = readOnly
	dry, err := s.Install(t.Context(), []string{"agent"}, Options{Scope: User, DryRun: true})
	require.NoError(t, err)

	s.Journal.Intercept = nil
	first, err := s.Install(t.Context(), []string{"agent"}, Options{Scope: User, Plan: dry.Plan})
	require.NoError(t, err)
	assert.Equal(t, dry.Changes, first.Changes)

	s.Journal.Intercept = readOnly
	second, err := s.Install(t.Context(), []string{"agent"}, user)
	require.NoError(t, err)
	assert.Empty(t, second.Changes)
}

func TestInstall_AbortsOnDriftSinceThePlan(t *testing.T) {
	for _, moment := range []string{"lock", "verify"} { // before the check under the lock, and after it
		home := newHome(t)
		s := service(home)
		want := snapshot(t, home)
		want["dotfile"] = "-rw------- {}"
		s.Journal.Intercept = func(operation string) error {
			if operation == moment {
				return os.WriteFile(filepath.Join(home, "dotfile"), []byte("{}"), 0o600)
			}
			return nil
		}
		_, err := s.Install(t.Context(), []string{"agent"}, user)
		require.ErrorIs(t, err, fault.Conflict, moment)
		require.ErrorContains(t, err, "dotfile has changed")
		got := snapshot(t, home)
		maps.DeleteFunc(got, func(name, _ string) bool { // the copy that the error names
			return moment == "verify" && (name == "state" || strings.HasSuffix(name, ".orig"))
		})
		assert.Equal(t, want, got, moment)
	}
}

func TestAddServer_SixteenAtOnceLoseNone(t *testing.T) {
	home := newHome(t)
	mustInstall(t, service(home), "agent")
	var all sync.WaitGroup
	for i := range 16 {
		all.Go(func() {
			_, err := service(home).AddServer(t.Context(), Server{Name: fmt.Sprint("s", i), URL: "https://example.com/mcp"}, user)
			assert.NoError(t, err)
		})
	}
	all.Wait()
	assert.Equal(t, 16, strings.Count(snapshot(t, home)["dotfile"], "example.com"))
}

func TestInstall_RefusesABadAnswer(t *testing.T) {
	file := func(path string) []abi.Edit { return []abi.Edit{{Op: abi.EditFile, Path: path}} }
	for name, c := range map[string]struct {
		edits []abi.Edit
		cause string
	}{
		"elsewhere":     {file("/notes"), "outside its grants"},
		"a neighbour":   {file("/.agent2/x"), "outside its grants"},
		"up and out":    {file("/.agent/../notes"), "outside its grants"},
		"none":          {nil, "gave 0 edits"},
		"too many":      {slices.Repeat(file("/.agent/x"), maxEdits+1), "gave 1001 edits"},
		"the host's op": {[]abi.Edit{{Op: opHide, Path: "/.agent/x"}}, "no operation"},
		"no keys":       {[]abi.Edit{{Op: abi.EditSet, Path: "/.agent/x", Value: []byte("1")}}, "needs keys"},
		"wrong syntax":  {[]abi.Edit{{Op: abi.EditTOMLBlock, Path: "/.agent/x.md", Block: "b"}}, "does not suit"},
	} {
		home := newHome(t)
		before := snapshot(t, home)
		for i := range c.edits {
			c.edits[i].Path = home + c.edits[i].Path
		}
		bad := answering("bad", func(abi.InstallInput) abi.InstallPlan { return abi.InstallPlan{Edits: c.edits} })
		_, err := service(home, answering("agent", usual), bad).Install(t.Context(), []string{"agent", "bad"}, user)
		require.ErrorIs(t, err, fault.PluginFailed, name)
		require.ErrorContains(t, err, c.cause, name)
		assert.Equal(t, before, snapshot(t, home), name)
	}
}

func TestInstall_RefusesEditsThatNeverSettle(t *testing.T) {
	home, text := newHome(t), ""
	before := snapshot(t, home)
	restless := answering("agent", func(abi.InstallInput) abi.InstallPlan {
		text += "x"
		return abi.InstallPlan{Edits: []abi.Edit{{Op: abi.EditFile, Path: home + "/.agent/x", Text: text}}}
	})
	_, err := service(home, restless).Install(t.Context(), []string{"agent"}, user)
	require.ErrorContains(t, err, "still change after 5 rounds")
	assert.Equal(t, before, snapshot(t, home))
}

func TestUninstall_KeepsWhatAnotherAgentShares(t *testing.T) {
	home := newHome(t)
	before := snapshot(t, home)
	s := service(home, answering("one", usual), answering("two", usual))
	mustInstall(t, s, "one", "two")
	report, err := s.Uninstall(t.Context(), []string{"one"}, user)
	require.NoError(t, err)
	assert.Empty(t, report.Changes)

	// The record is enough: the installer may be gone by now.
	_, err = service(home, answering("other", usual)).Uninstall(t.Context(), []string{"two"}, user)
	require.NoError(t, err)
	before["backups"], before["state"] = "|||", "drwx------ "
	assert.Equal(t, before, snapshot(t, home))
}

func TestSync_FollowsSluiceAndKeepsTwentyBackups(t *testing.T) {
	home := newHome(t)
	s := service(home)
	mustInstall(t, s, "agent")
	for version := range keptBackups + 1 {
		s.Sluice = fmt.Sprint("/opt/sluice-", version)
		_, err := s.Sync(t.Context(), nil, user)
		require.NoError(t, err)
	}
	after := snapshot(t, home)
	assert.Contains(t, after["dotfile"], `"sluice": "/opt/sluice-20"`)
	assert.Len(t, after["backups"], 20)
}

func TestRecord_IsRefusedIfDamagedOrNewer(t *testing.T) {
	for text, code := range map[string]fault.Code{
		`{"version":1,`: fault.Storage, `{}`: fault.Storage, `{"version":2}`: fault.NewerSchema,
		`{"version":1,"installations":{},"files":{"/x":null}}`: fault.Storage,
	} {
		s := service(newHome(t))
		mustInstall(t, s, "agent")
		require.NoError(t, os.WriteFile(s.recordPath(), []byte(text), 0o600))
		_, err := s.Uninstall(t.Context(), nil, user)
		assert.ErrorIs(t, err, code, text)
	}
}

func TestAddServer_RefusesWithoutQuotingAValue(t *testing.T) {
	const address = "https://example.com/hunter2"
	for cause, server := range map[string]Server{
		"Sluice's own":           {Name: "Sluice", URL: address},
		"agents would refuse":    {Name: "a.b", URL: address},
		"both local and remote":  {Name: "a", URL: address, Command: []string{"x"}},
		"empty command":          {Name: "a", Command: []string{""}},
		"no http or https URL":   {Name: "a", URL: "example.com/hunter2"},
		"credentials in its URL": {Name: "a", URL: "https://me:hunter2@example.com"},
		"variable whose name":    {Name: "a", URL: address, TokenEnv: "$hunter2"},
		"header whose name":      {Name: "a", URL: address, Headers: map[string]string{"Bearer hunter2": ""}},
		"both a token and":       {Name: "a", URL: address, TokenEnv: "T", Headers: map[string]string{"authorization": "hunter2"}},
		"not one line":           {Name: "a", Command: []string{"x"}, Env: map[string]string{"KEY": "hunter2\r"}},
	} {
		_, err := service(newHome(t)).AddServer(t.Context(), server, user)
		require.ErrorIs(t, err, fault.Invalid, cause)
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestRollback_MergesAFileEditedSinceOrKeepsItsBackup(t *testing.T) {
	home := newHome(t)
	s := service(home, answering("agent", func(in abi.InstallInput) abi.InstallPlan {
		return abi.InstallPlan{Edits: []abi.Edit{{Op: abi.EditSet, Path: in.Home + "/.agent/config.json", Keys: []string{"sluice"}, Value: []byte(`{"run":"s"}`)}}}
	}))
	save := func(text string) {
		require.NoError(t, os.WriteFile(filepath.Join(home, "dotfile"), []byte(text), 0o600))
	}
	rollBackUninstall := func(installed string) error {
		save(installed)
		_, err := s.Uninstall(t.Context(), nil, user)
		require.NoError(t, err)
		save(`{"starts":2}`)
		_, err = s.Rollback(t.Context(), "", user)
		return err
	}
	mustInstall(t, s, "agent")
	require.NoError(t, rollBackUninstall(`{"starts":1,"sluice":{"run":"s"}}`))
	assert.Equal(t, `-rw------- {"starts":2, "sluice":{"run":"s"}}`, snapshot(t, home)["dotfile"])
	require.ErrorIs(t, rollBackUninstall(`{"starts":1,"sluice":{"run":"s","key":"mine"}}`), fault.Conflict)
}
