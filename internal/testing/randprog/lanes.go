package randprog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// lanes writes statements on some locals that are vectors of integers. Floats occur only within an expression,
// and become integers again, so that the bits of no NaN reach a result.
type lanes struct {
	*body
	vectors []variable
}

// explicitVectors keeps some vectors across loops, branches, calls and any other statements.
func (b *body) explicitVectors() string {
	l := &lanes{body: b}
	var text string
	for range pick(b.generator, 2, 3, 5, 20) {
		v := b.declare(ir.VectorOfSize(pick(b.generator, ir.I8, ir.I16, ir.I32, ir.I64), pick(b.generator, 16, 32, 32)))
		text += assign(v.name, fmt.Sprintf("%s[seeds + %d]", v.Type, b.IntN(seedWords*ir.WordSize-v.Size())))
		l.vectors = append(l.vectors, v)
	}
	text += l.steps(2)
	setup, add := b.accumulator()
	text += setup
	for _, v := range l.vectors {
		text += add(fmt.Sprintf("%%sum(%s(%s) * %[1]s(3, 5))", v.WithLanes(ir.I64), v.name), ir.I64)
	}
	return text
}

func (l *lanes) steps(depth int) (text string) {
	for range 1 + l.IntN(5) {
		l.cost += l.weight
		text += optional(l.step(depth))
	}
	return text
}

func (l *lanes) step(depth int) string {
	v, w := pick(l.generator, l.vectors...), pick(l.generator, l.vectors...)
	inner := func() string { return l.nested(func() string { return l.steps(depth - 1) }) }
	switch n := l.IntN(14); {
	case n == 0 && depth > 0:
		return fmt.Sprintf("if (%s & 1) {\n%s} else {\n%s}\n", l.word(), inner(), inner())
	case n <= 2 && depth > 0 && l.affords(4):
		return l.indexLoop(l.iterations(4), false, func(string) string { return l.steps(depth - 1) })
	case n <= 4 && l.room > 0:
		return l.block()
	case n == 5 && l.style != ir.CEntry && l.has(calls):
		return l.vectorCall(v, w)
	case n == 6:
		return fmt.Sprintf("%s[%s] = %s;\n", v.Type, l.place(), l.vector(v.Type, 1))
	case n == 7:
		return fmt.Sprintf(pick(l.generator, "prim %%store_first(%s, %s & 31, %[4]s);\n", "prim %%store_masked(%s, %[3]s, %s);\n"),
			l.place(), l.word(), l.vector(v.Type, 1), v.name)
	case n == 8 && v.Type == w.Type:
		spare := l.declare(v.Type).name
		return fmt.Sprintf("%s = %s; %[2]s = %s; %[3]s = %[1]s;\n", spare, v.name, w.name)
	}
	return v.name + " = " + l.vector(v.Type, 1+l.IntN(3)) + ";\n"
}

// vectorCall passes enough vectors for some to need the stack.
func (l *lanes) vectorCall(v, w variable) string {
	name, hint := l.generator.name("p"), pick(l.generator, "", " inline", " noinline", " multiversion")
	l.text.WriteString(optional(fmt.Sprintf(
		"static %s(%s a, bits64 n, %s b)%s { if (n & 1) { return (%[2]s(b) + a, b); } return (%%reverse(a), b >> n); }\n", name, v.Type, w.Type, hint)))
	second := w.name
	if v == w {
		second = l.declare(w.Type).name
	}
	return fmt.Sprintf("(%s, %s) = call %s(%s, %s, %s);\n", v.name, second, name, l.vector(v.Type, 1), l.word(), w.name)
}

func (l *lanes) place() string {
	base, span := l.area(ir.MaxVectorSize)
	return fmt.Sprintf("%s + %d", base, l.IntN(min(span, 80)-ir.MaxVectorSize+1))
}

func (l *lanes) word() string {
	v := pick(l.generator, l.vectors...)
	if l.chance(50) {
		return l.atom(ir.I64)
	}
	x := pick(l.generator, v.name, v.name, fmt.Sprintf("(%s & 7) == 1", v.name))
	return fmt.Sprintf("%%zx64(%%%s(%s))", pick(l.generator, "signs", "any", "sum", "least", "greatestu"), x)
}

var (
	laneOperations = []ir.Op{
		ir.Add, ir.Sub, ir.Mul, ir.MulHi, ir.MulHiU, ir.Neg, ir.And, ir.Or, ir.Xor, ir.Com, ir.Shl, ir.ShrL, ir.ShrA, ir.RotL,
		ir.Eq, ir.Ne, ir.Lt, ir.Ge, ir.GtU, ir.LeU, ir.Popcnt, ir.Ctz, ir.Bswap,
	}
	floatLaneOperations = []ir.Op{ir.FAdd, ir.FSub, ir.FMul, ir.FQuot, ir.FMin, ir.FMax, ir.FSqrt, ir.FFloor, ir.FNeg}
)

// vector is an expression of type t.
func (l *lanes) vector(t ir.Type, depth int) string {
	if depth == 0 {
		return l.vectorLeaf(t)
	}
	several := func(count int, format string) string {
		list := make([]string, count)
		for i := range list {
			list[i] = fmt.Sprintf(format, l.vector(t, l.IntN(depth)))
		}
		return strings.Join(list, ", ")
	}
	switch n := l.IntN(12); {
	case n < 4:
		op := pick(l.generator, laneOperations...)
		return fmt.Sprintf("%%%s(%s)", op, several(op.Arity(), "%s"))
	case n == 4:
		return fmt.Sprintf("%%%s(%s, %s)", pick(l.generator, ir.Shl, ir.ShrL, ir.ShrA, ir.RotR), several(1, "%s"), pick(l.generator, l.word(), "3"))
	case n == 5:
		return fmt.Sprintf("%%select(%s & 2, %s)", l.word(), several(2, "%s"))
	case n == 6 && !t.Lane().IsNarrow():
		op, bits := pick(l.generator, floatLaneOperations...), t.Lane().Bits()
		return fmt.Sprintf("%%f2i%d(%%%s(%s))", bits, op, several(op.Arity(), fmt.Sprintf("%%%%i2f%d(%%s)", bits)))
	}
	return l.laneOperation(t, depth)
}

// laneOperation is one of those that only vectors have, on any lanes that it takes.
func (l *lanes) laneOperation(t ir.Type, depth int) string {
	op, from := ir.LaneOp(l.IntN(int(ir.NumLaneOps))), t.WithLanes(pick(l.generator, ir.I8, ir.I16, ir.I32, ir.I64))
	if !op.Op().IsWritten() || !op.Takes(from.Lane()) || slices.Contains([]ir.LaneOp{ir.LaneCRC, ir.LaneGather}, op) {
		return l.laneOperation(t, depth)
	}
	switch op {
	case ir.LaneHalf:
		from = ir.VectorOfSize(from.Lane(), ir.MaxVectorSize)
	case ir.LaneJoin:
		from = ir.VectorOfSize(from.Lane(), ir.BlockSize)
	}
	var operands []string
	for i, letter := range op.Operands() {
		var x string
		switch {
		case op.Shape() == ir.Loading && i == 0:
			x = l.place()
		case letter == 'n' && op.Shape() == ir.Permuting && op != ir.LaneZip:
			x = fmt.Sprint(l.IntN(from.Lanes()))
		case letter == 'n':
			x = fmt.Sprint(l.IntN(2))
		case letter == 'k':
			x = l.list(from, from.Lanes(), func() string { return fmt.Sprint(l.IntN(2 * from.Lanes())) })
		case letter == 'w':
			x = l.word() + pick(l.generator, "", " & 15")
		case letter == 's':
			x = l.atom(from.Lane())
		default:
			x = l.vector(from, l.IntN(depth))
		}
		operands = append(operands, x)
	}
	text := fmt.Sprintf("%%%s(%s)", op, strings.Join(operands, ", "))
	if result := (ir.LaneCall{Op: op, Lane: from.Lane(), Bytes: from.Size()}).Result(); !result.IsVector() {
		text = convert(text, result, t.Lane(), ir.Zx)
	}
	return fmt.Sprintf("%s(%s)", t, text)
}

func (l *lanes) list(t ir.Type, count int, scalar func() string) string {
	scalars := make([]string, count)
	for i := range scalars {
		scalars[i] = scalar()
	}
	return fmt.Sprintf("%s(%s)", t, strings.Join(scalars, ", "))
}

func (l *lanes) vectorLeaf(t ir.Type) string {
	switch l.IntN(10) {
	case 0:
		return fmt.Sprintf("%s[%s]", t, l.place())
	case 1:
		return l.list(t, pick(l.generator, 1, 2, t.Lanes()), func() string { return l.constant(t.Lane()) })
	case 2:
		return l.list(t, pick(l.generator, 1, 1, 2), func() string { return l.atom(t.Lane()) })
	}
	return fmt.Sprintf("%s(%s)", t, pick(l.generator, l.vectors...).name)
}
