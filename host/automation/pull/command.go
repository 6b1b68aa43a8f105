package pull

import (
	"strings"

	"github.com/sluice/sluice/host/sys/git"
	"github.com/sluice/sluice/host/sys/lazy"
)

// The verbs that may follow "/sluice".
const (
	overrideVerb = "override"
	acceptVerb   = "accept"
	reviseVerb   = "revise"
)

// maxCommands bounds those that are read from one text.
const maxCommands = 200

// command is a line of a comment or a review that speaks to Sluice.
type command struct {
	verb, arguments string
	// shown is true if it is set as code, as when someone only explains the command.
	shown bool
}

var (
	commandLine = lazy.Regexp("(?i)^(`*)/sluice\\s+([^\\s`]+)(.*)$")
	fenceLine   = lazy.Regexp("^(`{3,})[^`]*$|^(~{3,})")
	hiddenText  = lazy.Regexp(`(?s)<!--.*?(-->|\z)`)
	shortID     = lazy.Regexp(`^[0-9a-f]{7,63}$`)
)

// commandsIn returns those of a Markdown text. What a reader cannot see is left out, since it
// may have come along unnoticed with text that was pasted.
func commandsIn(text string) (commands []command) {
	var fence string
	for line := range strings.Lines(hiddenText().ReplaceAllString(text, "")) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if marks := fenceLine().FindStringSubmatch(line); marks != nil {
			if fence == "" {
				fence = marks[1] + marks[2]
			} else if strings.HasPrefix(line, fence) && strings.Trim(line, fence) == "" {
				fence = ""
			}
		} else if parts := commandLine().FindStringSubmatch(line); parts != nil && len(commands) < maxCommands {
			commands = append(commands, command{strings.ToLower(parts[2]), strings.TrimSpace(parts[3]), fence != "" || parts[1] != ""})
		}
	}
	return commands
}

// cutGate returns the longest of the gates' names that starts some arguments, or else their first word, and the rest.
func cutGate(arguments string, gates []string) (gate, rest string) {
	words := strings.Fields(arguments)
	if len(words) == 0 {
		return "", ""
	}
	name := func(length int) string { return strings.Trim(strings.Join(words[:length], " "), "`\"':,") }
	gate, taken := name(1), 1
	for _, known := range gates {
		if length := len(strings.Fields(known)); length >= taken && length <= len(words) && strings.EqualFold(name(length), known) {
			gate, taken = known, length
		}
	}
	return gate, strings.Join(words[taken:], " ")
}

// cutCommit returns the id, in full or not, that starts a text, if one does, and the rest.
func cutCommit(text string) (id, rest string) {
	word, rest, _ := strings.Cut(text, " ")
	id = strings.ToLower(strings.Trim(word, "`:,"))
	// A date or a ticket's number has no letter, and a word no digit.
	if git.IsID(id) || shortID().MatchString(id) && strings.ContainsAny(id, "abcdef") && strings.ContainsAny(id, "0123456789") {
		return id, rest
	}
	return "", text
}
