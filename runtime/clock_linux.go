package runtime

import (
	"time"

	"golang.org/x/sys/unix"
)

// threadTime returns a function, for any thread to call, that gives the processor
// time which the calling thread has used since.
func threadTime() func() time.Duration {
	// The id of a thread's clock, as pthread_getcpuclockid makes it.
	const perThread, scheduled = 4, 2
	id := int32(^unix.Gettid()<<3 | perThread | scheduled)
	var start unix.Timespec
	if unix.ClockGettime(id, &start) != nil { // as in some sandboxes
		return sharedTime()
	}
	return func() time.Duration {
		var now unix.Timespec
		_ = unix.ClockGettime(id, &now) // it has just worked
		return time.Duration(now.Nano() - start.Nano())
	}
}
