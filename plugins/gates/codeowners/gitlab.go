package codeowners

import (
	"errors"
	"slices"
	"strconv"
	"strings"
)

// groupDepth is a group and the subgroups that GitLab allows beneath it.
const groupDepth = 21

// IsRole reports whether an owner is a role of GitLab's, such as "@@maintainer".
func IsRole(owner string) bool {
	return slices.Contains([]string{"@@developer", "@@maintainer", "@@owner"}, strings.TrimSuffix(strings.ToLower(owner), "s"))
}

// gitlabReader returns what adds each line to the file.
func (f *File) gitlabReader() func(number int, line string) error {
	section, named := f.addSection(), map[string]*Section{}
	var defaults []string
	return func(number int, line string) error {
		if h, ok := parseHeading(line); ok {
			if named[h.name] == nil {
				named[h.name] = f.addSection()
				named[h.name].Optional = true
			}
			// Headings of one name are one section, which asks the most that any does.
			section, defaults = named[h.name], h.owners
			section.Optional, section.Approvals = section.Optional && h.optional, max(section.Approvals, h.approvals)
			return nil
		}
		if strings.HasPrefix(strings.TrimPrefix(line, "^"), "[") {
			return errors.New("a section's heading is like [Name], ^[Name] or [Name][2] @owner")
		}
		text, rest, err := cutPattern(line)
		if err != nil {
			return err
		}
		text, excluded := strings.CutPrefix(text, "!")
		rule := &Rule{number, gitlabOwners(rest), section, gitlabPattern(text)}
		if excluded {
			section.exclusions.add(rule)
			return nil
		}
		if rule.Owners == nil {
			rule.Owners = defaults
		}
		f.add(rule)
		return nil
	}
}

// heading is the line that opens a section: ^[Name][2] @owner.
type heading struct {
	name      string // in lower case
	optional  bool
	approvals int
	owners    []string
}

func parseHeading(line string) (h heading, ok bool) {
	line, h.optional = strings.CutPrefix(line, "^")
	line, opened := strings.CutPrefix(line, "[")
	name, rest, closed := strings.Cut(line, "]")
	if count, after, found := strings.Cut(rest, "]"); found && strings.HasPrefix(strings.TrimSpace(count), "[") {
		h.approvals, _ = strconv.Atoi(strings.Trim(count, "[ \t")) // anything but a number asks for one
		rest = after
	}
	h.name = strings.ToLower(strings.TrimSpace(name))
	// "[Dd]ocs/" is a pattern with a range.
	if !opened || !closed || h.name == "" || rest != "" && !strings.ContainsRune(" \t@#]", rune(rest[0])) {
		return h, false
	}
	h.owners = gitlabOwners(rest)
	return h, true
}

// gitlabOwners passes over malformed owners. A # starts no comment here.
func gitlabOwners(text string) (owners []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t,;#()", r) }) {
		if IsRole(word) || isOwner(word, groupDepth) {
			owners = append(owners, word)
		}
	}
	return owners
}

// gitlabPattern spells out a glob that floats unless it starts with a slash, and
// that reaches into a folder only if it ends with one.
func gitlabPattern(text string) pattern {
	text, anchored := strings.CutPrefix(strings.ReplaceAll(text, "[!", "[^"), "/")
	p := pattern(strings.Split(text, "/"))
	if !anchored {
		p = slices.Insert(p, 0, anyDepth)
	}
	switch last := len(p) - 1; p[last] {
	case "":
		p = append(p[:last], anyDepth, anyName)
	case anyDepth: // only "**/" crosses folders
		p[last] = anyName
	}
	return p
}
