package openspec

import (
	"strconv"
	"strings"
)

// plain reads an unquoted scalar, which goes on over lines indented beyond parent.
func (p *yamlParser) plain(parent int, inFlow bool) yamlNode {
	line := p.line
	parts := []string{p.plainLine(inFlow)}
	for p.peek() == '\n' && p.pos < len(p.src) {
		before := *p
		for p.peek() == '\n' && p.pos < len(p.src) {
			p.takeLine()
			p.skipSpaces()
		}
		part := ""
		if p.column() > parent && !p.atLineEnd() && p.src[p.lineStart] != '\t' {
			part = p.plainLine(inFlow)
		}
		if part == "" {
			*p = before
			break
		}
		parts = append(parts, part)
	}
	n := yamlNode{kind: yamlString, line: line, text: strings.Join(parts, " ")}
	switch n.text {
	case "", "~", "null", "Null", "NULL":
		n.kind = yamlNull
	case "true", "True", "TRUE", "false", "False", "FALSE":
		n.kind, n.text = yamlBool, strings.ToLower(n.text)
	default:
		if isNumber(n.text) {
			n.kind = yamlNumber
		}
	}
	return n
}

func (p *yamlParser) plainLine(inFlow bool) string {
	start := p.pos
	for ; p.peek() != '\n'; p.pos++ {
		c, next := p.peek(), p.at(p.pos+1)
		if c == ':' && (isBlank(next) || inFlow && isFlowMark(next)) || inFlow && isFlowMark(c) || c == '#' && p.pos > 0 && isBlank(p.src[p.pos-1]) {
			break
		}
	}
	return strings.TrimRight(p.src[start:p.pos], " \t")
}

func isNumber(s string) bool {
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0o") {
		_, err := strconv.ParseUint(s, 0, 64)
		return err == nil
	}
	if strings.Trim(s, "0123456789+-.eE") != "" {
		return strings.EqualFold(strings.TrimLeft(s, "+-"), ".inf") || strings.EqualFold(s, ".nan")
	}
	_, err := strconv.ParseFloat(s, 64)
	return err == nil
}

// quoted reads a scalar in single or double quotes.
func (p *yamlParser) quoted() yamlNode {
	quote, line := p.peek(), p.line
	var text []byte
	for p.pos++; p.pos < len(p.src); {
		switch c := p.peek(); {
		case c == '\'' && quote == c && p.at(p.pos+1) == c:
			text, p.pos = append(text, c), p.pos+2
		case c == quote:
			p.pos++
			return yamlNode{kind: yamlString, line: line, text: string(text)}
		case c == '\n':
			p.takeLine()
			p.skipSpaces()
			text = append(text, ' ')
		case c == '\\' && quote == '"':
			text = append(text, p.escape()...)
		default:
			text, p.pos = append(text, c), p.pos+1
		}
	}
	p.line = line
	return p.fail("the quote that opens here is never closed; add a %c", quote)
}

// escape reads a backslash and what it escapes.
func (p *yamlParser) escape() string {
	const short, meaning = "0e_NLP /\t", "\x00\x1b\u00a0\u0085\u2028\u2029 /\t"
	if p.at(p.pos+1) == '\n' {
		p.takeLine()
		p.skipSpaces()
		return ""
	}
	if i := strings.IndexByte(short, p.at(p.pos+1)); i >= 0 {
		p.pos += 2
		return string([]rune(meaning)[i])
	}
	r, _, rest, err := strconv.UnquoteChar(p.src[p.pos:], '"')
	if err != nil {
		p.fail("a backslash in double quotes starts an escape; double it, or use single quotes")
		return ""
	}
	p.pos = len(p.src) - len(rest)
	return string(r)
}

// blockScalar reads a "|" or ">" scalar. No rule depends on how its lines are
// folded, so spaces join them.
func (p *yamlParser) blockScalar(parent int) yamlNode {
	line, header := p.line, p.word()[1:]
	if len(header) > 2 || strings.Trim(header, "+-123456789") != "" || !p.atLineEnd() {
		return p.fail(`text follows "|" or ">" on its line; move it to the next, or put the value in quotes`)
	}
	p.takeLine()
	indent := -1
	if digit := strings.Trim(header, "+-"); digit != "" {
		indent = max(parent, 0) + int(digit[0]-'0')
	}
	var parts []string
	for p.column() >= 0 {
		spaces, _ := cutRun(p.src[p.pos:], ' ')
		if p.at(p.pos+spaces) != '\n' {
			if indent < 0 {
				indent = max(spaces, parent+1)
			}
			if spaces < indent {
				break
			}
		}
		parts = append(parts, trim(p.takeLine()))
	}
	return yamlNode{kind: yamlString, line: line, text: trim(strings.Join(parts, " "))}
}
