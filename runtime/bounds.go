package runtime

import (
	"cmp"
	"slices"
)

// wazero checks the bounds of each load and store, in some 70 bytes of machine code with a
// branch, and Go passes every argument through memory. But wazero leaves out a check if it
// has made a wider one on the very same address. So where a run of code, with no branch or
// call in it, makes several accesses near one pointer, they are given one address in a spare
// local, and a load that nothing uses checks the furthest of them first.
//
// No access goes unchecked, since wazero still decides that. A run that would have trapped
// only traps sooner, and nothing sees the memory after a trap.
const (
	// spareLocals is how many pointers of a run can be treated so.
	spareLocals = 4
	// near is less than a page, so an address that wraps around is out of bounds either way.
	near = 1 << 14
)

// accessBytes is the width of each load and store, from opFirstAccess on.
var accessBytes = [...]int{4, 8, 4, 8, 1, 1, 2, 2, 1, 1, 2, 2, 4, 4, 4, 8, 4, 8, 1, 2, 1, 2, 4}

// value is what is known of the low 32 bits of an operand: they are those of some other, plus delta.
type value struct {
	root, delta int // root is 0 for a constant
	// ready is where in the code it comes to be on top of the stack, or 0 if that was before the run.
	ready int
}

// access is a load or a store.
type access struct {
	address       value
	offset, bytes int
	// from and to are where its offset is in the code.
	from, to int
}

// edit replaces a part of the code with a part of [run.text].
type edit struct{ from, to, textFrom, textTo int }

// run follows a function's code, one run at a time.
type run struct {
	spare     int // the first spare local
	roots     int
	stack     []value
	variables map[int]value // the locals
	accesses  []access

	edits []edit
	text  []byte
}

// shareChecks returns a function's code with its accesses so rewritten. The function must be
// given [spareLocals] more locals of type i32, which will count from spare.
func shareChecks(code []byte, spare int) []byte {
	s := run{spare: spare, variables: map[int]value{}}
	for r := (&reader{rest: code}); len(r.rest) > 0; {
		from := len(code) - len(r.rest)
		op, operand := r.instruction()
		if r.err != nil {
			return code
		}
		s.step(op, operand, code[:len(code)-len(r.rest)], from)
	}
	slices.SortFunc(s.edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	out, copied := make([]byte, 0, len(code)+len(s.text)), 0
	for _, e := range s.edits {
		out, copied = append(append(out, code[copied:e.from]...), s.text[e.textFrom:e.textTo]...), e.to
	}
	return append(out, code[copied:]...)
}

// step follows the instruction with which the code ends.
func (s *run) step(op byte, operand int, code []byte, from int) {
	result := s.unknown()
	switch {
	case op == opLocalGet:
		if known, ok := s.variables[operand]; ok {
			result = known
		}
		s.variables[operand] = result
	case op == opLocalSet:
		s.variables[operand] = s.pop()
		return
	case op == opLocalTee:
		result = s.pop()
		s.variables[operand] = result
	case op == opGlobalGet:
	case op == opGlobalSet, op == opDrop:
		s.pop()
		return
	case op == opI32Const, op == opI64Const:
		if n, ok := (&reader{rest: code[from+1:]}).natural(); ok && n < near {
			result = value{delta: n}
		}
	case op == opI32Wrap, op == opI64ExtendU:
		result = s.pop()
	case op == opI32Add, op == opI64Add, op == opI32Sub, op == opI64Sub:
		term, sum := s.pop(), s.pop()
		if op == opI32Sub || op == opI64Sub {
			term.delta = -term.delta
		}
		if sum.delta += term.delta; term.root == 0 && -near < sum.delta && sum.delta < near {
			result = sum
		}
	case opFirstAccess <= op && op <= opLastAccess:
		if op >= opFirstStore {
			s.pop()
		}
		r := reader{rest: code[from+1:]}
		r.number() // the alignment
		a := access{address: s.pop(), bytes: accessBytes[op-opFirstAccess], from: len(code) - len(r.rest), to: len(code)}
		if a.offset = r.number(); a.offset < near && a.address.ready > 0 {
			s.accesses = append(s.accesses, a)
		}
		if op >= opFirstStore {
			return
		}
	case opFirstNumeric <= op && op <= opLastNumeric:
		if s.pop(); !isUnary(op) {
			s.pop()
		}
	default:
		s.end()
		return
	}
	result.ready = len(code)
	s.stack = append(s.stack, result)
}

func isUnary(op byte) bool {
	const i32Eqz, i64Eqz, i32Clz, i32Popcnt, i64Clz, i64Popcnt = 0x45, 0x50, 0x67, 0x69, 0x79, 0x7b
	const f32Abs, f32Sqrt, f64Abs, f64Sqrt = 0x8b, 0x91, 0x99, 0x9f
	return op == i32Eqz || op == i64Eqz || i32Clz <= op && op <= i32Popcnt || i64Clz <= op && op <= i64Popcnt ||
		f32Abs <= op && op <= f32Sqrt || f64Abs <= op && op <= f64Sqrt || op >= opI32Wrap
}

func (s *run) unknown() value {
	s.roots++
	return value{root: s.roots}
}

func (s *run) pop() value {
	if len(s.stack) == 0 {
		return s.unknown()
	}
	top := s.stack[len(s.stack)-1]
	s.stack = s.stack[:len(s.stack)-1]
	return top
}

// end rewrites the run's accesses, and starts another.
func (s *run) end() {
	slices.SortFunc(s.accesses, func(a, b access) int {
		return cmp.Or(a.address.root-b.address.root, a.address.ready-b.address.ready)
	})
	local := s.spare
	for rest := s.accesses; len(rest) > 0 && local < s.spare+spareLocals; {
		n := 1
		for n < len(rest) && rest[n].address.root == rest[0].address.root {
			n++
		}
		if n > 1 {
			s.share(rest[:n], local)
			local++
		}
		rest = rest[n:]
	}
	s.stack, s.accesses = s.stack[:0], s.accesses[:0]
	if len(s.variables) > 0 {
		s.variables = map[int]value{}
	}
}

// share has accesses, in the order in which their addresses are ready, use the lowest of those.
func (s *run) share(accesses []access, local int) {
	lowest, furthest := near, -near
	for _, a := range accesses {
		lowest, furthest = min(lowest, a.address.delta), max(furthest, a.address.delta+a.offset+a.bytes-1)
	}
	for i, a := range accesses {
		start := len(s.text)
		if i == 0 {
			s.text = append(appendPadded(append(s.text, opI32Const), a.address.delta-lowest), opI32Sub, opLocalTee)
			s.text = appendNumber(append(appendNumber(s.text, local), opI32Load8U, 0), furthest-lowest)
		}
		s.text = appendNumber(append(s.text, opDrop, opLocalGet), local)
		middle := len(s.text)
		s.text = appendNumber(s.text, a.address.delta-lowest+a.offset)
		s.edits = append(s.edits, edit{a.address.ready, a.address.ready, start, middle}, edit{a.from, a.to, middle, len(s.text)})
	}
}
