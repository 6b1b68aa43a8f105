package gate

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/sluice/sluice/sdk/abi"
)

// Describe words a finding as compilers do: "path:line: message". A path
// with a control character is quoted, so that it cannot break the line.
func Describe(f abi.Finding) string {
	if strings.ContainsFunc(f.Path, unicode.IsControl) {
		f.Path = strconv.Quote(f.Path)
	}
	switch {
	case f.Path == "":
		return f.Message
	case f.Line == 0:
		return f.Path + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
}
