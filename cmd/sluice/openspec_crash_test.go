//go:build unix

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The id has a date already, so its place in the archive does not depend on today's.
const crashChange = "2026-01-02-wide"

// writeWideChange gives the project a change that updates six specs and adds six.
func (p *project) writeWideChange() {
	const requirement = "### Requirement: %[1]s\nThe system SHALL do %[1]s.\n\n#### Scenario: %[1]s\n- **WHEN** asked\n- **THEN** it does\n"
	const purpose = "Describes one capability at enough length to pass as its purpose.\n"
	require.NoError(p.t, os.RemoveAll(p.Path("openspec")))
	change := "openspec/changes/" + crashChange
	p.Write(change+"/proposal.md", "## Why\n"+purpose+"\n## What Changes\n- Twelve specs\n")
	p.Write(change+"/tasks.md", "## 1. All\n- [x] 1.1 Do it\n")
	for i := range 12 {
		spec := fmt.Sprintf("/specs/part-%d/spec.md", i)
		p.Write(change+spec, "## ADDED Requirements\n\n"+fmt.Sprintf(requirement, "New"))
		if i%2 == 0 {
			p.Write("openspec"+spec, "# Part\n\n## Purpose\n"+purpose+"\n## Requirements\n\n"+fmt.Sprintf(requirement, "Old"))
		}
	}
}

// workingFiles returns the mode and content of everything outside .git.
func (p *project) workingFiles() map[string]string {
	files := map[string]string{}
	require.NoError(p.t, filepath.Walk(p.Dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		} else if info.Name() == ".git" {
			return fs.SkipDir
		}
		var content []byte
		if !info.IsDir() {
			content, err = os.ReadFile(path)
		}
		files[strings.TrimPrefix(path, p.Dir)] = info.Mode().String() + string(content)
		return err
	}))
	return files
}

// archiveUntil kills an archive the given time after its first write to the
// project, and returns how long it lived from then on.
func (p *project) archiveUntil(delay time.Duration) time.Duration {
	p.t.Helper()
	var output strings.Builder
	cmd := p.command("openspec", "archive", crashChange, "--yes")
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(p.t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for len(ended) == 0 {
		if entries, _ := os.ReadDir(p.Path("openspec/changes")); len(entries) > 1 {
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	started := time.Now()
	defer time.AfterFunc(delay, func() { _ = cmd.Process.Kill() }).Stop()
	if err := <-ended; cmd.ProcessState.Exited() {
		require.NoError(p.t, err, "%s", &output)
	}
	return time.Since(started)
}

func TestArchiveIsAllOrNothingUnderKill(t *testing.T) {
	p := newProject(t)
	p.writeWideChange()
	allOld := p.workingFiles()
	span := p.archiveUntil(time.Hour)
	allNew := p.workingFiles()
	require.Contains(t, allNew, "/openspec/changes/archive/"+crashChange+"/tasks.md")
	require.Contains(t, allNew["/openspec/specs/part-0/spec.md"], "Requirement: New")

	random, halfDone := rand.New(rand.NewPCG(4, 0)), 0
	for round := 0; halfDone < 9; round++ {
		require.Less(t, round, 200, "too few kills fell inside the transaction")
		p.writeWideChange()
		p.archiveUntil(time.Duration(random.Float64() * float64(span)))
		if left := p.workingFiles(); maps.Equal(left, allNew) {
			span = span * 9 / 10 // the machine has got faster
		} else if !maps.Equal(left, allOld) {
			halfDone++
		}

		// Whichever command comes next recovers.
		switch round % 3 {
		case 0:
			p.must(nil, "openspec", "list")
		case 1:
			p.must(nil, "openspec", "validate", "--all")
		case 2:
			r := p.run("openspec", "archive", crashChange, "--yes") // refused if the first one committed
			require.Equal(t, allNew, p.workingFiles(), "round %d: %v", round, r)
		}
		if now := p.workingFiles(); !maps.Equal(now, allNew) {
			require.Equal(t, allOld, now, "round %d", round)
		}
	}
}
