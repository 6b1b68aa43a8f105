package main

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/sluice/sluice/plugins/gates/secret"
	"github.com/sluice/sluice/sdk"
)

type secretsConfig struct {
	Ignore sdk.Patterns `json:"ignore" description:"Patterns for files that are not scanned, such as test fixtures."`
}

func secrets(in *sdk.Input, cfg secretsConfig) (sdk.Result, error) {
	files := in.Change.Files
	if ignored := func(file sdk.File) bool { return cfg.Ignore.Match(file.Path) }; slices.ContainsFunc(files, ignored) {
		files = slices.DeleteFunc(slices.Clone(files), ignored)
	}
	var findings []sdk.Finding
	// Nothing has scanned what a file held under an ignored name.
	exposed := func(file sdk.File) bool { return file.OldPath != "" && cfg.Ignore.Match(file.OldPath) }
	for patch := range in.Patches(files) {
		if !exposed(patch.File) {
			findings = append(findings, keysIn(patch.Lines())...)
		}
	}
	for _, file := range files {
		if exposed(file) && file.Mode != sdk.ModeSubmodule {
			file.Status = sdk.Added
		} else if !file.Binary || file.Status == sdk.Deleted || file.ID != "" && file.ID == file.OldID {
			continue
		}
		found, err := keysInWhole(in, file)
		if refusal, ok := errors.AsType[*sdk.HostError](err); ok && refusal.Code == sdk.CodeTooLarge {
			found = []sdk.Finding{sdk.FileFindingf(file.Path, `is too large to scan for keys; if it can hold none, list it under "ignore"`)}
		} else if err != nil {
			return sdk.Result{}, err
		}
		findings = append(findings, found...)
	}
	for _, commit := range in.Change.Commits {
		if kind := secret.Find(commit.Message); kind != "" {
			findings = append(findings, sdk.Findingf("%s in the message of commit %.12s; reword the commit, and revoke the key", kind, commit.ID))
		}
	}
	return sdk.FailIfAny(findings), nil
}

func keysIn(lines iter.Seq[sdk.Line]) (findings []sdk.Finding) {
	for line, kind := range secret.Scan(lines) {
		findings = append(findings, line.Findingf("%s added; remove it, revoke it, and load its successor at run time", kind))
	}
	return findings
}

// keysInWhole reads a file in place of its patch, so that a NUL byte hides nothing.
func keysInWhole(in *sdk.Input, file sdk.File) ([]sdk.Finding, error) {
	after, err := in.ReadFile(sdk.Head, file.Path)
	if err != nil {
		return nil, err
	}
	// Keys are ASCII, and ASCII in UTF-16 or UTF-32 is itself with NULs between.
	narrow := func(text string) string { return strings.ReplaceAll(text, "\x00", "") }
	scan := func(before string) []sdk.Finding {
		if found := keysIn(linesSince(file.Path, before, after)); found != nil {
			return found
		}
		return keysIn(linesSince(file.Path, narrow(before), narrow(after)))
	}
	found := scan("")
	if found == nil || file.Status == sdk.Added {
		return found, nil
	}
	before, err := in.ReadFile(sdk.Base, cmp.Or(file.OldPath, file.Path))
	return scan(before), err
}

// linesSince yields the lines of after, as added unless before has them too.
func linesSince(path, before, after string) iter.Seq[sdk.Line] {
	return func(yield func(sdk.Line) bool) {
		old := make(map[string]bool)
		for text := range strings.SplitSeq(before, "\n") {
			old[text] = true
		}
		line := sdk.Line{Path: path}
		for text := range strings.SplitSeq(after, "\n") {
			line.Kind, line.Number, line.Text = sdk.LineAdded, line.Number+1, strings.TrimSuffix(text, "\r")
			if old[text] {
				line.Kind = sdk.LineUnchanged
			}
			if !yield(line) {
				return
			}
		}
	}
}
