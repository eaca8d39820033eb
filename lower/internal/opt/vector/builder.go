// Package vector has the loop vectoriser, in the files loop*.go, and the SLP vectoriser of straight-line
// code, in slp*.go. Both price their code with one builder before they keep it.
package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

// vectorBuilder makes vector code that is in no block yet, so that it can be priced and dropped.
type vectorBuilder struct {
	opt.Target
	f *ssa.Func

	home, before ssa.BlockID // where the code and the setup are bound for, as Value.Block
	code, setup  []ssa.ID    // the setup is what needs only constants and other setup
	stmt         int32
	cost         int                   // of the code
	built        lanes.Builder[ssa.ID] // emits through this builder
}

func (b *vectorBuilder) begin(o *opt.Optimizer, home, before ssa.BlockID) {
	*b = vectorBuilder{Target: o.Target, f: o.Func, home: home, before: before, code: b.code[:0], setup: b.setup[:0]}
	b.built = lanes.Builder[ssa.ID]{Unit: &b.Unit, Emitter: b, Bytes: ir.BlockSize}
}

func (b *vectorBuilder) fail() ssa.ID {
	b.built.Failed = true
	return b.repeated(ir.I8, 0)
}

func (b *vectorBuilder) has(op ir.LaneOp, lane ir.Type) bool { return b.Has(op, lane, b.built.Bytes) }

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
	return b.built.Repeated(lane, k)
}

// splat has a scalar in every lane.
func (b *vectorBuilder) splat(lane ir.Type, id ssa.ID) ssa.ID {
	if k, ok := b.f.ConstBits(id); ok {
		return b.repeated(lane, k)
	}
	if lane.IsFloat() {
		return b.unary(ir.LaneSpread, lane, id, 0)
	}
	return b.unary(ir.LaneSplat, lane, id, 0)
}

// first is the scalar of type t in the low bytes of a vector.
func (b *vectorBuilder) first(t ir.Type, x ssa.ID) ssa.ID {
	v, cost := ssa.LanesValue(b.call(ir.LaneFirst, t, 0), [3]ssa.ID{x}), 1
	if t.IsFloatOrVector() {
		cost = 0
	}
	return b.add(v, cost)
}

// store adds a Store of as much of a vector as its type says.
func (b *vectorBuilder) store(v ssa.Value) ssa.ID {
	v.Args[0] = b.low(v.From, v.Args[0])
	return b.add(v, 1)
}

// low is as many of the first bytes of a vector as type t has.
func (b *vectorBuilder) low(t ir.Type, x ssa.ID) ssa.ID {
	switch {
	case !t.IsVector():
		return b.first(t, x)
	case t.Size() < b.f.Values[x].Type.Size():
		return b.add(ssa.LanesValue(b.call(ir.LaneHalf, ir.I8, 0), [3]ssa.ID{x}), 0)
	}
	return x
}

func (b *vectorBuilder) unary(op ir.LaneOp, lane ir.Type, x ssa.ID, n int) ssa.ID {
	return b.lanes(op, lane, n, [3]ssa.ID{x})
}

func (b *vectorBuilder) binary(op ir.LaneOp, lane ir.Type, x, y ssa.ID) ssa.ID {
	return b.lanes(op, lane, 0, [3]ssa.ID{x, y})
}

// slowness is the instructions that a division or a square root costs beyond one, for any number of lanes.
func (b *vectorBuilder) slowness() int { return b.Costs.FloatDivide.Slots/b.Costs.Float.Slots - 1 }

// lanes builds what the target lacks from what it has.
func (b *vectorBuilder) lanes(op ir.LaneOp, lane ir.Type, n int, args [3]ssa.ID) ssa.ID {
	return b.built.Numbered(op, lane, n, args[:]...)
}

// Emit is as [lanes.Emitter] says.
func (b *vectorBuilder) Emit(c ir.LaneCall, args [3]ssa.ID) ssa.ID {
	if c.Bytes == ir.MaxVectorSize && b.Has(ir.LanePermute, ir.I32, c.Bytes) {
		return b.emitWide(c, args)
	}
	return b.emit(c, args)
}

func (b *vectorBuilder) emit(c ir.LaneCall, args [3]ssa.ID) ssa.ID {
	cost := b.LaneCost(c.Op, c.Lane, c.Bytes)
	if c.Op == ir.LaneDiv || c.Op == ir.LaneSqrt {
		cost += b.slowness()
	}
	return b.add(ssa.LanesValue(c, args), cost)
}

// Constant is as [lanes.Emitter] says.
func (b *vectorBuilder) Constant(bytes int, bits ir.VectorBits) ssa.ID {
	return b.f.VectorConst(bytes, bits)
}

// call is an operation on vectors of the builder's size.
func (b *vectorBuilder) call(op ir.LaneOp, lane ir.Type, n int) ir.LaneCall {
	return ir.LaneCall{Op: op, Lane: lane, Bytes: b.built.Bytes, N: n}
}

// costOf is that of an operation, or 0 if it cannot be built. It drops the code so far.
func (b *vectorBuilder) costOf(op ir.LaneOp, lane ir.Type, n int) int {
	b.code, b.cost, b.built.Failed = b.code[:0], 0, false
	b.lanes(op, lane, n, [3]ssa.ID{b.repeated(lane, 1), b.repeated(lane, 2)})
	b.code = b.code[:0]
	if b.built.Failed {
		return 0
	}
	return b.cost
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
	case bytes == ir.V256.Size():
		return ir.V256
	case bytes >= ir.V128.Size():
		return ir.V128
	case bytes >= ir.F64.Size():
		return ir.F64
	}
	return ir.F32
}

// integerLike is the integer type as wide as t.
func integerLike(t ir.Type) ir.Type { return ir.IntegerOfSize(t.Size()) }
