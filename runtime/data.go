package runtime

// segment is bytes with which the memory starts.
type segment struct {
	address int
	content []byte
}

// flattenData returns the start of a memory of some size as a data section fills it. Go's linker
// cuts a segment at every few zeros, and wazero would hash and copy each of the tens of thousands
// on every load, and place it on every call.
//
// It gives up, which leaves the section to wazero, unless the segments have constant addresses
// within the memory and are not far apart.
func flattenData(section []byte, memorySize int) (memory []byte, ok bool) {
	const mostFromGo, slack = 100_000, 2 << 20
	r := reader{rest: section}
	count := r.count()
	if count > mostFromGo {
		return nil, false
	}
	segments, end := make([]segment, count), 0
	for i := range segments {
		s := &segments[i]
		if s.address, ok = r.constantAddress(); !ok {
			return nil, false
		}
		s.content = r.vector()
		end = max(end, s.address+len(s.content))
	}
	if r.end(); r.err != nil || memorySize == 0 || end > min(memorySize, 2*len(section)+slack) {
		return nil, false
	}
	memory = make([]byte, end)
	for _, s := range segments {
		copy(memory[s.address:], s.content)
	}
	return memory, true
}

// constantAddress reads the head of an active segment whose address is a constant.
func (r *reader) constantAddress() (address int, ok bool) {
	if !r.skip(0, opI32Const) {
		return 0, false
	}
	address, ok = r.natural()
	return address, ok && r.skip(opEnd)
}
