package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
)

var (
	specProject = flag.String("specs", "", "a folder that holds an openspec tree, for the suite openspec")
	specTool    = flag.String("openspec", "e2e/node_modules/.bin/openspec", "the openspec tool, for the suite openspec")
)

// benchSpecs times validate --all beside the openspec tool, and on ten copies of
// every item.
func benchSpecs(l *lab) {
	tool := must(filepath.Abs(*specTool))
	if _, err := os.Stat(tool); err != nil || *specProject == "" {
		fmt.Println("  Not run. It needs the openspec tool, which `make e2e` installs, and a project: BENCH='-specs FOLDER openspec'.")
		return
	}
	small, large := l.specCopies(1), l.specCopies(10)
	// Validation exits with 1 for an invalid item, so the two must agree on that.
	status := small.status("env", "OPENSPEC_TELEMETRY=0", tool, "validate", "--all", "--json")
	validating := func(name string, f folder, command ...string) subject {
		return subject{name, func(int) sample {
			return f.expect(status, command[0], append(command[1:], "validate", "--all", "--json")...)
		}}
	}
	figures := measure(5,
		validating("openspec validate --all", small, "env", "OPENSPEC_TELEMETRY=0", tool),
		validating("sluice openspec validate --all", small, l.sluice, "openspec"),
		validating("the same, ten times the size", large, l.sluice, "openspec"))
	compare(target{ratio: 1.0 / 8}, figures[0], figures[1])
	compare(target{ratio: 10}, figures[1], figures[2])
}

// specCopies makes a project with every spec and open change so many times. The
// deltas of a copy are for that copy's specs.
func (l *lab) specCopies(copies int) folder {
	f, source := l.folder(), filepath.Join(*specProject, "openspec")
	root := filepath.Join(f.path, "openspec")
	check(os.CopyFS(root, os.DirFS(source)))
	for i := 1; i < copies; i++ {
		prefix := fmt.Sprintf("copy%d", i)
		check(os.CopyFS(filepath.Join(root, "specs", prefix), os.DirFS(filepath.Join(source, "specs"))))
		for _, change := range must(os.ReadDir(filepath.Join(source, "changes"))) {
			if !change.IsDir() || change.Name() == "archive" {
				continue
			}
			to := filepath.Join(root, "changes", prefix+"-"+change.Name())
			check(os.CopyFS(to, os.DirFS(filepath.Join(source, "changes", change.Name()))))
			if aside := filepath.Join(to, prefix); os.Rename(filepath.Join(to, "specs"), aside) == nil {
				check(os.Mkdir(filepath.Join(to, "specs"), 0o750))
				check(os.Rename(aside, filepath.Join(to, "specs", prefix)))
			}
		}
	}
	return f
}
