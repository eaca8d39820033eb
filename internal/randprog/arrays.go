package randprog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// arrays writes the body of a loop over three arrays.
type arrays struct {
	*body
	lane  cmm.Type
	bases [3]string
	index string
}

// arrayLoop is simple enough to become vector code, though its arrays may overlap.
func (b *body) arrayLoop() string {
	a := arrays{body: b, lane: pick(b.generator, b.types...)}
	if a.lane == cmm.GCPtr {
		a.lane = cmm.I8
	}
	setup, t := a.chooseBases(), a.lane
	if !t.IsFloat() && b.chance(40) { // as in C, which computes at a wider type
		t = max(t, pick(b.generator, cmm.I32, cmm.I64))
	}
	setup += b.introduce(t, b.atom(t))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.trips(maxIndex-1), true, func(index string) (text string) {
		if a.index = index; b.chance(15) {
			a.index = fmt.Sprintf("(%d - %s)", maxIndex, index)
		}
		for range pick(b.generator, 1, 1, 2) {
			value := b.laneExpr(t, b.IntN(3), func() string { return a.leaf(t) })
			switch {
			case b.chance(65):
				text += assign(a.element(a.lane), convert(value, t, a.lane, cmm.Zx))
			case t.IsFloat():
				text += assign(total, apply(cmm.FAdd, t, total, value))
			case b.chance(20):
				text += assign(total, apply(cmm.Select, t, apply(b.between(cmm.Lt, cmm.GeU), t, total, value), total, value))
			default:
				text += assign(total, apply(pick(b.generator, arithmetic...), t, total, value))
			}
		}
		return text
	})
}

func (a *arrays) chooseBases() (setup string) {
	size := a.lane.Size()
	for i := range a.bases {
		base, offset := "mem", pick(a.generator, 0, a.IntN(5)*size, a.IntN(40), 336, 672)
		if a.lane.IsFloat() {
			base, offset = floatArray(a.lane), pick(a.generator, 0, a.IntN(5), 42, 84)*size
		}
		a.bases[i] = fmt.Sprintf("%s + %d", base, offset)
		if a.chance(50) { // a base that the compiler cannot know
			p := a.declare(cmm.I64).name
			setup += fmt.Sprintf("%s = %s + (bits64[seeds + 8] & %d);\n", p, a.bases[i], size)
			a.bases[i] = p
		}
	}
	return setup
}

func (a *arrays) element(t cmm.Type) string {
	return fmt.Sprintf("%s[%s + %s * %d]", t, pick(a.generator, a.bases[:]...), a.index, t.Size())
}

func (a *arrays) leaf(t cmm.Type) string {
	switch {
	case a.chance(25):
		return pick(a.generator, a.expr(t, 0), a.constant(t), Literal(t, 0))
	case a.chance(15): // a cell, which the loop may overwrite
		cell := fmt.Sprintf("%s[%s + %d]", a.lane, pick(a.generator, a.bases[:]...), a.IntN(maxIndex)*a.lane.Size())
		return convert(cell, a.lane, t, a.extension())
	case !t.IsFloat() && a.chance(15):
		from := pick(a.generator, cmm.I8, cmm.I16, cmm.I32)
		return convert(a.element(from), from, t, a.extension())
	}
	return convert(a.element(a.lane), a.lane, t, a.extension())
}

func (b *body) laneExpr(t cmm.Type, depth int, leaf func() string) string {
	if depth == 0 {
		return leaf()
	}
	x, y := b.laneExpr(t, depth-1, leaf), b.laneExpr(t, b.IntN(depth), leaf)
	test, unary, binary := b.between(cmm.Eq, cmm.GeU), pick(b.generator, cmm.Neg, cmm.Com), arithmetic
	if t.IsFloat() {
		test, unary, binary = b.between(cmm.FEq, cmm.FGe), b.between(cmm.FNeg, cmm.FSqrt), floatBinary
	}
	switch n := b.IntN(12); {
	case n == 0:
		return apply(unary, t, x)
	case n == 1:
		return apply(cmm.Select, t, apply(test, t, x, y), pick(b.generator, x+", "+y, y+", "+x))
	case n == 2:
		return apply(cmm.Select, t, apply(test, t, x, y), leaf(), leaf())
	case n == 3 && !t.IsFloat():
		return convert(apply(test, t, x, y), cmm.I64, t, cmm.Zx)
	case n < 6 && !t.IsFloat():
		return apply(pick(b.generator, shifts...), t, x, pick(b.generator, literal(t, 1+b.IntN(12)), b.count(t, 0)))
	}
	return apply(pick(b.generator, binary...), t, x, y)
}

// assembledWord puts a number together from bytes, usually adjacent ones in one order or the other.
func (b *body) assembledWord() string {
	t, size, start := pick(b.generator, cmm.I32, cmm.I64), pick(b.generator, 2, 3, 4, 4, 8), b.IntN(64)
	offsets := make([]int, size)
	for i := range offsets {
		offsets[i] = start + i
	}
	if b.chance(50) {
		slices.Reverse(offsets)
	}
	if b.chance(20) {
		offsets[b.IntN(size)] = start + b.IntN(size+1)
	}
	parts := make([]string, size)
	for i, place := range b.Perm(size) {
		own := pick(b.generator, t, t, t, cmm.I32, cmm.I64)
		part := convert(fmt.Sprintf("bits8[mem + %d]", offsets[place]), cmm.I8, own, cmm.Zx)
		parts[i] = convert(apply(cmm.Shl, own, part, literal(own, 8*place)), own, t, cmm.Zx)
	}
	return b.introduce(t, strings.Join(parts, " | "))
}

// extremeLoop finds the least or the greatest element, or hashes them all.
func (b *body) extremeLoop() string {
	t := b.intType()
	text := b.introduce(t, b.atom(t))
	best := b.locals[len(b.locals)-1].name
	return text + b.indexLoop(b.trips(maxIndex-1), true, func(index string) string {
		element := fmt.Sprintf("%s[mem + %s * %d]", t, index, t.Size())
		if b.chance(30) {
			return assign(best, best+" * "+b.constant(t)+" + "+element)
		}
		return fmt.Sprintf("if %s { %s = %s; }\n", apply(b.between(cmm.Lt, cmm.GeU), t, element, best), best, element)
	})
}

// chosenAccess has a load, or a store, in each arm of a branch.
func (b *body) chosenAccess() string {
	t, test := b.intType(), b.condition()
	cell := func() string { return fmt.Sprintf("%s[%s]", t, b.address(t, 0)) }
	x, y := cell(), cell()
	if b.chance(50) {
		return fmt.Sprintf("if %s { %s = %s; } else { %s = %s; }\n", test, x, b.atom(t), pick(b.generator, x, y), b.atom(t))
	}
	v := b.declare(t)
	b.locals = append(b.locals, v)
	return fmt.Sprintf("if %s { %s = %s; } else { %[2]s = %[4]s + %[5]s; }\n", test, v.name, x, y, literal(t, b.IntN(2)))
}

// mergeStep does some of the same work in each arm of a branch.
func (b *body) mergeStep() string {
	t, test := b.intType(), b.condition()
	cell, common, x, y := fmt.Sprintf("%s[%s]", t, b.address(t, 0)), b.expr(t, 1), b.atom(t), b.atom(t)
	text := b.introduce(t, x)
	v := b.locals[len(b.locals)-1].name
	arm := func(own string) string {
		return assign(v, pick(b.generator, common, apply(cmm.Add, t, common, own))) + assign(cell, pick(b.generator, own, v))
	}
	return text + fmt.Sprintf("if %s {\n%s} else {\n%s}\n", test, arm(x), arm(y))
}

// lookup is a switch that only chooses a constant.
func (b *body) lookup() string {
	t, first := b.intType(), b.IntN(5)
	text := fmt.Sprintf("switch (%s %% 19 - %d) {\n", b.atom(cmm.I64), b.IntN(3))
	v := b.declare(t)
	for range 4 + b.IntN(5) {
		text += fmt.Sprintf("case %d: { %s = %s; }\n", first, v.name, pick(b.generator, b.constant(t), literal(t, b.IntN(3))))
		first += 1 + b.IntN(2)
	}
	b.locals = append(b.locals, v)
	return text + fmt.Sprintf("default: { %s = %s; }\n}\n", v.name, b.constant(t))
}
