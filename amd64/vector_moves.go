package amd64

import (
	"math"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file selects the operations that move lanes or change their width. On 32 bytes, most instructions
// work on the two blocks apart, so another must bring the quarters of a vector to the right block.

// shuffle is the immediate that picks four lanes.
func shuffle(a, b, c, d int64) int64 { return a | b<<2 | c<<4 | d<<6 }

// order picks four lanes of 32 bits in each block.
func (s laneSelector) order(x mach.VReg, a, b, c, d int64) mach.VReg {
	return s.withImm(pshufd, 4, shuffle(a, b, c, d), x)
}

// crossed exchanges the middle quarters of 32 bytes.
func (s laneSelector) crossed(x mach.VReg) mach.VReg {
	if s.width == xmmSize || s.byBlocks {
		return x
	}
	return s.withImm(permq, 8, shuffle(0, 2, 1, 3), x)
}

// permute needs no vector of indexes if they are constant and move whole quarters.
func (s laneSelector) permute(x, indexes ssa.ID) mach.VReg {
	from, movesQuarters := s.F.VectorBits(indexes)
	var quarters int64
	for i := range 4 {
		low, high := from.Get(ir.I32, 2*i)%8, from.Get(ir.I32, 2*i+1)%8
		quarters, movesQuarters = quarters|int64(low/2)<<(2*i), movesQuarters && low%2 == 0 && high == low+1
	}
	if !movesQuarters {
		return s.emit(permd, 4, s.Reg(indexes), s.Reg(x))
	}
	dst, in := s.readingWith(permq, 8, x, ymmSize)
	in.Imm(quarters)
	return dst
}

// interleaving is the instruction for the lower halves of two blocks, or if n is 1 for the upper halves.
func interleaving(lane ir.Type, n int) simd {
	if lane.IsFloat() {
		return [...]simd{unpcklp, unpckhp}[n]
	}
	return [...]simd{punpckl, punpckh}[n]
}

func (s laneSelector) move(c ir.LaneCall, v *ssa.Value) mach.VReg {
	size, n := mach.Size(c.Lane), int64(c.N)
	switch {
	case c.Op == ir.LaneSplat && s.loadsVector(v.Args[0], int(size)), c.Op == ir.LaneSpread && n == 0 && s.avx2:
		return s.reading(pbroadcast, size, v.Args[0], int(size))
	case c.Op == ir.LanePermute:
		return s.permute(v.Args[0], v.Args[1])
	case c.Op == ir.LaneJoin:
		dst, in := s.readingWith(inserti128, size, v.Args[1], xmmSize, s.Reg(v.Args[0]))
		in.Imm(1)
		return dst
	}
	args := s.Regs(v)
	switch x, y := args[0], args[1]; c.Op {
	case ir.LaneFirst:
		return s.narrow().emit(movFromVector, mach.Size(v.Type), x)
	case ir.LaneBits, ir.LaneSigns:
		if size == 1 {
			return s.emit(pmovmskb, size, x)
		}
		return s.emit(movmsk, size, x)
	case ir.LaneFromWord:
		return s.narrow().emit(movToVector, 8, x)
	case ir.LaneSplat:
		return s.splat(size, s.narrow().emit(movToVector, 8, x))
	case ir.LaneSpread:
		return s.spread(size, x, n)
	case ir.LaneZip:
		return s.emit(interleaving(c.Lane, c.N), size, s.crossed(x), s.crossed(y))
	case ir.LanePick:
		return s.withImm(shufp, 8, n|n<<2, x, y)
	case ir.LaneReverse:
		x = s.reverseBlocks(c.Lane, x)
		if s.width == xmmSize {
			return x
		}
		return s.withImm(permq, 8, shuffle(2, 3, 0, 1), x)
	case ir.LaneDown:
		return s.withImm(psrldq, 8, n, x)
	case ir.LaneSlideBlocks:
		if s.sse42 {
			return s.withImm(palignr, 1, n, y, x)
		}
		return s.emit(por, 8, s.withImm(psrldq, 1, n, x), s.withImm(pslldq, 1, xmmSize-n, y))
	case ir.LaneMiddle:
		const upperThenLower = 0x21
		return s.withImm(perm2i128, 1, upperThenLower, x, y)
	default:
		return s.withImm(extracti128, size, n, x)
	}
}

func (s laneSelector) splat(size uint8, x mach.VReg) mach.VReg {
	if s.avx2 {
		return s.emit(pbroadcast, size, x)
	}
	for ; size < 4; size *= 2 {
		x = s.emit(punpckl, size, x, x)
	}
	return s.spread(size, x, 0)
}

func (s laneSelector) spread(size uint8, x mach.VReg, n int64) mach.VReg {
	if size == 4 {
		x = s.order(x, n%4, n%4, n%4, n%4)
	}
	switch quarter := n * int64(size) / 8; {
	case s.width == ymmSize:
		return s.withImm(permq, 8, shuffle(quarter, quarter, quarter, quarter), x)
	case size == 8:
		return s.order(x, 2*n, 2*n+1, 2*n, 2*n+1)
	}
	return x
}

func (s laneSelector) reverseBlocks(lane ir.Type, x mach.VReg) mach.VReg {
	switch size := lane.Size(); {
	case size == 4:
		return s.order(x, 3, 2, 1, 0)
	case size == 8:
	case s.sse42:
		indexes := ir.VectorFrom(ir.I8, func(i int) uint64 { return uint64(i%xmmSize ^ (xmmSize - size)) })
		return s.emit(pshufb, 1, x, s.VectorReg(s.width, indexes))
	default:
		if size == 1 {
			x = s.emit(por, 8, s.withImm(psrl, 2, 8, x), s.withImm(psll, 2, 8, x))
		}
		backwards := shuffle(3, 2, 1, 0)
		x = s.withImm(pshufhw, 2, backwards, s.withImm(pshuflw, 2, backwards, x))
	}
	return s.order(x, 2, 3, 0, 1)
}

func (s laneSelector) widen(c ir.LaneCall, id ssa.ID) mach.VReg {
	i, size := pmovsx, mach.Size(c.Lane)
	switch {
	case c.Op == ir.LaneWideFloat:
		i = cvtdq2pd
	case c.Lane.IsFloat():
		i = cvtps2pd
	case c.Op == ir.LaneWidenU:
		i = pmovzx
	}
	if c.N == 0 && s.offers(i, size, s.width) {
		inner := s.Value(id)
		if op, half := inner.LaneOp(); inner.Op == ssa.Lanes && op == c.Op && half == 0 && (i == pmovsx || i == pmovzx) &&
			inner.From.Doubled() == c.Lane && s.Foldable(id) {
			return s.reading([...]simd{pmovsx: pmovsxTwice, pmovzx: pmovzxTwice}[i], size/2, inner.Args[0], s.width/4)
		}
		return s.reading(i, size, id, s.width/2)
	}
	switch x, unpack := s.Reg(id), interleaving(c.Lane, c.N); {
	case s.width == ymmSize:
		return s.emit(i, size, s.withImm(extracti128, size, 1, x))
	case i == pmovzx:
		return s.emit(unpack, size, x, s.repeated(c.Lane, 0))
	case i != pmovsx || s.sse42:
		return s.emit(i, size, s.order(x, 2, 3, 2, 3))
	case size == 4:
		return s.emit(unpack, size, x, s.withImm(psra, size, 31, x))
	default:
		return s.withImm(psra, 2*size, int64(c.Lane.Bits()), s.emit(unpack, size, x, x))
	}
}

// pack first extends the part to keep, unless it fits or is meant to saturate.
func (s laneSelector) pack(c ir.LaneCall, x, y mach.VReg) mach.VReg {
	i, prepare := packss, func(x mach.VReg) mach.VReg { return x }
	switch {
	case c.Lane == ir.F64:
		return s.packFloats(c, x, y)
	case c.Op == ir.LaneUpper:
		return s.crossed(s.withImm(shufp, 4, shuffle(1, 3, 1, 3), x, y))
	case c.Lane == ir.I64:
		return s.crossed(s.withImm(shufp, 4, shuffle(0, 2, 0, 2), x, y))
	case c.Op == ir.LaneSaturate, c.N == ir.FitsSigned:
	case c.Op == ir.LaneSaturateU, c.N == ir.FitsUnsigned && s.offers(packus, mach.Size(c.Lane), s.width):
		i = packus
	case s.offers(packus, mach.Size(c.Lane), s.width):
		i, prepare = packus, func(x mach.VReg) mach.VReg { return s.emit(pand, 8, x, s.repeated(c.Lane, c.Lane.Halved().Mask())) }
	default:
		prepare = func(x mach.VReg) mach.VReg { return s.withImm(psra, 4, 16, s.withImm(psll, 4, 16, x)) }
	}
	first := prepare(x)
	second := first
	if x != y {
		second = prepare(y)
	}
	return s.crossed(s.emit(i, mach.Size(c.Lane), first, second))
}

func (s laneSelector) packFloats(c ir.LaneCall, x, y mach.VReg) mach.VReg {
	convert := func(x mach.VReg) mach.VReg {
		if c.Op == ir.LaneNarrow {
			return s.emit(cvtpd2ps, 8, x)
		}
		if c.N&ir.NotNaN == 0 {
			x = s.emit(andp, 8, s.withImm(cmpp, 8, lanesEqual, x, x), x)
		}
		if c.N&ir.NotTooLarge == 0 {
			x = s.emit(minp, 8, s.repeated(ir.F64, ir.F64.FloatBits(math.MaxInt32)), x)
		}
		return s.emit(cvttpd2dq, 8, x)
	}
	if s.width == ymmSize {
		return s.withImm(inserti128, 8, 1, convert(x), convert(y))
	}
	return s.emit(unpcklp, 8, convert(x), convert(y))
}
