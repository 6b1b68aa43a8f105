package openspec

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

type yamlKind int

const (
	yamlAbsent yamlKind = iota
	yamlNull
	yamlString
	yamlBool
	yamlNumber
	yamlList
	yamlMap
)

// yamlNode is a value. The zero node is a key that was not written.
type yamlNode struct {
	kind   yamlKind
	line   int
	text   string // of a scalar; "true" or "false" for a boolean
	items  []yamlNode
	fields map[string]yamlNode
}

func (n yamlNode) isText() bool { return n.kind == yamlString && n.text != "" }

// parseYAML reads a file of one document.
func parseYAML(text string) (yamlNode, *Problem) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(withoutIdleLines(text)))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return yamlNode{kind: yamlNull, line: 1}, nil
	} else if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		return yamlNode{}, &Problem{second.Line, `invalid YAML: a second document starts here; delete the "---"`}
	case !errors.Is(err, io.EOF):
		problem := &Problem{1, "invalid YAML: " + strings.TrimPrefix(err.Error(), "yaml: ")}
		_, _ = fmt.Sscanf(err.Error(), "yaml: line %d:", &problem.Line) // some errors name no line
		return yamlNode{}, problem
	}
	reader := yamlReader{anchored: map[*yaml.Node]yamlNode{}}
	root := reader.value(document.Content[0])
	return root, reader.problem
}

// withoutIdleLines empties lines that say nothing, and that the library refuses though YAML 1.2 allows
// them: the version's directive, and blanks or a comment after a tab.
func withoutIdleLines(text string) string {
	lines := strings.Split(strings.ToValidUTF8(normalize(text), "\uFFFD"), "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, " \t")
		tabbed := strings.Contains(line[:len(line)-len(rest)], "\t")
		if strings.HasPrefix(line, "%YAML 1.2") || tabbed && (rest == "" || rest[0] == '#') {
			lines[i] = ""
		}
	}
	return strings.Join(lines, "\n")
}

// yamlReader converts each node once, however many aliases name it.
type yamlReader struct {
	anchored map[*yaml.Node]yamlNode
	problem  *Problem
}

func (r *yamlReader) value(n *yaml.Node) yamlNode {
	v := yamlNode{kind: yamlString, line: n.Line, text: n.Value}
	switch tag := n.ShortTag(); {
	case n.Kind == yaml.AliasNode:
		return r.anchored[n.Alias]
	case n.Kind == yaml.SequenceNode:
		v.kind = yamlList
		for _, item := range n.Content {
			v.items = append(v.items, r.value(item))
		}
	case n.Kind == yaml.MappingNode:
		v.kind, v.fields = yamlMap, map[string]yamlNode{}
		for i := 0; i < len(n.Content); i += 2 {
			key := r.value(n.Content[i])
			if _, taken := v.fields[key.text]; taken && r.problem == nil {
				r.problem = &Problem{key.line, fmt.Sprintf("invalid YAML: the key %q is repeated; keep one", key.text)}
			}
			v.fields[key.text] = r.value(n.Content[i+1])
		}
	case tag == "!!null":
		v.kind = yamlNull
	case tag == "!!bool":
		v.kind, v.text = yamlBool, strings.ToLower(v.text)
	case (tag == "!!int" || tag == "!!float") && !strings.Contains(v.text, "_"): // 1_000 was a number only in YAML 1.1
		v.kind = yamlNumber
	}
	if n.Anchor != "" {
		r.anchored[n] = v
	}
	return v
}
