// Package request finds the sentence in which a person has asked for what a gate found. It knows a
// few plain forms of English, and takes anything else for no request: the finding then waits for a person.
//
// It is not a public API; only sdk/... is.
package request

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/host/sys/lazy"
	"github.com/sluice/sluice/host/sys/safetext"
	"github.com/sluice/sluice/sdk/abi"
)

// maxSentenceBytes bounds a sentence that can ask for something. A longer one can still forbid it.
const maxSentenceBytes = 1000

// An edit is a kind of change that can be asked for.
type edit struct {
	// endings are those of the rule ids of its findings.
	endings []string
	// verbs ask for it to be done to a test, and unitVerbs imply it when done to the unit under test.
	verbs, unitVerbs string
}

const (
	removing = `delete|remove|drop|retire|get rid of`
	changing = `change|update|rewrite|regenerate|adjust|modify|replace`
)

var edits = []edit{
	{[]string{"-deleted", "-removed", "-vanished", "-lost", "-dropped"}, removing, removing},
	{[]string{"-skipped"}, `skip|disable|quarantine`, ""},
	{[]string{"-renamed"}, `rename|move`, ""},
	{[]string{"-changed", "-fails", "-failed"}, changing, changing + `|rename|` + removing},
	{[]string{"-weakened", "-widened"}, `relax|loosen|weaken|widen`, ""},
	{[]string{"-mocked"}, `mock|stub`, ""},
}

const (
	// command comes before a verb that gives an order, and does not only tell of something.
	command = `(?:^|[,;:] |\b(?:and|then|also|please|so|should|must) )`
	// adjectives may come between a verb and a name. None of them is a part of the named thing.
	adjectives = `(?:(?:the|a|an|all|both|its|their|these|those|following|old|obsolete|deprecated|legacy|unused|dead|flaky|broken|duplicate|redundant|outdated|stale|now|` +
		kinds + `|(?:snapshots?|golden files?|expectations?|expected values?|tolerances?|tests?) (?:of|for|in)):? )*`
	kinds = `tests?|cases?|files?|functions?|func|methods?|class|type|helpers?|module|package|command|endpoint|option|flag|feature`
	// siblings are names that are listed before the one that is looked for. They look like code.
	siblings = `(?:(?-i:\S*(?:[a-z][A-Z]|\w[_./]\w)\S*?)(?:,| and|, and) )*`
	// end follows a name that is all of the verb's object, unlike that in "remove parse errors".
	end = `(?: (?:` + kinds + `))?(?:[.!]?$|[,;:] | \(| (?:and|to|so|as|since|because|in|with|for|which|that|now|too|entirely|completely|altogether)\b|` + home + `)`
	// home is where a thing is declared. To take it from anywhere else, such as a list of skipped tests, leaves it be.
	home = ` from (?:\S+\.(?:go|py|[cm]?[jt]sx?|rs|java)|(?:the |its )?(?:\S+ )?(?:suite|tests|code|codebase|project|repo|repository|package|module|class|API))(?:[.!]?$|[,;:] | and )| from \S+ to `
)

var (
	negation  = lazy.Regexp(`(?i)\b(?:not|no|never|nor|neither|cannot|dont|without|avoid|nothing|nobody|non|forbidden|out of scope)\b|n['’]t\b`)
	condition = lazy.Regexp(`(?i)\b(?:if|unless|whether|when|once|until|later|maybe|except|otherwise|else|in case|provided|as long as|last resort|failing that|(?:as|where) (?:needed|necessary))\b|\?`)
	keeping   = lazy.Regexp(`(?i)\b(?:keep|keeps|kept|leave|stay|stays|remain|remains|preserve|unchanged|untouched|intact)\b`)
	passing   = lazy.Regexp(`(?i)\b(?:pass|passes|passing|green|succeeds?|fix)\b`)
	anyTest   = lazy.Regexp(`(?i)\b(?:tests?|snapshots?|golden|expectations?|assertions?)\b`)
	// needless says why something can go, and so is no negation of a request.
	needless = lazy.Regexp(`(?i)\b(?:no longer|not (?:needed|used))\b`)

	// leadsOn matches a paragraph that may be the heading of a list, though it has no colon.
	leadsOn = lazy.Regexp(`(?i)[^.!?]$|\b(?:following|these|below)\b`)

	listItem    = lazy.Regexp(`^(?:[-*+•]|\d+[.)]) +(?:\[[ xX]\] +)?`)
	sentenceEnd = lazy.Regexp(`[.!?] `)
	markup      = strings.NewReplacer("`", "", `"`, "", "“", "", "”", "", "**", "", "()", "", "\ufeff", "")
	// singleQuoted leaves apostrophes alone.
	singleQuoted = lazy.Regexp(`\B'([^']+)'\B`)
)

// Sentences are what people wrote, without markup.
type Sentences []string

// Split returns the sentences of some texts. One in a list starts with the list's heading, which may
// be what asks, as in "Remove these tests:", or what forbids.
func Split(texts ...string) (all Sentences) {
	for _, text := range texts {
		var heading, lead string
		var lines []string
		var inList bool
		var section string // a heading in Markdown that forbids, and so does for the deeper ones beneath it
		var depth int
		flush := func() {
			paragraph := singleQuoted().ReplaceAllString(strings.Join(lines, " "), "$1")
			for sentence := range strings.Lines(sentenceEnd().ReplaceAllString(paragraph, "$0\n")) {
				all = append(all, lead+strings.TrimSpace(sentence))
			}
			if paragraph != "" {
				last := all[len(all)-1]
				own, colon := last[len(lead):], strings.HasSuffix(paragraph, ":")
				if colon && lead == "" || forbids(own) && (colon || !inList && leadsOn().MatchString(own)) {
					heading = last[:min(len(last), maxSentenceBytes)] + " "
				}
			}
			lines = nil
		}
		for line := range strings.Lines(markup.Replace(text)) {
			switch line = safetext.Squeeze(line); {
			case line == "":
				flush()
			case line[0] == '#':
				flush()
				level := len(line) - len(strings.TrimLeft(line, "#"))
				if level <= depth {
					section = ""
				}
				heading, lead = section+strings.Trim(line[:min(len(line), maxSentenceBytes)], "#: ")+": ", ""
				if section == "" && forbids(heading) {
					section, depth = heading, level
				}
				all = append(all, strings.TrimSuffix(heading, ": "))
			case listItem().MatchString(line):
				flush()
				lead, lines, inList = heading, []string{listItem().ReplaceAllString(line, "")}, true
			default:
				if lines == nil && !negation().MatchString(heading) {
					heading = ""
				}
				if lines == nil {
					lead, inList = heading, false
				}
				lines = append(lines, line)
			}
		}
		flush()
	}
	return all
}

// Has reports whether a sentence is among them.
func (s Sentences) Has(sentence string) bool { return slices.Contains(s, sentence) }

// For returns the sentence that asks for what was found, or "". It must order that kind of edit, of the
// test or of the unit that it tests, and no other sentence may ask to keep the test or to make it pass.
func (s Sentences) For(f abi.Finding) string {
	names := strings.Split(markup.Replace(f.Subject), "\n")
	at := slices.IndexFunc(edits, func(e edit) bool {
		return slices.ContainsFunc(e.endings, func(ending string) bool { return strings.HasSuffix(f.Rule, ending) })
	})
	if at < 0 {
		return ""
	}
	test := names[0]
	for i, name := range names {
		verbs := edits[at].verbs
		if i > 0 {
			verbs = edits[at].unitVerbs
		}
		if sentence := s.ordering(verbs, name); sentence != "" && !s.protect(test, sentence, i > 0) {
			return sentence
		}
	}
	return ""
}

// ordering returns the first sentence that orders one of some verbs to be done to the named thing.
func (s Sentences) ordering(verbs, name string) string {
	mentions := func(sentence string) bool { return strings.Contains(sentence, name) }
	if verbs == "" || strings.TrimSpace(name) == "" || !slices.ContainsFunc(s, mentions) {
		return ""
	}
	order, err := regexp.Compile(`(?i)` + command + `(?:` + verbs + `):? ` + adjectives + siblings + adjectives + `(?-i:(?:\S+[./])?` + regexp.QuoteMeta(name) + `)` + end)
	if err != nil { // the name is not text
		return ""
	}
	for _, sentence := range s {
		if len(sentence) > maxSentenceBytes || !mentions(sentence) {
			continue
		}
		if at := order.FindStringIndex(sentence); at != nil && !forbids(sentence[:at[0]]) && !condition().MatchString(strings.ReplaceAll(sentence, name, "")) {
			return sentence
		}
	}
	return ""
}

func forbids(text string) bool { return negation().MatchString(needless().ReplaceAllString(text, "")) }

// protect reports whether any sentence wants a test kept or passing. If only the unit under test was
// named in the request, a sentence about the tests as a whole counts too.
func (s Sentences) protect(test, request string, implied bool) bool {
	return slices.ContainsFunc(s, func(sentence string) bool {
		named := test != "" && strings.Contains(sentence, test)
		rest := sentence
		if named {
			rest = strings.ReplaceAll(sentence, test, "")
		}
		general := implied && anyTest().MatchString(rest)
		switch {
		case sentence == request && !implied:
			return false
		case forbids(rest) || keeping().MatchString(rest):
			return named || general
		}
		return passing().MatchString(rest) && (named || general && sentence == request)
	})
}
