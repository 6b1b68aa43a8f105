package change

import (
	"fmt"
	"strconv"
	"strings"
)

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
