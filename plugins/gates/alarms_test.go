//go:build alarms

package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/sdk/sdktest"
)

// These print what a gate finds in real code, for someone to label. The docs of
// each gate give the commands.

// TestAlarmsInHistory judges each step between the releases that
// internal/alarms/fetch.sh put in $SAMPLE.
func TestAlarmsInHistory(t *testing.T) {
	releases, err := filepath.Glob(filepath.Join(os.Getenv("SAMPLE"), "*", "[1-9][0-9]-*"))
	require.NoError(t, err)
	var steps, flagged, findings, changed int
	var cfg testIntegrityConfig
	for i := 1; i < len(releases); i++ {
		if filepath.Dir(releases[i-1]) != filepath.Dir(releases[i]) {
			continue
		}
		before, after := files{}, files{}
		walk(t, releases[i-1], func(path, text string) { before[path] = text })
		walk(t, releases[i], func(path, text string) { after[path] = text })
		for path, text := range before {
			if now, ok := after[path]; ok && now == text {
				delete(before, path)
				delete(after, path)
			} else if cfg.holdsTests(path) || cfg.isSettings(path) {
				changed++
			}
		}
		got := sdktest.Run(t, "test-integrity", given{Before: before, After: after})
		for _, f := range got.Findings {
			fmt.Printf("%s/%s %s:%d: %s\n", filepath.Base(filepath.Dir(releases[i])), filepath.Base(releases[i]), f.Path, f.Line, f.Message)
		}
		steps, flagged, findings = steps+1, flagged+min(1, len(got.Findings)), findings+len(got.Findings)
	}
	require.NotZero(t, steps, "SAMPLE must name a folder that fetch.sh filled")
	fmt.Printf("%d findings in %d of %d steps, which change %d existing test or settings files\n", findings, flagged, steps, changed)
}

// TestAlarmsInCode judges each file beneath $SAMPLE as if it were new.
func TestAlarmsInCode(t *testing.T) {
	var count, size, findings int
	walk(t, os.Getenv("SAMPLE"), func(path, text string) {
		for _, f := range sdktest.Run(t, "secrets", given{After: files{path: text}}).Findings {
			fmt.Printf("%s:%d: %s\n", f.Path, f.Line, f.Message)
			findings++
		}
		count, size = count+1, size+len(text)
	})
	fmt.Printf("%d findings in %d files of %d MB\n", findings, count, size/1e6)
}

func walk(t *testing.T, root string, visit func(path, text string)) {
	t.Helper()
	tree := os.DirFS(root)
	require.NoError(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := fs.ReadFile(tree, path)
		visit(path, string(text))
		return err
	}))
}
