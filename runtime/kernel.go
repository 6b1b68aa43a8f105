package runtime

import (
	"cmp"
	"slices"
)

const (
	// blockOverhead lies before each block. It pays for the block's record, and keeps
	// handles from being 0.
	blockOverhead = 32
	// maxVariableBytes bounds a call's variables, which live outside its memories.
	maxVariableBytes = 1 << 20
	variableOverhead = 40
)

// kernel is what Extism's calling convention puts between host and guest: a memory of
// blocks, some of which are the input, the output and the error. Its methods that a
// guest can misuse panic, which is how an import traps.
type kernel struct {
	memory *linearMemory
	blocks []span // in order

	input, output span
	errorHandle   uint64
	variables     map[string][]byte
	variableBytes int
}

// alloc returns 0 for no bytes, and for too many, which has stopped the call.
func (k *kernel) alloc(size uint64) (handle uint64) {
	if size == 0 {
		return 0
	}
	size = min(size, 1<<62) // so that no sum overflows
	place, have := len(k.blocks), uint64(len(k.memory.bytes))
	if need := k.offsetAt(place) + size; need > have {
		if place = k.firstGap(size); place == len(k.blocks) && k.memory.Reallocate((need/pageBytes+1)*pageBytes) == nil {
			return 0
		}
	}
	handle = k.offsetAt(place)
	k.blocks = slices.Insert(k.blocks, place, span{handle, size})
	return handle
}

// offsetAt is where a block would start if it took that place in the list.
func (k *kernel) offsetAt(place int) uint64 {
	if place == 0 {
		return blockOverhead
	}
	return k.blocks[place-1].end() + blockOverhead
}

func (k *kernel) firstGap(size uint64) (place int) {
	for place < len(k.blocks) && k.offsetAt(place)+size+blockOverhead > k.blocks[place].offset {
		place++
	}
	return place
}

func (k *kernel) find(handle uint64) (place int, found bool) {
	return slices.BinarySearchFunc(k.blocks, handle, func(block span, handle uint64) int { return cmp.Compare(block.offset, handle) })
}

func (k *kernel) free(handle uint64) {
	if place, found := k.find(handle); found {
		k.blocks = slices.Delete(k.blocks, place, place+1)
	}
}

// block returns nothing for a bad handle.
func (k *kernel) block(handle uint64) []byte {
	if place, found := k.find(handle); found {
		return k.memory.view(k.blocks[place])
	}
	return nil
}

// put copies bytes into a new block.
func (k *kernel) put(content []byte) (handle uint64) {
	handle = k.alloc(uint64(len(content)))
	copy(k.block(handle), content)
	return handle
}

// take copies the bytes out of a block, and frees it.
func (k *kernel) take(handle uint64) string {
	defer k.free(handle)
	return string(k.block(handle))
}

func (k *kernel) reset() { k.blocks, k.input, k.output, k.errorHandle = nil, span{}, span{}, 0 }

// setVariable deletes the variable if the value's handle is 0.
func (k *kernel) setVariable(nameHandle, valueHandle uint64) {
	name := k.take(nameHandle)
	if old, found := k.variables[name]; found {
		k.variableBytes -= variableOverhead + len(name) + len(old)
		delete(k.variables, name)
	}
	if valueHandle == 0 {
		return
	}
	if k.variableBytes += variableOverhead + len(name) + len(k.block(valueHandle)); k.variableBytes > maxVariableBytes {
		panic("the variables are past their limit of " + size(maxVariableBytes))
	}
	k.variables[name] = []byte(k.take(valueHandle))
}
