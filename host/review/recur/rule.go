package recur

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/host/sys/lazy"
)

// maxTokens is the length of the longest phrase that a rule looks for.
const maxTokens = 6

var (
	token     = lazy.Regexp(`[\pL\pN_]+|\S`)
	extension = lazy.Regexp(`^\.[A-Za-z0-9]+$`)
)

// everyday are the words that any line of code may have.
var everyday = strings.Fields(`and as class const ctx def do else end err error false fn for from func function if import in int is let
	new nil none not null of or private pub public return self static str string the then this to true type val var void while with`)

func tokens(line string) []string { return token().FindAllString(line, -1) }

func isWord(token string) bool {
	r, _ := utf8.DecodeRuneInString(token)
	return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r)
}

// telling reports whether a token is a word that sets its line apart.
func telling(token string) bool {
	return isWord(token) && (len(token) > 1 || token == "_") && !unicode.IsDigit(rune(token[0])) && !slices.Contains(everyday, strings.ToLower(token))
}

// phrases returns each run of a line's tokens that has a telling one, joined by spaces. A run has
// no quotation mark, and ends where arguments begin.
func phrases(line string) (all []string) {
	words := tokens(line)
	for from := range words {
		for to := from; to < min(len(words), from+maxTokens) && !strings.ContainsAny(words[to], "\"'`,;{})"); to++ {
			if run := words[from : to+1]; slices.ContainsFunc(run, telling) {
				all = append(all, strings.Join(run, " "))
			}
			if words[to] == "(" {
				break
			}
		}
	}
	return sorted(all)
}

// commonPhrase returns one that is in two thirds of the flagged lines, and in those of enough tasks, with the findings that have
// it. It prefers what the reviewers name, then what more lines have, and then what is longer. It returns "" if there is none.
func commonPhrase(findings []finding) (string, []finding) {
	flagged, having := 0, map[string][]finding{}
	var said []string
	for _, f := range findings {
		if said = append(said, tokens(strings.ToLower(f.Text))...); f.LineText != "" {
			flagged++
		}
		for _, phrase := range phrases(f.LineText) {
			having[phrase] = append(having[phrase], f)
		}
	}
	maps.DeleteFunc(having, func(_ string, some []finding) bool { return 3*len(some) < 2*flagged || countTasks(some) < minTasks })
	if len(having) == 0 {
		return "", nil
	}
	named := func(phrase string) int {
		if slices.ContainsFunc(strings.Fields(strings.ToLower(phrase)), func(word string) bool { return telling(word) && slices.Contains(said, word) }) {
			return 1
		}
		return 0
	}
	best := slices.MaxFunc(slices.Collect(maps.Keys(having)), func(a, b string) int {
		return cmp.Or(named(a)-named(b), len(having[a])-len(having[b]), len(a)-len(b), strings.Compare(a, b))
	})
	return best, having[best]
}

// patternOf returns a regular expression that finds a phrase however it is spaced, and never within a longer word.
func patternOf(phrase string) string {
	words := strings.Fields(phrase)
	edge := func(word string, at int) string {
		if word[at] < utf8.RuneSelf && isWord(word) { // RE2 knows only the edges of ASCII
			return `\b`
		}
		return ""
	}
	pattern := []string{edge(words[0], 0)}
	for i, word := range words {
		switch {
		case i == 0:
		case isWord(word) && isWord(words[i-1]):
			pattern = append(pattern, `\s+`)
		default:
			pattern = append(pattern, `\s*`)
		}
		pattern = append(pattern, regexp.QuoteMeta(word))
	}
	last := words[len(words)-1]
	return strings.Join(pattern, "") + edge(last, len(last)-1)
}

// quote makes a literal that Starlark and Go's templates both read as just that text.
func quote(text string) string { return strconv.Quote(strings.ToValidUTF8(text, "\ufffd")) }

const ruleFormat = `# Drafted by Sluice from a finding that reviewers have raised on %d tasks. Edit it as you see fit.

FILES = [%s]
PATTERN = %s
MESSAGE = %s

def check(ctx):
    pattern = re.compile(PATTERN)
    for file in ctx.files:
        if not file.matches(FILES) or file.matches(".sluice"):
            continue
        for line in file.added:
            if pattern.search(line.text):
                ctx.fail(MESSAGE, path=file.path, line=line.number, until_accepted=True)
`

// ruleOf writes the rule of a draft, for files of the kinds that some findings are in. Others' text is only in its literals.
func ruleOf(d Draft, flagged []finding) string {
	var files []string
	for _, f := range flagged {
		if ext := path.Ext(f.Path); extension().MatchString(ext) {
			files = append(files, quote("**/*"+strings.ToLower(ext)))
		} else {
			files = append(files, quote("**"))
		}
	}
	return fmt.Sprintf(ruleFormat, d.Tasks, strings.Join(sorted(files), ", "), quote(d.Pattern), quote(d.Summary))
}

const instructionFormat = `{{/* Drafted by Sluice from a finding that reviewers have raised on %d tasks. Edit it as you see fit. */}}
{{define "checklist"}}
- Reviews of other tasks have often raised this, so see whether it holds here: {{printf "%%q" %s}}
{{- end}}
`

// instructionOf writes a draft as a template for the reviewers' prompt.
func instructionOf(d Draft) string { return fmt.Sprintf(instructionFormat, d.Tasks, quote(d.Summary)) }
