// Package codeowners reads a CODEOWNERS file by GitHub's rules. It is not a
// public API; only sdk/... is.
package codeowners

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SizeLimit is the size from which GitHub ignores the file.
const SizeLimit = 3 << 20

// Locations returns where the file may be. The first that exists counts.
func Locations() []string { return []string{".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"} }

// Rule is one line of the file.
type Rule struct {
	Line int
	// Owners are "@user", "@org/team" or an email address. A rule with none
	// leaves its paths unowned.
	Owners []string

	pattern pattern
}

// Fault is a line that was skipped for its syntax, as GitHub skips it.
type Fault struct {
	Line int
	Err  error
}

// File is a parsed CODEOWNERS file.
type File struct {
	Rules  []*Rule
	Faults []Fault

	// byName files each rule under one name that a path must hold to match it,
	// or under "", so that a path meets few of a large file's rules.
	byName map[string][]*Rule
}

// Parse reads a file.
func Parse(text string) *File {
	f := &File{byName: map[string][]*Rule{}}
	number := 0
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		rule, err := parseRule(line)
		if err != nil {
			f.Faults = append(f.Faults, Fault{number, err})
			continue
		}
		rule.Line = number
		f.add(rule)
	}
	return f
}

func (f *File) add(rule *Rule) {
	rarest := ""
	for _, segment := range rule.pattern {
		if isLiteral(segment) && (rarest == "" || len(f.byName[segment]) <= len(f.byName[rarest])) {
			rarest = segment
		}
	}
	f.byName[rarest] = append(f.byName[rarest], rule)
	f.Rules = append(f.Rules, rule)
}

// Match returns the last rule that matches the path, or nil.
func (f *File) Match(path string) (last *Rule) {
	names := strings.Split(path, "/")
	for _, name := range append([]string{""}, names...) {
		for _, rule := range slices.Backward(f.byName[name]) {
			if last != nil && rule.Line <= last.Line {
				break
			}
			if rule.pattern.match(names) {
				last = rule
			}
		}
	}
	return last
}

func parseRule(line string) (*Rule, error) {
	end := 0
	for ; end < len(line) && line[end] != ' ' && line[end] != '\t'; end++ {
		switch line[end] {
		case '\\':
			end++
		case '[', ']':
			return nil, errors.New("CODEOWNERS has no [ ] ranges")
		}
	}
	if end > len(line) {
		return nil, errors.New("the pattern ends in a backslash")
	}
	pattern, err := parsePattern(line[:end])
	if err != nil {
		return nil, err
	}
	rest, _, _ := strings.Cut(line[end:], "#")
	owners := strings.Fields(rest)
	for _, owner := range owners {
		if !isOwner(owner) {
			return nil, fmt.Errorf("%.80q is not @user, @org/team or an email address", owner)
		}
	}
	return &Rule{Owners: owners, pattern: pattern}, nil
}

func isOwner(text string) bool {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	isName := func(s string) bool { return s != "" && strings.Trim(s, nameBytes) == "" }
	mailbox, name, _ := strings.Cut(text, "@")
	if org, team, ok := strings.Cut(name, "/"); ok {
		return mailbox == "" && isName(org) && isName(team)
	}
	return isName(name) && (mailbox == "" || strings.Contains(name, "."))
}
