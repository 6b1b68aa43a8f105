package jsonc

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tailscale/hujson"

	"github.com/sluice/sluice/host/sys/fault"
)

// schemaURI stands for a schema in references to its parts. Nothing is fetched.
const schemaURI = "sluice://config/schema"

// Schema is a JSON Schema that can say which line of a file breaks it. It is
// not safe for concurrent use.
type Schema struct {
	root *jsonschema.Schema
	// parts holds the validator of each subschema used so far, by JSON Pointer.
	parts map[string]*jsonschema.Resolved
}

// ParseSchema reads a schema of draft 7 or 2020-12 that refers to no other.
func ParseSchema(text json.RawMessage) (*Schema, error) {
	document, err := Parse("schema", text, fault.Invalid)
	if err != nil {
		return nil, err
	}
	if err := checkReferences(document, document); err != nil {
		return nil, err
	}
	root := new(jsonschema.Schema)
	if err := json.Unmarshal(text, root); err != nil {
		return nil, err
	}
	whole, err := root.Resolve(nil)
	if err != nil {
		return nil, err
	}
	return &Schema{root, map[string]*jsonschema.Resolved{"": whole}}, nil
}

// Check refuses a value that breaks the schema, at the innermost value that is
// to blame. An absent value is checked as an empty object.
func (s *Schema) Check(n Node) error { return s.check(n, s.root, "") }

// check leaves the verdict to the library, whose errors name no place in the
// value, and finds the place by validating each child against its subschema.
func (s *Schema) check(n Node, part *jsonschema.Schema, pointer string) error {
	cause := s.validate(n, pointer)
	if cause == nil {
		return nil
	}
	for _, other := range s.alongside(n, part, pointer) {
		if err := s.check(n, other.schema, other.pointer); err != nil {
			return err
		}
	}
	if names := choices(part.PropertyNames); names != nil {
		for key := range n.Members() {
			if !slices.Contains(names, key) {
				return n.unknownKey(key, names)
			}
		}
	}
	for key, member := range n.Members() {
		var err error
		switch other := part.AdditionalProperties; {
		case part.Properties[key] != nil:
			err = s.check(member, part.Properties[key], pointer+"/properties/"+strings.NewReplacer("~", "~0", "/", "~1").Replace(key))
		case other == nil || len(part.PatternProperties) > 0:
		case other.Not != nil: // as the library spells the schema false
			err = n.unknownKey(key, slices.Collect(maps.Keys(part.Properties)))
		default:
			err = s.check(member, other, pointer+"/additionalProperties")
		}
		if err != nil {
			return err
		}
	}
	for i, element := range n.Elements() {
		if part.Items != nil && i >= len(part.PrefixItems) {
			if err := s.check(element, part.Items, pointer+"/items"); err != nil {
				return err
			}
		}
	}
	return explain(n, part, cause)
}

type subschema struct {
	schema  *jsonschema.Schema
	pointer string
}

// alongside returns the other subschemas that n must meet in order to meet part.
// Of alternatives, that is the one whose type suits n, if only one does.
func (s *Schema) alongside(n Node, part *jsonschema.Schema, pointer string) []subschema {
	var found []subschema
	if name, local := strings.CutPrefix(part.Ref, "#/$defs/"); local && s.root.Defs[name] != nil {
		found = append(found, subschema{s.root.Defs[name], part.Ref[1:]})
	}
	if name, local := strings.CutPrefix(part.Ref, "#/definitions/"); local && s.root.Definitions[name] != nil {
		found = append(found, subschema{s.root.Definitions[name], part.Ref[1:]})
	}
	for i, each := range part.AllOf {
		found = append(found, subschema{each, fmt.Sprintf("%s/allOf/%d", pointer, i)})
	}
	keyword, alternatives := "anyOf", part.AnyOf
	if alternatives == nil {
		keyword, alternatives = "oneOf", part.OneOf
	}
	typeName, known := map[hujson.Kind]string{'{': "object", '[': "array", '"': "string"}[n.kind()]
	var suited []subschema
	for i, each := range alternatives {
		if known && (each.Type == "" || each.Type == typeName) {
			suited = append(suited, subschema{each, fmt.Sprintf("%s/%s/%d", pointer, keyword, i)})
		}
	}
	if len(suited) == 1 {
		found = append(found, suited...)
	}
	return found
}

// choices returns the values that a schema allows, or nil if it does not list them.
func choices(part *jsonschema.Schema) (words []string) {
	switch {
	case part == nil:
		return nil
	case part.Const != nil:
		return []string{fmt.Sprint(*part.Const)}
	}
	for _, value := range part.Enum {
		words = append(words, fmt.Sprint(value))
	}
	for _, alternative := range slices.Concat(part.AnyOf, part.OneOf) {
		more := choices(alternative)
		if more == nil {
			return nil
		}
		words = append(words, more...)
	}
	return words
}

func (s *Schema) validate(n Node, pointer string) error {
	if s.parts[pointer] == nil {
		reference := &jsonschema.Schema{Schema: s.root.Schema, Ref: schemaURI + (&url.URL{Fragment: pointer}).String()}
		part, err := reference.Resolve(&jsonschema.ResolveOptions{
			Loader: func(*url.URL) (*jsonschema.Schema, error) { return s.root.CloneSchemas(), nil },
		})
		if err != nil {
			return err
		}
		s.parts[pointer] = part
	}
	text := json.RawMessage("{}")
	if n.Exists() {
		text = n.JSON()
	}
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return err
	}
	return s.parts[pointer].Validate(value)
}

// explain words the commonest mistakes, and passes on the library's account of
// the rest.
func explain(n Node, part *jsonschema.Schema, cause error) error {
	for errors.Unwrap(cause) != nil {
		cause = errors.Unwrap(cause)
	}
	keyword, _, _ := strings.Cut(cause.Error(), ":")
	var word string
	switch words := choices(part); {
	case words != nil && n.kind() == '"' && n.Decode(&word) == nil && !slices.Contains(words, word):
		return n.Unknown("value", word, words)
	case keyword == "type" && n.Exists() && part.Type != "":
		return n.Want("a value of type " + part.Type)
	case keyword == "minimum" && part.Minimum != nil:
		return n.Want("at least " + strconv.FormatFloat(*part.Minimum, 'f', -1, 64))
	case keyword == "maximum" && part.Maximum != nil:
		return n.Want("at most " + strconv.FormatFloat(*part.Maximum, 'f', -1, 64))
	case keyword == "required":
		if err := n.Require(part.Required...); err != nil {
			return err
		}
	}
	return n.Errorf("%.300s", cause.Error())
}
