// Package codeowners reads a CODEOWNERS file by GitHub's rules or GitLab's. It is
// not a public API; only sdk/... is.
package codeowners

import (
	"errors"
	"iter"
	"slices"
	"strings"
)

// SizeLimit is the size from which GitHub ignores the file.
const SizeLimit = 3 << 20

// Syntax names the forge by whose rules a file is read. The zero Syntax is not known.
type Syntax string

// The syntaxes.
const (
	GitHub Syntax = "github"
	GitLab Syntax = "gitlab"
)

const githubPath, gitlabPath = ".github/CODEOWNERS", ".gitlab/CODEOWNERS"

// Locations returns where the file may be. The first that exists counts.
func (s Syntax) Locations() []string {
	return slices.DeleteFunc([]string{githubPath, "CODEOWNERS", "docs/CODEOWNERS", gitlabPath}, func(path string) bool {
		return s == GitHub && path == gitlabPath || s == GitLab && path == githubPath
	})
}

// Detect returns GitLab for a file in its folder, or with a section or a role.
// An exclusion is no sign: taken wrongly for one, a line would waive a review.
func Detect(path, text string) Syntax {
	if path == gitlabPath {
		return GitLab
	}
	for _, line := range lines(text) {
		if _, ok := parseHeading(line); ok || slices.ContainsFunc(strings.Fields(line), IsRole) {
			return GitLab
		}
	}
	return GitHub
}

// Rule is one line of the file.
type Rule struct {
	Line int
	// Owners are "@user", "@org/team", "@@role" or an email address. A rule with
	// none leaves its paths unowned.
	Owners  []string
	Section *Section

	pattern pattern
}

// Section is rules that are matched apart from all others. GitHub's files have one.
type Section struct {
	Optional bool
	// Approvals is how many its heading asks for, or zero.
	Approvals int

	rules, exclusions index
}

// Fault is a line that was skipped for its syntax, as the forge skips it.
type Fault struct {
	Line int
	Err  error
}

// File is a parsed CODEOWNERS file.
type File struct {
	Rules  []*Rule
	Faults []Fault

	sections []*Section
}

// Parse reads a file.
func Parse(text string, syntax Syntax) *File {
	f := &File{}
	read := f.githubReader
	if syntax == GitLab {
		read = f.gitlabReader
	}
	readLine := read()
	for number, line := range lines(text) {
		if err := readLine(number, line); err != nil {
			f.Faults = append(f.Faults, Fault{number, err})
		}
	}
	return f
}

// lines yields, with its number, each line that is neither blank nor a comment.
func lines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(number, line) {
				return
			}
		}
	}
}

func (f *File) addSection() *Section {
	section := &Section{rules: index{}, exclusions: index{}}
	f.sections = append(f.sections, section)
	return section
}

func (f *File) add(rule *Rule) {
	rule.Section.rules.add(rule)
	f.Rules = append(f.Rules, rule)
}

// Match returns the last rule of each section that matches the path, unless it
// has no owners or the section excludes the path.
func (f *File) Match(path string) (rules []*Rule) {
	names := strings.Split(path, "/")
	for _, section := range f.sections {
		if rule := section.rules.last(names); rule != nil && len(rule.Owners) > 0 && section.exclusions.last(names) == nil {
			rules = append(rules, rule)
		}
	}
	return rules
}

// index files each rule under one name that a path must hold to match it, or
// under "", so that a path meets few of a large file's rules.
type index map[string][]*Rule

func (x index) add(rule *Rule) {
	rarest := ""
	for _, segment := range rule.pattern {
		if isLiteral(segment) && (rarest == "" || len(x[segment]) <= len(x[rarest])) {
			rarest = segment
		}
	}
	x[rarest] = append(x[rarest], rule)
}

func (x index) last(names []string) (last *Rule) {
	for _, name := range append([]string{""}, names...) {
		for _, rule := range slices.Backward(x[name]) {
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

// cutPattern splits a line at the first blank that no backslash escapes.
func cutPattern(line string) (pattern, rest string, err error) {
	end := 0
	for ; end < len(line) && line[end] != ' ' && line[end] != '\t'; end++ {
		if line[end] == '\\' {
			end++
		}
	}
	if end > len(line) {
		return "", "", errors.New("the pattern ends in a backslash")
	}
	return line[:end], line[end:], nil
}

// isOwner is true of an email address, and of an @ and up to depth names joined by slashes.
func isOwner(text string, depth int) bool {
	const nameBytes = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	mailbox, rest, _ := strings.Cut(text, "@")
	names := strings.Split(rest, "/")
	if slices.ContainsFunc(names, func(name string) bool { return name == "" || strings.Trim(name, nameBytes) != "" }) {
		return false
	}
	if mailbox != "" {
		return len(names) == 1 && strings.Contains(rest, ".")
	}
	return len(names) <= depth
}
