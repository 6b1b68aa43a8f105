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
func (a *arena) guest() *linearMemory  { return &a.memories[1] }

// Allocate is called once at most, since a module has only one memory.
func (a *arena) Allocate(_, _ uint64) experimental.LinearMemory { return a.guest() }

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

type span struct{ offset, size uint64 }

func (s span) end() uint64 { return s.offset + s.size }

// view returns nil for a span that is not within the memory.
func (m *linearMemory) view(s span) []byte {
	if have := uint64(len(m.bytes)); s.offset > have || s.size > have-s.offset {
		return nil
	}
	return m.bytes[s.offset:s.end()]
}

// at returns bytes that an import is to read or write for the guest, or else traps.
func (m *linearMemory) at(offset, size uint64) []byte {
	bytes := m.view(span{offset, size})
	if bytes == nil {
		panic(fmt.Sprintf("could not read or write %d bytes at offset %d", size, offset))
	}
	return bytes
}

// Free leaves the work to [arena.release]: wazero calls it as soon as a module
// is closed, when its code may still be running.
func (m *linearMemory) Free() {}
