package main

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/policy/prompt"
)

func (a *app) policyPrompts() *cobra.Command {
	return &cobra.Command{
		Use: "prompts", Short: "Print the default prompts of a run, to start your own from", Args: arguments(),
		Long: `Print the templates that word each turn of a run. To change one, save them in
.sluice/, name that file in the policy's factory.prompts, and apply the policy.`,
		Example: "  sluice policy prompts > .sluice/prompts.tmpl",
		RunE: a.action(func(*cobra.Command, []string) error {
			templates := struct {
				Source string `json:"source"`
			}{prompt.Default}
			return a.show(templates, func(c *console) { c.block("", templates.Source) })
		}),
	}
}
