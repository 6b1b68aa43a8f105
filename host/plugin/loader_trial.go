package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	goruntime "runtime"
	"strings"

	"github.com/sluice/sluice/host/sys/process"
	"github.com/sluice/sluice/runtime"
)

// A module from outside is first compiled by a copy of this program, since only a
// process can be stopped at a limit. The copy fills the cache, which the loader then reads.

// trialFlag, then a [trial] in JSON, are the copy's arguments. The module is its input.
const trialFlag = "--compile-plugin-module"

// trialWorkers bounds the copy's threads, since each takes memory of its own: about 10 MB for a Go module.
const trialWorkers = 16

type trial struct {
	CacheDir string                `json:"cache_dir"`
	Limits   runtime.CompileLimits `json:"limits"`
}

// Every program that can load modules can be the copy, so this does not wait for main.
func init() {
	if len(os.Args) == 3 && os.Args[1] == trialFlag {
		if err := serveTrial(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
}

// serveTrial prints the limit that the module passes, if it does.
func serveTrial(argument string) error {
	var t trial
	if err := json.Unmarshal([]byte(argument), &t); err != nil {
		return err
	}
	wasm, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	goruntime.GOMAXPROCS(min(goruntime.GOMAXPROCS(0), trialWorkers))
	return json.NewEncoder(os.Stdout).Encode(runtime.New(t.CacheDir).Trial(context.Background(), wasm, t.Limits))
}

// run fails with a [*runtime.Error] if the module passes a limit, or crashes the compiler.
func (t trial) run(ctx context.Context, wasm []byte) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program, to compile a module: %w", err)
	}
	argument, err := json.Marshal(t)
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	result, err := process.Run(ctx, process.Command{Argv: []string{self, trialFlag, string(argument)}, Stdin: bytes.NewReader(wasm), Stdout: &stdout, Stderr: &stderr})
	if err != nil {
		return fmt.Errorf("compile a module: %w", err)
	}
	var passed *runtime.Error
	if result.ExitCode != 0 || json.Unmarshal(stdout.Bytes(), &passed) != nil {
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		return &runtime.Error{Cause: runtime.CauseInvalidModule, Detail: fmt.Sprintf("ended the compiler with status %d: %.200s", result.ExitCode, reason)}
	}
	if passed != nil {
		passed.Detail += "; split its largest functions, or build it with optimisation"
		return passed
	}
	return nil
}
