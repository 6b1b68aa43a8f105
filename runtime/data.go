package runtime

import (
	"cmp"
	"slices"
)

// maxGap is the longest run of zeros across which segments are joined.
const maxGap = 32

// segment is bytes with which the memory starts.
type segment struct {
	address int
	content []byte
}

func (s segment) end() int { return s.address + len(s.content) }

// appendData copies a data section, joining segments that lie close together.
// Go's linker cuts one at every few zeros, and wazero pays for each of the tens
// of thousands on every load and again on every call.
func appendData(out, section []byte) []byte {
	segments, ok := readSegments(section)
	if !ok {
		return append(out, section...)
	}
	var joined []segment
	for _, next := range segments {
		if len(joined) == 0 || next.address-joined[len(joined)-1].end() > maxGap {
			joined = append(joined, segment{address: next.address})
		}
		last := &joined[len(joined)-1]
		last.content = append(last.content, make([]byte, next.address-last.end())...)
		last.content = append(last.content, next.content...)
	}

	out = appendNumber(out, len(joined))
	for _, s := range joined {
		out = appendPadded(append(out, 0, opI32Const), s.address)
		out = append(appendNumber(append(out, opEnd), len(s.content)), s.content...)
	}
	return out
}

// readSegments returns a section's segments sorted by address, if all have
// constant addresses and none overlap, so that their order does not matter.
func readSegments(section []byte) (segments []segment, ok bool) {
	const mostFromGo = 100_000
	r := reader{rest: section}
	count := r.count()
	if count > mostFromGo {
		return nil, false
	}
	segments = make([]segment, count)
	for i := range segments {
		if segments[i].address, ok = r.constantAddress(); !ok {
			return nil, false
		}
		segments[i].content = r.vector()
	}
	slices.SortFunc(segments, func(a, b segment) int { return cmp.Compare(a.address, b.address) })
	for i := 1; i < count; i++ {
		if segments[i].address < segments[i-1].end() {
			return nil, false
		}
	}
	r.end()
	return segments, r.err == nil
}

// constantAddress reads the head of an active segment whose address is a constant.
func (r *reader) constantAddress() (address int, ok bool) {
	if !r.skip(0, opI32Const) {
		return 0, false
	}
	address, ok = r.natural()
	return address, ok && r.skip(opEnd)
}
