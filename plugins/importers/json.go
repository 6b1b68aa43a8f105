package main

import (
	"encoding/json"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

const maxNesting = 100

type kind uint8

const (
	null kind = iota // also a field that is absent
	boolean
	number
	text
	list
	object
)

func (k kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// value is JSON that knows its line. Unlike encoding/json, its reader allows
// comments and trailing commas, and decodes no string until it is asked for,
// which in the sandbox is most of the cost.
type value struct {
	key     string // within an object
	literal string // of a scalar, as written
	members []value
	line    int32
	kind    kind
	escaped bool // the literal has a backslash
	taken   bool
}

// String returns a scalar's text. A number keeps its spelling, since the id 3.10
// is not 3.1, but 3.0 is 3.
func (v *value) String() string {
	if v.kind != text {
		return strings.TrimSuffix(v.literal, ".0")
	}
	rest := v.literal[1 : len(v.literal)-1]
	if !v.escaped {
		return rest
	}
	before, escaped, found := cut(rest, '\\')
	var decoded strings.Builder
	decoded.Grow(len(rest))
	for ; found; before, escaped, found = cut(escaped, '\\') {
		decoded.WriteString(before)
		if i := strings.IndexByte(shortEscapes, escaped[0]); i >= 0 {
			decoded.WriteByte(unescaped[i])
			escaped = escaped[1:]
			continue
		}
		// A run of \u is decoded together, for its surrogate pairs.
		end := len("u0000")
		for strings.HasPrefix(escaped[end:], `\u`) {
			end += len(`\u0000`)
		}
		var run string
		_ = json.Unmarshal([]byte(`"\`+escaped[:end]+`"`), &run) // the parser has checked it
		decoded.WriteString(run)
		escaped = escaped[end:]
	}
	decoded.WriteString(before)
	return decoded.String()
}

// isEmpty reports whether nothing is lost with the value.
func (v *value) isEmpty() bool {
	return len(v.members) == 0 && (v.literal == "" || v.literal == `""` || v.literal == "false")
}

// What may follow a backslash, other than u, and what each stands for.
const (
	shortEscapes = `n"\t/rbf`
	unescaped    = "\n\"\\\t/\r\b\f"
)

// parser keeps its first problem, and has nothing left to read after it.
type parser struct {
	rest    string
	line    int32
	stack   []value // the members of the lists and objects that are open
	problem *abi.Problem
}

// parse reads the one value of a text that starts on a line. If the text is blank
// or only comments, that is null.
func (p *parser) parse(source string, line int) (value, *abi.Problem) {
	p.rest, p.line = source, int32(line)
	if p.skipSpace(); p.rest == "" {
		return value{}, p.problem
	}
	v := p.value(0)
	p.skip(',')
	if p.skipSpace(); p.rest != "" {
		p.fail("nothing more")
	}
	return v, p.problem
}

func (p *parser) fail(expected string) {
	found, _, _ := strings.Cut(p.rest, "\n")
	switch {
	case p.problem != nil:
	case strings.HasPrefix(found, "<<<<<<<"):
		p.problem = sdk.Problemf(int(p.line), "the file has an unresolved merge conflict")
		p.problem.Hint = "Resolve it, and import the file again."
	case found == "":
		p.problem = sdk.Problemf(int(p.line), "the JSON stops where it needs %s", expected)
	default:
		p.problem = sdk.Problemf(int(p.line), "the JSON has %.20q where it needs %s", found, expected)
	}
	p.rest = ""
}

func (p *parser) skipSpace() {
	for p.rest != "" {
		switch c := p.rest[0]; {
		case c == ' ' || c == '\t' || c == '\r':
			p.rest = p.rest[1:]
		case c == '\n':
			p.rest, p.line = p.rest[1:], p.line+1
		case c == '#' || c == '/' && strings.HasPrefix(p.rest, "//"):
			comment, _, _ := strings.Cut(p.rest, "\n")
			p.rest = p.rest[len(comment):]
		case c == '/' && strings.HasPrefix(p.rest, "/*"):
			comment, rest, closed := strings.Cut(p.rest[2:], "*/")
			if !closed {
				p.fail("a comment that ends")
			}
			p.rest, p.line = rest, p.line+int32(strings.Count(comment, "\n"))
		default:
			return
		}
	}
}

// skip passes over c if it comes next.
func (p *parser) skip(c byte) bool {
	if p.skipSpace(); p.rest == "" || p.rest[0] != c {
		return false
	}
	p.rest = p.rest[1:]
	return true
}

func (p *parser) value(depth int) value {
	p.skipSpace()
	v := value{line: p.line}
	switch {
	case depth > maxNesting:
		p.problem, p.rest = sdk.Problemf(int(p.line), "the JSON is nested more than %d deep", maxNesting), ""
	case strings.HasPrefix(p.rest, `"`):
		v = p.quoted()
	case p.skip('{'):
		v.kind, v.members = object, p.members('}', depth)
	case p.skip('['):
		v.kind, v.members = list, p.members(']', depth)
	default:
		v.kind, v.literal = p.word()
	}
	return v
}

func (p *parser) members(end byte, depth int) []value {
	first := len(p.stack)
	for p.problem == nil && !p.skip(end) {
		var key string
		if end == '}' {
			key = p.key()
		}
		member := p.value(depth + 1)
		member.key = key
		p.stack = append(p.stack, member)
		if !p.skip(',') && (p.rest == "" || p.rest[0] != end) {
			p.fail(`"," or "` + string(end) + `"`)
		}
	}
	members := append([]value(nil), p.stack[first:]...)
	p.stack = p.stack[:first]
	return members
}

func (p *parser) key() string {
	if !strings.HasPrefix(p.rest, `"`) {
		p.fail("a name in double quotes")
		return ""
	}
	name := p.quoted()
	if !p.skip(':') {
		p.fail(`":"`)
	}
	return name.String()
}

// quoted reads a string, and checks its escapes.
func (p *parser) quoted() value {
	v, source := value{kind: text, literal: `""`, line: p.line}, p.rest
	for i := 1; ; i += 2 {
		i += spanBefore(source[i:], '"', '\\', '\n')
		switch p.rest = source[i:]; {
		case p.rest == "" || p.rest[0] == '\n':
			p.fail("a closing quote")
			return v
		case p.rest[0] == '"':
			v.literal, p.rest = source[:i+1], p.rest[1:]
			return v
		case !isEscape(p.rest[1:]):
			p.fail(`an escape such as \n or \\`)
			return v
		}
		v.escaped = true
	}
}

func isEscape(after string) bool {
	return after != "" && strings.IndexByte(shortEscapes, after[0]) >= 0 ||
		len(after) >= len("u0000") && after[0] == 'u' && strings.Trim(after[1:5], "0123456789abcdefABCDEF") == ""
}

// word reads a number, true, false or null.
func (p *parser) word() (kind, string) {
	rest := strings.TrimLeftFunc(p.rest, func(r rune) bool { return r > ' ' && r != ',' && r != '}' && r != ']' && r != '/' })
	word := p.rest[:len(p.rest)-len(rest)]
	switch {
	case word == "null":
		p.rest = rest
		return null, ""
	case word == "true" || word == "false":
		p.rest = rest
		return boolean, word
	case word != "" && (word[0] == '-' || '0' <= word[0] && word[0] <= '9') && json.Valid([]byte(word)):
		p.rest = rest
		return number, word
	}
	p.fail("a value")
	return null, ""
}
