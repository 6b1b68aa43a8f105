package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/fault"
)

// app is one run of the program.
type app struct {
	env      host.Env
	out, err *console

	json, yes, verbose bool
	hasFlags           bool
	// acting is true once the command line has been understood.
	acting bool
	// answered is true once stdout has the one JSON value.
	answered bool
}

func newApp() *app {
	a := &app{env: host.Environment(), out: newConsole(os.Stdout), err: newConsole(os.Stderr)}
	a.env.Progress = func(phrase string) { a.err.line("%s", dim(phrase)) }
	return a
}

// execute runs a command line and returns its exit status.
func (a *app) execute(ctx context.Context, args []string) int {
	a.hasFlags = slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !a.acting {
		// Parsing may have stopped before it came to --json.
		a.json = a.json || slices.Contains(args, "--json")
		err = fault.Usage.New("%w", err).WithHint("See `%s --help`.", cmd.CommandPath())
	}
	failure := host.Explain(err)
	if !a.json {
		a.err.text(red("error:"), failure.Message)
		a.err.text(dim("hint:"), failure.Hint)
	} else if !a.answered {
		_ = a.writeJSON(failed{failure}) // the exit status still tells
	}
	return int(failure.Code.Kind())
}

// failed is the JSON of a failure.
type failed struct {
	Error *fault.Error `json:"error,omitempty"`
}

type runner = func(*cobra.Command, []string) error

// action marks the point after which an error is not one of usage.
func (a *app) action(run runner) runner {
	return func(cmd *cobra.Command, args []string) error {
		a.acting = true
		if a.verbose {
			a.env.Log = hclog.New(&hclog.LoggerOptions{Name: "sluice", Level: hclog.Debug, JSONFormat: a.json})
		}
		return run(cmd, args)
	}
}

// hosted is an action that needs the store.
func (a *app) hosted(run func(context.Context, *host.Host, []string) error) runner {
	return a.action(func(cmd *cobra.Command, args []string) error {
		h, err := a.env.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer h.Close()
		return run(cmd.Context(), h, args)
	})
}

// show prints a command's result, as JSON or for people.
func (a *app) show(value any, forPeople func(*console)) error {
	if a.json {
		return a.writeJSON(value)
	}
	forPeople(a.out)
	return a.out.failure
}

func (a *app) writeJSON(value any) error {
	a.answered = true
	encoder := json.NewEncoder(a.out)
	encoder.SetEscapeHTML(false)
	if a.out.terminal {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.err.text(yellow("warning:"), warning)
	}
}

// confirm asks before doing what the phrase says. With nobody to ask, it takes
// --yes.
func (a *app) confirm(action string) error {
	if a.yes {
		return nil
	}
	refusal := fault.Unconfirmed.New("nobody agreed to %s", action).WithHint("Nothing was changed. To agree, run it again with --yes.")
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return refusal
	}
	a.err.print("%s? [y/N] ", bold(strings.ToUpper(action[:1])+action[1:]))
	answer, err := readLine(os.Stdin)
	if err != nil || !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return refusal
	}
	return nil
}

func readLine(r io.Reader) (string, error) {
	lines := bufio.NewScanner(r)
	if !lines.Scan() {
		return "", errors.Join(lines.Err(), io.EOF)
	}
	return strings.TrimSpace(lines.Text()), nil
}

// openInput opens a file, or stdin for "-", and says what to call it.
func openInput(path string) (file io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(os.Stdin), "stdin", nil
	}
	if file, err = os.Open(path); errors.Is(err, os.ErrNotExist) {
		err = fault.NotFound.New("there is no file %s", path).WithHint("Check the path, or give - to read stdin.")
	}
	return file, path, err
}
