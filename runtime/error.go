package runtime

import (
	"bytes"
	"fmt"
	"strings"
)

// Cause says in which way a module or a call went wrong.
type Cause string

// The causes of an [Error].
const (
	CauseInvalidModule Cause = "invalid_module" // it cannot be loaded or linked
	CauseABI           Cause = "abi"            // it speaks another version of the ABI
	CauseTimeout       Cause = "timeout"
	CauseMemory        Cause = "memory"
	CauseStack         Cause = "stack"
	CauseInput         Cause = "input"      // its input is past the limit
	CauseOutput        Cause = "output"     // it answered or printed too much
	CauseHostCalls     Cause = "host_calls" // it asked too much of the host
	CauseTrap          Cause = "trap"
	CausePanic         Cause = "panic"
	CauseExit          Cause = "exit"
	CauseReported      Cause = "reported" // it said that it failed
	CauseNonsense      Cause = "nonsense" // its answer breaks the ABI
)

// Error is a failure for which the plugin is to blame. Any other error from
// this package is the host's or the caller's. Detail and Log hold the guest's
// own text, bounded but not to be trusted.
type Error struct {
	// Plugin is empty when the failure is the whole module's.
	Plugin string
	Cause  Cause
	// Detail completes a sentence about the plugin, as in "ran out of stack".
	Detail string
	// Log is the telling part of what the guest printed: a Go panic with its
	// files and lines, or else the end.
	Log string
}

func (e *Error) Error() string {
	subject := "the module"
	if e.Plugin != "" {
		subject = fmt.Sprintf("plugin %q", e.Plugin)
	}
	return strings.TrimSpace(subject + " " + e.Detail + "\n" + e.Log)
}

// The most guest text that an Error holds.
const (
	maxDetailBytes  = 1 << 10
	maxExcerptBytes = 3 << 10
)

func failure(cause Cause, format string, args ...any) *Error {
	return &Error{Cause: cause, Detail: clip(fmt.Sprintf(format, args...), maxDetailBytes)}
}

// excerpt picks an Error's Log from all that the guest printed.
func excerpt(log []byte) string {
	if start := panicStart(log); start >= 0 {
		return clip(string(log[start:]), maxExcerptBytes)
	}
	return clip(string(log[max(0, len(log)-maxExcerptBytes):]), maxExcerptBytes)
}

// panicStart finds the report that Go's runtime prints as it dies, or is -1.
func panicStart(log []byte) int {
	report, _, traced := bytes.Cut(log, []byte("\ngoroutine "))
	if !traced {
		return -1
	}
	if start := bytes.Index(report, []byte("panic: ")); start >= 0 {
		return start
	}
	return bytes.Index(report, []byte("fatal error: "))
}

func clip(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// size spells a limit in bytes as the documentation does.
func size(n int) string {
	switch {
	case n%(1<<20) == 0:
		return fmt.Sprintf("%d MiB", n>>20)
	case n%(1<<10) == 0:
		return fmt.Sprintf("%d KiB", n>>10)
	}
	return fmt.Sprintf("%d bytes", n)
}
