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

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/fault"
)

// app is one run of the program.
type app struct {
	env      api.Env
	out, err *console
	// stdin returns standard input, which ends when the run is interrupted.
	stdin func() *bufio.Reader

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
	a := &app{env: api.Environment(), out: newConsole(os.Stdout), err: newConsole(os.Stderr)}
	a.env.Progress = func(phrase string) { a.err.line("%s", dim(phrase)) }
	a.env.Program, _ = os.Executable() // only a driver in the background needs it, and says so
	return a
}

// execute runs a command line and returns its exit status.
func (a *app) execute(ctx context.Context, args []string) int {
	a.hasFlags = slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	a.stdin = sync.OnceValue(func() *bufio.Reader { return bufio.NewReader(interruptible(ctx, os.Stdin)) })
	root := a.rootFor(args)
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
	cause := api.Explain(api.Diagnose(ctx, err))
	if a.json && !a.answered {
		_ = a.writeJSON(failed{cause}) // the console keeps the failure
	}
	if !a.json || a.out.failure != nil {
		a.err.text(red("error:"), cause.Message)
		a.err.text(dim("hint:"), cause.Hint)
	}
	return int(cause.Code.Kind())
}

// failed is the JSON of a failure.
type failed struct {
	Error *fault.Error `json:"error,omitempty"`
}

// failedBy returns what a result's JSON holds beside itself when the command also fails.
func failedBy(err error) failed {
	if err == nil {
		return failed{}
	}
	return failed{api.Explain(err)}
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

// identified is an action that may need an operator, but no client.
func (a *app) identified(run runner) runner {
	return a.action(func(cmd *cobra.Command, args []string) (err error) {
		if a.env, err = a.env.Identified(cmd.Context()); err != nil {
			return err
		}
		return run(cmd, args)
	})
}

// withStore is an action that needs the store itself.
func (a *app) withStore(run func(context.Context, api.Local, []string) error) runner {
	return a.action(func(cmd *cobra.Command, args []string) error {
		local, err := a.env.OpenLocal(cmd.Context())
		if err != nil {
			return err
		}
		defer local.Close()
		if local.Client, err = local.Identified(cmd.Context()); err != nil {
			return err
		}
		return run(cmd.Context(), local, args)
	})
}

// withClient is an action that needs the store, or a server that has it.
func (a *app) withClient(run func(context.Context, *api.Client, []string) error) runner {
	return a.action(func(cmd *cobra.Command, args []string) error {
		client, err := a.env.Open(cmd.Context())
		if err != nil {
			return err
		}
		defer client.Close()
		if client, err = client.Identified(cmd.Context()); err != nil {
			return err
		}
		return run(cmd.Context(), client, args)
	})
}

// requireName checks the flag in which a caller types who they are, which may not count.
func (a *app) requireName(client *api.Client, flag, given string, counts bool) error {
	switch {
	case counts && given == "":
		return fault.Usage.New("no --%s is given", flag).WithHint("Give your name with --%s NAME.", flag)
	case counts || given == "" || given == client.Name():
	case client.Remote():
		a.warn([]string{"the server knows you as " + client.Name() + ", whatever --" + flag + " says"})
	default:
		a.warn([]string{"this is the shell of " + client.Name() + ", whatever --" + flag + " says"})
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

// showResult is show for what an operation has returned. A failure shows nothing.
func (a *app) showResult(value any, err error, forPeople func(*console)) error {
	if err != nil {
		return err
	}
	return a.show(value, forPeople)
}

// announce prints the URL of a server. That is its one JSON value, so a later failure goes to stderr.
func (a *app) announce(url string) error {
	defer func() { a.json = false }()
	return a.show(struct {
		URL string `json:"url"`
	}{url}, func(c *console) { c.line("%s", url) })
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
	if agreed, _ := a.ask(strings.ToUpper(action[:1]) + action[1:] + "?"); !agreed {
		return fault.Unconfirmed.New("nobody agreed to %s", action).WithHint("Nothing was changed. To agree, run it again with --yes.")
	}
	return nil
}

var errNobodyToAsk = errors.New("stdin is no terminal")

// ask puts a question that --yes has not answered.
func (a *app) ask(question string) (agreed bool, err error) {
	if a.yes {
		return true, nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false, errNobodyToAsk
	}
	a.err.print("%s [y/N] ", bold(question))
	answer, err := readLine(a.stdin())
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(answer)), err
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

// readLine leaves the lines after it to be read.
func readLine(r *bufio.Reader) (string, error) {
	line, err := r.ReadSlice('\n')
	if len(line) > 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return strings.TrimSpace(string(line)), err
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
