package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
)

// arrays writes the body of a loop over three arrays.
type arrays struct {
	*body
	lane  ir.Type
	bases [3]string
	index string
}

// arrayLoop is simple enough to become vector code, though its arrays may overlap.
func (b *body) arrayLoop() string {
	a := arrays{body: b, lane: pick(b.generator, b.types...)}
	if a.lane == ir.GCPtr {
		a.lane = ir.I8
	}
	setup, t := a.chooseBases(), a.lane
	if !t.IsFloat() && b.chance(40) { // as in C, which computes at a wider type
		t = max(t, pick(b.generator, ir.I32, ir.I64))
	}
	setup += b.introduce(t, b.atom(t))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.iterations(maxIndex-1), true, func(index string) (text string) {
		a.index = index
		if b.chance(15) {
			a.index = fmt.Sprintf("(%d - %s)", maxIndex, index)
		}
		for range pick(b.generator, 1, 1, 2) {
			value := b.laneExpr(t, b.IntN(3), func() string { return a.leaf(t) })
			switch {
			case b.chance(65):
				text += assign(a.element(a.lane), convert(value, t, a.lane, ir.Zx))
			case t.IsFloat():
				text += assign(total, apply(ir.FAdd, t, total, value))
			case b.chance(20):
				text += assign(total, apply(ir.Select, t, apply(b.between(ir.Lt, ir.GeU), t, total, value), total, value))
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
			p := a.declare(ir.I64).name
			setup += fmt.Sprintf("%s = %s + (bits64[seeds + 8] & %d);\n", p, a.bases[i], size)
			a.bases[i] = p
		}
	}
	return setup
}

func (a *arrays) element(t ir.Type) string {
	return fmt.Sprintf("%s[%s + %s * %d]", t, pick(a.generator, a.bases[:]...), a.index, t.Size())
}

func (a *arrays) leaf(t ir.Type) string {
	switch {
	case a.chance(25):
		return pick(a.generator, a.expr(t, 0), a.constant(t), Literal(t, 0))
	case a.chance(15): // a cell, which the loop may overwrite
		cell := fmt.Sprintf("%s[%s + %d]", a.lane, pick(a.generator, a.bases[:]...), a.IntN(maxIndex)*a.lane.Size())
		return convert(cell, a.lane, t, a.extension())
	case !t.IsFloat() && a.chance(15):
		from := pick(a.generator, ir.I8, ir.I16, ir.I32)
		return convert(a.element(from), from, t, a.extension())
	}
	return convert(a.element(a.lane), a.lane, t, a.extension())
}

func (b *body) laneExpr(t ir.Type, depth int, leaf func() string) string {
	if depth == 0 {
		return leaf()
	}
	x, y := b.laneExpr(t, depth-1, leaf), b.laneExpr(t, b.IntN(depth), leaf)
	test, unary, binary := b.between(ir.Eq, ir.GeU), pick(b.generator, ir.Neg, ir.Com), arithmetic
	if t.IsFloat() {
		test, unary, binary = b.between(ir.FEq, ir.FGe), b.between(ir.FNeg, ir.FSqrt), floatBinary
	}
	switch n := b.IntN(12); {
	case n == 0:
		return apply(unary, t, x)
	case n == 1:
		return apply(ir.Select, t, apply(test, t, x, y), pick(b.generator, x+", "+y, y+", "+x))
	case n == 2:
		return apply(ir.Select, t, apply(test, t, x, y), leaf(), leaf())
	case n == 3 && !t.IsFloat():
		return convert(apply(test, t, x, y), ir.I64, t, ir.Zx)
	case n < 6 && !t.IsFloat():
		return apply(pick(b.generator, shifts...), t, x, pick(b.generator, literal(t, 1+b.IntN(12)), b.count(t, 0)))
	}
	return apply(pick(b.generator, binary...), t, x, y)
}

// extremeLoop finds the least or the greatest element, or hashes them all.
func (b *body) extremeLoop() string {
	t := b.intType()
	text := b.introduce(t, b.atom(t))
	best := b.locals[len(b.locals)-1].name
	return text + b.indexLoop(b.iterations(maxIndex-1), true, func(index string) string {
		element := fmt.Sprintf("%s[mem + %s * %d]", t, index, t.Size())
		if b.chance(30) {
			return assign(best, best+" * "+b.constant(t)+" + "+element)
		}
		return fmt.Sprintf("if %s { %s = %s; }\n", apply(b.between(ir.Lt, ir.GeU), t, element, best), best, element)
	})
}

// hiddenData is named only in loads and stores: cells at constant addresses, and two arrays.
const hiddenData = `static section "bss" { cells: bits8[32]; }
static section "bss" { left: bits8[1024]; }
static section "bss" { right: bits8[1024]; }
`

const hashHiddenData = "x = x + bits64[left + i] * 3 + bits64[right + i] * 5 + bits64[cells] + bits64[cells + 8];\n"

// windowLoop reads and writes the neighbours of an element, so that iterations hand values on through memory.
func (b *body) windowLoop() string {
	t, stride := b.intType(), pick(b.generator, 1, 1, 1, 2, 3)
	setup, add := b.accumulator()
	pointer := b.declare(ir.I64).name
	setup += fmt.Sprintf("%s = mem + (%s & 8);\n", pointer, b.atom(ir.I64))
	bases := [...]string{pick(b.generator, "mem", "left", pointer), pick(b.generator, "mem", "left", "right", pointer)}
	return setup + b.indexLoop(b.iterations(20), false, func(index string) (text string) {
		element := func(t ir.Type) string {
			base := bases[b.IntN(3)/2]
			switch b.IntN(8) {
			case 0:
				return fmt.Sprintf("%s[cells + %d]", t, b.IntN(3)*4)
			case 1:
				return fmt.Sprintf("%s[%s + %d]", t, base, b.IntN(3)*t.Size())
			}
			return fmt.Sprintf("%s[%s + (%s + %d) * %d]", t, base, index, b.IntN(3), stride*t.Size())
		}
		for range 2 + b.IntN(3) {
			other := pick(b.generator, t, t, t, b.intType())
			store := assign(element(other), convert(element(t)+" + "+b.atom(t), t, other, ir.Zx))
			switch b.IntN(6) {
			case 0:
				text += fmt.Sprintf("if %s {\n%s}\n", pick(b.generator, b.comparison(0), index+" != 0"), store)
			case 1:
				value := b.atom(t)
				text += fmt.Sprintf("if %s {\n%s} else {\n%s}\n", b.comparison(0), assign(element(t), value), assign(element(t), value))
			case 2, 3:
				text += add(element(t), t)
			default:
				text += store
			}
		}
		return text
	})
}

// checkedLoop leaves when an index, which may wrap, passes a limit, which its stores may change.
func (b *body) checkedLoop() string {
	t := pick(b.generator, ir.I32, ir.I64)
	defer func(ints []ir.Type) { b.ints = ints }(b.ints)
	b.ints = []ir.Type{t, ir.I32} // for the counter
	setup, add := b.accumulator()
	vector, offset, factor := b.declare(ir.I64).name, b.declare(t).name, b.declare(t).name
	small := func(most int) string { return apply(ir.ModU, t, b.atom(t), literal(t, most)) }
	edge := pick(b.generator, 0, 0, 0, t.Mask()>>1-20, t.Mask()-20, t.Mask()-12)
	length := fmt.Sprintf("%s[%s + %d]", t, vector, pick(b.generator, 0, 0, 24, 64))
	setup += fmt.Sprintf("%s = mem + (%s & 24); %s = %s + %s; %s = %s - %s;\n", vector, b.atom(ir.I64),
		offset, small(9), Literal(t, edge), factor, small(5), literal(t, b.IntN(2)))
	second := b.declare(t).name
	setup += assign(second, small(9)+" + "+Literal(t, edge)) + assign(length, pick(b.generator, small(90), small(20))+" + "+Literal(t, pick(b.generator, edge, edge, 50))) + optional("prim %write_barrier();\n")
	return setup + b.indexLoop(b.iterations(maxIndex-1), false, func(index string) (text string) {
		if b.chance(50) {
			text = fmt.Sprintf("if %s + %s >= %s (likely: False) goto %s;\n", convert(index, ir.I64, t, ir.Zx), offset, length, b.exits[len(b.exits)-1])
		}
		moving := func() string {
			i := convert(index, ir.I64, t, ir.Zx)
			return "(" + pick(b.generator, i, i+" + "+offset, second, offset+" - "+i, i+" * "+factor+" + "+offset, "("+i+" << 1) + "+second) + ")"
		}
		for range 1 + b.IntN(4) {
			switch b.IntN(7) {
			case 0, 1, 2:
				test := pick(b.generator, ir.GeU, ir.GeU, ir.Ge, ir.Lt, b.between(ir.Eq, ir.GeU), ir.AddOverflows)
				limit := pick(b.generator, length, length, offset, literal(t, 0), b.atom(t))
				text += fmt.Sprintf("if %s (likely: False) goto %s;\n", apply(test, t, pick(b.generator, moving(), moving(), factor), limit), b.exits[len(b.exits)-1])
			case 3:
				element := b.intType()
				text += assign(fmt.Sprintf("%s[mem + %d + %s * %d]", element, b.IntN(48), pick(b.generator, index, "(40 - "+index+")"), element.Size()),
					pick(b.generator, b.atom(element), literal(element, 0)))
			case 4:
				text += fmt.Sprintf("if %s & 1 != 0 {\n%s}\n", factor, assign("bits8[left + "+index+"]", b.atom(ir.I8)))
			case 5:
				text += add(convert(moving(), t, ir.I64, b.extension()), ir.I64)
			default:
				i := convert(index, ir.I64, ir.I32, ir.Zx) + pick(b.generator, "", " * 2", " * ("+convert(factor, t, ir.I32, ir.Zx)+" & 7)") + " + " + convert(factor, t, ir.I32, ir.Zx) + " + 1::bits32"
				text += add("bits16[mem + "+convert(i, ir.I32, ir.I64, b.extension())+" * 2]", ir.I16)
			}
		}
		return text + add(index, ir.I64) + assign(second, second+" + "+pick(b.generator, factor, literal(t, 1), literal(t, -2)))
	})
}

// filterLoop keeps some elements, or swaps them to the front.
func (b *body) filterLoop() string {
	t, cursor := b.intType(), b.declare(ir.I64)
	setup := fmt.Sprintf("%s = %s & 3;\n", cursor.name, b.atom(ir.I64))
	text := setup + b.indexLoop(b.iterations(maxIndex-1), false, func(index string) string {
		element := fmt.Sprintf("%s[mem + %s * %d]", t, index, t.Size())
		place := fmt.Sprintf("%s[%s + %d + %s * %d]", t, pick(b.generator, "mem", "left"), b.IntN(2)*t.Size(), cursor.name, t.Size())
		test := pick(b.generator, apply(b.between(ir.Lt, ir.GeU), t, element, b.atom(t)), element+" & 1 == 0")
		keep := pick(b.generator, assign(place, element), assign(element, place)+assign(place, b.atom(t)))
		return fmt.Sprintf(pick(b.generator, "if %s {\n%s}\n", "if %s { } else {\n%s}\n"), test, keep+assign(cursor.name, cursor.name+" + 1"))
	})
	b.locals = append(b.locals, cursor)
	return text
}
