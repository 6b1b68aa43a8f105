package gate

import (
	"fmt"

	"github.com/sluice/sluice/sdk/abi"
)

// Describe words a finding as compilers do: "path:line: message".
func Describe(f abi.Finding) string {
	switch {
	case f.Path == "":
		return f.Message
	case f.Line == 0:
		return f.Path + ": " + f.Message
	}
	return fmt.Sprintf("%s:%d: %s", f.Path, f.Line, f.Message)
}
