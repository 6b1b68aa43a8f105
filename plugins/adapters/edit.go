package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sluice/sluice/sdk"
	"github.com/sluice/sluice/sdk/abi"
)

var errNoTool = errors.New("the payload names no tool")

// texts returns the strings, if not empty, that are under the keys.
func texts(arguments sdk.Object, keys ...string) (texts []string) {
	for _, key := range keys {
		if text := arguments.Text(key); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// ofFiles completes a form for tools that name their files in some fields.
func ofFiles(form abi.EditForm, tools []string, fields ...string) abi.EditForm {
	form.Tools, form.Paths = tools, fields
	return form
}

// ofPatch completes a form for tools that have in a field what [patched] reads.
func ofPatch(form abi.EditForm, tools []string, field string) abi.EditForm {
	form.Tools, form.Patch = tools, field
	form.Headers = []string{"*** Add File:", "*** Delete File:", "*** Update File:", "*** Move to:"}
	return form
}

// patched returns the files that a patch touches, in the format that Codex and
// OpenCode share.
func patched(patch string) (paths []string) {
	updating := false
	for line := range strings.Lines(patch) {
		// A header may be indented, except in an update, where that is context.
		if !updating {
			line = strings.TrimSpace(line)
		}
		header, isHeader := strings.CutPrefix(line, "*** ")
		if !isHeader {
			continue
		}
		switch verb, path, _ := strings.Cut(header, ":"); verb {
		case "Add File", "Delete File", "Update File", "Move to":
			updating = verb == "Update File" || verb == "Move to"
			if path = strings.TrimSpace(path); path != "" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// requirePaths keeps an edit in a form that is new to the adapter from passing
// as one that touches nothing.
func requirePaths(tool string, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("this call of %s names no file", tool)
	}
	return nil
}
