package primitive

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/lanes"
)

type partBuilder = lanes.Builder[value]

// operation computes one that takes or gives a vector.
func (l *legaliser) operation(e *ir.Expr) vector {
	op, t := e.Op.LaneOp(), l.resolve(l.p.VectorOperand(e))
	switch op {
	case 0:
		return l.onEachLane(e, t)
	case ir.LaneMake:
		return l.make(l.resolve(e.Type), e.Args[0])
	case ir.LaneCount:
		return l.single(l.word(t.Lanes()))
	case ir.LaneIndexes:
		return l.constantVector(t.MaskType(), ir.VectorFrom(t.MaskType().Lane(), func(i int) uint64 { return uint64(i) }))
	case ir.LaneCRC:
		t = ir.VectorOfSize(l.typeOf(e.Args[1]).Plain(), ir.BlockSize)
	}
	c := ir.LaneCall{Op: op, Lane: t.Lane(), Bytes: t.Size()}
	var args []vector
	for i, letter := range op.Operands() {
		switch id := e.Args[i]; letter {
		case 'n':
			c.N = int(l.p.Exprs[id].Bits())
		case 'v':
			args = append(args, l.operand(t, id))
		case 'm', 'k':
			args = append(args, l.operand(t.MaskType(), id))
		default:
			args = append(args, l.held(id))
		}
	}
	if c.N < 0 { // a slide may count from the end
		c.N += c.Count()
	}
	switch op {
	case ir.LaneJoin:
		c.Bytes = ir.MaxVectorSize
	case ir.LaneGather:
		return l.gather(args[0].parts[0], args[1])
	case ir.LaneLoadMasked, ir.LaneLoadFirst:
		return l.loadSome(args[0].parts[0], args[1], args[2])
	}
	return l.apply(c, args...)
}

// operand computes a vector, or a scalar for each lane of one.
func (l *legaliser) operand(t ir.Type, id value) vector {
	if l.typeOf(id).IsVector() {
		return l.vector(id)
	}
	return l.fromLanes(t, l.held(id).parts)
}

func (l *legaliser) make(t ir.Type, from value) vector {
	if !l.typeOf(from).IsVector() {
		var scalars []value
		for _, id := range l.p.Listed(nil, from) {
			scalars = append(scalars, l.held(id).parts[0])
		}
		return l.fromLanes(t, scalars)
	}
	v := l.vector(from)
	if bits, ok := l.bitsOf(v); ok {
		return l.constantVector(t, ir.VectorFrom(ir.I64, func(i int) uint64 { return bits[i%(v.t.Size()/ir.WordSize)] }))
	}
	switch c := (ir.LaneCall{Lane: t.Lane(), Bytes: ir.MaxVectorSize}); {
	case v.t.NarrowerThan(t):
		c.Op = ir.LaneJoin
		return l.apply(c, v, v)
	case v.t.WiderThan(t):
		c.Op = ir.LaneHalf
		return l.apply(c, v)
	}
	return vector{t, v.parts}
}

// attempt keeps what a function builds on the parts of vectors of type t, unless that fails or it has no parts.
func (l *legaliser) attempt(t ir.Type, build func(b *partBuilder) vector) (vector, bool) {
	if !l.hasUnit() {
		return vector{}, false
	}
	b, before := l.on(t), len(l.p.Stmts)
	v := build(b)
	if b.Failed || v.parts == nil {
		l.p.Stmts = l.p.Stmts[:before]
		return vector{}, false
	}
	return v, true
}

func (l *legaliser) apply(c ir.LaneCall, args ...vector) vector {
	v, ok := l.attempt(ir.VectorOfSize(c.Lane, c.Bytes), func(b *partBuilder) vector { return l.onParts(b, c, args) })
	if ok {
		return v
	}
	return l.byMeaning(c, args)
}

func partsAt(args []vector, i int) (parts []value) {
	for _, arg := range args {
		parts = append(parts, arg.parts[i])
	}
	return parts
}

func (l *legaliser) onParts(b *partBuilder, c ir.LaneCall, args []vector) vector {
	t, x := c.Result(), args[0]
	count := len(x.parts)
	switch c.Op.Shape() {
	case ir.Elementwise, ir.Blockwise:
		return l.eachPart(t, func(i int) value { return b.Numbered(c.Op, c.Lane, c.N, partsAt(args, i)...) })
	case ir.Widening:
		return l.eachPart(t, func(i int) value {
			half := c.N*count + i
			return b.Numbered(c.Op, c.Lane, half%2, x.parts[half/2])
		})
	case ir.Narrowing:
		at := func(i int) value { return args[i/count].parts[i%count] }
		return l.eachPart(t, func(i int) value { return b.Op(c.Op, c.Lane, at(2*i), at(2*i+1)) })
	case ir.Permuting:
		return l.permute(b, c, args)
	case ir.Reducing:
		return l.single(l.reduce(combining[c.Op], c.Lane, x))
	}
	switch c.Op {
	case ir.LaneHalf:
		return vector{t, []value{l.block(x, c.N)}}
	case ir.LaneJoin:
		return l.fromBlocks(t, x.parts[0], args[1].parts[0])
	case ir.LaneExtract:
		return l.single(l.extract(x, c.Lane, c.N))
	case ir.LaneInsert:
		var place ir.VectorBits
		place.Set(c.Lane, c.N, c.Lane.Mask())
		c.Op, c.N = ir.LaneBlend, 0
		return l.onParts(b, c, []vector{l.constantVector(t, place), l.fromLanes(t, args[1].parts), x})
	case ir.LaneSigns:
		return l.single(l.signs(x))
	case ir.LaneAny:
		return l.single(l.isNotZero(b, x))
	case ir.LaneKeep:
		return l.eachPart(t, func(i int) value {
			own := l.opConst(ir.ShrL, args[1].parts[0], uint64(i*c.Count()/count))
			return b.Op(ir.LaneAnd, c.Lane, x.parts[i], l.maskOfBits(b, t.MaskType().Lane(), own))
		})
	case ir.LaneCompress:
		return l.compress(b, x, args[1].parts[0])
	}
	return vector{t, []value{b.Op(c.Op, c.Lane, partsAt(args, 0)...)}}
}

var combining = [ir.NumLaneOps]ir.LaneOp{
	ir.LaneSum: ir.LaneAdd, ir.LaneLeast: ir.LaneMin, ir.LaneGreatest: ir.LaneMax, ir.LaneLeastU: ir.LaneMinU, ir.LaneGreatestU: ir.LaneMaxU,
}

// reduce combines the halves of a vector until one lane is left.
func (l *legaliser) reduce(op ir.LaneOp, lane ir.Type, v vector) value {
	b, x := l.on(ir.V128), l.block(v, 0)
	if v.t.Size() > ir.BlockSize {
		x = b.Op(op, lane, x, l.block(v, 1))
	}
	if op == ir.LaneAdd && b.Has(ir.LaneSum, lane, b.Bytes) {
		return b.Op(ir.LaneSum, lane, x)
	}
	for bytes := ir.BlockSize / 2; bytes >= lane.Size(); bytes /= 2 {
		x = b.Op(op, lane, x, b.Numbered(ir.LaneDown, ir.I8, bytes, x))
	}
	return b.Op(ir.LaneFirst, lane, x)
}

// bitOfEachLane has in each lane the bit of its number, modulo its width.
func bitOfEachLane(lane ir.Type) ir.VectorBits {
	return ir.VectorFrom(lane, func(i int) uint64 { return 1 << (i % lane.Bits()) })
}

func (l *legaliser) signs(v vector) (word value) {
	b, lane := l.on(v.t), v.t.MaskType().Lane()
	if !b.Has(ir.LaneSigns, ir.I8, b.Bytes) {
		return l.sumOfSigns(b, lane, v)
	}
	for i, x := range v.parts {
		if b.Has(ir.LaneSigns, lane, b.Bytes) {
			x = b.Op(ir.LaneSigns, lane, x)
		} else {
			x = b.Op(ir.LaneSigns, lane.Halved(), b.Op(ir.LaneSaturate, lane, x, b.Repeated(lane, 0)))
		}
		if i > 0 {
			x = l.op(ir.Or, word, l.opConst(ir.Shl, x, uint64(i*b.Bytes/lane.Size())))
		}
		word = x
	}
	return word
}

// sumOfSigns gives each negative lane its bit, and adds those up. A byte has room for those of eight lanes.
func (l *legaliser) sumOfSigns(b *partBuilder, lane ir.Type, v vector) value {
	weights := l.constantVector(v.t, bitOfEachLane(lane))
	v = l.eachPart(v.t, func(i int) value { return b.Op(ir.LaneAnd, lane, b.Negative(lane, v.parts[i]), weights.parts[i]) })
	if lane != ir.I8 {
		return l.resize(ir.Zx, ir.I64, l.reduce(ir.LaneAdd, lane, v))
	}
	x := b.Op(ir.LaneAddPairs, lane, v.parts[0], v.parts[len(v.parts)-1])
	for range 2 {
		x = b.Op(ir.LaneAddPairs, lane, x, x)
	}
	return l.resize(ir.Zx, ir.I64, b.Op(ir.LaneFirst, ir.IntegerOfSize(v.t.Size()/8), x))
}

func (l *legaliser) isNotZero(b *partBuilder, v vector) value {
	x := v.parts[0]
	for _, part := range v.parts[1:] {
		x = b.Op(ir.LaneOr, ir.I8, x, part)
	}
	zeros := b.Numbered(ir.LaneBits, ir.I8, b.MaskShift, b.With(ir.LaneEqual, ir.I8, x, 0))
	return l.opConst(ir.Ne, zeros, 1<<(b.Bytes<<b.MaskShift)-1)
}

// maskOfBits holds in the lanes whose bits are set in a word.
func (l *legaliser) maskOfBits(b *partBuilder, lane ir.Type, word value) value {
	var x value
	switch {
	case lane != ir.I8:
		x = b.Op(ir.LaneSplat, lane, l.resize(ir.Zx, lane, word))
	case b.Has(ir.LaneLookup, lane, b.Bytes):
		bytes := b.Constant(b.Bytes, ir.VectorFrom(lane, func(i int) uint64 { return uint64(i / 8) }))
		x = b.Op(ir.LaneLookup, lane, b.Op(ir.LaneSplat, ir.I64, word), bytes)
	default:
		x = b.Op(ir.LaneFromWord, ir.I64, word)
		for _, repeated := range [...]ir.Type{ir.I8, ir.I16, ir.I32} {
			x = b.Op(ir.LaneZip, repeated, x, x)
		}
	}
	bits := b.Constant(b.Bytes, bitOfEachLane(lane))
	return b.Op(ir.LaneEqual, lane, b.Op(ir.LaneAnd, lane, x, bits), bits)
}

// onEachLane applies an operation on scalars to vectors of type t.
func (l *legaliser) onEachLane(e *ir.Expr, t ir.Type) vector {
	op, result, lane := e.Op, l.resolve(e.Type), t.Lane()
	var args []vector
	for i, id := range e.Operands() {
		switch {
		case op == ir.Select && i == 0:
			truth := l.opConst(ir.Ne, l.scalar(id), 0)
			args = append(args, l.fromLanes(t.WithLanes(ir.I64), l.single(l.op(ir.Neg, truth)).parts))
		case op.IsShiftOrRotation() && i == 1 && !l.typeOf(id).IsVector():
			args = append(args, l.single(l.opConst(ir.And, l.resize(ir.Zx, lane, l.scalar(id)), uint64(lane.Bits()-1))))
		default:
			args = append(args, l.operand(t, id))
		}
	}
	switch op {
	case ir.Bitcast:
		return vector{result, args[0].parts}
	case ir.Select:
		return l.apply(ir.LaneCall{Op: ir.LaneBlend, Lane: lane, Bytes: t.Size()}, args...)
	}
	v, ok := l.attempt(t, func(b *partBuilder) vector {
		if op.IsShiftOrRotation() {
			return l.eachPart(result, func(i int) value { return l.shift(b, op, lane, args[0].parts[i], args[1], i) })
		}
		return l.eachPart(result, func(i int) value { return l.onPart(b, op, lane, partsAt(args, i)) })
	})
	if ok {
		return v
	}
	s := l.newScalars(args)
	return s.collect(result, func(i int) ir.Term { return op.OnLane(s, lane, result.Lane(), i) })
}

var alsoLike = [ir.NumOps]ir.LaneOp{
	ir.MulHi: ir.LaneMulHighS, ir.MulHiU: ir.LaneMulHigh, ir.Popcnt: ir.LanePopcnt,
	ir.FMA: ir.LaneMulAdd, ir.FMin: ir.LaneMin, ir.FMax: ir.LaneMax, ir.I2F: ir.LaneToFloat, ir.F2I: ir.LaneToInt,
	ir.FFloor: ir.LaneFloor, ir.FCeil: ir.LaneCeil, ir.FTrunc: ir.LaneTrunc, ir.FRound: ir.LaneRound,
	ir.Eq: ir.LaneEqual, ir.Gt: ir.LaneGreater, ir.GtU: ir.LaneGreaterU,
	ir.FEq: ir.LaneEqual, ir.FGt: ir.LaneGreater, ir.FGe: ir.LaneAtLeast,
}

func (l *legaliser) onPart(b *partBuilder, op ir.Op, lane ir.Type, args []value) value {
	if like := max(lanes.Like[op], alsoLike[op]); like != 0 {
		return b.Op(like, lane, args...)
	}
	x := args[0]
	lessOne := func(x value) value { return b.With(ir.LaneAdd, lane, x, lane.Mask()) }
	switch op {
	case ir.Com:
		return b.Complement(lane, x)
	case ir.Lt, ir.LtU, ir.FLt, ir.FLe, ir.Ge, ir.GeU:
		return l.onPart(b, op.Swapped(), lane, []value{args[1], x})
	case ir.LeU:
		if b.Has(ir.LaneMinU, lane, b.Bytes) && !b.Has(ir.LaneGreaterU, lane, b.Bytes) {
			return b.Op(ir.LaneEqual, lane, b.Op(ir.LaneMinU, lane, args...), x)
		}
		fallthrough
	case ir.Ne, ir.Le:
		return b.Complement(lane, l.onPart(b, op.Negated(), lane, args))
	case ir.FNe:
		return b.Complement(lane, b.Op(ir.LaneEqual, lane, args...))
	case ir.FMSub, ir.FNMAdd, ir.FNMSub:
		if op != ir.FMSub {
			args[0] = b.Op(ir.LaneNeg, lane, x)
		}
		if op != ir.FNMAdd {
			args[2] = b.Op(ir.LaneNeg, lane, args[2])
		}
		return b.Op(ir.LaneMulAdd, lane, args...)
	case ir.Ctz:
		return b.Op(ir.LanePopcnt, lane, b.Op(ir.LaneAndNot, lane, x, lessOne(x)))
	case ir.Clz:
		for n := 1; n < lane.Bits(); n *= 2 {
			x = b.Op(ir.LaneOr, lane, x, b.Numbered(ir.LaneShrL, lane, n, x))
		}
		return b.Op(ir.LanePopcnt, lane, b.Complement(lane, x))
	case ir.Bswap:
		return l.rearrange(b, args, func(i int) int { return i ^ (lane.Size() - 1) })
	}
	b.Failed = true
	return x
}

// shift does so to part i, by a vector or by one count that is less than the width.
func (l *legaliser) shift(b *partBuilder, op ir.Op, lane ir.Type, x value, counts vector, i int) value {
	by := func(op ir.Op, backwards bool) value {
		forms, last := lanes.ShiftsOf(lanes.Like[op]), uint64(lane.Bits()-1)
		if counts.t.IsVector() {
			count := counts.parts[i]
			if backwards {
				count = b.Op(ir.LaneNeg, lane, count)
			}
			return b.Op(forms.Each, lane, x, b.With(ir.LaneAnd, lane, count, last))
		}
		count := counts.parts[0]
		if backwards {
			count = l.opConst(ir.And, l.op(ir.Neg, count), last)
		}
		switch n, ok := l.known(count); {
		case !ok:
			return b.Op(forms.By, lane, x, b.Op(ir.LaneSplat, lane, count))
		case n != 0:
			return b.Numbered(forms.Constant, lane, int(n), x)
		}
		return x
	}
	if op == ir.RotL || op == ir.RotR {
		return b.Op(ir.LaneOr, lane, by(ir.Shl, op == ir.RotR), by(ir.ShrL, op == ir.RotL))
	}
	return by(op, false)
}
