package amd64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// These have the operations that are one two-address instruction, where it exists at the lane's size.
var (
	integerLanes = [ssa.NumLaneOps]mnemonic{
		ssa.LaneAdd: padd, ssa.LaneSub: psub, ssa.LaneMul: pmull,
		ssa.LaneMulHigh: pmulhuw, ssa.LaneMulShort: pmaddwd, ssa.LaneMulLow: pmuludq,
		ssa.LaneMin: pmins, ssa.LaneMax: pmaxs, ssa.LaneMinU: pminu, ssa.LaneMaxU: pmaxu,
		ssa.LaneEqual: pcmpeq, ssa.LaneGreater: pcmpgt,
		ssa.LaneAnd: pand, ssa.LaneAndNot: pandn, ssa.LaneOr: por, ssa.LaneXor: pxor,
		ssa.LaneShl: psll, ssa.LaneShrL: psrl, ssa.LaneShrA: psra, ssa.LaneZip: punpckl, ssa.LaneDot: pmaddwd,
	}
	floatLanes = [ssa.NumLaneOps]mnemonic{
		ssa.LaneAdd: addp, ssa.LaneSub: subp, ssa.LaneMul: mulp, ssa.LaneDiv: divp, ssa.LaneMin: minp, ssa.LaneMax: maxp,
		ssa.LaneAnd: andps, ssa.LaneAndNot: andnps, ssa.LaneOr: orps, ssa.LaneXor: xorps, ssa.LaneZip: unpcklp,
	}
)

var variableShifts = [ssa.NumLaneOps]mnemonic{ssa.LaneShlBy: psll, ssa.LaneShrLBy: psrl, ssa.LaneShrABy: psra}

// onHalf is m, which interleaves the lower halves of two vectors, or if n is 1 its form for the upper halves.
func onHalf(m mnemonic, n int64) mnemonic {
	if n == 0 {
		return m
	}
	return [...]mnemonic{punpckl: punpckh, unpcklp: unpckhp}[m]
}

// laneMnemonic is the one instruction that does an operation, or 0.
func (has features) laneMnemonic(op ssa.LaneOp, lane ir.Type) mnemonic {
	m := integerLanes[op]
	if lane.IsFloat() {
		m = floatLanes[op]
	}
	isRecent := (m == pmins || m == pmaxs || m == pmull) && lane != ir.I16 || (m == pminu || m == pmaxu) && lane != ir.I8
	if isRecent && !has.sse41 || instructions[m].as.at(mach.Size(lane)) == 0 {
		return 0
	}
	return m
}

// laneSequences counts the instructions of the other operations, by the type of a lane.
var laneSequences = [ssa.NumLaneOps][ir.NumScalars]uint8{
	ssa.LaneMul:         {ir.I32: 6},
	ssa.LaneMin:         {ir.I32: 4},
	ssa.LaneMax:         {ir.I32: 4},
	ssa.LaneMinU:        {ir.I16: 6, 6},
	ssa.LaneMaxU:        {ir.I16: 6, 6},
	ssa.LaneShlBy:       {ir.I16: 2, 2, 1},
	ssa.LaneShrLBy:      {ir.I16: 2, 2, 1},
	ssa.LaneShrABy:      {ir.I16: 2, 2},
	ssa.LaneUpper:       {ir.I64: 1},
	ssa.LaneSaturate:    {ir.I16: 1, 1},
	ssa.LaneSqrt:        {ir.F32: 1, ir.F64: 1},
	ssa.LaneEqual:       {ir.I64: 3, ir.F32: 1, ir.F64: 1},
	ssa.LaneGreater:     {ir.F32: 1, ir.F64: 1},
	ssa.LaneAtLeast:     {ir.F32: 1, ir.F64: 1},
	ssa.LaneFromWord:    {ir.I8: 1, 1, 1, 1},
	ssa.LaneFirst:       {ir.I8: 1, 1, 1, 1, ir.F32: 1, 1},
	ssa.LaneSplat:       {ir.I8: 4, 3, 2, 2},
	ssa.LaneSpread:      {ir.I32: 1, 1, ir.F32: 1, 1},
	ssa.LanePick:        {ir.I64: 1, ir.F64: 1},
	ssa.LaneReverse:     {ir.I8: 6, 3, 1, 1, ir.F32: 1, 1},
	ssa.LaneDown:        {ir.I8: 1},
	ssa.LaneWiden:       {ir.I8: 2, 2, 2, ir.F32: 1},
	ssa.LaneWidenU:      {ir.I8: 1, 1, 1},
	ssa.LaneNarrow:      {ir.I16: 3, 4, 1, ir.F64: 3},
	ssa.LaneToFloat:     {ir.I32: 1},
	ssa.LaneToInt:       {ir.F32: 5},
	ssa.LaneWideFloat:   {ir.I32: 2},
	ssa.LaneNarrowToInt: {ir.F64: 9},
	ssa.LaneSumBytes:    {ir.I8: 1},
}

func (has features) laneCost(op ssa.LaneOp, lane ir.Type) int {
	if has.laneMnemonic(op, lane) != 0 {
		return 1
	}
	return int(laneSequences[op][lane])
}

// shuffle is the immediate that picks four lanes.
func shuffle(a, b, c, d int64) int64 { return signed(a|b<<2|c<<4|d<<6, 1) }

// These are immediates of cmpp.
const (
	lanesEqual = iota
	lanesLess
	lanesAtMost
)

// laneSelector emits the instructions of one operation. Each method returns the register of its result.
type laneSelector struct{ selector }

func (s selector) SelectLanes(dst mach.VReg, v *ssa.Value) { laneSelector{s}.lanes(dst, v) }

func (s laneSelector) lanes(dst mach.VReg, v *ssa.Value) {
	args := s.Regs(v)
	op, n := v.LaneOp()
	switch x, y, size, m := args[0], args[1], mach.Size(v.From), s.laneMnemonic(op, v.From); {
	case op == ssa.LaneFirst:
		s.Emit(formUnary, byWidth(v.Type, movd, movq), mach.Size(v.Type)).Def(dst).Use(x)
		return
	case op == ssa.LaneBits:
		s.Emit(formUnary, pmovmskb, 4).Def(dst).Use(x)
		return
	case m.has(byteImm):
		s.shift(m, size, x, n)
	case op == ssa.LaneZip:
		s.two(onHalf(m, n), size, x, y)
	case m != 0:
		s.two(m, size, x, y)
	case op.IsElementwise():
		s.arithmetic(op, v.From, x, y)
	case op.MovesLanes():
		s.rearrange(op, size, x, y, n)
	default:
		s.convert(op, v.From, x, y, n)
	}
	s.RenameResult(dst)
}

func (s laneSelector) one(m mnemonic, size uint8, x mach.VReg) mach.VReg {
	dst := s.NewVector()
	s.Emit(formUnary, m, size).Def(dst).Use(x)
	return dst
}

func (s laneSelector) two(m mnemonic, size uint8, x, y mach.VReg) mach.VReg {
	dst, role := s.NewVector(), mach.DefOver
	if m.has(commutes) {
		role = mach.Def
	}
	s.Emit(formBinary, m, size).Operand(role, dst).Use(x).Use(y)
	return dst
}

func (s laneSelector) twoImm(m mnemonic, size uint8, x, y mach.VReg, k int64) mach.VReg {
	dst := s.NewVector()
	s.Emit(formBinaryImm, m, size).Operand(mach.DefOver, dst).Use(x).Use(y).Imm(k)
	return dst
}

func (s laneSelector) shift(m mnemonic, size uint8, x mach.VReg, n int64) mach.VReg {
	dst := s.NewVector()
	s.binaryImm(m, size, dst, x, n)
	return dst
}

func (s laneSelector) permute(m mnemonic, x mach.VReg, order int64) mach.VReg {
	dst := s.NewVector()
	s.Emit(formUnaryImm, m, 4).Def(dst).Use(x).Imm(order)
	return dst
}

func (s laneSelector) arithmetic(op ssa.LaneOp, lane ir.Type, x, y mach.VReg) mach.VReg {
	switch size := mach.Size(lane); {
	case op == ssa.LaneSqrt:
		return s.one(sqrtp, size, x)
	case op == ssa.LaneMul: // the even and the odd lanes apart
		odd := s.two(pmuludq, 8, s.permute(pshufd, x, shuffle(1, 1, 3, 3)), s.permute(pshufd, y, shuffle(1, 1, 3, 3)))
		both := s.twoImm(shufp, 4, s.two(pmuludq, 8, x, y), odd, shuffle(0, 2, 0, 2))
		return s.permute(pshufd, both, shuffle(0, 2, 1, 3))
	case variableShifts[op] != 0:
		if size < 8 {
			y = s.shift(psrl, 8, y, 64-8*int64(size))
		}
		return s.two(variableShifts[op], size, x, y)
	case op == ssa.LaneMin, op == ssa.LaneMax, op == ssa.LaneMinU, op == ssa.LaneMaxU:
		a, b := x, y
		if op == ssa.LaneMinU || op == ssa.LaneMaxU {
			sign := s.RepeatedReg(lane, 1<<(lane.Bits()-1))
			a, b = s.two(pxor, 8, x, sign), s.two(pxor, 8, y, sign)
		}
		above := s.two(pcmpgt, size, a, b)
		if op == ssa.LaneMin || op == ssa.LaneMinU {
			x, y = y, x
		}
		return s.two(por, 8, s.two(pand, 8, x, above), s.two(pandn, 8, above, y))
	case !lane.IsFloat():
		halves := s.two(pcmpeq, 4, x, y)
		return s.two(pand, 8, halves, s.permute(pshufd, halves, shuffle(1, 0, 3, 2)))
	case op == ssa.LaneEqual:
		return s.twoImm(cmpp, size, x, y, lanesEqual)
	case op == ssa.LaneGreater:
		return s.twoImm(cmpp, size, y, x, lanesLess)
	default:
		return s.twoImm(cmpp, size, y, x, lanesAtMost)
	}
}

func (s laneSelector) rearrange(op ssa.LaneOp, size uint8, x, y mach.VReg, n int64) mach.VReg {
	switch op {
	case ssa.LaneFromWord:
		return s.one(movq, 8, x)
	case ssa.LaneSplat:
		for x = s.one(movq, 8, x); size < 4; size *= 2 {
			x = s.two(punpckl, size, x, x)
		}
	case ssa.LanePick:
		return s.twoImm(shufp, 8, x, y, n)
	case ssa.LaneReverse:
		return s.reverse(size, x)
	case ssa.LaneDown:
		return s.shift(psrldq, 8, x, n)
	}
	if size == 8 {
		return s.permute(pshufd, x, shuffle(2*n, 2*n+1, 2*n, 2*n+1))
	}
	return s.permute(pshufd, x, shuffle(n, n, n, n))
}

func (s laneSelector) reverse(size uint8, x mach.VReg) mach.VReg {
	backwards := shuffle(3, 2, 1, 0)
	switch size {
	case 1:
		x = s.two(por, 8, s.shift(psrl, 2, x, 8), s.shift(psll, 2, x, 8))
		fallthrough
	case 2:
		x = s.permute(pshufhw, s.permute(pshuflw, x, backwards), backwards)
	case 4:
		return s.permute(pshufd, x, backwards)
	}
	return s.permute(pshufd, x, shuffle(2, 3, 0, 1))
}

func (s laneSelector) convert(op ssa.LaneOp, lane ir.Type, x, y mach.VReg, n int64) mach.VReg {
	size, unpack := mach.Size(lane), onHalf(punpckl, n)
	switch {
	case op == ssa.LaneWideFloat || op == ssa.LaneWiden && lane == ir.F32:
		if n == 1 {
			x = s.permute(pshufd, x, shuffle(2, 3, 2, 3))
		}
		if lane == ir.F32 {
			return s.one(cvtps2pd, 8, x)
		}
		return s.one(cvtdq2pd, 8, x)
	case op == ssa.LaneWiden && lane == ir.I32:
		return s.two(unpack, size, x, s.shift(psra, size, x, 31))
	case op == ssa.LaneWiden:
		return s.shift(psra, 2*size, s.two(unpack, size, x, x), int64(lane.Bits()))
	case op == ssa.LaneWidenU:
		return s.two(unpack, size, x, s.RepeatedReg(lane, 0))
	case op == ssa.LaneNarrow || op == ssa.LaneSaturate:
		return s.narrow(lane, x, y, n)
	case op == ssa.LaneUpper:
		return s.twoImm(shufp, 4, x, y, shuffle(1, 3, 1, 3))
	case op == ssa.LaneToFloat:
		return s.one(cvtdq2ps, 8, x)
	case op == ssa.LaneToInt: // the machine gives the least integer for NaN and for all that is out of range
		tooBig := s.twoImm(cmpp, 4, s.RepeatedReg(lane, lane.FloatBits(1<<31)), x, lanesAtMost)
		return s.two(pand, 8, s.two(pxor, 8, s.one(cvttps2dq, 8, x), tooBig), s.twoImm(cmpp, 4, x, x, lanesEqual))
	case op == ssa.LaneNarrowToInt:
		return s.two(punpckl, 8, s.doublesToInts(x), s.doublesToInts(y))
	}
	return s.two(psadbw, 8, x, s.RepeatedReg(lane, 0))
}

func (s laneSelector) doublesToInts(x mach.VReg) mach.VReg {
	number := s.two(andps, 8, s.twoImm(cmpp, 8, x, x, lanesEqual), x)
	return s.one(cvttpd2dq, 8, s.two(minp, 8, number, s.RepeatedReg(ir.F64, ir.F64.FloatBits(math.MaxInt32))))
}

// narrow first extends the part to keep, unless it fits, so that the packing cannot saturate.
func (s laneSelector) narrow(lane ir.Type, x, y mach.VReg, fit int64) mach.VReg {
	m, prepare := packssdw, func(x mach.VReg) mach.VReg { return x }
	switch {
	case lane == ir.I64:
		return s.twoImm(shufp, 4, x, y, shuffle(0, 2, 0, 2))
	case lane == ir.F64:
		m, prepare = unpcklp, func(x mach.VReg) mach.VReg { return s.one(cvtpd2ps, 8, x) }
	case lane == ir.I16 && fit == ssa.FitsSigned:
		m = packsswb
	case lane == ir.I16 && fit == ssa.FitsUnsigned:
		m = packuswb
	case lane == ir.I16:
		m, prepare = packuswb, func(x mach.VReg) mach.VReg { return s.two(pand, 8, x, s.RepeatedReg(lane, math.MaxUint8)) }
	case fit != ssa.FitsSigned:
		prepare = func(x mach.VReg) mach.VReg { return s.shift(psra, 4, s.shift(psll, 4, x, 16), 16) }
	}
	low := prepare(x)
	if x == y {
		return s.two(m, 8, low, low)
	}
	return s.two(m, 8, low, prepare(y))
}

func (b *backend) MoveVector(dst, src abi.Reg) { b.Move(dst, src) }

func (b *backend) LoadVector(dst abi.Reg, from mach.Address) { b.op2(movups, 8, dst, b.at(from)) }

func (b *backend) StoreVector(to mach.Address, src abi.Reg) { b.op2(movups, 8, b.at(to), src) }

func (b *backend) ConstVector(dst abi.Reg, bits ssa.VectorBits) {
	if bits == (ssa.VectorBits{}) {
		b.zero(dst)
	} else {
		b.LoadVector(dst, mach.At(labelBase, int32(b.buf.Constant(bits[0], bits[1]))))
	}
}
