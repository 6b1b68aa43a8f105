package runtime

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// reader reads the binary format. After its first error it yields zeros.
type reader struct {
	rest []byte
	err  error
}

func (r *reader) fail(err error) {
	if r.err == nil && err != nil {
		r.rest, r.err = nil, err
	}
}

func (r *reader) malformed() {
	r.fail(errors.New("is not valid WebAssembly: it is cut short or damaged"))
}

func (r *reader) end() {
	if len(r.rest) > 0 {
		r.malformed()
	}
}

func (r *reader) byte() byte {
	if len(r.rest) == 0 {
		r.malformed()
		return 0
	}
	b := r.rest[0]
	r.rest = r.rest[1:]
	return b
}

// number reads a u32. One too large for any use here is capped.
func (r *reader) number() int {
	n, length := binary.Uvarint(r.rest)
	if length <= 0 || length > binary.MaxVarintLen32 {
		r.malformed()
		return 0
	}
	r.rest = r.rest[length:]
	return int(min(n, math.MaxInt32))
}

// natural reads an i32, and reports whether it is from 0 up to 1<<27, which is
// what four bytes can hold.
func (r *reader) natural() (n int, ok bool) {
	const signBit = 0x40
	encoded := r.rest
	n = r.number()
	length := len(encoded) - len(r.rest)
	return n, r.err == nil && length <= 4 && encoded[length-1]&signBit == 0
}

// skipNumber passes over an integer of any width and sign.
func (r *reader) skipNumber() {
	for more := true; more; {
		more = r.byte()&0x80 != 0
	}
}

// skip passes over some bytes if they come next, and reports whether they did.
func (r *reader) skip(next ...byte) (ok bool) {
	r.rest, ok = bytes.CutPrefix(r.rest, next)
	return ok
}

// count reads how many items follow. wazero allocates for as many as a module
// claims, so the claim is checked: each item takes at least a byte.
func (r *reader) count() int {
	n := r.number()
	if n > len(r.rest) {
		r.malformed()
		return 0
	}
	return n
}

// since returns what has been read since from was the rest.
func (r *reader) since(from []byte) []byte { return from[:len(from)-len(r.rest)] }

func (r *reader) vector() []byte { return r.take(r.count()) }

func (r *reader) take(n int) []byte {
	if n > len(r.rest) {
		r.malformed()
		return nil
	}
	content := r.rest[:n]
	r.rest = r.rest[n:]
	return content
}

// valueType reads a type of WebAssembly 2.0, all of which take one byte.
func (r *reader) valueType() byte {
	const externref, funcref, v128, i32 = 0x6f, 0x70, 0x7b, 0x7f
	t := r.byte()
	if t != externref && t != funcref && (t < v128 || t > i32) {
		r.fail(fmt.Errorf("uses type %#x, which is not in WebAssembly 2.0", t))
	}
	return t
}

func (r *reader) limits() (minimum, maximum int) {
	flags := r.byte()
	if flags > limitsWithMax {
		r.fail(errors.New("uses a shared or 64-bit memory or table, which is not in WebAssembly 2.0"))
	}
	minimum, maximum = r.number(), math.MaxInt32
	if flags == limitsWithMax {
		maximum = r.number()
	}
	return minimum, maximum
}
