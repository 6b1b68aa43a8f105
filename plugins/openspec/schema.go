package openspec

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

const builtinSchema = "spec-driven"

// schema is a workflow: the files that a change is made of.
type schema struct {
	outputs []string // a pattern for each kind of file
	tasks   string   // the one of them that holds tasks, if any
	builtin bool
	problem string // why it cannot be used, if so
}

// schemaNamed returns the project's schema of that name, or else the built-in one.
func (p *Project) schemaNamed(name string) *schema {
	return remember(&p.schemas, name, func() *schema {
		file := "schemas/" + name + "/schema.yaml"
		text, err := "", fs.ErrNotExist
		if fs.ValidPath(name) && !strings.ContainsAny(name, `/\`) {
			text, err = p.Read(file)
		}
		switch absent := errors.Is(err, fs.ErrNotExist); {
		case absent && name == builtinSchema:
			return &schema{outputs: []string{"proposal.md", "specs/**/*.md", "design.md", "tasks.md"}, tasks: "tasks.md", builtin: true}
		case absent:
			return &schema{problem: fmt.Sprintf("there is no schema %q; name %s, or add %s", name, builtinSchema, Root+file)}
		case err != nil:
			return &schema{problem: fmt.Sprintf("%s cannot be read: %v", Root+file, err)}
		}
		s, problem := parseSchema(text)
		if problem != nil {
			return &schema{problem: fmt.Sprintf("%s:%d: %s", Root+file, problem.Line, problem.Message)}
		}
		return s
	})
}

// defaultSchema is the schema of changes without metadata. A broken
// configuration names none.
func (p *Project) defaultSchema() *schema {
	if p.fallback == nil {
		text, err := p.Read("config.yaml")
		if errors.Is(err, fs.ErrNotExist) {
			text, _ = p.Read("config.yml")
		}
		name := builtinSchema
		if config, problem := parseYAML(text); problem == nil && config.fields["schema"].isText() {
			name = strings.TrimSuffix(strings.TrimSuffix(config.fields["schema"].text, ".yaml"), ".yml")
		}
		p.fallback = p.schemaNamed(name)
	}
	return p.fallback
}

// shape checks the fields of YAML mappings and keeps the first fault.
type shape struct{ problem *Problem }

func (s *shape) required(m yamlNode, key, want string, ok func(yamlNode) bool) yamlNode {
	value := m.fields[key]
	if s.problem == nil && !ok(value) {
		s.problem = &Problem{max(value.line, m.line), fmt.Sprintf("set %q to %s", key, want)}
	}
	return value
}

func (s *shape) optional(m yamlNode, key, want string, ok func(yamlNode) bool) yamlNode {
	return s.required(m, key, want, func(n yamlNode) bool { return n.kind == yamlAbsent || ok(n) })
}

func is(kind yamlKind) func(yamlNode) bool {
	return func(n yamlNode) bool { return n.kind == kind }
}

func listOf(least int, ok func(yamlNode) bool) func(yamlNode) bool {
	return func(n yamlNode) bool {
		return n.kind == yamlList && len(n.items) >= least && !slices.ContainsFunc(n.items, func(item yamlNode) bool { return !ok(item) })
	}
}

func isInnerPath(n yamlNode) bool {
	name := strings.ReplaceAll(n.text, `\`, "/")
	return n.isText() && name[0] != '/' && !strings.HasPrefix(name[1:], ":") && !strings.Contains("/"+name+"/", "/../")
}

func parseSchema(text string) (*schema, *Problem) {
	const innerPath, knownIDs = "a relative path without ..", "a list of this schema's artifact ids"
	root, problem := parseYAML(text)
	check := shape{problem}
	check.required(root, "name", "some text", yamlNode.isText)
	check.required(root, "version", "a whole number above 0", func(n yamlNode) bool {
		v, _ := strconv.ParseFloat(n.text, 64)
		return n.kind == yamlNumber && v > 0 && v == float64(int64(v))
	})
	check.optional(root, "description", "some text", is(yamlString))
	artifacts := check.required(root, "artifacts", "a list of 1 to 1000 artifacts", func(n yamlNode) bool {
		return listOf(1, is(yamlMap))(n) && len(n.items) <= 1000
	}).items
	if check.problem != nil {
		return nil, check.problem
	}

	s, byID := new(schema), map[string]yamlNode{}
	for _, a := range artifacts {
		id := check.required(a, "id", "a name that no other artifact has", func(n yamlNode) bool { return n.isText() && byID[n.text].kind == yamlAbsent })
		byID[id.text] = a
		s.outputs = append(s.outputs, check.required(a, "generates", innerPath, isInnerPath).text)
		check.required(a, "description", "some text", is(yamlString))
		check.required(a, "template", innerPath, isInnerPath)
		check.optional(a, "instruction", "some text", is(yamlString))
	}
	isID := func(n yamlNode) bool { return n.isText() && byID[n.text].kind != yamlAbsent }
	settled := map[string]bool{} // false while an artifact's needs are being followed
	var acyclic func(id yamlNode) bool
	acyclic = func(id yamlNode) bool {
		if done, seen := settled[id.text]; seen {
			return done
		}
		settled[id.text] = false
		needs := byID[id.text].fields["requires"]
		settled[id.text] = needs.kind == yamlAbsent || listOf(0, acyclic)(needs)
		return settled[id.text]
	}
	for _, a := range artifacts {
		check.optional(a, "requires", knownIDs, listOf(0, isID))
		check.optional(a, "requires", "artifacts that do not wait for each other", listOf(0, acyclic))
	}

	s.tasks = byID["tasks"].fields["generates"].text
	if apply := check.optional(root, "apply", "a mapping", is(yamlMap)); apply.kind == yamlMap {
		check.required(apply, "requires", knownIDs, listOf(1, isID))
		check.optional(apply, "instruction", "some text", is(yamlString))
		tracks := check.optional(apply, "tracks", innerPath, func(n yamlNode) bool { return n.kind == yamlNull || isInnerPath(n) })
		if slices.Contains(s.outputs, tracks.text) {
			s.tasks = tracks.text
		} else if tracks.isText() {
			s.tasks = ""
		}
	}
	return s, check.problem
}

// matching returns the files in dir that one of a schema's patterns names.
func (p *Project) matching(dir, pattern string) (names []string) {
	if pattern == "" {
		return nil
	}
	if pattern = path.Clean(strings.ReplaceAll(pattern, `\`, "/")); !strings.ContainsAny(pattern, "*?[{") {
		if name := dir + "/" + pattern; hasFile(p, name) {
			return []string{name}
		}
		return nil
	}
	// Unlike an abi.Pattern, this one does not select what a matching folder holds.
	const end = "\x01"
	if strings.HasSuffix(pattern, "**") {
		pattern += "/*"
	}
	for _, name := range filesUnder(p, dir) {
		if abi.Match(pattern+end, name+end) {
			names = append(names, dir+"/"+name)
		}
	}
	slices.Sort(names)
	return names
}
