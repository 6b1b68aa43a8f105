package openspec

import (
	"fmt"
	"strings"
)

// This file and yaml_scalar.go read YAML: version 1.2 with the core schema, less
// "? " keys. A library would make the gates and validators modules 11 to 26 percent
// larger, which slows each load of them, even for a repository that has no OpenSpec.

const maxYAMLDepth = 64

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
	p := yamlParser{src: normalize(text), line: 1}
	for p.skipBlank(); p.peek() == '%'; p.skipBlank() {
		p.takeLine()
	}
	if p.atMarker("---") {
		p.pos += 3
	}
	root := p.block(-1, false)
	if p.skipBlank(); p.atMarker("...") {
		p.pos += 3
		p.skipBlank()
	}
	if p.atMarker("---") {
		p.fail(`a second document starts here; delete the "---"`)
	} else if p.pos < len(p.src) {
		p.fail("this line fits nothing above it; check its indent")
	}
	return root, p.problem
}

type yamlParser struct {
	src             string
	pos             int
	line, lineStart int
	depth           int
	anchors         map[string]yamlNode
	problem         *Problem
}

// fail records the first fault and ends the input, which ends every loop.
func (p *yamlParser) fail(format string, args ...any) yamlNode {
	if p.problem == nil {
		p.problem = &Problem{p.line, "invalid YAML: " + fmt.Sprintf(format, args...)}
	}
	p.pos = len(p.src)
	return yamlNode{}
}

// peek returns the next byte; the input seems to end in line breaks.
func (p *yamlParser) peek() byte { return p.at(p.pos) }

func (p *yamlParser) at(i int) byte {
	if i < len(p.src) {
		return p.src[i]
	}
	return '\n'
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func (p *yamlParser) atIndicator(c byte) bool { return p.peek() == c && isBlank(p.at(p.pos+1)) }

func (p *yamlParser) atMarker(marker string) bool {
	return p.pos == p.lineStart && strings.HasPrefix(p.src[p.pos:], marker) && isBlank(p.at(p.pos+3))
}

// column is the indent of what comes next, or -1 at the end of the document.
func (p *yamlParser) column() int {
	if p.pos >= len(p.src) || p.atMarker("---") || p.atMarker("...") {
		return -1
	}
	return p.pos - p.lineStart
}

func (p *yamlParser) skipSpaces() {
	for p.peek() == ' ' || p.peek() == '\t' {
		p.pos++
	}
}

// takeLine returns the rest of the line and moves to the next.
func (p *yamlParser) takeLine() string {
	text, _, _ := strings.Cut(p.src[p.pos:], "\n")
	p.pos = min(p.pos+len(text)+1, len(p.src))
	p.line, p.lineStart = p.line+1, p.pos
	return text
}

// atLineEnd skips spaces and reports whether at most a comment is left.
func (p *yamlParser) atLineEnd() bool {
	p.skipSpaces()
	return p.peek() == '\n' || p.peek() == '#' && (p.pos == 0 || isBlank(p.src[p.pos-1]))
}

func (p *yamlParser) skipBlank() {
	for p.atLineEnd() && p.pos < len(p.src) {
		p.takeLine()
	}
}

// block reads a value that is indented beyond parent. afterKey says that it
// follows a "key:".
func (p *yamlParser) block(parent int, afterKey bool) yamlNode {
	line := p.line
	p.skipBlank()
	column, ownLine := p.column(), p.line > line
	if column < 0 || ownLine && column <= parent && (!afterKey || column < parent || !p.atIndicator('-')) {
		return yamlNode{kind: yamlNull, line: line}
	}
	if p.depth++; p.depth > maxYAMLDepth {
		return p.fail("values nest more than %d deep; flatten them", maxYAMLDepth)
	}
	defer func() { p.depth-- }()
	mayNest := ownLine || !afterKey
	switch c := p.peek(); {
	case ownLine && p.src[p.lineStart] == '\t':
		return p.fail("a tab indents this line; use spaces")
	case c == '&' || c == '!':
		return p.withProperty(func() yamlNode { return p.block(parent, afterKey) })
	case c == '|' || c == '>':
		return p.blockScalar(parent)
	case p.atIndicator('-') && mayNest:
		return p.list(column)
	}
	value := p.inline(parent, false)
	switch {
	case p.atLineEnd():
		return value
	case p.atIndicator(':') && mayNest && value.line == p.line:
		return p.mapping(column, value)
	}
	return p.fail("unexpected %q; check the indent, or put the whole value in quotes", p.peek())
}

// withProperty reads an anchor or a tag, and then the value that it marks.
func (p *yamlParser) withProperty(read func() yamlNode) yamlNode {
	word := p.word()
	value := read()
	if word == "!!str" && value.kind < yamlList {
		value.kind = yamlString
	} else if name, ok := strings.CutPrefix(word, "&"); ok {
		if p.anchors == nil {
			p.anchors = map[string]yamlNode{}
		}
		p.anchors[name] = value
	}
	return value
}

func (p *yamlParser) word() string {
	start := p.pos
	for !isBlank(p.peek()) && !isFlowMark(p.peek()) {
		p.pos++
	}
	return p.src[start:p.pos]
}

func (p *yamlParser) list(column int) yamlNode {
	list := yamlNode{kind: yamlList, line: p.line}
	for ; p.column() == column && p.atIndicator('-'); p.skipBlank() {
		p.pos++
		list.items = append(list.items, p.block(column, false))
	}
	return list
}

// mapping reads a block mapping from the colon after its first key.
func (p *yamlParser) mapping(column int, key yamlNode) yamlNode {
	m := yamlNode{kind: yamlMap, line: p.line, fields: map[string]yamlNode{}}
	for {
		p.requireNew(m, key)
		p.pos = min(p.pos+1, len(p.src))
		m.fields[key.text] = p.block(column, true)
		if p.skipBlank(); p.column() < column {
			return m
		}
		if p.column() > column {
			return p.fail("this line is indented more than the key before it; align them with spaces")
		}
		key = p.inline(len(p.src), false)
		if p.skipSpaces(); !p.atIndicator(':') {
			return p.fail(`expected "key: value", with a space after the colon`)
		}
	}
}

func (p *yamlParser) requireNew(m, key yamlNode) {
	if _, taken := m.fields[key.text]; taken {
		p.fail("the key %q is repeated; keep one", key.text)
	}
}

// inline reads a value that needs no block structure.
func (p *yamlParser) inline(parent int, inFlow bool) yamlNode {
	switch c := p.peek(); {
	case c == '[' || c == '{':
		return p.flow()
	case c == '"' || c == '\'':
		return p.quoted()
	case c == '*':
		name := p.word()
		if value, ok := p.anchors[name[1:]]; ok {
			return value
		}
		return p.fail("%q names no anchor; put the value in quotes", name)
	case strings.IndexByte("@`%,]}|>", c) >= 0 || p.atIndicator('-') || p.atIndicator('?'):
		return p.fail("a value cannot start with %q; put it in quotes", c)
	}
	return p.plain(parent, inFlow)
}

func isFlowMark(c byte) bool { return c == ',' || c == '[' || c == ']' || c == '{' || c == '}' }

// flow reads a collection in brackets or braces.
func (p *yamlParser) flow() yamlNode {
	if p.depth++; p.depth > maxYAMLDepth {
		return p.fail("values nest more than %d deep; flatten them", maxYAMLDepth)
	}
	defer func() { p.depth-- }()
	n, closer := yamlNode{kind: yamlList, line: p.line}, byte(']')
	if p.peek() == '{' {
		n.kind, n.fields, closer = yamlMap, map[string]yamlNode{}, '}'
	}
	p.pos++
	for p.skipBlank(); p.peek() != closer; p.skipBlank() {
		item, value := p.flowItem(), yamlNode{kind: yamlNull, line: p.line}
		paired := p.peek() == ':'
		if paired {
			p.pos++
			if p.skipBlank(); p.peek() != ',' && p.peek() != closer {
				value = p.flowItem()
			}
		}
		switch {
		case n.kind == yamlMap:
			p.requireNew(n, item)
			n.fields[item.text] = value
		case paired:
			n.items = append(n.items, yamlNode{kind: yamlMap, line: item.line, fields: map[string]yamlNode{item.text: value}})
		default:
			n.items = append(n.items, item)
		}
		if p.peek() == ',' {
			p.pos++
		} else if p.peek() != closer {
			p.line = n.line
			return p.fail("the collection that opens here lacks a comma or its %q", closer)
		}
	}
	p.pos++
	return n
}

func (p *yamlParser) flowItem() yamlNode {
	defer p.skipBlank()
	read := func() yamlNode {
		p.skipBlank()
		return p.inline(-1, true)
	}
	if p.peek() == '&' || p.peek() == '!' {
		return p.withProperty(read)
	}
	return read()
}
