package main

import (
	"github.com/sluice/sluice/host/policy"
	"github.com/spf13/cobra"
)

func (a *app) policySchema() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use: "schema", Short: "Print the policy's JSON Schema, for editors", Args: arguments(),
		Long: `Print a JSON Schema of the policy file, with the settings of every built-in and
added gate.

init keeps a copy, which git ignores, in ` + policy.EditorSchemaPath + `.
An editor finds it by the policy's "$schema" key.`,
		Example: "  sluice policy schema\n  sluice policy schema --write    # after adding a plugin",
		RunE: a.action(func(cmd *cobra.Command, _ []string) error {
			if !write {
				schema, err := a.env.PolicySchema(cmd.Context())
				return a.showResult(schema, err, func(c *console) { c.block("", string(schema)) })
			}
			if err := a.env.WritePolicySchema(cmd.Context()); err != nil {
				return err
			}
			written := struct {
				Path string `json:"path"`
			}{policy.EditorSchemaPath}
			return a.show(written, func(c *console) { c.line("%s Wrote %s.", green("✓"), written.Path) })
		}),
	}
	cmd.Flags().BoolVar(&write, "write", false, "update the copy that editors read")
	return cmd
}
