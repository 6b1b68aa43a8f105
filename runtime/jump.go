package runtime

// WebAssembly has no goto, so Go compiles a function to a loop around a switch:
//
//	loop
//	  block block block
//	    local.get 0  br_table 0 1 2
//	  end ⟨case 0⟩ end ⟨case 1⟩ end ⟨case 2⟩
//	end
//
// and every jump, even that of an if, sets local 0 and goes round the loop. That is
// slow in itself, and each turn is metered.

// dispatch is that switch, as seen from some instruction within it.
type dispatch struct {
	loop   []byte // the code from the loop's opcode on
	cases  []int  // by value of local 0; the last is the default
	blocks int    // one for each case
	ended  int    // how many of those lie behind
	nested int    // other blocks that are open
}

// shortenJumps sends each forward jump straight to its case, and turns the loop
// into a block if no jump goes back. It works in place, and changes no behaviour.
func shortenJumps(code []byte) {
	r := &reader{rest: code}
	d, ok := readDispatch(r)
	if !ok {
		return
	}
	loops := false
	for r.err == nil && d.ended <= d.blocks {
		if value, label, ok := r.jump(d.loopLabel()); ok {
			if target := d.cases[min(value, len(d.cases)-1)]; target >= d.ended {
				putNumber(label, d.nested+target-d.ended)
			} else {
				loops = true
			}
			continue
		}
		switch op, operand := r.instruction(); {
		case op == opBlock, op == opLoop, op == opIf:
			d.nested++
		case op == opEnd && d.nested > 0:
			d.nested--
		case op == opEnd:
			d.ended++
		case op == opBrTable:
			loops = true // for all that we know
		case op == opBr, op == opBrIf:
			loops = loops || operand == d.loopLabel()
		}
	}
	if r.err == nil && !loops {
		d.loop[0] = opBlock
	}
}

func (d dispatch) loopLabel() int { return d.nested + d.blocks - d.ended }

func readDispatch(r *reader) (d dispatch, ok bool) {
	if !r.seekLoop() {
		return d, false
	}
	if d.loop = r.rest; !r.skip(opLoop, typeEmpty) {
		return d, false
	}
	for r.skip(opBlock, typeEmpty) {
		d.blocks++
	}
	if !r.skip(opLocalGet, 0, opBrTable) {
		return d, false
	}
	for range r.count() + 1 {
		target := r.number()
		if target >= d.blocks {
			return d, false
		}
		d.cases = append(d.cases, target)
	}
	return d, r.err == nil
}

// seekLoop advances to the loop with which most of Go's functions start, and
// reports whether there is one. Nothing that it passes can branch or call.
func (r *reader) seekLoop() bool {
	for r.skip(opBlock) || r.skip(opGlobalGet) || r.skip(opLocalSet) {
		r.number()
	}
	return len(r.rest) > 0 && r.rest[0] == opLoop
}

// jump reads "i32.const value, local.set 0, br loop" if that comes next, with
// a value that is not negative. It returns the bytes of the branch's label.
func (r *reader) jump(loop int) (value int, label []byte, ok bool) {
	ahead := *r
	if !ahead.skip(opI32Const) {
		return 0, nil, false
	}
	if value, ok = ahead.natural(); !ok || !ahead.skip(opLocalSet, 0, opBr) {
		return 0, nil, false
	}
	label = ahead.rest
	if ahead.number() != loop || ahead.err != nil {
		return 0, nil, false
	}
	*r = ahead
	return value, label[:len(label)-len(r.rest)], true
}
