package runtime

import (
	"fmt"

	"github.com/tetratelabs/wazero/experimental"
)

const pageBytes = 64 << 10

// arena holds the linear memories of one instance, the kernel's and the
// guest's, to one budget. It implements [experimental.MemoryAllocator].
type arena struct {
	available int
	exceeded  func()
	memories  [2]linearMemory
}

// newArena returns an arena that calls exceeded when it refuses to grow.
func newArena(limit int, exceeded func()) (*arena, error) {
	a := &arena{available: limit, exceeded: exceeded}
	for i := range a.memories {
		bytes, err := reserve(limit)
		if err != nil {
			a.release()
			return nil, fmt.Errorf("reserve %s of address space for a plugin: %w", size(limit), err)
		}
		a.memories[i] = linearMemory{a, bytes}
	}
	return a, nil
}

func (a *arena) kernel() *linearMemory { return &a.memories[0] }

// Allocate returns the guest's memory, of which it has only one.
func (a *arena) Allocate(_, _ uint64) experimental.LinearMemory { return &a.memories[1] }

// release returns the memories to the system. No guest code may be running.
func (a *arena) release() {
	for _, memory := range a.memories {
		unreserve(memory.bytes)
	}
}

type linearMemory struct {
	arena *arena
	bytes []byte
}

func (m *linearMemory) Reallocate(size uint64) []byte {
	growth := size - uint64(len(m.bytes))
	if growth > uint64(m.arena.available) {
		m.arena.exceeded()
		return nil
	}
	m.arena.available -= int(growth)
	m.bytes = extend(m.bytes, int(growth))
	return m.bytes
}

// Free leaves the work to [arena.release]: wazero calls it as soon as a module
// is closed, when its code may still be running.
func (m *linearMemory) Free() {}
