package change

import (
	"fmt"
	"strconv"
	"strings"
)

// ConflictError is a change that cannot be merged into a branch.
type ConflictError struct {
	Branch string
	Paths  []string
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the change conflicts with %s in %s", e.Branch, ListPaths(e.Paths))
}

// ListPaths names some files in a message.
func ListPaths(paths []string) string {
	const shown = 10
	var names []string
	for _, path := range paths[:min(len(paths), shown)] {
		names = append(names, strconv.Quote(path))
	}
	if len(paths) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(paths)-shown))
	}
	return strings.Join(names, ", ")
}
