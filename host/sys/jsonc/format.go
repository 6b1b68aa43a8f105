package jsonc

import (
	"cmp"

	"github.com/google/jsonschema-go/jsonschema"
)

// FormatCheck refuses the text of a string that is not of the format.
type FormatCheck func(n Node, format, text string) error

// CheckFormats calls check for each string that the schema gives a "format",
// which [Schema.Check] takes for a mere note. It follows no references.
func (s *Schema) CheckFormats(n Node, check FormatCheck) error { return checkFormats(n, s.root, check) }

func checkFormats(n Node, part *jsonschema.Schema, check FormatCheck) error {
	if part == nil || !n.Exists() {
		return nil
	}
	if part.Format != "" && n.kind() == '"' {
		var text string
		if err := n.Decode(&text); err != nil {
			return err
		}
		return check(n, part.Format, text)
	}
	for key, member := range n.Members() {
		if err := checkFormats(member, cmp.Or(part.Properties[key], part.AdditionalProperties), check); err != nil {
			return err
		}
	}
	for _, element := range n.Elements() {
		if err := checkFormats(element, part.Items, check); err != nil {
			return err
		}
	}
	return nil
}
