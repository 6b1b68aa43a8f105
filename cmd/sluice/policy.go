package main

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/policy"
)

func (a *app) policyCommand() *cobra.Command {
	return a.group("policy", "Apply and inspect the review policy",
		a.policyApply(), a.policyShow(), a.policyDiff(), a.policyLog(), a.policyBacktest(), a.policyDraft(), a.policySchema(), a.policyPrompts())
}

func (a *app) policyApply() *cobra.Command {
	var older versionFlag
	cmd := &cobra.Command{
		Use: "apply", Short: "Put the edited policy in force", Args: arguments(),
		Long: `Check ` + policy.Path + `, show how it differs from the policy in force, and store
it with its plugins as the next version. Editing the file alone changes nothing.

New commands, plugins and grants need your consent. For operators, in the main
worktree.`,
		Example: "  sluice policy apply\n  sluice policy apply --yes\n  sluice policy apply --version 3",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			applied, err := local.ApplyPolicy(ctx, int64(older), a.reviewPlan)
			if err != nil {
				return err
			}
			a.warn(applied.Warnings)
			return a.show(applied, func(c *console) {
				if applied.Unchanged {
					c.line("Nothing to apply: version %d is this policy.", applied.Version)
				} else {
					c.line("%s Policy version %d is in force.", green("✓"), applied.Version)
				}
			})
		}),
	}
	cmd.Flags().Var(&older, "version", "apply version `N` again, with its plugins, not the worktree's files")
	return cmd
}

// versionFlag is the number of a version, and zero only if none was given.
type versionFlag int64

func (v *versionFlag) Set(text string) error {
	n, err := serial("version", text)
	*v = versionFlag(n)
	return err
}

func (v *versionFlag) String() string { return strconv.FormatInt(int64(*v), 10) }
func (v *versionFlag) Type() string   { return "int" }

// reviewPlan shows a plan, and asks if it brings anything that needs trust.
func (a *app) reviewPlan(plan *policy.Plan) error {
	printPlan(a.forPeople(), plan)
	if !plan.NeedsConsent() {
		return nil
	}
	return a.confirm("apply this policy, with its new commands, plugins or grants")
}

// forPeople is where to print what is not the result: with --json, not stdout.
func (a *app) forPeople() *console {
	if a.json {
		return a.err
	}
	return a.out
}

func printPlan(c *console, plan *policy.Plan) {
	c.diff(plan.Diff)
	for _, module := range plan.NewModules {
		c.line("%s %s (sha256 %s, from %s)", yellow("New plugin module:"), module.Name, short(module.Digest), module.Source)
	}
	for _, grant := range plan.NewGrants {
		c.line("%s %s may use %s", yellow("New grant:"), grant.Plugin, grant.Capability)
	}
	for _, power := range plan.NewPowers {
		c.line("%s %s", yellow("New unattended work:"), power)
	}
	for _, command := range plan.NewCommands {
		if strings.HasPrefix(command.Key, "sandbox") {
			c.line("%s %s: %s", yellow("New sandbox setting:"), command.Key, command.Run)
		} else {
			c.line("%s %s runs: %s", yellow("New command:"), command.Key, command.Run)
		}
	}
}

func (a *app) policyShow() *cobra.Command {
	var source bool
	var version versionFlag
	cmd := &cobra.Command{
		Use: "show", Short: "Show the policy in force", Args: arguments(),
		Example: "  sluice policy show\n  sluice policy show --source",
		RunE: a.withStore(func(ctx context.Context, local api.Local, _ []string) error {
			shown, err := local.ShowPolicy(ctx, int64(version))
			if err != nil {
				return err
			}
			a.warn(shown.Warnings)
			return a.show(shown, func(c *console) {
				if source {
					c.block("", shown.Source)
				} else {
					printPolicy(c, shown.View)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&source, "source", false, "print the policy's text")
	cmd.Flags().Var(&version, "version", "show version `N`, not the one in force")
	return cmd
}

func printTarget(c *console, branch string) {
	if branch == "" {
		c.line(`Work is bound for no branch yet; set "target" in the policy.`)
	} else {
		c.line("Work is bound for branch %s.", bold(branch))
	}
}

func printPolicy(c *console, view *policy.View) {
	c.line("Policy version %d, applied by %s at %s.", view.Version, view.AppliedBy, view.AppliedAt.Std().Local().Format(time.DateTime))
	printTarget(c, view.Target)
	c.line("")
	t := c.table("GATE", "MODE", "SOURCE", "GRANTS", "WITH")
	for _, gate := range view.Gates {
		t.row(bold(gate.Name), plain(string(gate.Mode)), plain(gate.Source), plain(joined(gate.Grants)), plain(string(gate.With)))
	}
	t.flush()
	if len(view.Commands) > 0 {
		c.line("")
		t = c.table("COMMAND", "RUNS")
		for _, command := range view.Commands {
			t.row(bold(command.Key), plain(command.Run))
		}
		t.flush()
	}
}
