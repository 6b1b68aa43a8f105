package runtime

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// CompileLimits bound the compiling of one module.
type CompileLimits struct {
	// Time is processor time, on all threads together.
	Time time.Duration
	// Memory is in bytes.
	Memory int
}

// CompileLimitsFor returns the limits for a module of so many bytes. Real modules need
// a small part of them, in proportion to their size; a crafted one can need any amount.
func CompileLimitsFor(size int) CompileLimits {
	mebibytes := (size + 1<<20 - 1) >> 20
	return CompileLimits{
		Time:   10*time.Second + time.Duration(mebibytes)*15*time.Second,
		Memory: (768 + 96*mebibytes) << 20,
	}
}

// Trial compiles a module into the cache, and fails with an [*Error] if that passes a
// limit. Whatever else is wrong with the module is left for [Runtime.Load] to say.
//
// The compiler cannot be stopped within a function, and the whole process is measured.
// So the process must do nothing else, and must exit when Trial returns.
func (r *Runtime) Trial(ctx context.Context, wasm []byte, limits CompileLimits) error {
	debug.SetMemoryLimit(int64(limits.Memory) / 4 * 3) // so that garbage does not count
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = r.Load(ctx, wasm)
	}()
	tick := time.NewTicker(minTick)
	defer tick.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-tick.C:
		}
		switch {
		case processTime() > limits.Time:
			return failure(CauseTimeout, "took more than %s of processor time to compile", limits.Time)
		case processMemory() > uint64(limits.Memory):
			return failure(CauseMemory, "took more than %s of memory to compile", size(limits.Memory))
		}
	}
}

// processMemory is what Go's runtime holds of the system's memory.
func processMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64()
}
