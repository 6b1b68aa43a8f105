// Bench times whole sluice processes beside yardsticks that run in turn with
// them, and prints the ratios. Run it from the root of the repository, with the
// names of suites to run only those. docs/design/speed.md gives the method.
//
// It is not a public API; only sdk/... is.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

type suite struct {
	name string
	run  func(*lab)
}

var suites = []suite{
	{"claim", benchClaim},
	{"mcp", benchMCP},
	{"scale", benchScale},
	{"submit", benchSubmit},
	{"land", benchLand},
	{"hook", benchHook},
	{"sandbox", benchSandbox},
	{"cold", benchCold},
	{"gates", benchGates},
	{"change", benchChange},
	{"growth", benchGrowth},
	{"rule", benchRule},
	{"backtest", benchBacktest},
	{"pr-check", benchPullCheck},
	{"poll", benchPoll},
	{"intake", benchIntake},
	{"idle", benchIdle},
	{"jobs", benchJobs},
	{"conftest", benchPeer},
	{"openspec", benchSpecs},
	{"index", benchIndex},
	{"notes", benchNotes},
	{"hybrid", benchHybrid},
	{"console", benchConsole},
	{"console-postgres", benchConsolePostgres},
	{"streams", benchStreams},
	{"factory", benchFactory},
	{"postgres", benchPostgres},
	{"workers", benchWorkers},
	{"capacity", benchCapacity},
	{"long-run", benchLongRun},
	{"limits", benchLimits},
	{"import-limits", benchImportLimits},
}

func main() {
	log.SetFlags(0)
	binary := flag.String("sluice", "bin/sluice", "the binary to time")
	older := flag.String("older", "", "an older binary, for the suite growth to compare with")
	keep := flag.String("keep", "", "a folder, beside the temporary ones, in which the console suites leave their stores and look for them")
	flag.Parse()
	for _, name := range flag.Args() {
		if find(name) < 0 {
			log.Fatalf("there is no suite %q", name)
		}
	}
	if flag.NArg() != 1 {
		runApart(*keep)
		return
	}
	l := &lab{dir: must(os.MkdirTemp("", "sluice-bench-")), sluice: must(filepath.Abs(*binary))}
	defer os.RemoveAll(l.dir)
	l.keep = must(filepath.Abs(cmp.Or(*keep, l.dir)))
	if *older != "" {
		l.older = must(filepath.Abs(*older))
	}
	fmt.Printf("\n%s: %s/%s, %d CPUs, %s\n", flag.Arg(0), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	suites[find(flag.Arg(0))].run(l)
}

func find(name string) int {
	return slices.IndexFunc(suites, func(s suite) bool { return s.name == name })
}

// runApart gives each suite a process of its own, since Linux counts a process's
// peak of memory in that of its children.
func runApart(keep string) {
	flags := os.Args[1 : len(os.Args)-flag.NArg()]
	if keep == "" {
		keep = must(os.MkdirTemp("", "sluice-bench-"))
		defer os.RemoveAll(keep)
		flags = append([]string{"-keep", keep}, flags...)
	}
	for _, s := range suites {
		if flag.NArg() == 0 || slices.Contains(flag.Args(), s.name) {
			child := exec.CommandContext(context.Background(), must(os.Executable()), append(slices.Clip(flags), s.name)...)
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			check(child.Run())
		}
	}
}

// must ends the run on an error, since a figure from a failed command would be
// a false one. It panics so that the lab is still removed.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
