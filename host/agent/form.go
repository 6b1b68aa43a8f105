package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// readEdit returns the tool use of a payload that plainly has one of the forms. Whatever is
// unusual about a payload is for its adapter to judge.
func readEdit(forms []abi.EditForm, payload []byte) (abi.ToolUse, bool) {
	var root any
	if len(forms) == 0 || json.Unmarshal(payload, &root) != nil {
		return abi.ToolUse{}, false
	}
	for _, form := range forms {
		if use, ok := (&formReader{root: root}).read(form); ok {
			return use, true
		}
	}
	return abi.ToolUse{}, false
}

// formReader reads the fields of one payload.
type formReader struct {
	root any
	// unusual is true once a field has held what its form does not provide for.
	unusual bool
}

func (r *formReader) read(form abi.EditForm) (use abi.ToolUse, ok bool) {
	present := func(field string) bool { return r.value(field) != nil }
	session := r.text(form.Session)
	if session == "" || !slices.Contains(form.Tools, r.text(form.Tool)) || slices.ContainsFunc(form.Unless, present) {
		return use, false
	}
	lineage := append(r.list(form.Ancestors), session)
	if subagent := r.text(form.Subagent); subagent != "" {
		lineage = append(lineage, subagent)
	}
	use = abi.ToolUse{Session: lineage[0], Subagents: lineage[1:], Dir: r.text(form.Dir)}
	for _, field := range form.Paths {
		use.Paths = append(use.Paths, r.text(field))
	}
	use.Paths = append(use.Paths, r.patched(r.text(form.Patch), form.Headers)...)
	use.Paths = slices.DeleteFunc(use.Paths, func(path string) bool { return path == "" })
	return use, len(use.Paths) > 0 && !r.unusual
}

// patched returns what follows the headers in a patch. An indented one may be a header or context.
func (r *formReader) patched(patch string, headers []string) (paths []string) {
	for line := range strings.Lines(patch) {
		for _, header := range headers {
			if path, found := strings.CutPrefix(strings.TrimSpace(line), header); found {
				paths = append(paths, strings.TrimSpace(path))
				r.unusual = r.unusual || !strings.HasPrefix(line, header)
			}
		}
	}
	return paths
}

// value returns what a field holds, or nil.
func (r *formReader) value(field string) any {
	if field == "" {
		return nil
	}
	value := r.root
	for key := range strings.SplitSeq(field, ".") {
		object, _ := value.(map[string]any) // anything else has no fields
		value = object[key]
	}
	return value
}

func (r *formReader) text(field string) string { return as[string](r, r.value(field)) }

func (r *formReader) list(field string) (texts []string) {
	for _, item := range as[[]any](r, r.value(field)) {
		texts = append(texts, as[string](r, item))
	}
	return texts
}

// as returns a value that should be a T, or absent.
func as[T any](r *formReader, value any) T {
	typed, ok := value.(T)
	r.unusual = r.unusual || !ok && value != nil
	return typed
}
