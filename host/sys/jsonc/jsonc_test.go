package jsonc_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
)

func TestParse_Refusals(t *testing.T) {
	for name, test := range map[string]struct{ src, want string }{
		"empty":            {"", "f is empty or holds only comments"},
		"only a comment":   {"\ufeff/* a */ // b", "f is empty or holds only comments"},
		"missing comma":    {"{\n\"a\": 1\n\"b\": 2}", `f:3: invalid character '"' after object value`},
		"cut short":        {"\n\n{\"a\": 1,\n", "f:3: parsing value: unexpected EOF"},
		"curly quotes":     {"{“a”: 1}", "f:1: invalid character '“'"},
		"repeated key":     {"{\"a\": [{\"b\": 1,\n\"\\u0062\": 2}]}", "f:2: a[0].b: the key is already set on line 1"},
		"control in a key": {`{"\u001b": 1, "\u001b": 2}`, `f:1: "\x1b": the key is already set`},
		"deep":             {strings.Repeat("[", 33) + "0" + strings.Repeat("]", 33), "nested more than 32 deep"},
		"bottomless":       {strings.Repeat("[", 1<<20), "more than 50000 lists and objects"},
		"large":            {strings.Repeat(" ", 1<<20) + "1", "larger than the limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := jsonc.Parse("f", []byte(test.src), fault.Invalid)
			require.ErrorIs(t, err, fault.Invalid)
			assert.ErrorContains(t, err, test.want)
		})
	}
}

func TestNode_JSON(t *testing.T) {
	root, err := jsonc.Parse("f", []byte(`[2.0, 10, -0.50, 1.0e2, "3.0", /* c */ {"a": 4.00,},]`), fault.Invalid)
	require.NoError(t, err)
	text := string(root.JSON())
	assert.Equal(t, []string{`[2`, `10`, `-0.50`, `1.0e2`, `"3.0"`, `{"a":4}]`}, strings.Split(text, ","))
}

func TestSchema_Check(t *testing.T) {
	schema, err := jsonc.ParseSchema(json.RawMessage(`{
		"type": "object", "additionalProperties": false, "required": ["rules"],
		"properties": {
			"rules": {"type": "array", "items": {"$ref": "#/$defs/rule"}},
			"a/b %": {"type": "boolean"},
			"sizes": {"type": "object", "additionalProperties": {"type": "integer", "minimum": 1, "maximum": 9}},
			"word": {"type": "string", "pattern": "^a"}
		},
		"$defs": {"rule": {"type": "object", "additionalProperties": false, "required": ["level"],
			"properties": {"level": {"enum": ["error", "notice"]}, "next": {"$ref": "#/$defs/rule"}}}}
	}`))
	require.NoError(t, err)
	check := func(src string) error {
		root, err := jsonc.Parse("f", []byte(src), fault.Invalid)
		require.NoError(t, err)
		return schema.Check(root.Get("with"))
	}
	require.NoError(t, check(`{"with": {"rules": [{"level": "error"},], /* c */ "sizes": {"a": 1}}}`))

	for with, want := range map[string]string{
		"{\n\"ruls\": []}": `f:2: with: unknown key "ruls"; did you mean "rules"?`,
		"{\"rules\": [{\"level\": \"error\"},\n{\"level\": \"eror\"}]}":             `f:2: with.rules[1].level: unknown value "eror"; did you mean "error"?`,
		"{\"rules\": [{\"level\": \"error\", \"next\": {\n\"Level\": \"error\"}}]}": `f:2: with.rules[0].next: unknown key "Level"; letter case matters, so write "level"`,
		`{"rules": [{}]}`:                   `f:1: with.rules[0]: the key "level" is missing`,
		`{"rules": [], "a/b %": "yes"}`:     `f:1: with.a/b %: want a value of type boolean, not "yes"`,
		`{"rules": [], "sizes": {"x": 0}}`:  `f:1: with.sizes.x: want at least 1, not 0`,
		`{"rules": [], "sizes": {"x": 10}}`: `f:1: with.sizes.x: want at most 9, not 10`,
		`{"rules": [], "word": "b"}`:        `f:1: with.word: pattern: "b" does not match regular expression "^a"`,
		`[]`:                                `f:1: with: want a value of type object, not a list`,
	} {
		require.EqualError(t, check(`{"with": `+with+`}`), want)
	}
	require.EqualError(t, check(`{}`), `f:1: with: the key "rules" is missing`)
}

func TestParseSchema_Refusals(t *testing.T) {
	for schema, want := range map[string]string{
		`{"$ref": "other.json"}`:   "want a reference within the schema",
		`{"$ref": "#/$defs/none"}`: "want a reference within the schema",
		`{"$ref": "#"}`:            "references form a loop",
		`{"properties": {"a": {"anyOf": [{"not": {"$ref": "#/properties/a/anyOf/0"}}]}}}`: "references form a loop",
		`{"properties": {"a": {"$id": "a", "$ref": "#"}}}`:                                "not supported",
		`{"pattern": "("}`: "missing closing )",
	} {
		_, err := jsonc.ParseSchema(json.RawMessage(schema))
		require.ErrorContains(t, err, want, schema)
	}
}

func TestSchema_Draft7(t *testing.T) {
	schema, err := jsonc.ParseSchema(json.RawMessage(`{"$schema": "http://json-schema.org/draft-07/schema#", "$id": "sluice://team/gate",
		"properties": {"n": {"$ref": "#/definitions/n"}, "m": {"type": "string"}}, "definitions": {"n": {"type": "integer"}}}`))
	require.NoError(t, err)
	root, err := jsonc.Parse("f", []byte("{\"m\": \"a\", \"free\": 1,\n\"n\": 1.5}"), fault.Invalid)
	require.NoError(t, err)
	require.ErrorContains(t, schema.Check(root), "f:2: n: ")
}

func TestSuggest(t *testing.T) {
	valid := []string{"approvals", "checks", "min", "scope", "secrets"}
	assert.Equal(t, `; did you mean "secrets"?`, jsonc.Suggest("sekrets", valid))
	assert.Equal(t, `; did you mean "min"?`, jsonc.Suggest("minimum", valid))
	assert.Empty(t, jsonc.Suggest("licence", valid))
}
