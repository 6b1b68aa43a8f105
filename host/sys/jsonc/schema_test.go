package jsonc_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/host/sys/jsonc"
)

// Schema generators spell one rule in many ways.
func TestSchema_SuggestsHoweverTheRuleIsSpelt(t *testing.T) {
	const (
		rule       = `{"type":"object","additionalProperties":false,"properties":{"level":{"enum":["low","high"]}}}`
		wrongKey   = `f:2: a: unknown key "lewel"; did you mean "level"?`
		wrongValue = `unknown value "hihg"; did you mean "high"?`
	)
	for _, c := range []struct{ schema, value, want string }{
		{rule, "{\n\"lewel\": 1}", wrongKey},
		{rule, "{\n\"level\": \"hihg\"}", "f:2: a.level: " + wrongValue},
		{`{"items":` + rule + `}`, "[{},\n{\"level\": \"hihg\"}]", "f:2: a[1].level: " + wrongValue},
		{`{"additionalProperties":` + rule + `}`, "{\"x\":\n{\"level\": \"hihg\"}}", "f:2: a.x.level: " + wrongValue},
		{`{"$ref":"#/definitions/rule"}`, "{\n\"lewel\": 1}", wrongKey},
		{`{"allOf":[{"$ref":"#/definitions/rule"}]}`, "{\n\"lewel\": 1}", wrongKey},
		{`{"anyOf":[{"type":"null"},{"$ref":"#/definitions/rule"}]}`, "{\n\"lewel\": 1}", wrongKey},
		{`{"oneOf":[{"type":"string"},` + rule + `]}`, "{\n\"lewel\": 1}", wrongKey},
		{`{"propertyNames":{"enum":["level"]}}`, "{\n\"lewel\": 1}", wrongKey},
		{`{"oneOf":[{"const":"low"},{"const":"high"}]}`, `"hihg"`, "f:1: a: " + wrongValue},
		{`{"const":"high"}`, `"hihg"`, "f:1: a: " + wrongValue},
	} {
		schema, err := jsonc.ParseSchema([]byte(`{"definitions":{"rule":` + rule + `},"properties":{"a":` + c.schema + `}}`))
		require.NoError(t, err)
		file, err := jsonc.Parse("f", []byte(`{"a": `+c.value+`}`), fault.Invalid)
		require.NoError(t, err)
		assert.EqualError(t, schema.Check(file), c.want, c.schema)
	}
}
