package script

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Prepend returns a line in which each value that it gives a search path starts with a folder.
func Prepend(line, variable, folder string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil || runtime.GOOS == "windows" {
		return line
	}
	var edits []edit
	syntax.Walk(file, func(node syntax.Node) bool {
		text := quote(folder + string(filepath.ListSeparator))
		switch n := node.(type) {
		case *syntax.Assign:
			if n.Name != nil && n.Name.Value == variable && n.Value != nil && !n.Append {
				edits = append(edits, edit{int(n.Value.Pos().Offset()), int(n.Value.Pos().Offset()), text})
			}
		case *syntax.CallExpr:
			for _, arg := range n.Args {
				if first, ok := arg.Parts[0].(*syntax.Lit); ok && n.Args[0].Lit() == "env" && strings.HasPrefix(first.Value, variable+"=") {
					at := int(arg.Pos().Offset()) + len(variable+"=")
					edits = append(edits, edit{at, at, text})
				}
			}
		}
		return true
	})
	return splice(line, edits)
}

// Relocate returns a line that runs some of its scripts from beneath root. It reports
// false if one has no word of its own in the line.
func Relocate(line, root string, scripts []Script) (string, bool) {
	var edits []edit
	for _, script := range scripts {
		if script.End == 0 || strings.ContainsAny(script.Path, "*?[") {
			return line, false
		}
		edits = append(edits, edit{script.Start, script.End, quote(filepath.Join(root, script.Path))})
	}
	return splice(line, edits), true
}

// edit puts text in place of some bytes.
type edit struct {
	start, end int
	text       string
}

func splice(line string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return b.start - a.start })
	for _, e := range slices.CompactFunc(edits, func(a, b edit) bool { return a.start == b.start }) {
		line = line[:e.start] + e.text + line[e.end:]
	}
	return line
}

func quote(text string) string {
	if runtime.GOOS == "windows" {
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
