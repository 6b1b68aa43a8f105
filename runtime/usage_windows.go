package runtime

import (
	"time"

	"golang.org/x/sys/windows"
)

// processTime is the processor time that this process has used.
func processTime() time.Duration {
	var created, exited, kernel, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user) // a process may ask about itself
	const tick = 100 * time.Nanosecond
	span := func(t windows.Filetime) time.Duration {
		return (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)) * tick
	}
	return span(kernel) + span(user)
}
