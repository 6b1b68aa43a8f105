package jsonc

import (
	"net/url"
	"strconv"
	"strings"
)

// maxExpansion bounds the subschemas that can apply to one value.
const maxExpansion = 1000

// checkReferences refuses a schema whose references loop without moving to a
// child of the value, on which the validator would overflow the stack. So that
// it can follow them all, it allows only JSON Pointers into root.
func checkReferences(root, n Node) error {
	if n.Get("$dynamicRef").kind() == '"' || n.value != root.value && n.Get("$id").kind() == '"' {
		return n.Errorf("$dynamicRef and inner $id are not supported")
	}
	if n.Get("$ref").kind() == '"' {
		budget := maxExpansion
		if err := expand(root, n, &budget); err != nil {
			return err
		}
	}
	for _, child := range n.children() {
		if err := checkReferences(root, child); err != nil {
			return err
		}
	}
	return nil
}

// expand visits the subschemas that apply to the same value as schema does.
func expand(root, schema Node, budget *int) error {
	if *budget--; *budget < 0 {
		return schema.Errorf("references form a loop, or expand to more than %d schemas", maxExpansion)
	}
	var parts []Node
	for keyword, member := range schema.Members() {
		switch keyword {
		case "not", "if", "then", "else":
			parts = append(parts, member)
		case "allOf", "anyOf", "oneOf", "dependentSchemas", "dependencies":
			parts = append(parts, member.children()...)
		case "$ref":
			target := root.follow(member)
			if !target.Exists() {
				return member.Want(`a reference within the schema, such as "#/$defs/name"`)
			}
			parts = append(parts, target)
		}
	}
	for _, part := range parts {
		if err := expand(root, part, budget); err != nil {
			return err
		}
	}
	return nil
}

// follow returns the value beneath n that a reference points to, if any.
func (n Node) follow(reference Node) Node {
	var text string
	if reference.Decode(&text) != nil {
		return Node{}
	}
	text, _ = url.PathUnescape(text)
	steps := strings.Split(text, "/")
	if steps[0] != "#" {
		return Node{}
	}
	for _, step := range steps[1:] {
		next := n.Get(strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		for i, element := range n.Elements() {
			if strconv.Itoa(i) == step {
				next = element
			}
		}
		n = next
	}
	return n
}

func (n Node) children() []Node {
	var children []Node
	for _, member := range n.Members() {
		children = append(children, member)
	}
	for _, element := range n.Elements() {
		children = append(children, element)
	}
	return children
}
