package stale

import (
	"iter"
	"net/url"
	"path"
	"strings"
)

// mention is the first place at which a doc has something that the repository may define.
type mention struct {
	kind kind
	name string
	line int
	text string
}

type kind int

const (
	ofName kind = iota // a symbol, a flag, a key or a command
	ofPath
	ofLink
)

// setting is how a piece of a doc is set, which says how odd a word must look to be taken for a name.
type setting int

const (
	inProse setting = iota
	inBlock         // of code or of output
	inSpan          // of code, or a command or a key in a block
)

// minName is the length of the shortest name, and maxText that of the most that is kept of a line.
const minName, maxText = 4, 300

type reader struct {
	found []mention
	seen  map[mention]bool
	line  int
	text  string
}

// mentionsIn reads Markdown, reStructuredText or AsciiDoc, as far as it takes to tell code from prose.
func mentionsIn(doc, text string) []mention {
	r := &reader{seen: map[mention]bool{}}
	fence, indents := "", strings.EqualFold(path.Ext(doc), ".rst")
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		r.line, r.text = r.line+1, strings.TrimSpace(line)
		switch mark := r.text[:min(len(r.text), 3)]; {
		case !indents && (mark == "```" || mark == "~~~") && (fence == "" && !strings.Contains(strings.TrimLeft(r.text, "`"), "`") || fence == mark):
			if fence == "" {
				fence = mark
			} else {
				fence = ""
			}
		case fence != "" || strings.HasPrefix(line, "    ") && !strings.Contains(line, "`") && !strings.Contains(line, "]("):
			r.readCode(r.text)
		default:
			r.readProse(r.text)
		}
	}
	return r.found
}

func (r *reader) readCode(line string) {
	if command, is := strings.CutPrefix(line, "$ "); is {
		r.read(command, inSpan)
		return
	}
	if end := strings.IndexAny(line, ":="); end > 0 && !strings.Contains(strings.TrimSpace(line[:end]), " ") {
		r.read(line[:end], inSpan)
	}
	r.read(line, inBlock)
}

func (r *reader) readProse(line string) {
	for i, piece := range strings.Split(strings.ReplaceAll(line, "``", "`"), "`") {
		if i%2 == 1 {
			r.read(piece, inSpan)
			continue
		}
		for more := true; more; {
			var before, link string
			before, piece, more = strings.Cut(piece, "](")
			link, piece, _ = strings.Cut(piece, ")")
			r.read(before, inProse)
			r.readLink(link)
		}
	}
}

func (r *reader) readLink(target string) {
	target, _, _ = strings.Cut(strings.TrimSpace(target), ` "`)
	if u, err := url.Parse(strings.Trim(target, "<>")); err == nil && u.Scheme == "" && u.Host == "" && u.Path != "" && !strings.ContainsAny(u.Path, "{$") {
		r.add(ofLink, u.Path)
	}
}

func (r *reader) read(text string, set setting) {
	for field := range strings.FieldsSeq(text) {
		if strings.Contains(field, "://") {
			continue
		}
		for token := range strings.FieldsFuncSeq(field, func(c rune) bool { return c != '.' && c != '/' && (c > 0x7f || !isWordByte(byte(c))) }) {
			token = strings.TrimRight(token, ".")
			if strings.Contains(token, "/") && token[0] != '/' || set != inBlock && len(path.Ext(token)) > 1 && !strings.Contains(token, "/") {
				r.add(ofPath, token)
			}
			if strings.Contains(token, "/") {
				continue
			}
			for word := range strings.SplitSeq(token, ".") {
				if isName(word, set) {
					r.add(ofName, word)
				}
			}
		}
	}
}

func (r *reader) add(k kind, name string) {
	if key := (mention{kind: k, name: name}); !r.seen[key] {
		r.seen[key] = true
		r.found = append(r.found, mention{k, strings.Clone(name), r.line, strings.Clone(r.text[:min(len(r.text), maxText)])})
	}
}

// isName reports whether a word is set as a name, or looks like nothing else.
func isName(word string, set setting) bool {
	bare := strings.Trim(word, "-_")
	switch {
	case len(bare) < minName || bare[0] <= '9':
		return false
	case set == inSpan || strings.HasPrefix(word, "--") || strings.Contains(bare, "_"):
		return true
	}
	hasHump := bare[1:] != strings.ToLower(bare[1:]) && bare != strings.ToUpper(bare)
	return set == inBlock && (hasHump || strings.Contains(bare, "-") && bare == strings.ToLower(bare))
}

func isWordByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '-'
}

// wordKey makes one word of the flag --dry-run, and of the "dry-run" or dry_run that defines it.
func wordKey(word string) string { return strings.ReplaceAll(strings.Trim(word, "-_"), "-", "_") }

// words yields the key of each word of some code, and what its hyphens part. If they must be the code's own, it
// leaves out those parts, and the functions that it calls on something else.
func words(text string, own bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for from, to := 0, 0; from < len(text); from = to + 1 {
			for to = from; to < len(text) && isWordByte(text[to]); {
				to++
			}
			word := text[from:to]
			if len(word) < minName || own && strings.HasSuffix(text[:from], ".") && strings.HasPrefix(text[to:], "(") {
				continue
			}
			if !yield(wordKey(word)) {
				return
			}
			if own || !strings.Contains(word, "-") {
				continue
			}
			for part := range strings.SplitSeq(word, "-") {
				if !yield(wordKey(part)) {
					return
				}
			}
		}
	}
}

// isComment reports whether a line of code is only a comment, whose words define nothing.
func isComment(line string) bool {
	line = strings.TrimSpace(line)
	for _, mark := range []string{"//", "# ", "/*", "* ", "-- ", "<!--"} {
		if strings.HasPrefix(line, mark) {
			return true
		}
	}
	return false
}
