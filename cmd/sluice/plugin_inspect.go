package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/host/plugin"
)

func (a *app) pluginInspect() *cobra.Command {
	return &cobra.Command{
		Use: "inspect NAME|FILE|DIR", Short: "Show a plugin's kind, capabilities and settings", Args: arguments("NAME|FILE|DIR"),
		Long: `Describe a plugin as it is in force, a .wasm file, or a plugin's folder, which is
built first. Write ./NAME for a folder that has a plugin's name. With --json each
plugin has its whole config_schema.`,
		Example: `  sluice plugin inspect approvals
  sluice plugin inspect no-debug.wasm --json`,
		RunE: a.action(func(cmd *cobra.Command, args []string) error {
			listing, err := a.env.InspectPlugin(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.warn(listing.Remarks())
			return a.show(listing.Plugins, func(c *console) {
				for i, p := range listing.Plugins {
					if i > 0 {
						c.line("")
					}
					c.pluginDetail(p)
				}
			})
		}),
	}
}

func (c *console) pluginDetail(p plugin.Listed) {
	c.line("%s %s  %s", bold(p.Name), p.Version, p.Description)
	t := c.table()
	t.field("Kind", string(p.Kind))
	t.field("State", string(p.State))
	t.field("Capabilities", cmp.Or(joined(p.Capabilities), "none"))
	t.field("Grants", joined(p.Grants))
	t.field("Source", p.Source)
	t.field("SHA-256", p.Digest)
	var rules []string
	for _, id := range slices.Sorted(maps.Keys(p.Rules)) {
		rules = append(rules, id+": "+p.Rules[id])
	}
	t.field("Rules", rules...)
	var schema jsonschema.Schema
	if json.Unmarshal(p.ConfigSchema, &schema) != nil || len(schema.Properties) == 0 {
		t.field("Config schema", cmp.Or(string(p.ConfigSchema), "none, so any value is accepted"))
		t.flush()
		return
	}
	t.flush()
	c.line("")
	t = c.table("SETTING", "TYPE", "DEFAULT", "DESCRIPTION")
	t.settings("", &schema)
	t.flush()
}

// settings adds a row for each key at any depth, as in rules[].paths.
func (t table) settings(place string, schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(schema.Properties)) {
		setting, name := cmp.Or(schema.Properties[key], &jsonschema.Schema{}), strings.TrimPrefix(place+"."+key, ".")
		absent := cmp.Or(string(setting.Default), "-")
		if slices.Contains(schema.Required, key) {
			absent = "required"
		}
		t.row(bold(name), plain(schemaType(setting)), plain(absent), plain(setting.Description))
		t.settings(name, setting)
	}
	t.settings(place+"[]", schema.Items)
	t.settings(place+".*", schema.AdditionalProperties)
}

func schemaType(schema *jsonschema.Schema) string {
	switch {
	case len(schema.Enum) > 0:
		values := make([]string, len(schema.Enum))
		for i, value := range schema.Enum {
			values[i] = fmt.Sprint(value)
		}
		return strings.Join(values, "|")
	case schema.Items != nil:
		return "list of " + schemaType(schema.Items)
	}
	return cmp.Or(schema.Type, strings.Join(schema.Types, "|"), "any")
}
