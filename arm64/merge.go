package arm64

import (
	"encoding/binary"
	"strings"

	"github.com/cmmc/cmmc/lower/abi"
)

// This is a peephole optimiser over the last few instructions, which it rewrites in the buffer:
//
//	ldr x0, [x2]; ldr x1, [x2, #8]     =>   ldp x0, x1, [x2]
//	ldr x0, [x2]; add x2, x2, #8       =>   ldr x0, [x2], #8

// history is the latest instructions in the buffer, into which a later one may be merged.
type history struct {
	ring  [8]inst
	count uint // since anything else was added to the buffer
	end   int  // the length of the buffer after the latest
}

func (h *history) add(i *inst, at int) {
	if at != h.end {
		h.count = 0
	}
	h.ring[h.count%uint(len(h.ring))], h.count, h.end = *i, h.count+1, at+instSize
}

// earlier returns the instruction that `back` others follow, if every way here leads through it.
func (e *encoder) earlier(back int) *inst {
	h := &e.history
	if back >= len(h.ring) || uint(back) >= h.count || h.end != len(e.buf.Bytes) || !e.buf.IsStraight((back+1)*instSize) {
		return nil
	}
	return &h.ring[(h.count-1-uint(back))%uint(len(h.ring))]
}

func (e *encoder) replace(back int, i inst) {
	*e.earlier(back) = i
	binary.LittleEndian.PutUint32(e.buf.Bytes[len(e.buf.Bytes)-(back+1)*instSize:], e.encode(&i))
	if e.buf.Recording {
		e.buf.Rerecord(back, new(i))
	}
}

// pair merges an access into the one before it, if they are of neighbouring cells. A load from the
// frame, which cannot fault, may also pass instructions that neither store nor need its register.
func (e *encoder) pair(second inst) bool {
	for back := 0; ; back++ {
		first := e.earlier(back)
		if first == nil {
			return false
		}
		if both, ok := pairOf(first, &second); ok {
			e.replace(back, both)
			return true
		}
		if second.n != registers.Sp && second.n != sp || second.op.stores() || first.op.isBarrier() || first.mentions(second.d) ||
			first.d == second.n || first.op.isAccess() && (first.op.stores() || first.op.mode().setsSeveral()) {
			return false
		}
	}
}

func pairOf(first, second *inst) (both inst, ok bool) {
	if first.op != second.op && first.op != second.op.in(unscaledMode) || first.symbol != 0 ||
		first.size != second.size || first.n != second.n || abs(first.imm-second.imm) != int64(first.size) ||
		!first.op.stores() && (first.d == first.n || first.d == second.d) {
		return both, false
	}
	both = inst{op: second.op.in(pairMode), size: first.size, d: first.d, a: second.d, n: first.n, imm: first.imm}
	if second.imm < first.imm {
		both.d, both.a, both.imm = second.d, first.d, second.imm
	}
	return both, (both.size > 8 || instructions[both.op].as[both.logSize()] != 0) && isPairOffset(both.imm, both.size)
}

// putSum is put for an addition or a subtraction of an immediate. If that steps a register whose
// last use was as the base of an access, the access takes the step.
func (e *encoder) putSum(sum inst) {
	step := sum.imm
	if sum.op == subImm {
		step = -step
	}
	for back := 0; sum.d == sum.n && sum.size == 8 && sum.d != sp && isUnscaledOffset(step); back++ {
		i := e.earlier(back)
		// A fault in between must find the frame where the row table says.
		if i == nil || i.op.isBarrier() || back > 0 && sum.d == registers.Sp {
			break
		}
		if !i.mentions(sum.d) {
			continue
		}
		if !i.op.isAccess() || !i.op.mode().addsOffset() || i.symbol != 0 || i.d == sum.d || i.imm != 0 && i.imm != step {
			break
		}
		stepping := inst{op: i.op.in(preIndexMode), size: i.size, d: i.d, n: i.n, imm: step}
		if i.imm == 0 {
			stepping.op = i.op.in(postIndexMode)
		}
		e.replace(back, stepping)
		return
	}
	e.put(sum)
}

func (i *inst) mentions(r abi.Reg) bool {
	has := func(letters string) bool { return strings.ContainsAny(instructions[i.op].operands, letters) }
	return i.d == r && has("dDT") || i.n == r && has("nNWU") || i.m == r && has("mVEX") || i.a == r && has("a")
}
