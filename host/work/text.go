package work

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sluice/sluice/host/policy/person"
	"github.com/sluice/sluice/host/sys/fault"
	"github.com/sluice/sluice/sdk/abi"
)

// The limits of what people write. docs/reference/limits.md lists them.
const (
	maxNameBytes  = 200
	maxTitleBytes = 2000
	maxTextBytes  = 256 << 10
	maxListLength = 10_000
)

// checkID accepts only ids that need no quoting in a shell or a list, and that a URL can hold.
func checkID(what, id string) error {
	if strings.Trim(id, ".") == "" || len(id) > maxNameBytes || abi.IDFrom(id) != id {
		return fault.Invalid.New("%.220q is not a valid %s id", id, what).
			WithHint("Use up to %d letters, digits and any of . _ - : / + @, but not dots alone, and do not start with -.", maxNameBytes)
	}
	return nil
}

// CheckText refuses free text that is too long, or is not text.
func CheckText(what, text string) error { return checkText(what, text, maxTextBytes) }

func checkText(what, text string, maxBytes int) error {
	switch {
	case len(text) > maxBytes:
		return fault.TooLarge.New("the %s has %d bytes, and the limit is %d", what, len(text), maxBytes).WithHint("Shorten it.")
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fault.Invalid.New("the %s is not UTF-8 text", what).WithHint("Remove the bytes that are not text.")
	}
	return nil
}

// cleanLine trims text that is required.
func cleanLine(what, text string, maxBytes int) (string, error) {
	if text = strings.TrimSpace(text); text == "" {
		return "", fault.Invalid.New("the %s is empty", what).WithHint("Say what the %s is.", what)
	}
	return text, checkText(what, text, maxBytes)
}

// CleanName trims the name of an owner or a reviewer. It refuses characters that
// do not show, with which one name could pass for two.
func CleanName(what, name string) (string, error) {
	name, err := cleanLine(what, name, maxNameBytes)
	if err == nil && strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return "", fault.Invalid.New("the %s %q has a character that does not show", what, name).WithHint("Type the name again.")
	}
	return name, err
}

// SameName reports whether two names are one person's: they have one [person.Key].
func SameName(a, b string) bool { return a == b || person.Key(a) == person.Key(b) }

// IsAuthor reports whether someone has ever owned the task.
func IsAuthor(task Task, name string) bool {
	return slices.ContainsFunc(task.Authors, func(author string) bool { return SameName(author, name) })
}

// cleanList cleans each entry and drops repeats. The result is never nil.
func cleanList(what string, entries []string, clean func(string) (string, error)) ([]string, error) {
	if len(entries) > maxListLength {
		return nil, fault.TooLarge.New("%d %s are more than the limit of %d", len(entries), what, maxListLength).
			WithHint("Split the task, or use fewer and broader entries.")
	}
	cleaned, seen := []string{}, map[string]bool{}
	for _, entry := range entries {
		entry, err := clean(entry)
		if err != nil {
			return nil, err
		}
		if !seen[entry] {
			cleaned, seen[entry] = append(cleaned, entry), true
		}
	}
	return cleaned, nil
}
