package policy

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sluice/sluice/host/sys/jsonc"
)

// The limits of triggers. RE2 takes time in proportion to the steps of a pattern and the length of a text.
const (
	maxTriggers, maxMatchBytes, maxMatchSteps, maxCommandBytes = 20, 200, 1000, 2000
	maxMatchedBytes                                            = 4000
	maxTriggerCooldown                                         = 7 * 24 * time.Hour
)

// Verb is the first word of a command in chat.
type Verb string

// The verbs.
const (
	VerbStatus Verb = "status"
	VerbPause  Verb = "pause"
	VerbResume Verb = "resume"
	VerbTell   Verb = "tell"
	VerbStart  Verb = "start"
	VerbAnswer Verb = "answer"
	VerbPardon Verb = "pardon"
	VerbHelp   Verb = "help"
)

// Verbs returns the words that a command may begin with.
func Verbs() []string {
	return []string{string(VerbStatus), string(VerbPause), string(VerbResume), string(VerbTell), string(VerbStart), string(VerbAnswer), string(VerbPardon), string(VerbHelp)}
}

// ChatCommand is what an operator asks for in chat.
type ChatCommand struct {
	Verb Verb `json:"verb"`
	// Words has the run for tell, if that is its first word, and the decision and the option for answer.
	Words [2]string `json:"words"`
	Text  string    `json:"text"`
}

// ParseChatCommand splits the words after "/sluice". Its verb may be an unknown one.
func ParseChatCommand(text string) (c ChatCommand) {
	verb, rest := cutWord(text)
	c.Verb = cmp.Or(Verb(strings.ToLower(verb)), VerbHelp)
	for i := range map[Verb]int{VerbTell: 1, VerbAnswer: 2}[c.Verb] {
		c.Words[i], rest = cutWord(rest)
	}
	c.Text = rest
	return c
}

func cutWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}

// Trigger makes a command of an operator's ordinary message.
type Trigger struct {
	Match    string   `json:"match" jsonschema:"An RE2 pattern, which may match anywhere in the message."`
	Command  string   `json:"command" jsonschema:"The command, such as start Fix ${1}. ${1} or ${name} stands for a group, and $$ for a dollar."`
	Cooldown Duration `json:"cooldown" jsonschema:"How long it rests after it has matched. By default 1m."`

	pattern *regexp.Regexp
}

// Apply returns the command that a message stands for, if it matches. The command is split before
// its groups are filled in, so what they have captured stays in its place.
func (t Trigger) Apply(message string) (_ ChatCommand, matches bool) {
	if len(message) > maxMatchedBytes {
		return ChatCommand{}, false
	}
	groups := t.pattern.FindStringSubmatchIndex(message)
	if groups == nil {
		return ChatCommand{}, false
	}
	c := ParseChatCommand(t.Command)
	for _, part := range []*string{&c.Words[0], &c.Words[1], &c.Text} {
		*part = strings.TrimSpace(string(t.pattern.ExpandString(nil, *part, message, groups)))
	}
	return c, true
}

func (c *Chat) checkTriggers(list jsonc.Node) error {
	if len(c.Triggers) > maxTriggers {
		return list.Errorf("there are %d, and the limit is %d", len(c.Triggers), maxTriggers)
	} else if len(c.Triggers) > 0 && len(c.Operators) == 0 {
		return list.Errorf("no message could match, since only those of operators do").WithHint(`Add "operators", as in { "ACCOUNT_ID": "ann" }.`)
	}
	for i, n := range list.Elements() {
		if err := c.Triggers[i].check(n); err != nil {
			return err
		}
	}
	return nil
}

func (t *Trigger) check(n jsonc.Node) error {
	match := n.Get("match")
	if len(t.Match) > maxMatchBytes {
		return match.Errorf("the pattern has %d bytes, and the limit is %d", len(t.Match), maxMatchBytes)
	}
	if err := cmp.Or(n.Require("match", "command"), checkRegexp(match, t.Match), checkTime(n.Get("cooldown"), t.Cooldown, maxTriggerCooldown)); err != nil {
		return err
	}
	t.Cooldown.Duration = cmp.Or(t.Cooldown.Duration, time.Minute)
	parsed, _ := syntax.Parse(t.Match, syntax.Perl) // as checkRegexp has
	if program, err := syntax.Compile(parsed.Simplify()); err != nil || len(program.Inst) > maxMatchSteps {
		return match.Errorf("the pattern has more than %d steps", maxMatchSteps).WithHint("Write + or * in place of a large count in braces.")
	}
	if t.pattern = regexp.MustCompile(t.Match); t.pattern.MatchString("") {
		return match.Errorf("the pattern matches even an empty message").WithHint(`Have it ask for some words, as in "(?i)^hold everything$".`)
	}
	return t.checkCommand(n.Get("command"))
}

func (t *Trigger) checkCommand(n jsonc.Node) error {
	if len(t.Command) > maxCommandBytes {
		return n.Errorf("the command has %d bytes, and the limit is %d", len(t.Command), maxCommandBytes)
	}
	if verb, _ := cutWord(t.Command); !slices.Contains(Verbs(), strings.ToLower(verb)) {
		return n.Unknown("command", verb, Verbs())
	}
	for _, found := range regexp.MustCompile(`\$(?:\$|\{([\pL\pN_]+)\}|([\pL\pN_]+))`).FindAllStringSubmatch(t.Command, -1) {
		name := found[1] + found[2]
		if i, err := strconv.Atoi(name); name != "" && t.pattern.SubexpIndex(name) < 0 && (err != nil || i > t.pattern.NumSubexp()) {
			return n.Errorf("the pattern has no group %q", name).WithHint("Write ${1} for its first group, and $$ for a dollar.")
		}
	}
	return nil
}
