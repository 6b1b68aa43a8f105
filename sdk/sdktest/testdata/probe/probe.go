// Package probe registers a gate that uses the part of the SDK that its
// configuration names, and reports what it saw as findings.
package probe

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type config struct {
	Do    string   `json:"do" required:"true"`
	Side  sdk.Side `json:"side" default:"head"`
	Paths []string `json:"paths"`
}

func init() {
	sdk.Gate("probe", evaluate, sdk.ChangeRead, sdk.RepoRead, sdk.TasksRead, sdk.EvidenceRead, sdk.State)
}

func evaluate(in *sdk.Input, cfg config) (result sdk.Result, err error) {
	result = sdk.Pass()
	say := func(format string, args ...any) {
		result.Findings = append(result.Findings, sdk.Findingf(format, args...))
	}
	switch cfg.Do {
	case "files":
		for _, f := range in.Change.Files {
			say("%s %v +%d -%d binary=%t", f.Status, f.Paths(), f.Additions, f.Deletions, f.Binary)
		}
	case "objects":
		for _, f := range in.Change.Files {
			say("%s %s:%.7s %s:%.7s shared=%t", f.Path, f.OldMode, f.OldID, f.Mode, f.ID, f.Shared)
		}
	case "given":
		say("%s %v %v %v %v", in.Task.Title, in.Task.Labels, in.Change.Commits, in.Reviews, in.Checks)
	case "added":
		for line := range in.AddedLines() {
			say("%s:%d %q", line.Path, line.Number, line.Text)
		}
	case "first":
		for line := range in.AddedLines() {
			say("%s", line.Text)
			break
		}
	case "count":
		n := 0
		for range in.AddedLines() {
			n++
		}
		say("%d", n)
	case "hunks":
		for patch := range in.Patches(in.Change.Files[1:]) {
			for hunk := range patch.Hunks() {
				say("@@ %s", patch.File.Path)
				for _, line := range hunk.Lines {
					say("%c%d,%d %s", line.Kind, line.OldNumber, line.Number, line.Text)
				}
			}
		}
	case "scan":
		var versions []sdk.FileVersion
		for _, file := range in.Change.Files {
			version, _ := sdk.VersionOf(file, cfg.Side)
			versions = append(versions, version)
		}
		for _, form := range []sdk.Form{sdk.AsText, sdk.AsStrings} {
			for _, lines := range in.Scan(versions, form) {
				for line := range lines {
					say("%s %s:%d %q", form, line.Path, line.Number, line.Text)
				}
			}
		}
	case "read":
		var text string
		if text, err = in.ReadFile(cfg.Side, cfg.Paths[0]); errors.Is(err, fs.ErrNotExist) {
			text, err = "missing", nil
		}
		say("%q", text)
	case "sums":
		for path, text := range in.ReadFiles(cfg.Side, cfg.Paths) {
			say("%s %x", path, crc32.ChecksumIEEE([]byte(text)))
		}
	case "list":
		var paths []string
		paths, err = in.ListFiles(cfg.Side, cfg.Paths...)
		say("%v", paths)
	case "tasks":
		var tasks []sdk.Task
		tasks, err = in.Tasks(sdk.TaskFilter{IDs: cfg.Paths, Board: in.Task.Board, Status: "done"})
		for _, task := range tasks {
			say("%s", task.ID)
		}
	case "evidence":
		impact, impactErr := in.Impact(sdk.ImpactBounds{Depth: 2})
		notes, notesErr := in.Notes()
		say("%s %v %v", impact.Index.State, impact.Tests, notes)
		err = errors.Join(impactErr, notesErr)
	case "state":
		const runs, stale = sdk.Key[int]("runs"), sdk.Key[string]("stale")
		before, wasSet, getErr := runs.Get(in)
		setErr := runs.Set(in, before+1)
		after, _, againErr := runs.Get(in)
		say("%d %t %d", before, wasSet, after)
		err = errors.Join(getErr, setErr, againErr, stale.Delete(in))
	case "panic":
		say("%s", cfg.Paths[1])
	case "misuse":
		say("%s", strings.Repeat("x", len(cfg.Paths)-1))
	case "error":
		err = errors.New("out of order")
	default:
		result = sdk.Result{}
	}
	return result, err
}
