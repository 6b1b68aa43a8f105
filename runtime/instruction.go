package runtime

import "fmt"

// The opcodes of WebAssembly 2.0 that have operands, or that the rewriting uses.
const (
	opUnreachable  = 0x00
	opNop          = 0x01
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opElse         = 0x05
	opEnd          = 0x0b
	opBr           = 0x0c
	opBrIf         = 0x0d
	opBrTable      = 0x0e
	opReturn       = 0x0f
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opSelect       = 0x1b
	opTypedSelect  = 0x1c
	opLocalGet     = 0x20
	opLocalSet     = 0x21
	opLocalTee     = 0x22
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opTableSet     = 0x26
	opFirstAccess  = 0x28
	opI32Load8U    = 0x2d
	opFirstStore   = 0x36
	opLastAccess   = 0x3e
	opMemorySize   = 0x3f
	opMemoryGrow   = 0x40
	opI32Const     = 0x41
	opI64Const     = 0x42
	opF32Const     = 0x43
	opF64Const     = 0x44
	opFirstNumeric = 0x45
	opI64LtS       = 0x53
	opI32Add       = 0x6a
	opI32Sub       = 0x6b
	opI64Add       = 0x7c
	opI64Sub       = 0x7d
	opI32Wrap      = 0xa7
	opI64ExtendU   = 0xad
	opLastNumeric  = 0xc4
	opRefNull      = 0xd0
	opRefIsNull    = 0xd1
	opRefFunc      = 0xd2
	opMisc         = 0xfc
	opVector       = 0xfd
)

// What follows opMisc. Those before these are conversions.
const (
	miscMemoryInit = iota + 8
	miscDataDrop
	miscMemoryCopy
	miscMemoryFill
	miscTableInit
	miscElemDrop
	miscTableCopy
	miscTableGrow
	miscTableSize
	miscTableFill
)

// instruction reads one of WebAssembly 2.0, and returns its opcode and its outermost label, its
// index or what follows opMisc.
//
// A loop could hide from the meter in bytes that this takes for operands and wazero for
// code. So it refuses all that it does not know, and every spelling that the two might
// read differently.
func (r *reader) instruction() (op byte, operand int) {
	switch op = r.byte(); {
	case opLocalGet <= op && op <= opTableSet, op == opBr, op == opBrIf, op == opCall, op == opRefFunc:
		operand = r.number()
	case opFirstNumeric <= op && op <= opLastNumeric, op == opEnd, op == opUnreachable, op == opNop, op == opElse,
		op == opReturn, op == opDrop, op == opSelect, op == opRefIsNull:
	case op == opI32Const, op == opI64Const:
		r.skipNumber()
	case opFirstAccess <= op && op <= opLastAccess:
		r.access()
	case op == opBlock, op == opLoop, op == opIf:
		r.blockType()
	case op == opBrTable:
		for range r.count() + 1 {
			operand = max(operand, r.number())
		}
	case op == opCallIndirect:
		r.number()
		r.number()
	case op == opMemorySize, op == opMemoryGrow:
		r.expect(0)
	case op == opF32Const:
		r.take(4)
	case op == opF64Const:
		r.take(8)
	case op == opTypedSelect:
		r.expect(1)
		r.valueType()
	case op == opRefNull:
		r.valueType()
	case op == opMisc:
		operand = r.miscInstruction()
	case op == opVector:
		r.vectorInstruction()
	default:
		r.unknown(op)
	}
	return op, operand
}

func (r *reader) miscInstruction() int {
	op := r.byte()
	switch op {
	case miscMemoryInit:
		r.number()
		r.expect(0)
	case miscMemoryCopy:
		r.expect(0, 0)
	case miscMemoryFill:
		r.expect(0)
	case miscTableInit, miscTableCopy:
		r.number()
		r.number()
	case miscDataDrop, miscElemDrop, miscTableGrow, miscTableSize, miscTableFill:
		r.number()
	default:
		if op > miscTableFill {
			r.unknown(opMisc, op)
		}
	}
	return int(op)
}

func (r *reader) vectorInstruction() {
	const (
		store, constant, shuffle      = 0x0b, 0x0c, 0x0d
		firstLane, lastLane           = 0x15, 0x22
		firstLaneAccess, lastLaneSave = 0x54, 0x5b
		load32Zero, load64Zero        = 0x5c, 0x5d
	)
	switch op := r.byte(); {
	case op <= store, op == load32Zero, op == load64Zero:
		r.access()
	case op == constant, op == shuffle:
		r.take(16)
	case firstLane <= op && op <= lastLane:
		r.byte()
	case firstLaneAccess <= op && op <= lastLaneSave:
		r.access()
		r.byte()
	case op >= 0x80 && !r.skip(opNop): // wazero reads the number's second byte as an instruction
		r.unknown(opVector, op)
	}
}

// access reads the alignment and offset of a load or a store.
func (r *reader) access() {
	const widest = 4 // a larger number may announce a further operand
	if r.number() > widest {
		r.malformed()
	}
	r.number()
}

func (r *reader) blockType() {
	switch {
	case r.skip(typeEmpty):
	case len(r.rest) > 0 && r.rest[0]&0xc0 == 0x40: // one byte, and negative
		r.valueType()
	default:
		if _, isIndex := r.natural(); !isIndex {
			r.malformed()
		}
	}
}

func (r *reader) expect(next ...byte) {
	if !r.skip(next...) {
		r.malformed()
	}
}

func (r *reader) unknown(opcode ...byte) {
	r.fail(fmt.Errorf("uses instruction %#x, which is not in WebAssembly 2.0", opcode))
}
