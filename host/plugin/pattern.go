package plugin

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/sdk/abi"
)

// CheckPattern refuses an [abi.Pattern], in a grant or a policy, that would not
// select what its author meant.
func CheckPattern(pattern string) error {
	if _, err := abi.ParsePattern(pattern); err != nil {
		return err
	}
	slashed := strings.ReplaceAll(pattern, `\`, "/")
	switch {
	case strings.HasPrefix(slashed, "/"), strings.HasPrefix(slashed, "~/"), strings.HasPrefix(slashed[1:], ":/"):
		return fmt.Errorf("pattern %q is an absolute path", pattern)
	case slices.Contains(strings.Split(slashed, "/"), ".."):
		return fmt.Errorf(`pattern %q has a ".." segment`, pattern)
	case strings.HasPrefix(pattern, "!"):
		return fmt.Errorf(`pattern %q starts with "!", but patterns cannot be negated`, pattern)
	case pattern != strings.TrimSpace(pattern):
		return fmt.Errorf("pattern %q starts or ends with a space", pattern)
	}
	return nil
}
