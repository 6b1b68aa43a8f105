package openspec

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
)

const metadataFile = ".openspec.yaml"

// metadata is a change's .openspec.yaml.
type metadata struct {
	schema     *schema // empty if there is a problem
	root       yamlNode
	problem    *Problem
	unparsed   string // the text, if it is not YAML
	unreadable bool
}

func (p *Project) metadataOf(dir string) *metadata {
	return remember(&p.metadata, dir, func() *metadata {
		m := &metadata{schema: new(schema)}
		text, err := p.Read(dir + "/" + metadataFile)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			m.schema = p.defaultSchema()
			return m
		case err != nil:
			m.unreadable, m.problem = true, &Problem{0, unreadable(err)}
			return m
		}
		if m.root, m.problem = parseYAML(text); m.problem != nil {
			m.root, m.unparsed = yamlNode{}, normalize(text)
			return m
		}
		if m.problem = checkMetadata(m.root); m.problem != nil {
			return m
		}
		name := m.root.fields["schema"]
		if m.schema = p.schemaNamed(name.text); m.schema.problem != "" {
			m.problem = &Problem{name.line, m.schema.problem}
		}
		return m
	})
}

func checkMetadata(root yamlNode) *Problem {
	var check shape
	check.required(root, "schema", "a schema's name, such as "+builtinSchema, yamlNode.isText)
	check.optional(root, "created", "a date written YYYY-MM-DD", func(n yamlNode) bool { return isDate(n.text) })
	check.optional(root, "goal", "some text", yamlNode.isText)
	check.optional(root, "affected_areas", "a list of names", listOf(0, yamlNode.isText))
	check.optional(root, "initiative", `a mapping of just "store" and "id", both in kebab-case`, func(n yamlNode) bool {
		return len(n.fields) == 2 && isKebab(n.fields["store"]) && isKebab(n.fields["id"])
	})
	check.optional(root, "skip_specs", "true or false, without quotes", is(yamlBool))
	check.optional(root, "retire_capabilities", "true or false, without quotes", is(yamlBool))
	return check.problem
}

// isDate reports whether s has the form YYYY-MM-DD.
func isDate(s string) bool {
	year, rest := cutDigits(s)
	month, rest := cutDigits(strings.TrimPrefix(rest, "-"))
	day, rest := cutDigits(strings.TrimPrefix(rest, "-"))
	return len(year) == 4 && len(month) == 2 && len(day) == 2 && rest == ""
}

func isKebab(n yamlNode) bool {
	return n.isText() && strings.Trim(n.text, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" && !strings.Contains("-"+n.text+"-", "--")
}

// Marker reports whether a change sets "skip_specs" or "retire_capabilities".
// If it tries to in metadata that cannot be trusted, the marker is not set and
// the problem, which is at a line of .openspec.yaml, says why.
func (p *Project) Marker(change, key string) (set bool, problem *Problem) {
	m := p.metadataOf(ChangeDir(change))
	value := m.root.fields[key]
	wanted := value.kind != yamlAbsent && (value.kind != yamlBool || value.text == "true")
	if m.problem == nil {
		return wanted, nil
	}
	for line := range strings.Lines(m.unparsed) {
		name, _, isPair := strings.Cut(line, ":")
		wanted = wanted || isPair && strings.Trim(trim(name), `"'`) == key
	}
	if !wanted && !m.unreadable {
		return false, nil
	}
	return false, &Problem{m.problem.Line, fmt.Sprintf("%s has no effect until this is mended: %s", key, m.problem.Message)}
}
