package frozen

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	word    = regexp.MustCompile(`-{0,2}\w[\w-]*`)
	code    = regexp.MustCompile("(?s)```.*?```|`[^`]+`")
	heading = regexp.MustCompile(`^#+ `)
	item    = regexp.MustCompile(`^([-*|]|\d+\.) `)
	upgrade = regexp.MustCompile(`(?i)\bupgrad(e|ing)\b`)
)

func words(text string) []string { return word.FindAllString(text, -1) }

// vocabulary is the set of words that a page sets as code.
type vocabulary map[string]bool

func (v vocabulary) add(source ...string) {
	for _, w := range words(strings.Join(source, " ")) {
		v[w] = true
	}
}

func (v vocabulary) shows(name string) bool {
	names := words(name)
	return len(names) > 0 && !slices.ContainsFunc(names, func(w string) bool { return !v[w] })
}

// userDocs reads the manual, its schemas and the examples.
func userDocs(root string) (pages []vocabulary, err error) {
	tree := os.DirFS(root)
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md", "docs/*.json", "examples/*/*.go", "examples/*/*/*.go"} {
		names, err := fs.Glob(tree, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if base := path.Base(name); base == "architecture.md" || base == "rationale.md" { // for Sluice's developers
				continue
			}
			text, err := fs.ReadFile(tree, name)
			if err != nil {
				return nil, err
			}
			page, source := vocabulary{}, []string{string(text)}
			if path.Ext(name) == ".md" {
				source = code.FindAllString(string(text), -1)
			}
			page.add(source...)
			pages = append(pages, page)
		}
	}
	return pages, nil
}

// upgradeSteps reads the changelog's first release. A step is a paragraph, an item or
// a row that speaks of an upgrade, or is under a heading that does.
func upgradeSteps(changelog string) vocabulary {
	steps, title, block, releases := vocabulary{}, "", "", 0
	for line := range strings.Lines(changelog + "\n\n") {
		if strings.TrimSpace(line) == "" || heading.MatchString(line) || item.MatchString(line) {
			if upgrade.MatchString(title + block) {
				steps.add(code.FindAllString(block, -1)...)
			}
			block = ""
		}
		if strings.HasPrefix(line, "## ") {
			if releases++; releases > 1 {
				break
			}
		}
		if heading.MatchString(line) {
			title = line
		} else {
			block += line
		}
	}
	return steps
}
