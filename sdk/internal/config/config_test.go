package config

import (
	"encoding/json"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type common struct {
	Level string `json:"level,omitempty" default:"low" enum:"low, high"`
}

type rule struct {
	Name   string `json:"name" required:"true"`
	Weight int    `json:"weight" default:"2" minimum:"1" maximum:"9" description:"How much."`
	Rules  []rule `json:"rules"`
}

type options struct {
	common
	Strict  bool               `json:"strict" default:"true"`
	Tags    []string           `json:"tags" default:"[\"a\"]" enum:"a,b"`
	Rules   []rule             `json:"rules"`
	Limits  map[string]float64 `json:"limits" minimum:"0.5"`
	Address *netip.Addr        `json:"address"`
	Extra   json.RawMessage    `json:"extra"`
	Hidden  int                `json:"-"`
}

func TestSchema(t *testing.T) {
	got, err := Schema[options]()
	require.NoError(t, err)
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"properties":{
		"level":   {"type":"string","default":"low","enum":["low","high"]},
		"strict":  {"type":"boolean","default":true},
		"tags":    {"type":"array","default":["a"],"items":{"type":"string","enum":["a","b"]}},
		"rules":   {"type":"array","items":{"type":"object","additionalProperties":false,"required":["name"],"properties":{
			"name":   {"type":"string"},
			"weight": {"type":"integer","description":"How much.","default":2,"minimum":1,"maximum":9},
			"rules":  {}}}},
		"limits":  {"type":"object","additionalProperties":{"type":"number","minimum":0.5}},
		"address": {"type":"string"},
		"extra":   {}}}`, string(got))
}

func TestSchemaRequiresAStructWithRequiredKeys(t *testing.T) {
	got, err := Schema[struct {
		Always   rule
		Optional *rule
	}]()
	require.NoError(t, err)
	assert.Contains(t, string(got), `"required":["Always"]`)
}

func TestSchemaRefusesBadDeclarations(t *testing.T) {
	for want, schema := range map[string]func() (json.RawMessage, error){
		"type chan int cannot": Schema[struct{ A chan int }],
		`option "A": default`: Schema[struct {
			A int `default:"many"`
		}],
		"less than the minimum": Schema[struct {
			A int `default:"0" minimum:"1"`
		}],
		"needs a string": Schema[struct {
			A int `enum:"1,2"`
		}],
		"on a numeric field": Schema[struct {
			A string `minimum:"1"`
		}],
		`two options are named "B"`: Schema[struct {
			A int `json:"B"`
			B int
		}],
	} {
		_, err := schema()
		require.ErrorContains(t, err, want)
	}
}

func TestDecodeFillsInDefaults(t *testing.T) {
	for _, with := range []string{"", "null", "{}", `{"tags": null}`} {
		got, err := Decode[options]([]byte(with))
		require.NoError(t, err)
		assert.Equal(t, options{common: common{"low"}, Strict: true, Tags: []string{"a"}}, got)
	}
}

func TestDecodeKeepsWhatIsGiven(t *testing.T) {
	got, err := Decode[options]([]byte(`{"level": "high", "strict": false, "tags": [], "limits": {"x": 1.5},
		"rules": [{"name": "a", "weight": 9, "rules": [{"name": "b"}]}], "address": "::1", "extra": [1]}`))
	require.NoError(t, err)
	assert.Equal(t, options{
		common: common{"high"}, Tags: []string{}, Limits: map[string]float64{"x": 1.5},
		Rules:   []rule{{Name: "a", Weight: 9, Rules: []rule{{Name: "b", Weight: 2}}}},
		Address: new(netip.IPv6Loopback()), Extra: json.RawMessage("[1]"),
	}, got)
}

func TestDecodeRefuses(t *testing.T) {
	for with, want := range map[string]string{
		`[]`:                                   "with: want object, not array",
		`{"Level":"low"}`:                      `with: unknown key "Level"; the keys are [level, strict, tags, rules, limits, address, extra]`,
		`{"strict":"yes"}`:                     "with.strict: want boolean, not string",
		`{"tags":"a"}`:                         "with.tags: want array, not string",
		`{"tags":["a","c"]}`:                   `with.tags[1]: "c" is not one of [a, b]`,
		`{"tags":[null]}`:                      "with.tags[0]: want string, not null",
		`{"rules":[{}]}`:                       `with.rules[0]: key "name" is required`,
		`{"rules":[{"name":"a","weight":10}]}`: "with.rules[0].weight: 10 is more than the maximum, 9",
		`{"limits":{"x":0}}`:                   "with.limits.x: 0 is less than the minimum, 0.5",
		`{"address":"nowhere"}`:                "with.address: ParseAddr",
	} {
		_, err := Decode[options]([]byte(with))
		require.ErrorContains(t, err, want)
	}
}
