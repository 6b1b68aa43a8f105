package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/api"
	"github.com/sluice/sluice/host/knowledge/entity"
)

func (a *app) noteEntities() *cobra.Command {
	cmd := &cobra.Command{
		Use: "entities", Short: "List the projects, services and environments that notes can be anchored to", Args: arguments(),
		Long:    "They are those of " + entity.Path + " on the target branch.",
		Example: "  sluice note entities\n  sluice note entities --file " + entity.Path,
	}
	file := cmd.Flags().String("file", "", "check and list the manifest at this `PATH` instead, before it is committed")
	list := func(entities []entity.Entity, err error) error {
		return a.showResult(append([]entity.Entity{}, entities...), err, func(c *console) { printEntities(c, entities) })
	}
	ofTarget := a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
		return list(api.Entities(ctx, client))
	})
	ofFile := a.action(func(*cobra.Command, []string) error { return list(entity.ReadFile(*file)) })
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *file != "" {
			return ofFile(cmd, args)
		}
		return ofTarget(cmd, args)
	}
	return cmd
}

func printEntities(c *console, entities []entity.Entity) {
	if len(entities) == 0 {
		c.line("No entities. List them in %s, and commit that file to the target branch.", entity.Path)
	}
	for _, e := range entities {
		c.line("%s  %s", bold(e.Anchor), e.Name)
		if len(e.Aliases) > 0 {
			c.line("  also called %s", joined(e.Aliases))
		}
		if len(e.Paths) > 0 {
			c.line("  has %s", cyan(joined(e.Paths)))
		}
		for _, r := range e.Relations {
			c.line("  %s %s", strings.ReplaceAll(r.Kind, "_", " "), r.To)
		}
	}
}

func (a *app) noteEmbed() *cobra.Command {
	return &cobra.Command{
		Use: "embed", Short: "Embed the notes that search by meaning still lacks", Args: arguments(),
		Long:    "A conductor does this by itself. It can be stopped and run again. For operators.",
		Example: "  sluice note embed",
		RunE: a.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
			state, err := api.EmbedNotes(ctx, client)
			return a.showResult(state, err, func(c *console) { c.line("%s %s", green("✓"), state.Text) })
		}),
	}
}
