package runtime

import (
	"context"
	goruntime "runtime"
	"sync"
	"time"
)

const (
	// bytesPerLimit is how much content earns a call its time limit once more.
	bytesPerLimit = 8 << 20
	// itemBytes is what a file counts for besides its size.
	itemBytes = 1 << 10
	// minTick keeps a call that waits just short of its limit from being polled hard.
	minTick = 10 * time.Millisecond
)

// clock holds a call to its limits of time. It counts the processor time of the call's
// thread, which does not depend on what else the machine is doing.
type clock struct {
	limits Limits
	used   func() time.Duration
	stop   func(error)

	mu      sync.Mutex
	timer   *time.Timer // nil once the call has ended
	served  map[string]int64
	bytes   int64
	waited  time.Duration // for the requests that are answered
	askedAt time.Time     // zero unless the host is serving one
}

// startClock ties the calling goroutine to its thread, until that calls [clock.end].
func startClock(limits Limits, inputBytes int, stop func(error)) *clock {
	goruntime.LockOSThread()
	c := &clock{limits: limits, used: threadTime(), stop: stop, served: map[string]int64{}, bytes: int64(inputBytes)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(min(limits.Time, limits.Wait), c.check)
	return c
}

func (c *clock) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer.Stop()
	c.timer = nil
	goruntime.UnlockOSThread()
}

// check stops the call, or comes back at the earliest time when it might have to.
func (c *clock) check() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.timer == nil {
		return
	}
	earned := time.Duration(float64(c.limits.Time) * float64(c.bytes) / bytesPerLimit)
	toRun, toWait := c.limits.Time+earned-c.used(), c.limits.Wait+earned-c.waited
	if !c.askedAt.IsZero() {
		toWait -= time.Since(c.askedAt)
	}
	switch {
	case toRun <= 0 && earned < c.limits.Time/10:
		c.stop(failure(CauseTimeout, "ran past its time limit of %s", c.limits.Time))
	case toRun <= 0:
		c.stop(failure(CauseTimeout, "ran past its time limit of %s, and %s more for what it read", c.limits.Time, earned.Round(time.Millisecond)))
	case toWait <= 0:
		c.stop(failure(CauseTimeout, "waited for the host past its time limit of %s", c.limits.Wait))
	default:
		c.timer.Reset(max(min(toRun, toWait), minTick))
	}
}

// wait counts the time until the returned function is called as spent on a request.
func (c *clock) wait() (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.askedAt = time.Now()
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.waited, c.askedAt = c.waited+time.Since(c.askedAt), time.Time{}
	}
}

// Served tells the call of a [Host]'s context that so many bytes of the named content
// have been read for it. Its time limit grows with them, but only once: a guest earns
// nothing by asking again.
func Served(ctx context.Context, name string, bytes int64) {
	in, ok := ctx.Value(instanceKey{}).(*instance)
	if !ok {
		return
	}
	c := in.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if more := itemBytes + bytes - c.served[name]; more > 0 {
		c.served[name] += more
		c.bytes += more
	}
}

// sharedTime stands in where one thread cannot read another's clock. A thread has
// used no more than its whole process, and no more than the time that has passed.
func sharedTime() func() time.Duration {
	started, used := time.Now(), processTime()
	return func() time.Duration { return min(time.Since(started), processTime()-used) }
}
