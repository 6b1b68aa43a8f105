package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/host/work"
)

// completeFrom offers shell completions from the store, or none if it cannot.
func (a *app) completeFrom(list func(*cobra.Command, *api.Client, string) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		client, err := a.env.Open(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer client.Close()
		return list(cmd, client, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeTasks() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, client *api.Client, prefix string) (ids []cobra.Completion) {
		tasks, _ := api.Tasks(cmd.Context(), client, work.Filter{Search: prefix})
		for _, task := range tasks {
			if strings.HasPrefix(task.ID, prefix) {
				ids = append(ids, cobra.CompletionWithDesc(task.ID, safetext.Line(task.Title)))
			}
		}
		return ids
	})
}

func (a *app) completeBoards() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, client *api.Client, _ string) (ids []cobra.Completion) {
		boards, _ := api.Boards(cmd.Context(), client)
		for _, board := range boards {
			ids = append(ids, board.ID)
		}
		return ids
	})
}

func (a *app) completeGates() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, client *api.Client, _ string) []cobra.Completion {
		applied, err := api.ActivePolicy(cmd.Context(), client)
		if err != nil {
			return nil
		}
		return applied.Policy.GateNames()
	})
}

// firstArgument completes a command's only argument.
func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, prefix)
	}
}

// completionCommand stands in for Cobra's own, which answers an unknown shell
// with success and knows nothing of --json.
func (a *app) completionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use: "completion SHELL", Short: "Print the completion script for bash, zsh, fish or powershell",
		Args: cobra.MatchAll(arguments("SHELL"), cobra.OnlyValidArgs), ValidArgs: shells,
		Example: `  source <(sluice completion bash)    # in ~/.bashrc; needs bash-completion
  source <(sluice completion zsh)     # in ~/.zshrc, after compinit
  sluice completion fish > ~/.config/fish/completions/sluice.fish
  sluice completion powershell | Out-String | Invoke-Expression`,
		RunE: a.action(func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch root := cmd.Root(); args[0] {
			case "bash":
				err = root.GenBashCompletionV2(&script, true)
			case "zsh":
				err = root.GenZshCompletion(&script)
			case "fish":
				err = root.GenFishCompletion(&script, true)
			default:
				err = root.GenPowerShellCompletionWithDesc(&script)
			}
			if err != nil {
				return err
			}
			return a.show(struct {
				Script string `json:"script"`
			}{script.String()}, func(c *console) { fmt.Fprint(c, script.String()) })
		}),
	}
}

// completeFlag completes a flag's value.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func choices[S ~string](values ...S) cobra.CompletionFunc {
	return cobra.FixedCompletions(strings.Split(joined(values), ", "), cobra.ShellCompDirectiveNoFileComp)
}

func (a *app) completeRuns() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, client *api.Client, _ string) (ids []cobra.Completion) {
		local, has := client.Local()
		if !has {
			return nil
		}
		runs, _ := local.Runs(cmd.Context())
		for _, r := range runs {
			ids = append(ids, cobra.CompletionWithDesc(r.ID, string(r.Status)))
		}
		return ids
	})
}
