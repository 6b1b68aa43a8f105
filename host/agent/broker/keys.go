package broker

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
)

const (
	placeholderPrefix = "sluice-placeholder-"
	// A shorter key, such as the "none" that a local server takes, may be an ordinary word.
	minSecretBytes = 16
)

// keyring holds the placeholder of each key.
type keyring map[string]string

func (k keyring) placeholder(key string) string {
	if k[key] == "" {
		k[key] = placeholderPrefix + rand.Text()
	}
	return k[key]
}

// scrub replaces any key that has found its way into a text.
func (k keyring) scrub(text string) string {
	for key, placeholder := range k {
		if len(key) >= minSecretBytes {
			text = strings.ReplaceAll(text, key, placeholder)
		}
	}
	return text
}

// keysIn returns the credentials among some lines of headers.
func keysIn(headers string) (keys []string) {
	for line := range strings.Lines(headers) {
		if name, value, _ := strings.Cut(line, ":"); credential().MatchString(name) {
			keys = append(keys, strings.TrimSpace(value))
		}
	}
	return keys
}

func isPlaceholder(text string) bool { return strings.Contains(text, placeholderPrefix) }

// variable returns one of the user's.
func variable(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// environment is the agent's, as NAME=VALUE.
type environment []string

func (e *environment) get(name string) string {
	for _, entry := range slices.Backward(*e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (e *environment) set(name, value string) {
	e.unset(name)
	*e = append(*e, name+"="+value)
}

func (e *environment) unset(name string) {
	*e = slices.DeleteFunc(*e, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}
