package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sluice/sluice/host/plugin"
	"github.com/sluice/sluice/host/policy/gate"
	"github.com/sluice/sluice/host/sys/jsonc"
	"github.com/sluice/sluice/sdk/abi"
)

// Schema returns a JSON Schema of the policy file, for editors. It is made from
// [Policy] and from the config schemas of the plugins on offer. [Parse] and
// [Resolve] refuse more than it does.
func Schema(offered []plugin.Plugin) (json.RawMessage, error) {
	root, err := shape()
	if err != nil {
		return nil, err
	}
	root.Schema, root.Title = "https://json-schema.org/draft/2020-12/schema", "Sluice policy"
	// Visual Studio Code otherwise warns of each trailing comma.
	root.Extra = map[string]any{"allowComments": true, "allowTrailingCommas": true}
	root.Defs = map[string]*jsonschema.Schema{}

	entry := root.Properties["gates"].Items
	for _, p := range offered {
		if p.Kind != abi.KindGate {
			continue
		}
		name := &jsonschema.Schema{Const: jsonschema.Ptr[any](p.Name), Description: p.Description}
		entry.Properties["use"].AnyOf = append(entry.Properties["use"].AnyOf, name)
		if p.ConfigSchema == nil {
			continue
		}
		place := "#/$defs/" + p.Name
		with, err := relocate(p.ConfigSchema, place)
		if err != nil {
			return nil, fmt.Errorf("plugin %q has an unusable config_schema: %w", p.Name, err)
		}
		root.Defs[p.Name] = with
		rule := &jsonschema.Schema{
			If:   &jsonschema.Schema{Required: []string{"use"}, Properties: map[string]*jsonschema.Schema{"use": {Const: name.Const}}},
			Then: &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{"with": {Ref: place}}},
		}
		if len(with.Required) > 0 {
			rule.Then.Required = []string{"with"}
		}
		entry.AllOf = append(entry.AllOf, rule)
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

// shape describes [Policy] as the file spells it.
func shape() (*jsonschema.Schema, error) {
	spelt := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[Duration]():        {Type: "string", Examples: []any{"90s", "10m"}},
		reflect.TypeFor[Size]():            {Type: "string", Examples: []any{"512MiB"}},
		reflect.TypeFor[Inner]():           {Ref: "#/properties/gates/items/properties/when"},
		reflect.TypeFor[abi.CheckStatus](): {Type: "string", Enum: []any{abi.CheckPassed, abi.CheckFailed, abi.CheckTimedOut, abi.CheckSkipped}},
		reflect.TypeFor[Method]():          {Type: "string", Enum: []any{Squash, Rebase, Merge}},
		reflect.TypeFor[gate.Mode]():       {Type: "string", Enum: []any{gate.Enforce, gate.Warn, gate.Shadow}},
	}
	options := &jsonschema.ForOptions{TypeSchemas: spelt}
	var err error
	if spelt[reflect.TypeFor[Checks]()], err = jsonschema.For[map[string]Check](options); err != nil {
		return nil, err
	}
	root, err := jsonschema.For[Policy](options)
	if err != nil {
		return nil, err
	}
	followDecoder(root)
	sandbox := root.Properties["sandbox"]
	sandbox.Type, sandbox.Types, sandbox.Pattern = "", []string{"object", "string"}, "^"+sandboxOff+"$"
	root.Properties["gates"].Items.Required = []string{"use"}
	root.Properties["notes"].Properties["gates"].Items.Required = []string{"use"}
	root.Properties["forge"].Required = []string{"use", "repo"}
	root.Properties["forge"].Properties["app"].Required = []string{"id", "key_env"}
	root.Properties["intake"].AnyOf = []*jsonschema.Schema{{Required: []string{"labels"}}, {Required: []string{"refine_labels"}}, {Required: []string{"daily_budget_usd"}}}
	root.Properties["jobs"].AdditionalProperties.Required = []string{"use"}
	chat := root.Properties["chat"]
	chat.Required, chat.Properties["digest"].Required, chat.Properties["triggers"].Items.Required = []string{"use"}, []string{"schedule"}, []string{"match", "command"}
	root.Properties["shared"].Items.Required = []string{"path"}
	root.Properties["checks"].AdditionalProperties.Required = []string{"run"}
	root.Properties["agents"].AdditionalProperties.Required = []string{"use"}
	return root, nil
}

// followDecoder turns what package json would write into what
// [jsonc.Node.Decode] reads: any key may be absent, and no value may be null.
func followDecoder(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	s.Required = nil
	if i := slices.IndexFunc(s.Types, func(name string) bool { return name != "null" }); i >= 0 {
		s.Type, s.Types = s.Types[i], nil
	} else if s.Ref != "" {
		s.Types = nil
	}
	for _, property := range s.Properties {
		followDecoder(property)
	}
	followDecoder(s.Items)
	followDecoder(s.AdditionalProperties)
}

// relocate makes a plugin's schema fit to be the part of another at place.
func relocate(text json.RawMessage, place string) (*jsonschema.Schema, error) {
	// This leaves only references that point into the schema itself.
	if _, err := jsonc.ParseSchema(text); err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, text); err != nil {
		return nil, err
	}
	const reference = `"$ref":"`
	part := new(jsonschema.Schema)
	err := json.Unmarshal(bytes.ReplaceAll(compact.Bytes(), []byte(reference+"#"), []byte(reference+place)), part)
	part.Schema, part.ID = "", ""
	return part, err
}
