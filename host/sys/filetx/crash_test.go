//go:build unix

package filetx

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/internal/soak"
)

// The scenario has every kind of change.
var (
	allOld = tree{
		"change": "750/", "change/link": "->tasks", "change/tasks": "755:tasks",
		"config": "640:old", "dotfile": "->config", "gone": "644:gone",
	}
	allNew = tree{
		"archive": "777/", "archive/change": "750/", "archive/change/link": "->tasks", "archive/change/tasks": "755:tasks",
		"config": "640:new", "dotfile": "->config", "keys": "700/", "keys/key": "600:secret",
	}
)

func scenario(p *Plan) error {
	return cmp.Or(writing("dotfile", "new")(p), writing("keys/key", "secret")(p), p.Remove("gone"), p.Move("change", "archive/change"))
}

// A job is one call on a journal, with faults at numbered file operations.
type job struct {
	Dir, Root      string
	Call           string
	FailCommit     bool // so that the rollback runs; numbering then starts with it
	FailAt, KillAt int
}

var errInjected = errors.New("injected")

// run returns the operations that were numbered.
func (b job) run() (operations []string, err error) {
	j := Journal{Dir: b.Dir, Root: b.Root}
	numbering := !b.FailCommit
	j.Intercept = func(operation string) error {
		if !numbering {
			if numbering = operation == "commit"; numbering {
				return errInjected
			}
			return nil
		}
		switch operations = append(operations, operation); len(operations) {
		case b.FailAt:
			return errInjected
		case b.KillAt:
			self, _ := os.FindProcess(os.Getpid())
			_ = self.Kill()
			select {}
		}
		return nil
	}
	p := Journal{Dir: b.Dir, Root: b.Root}.Plan()
	switch b.Call {
	case "recover":
		err = j.Recover(context.Background())
		return operations, err
	case "count":
		_, err = j.Update(context.Background(), count)
		return operations, err
	case "undo":
		err = undoLatest(p)
	case "keep":
		p.Keep = "scenario"
		fallthrough
	default:
		err = scenario(p)
	}
	if err == nil {
		err = j.Apply(context.Background(), p)
	}
	return operations, err
}

const jobVariable = "FILETX_TEST_JOB"

func TestMain(m *testing.M) {
	syscall.Umask(0)
	var b job
	if json.Unmarshal([]byte(os.Getenv(jobVariable)), &b) != nil {
		os.Exit(m.Run())
	}
	if _, err := b.run(); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func (b job) process(t *testing.T) *exec.Cmd {
	t.Helper()
	text, err := json.Marshal(b)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), jobVariable+"="+string(text))
	return cmd
}

func (b job) kill(t *testing.T, at int) {
	t.Helper()
	b.KillAt = at
	cmd := b.process(t)
	out, _ := cmd.CombinedOutput()
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	require.Equal(t, syscall.SIGKILL, status.Signal(), "%s", out)
}

// stuck leaves the scenario fully applied, but not committed.
func stuck(t *testing.T, j Journal) {
	t.Helper()
	_, err := job{Dir: j.Dir, Root: j.Root, FailCommit: true, FailAt: 1}.run()
	require.ErrorIs(t, err, errInjected)
	require.Equal(t, allNew, readTree(t, j.Root))
}

func TestFaultAtEveryOperation(t *testing.T) {
	kept := func(t *testing.T, j Journal) {
		t.Helper()
		update(t, j, func(p *Plan) error { p.Keep = "scenario"; return scenario(p) })
	}
	for name, c := range map[string]struct {
		job      job
		prepare  func(*testing.T, Journal)
		from, to tree // before and after the commit
	}{
		"apply":    {job: job{}, from: allOld, to: allNew},
		"keep":     {job: job{Call: "keep"}, from: allOld, to: allNew},
		"undo":     {job: job{Call: "undo"}, prepare: kept, from: allNew, to: allOld},
		"rollback": {job: job{FailCommit: true}, from: allOld},
		"recovery": {job: job{Call: "recover"}, prepare: stuck, from: allOld},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start := func() (Journal, job) {
				j, b := confined(t, allOld), c.job
				if c.prepare != nil {
					c.prepare(t, j)
				}
				b.Dir, b.Root = j.Dir, j.Root
				return j, b
			}
			_, b := start()
			operations, _ := b.run()
			require.Subset(t, operations, []string{"create", "write", "set mode", "sync", "rename", "link", "remove", "sync folder", "unlock"})
			t.Log(len(operations), "operations")

			for i, operation := range operations {
				if i%soak.Rounds(4, 1) != 0 && operation != "commit" {
					continue
				}
				where := fmt.Sprintf("at operation %d, %s", i+1, operation)
				committed, want := slices.Contains(operations[:i], "commit"), c.from
				if committed {
					want = c.to
				}
				settled := func(j Journal) {
					require.NoError(t, j.Recover(t.Context()), where)
					require.Equal(t, want, readTree(t, j.Root), where)
					if backups, _ := j.Backups(); b.Call == "keep" && committed || b.Call == "undo" && !committed {
						require.Len(t, backups, 1, where)
						require.Len(t, readTree(t, j.Dir), 1, where)
					} else {
						require.NoDirExists(t, j.Dir, where)
					}
				}

				j, b := start()
				b.kill(t, i+1)
				settled(j)

				j, b = start()
				b.FailAt = i + 1
				_, err := b.run()
				if c.to != nil { // the call itself leaves one state, and its result tells which
					require.Equal(t, committed, err == nil, "%s: %v", where, err)
					require.Equal(t, want, readTree(t, j.Root), where)
				}
				settled(j)
			}
		})
	}
}

// What a power cut would show: nothing is renamed before it is on disk, and each
// step is on disk before the next begins.
func TestEveryStepIsDurableBeforeTheNext(t *testing.T) {
	j := confined(t, allOld)
	operations, err := job{Dir: j.Dir, Root: j.Root}.run()
	require.NoError(t, err)
	trace := strings.Join(slices.DeleteFunc(operations, func(o string) bool { return o == "look" || o == "set mode" }), ",")
	assert.Equal(t, 4, strings.Count(trace, "create,write,sync,rename,sync folder"), "the journal and three files")
	assert.Equal(t, 4, strings.Count(trace, "create"))
	assert.Contains(t, trace, "load,create,write,sync,rename,sync folder,verify,sync folder,make folder")
	for _, step := range []string{"rename", "remove", "commit"} {
		assert.Equal(t, strings.Count(trace, step), strings.Count(trace, step+",sync folder"), step)
	}
}

func TestRecoveryKeepsEditsMadeSinceTheCrash(t *testing.T) {
	j := confined(t, allOld)
	operations, err := job{Dir: j.Dir, Root: j.Root}.run()
	require.NoError(t, err)
	edits := tree{"config": "640:mine", "gone": "644:mine too", "keys": "700/", "keys/other": "600:new"}
	want := maps.Clone(allOld)
	maps.Copy(want, edits)

	for i := slices.Index(operations, "verify"); i <= slices.Index(operations, "commit"); i++ {
		j := confined(t, allOld)
		job{Dir: j.Dir, Root: j.Root}.kill(t, i+1)
		edits.write(t, j.Root)
		err := j.Recover(t.Context())
		require.ErrorIs(t, err, fault.Conflict)
		require.ErrorContains(t, err, "config (its earlier content is in "+j.Dir)
		require.Equal(t, want, readTree(t, j.Root))
		require.ElementsMatch(t, []string{"600:old", "600:gone"}, slices.Collect(maps.Values(readTree(t, j.Dir))))
		require.NoError(t, j.Recover(t.Context()), "it is told once")
	}
}

func TestRecoveryRefusesABadJournal(t *testing.T) {
	for _, c := range []struct {
		old, new string
		code     fault.Code
	}{
		{`"b2xk"`, `"b2xl"`, fault.Storage}, // the backup of config
		{`}]}`, ``, fault.Storage},
		{`"version":1`, `"version":2`, fault.NewerSchema},
		{`\"config\"`, `\"../config\"`, fault.Storage},
	} {
		j := confined(t, allOld)
		stuck(t, j)
		text, err := os.ReadFile(j.file(pendingFile))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(j.file(pendingFile), []byte(strings.Replace(string(text), c.old, c.new, 1)), 0o600))
		require.ErrorIs(t, j.Recover(t.Context()), c.code)
		assert.Equal(t, allNew, readTree(t, j.Root))
		assert.FileExists(t, j.file(pendingFile))
	}
}

func TestABackupThatReadsBackWrongChangesNothing(t *testing.T) {
	j := confined(t, allOld)
	j.Intercept = func(operation string) error {
		if operation == "verify" {
			return os.Truncate(j.file(pendingFile), 10)
		}
		return nil
	}
	_, err := j.Update(t.Context(), scenario)
	require.ErrorContains(t, err, "reads back differently")
	assert.Equal(t, allOld, readTree(t, j.Root))
	assert.NoDirExists(t, j.Dir)
}

// count adds a mark to two files, which must always agree.
func count(p *Plan) error {
	a, _ := p.Read("a/count")
	b, _ := p.Read("b/count")
	if len(a) != len(b) {
		return errors.New("the counts differ")
	}
	return cmp.Or(writing("a/count", string(a)+"x")(p), writing("b/count", string(b)+"x")(p))
}

func TestSixteenAtOnce(t *testing.T) {
	j := confined(t, nil)
	results := make(chan error)
	for range 16 {
		cmd := job{Dir: j.Dir, Root: j.Root, Call: "count"}.process(t)
		cmd.Stdout = os.Stdout
		go func() { results <- cmd.Run() }()
		go func() { _, err := j.Update(t.Context(), count); results <- err }()
	}
	for range 32 {
		assert.NoError(t, <-results)
	}
	marks := "600:" + strings.Repeat("x", 32)
	assert.Equal(t, tree{"a": "700/", "a/count": marks, "b": "700/", "b/count": marks}, readTree(t, j.Root))
	assert.NoFileExists(t, filepath.Join(j.Dir, lockFile))
}
