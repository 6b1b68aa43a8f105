package main

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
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
}

func banned(in *sdk.Input, cfg bannedConfig) (sdk.Result, error) {
	for i := range cfg.Rules {
		if err := cfg.Rules[i].prepare(); err != nil {
			return sdk.Result{}, fmt.Errorf("with.rules[%d]: %w", i, err)
		}
	}
	files := in.Change.Files
	if unjudged := func(file sdk.File) bool { return file.Additions == 0 || cfg.rulesFor(file.Path) == nil }; slices.ContainsFunc(files, unjudged) {
		files = slices.DeleteFunc(slices.Clone(files), unjudged)
	}
	var findings []sdk.Finding
	for patch := range in.Patches(files) {
		rules := cfg.rulesFor(patch.File.Path)
		for line := range patch.Lines() {
			if line.Kind != sdk.LineAdded {
				continue
			}
			for _, rule := range rules {
				if rule.matches(line.Text) && (cfg.Excuse == "" || !strings.Contains(line.Text, cfg.Excuse)) {
					findings = append(findings, rule.finding(line))
				}
			}
		}
	}
	return sdk.FailIfAny(findings), nil
}

// rulesFor passes over the policy, which has to spell out what it bans.
func (cfg bannedConfig) rulesFor(path string) (rules []*ban) {
	if path == ".sluice/policy.jsonc" || cfg.Ignore.Match(path) {
		return nil
	}
	for i := range cfg.Rules {
		if rule := &cfg.Rules[i]; (len(rule.Paths) == 0 || rule.Paths.Match(path)) && !rule.Ignore.Match(path) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (b *ban) prepare() error {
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
		return line.Findingf("adds the banned %q; %s", b.Text, advice)
	}
	return line.Findingf("adds a match of the banned %#q; %s", b.Regexp, advice)
}
