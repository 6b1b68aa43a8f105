package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host"
	"github.com/sluice/sluice/host/work"
)

// completeFrom offers shell completions from the store, or none if it cannot.
func (a *app) completeFrom(list func(*cobra.Command, *host.Host, string) []cobra.Completion) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		h, err := a.env.Open(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defer h.Close()
		return list(cmd, h, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) completeTasks() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, h *host.Host, prefix string) (ids []cobra.Completion) {
		_ = h.Work.Each(cmd.Context(), work.Filter{}, func(task work.Task) error {
			if strings.HasPrefix(task.ID, prefix) {
				ids = append(ids, cobra.CompletionWithDesc(task.ID, escape(task.Title)))
			}
			return nil
		})
		return ids
	})
}

func (a *app) completeBoards() cobra.CompletionFunc {
	return a.completeFrom(func(cmd *cobra.Command, h *host.Host, _ string) (ids []cobra.Completion) {
		boards, _ := h.Work.Boards(cmd.Context())
		for _, board := range boards {
			ids = append(ids, board.ID)
		}
		return ids
	})
}

// completeFlag completes a flag's value.
func completeFlag(cmd *cobra.Command, flag string, complete cobra.CompletionFunc) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

func choices[S ~string](values ...S) cobra.CompletionFunc {
	return cobra.FixedCompletions(strings.Split(joined(values), ", "), cobra.ShellCompDirectiveNoFileComp)
}
