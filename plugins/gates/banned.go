package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type bannedConfig struct {
	Rules  []ban        `json:"rules" required:"true" description:"What no added line may hold."`
	Ignore sdk.Patterns `json:"ignore" description:"Patterns for files that no rule judges."`
	Excuse string       `json:"excuse" description:"Text, such as a comment, that excuses the line that holds it."`
}

type ban struct {
	Text    string         `json:"text" description:"Banned text, in exactly this letter case."`
	Regexp  *regexp.Regexp `json:"regexp" description:"A banned regular expression, in place of text."`
	Paths   sdk.Patterns   `json:"paths" description:"Patterns for the files that this rule judges. Without it, all."`
	Ignore  sdk.Patterns   `json:"ignore" description:"Patterns for exceptions among them."`
	Message string         `json:"message" description:"What to do instead."`

	clues clues
	// judges is Paths and both lists of exceptions in one.
	judges func(path string) bool
}

func banned(in *sdk.Input, cfg bannedConfig) (sdk.Result, error) {
	ignored := cfg.Ignore.Set().Match
	for i := range cfg.Rules {
		if err := cfg.Rules[i].prepare(ignored); err != nil {
			return sdk.Result{}, fmt.Errorf("with.rules[%d]: %w", i, err)
		}
	}
	var patched []sdk.File
	var moved []sdk.FileVersion
	newRules := map[string][]*ban{} // by the new name of a moved file
	for _, file := range in.Change.Files {
		version, exists := sdk.VersionOf(file, sdk.Head)
		if !exists || file.Binary {
			continue
		}
		added, whole := cfg.rulesFor(file)
		if added != nil && file.Additions > 0 {
			patched = append(patched, file)
		}
		if whole != nil {
			moved, newRules[file.Path] = append(moved, version), whole
		}
	}
	var findings []sdk.Finding
	for patch := range in.Patches(patched) {
		if rules, _ := cfg.rulesFor(patch.File); patch.MayHold(telltales(rules)...) {
			findings = append(findings, cfg.judge(patch.Lines(), rules)...)
		}
	}
	for version, lines := range in.Scan(moved, sdk.AsText) {
		findings = append(findings, cfg.judge(lines, newRules[version.Path])...)
	}
	return sdk.FailIfAny(findings), nil
}

func (cfg bannedConfig) judge(lines iter.Seq[sdk.Line], rules []*ban) (findings []sdk.Finding) {
	for line := range lines {
		if line.Kind != sdk.LineAdded {
			continue
		}
		narrow, hadNULs := line.WithoutNULs()
		for _, rule := range rules {
			if (rule.matches(line.Text) || hadNULs && rule.matches(narrow.Text)) && (cfg.Excuse == "" || !strings.Contains(narrow.Text, cfg.Excuse)) {
				findings = append(findings, rule.finding(line))
			}
		}
	}
	return findings
}

// telltales returns texts of which each line that breaks a rule holds one. Every line holds "".
func telltales(rules []*ban) (texts []string) {
	for _, rule := range rules {
		if rule.clues == nil {
			texts = append(texts, rule.Text)
		}
		for _, clue := range rule.clues {
			if clue.folded {
				return []string{""}
			}
			texts = append(texts, clue.text)
		}
	}
	return texts
}

// rulesFor returns the rules that judge a file's added lines, and those that judge all of
// it because it was moved to where they apply.
func (cfg bannedConfig) rulesFor(file sdk.File) (added, whole []*ban) {
	for i := range cfg.Rules {
		switch rule := &cfg.Rules[i]; {
		case !rule.judges(file.Path):
		case file.OldPath != "" && !rule.judges(file.OldPath):
			whole = append(whole, rule)
		default:
			added = append(added, rule)
		}
	}
	return added, whole
}

func (b *ban) prepare(ignored func(string) bool) error {
	paths, exceptions := b.Paths.Set(), b.Ignore.Set()
	b.judges = func(path string) bool {
		// The policy has to spell out what it bans.
		return path != ".sluice/policy.jsonc" && !ignored(path) && (len(b.Paths) == 0 || paths.Match(path)) && !exceptions.Match(path)
	}
	if (b.Text == "") == (b.Regexp == nil || b.Regexp.String() == "") {
		return errors.New(`give either "text" or "regexp"`)
	}
	if b.Text != "" {
		b.Regexp = nil
		return nil
	}
	tree, err := syntax.Parse(b.Regexp.String(), syntax.Perl)
	if err == nil {
		b.clues = cluesOf(tree)
	}
	return err
}

func (b *ban) matches(line string) bool {
	if b.Regexp == nil {
		return strings.Contains(line, b.Text)
	}
	return b.clues.admit(line) && b.Regexp.MatchString(line)
}

// finding quotes the rule and not the line, which may hold a secret.
func (b *ban) finding(line sdk.Line) sdk.Finding {
	advice := cmp.Or(b.Message, "remove it")
	if b.Regexp == nil {
		return line.Findingf("adds the banned %q; %s", b.Text, advice).Under("banned.text")
	}
	return line.Findingf("adds a match of the banned %#q; %s", b.Regexp, advice).Under("banned.regexp")
}
