package randprog

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// edge returns the bits of an integer, most often one at which something changes.
func (g *generator) edge(t ir.Type) uint64 {
	var bits uint64
	switch g.IntN(10) {
	case 0, 1, 2:
		bits = uint64(g.IntN(12) - 2)
	case 3:
		bits = uint64(g.IntN(400) - 130)
	case 4, 5:
		bits = 1<<pick(g, 7, 8, 12, 15, 16, 24, 31, 32, t.Bits()-1, t.Bits()-1) + uint64(g.IntN(3)-1)
	case 6:
		bits = 1<<g.IntN(t.Bits()) - uint64(g.IntN(2))
	case 7:
		bits = ^uint64(0) << g.IntN(t.Bits()) >> g.IntN(t.Bits())
	case 8:
		bits = uint64(int64(g.Uint64()) >> g.IntN(64))
	default:
		bits = g.Uint64()
	}
	if g.chance(10) {
		bits = -bits
	}
	return bits & t.Mask()
}

// Literal writes the constant of type t that has the given bits.
func Literal(t ir.Type, bits uint64) string {
	switch {
	case t == ir.GCPtr:
		return "nil"
	case t.IsFloat():
		if x := t.Float(bits); !math.Signbit(x) && x < 1e6 && x*8 == math.Floor(x*8) {
			return strconv.FormatFloat(x, 'f', 3, 64) + "::" + t.String()
		}
		return "%bitcast(" + Literal(sameWidth(t), bits) + ")"
	case bits&t.Mask() < 1000:
		return strconv.FormatUint(bits&t.Mask(), 10) + "::" + t.String()
	}
	return "0x" + strconv.FormatUint(bits&t.Mask(), 16) + "::" + t.String()
}

func literal(t ir.Type, n int) string { return Literal(t, uint64(n)) }

// sameWidth is the integer type for a float type, and the reverse.
func sameWidth(t ir.Type) ir.Type {
	return [...]ir.Type{ir.F32: ir.I32, ir.F64: ir.I64, ir.I32: ir.F32, ir.I64: ir.F64}[t]
}

func (g *generator) constant(t ir.Type) string {
	if !t.IsFloat() {
		return Literal(t, g.edge(t))
	}
	x := float64(g.IntN(64)-16) / 4
	switch g.IntN(8) {
	case 0:
		x = pick(g, 0, math.Copysign(0, -1), math.NaN(), math.Inf(1), math.Inf(-1), 1, -1, 2, 0.5, 1e-45, 5e-324, math.MaxFloat32)
	case 1:
		x = float64(int64(g.edge(ir.I64))) + pick(g, 0, 0.5, -0.5)
	case 2:
		x = g.NormFloat64() * 100
	}
	return Literal(t, t.FloatBits(x))
}

func (g *generator) nonZero(t ir.Type) string { return Literal(t, max(1, g.edge(t))) }

func apply(op ir.Op, result ir.Type, operands ...string) string {
	return "%" + op.Name(result) + "(" + strings.Join(operands, ", ") + ")"
}

// convert changes the width of an integer.
func convert(x string, from, to ir.Type, extend ir.Op) string {
	switch {
	case from.Size() < to.Size():
		return apply(extend, to, x)
	case from.Size() > to.Size():
		return apply(ir.Lobits, to, x)
	}
	return x
}

func (b *body) extension() ir.Op { return pick(b.generator, ir.Zx, ir.Sx) }

// value is an expression of the usual size.
func (b *body) value(t ir.Type) string { return b.expr(t, pick(b.generator, 0, 1, 1, 1, 2, 2, 3)) }

func (b *body) expr(t ir.Type, depth int) string {
	var text string
	switch {
	case t == ir.GCPtr:
		text = b.object(depth)
	case depth <= 0:
		text = b.atom(t)
	case b.chance(12) && len(b.seen[t]) > 0:
		return pick(b.generator, b.seen[t]...)
	case t.IsFloat():
		text = b.floatOp(t, depth-1)
	default:
		text = b.intOp(t, depth-1)
	}
	text = replaceable(Literal(t, 0), text)
	if depth > 0 && len(text) < 400 {
		b.seen[t] = append(b.seen[t], text)
	}
	return text
}

// atom is most often a local, and is cheap to write twice.
func (b *body) atom(t ir.Type) string {
	if b.chance(15) {
		return b.constant(t)
	}
	if v, ok := b.local(func(v variable) bool { return v.Type == t && v.span == 0 }); ok && b.chance(90) {
		return v.name
	}
	if v, ok := b.local(variable.isInteger); ok && b.chance(60) {
		if t.IsFloat() {
			return apply(ir.I2F, t, v.name)
		}
		return convert(v.name, v.Type, t, b.extension())
	}
	return fmt.Sprintf("%s[seeds + %d]", t, b.IntN(seedWords)*ir.WordSize)
}

// operand is the second operand of an operation, which is often a constant.
func (b *body) operand(t ir.Type, depth int) string {
	if b.chance(40) {
		return b.constant(t)
	}
	return b.expr(t, b.IntN(depth+1))
}

func (b *body) divisor(t ir.Type, depth int) string {
	if b.chance(65) {
		return b.nonZero(t)
	}
	return apply(ir.Or, t, b.expr(t, depth), Literal(t, 1<<pick(b.generator, 0, 0, b.IntN(t.Bits()))))
}

var (
	arithmetic  = []ir.Op{ir.Add, ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor}
	shifts      = []ir.Op{ir.Shl, ir.ShrL, ir.ShrA}
	divisions   = []ir.Op{ir.Quot, ir.Rem, ir.DivU, ir.ModU}
	floatBinary = []ir.Op{ir.FAdd, ir.FSub, ir.FMul, ir.FQuot}
)

// between picks an operation from a run of them.
func (g *generator) between(first, last ir.Op) ir.Op {
	return first + ir.Op(g.IntN(int(last-first)+1))
}

func (b *body) intOp(t ir.Type, depth int) string {
	for {
		switch n := b.IntN(24); {
		case n < 7:
			x, y := b.expr(t, depth), b.operand(t, depth)
			if b.chance(15) {
				x, y = y, x
			}
			return apply(pick(b.generator, arithmetic...), t, x, y)
		case n < 9:
			return apply(pick(b.generator, shifts...), t, b.expr(t, depth), b.count(t, depth))
		case n == 9:
			return apply(pick(b.generator, ir.Neg, ir.Com), t, b.expr(t, depth))
		case n < 12 && b.has(narrow):
			from := pick(b.generator, ir.I8, ir.I16, ir.I32, ir.I64)
			return convert(b.expr(from, depth), from, t, b.extension())
		case n == 12:
			return convert(b.comparison(depth), ir.I64, t, ir.Zx)
		case n == 13:
			return b.choice(t, depth)
		case (n == 14 || n == 15) && b.has(division):
			return apply(pick(b.generator, divisions...), t, b.expr(t, depth), b.divisor(t, depth))
		case (n == 16 || n == 17) && b.has(memory):
			if b.chance(10) {
				return fmt.Sprintf("%s[table + %d]", t, ir.WordSize+b.IntN(constantSpan)&-t.Size())
			}
			return fmt.Sprintf("%s[%s]", t, b.address(t, depth))
		case n == 18 && b.has(floats):
			if t.Size() >= 4 && b.chance(30) {
				return apply(ir.Bitcast, t, b.exact(sameWidth(t)))
			}
			return apply(ir.F2I, t, b.expr(b.floatType(), depth))
		case (n == 19 || n == 20) && b.has(intrinsics):
			return b.intrinsic(t, depth)
		case (n == 21 || n == 22) && b.has(idioms):
			return b.idiom(t, intIdioms)
		case n == 23 && b.has(collector) && b.style != ir.CEntry:
			return fmt.Sprintf("%s[%s + 8]", t, b.expr(ir.GCPtr, depth))
		}
	}
}

func (b *body) count(t ir.Type, depth int) string {
	if b.chance(55) {
		return literal(ir.I64, pick(b.generator, b.IntN(t.Bits()), b.IntN(4), t.Bits()-1, b.IntN(130)))
	}
	return b.expr(b.intType(), depth)
}

func (b *body) choice(t ir.Type, depth int) string {
	test := b.comparison(depth)
	if b.chance(20) {
		test = b.expr(b.intType(), depth)
	}
	return apply(ir.Select, t, test, b.expr(t, depth), b.operand(t, depth))
}

func (b *body) intrinsic(t ir.Type, depth int) string {
	of := b.intType()
	switch op := pick(b.generator, ir.MulHi, ir.MulHiU, ir.RotL, ir.RotR, ir.DivWide,
		ir.Popcnt, ir.Clz, ir.Ctz, ir.Pdep, ir.Pext, ir.Bswap, ir.Bitrev); op {
	case ir.MulHi, ir.MulHiU:
		return apply(op, t, b.expr(t, depth), b.operand(t, depth))
	case ir.RotL, ir.RotR:
		return apply(op, t, b.expr(t, depth), b.count(t, depth))
	case ir.Bswap, ir.Bitrev:
		return apply(op, t, b.expr(t, depth))
	case ir.DivWide:
		return convert(apply(op, t, b.operand(ir.I64, depth), b.expr(ir.I64, depth), b.divisor(ir.I64, depth)),
			ir.I64, t, ir.Zx)
	case ir.Pdep, ir.Pext:
		return convert(apply(op, t, b.expr(of, depth), b.operand(of, depth)), ir.I64, t, ir.Zx)
	default:
		return convert(apply(op, t, b.expr(of, depth)), ir.I64, t, ir.Zx)
	}
}

func (b *body) floatOp(t ir.Type, depth int) string {
	switch n := b.IntN(14); {
	case n == 0:
		return apply(ir.I2F, t, b.expr(b.intType(), depth))
	case n == 1:
		return apply(ir.F2F, t, b.expr(b.floatType(), depth))
	case n == 2:
		return b.choice(t, depth)
	case n == 3:
		return apply(pick(b.generator, ir.FNeg, ir.FAbs, ir.FSqrt), t, b.expr(t, depth))
	case n == 4 && b.has(intrinsics):
		return apply(b.between(ir.FFloor, ir.FRound), t, b.expr(t, depth))
	case n == 5 && b.has(intrinsics):
		return apply(ir.FMA, t, b.expr(t, depth), b.operand(t, depth), b.operand(t, depth))
	case n == 6:
		return apply(ir.Bitcast, t, b.expr(sameWidth(t), depth))
	case n == 7 && b.has(memory):
		return pick(b.generator, b.floatCell(t), fmt.Sprintf("%s[%s]", t, b.address(t, depth)))
	case n == 8 && b.has(idioms):
		return b.idiom(t, floatIdioms)
	}
	return apply(pick(b.generator, floatBinary...), t, b.expr(t, depth), b.operand(t, depth))
}

// exact is a float whose bits are the same everywhere, which those of a computed NaN are not.
func (b *body) exact(t ir.Type) string {
	switch b.IntN(5) {
	case 0:
		return apply(ir.I2F, t, b.value(b.intType()))
	case 1:
		return fmt.Sprintf("%s[%s]", t, b.address(t, 0))
	}
	return withoutNaN(t, b.atom(t))
}

func withoutNaN(t ir.Type, x string) string {
	return apply(ir.Select, t, apply(ir.FEq, t, x, x), x, Literal(t, t.FloatBits(0.125)))
}

// object is a gcptr. None is null, and its address reaches no result.
func (b *body) object(depth int) string {
	switch {
	case depth > 0 && b.chance(40):
		return "gcptr[" + b.expr(ir.GCPtr, depth-1) + " + 16]"
	case depth > 0 && b.chance(30):
		return apply(ir.Select, ir.GCPtr, b.comparison(0), b.expr(ir.GCPtr, depth-1), b.expr(ir.GCPtr, 0))
	}
	if v, ok := b.local(func(v variable) bool { return v.Type == ir.GCPtr }); ok {
		return v.name
	}
	return "gcptr[nil + 16]"
}

func (b *body) comparison(depth int) string {
	t := pick(b.generator, b.types...)
	switch {
	case t == ir.GCPtr:
		return apply(b.between(ir.Eq, ir.Ne), t, b.expr(t, depth), b.expr(t, 0))
	case t.IsFloat():
		return apply(b.between(ir.FEq, ir.FGe), t, b.expr(t, depth), b.operand(t, depth))
	case b.has(idioms) && b.chance(35):
		return b.idiom(t, testIdioms)
	case b.has(intrinsics) && b.chance(20):
		return apply(b.between(ir.AddOverflows, ir.MulOverflows), t, b.expr(t, depth), b.operand(t, depth))
	case b.chance(15):
		return apply(b.between(ir.Eq, ir.GeU), t, b.expr(t, depth), literal(t, 0))
	}
	return apply(b.between(ir.Eq, ir.GeU), t, b.expr(t, depth), b.operand(t, depth))
}

// condition often repeats an earlier one, whose outcome the compiler may then know.
func (b *body) condition() string {
	var text string
	switch n := b.IntN(12); {
	case n < 2 && len(b.seen[ir.Void]) > 0:
		return pick(b.generator, b.seen[ir.Void]...)
	case n == 2:
		text = "!(" + b.condition() + ")"
	case n == 3 || n == 4:
		text = "(" + b.condition() + pick(b.generator, " && ", " || ") + b.condition() + ")"
	default:
		text = b.comparison(b.IntN(2))
	}
	text = replaceable("0 == 0", text)
	b.seen[ir.Void] = append(b.seen[ir.Void], text)
	return text
}

// address is a place for a value of type t. Most lie close together, so that accesses overlap.
func (b *body) address(t ir.Type, depth int) string {
	base, span := b.area(t.Size())
	if index, ok := b.index(); ok && span >= indexedSpan && b.chance(75) {
		if b.chance(15) {
			index = fmt.Sprintf("(%d - %s)", maxIndex, index)
		}
		scale := fmt.Sprint(pick(b.generator, t.Size(), t.Size(), 1, 3, 8))
		if b.chance(15) {
			scale = "(" + b.atom(ir.I64) + pick(b.generator, " & 7)", " & 3) * 2")
		}
		base += " + " + index + " * " + scale
		if inner, _ := b.index(); b.chance(25) {
			base += fmt.Sprintf(" + (%s << %d)", inner, b.IntN(4))
		}
	} else if span >= 32 && b.chance(10) {
		return b.halfIndexed(base, t)
	} else if span >= 32 && b.chance(20) {
		scale := pick(b.generator, 1, 2, 4, 8)
		base += fmt.Sprintf(" + (%s & %d) * %d", b.expr(ir.I64, depth), 16/scale-1, scale)
		span -= 16
	}
	offset := b.IntN(min(span, pick(b.generator, 16, 16, 40, 128)) - t.Size() + 1)
	if b.chance(70) {
		offset &= -t.Size()
	}
	return fmt.Sprintf("%s + %d", base, offset)
}

// area is the address of at least size bytes of plain data, and how many there are.
func (b *body) area(size int) (base string, span int) {
	if v, ok := b.local(func(v variable) bool { return v.span >= size }); ok && b.chance(70) {
		return v.name, v.span
	}
	return "mem", memorySize
}

// floatCell is a place that is only ever read as t, and so may hold any NaN.
func (b *body) floatCell(t ir.Type) string {
	index, ok := b.index()
	if !ok {
		index = "0"
	}
	return fmt.Sprintf("%s[%s + (%s + %d) * %d]", t, floatArray(t), index, b.IntN(4), t.Size())
}

func floatArray(t ir.Type) string {
	if t == ir.F32 {
		return "singles"
	}
	return "doubles"
}
