package runtime

import (
	"cmp"
	"time"
)

// Limits bound one call. A zero field takes its default. Sizes are in bytes.
type Limits struct {
	// Time is the processor time of the call's thread, which starts the guest, runs it
	// and serves its requests. It grows by as much again for every 8 MiB of input
	// and of content that is [Served]. Default 10 s.
	Time time.Duration
	// Wait is how long its requests may take in all, by the clock. It grows as Time
	// does, and only ends a call whose host hangs. Default 5 min.
	Wait time.Duration
	// Memory is the guest's and the kernel's together. Default 256 MiB.
	Memory int
	// Input is the whole message that the guest is given. Default 32 MiB.
	Input int
	// Output is the guest's answer. Default 16 MiB.
	Output int
	// Log is all that it prints to stdout and stderr. Default 1 MiB.
	Log int
	// HostCalls counts its requests. Default 10,000.
	HostCalls int
	// Request is one request. Default 4 MiB.
	Request int
	// Reply is one reply; a larger one becomes a too_large error, which the
	// guest may handle. Default 64 MiB.
	Reply int
	// Record is what the call's exchanges hold in all. Default 32 MiB.
	Record int
}

func (l Limits) withDefaults() Limits {
	return Limits{
		Time:      cmp.Or(l.Time, 10*time.Second),
		Wait:      cmp.Or(l.Wait, 5*time.Minute),
		Memory:    cmp.Or(l.Memory, 256<<20),
		Input:     cmp.Or(l.Input, 32<<20),
		Output:    cmp.Or(l.Output, 16<<20),
		Log:       cmp.Or(l.Log, 1<<20),
		HostCalls: cmp.Or(l.HostCalls, 10_000),
		Request:   cmp.Or(l.Request, 4<<20),
		Reply:     cmp.Or(l.Reply, 64<<20),
		Record:    cmp.Or(l.Record, 32<<20),
	}
}
