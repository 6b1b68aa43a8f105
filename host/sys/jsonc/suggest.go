package jsonc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sluice/sluice/host/sys/fault"
)

// longestName is the length past which a name is no misspelling of anything.
const longestName = 256

// Unknown returns the error for a name that is none of the valid ones, with the
// nearest of them. What says what is named, as in "key" or "gate".
func (n Node) Unknown(what, name string, valid []string) *fault.Error {
	valid = slices.Sorted(slices.Values(valid))
	err := n.Errorf("unknown %s %.64q%s", what, name, Suggest(name, valid))
	if len(valid) == 0 {
		return err.WithHint("No %s is valid here.", what)
	}
	return err.WithHint("Use one of: %s.", strings.Join(valid, ", "))
}

// Suggest returns the end of a message that offers the valid name nearest to a
// wrong one, or "" if none is near.
func Suggest(name string, valid []string) string {
	if len(name) > longestName {
		return ""
	}
	nearest, best := "", 2+max(1, len(name)/4)
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate))
		if distance == 0 {
			return fmt.Sprintf("; letter case matters, so write %q", candidate)
		}
		if strings.HasPrefix(name, candidate) || strings.HasPrefix(candidate, name) {
			distance = min(distance, 2)
		}
		if distance < best {
			nearest, best = candidate, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", nearest)
}
