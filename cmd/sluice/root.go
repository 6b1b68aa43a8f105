package main

import (
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// version is set by make.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

// frequent are the commands that agents, hooks and CI run all day.
var frequent = map[string]func(*app) *cobra.Command{
	"work": (*app).workCommand, "guard": (*app).guardCommand, "hook": (*app).hookCommand, "gate": (*app).gateCommand,
}

// rootFor spares a frequent command the millisecond that it takes to build the others.
func (a *app) rootFor(args []string) *cobra.Command {
	if len(args) > 0 && frequent[args[0]] != nil {
		return a.root(frequent[args[0]](a))
	}
	return a.rootCommand()
}

func (a *app) rootCommand() *cobra.Command {
	return a.root(
		a.initCommand(), a.workCommand(), a.boardCommand(), a.guardCommand(), a.hookCommand(), a.gateCommand(), a.prCommand(), a.policyCommand(), a.pluginCommand(),
		a.runCommand(), a.sandboxCommand(), a.decideCommand(), a.reportCommand(), a.webCommand(), a.tuiCommand(), a.openspecCommand(),
		a.indexCommand(), a.impactCommand(), a.noteCommand(), a.sessionCommand(),
		a.conductCommand(), a.jobCommand(), a.chatCommand(), a.statusCommand(), a.pauseCommand(), a.resumeCommand(), a.serveCommand(), a.workerCommand(), a.tokenCommand(), a.pruneCommand(),
		a.installCommand(), a.syncCommand(), a.uninstallCommand(), a.rollbackCommand(), a.mcpCommand(),
		a.doctorCommand(), a.backupCommand(), a.restoreCommand(), a.completionCommand(), a.versionCommand(), a.attendCommand(), a.driveCommand())
}

func (a *app) root(commands ...*cobra.Command) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := a.group("sluice", "Let several coding agents work on one repository, under your review policy", commands...)
	root.Long = `Sluice lets several coding agents work on one repository. They claim tasks and
lease files, and nothing counts as done until your review policy says so.

Exit status: 0 done, 1 failed, 2 bad usage or input, 3 conflict, 4 denied, 5 not found.`
	root.Example = `  sluice init
  sluice work create login "Add the login form" --file 'web/login/**'
  sluice work claim login --owner alice
  sluice work transition login --claim-token TOKEN --to in_review
  sluice work approve login --reviewer bob --verdict PASS`
	root.CompletionOptions.DisableDefaultCmd = true
	root.SetHelpCommand(helpCommand())
	// Cobra's own --version knows nothing of --json.
	askedVersion, asGroup := root.Flags().Bool("version", false, "print the version"), root.RunE
	root.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case *askedVersion:
			return a.action(a.showVersion)(cmd, args)
		case len(args) == 0 && !a.hasFlags && a.interactive():
			return a.identified(a.bare)(cmd, args)
		}
		return asGroup(cmd, args)
	}
	root.PersistentPreRunE = requireFlags
	root.SilenceErrors, root.SilenceUsage = true, true

	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print one JSON value")
	flags.BoolVarP(&a.yes, "yes", "y", false, "answer yes to every prompt")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log details to stderr")
	flags.StringVar(&a.env.DB, "db", a.env.DB, "use the store at `ADDRESS`, a file or a postgres:// URL (or set SLUICE_DB)")
	flags.Lookup("db").DefValue = "" // help must not show a password
	return root
}

// group returns a command that only holds others. Cobra's own would answer a
// misspelt one with help and success.
func (a *app) group(name, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2,
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true}, // they are the misspelt command's
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unknownCommand(cmd, args[0])
			}
			if a.json || a.hasFlags {
				return fmt.Errorf("%s needs a command", cmd.CommandPath())
			}
			return cmd.Help()
		},
	}
	group.AddCommand(commands...)
	return group
}

func unknownCommand(group *cobra.Command, name string) error {
	var suggestion string
	if near := group.SuggestionsFor(name); len(near) > 0 {
		suggestion = "; did you mean " + strings.Join(near, " or ") + "?"
	}
	return fmt.Errorf("%s has no command %q%s", group.CommandPath(), name, suggestion)
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: arguments(), Example: "  sluice version", RunE: a.action(a.showVersion),
	}
}

func (a *app) showVersion(*cobra.Command, []string) error {
	return a.show(struct {
		Version string `json:"version"`
	}{buildVersion()}, func(c *console) { c.line("sluice %s", buildVersion()) })
}

// helpCommand stands in for Cobra's own, which answers an unknown topic with
// success.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use: "help [COMMAND]...", Short: "Explain a command", Example: "  sluice help work claim",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err != nil {
				return err
			}
			if len(rest) > 0 {
				return unknownCommand(topic, rest[0])
			}
			return topic.Help()
		},
	}
}

// arguments requires one argument for each name. A name in brackets is optional.
func arguments(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) > len(names) && (names == nil || !strings.HasSuffix(names[len(names)-1], "...")):
			return fmt.Errorf("unexpected argument %q; quote a title or a glob that has spaces or wildcards", args[len(names)])
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("missing %s", strings.TrimSuffix(names[len(args)], "..."))
		}
		return nil
	}
}

// required marks flags that a command cannot do without.
func required(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
}

// requireFlags words what Cobra would refuse a moment later.
func requireFlags(cmd *cobra.Command, _ []string) (err error) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil && !flag.Changed && err == nil {
			_, usage := pflag.UnquoteUsage(flag)
			err = fmt.Errorf("no --%s is given: %s", flag.Name, usage)
		}
	})
	return err
}
