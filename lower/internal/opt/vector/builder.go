// Package vector has the loop vectoriser, in the files loop*.go, and the SLP vectoriser of straight-line
// code, in slp*.go. Both price their code with one builder before they keep it.
package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// vectorBuilder makes vector code that is in no block yet, so that it can be priced and dropped.
// It builds the operations that the target lacks from those that it has.
type vectorBuilder struct {
	opt.Target
	f *ssa.Func

	home, before ssa.BlockID // where the code and the setup are bound for, as Value.Block
	code, setup  []ssa.ID    // the setup is what needs only constants and other setup
	stmt         int32
	cost         int // of the code
	failed       bool
}

func (b *vectorBuilder) begin(o *opt.Optimizer, home, before ssa.BlockID) {
	*b = vectorBuilder{Target: o.Target, f: o.Func, home: home, before: before, code: b.code[:0], setup: b.setup[:0]}
}

func (b *vectorBuilder) fail() ssa.ID {
	b.failed = true
	return b.repeated(ir.I8, 0)
}

func (b *vectorBuilder) has(op ssa.LaneOp, lane ir.Type) bool { return b.LaneCost(op, lane) > 0 }

// add appends a value that costs so much, unless it is a Lanes that is there already.
func (b *vectorBuilder) add(v ssa.Value, cost int) ssa.ID {
	const memory = 64
	f, list := b.f, &b.code
	v.Block, v.Stmt = b.home, b.stmt
	if v.Op == ssa.Lanes {
		if b.before != b.home && !slices.ContainsFunc(f.Args(&v), func(arg ssa.ID) bool { return f.Values[arg].Block == b.home }) {
			v.Block, list, cost = b.before, &b.setup, 0
		}
		for _, id := range (*list)[max(0, len(*list)-memory):] {
			if old := &f.Values[id]; old.Args == v.Args && old.Aux == v.Aux && old.From == v.From && old.Type == v.Type && old.Op == v.Op {
				return id
			}
		}
	}
	*list, b.cost = append(*list, f.NewValue(v)), b.cost+cost
	return (*list)[len(*list)-1]
}

func (b *vectorBuilder) repeated(lane ir.Type, k uint64) ssa.ID {
	return b.f.VectorConst(ssa.Repeated(lane, k))
}

// splat has a scalar in every lane.
func (b *vectorBuilder) splat(lane ir.Type, id ssa.ID) ssa.ID {
	if k, ok := b.f.ConstBits(id); ok {
		return b.repeated(lane, k)
	}
	if lane.IsFloat() {
		return b.unary(ssa.LaneSpread, lane, id, 0)
	}
	return b.unary(ssa.LaneSplat, lane, id, 0)
}

// first is the scalar of type t in the low bytes of a vector.
func (b *vectorBuilder) first(t ir.Type, x ssa.ID) ssa.ID {
	v, cost := ssa.LanesValue(ssa.LaneFirst, t, 0, [3]ssa.ID{x}), 1
	v.Type = t.AtLeast(ir.I32)
	if t.IsFloatOrVector() {
		cost = 0
	}
	return b.add(v, cost)
}

// store adds a Store of as much of a vector as its type says.
func (b *vectorBuilder) store(v ssa.Value) ssa.ID {
	if v.From != ir.V128 {
		v.Args[0] = b.first(v.From, v.Args[0])
	}
	return b.add(v, 1)
}

func (b *vectorBuilder) unary(op ssa.LaneOp, lane ir.Type, x ssa.ID, n int) ssa.ID {
	return b.lanes(op, lane, n, [3]ssa.ID{x})
}

func (b *vectorBuilder) binary(op ssa.LaneOp, lane ir.Type, x, y ssa.ID) ssa.ID {
	return b.lanes(op, lane, 0, [3]ssa.ID{x, y})
}

// slowness is the instructions that a division or a square root costs beyond one, for any number of lanes.
func (b *vectorBuilder) slowness() int { return b.Costs.FloatDivide.Slots/b.Costs.Float.Slots - 1 }

func (b *vectorBuilder) lanes(op ssa.LaneOp, lane ir.Type, n int, args [3]ssa.ID) ssa.ID {
	cost := b.LaneCost(op, lane)
	if cost == 0 {
		return b.emulate(op, lane, n, args[0], args[1], args[2])
	}
	if op == ssa.LaneDiv || op == ssa.LaneSqrt {
		cost += b.slowness()
	}
	return b.add(ssa.LanesValue(op, lane, n, args), cost)
}

// costOf is that of an operation, or 0 if it cannot be built. It drops the code so far.
func (b *vectorBuilder) costOf(op ssa.LaneOp, lane ir.Type, n int) int {
	b.code, b.cost, b.failed = b.code[:0], 0, false
	b.lanes(op, lane, n, [3]ssa.ID{b.repeated(lane, 1), b.repeated(lane, 2)})
	b.code = b.code[:0]
	if b.failed {
		return 0
	}
	return b.cost
}

func (b *vectorBuilder) blend(lane ir.Type, mask, yes, no ssa.ID) ssa.ID {
	switch zero := b.repeated(lane, 0); {
	case no == zero:
		return b.binary(ssa.LaneAnd, lane, mask, yes)
	case yes == zero:
		return b.binary(ssa.LaneAndNot, lane, mask, no)
	}
	return b.lanes(ssa.LaneBlend, lane, 0, [3]ssa.ID{mask, yes, no})
}

func (b *vectorBuilder) complement(lane ir.Type, x ssa.ID) ssa.ID {
	return b.binary(ssa.LaneXor, lane, x, b.repeated(lane, lane.Mask()))
}

func (b *vectorBuilder) emulate(op ssa.LaneOp, lane ir.Type, n int, x, y, z ssa.ID) ssa.ID {
	sign := uint64(1) << (lane.Bits() - 1)
	with := func(op ssa.LaneOp, x ssa.ID, k uint64) ssa.ID { return b.binary(op, lane, x, b.repeated(lane, k)) }
	switch {
	case op == ssa.LaneBlend:
		return b.binary(ssa.LaneOr, lane, b.binary(ssa.LaneAnd, lane, x, y), b.binary(ssa.LaneAndNot, lane, x, z))
	case op == ssa.LaneGreaterU:
		return b.binary(ssa.LaneGreater, lane, with(ssa.LaneXor, x, sign), with(ssa.LaneXor, y, sign))
	case op == ssa.LaneMin || op == ssa.LaneMinU:
		return b.blend(lane, b.binary(greaterFor(op == ssa.LaneMin), lane, y, x), x, y)
	case op == ssa.LaneMax || op == ssa.LaneMaxU:
		return b.blend(lane, b.binary(greaterFor(op == ssa.LaneMax), lane, x, y), x, y)
	case op == ssa.LaneNeg && lane.IsFloat():
		return with(ssa.LaneXor, x, sign)
	case op == ssa.LaneNeg:
		return b.binary(ssa.LaneSub, lane, b.repeated(lane, 0), x)
	case op == ssa.LaneAbs && lane.IsFloat():
		return with(ssa.LaneAnd, x, sign-1)
	case op == ssa.LaneAbs:
		negative := b.binary(ssa.LaneGreater, lane, b.repeated(lane, 0), x)
		return b.binary(ssa.LaneSub, lane, b.binary(ssa.LaneXor, lane, x, negative), negative)
	case op == ssa.LaneShl && lane == ir.I8:
		return with(ssa.LaneAnd, b.unary(op, ir.I16, x, n), lane.Mask()<<n)
	case op == ssa.LaneShrL && lane == ir.I8:
		return with(ssa.LaneAnd, b.unary(op, ir.I16, x, n), lane.Mask()>>n)
	case op == ssa.LaneShrA:
		return with(ssa.LaneSub, with(ssa.LaneXor, b.unary(ssa.LaneShrL, lane, x, n), sign>>n), sign>>n)
	case op == ssa.LaneMul && lane == ir.I8: // the even and the odd bytes apart
		low := b.repeated(ir.I16, lane.Mask())
		odd := b.binary(op, ir.I16, b.unary(ssa.LaneShrL, ir.I16, x, lane.Bits()), b.binary(ssa.LaneAndNot, lane, low, y))
		return b.binary(ssa.LaneOr, lane, b.binary(ssa.LaneAnd, lane, b.binary(op, ir.I16, x, y), low), odd)
	}
	return b.fail()
}

func greaterFor(signed bool) ssa.LaneOp {
	if signed {
		return ssa.LaneGreater
	}
	return ssa.LaneGreaterU
}

// laneOps has the operations that are the same on each lane as on a scalar of its width.
var laneOps = [ir.NumOps]ssa.LaneOp{
	ir.Add: ssa.LaneAdd, ir.Sub: ssa.LaneSub, ir.Mul: ssa.LaneMul, ir.Neg: ssa.LaneNeg,
	ir.And: ssa.LaneAnd, ir.Or: ssa.LaneOr, ir.Xor: ssa.LaneXor,
	ir.Shl: ssa.LaneShl, ir.ShrL: ssa.LaneShrL, ir.ShrA: ssa.LaneShrA,
	ir.FAdd: ssa.LaneAdd, ir.FSub: ssa.LaneSub, ir.FMul: ssa.LaneMul, ir.FQuot: ssa.LaneDiv,
	ir.FSqrt: ssa.LaneSqrt, ir.FNeg: ssa.LaneNeg, ir.FAbs: ssa.LaneAbs,
}

func isShift(op ir.Op) bool { return op == ir.Shl || op == ir.ShrL || op == ir.ShrA }

// scalarCost is what vectorBuilder would charge for an operation on one lane.
func (b *vectorBuilder) scalarCost(v *ssa.Value) int {
	if v.Op == ir.FQuot || v.Op == ir.FSqrt {
		return 1 + b.slowness()
	}
	return 1
}

// transportOf is the type that moves so many bytes, at least 4, to or from a vector register.
func transportOf(bytes int) ir.Type {
	switch {
	case bytes >= ir.V128.Size():
		return ir.V128
	case bytes >= ir.F64.Size():
		return ir.F64
	}
	return ir.F32
}

// integerLike is the integer type as wide as t.
func integerLike(t ir.Type) ir.Type { return ir.IntegerOfSize(t.Size()) }
