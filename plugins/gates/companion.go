package main

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk"
)

type companionConfig struct {
	Rules []companionRule `json:"rules" required:"true" description:"What must change together."`
}

type companionRule struct {
	If      sdk.Patterns     `json:"if" required:"true" description:"Patterns for the files that need a companion."`
	Ignore  sdk.Patterns     `json:"ignore" description:"Patterns for exceptions among them."`
	On      []sdk.FileStatus `json:"on" enum:"added,modified,deleted,renamed" description:"What must happen to such a file. Without it, anything."`
	Then    sdk.Patterns     `json:"then" description:"Patterns for the companions. One changed file is enough for the whole change."`
	Each    []string         `json:"each" description:"Paths of each file's own companion, made with {dir}, {name} and {stem}. One is enough."`
	Message string           `json:"message" description:"What to do, in place of the usual advice."`
}

// trigger is a name of a changed file that needs a companion.
type trigger struct {
	file sdk.File
	path string
}

func companion(in *sdk.Input, cfg companionConfig) (sdk.Result, error) {
	var findings []sdk.Finding
	for i, rule := range cfg.Rules {
		if err := rule.check(); err != nil {
			return sdk.Result{}, fmt.Errorf("with.rules[%d]: %w", i, err)
		}
		if len(rule.Then) > 0 {
			findings = append(findings, rule.judgeWhole(in.Change.Files)...)
		} else {
			findings = append(findings, rule.judgeEach(in.Change.Files)...)
		}
	}
	return sdk.FailIfAny(findings), nil
}

func (r companionRule) check() error {
	if len(r.If) == 0 || (len(r.Then) == 0) == (len(r.Each) == 0) {
		return errors.New(`give "if", and either "then" or "each"`)
	}
	for _, template := range r.Each {
		if strings.ContainsAny(companionPath(template, "a"), "{}*") {
			return fmt.Errorf("%q must be a path with no wildcard, and no placeholder but {dir}, {name} and {stem}", template)
		}
	}
	return nil
}

// triggers passes over companions, which often match If too.
func (r companionRule) triggers(files []sdk.File) (found []trigger) {
	needs, excepted := r.If.Set(), slices.Concat(r.Ignore, r.Then).Set()
	for _, file := range files {
		if len(r.On) > 0 && !slices.Contains(r.On, file.Status) {
			continue
		}
		for _, name := range file.Paths() {
			if needs.Match(name) && !excepted.Match(name) {
				found = append(found, trigger{file, name})
				break
			}
		}
	}
	return found
}

// answeredBy reports whether what happened to a companion is enough. Deleting
// or moving one answers only the same done to the file that needs it.
func (t trigger) answeredBy(companion sdk.File) bool {
	return edited(companion) || companion.Status == t.file.Status && companion.Status != sdk.Modified
}

func edited(file sdk.File) bool { return file.Status != sdk.Deleted && file.ID != file.OldID }

func (r companionRule) judgeWhole(files []sdk.File) []sdk.Finding {
	alone := r.triggers(files)
	companions, tried := r.Then.Set(), map[sdk.FileStatus]bool{}
	for _, file := range files {
		// Unedited companions of one status all answer the same triggers.
		if len(alone) > 0 && (edited(file) || !tried[file.Status]) && companions.Match(file.Path) {
			tried[file.Status] = true
			alone = slices.DeleteFunc(alone, func(t trigger) bool { return t.answeredBy(file) })
		}
	}
	if len(alone) == 0 {
		return nil
	}
	wanted := make([]string, len(r.Then))
	for i, pattern := range r.Then {
		wanted[i] = pattern.String()
	}
	finding := r.finding(alone[0], wanted)
	if len(alone) > 1 {
		finding.Message += fmt.Sprintf(" (also for %d more)", len(alone)-1)
	}
	return []sdk.Finding{finding}
}

func (r companionRule) judgeEach(files []sdk.File) (findings []sdk.Finding) {
	changed := make(map[string]sdk.File, len(files))
	for _, file := range files {
		changed[strings.ToLower(file.Path)] = file
	}
	for _, t := range r.triggers(files) {
		wanted, answered := make([]string, len(r.Each)), false
		for i, template := range r.Each {
			wanted[i] = companionPath(template, t.path)
			file, ok := changed[strings.ToLower(wanted[i])]
			answered = answered || ok && t.answeredBy(file)
		}
		if !answered {
			findings = append(findings, r.finding(t, wanted))
		}
	}
	return findings
}

func (r companionRule) finding(t trigger, wanted []string) sdk.Finding {
	return sdk.FileFindingf(t.path, "%s with no edit to %s; %s",
		action(t.file, t.path), anyOf(wanted), cmp.Or(r.Message, "update that in the same change")).Under("companion.missing")
}

// companionPath fills in a template for the file of that name.
func companionPath(template, name string) string {
	base := path.Base(name)
	fill := strings.NewReplacer("{dir}", path.Dir(name), "{name}", base, "{stem}", strings.TrimSuffix(base, path.Ext(base)))
	return path.Join(".", fill.Replace(template))
}
