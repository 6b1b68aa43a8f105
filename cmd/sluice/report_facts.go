package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/extract"
)

func (a *app) reportFacts() *cobra.Command {
	return &cobra.Command{
		Use: "facts FILE", Short: "Propose the facts that your raw inputs show", Args: arguments("FILE"),
		Long: `FILE, or - for stdin, holds {"facts": [...]} or that array alone, which may be empty.
A fact has a text, a quote from an input, and anchors. It may have kind, confidence,
input_id, and the id of a note that it repeats or contradicts.
The answer says which facts are dropped, and why. A later report replaces this one.`,
		Example: `  echo '[{"text": "Prices round half up", "quote": "must round half up, as tax law says", "anchors": ["price.go"]}]' | sluice report facts -`,
		RunE: a.withClient(func(ctx context.Context, client *api.Client, args []string) error {
			file, name, err := a.openInput(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			facts, err := extract.ReadFacts(name, file)
			if err != nil {
				return err
			}
			assessed, err := api.ReportFacts(ctx, client, api.Turn{Facts: facts})
			return a.showResult(assessed, err, func(c *console) {
				for _, remark := range assessed.Remarks {
					c.line("%s", remark)
				}
				c.line("%s", assessed.Next())
			})
		}),
	}
}
