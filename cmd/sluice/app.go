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
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/desk"
	"github.com/sluice/sluice/host/fault"
)

// app is one run of the program.
type app struct {
	env      host.Env
	out, err *console
	// stdin returns standard input, which ends when the run is interrupted.
	stdin func() io.Reader

	json, yes, verbose bool
	hasFlags           bool
	// acting is true once the command line has been understood.
	acting bool
	// answered is true once stdout has the one JSON value.
	answered bool
	// status is the exit status of a command that has not failed.
	status int
}

func newApp() *app {
	a := &app{env: host.Environment(), out: newConsole(os.Stdout), err: newConsole(os.Stderr)}
	a.env.Progress = func(phrase string) { a.err.line("%s", dim(phrase)) }
	return a
}

// execute runs a command line and returns its exit status.
func (a *app) execute(ctx context.Context, args []string) int {
	a.hasFlags = slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	a.stdin = sync.OnceValue(func() io.Reader { return interruptible(ctx, os.Stdin) })
	root := a.rootCommand()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return a.status
	}
	if !a.acting {
		// Parsing may have stopped before it came to --json.
		a.json = a.json || slices.Contains(args, "--json") || slices.Contains(args, "--json=true")
		if !errors.Is(err, fault.SpecUsage) {
			err = fault.Usage.New("%w", err).WithHint("See `%s --help`.", cmd.CommandPath())
		}
	}
	failure := host.Explain(host.Diagnose(ctx, err))
	if a.json && !a.answered {
		_ = a.writeJSON(failed{failure}) // the console keeps the failure
	}
	if !a.json || a.out.failure != nil {
		a.err.text(red("error:"), failure.Message)
		a.err.text(dim("hint:"), failure.Hint)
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

// atDesk is an action that needs the store, or a server that has it.
func (a *app) atDesk(run func(context.Context, *desk.Desk, []string) error) runner {
	return a.action(func(cmd *cobra.Command, args []string) error {
		d, err := desk.Open(cmd.Context(), a.env)
		if err != nil {
			return err
		}
		defer d.Close()
		return run(cmd.Context(), d, args)
	})
}

// requireName checks the flag in which a person types who they are. A server knows already.
func (a *app) requireName(d *desk.Desk, flag, given string) error {
	switch {
	case !d.Remote() && given == "":
		return fault.Usage.New("no --%s is given", flag).WithHint("Give your name with --%s NAME.", flag)
	case d.Remote() && given != "" && d.Name() != given:
		a.warn([]string{"the server knows you as " + d.Name() + ", whatever --" + flag + " says"})
	}
	return nil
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
	answer, err := readLine(a.stdin())
	if err != nil || !slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)) {
		return refusal
	}
	return nil
}

// interruptible reads from r until ctx ends, even if a read is then blocked.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, r)
		writer.CloseWithError(err)
	}()
	return reader
}

func readLine(r io.Reader) (string, error) {
	lines := bufio.NewScanner(r)
	if !lines.Scan() {
		return "", errors.Join(lines.Err(), io.EOF)
	}
	return strings.TrimSpace(lines.Text()), nil
}

// openInput opens a file, or stdin for "-", and says what to call it.
func (a *app) openInput(path string) (file io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(a.stdin()), "stdin", nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, path, fault.Invalid.New("%s is a folder", path).WithHint("Name a file, or give - to read stdin.")
	}
	if file, err = os.Open(path); errors.Is(err, os.ErrNotExist) {
		err = fault.NotFound.New("there is no file %s", path).WithHint("Check the path, or give - to read stdin.")
	}
	return file, path, err
}
