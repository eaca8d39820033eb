package amd64

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

var (
	integerLanes = [ssa.VectorConst]mnemonic{
		ssa.VectorAdd: padd, ssa.VectorSub: psub, ssa.VectorMul: pmull,
		ssa.VectorAnd: pand, ssa.VectorOr: por, ssa.VectorXor: pxor,
		ssa.VectorEqual: pcmpeq, ssa.VectorGreater: pcmpgt, ssa.VectorMin: pmins, ssa.VectorMax: pmaxs,
		ssa.VectorShl: psll, ssa.VectorShrL: psrl, ssa.VectorShrA: psra,
	}
	floatLanes = [ssa.VectorConst]mnemonic{
		ssa.VectorAdd: addp, ssa.VectorSub: subp, ssa.VectorMul: mulp, ssa.VectorDivide: divp, ssa.VectorSqrt: sqrtp,
	}
)

func laneMnemonic(op ssa.VectorOp, lane cmm.Type) mnemonic {
	if lane.IsFloat() {
		return floatLanes[op]
	}
	return integerLanes[op]
}

func (has features) hasVector(op ssa.VectorOp, lane cmm.Type) bool {
	m := laneMnemonic(op, lane)
	if (m == pmins || m == pmaxs) && lane != cmm.I16 && !has.sse41 {
		return false
	}
	return instructions[m].as.at(sizeOf(lane)) != 0
}

// These are immediates of pshufd, by the 32-bit lanes that they bring to the low end.
const (
	firstLaneEverywhere = 0x00
	evenLanes           = 0x08
	oddLanesSpaced      = 0x31 // to lanes 0 and 2
	upperHalf           = 0x0e
)

func (b *backend) Vector(in *mach.VectorInst) {
	size := sizeOf(in.Lane)
	switch in.Op {
	case ssa.VectorSpread:
		b.spread(size, in.Dst, in.A)
	case ssa.VectorLoad:
		b.loadLanes(in)
	case ssa.VectorStore:
		b.storeLanes(in)
	case ssa.VectorTotal:
		for _, lanes := range []int64{upperHalf, oddLanesSpaced}[:8/size] {
			b.op3(pshufd, 4, in.Scratch[0], in.A, b.imm(lanes))
			b.op2(padd, size, in.A, in.Scratch[0])
		}
		b.op2(movq, 8, in.Dst, in.A)
	case ssa.VectorSqrt:
		b.op2(sqrtp, size, in.Dst, in.A)
	case ssa.VectorShl, ssa.VectorShrL, ssa.VectorShrA:
		b.Move(in.Dst, in.A)
		b.op2(integerLanes[in.Op], size, in.Dst, b.imm(in.Count))
	default:
		if m := laneMnemonic(in.Op, in.Lane); m == pmull && size == 4 && !b.sse41 {
			b.multiplyLanes(in)
		} else {
			b.Move(in.Dst, in.A)
			b.op2(m, size, in.Dst, in.B)
		}
	}
}

func (b *backend) spread(size uint8, dst, scalar abi.Reg) {
	if scalar.Class() == abi.Int {
		b.op2(movq, 8, dst, scalar)
	} else {
		b.Move(dst, scalar)
	}
	for ; size < 4 || size == 8; size *= 2 {
		b.op2(punpckl, size, dst, dst)
	}
	if size == 4 {
		b.op3(pshufd, 4, dst, dst, b.imm(firstLaneEverywhere))
	}
}

// laneTransport gives the instruction that moves the elements of one vector.
func laneTransport(in *mach.VectorInst) (mnemonic, uint8) {
	if in.Element == in.Lane {
		return movups, 8
	}
	return fmov, ssa.VectorSize / sizeOf(in.Lane) * sizeOf(in.Element)
}

func (b *backend) loadLanes(in *mach.VectorInst) {
	m, bytes := laneTransport(in)
	if b.op2(m, bytes, in.Dst, b.at(in.Memory)); in.Element != in.Lane {
		b.zero(in.Scratch[0])
	}
	for size := sizeOf(in.Element); size < sizeOf(in.Lane); size *= 2 {
		b.op2(punpckl, size, in.Dst, in.Scratch[0])
	}
}

// storeLanes narrows by sign-extending the part to keep, which the packing then cannot saturate.
func (b *backend) storeLanes(in *mach.VectorInst) {
	r, size := in.A, sizeOf(in.Lane)
	if excess := int64(in.Lane.Bits() - in.Element.Bits()); excess > 0 {
		r = in.Scratch[0]
		b.Move(r, in.A)
		b.op2(psll, size, r, b.imm(excess))
		b.op2(psra, size, r, b.imm(excess))
	}
	for ; size > sizeOf(in.Element); size /= 2 {
		b.op2([...]mnemonic{2: packsswb, 4: packssdw}[size], size, r, r)
	}
	m, bytes := laneTransport(in)
	b.op2(m, bytes, b.at(in.Memory), r)
}

// multiplyLanes does without pmulld, by multiplying the even and the odd lanes apart.
func (b *backend) multiplyLanes(in *mach.VectorInst) {
	odd, other := in.Scratch[0], in.Scratch[1]
	b.op3(pshufd, 4, odd, in.A, b.imm(oddLanesSpaced))
	b.op3(pshufd, 4, other, in.B, b.imm(oddLanesSpaced))
	b.op2(pmuludq, 4, odd, other)
	b.Move(in.Dst, in.A)
	b.op2(pmuludq, 4, in.Dst, in.B)
	b.op3(pshufd, 4, in.Dst, in.Dst, b.imm(evenLanes))
	b.op3(pshufd, 4, odd, odd, b.imm(evenLanes))
	b.op2(punpckl, 4, in.Dst, odd)
}
