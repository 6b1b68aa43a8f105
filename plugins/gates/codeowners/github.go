package codeowners

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// githubReader returns what adds each line to the file.
func (f *File) githubReader() func(number int, line string) error {
	section := f.addSection()
	return func(number int, line string) error {
		text, rest, err := cutPattern(line)
		if err != nil {
			return err
		}
		pattern, err := githubPattern(text)
		if err != nil {
			return err
		}
		rest, _, _ = strings.Cut(rest, "#")
		owners := strings.Fields(rest)
		for _, owner := range owners {
			if !isOwner(owner, 2) {
				return fmt.Errorf("%.80q is not @user, @org/team or an email address", owner)
			}
		}
		f.add(&Rule{number, owners, section, pattern})
		return nil
	}
}

// githubPattern spells out what gitignore's syntax leaves implied.
func githubPattern(text string) (pattern, error) {
	switch {
	case strings.ContainsAny(strings.NewReplacer(`\\`, "", `\[`, "", `\]`, "").Replace(text), "[]"):
		return nil, errors.New("CODEOWNERS has no [ ] ranges")
	case strings.HasPrefix(text, "!"):
		return nil, errors.New("CODEOWNERS has no ! negation")
	case strings.HasPrefix(text, `\#`):
		return nil, errors.New("CODEOWNERS cannot escape a leading #")
	}
	text, folder := strings.CutSuffix(text, "/")
	p := pattern(strings.Split(strings.TrimPrefix(text, "/"), "/"))
	if !strings.Contains(text, "/") {
		p = slices.Insert(p, 0, anyDepth)
	}
	switch last := p[len(p)-1]; {
	case last == anyDepth && folder:
		return append(p, anyName, anyName), nil
	case last == anyDepth:
		return append(p, anyName), nil
	case folder:
		return append(p, anyDepth, anyName), nil
	case last == anyName:
		// Here GitHub departs from gitignore: "docs/*" stops at docs' own files.
		return p, nil
	}
	return append(p, anyDepth), nil
}
