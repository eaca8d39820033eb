package randprog

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// elements writes expressions over arrays of any types, with conversions between them.
type elements struct {
	*body
	arrays  []variable
	scalars []string // words
	place   func(a variable) string
	index   string // of the loop, if it has one
}

// newElements chooses some arrays, each with room for so many elements, at places that may overlap.
func (b *body) newElements(length int) (e *elements, setup string) {
	e = &elements{body: b}
	types := []ir.Type{ir.I8, ir.I8, ir.I16, ir.I32, ir.I32, ir.I64}
	for _, t := range b.types {
		if t.IsFloat() {
			types = append(types, t, t)
		}
	}
	t := pick(b.generator, types...)
	for i := range 3 {
		if b.chance(35) {
			t = pick(b.generator, types...)
		}
		base, size := b.area((length+1)*t.Size() + 20)
		unit := pick(b.generator, 1, t.Size(), t.Size())
		if t.IsFloat() {
			base, size, unit = floatArray(t), memorySize/8*t.Size(), t.Size()
		}
		room := size - (length+1)*t.Size()
		offset := pick(b.generator, b.IntN(20), room*i/2, room*i/2, room*i/2) / unit * unit
		a := variable{name: b.declare(ir.I64).name, Type: t}
		e.arrays = append(e.arrays, a)
		setup += fmt.Sprintf("%s = %s + %d + (bits64[seeds + %d] & %d);\n", a.name, base, offset, 8*i, pick(b.generator, 0, t.Size()))
	}
	scalar := b.declare(ir.I64).name
	e.scalars = []string{scalar, "(" + scalar + " & 63)"}
	hidden := fmt.Sprintf("%%shra(bits64[mem + %d], %d)", 8*b.IntN(8), pick(b.generator, 31, 32, 47, 48, 55))
	return e, setup + scalar + " = " + pick(b.generator, b.atom(ir.I64), hidden) + ";\n"
}

// change converts between any two types of number.
func (e *elements) change(x string, from, to ir.Type) string {
	switch {
	case from == to:
		return x
	case from.IsFloat() && to.IsFloat():
		return apply(ir.F2F, to, x)
	case from.IsFloat():
		via := pick(e.generator, ir.I32, ir.I32, ir.I64)
		if e.chance(40) {
			x = e.clampedFloat(from, x)
		}
		x = apply(ir.F2I, via, x)
		if e.chance(30) {
			x = e.clamped(via, x)
		}
		return convert(x, via, to, e.extension())
	case to.IsFloat() && from.Size() == to.Size() && e.chance(10): // with an exponent that makes no NaN
		return apply(ir.Bitcast, to, apply(ir.ShrL, from, x, literal(from, 2)))
	case to.IsFloat():
		return apply(ir.I2F, to, convert(x, from, max(from, ir.I32), e.extension()))
	}
	return convert(x, from, to, e.extension())
}

func (e *elements) leaf(t ir.Type) string {
	a := pick(e.generator, e.arrays...)
	switch n := e.IntN(12); {
	case n == 0: // a cell, which a store may reach
		return e.change(fmt.Sprintf("%s[%s + %d]", a.Type, a.name, e.IntN(8)*a.Size()), a.Type, t)
	case n == 1 || n == 4 && t == ir.I64:
		return e.change(pick(e.generator, e.scalars...), ir.I64, t)
	case n == 2 || n == 3 && t.IsFloat():
		return e.constant(t)
	case n == 3:
		return literal(t, pick(e.generator, e.IntN(12), e.IntN(300)))
	}
	return e.change(e.place(a), a.Type, t)
}

func (e *elements) value(t ir.Type, depth int) string {
	leaf := func() string { return e.leaf(t) }
	if (t == ir.I32 || t == ir.I64) && e.chance(20) {
		return e.pixel(t)
	}
	if t.IsFloat() && e.chance(5) {
		return e.clampedFloat(t, leaf())
	}
	if !t.IsFloat() && e.chance(4) {
		return convert(apply(pick(e.generator, ir.ShrL, ir.ShrA), ir.I64, e.longProduct(), fmt.Sprint(30+e.IntN(8))), ir.I64, t, ir.Zx)
	}
	if t.IsFloat() || depth == 0 || e.chance(60) {
		return e.laneExpr(t, depth, leaf)
	}
	x, k := e.value(t, depth-1), pick(e.generator, 0, 127, 128, 255, -1, -128, e.IntN(300))
	switch e.IntN(12) {
	case 9: // by a count for each lane
		count := e.change(e.leaf(t), t, ir.I64)
		return apply(pick(e.generator, ir.Shl, ir.ShrL, ir.ShrA), t, x, fmt.Sprintf("(%s & %d)", count, pick(e.generator, 7, 15, 31, 63)%t.Bits()))
	case 10:
		return convert(apply(ir.Popcnt, t, x), ir.I64, t, ir.Zx)
	case 11:
		return apply(ir.Bswap, t, x)
	case 5:
		return e.clamped(t, x)
	case 6:
		return apply(pick(e.generator, ir.Shl, ir.ShrL, ir.ShrA, ir.RotL, ir.RotR), t, x,
			pick(e.generator, e.scalars[0], literal(t, 1+e.IntN(t.Bits()-1))))
	case 7:
		return apply(pick(e.generator, ir.DivU, ir.ModU, ir.Quot), t, x, literal(t, 1+e.IntN(pick(e.generator, 12, 120))))
	case 8:
		return apply(ir.ShrL, t, apply(ir.Mul, t, x, pick(e.generator, leaf(), literal(t, e.IntN(1<<e.IntN(24))))),
			literal(t, 14+e.IntN(8)))
	case 0:
		return apply(ir.Select, t, apply(e.between(ir.Lt, ir.GeU), t, x, literal(t, k+e.IntN(3)-1)),
			pick(e.generator, x+", "+literal(t, k), literal(t, k)+", "+x))
	case 1:
		x = apply(ir.Sub, t, x, leaf())
		return apply(ir.Select, t, apply(e.between(ir.Lt, ir.Ge), t, x, literal(t, e.IntN(3)-1)),
			pick(e.generator, x+", -"+x, "-"+x+", "+x))
	case 2:
		narrow := e.typeBetween(ir.I8, t)
		return convert(convert(x, t, narrow, ir.Zx), narrow, t, e.extension())
	case 3:
		return apply(ir.Mul, t, x, leaf())
	}
	return apply(ir.Select, t, e.test(), x, apply(pick(e.generator, arithmetic...), t, x, leaf()))
}

// clamped holds x between two limits, by a test of x itself or of what the first test has left.
func (e *elements) clamped(t ir.Type, x string) string {
	low := literal(t, pick(e.generator, 0, 0, -128, -32768, e.IntN(300)))
	high := literal(t, pick(e.generator, 255, 255, 127, 32767, 65535, e.IntN(300)))
	inner := apply(ir.Select, t, apply(ir.Gt, t, x, high), high, x)
	return apply(ir.Select, t, apply(ir.Lt, t, pick(e.generator, x, inner), low), low, inner)
}

// clampedFloat likewise holds a float, and may then scale it.
func (e *elements) clampedFloat(t ir.Type, x string) string {
	limit := func(choices ...string) string { return pick(e.generator, choices...) + "::" + t.String() }
	limits := []string{limit("0.0", "0.0", "-1.0", "-128.0", "7.5"), limit("1.0", "6.0", "255.0", "32767.0", "2147483648.0")}
	tests := []ir.Op{pick(e.generator, ir.FLt, ir.FLt, ir.FLe), pick(e.generator, ir.FGt, ir.FGt, ir.FGe)}
	held := x
	for _, side := range e.Perm(2) {
		if e.chance(20) {
			held = apply([...]ir.Op{ir.FMax, ir.FMin}[side], t, pick(e.generator, held+", "+limits[side], limits[side]+", "+held))
		} else {
			held = apply(ir.Select, t, apply(tests[side], t, pick(e.generator, x, x, held), limits[side]), limits[side], held)
		}
	}
	return pick(e.generator, held, apply(pick(e.generator, ir.FAdd, ir.FMul), t, held, limit("0.5", "-2.0", "255.0")))
}

// longProduct multiplies two numbers of 32 bits as words.
func (e *elements) longProduct() string {
	extension := e.extension()
	factor := func() string {
		return convert(e.leaf(ir.I32), ir.I32, ir.I64, pick(e.generator, extension, extension, extension, e.extension()))
	}
	return apply(ir.Mul, ir.I64, factor(), pick(e.generator, factor(), factor(), fmt.Sprint(e.Uint32())))
}

func (e *elements) typeBetween(low, high ir.Type) ir.Type {
	return low + ir.Type(e.IntN(int(high-low)+1))
}

// workingType is one in which to compute with an array's elements.
func (e *elements) workingType(a variable) ir.Type {
	if a.IsFloat() || e.chance(40) {
		return a.Type
	}
	return e.typeBetween(a.Type, ir.I64)
}

func (e *elements) test() string {
	t := e.workingType(pick(e.generator, e.arrays...))
	x := e.leaf(t)
	switch {
	case t.IsFloat():
		return apply(e.between(ir.FEq, ir.FGe), t, x, e.leaf(t))
	case e.index != "" && e.chance(12):
		return apply(pick(e.generator, ir.Eq, ir.Ne), ir.I64, e.validity(), "0")
	case e.chance(20):
		return "(" + e.test() + pick(e.generator, " & ", " | ") + e.test() + ")"
	case e.chance(25):
		x = apply(ir.Sub, t, x, literal(t, e.IntN(256)))
	}
	return apply(e.between(ir.Eq, ir.GeU), t, x, e.leaf(t))
}

// validity is the bit for this iteration in a word, or in a bitmap that a store may reach.
func (e *elements) validity() string {
	t := pick(e.generator, ir.I8, ir.I8, ir.I32, ir.I64)
	word := fmt.Sprintf("%s[mem + %d + (%s >> %d) * %d]", t, 8*e.IntN(100), e.index, bits.TrailingZeros(uint(t.Bits())), t.Size())
	return fmt.Sprintf("((%s >> (%s & %d)) & 1)", pick(e.generator, convert(word, t, ir.I64, ir.Zx), e.scalars[0]), e.index, t.Bits()-1)
}

// condition is a test for a branch, perhaps for a few small numbers, or two of which the second may be skipped.
func (e *elements) condition() string {
	a, k := pick(e.generator, e.arrays...), e.IntN(100)
	if e.chance(15) {
		return "(" + e.test() + pick(e.generator, " && ", " || ") + e.test() + ")"
	}
	if a.IsFloat() || e.chance(75) {
		return e.test()
	}
	x := "(" + convert(e.place(a), a.Type, ir.I64, ir.Zx) + " & 127)"
	return fmt.Sprintf("(%s == %d || %[1]s == %[3]d || %[1]s == %[4]d)", x, k, k+1+e.IntN(3), k+e.IntN(70))
}

// pixel works on small elements at a wide type, as image and sound code does.
func (e *elements) pixel(t ir.Type) string {
	element := func() string {
		a := pick(e.generator, e.arrays...)
		if a.Type > ir.I16 {
			return apply(ir.And, t, e.change(e.place(a), a.Type, t), literal(t, 255))
		}
		return convert(e.place(a), a.Type, t, pick(e.generator, ir.Zx, ir.Zx, ir.Sx))
	}
	x, y := element(), element()
	switch difference := apply(ir.Sub, t, x, y); e.IntN(9) {
	case 6:
		return apply(ir.Select, t, apply(e.between(ir.Lt, ir.GeU), t, pick(e.generator, x+", "+y, y+", "+x)), difference, apply(ir.Sub, t, y, x))
	case 7, 8:
		return e.clamped(t, pick(e.generator, difference, apply(ir.Add, t, x, y)))
	case 0:
		return apply(ir.Select, t, apply(ir.Lt, t, difference, literal(t, 0)), "-"+difference, difference)
	case 1:
		return e.clamped(t, apply(ir.Sub, t, apply(ir.Mul, t, x, pick(e.generator, literal(t, 3), e.leaf(t))), y))
	case 2:
		return apply(pick(e.generator, ir.DivU, ir.Quot), t, apply(ir.Mul, t, x, pick(e.generator, y, literal(t, 1+e.IntN(200)))),
			literal(t, 3+e.IntN(300)))
	}
	return apply(ir.Mul, t, x, pick(e.generator, y, e.leaf(t)))
}

// mean stores a quotient of a sum whose range shows only once its loop is laid out.
func (e *elements) mean() string {
	a, t := pick(e.generator, e.arrays...), pick(e.generator, ir.I32, ir.I64)
	sum, i, top := e.declare(t).name, e.declare(ir.I64).name, e.generator.name("top")
	term := apply(ir.And, t, e.leaf(t), literal(t, pick(e.generator, 255, 255, 0x3fff)))
	quotient := apply(pick(e.generator, ir.DivU, ir.Quot), t, sum, literal(t, 3+e.IntN(60)))
	return fmt.Sprintf("%s = %[5]s; %[2]s = 0; %[3]s: %[1]s = %[1]s + %[4]s; %[2]s = %[2]s + 1; if %[2]s < 3 goto %[3]s;\n",
		sum, i, top, term, literal(t, 0)) +
		assign(e.place(a), e.change(quotient, t, a.Type))
}

// saturated stores the nearest number that fits an element, signed or not.
func (e *elements) saturated(a variable) string {
	low, x := pick(e.generator, 0, -1<<(a.Bits()-1)), e.declare(ir.I32).name
	least, most := literal(ir.I32, low), literal(ir.I32, low+int(a.Mask()))
	held := fmt.Sprintf("%%select(%%lt(%s, %s), %[2]s, %%select(%%gt(%[1]s, %[3]s), %[3]s, %[1]s))", x, least, most)
	return assign(x, e.value(ir.I32, 1)) + assign(e.place(a), convert(held, ir.I32, a.Type, ir.Zx))
}

// positiveProduct adds a product to a total if one factor is above a limit, and so may be known not to be negative.
func (e *elements) positiveProduct(total variable) string {
	x := e.declare(ir.I32).name
	product := fmt.Sprintf("%%sx64(%s) * %%sx64(%s)", x, e.leaf(ir.I32))
	return assign(x, e.leaf(ir.I32)) + fmt.Sprintf("if %s && %s { %s }\n", apply(e.between(ir.Lt, ir.Ge), ir.I32, x, literal(ir.I32, e.IntN(5)-2)),
		e.test(), assign(total.name, apply(ir.Add, total.Type, total.name, convert(product, ir.I64, total.Type, ir.Zx))))
}

// update stores into an array, perhaps a value that a branch has chosen.
func (e *elements) update() string {
	a := pick(e.generator, e.arrays...)
	t := e.workingType(a)
	if e.chance(8) {
		return e.mean()
	}
	if a.IsNarrow() && e.chance(12) {
		return e.saturated(a)
	}
	if e.chance(20) {
		return fmt.Sprintf("if %s { %s }\n", e.condition(), assign(e.place(a), e.change(e.value(t, e.IntN(2)), t, a.Type)))
	}
	if e.chance(80) {
		return assign(e.place(a), e.change(e.value(t, e.IntN(3)), t, a.Type))
	}
	v := e.declare(t).name
	if from := pick(e.generator, e.arrays...); e.chance(25) { // both arms load the same
		x := e.change(e.place(from), from.Type, t)
		return fmt.Sprintf("if %s { %s = %s; } else { %[2]s = %[4]s; }\n", e.condition(), v, x, e.laneExpr(t, 1, func() string { return x })) +
			assign(e.place(a), e.change(v, t, a.Type))
	}
	if other, place := e.laneExpr(t, 1, func() string { return v }), e.place(a); e.chance(40) {
		return fmt.Sprintf("%s = %s; if %s { %s = %s; } else { %s = %s; }\n", v, e.value(t, 1), e.condition(),
			place, e.change(v, t, a.Type), pick(e.generator, place, place, e.place(a)), e.change(other, t, a.Type))
	}
	text := fmt.Sprintf("%s = %s; if %s { %[1]s = %[4]s; }",
		v, e.value(t, 1), e.condition(), e.laneExpr(t, 1, func() string { return v }))
	if e.chance(40) {
		text += fmt.Sprintf(" else { if %s { %s = %s; } }", apply(ir.Ne, ir.I64, e.scalars[0], "0"), v, e.constant(t))
	}
	return text + "\n" + assign(e.place(a), e.change(v, t, a.Type))
}

// reduce combines a total with a term, in the way that `kind` chooses.
func (e *elements) reduce(total variable, kind int) string {
	t := e.workingType(pick(e.generator, e.arrays...))
	term := e.change(e.value(t, e.IntN(3)), t, total.Type)
	if e.chance(35) {
		a := pick(e.generator, e.arrays...)
		bits := apply(ir.Popcnt, ir.I64, e.change(e.place(a), a.Type, ir.I64))
		term = convert(pick(e.generator, e.test(), bits, e.longProduct(), e.change(e.place(a), a.Type, ir.I64)), ir.I64, total.Type, ir.Zx)
	}
	switch kind {
	case 0, 1:
		wins := apply(e.between(ir.Lt, ir.GeU), total.Type, term, total.name)
		if kind == 1 {
			wins = "(" + e.test() + pick(e.generator, " && ", " & ") + wins + ")"
		}
		return fmt.Sprintf("if %s { %s = %s; }\n", wins, total.name, term)
	case 2:
		index := convert(fmt.Sprintf("(%s + %d)", e.index, e.IntN(3)-1), ir.I64, total.Type, ir.Zx)
		return fmt.Sprintf("if %s { %s = %s; }\n", e.condition(), total.name, pick(e.generator, e.constant(total.Type), index))
	}
	op := [...]ir.Op{3: ir.And, ir.Or, ir.Xor, ir.Sub, ir.Add, ir.Add, ir.Add, ir.Add}[kind]
	if op == ir.Add && total.Type == ir.I64 && e.chance(25) {
		return e.positiveProduct(total)
	}
	if e.chance(8) {
		term = apply(ir.Mul, total.Type, term, e.change(e.validity(), ir.I64, total.Type))
	}
	if v := e.declare(total.Type).name; e.chance(30) {
		return fmt.Sprintf("%s = %s; if %s { %s = %s; }\n", v, term, e.condition(), total.name, apply(op, total.Type, total.name, v))
	}
	next := apply(op, total.Type, total.name, term)
	if narrow := e.typeBetween(ir.I8, total.Type); e.chance(15) {
		next = convert(convert(next, total.Type, narrow, ir.Zx), narrow, total.Type, e.extension())
	}
	return assign(total.name, next)
}

// vectorLoop is long enough to run as vector code, and mostly simple enough.
func (b *body) vectorLoop() string {
	length := pick(b.generator, 80, 120)
	if !b.affords(length / 8) {
		return ""
	}
	spacing := pick(b.generator, 1, 1, 2, 2, 3, 3, 4)
	most := length / spacing
	e, text := b.newElements(length + 4)
	totals := make([]variable, pick(b.generator, 0, 0, 1, 1, 2))
	for i := range totals {
		totals[i] = b.declare(e.typeBetween(ir.I8, ir.I64))
		text += totals[i].name + " = " + pick(b.generator, b.atom(totals[i].Type), b.constant(totals[i].Type)) + ";\n"
	}
	text += b.indexLoop(most, true, func(index string) (text string) {
		e.scalars = append(e.scalars, index, index, fmt.Sprintf("(%s * %d - 20)", index, b.IntN(9)))
		e.index = index
		mirrored := pick(b.generator, "", "", "", e.arrays[0].name)
		spaced, isNarrow := pick(b.generator, "", e.arrays[1].name), b.chance(30)
		e.place = func(a variable) string {
			if a.name == spaced && isNarrow {
				return element(a, fmt.Sprintf("%%sx64(%%lobits32(%s) * %d::bits32 + %d::bits32)", index, spacing, b.IntN(4)))
			}
			at := index
			if a.name == spaced {
				at = fmt.Sprintf("%s * %d", index, spacing)
			} else if a.name == mirrored {
				at = fmt.Sprintf("(%d - %s)", most, index)
			} else if b.chance(10) { // by way of 32 bits
				at = convert(fmt.Sprintf("%%lobits32(%s + (%s & 1))", index, e.scalars[0]), ir.I32, ir.I64, b.extension())
			}
			return element(a, fmt.Sprintf("(%s + %d)", at, pick(b.generator, 0, 0, 0, 1, 2, 3)))
		}
		for _, total := range totals {
			for kind, again := b.IntN(11), true; again; again = b.chance(15) {
				text += e.reduce(total, kind)
			}
		}
		if spaced != "" && b.chance(60) {
			return text + e.storeRecord(e.arrays[1], spacing)
		}
		for again := len(totals) == 0 || b.chance(30); again; again = b.chance(20) {
			text += e.update()
		}
		return text
	})
	b.locals = append(b.locals, totals...)
	return text
}

func element(a variable, index string) string {
	return fmt.Sprintf("%s[%s + %s * %d]", a.Type, a.name, index, a.Size())
}

// storeRecord stores the fields of a record in any order, and seldom leaves one out.
func (e *elements) storeRecord(a variable, fields int) string {
	var early, stores string
	for _, field := range e.Perm(fields) {
		value := e.value(a.Type, e.IntN(2))
		if e.chance(80) {
			v := e.declare(a.Type).name
			early, value = early+assign(v, value), v
		}
		if e.chance(97) {
			stores += assign(element(a, fmt.Sprintf("(%s * %d + %d)", e.index, fields, field)), value)
		}
	}
	return early + stores
}

// bitmapLoop packs a test of each element into a word.
func (b *body) bitmapLoop() string {
	t := pick(b.generator, ir.I32, ir.I64, ir.I64)
	if !b.affords(t.Bits() / 8) {
		return ""
	}
	e, text := b.newElements(t.Bits())
	total, op := b.declare(t), pick(b.generator, ir.Or, ir.Or, ir.Add, ir.Xor)
	text += assign(total.name, pick(b.generator, literal(t, 0), b.atom(t)))
	text += b.indexLoop(t.Bits()-1, true, func(index string) string {
		e.place = func(a variable) string { return element(a, index) }
		with := func(bit string) string {
			return assign(total.name, apply(op, t, total.name, apply(ir.Shl, t, bit, index)))
		}
		if b.chance(50) {
			return fmt.Sprintf("if %s { %s }\n", e.condition(), with(literal(t, 1)))
		}
		return with(convert(e.test(), ir.I64, t, ir.Zx))
	})
	b.locals = append(b.locals, total)
	return text
}

// searchLoop looks for the first element that passes a test.
func (b *body) searchLoop() string {
	const most = 80
	if !b.affords(most / 8) {
		return ""
	}
	e, text := b.newElements(most + 4)
	e.arrays = e.arrays[:1+b.IntN(2)]
	found, done := b.declare(ir.I64), b.generator.name("found")
	text += found.name + " = 99;\n" + b.indexLoop(most, true, func(index string) string {
		e.place = func(a variable) string { return element(a, index) }
		a := e.arrays[0]
		test := e.condition()
		if !a.IsFloat() && b.chance(60) {
			test = apply(pick(b.generator, ir.Eq, ir.LtU), a.Type, e.place(a)+" & "+literal(a.Type, 63),
				pick(b.generator, e.leaf(a.Type), literal(a.Type, 2)))
		}
		return fmt.Sprintf("if %s { %s = %s; goto %s; }\n", test, found.name, index, done)
	})
	b.locals = append(b.locals, found)
	return text + done + ":;\n"
}

// matrixLoop is a nest like that of a product of matrices, whose result may overlap them.
func (b *body) matrixLoop() string {
	const side = 9
	if !b.affords(side * side / 4) {
		return ""
	}
	e, text := b.newElements(side*side + 2)
	out, row, column, columns, rows := e.arrays[0], b.counter(ir.I64), b.counter(ir.I64), b.counter(ir.I64), b.counter(ir.I64)
	sum, total, width := b.declare(out.Type).name, b.declare(out.Type), pick(b.generator, fmt.Sprint(side), columns.name)
	add := pick(b.generator, ir.Add, ir.Sub, ir.Xor)
	if out.IsFloat() {
		add = pick(b.generator, ir.FAdd, ir.FSub)
	}
	result := fmt.Sprintf("%s[%s + %s * %d]", out.Type, out.name, column.name, out.Size()*pick(b.generator, 1, 1, 1, 0, 2))
	if b.chance(30) {
		sum = result
	}
	e.scalars = append(e.scalars, row.name, column.name)
	e.place = func(a variable) string {
		at := pick(b.generator, row.name, column.name, row.name+" * "+width+" + "+column.name, column.name+" * "+width+" + "+row.name)
		return fmt.Sprintf("%s[%s + (%s) * %d]", a.Type, a.name, at, a.Size())
	}
	count := func(i, n variable, write func() string) string {
		test := apply(pick(b.generator, ir.Lt, ir.LtU, ir.Ne, ir.LeU), ir.I64, i.name, n.name)
		return i.name + " = 0;\n" + b.loop(test, i.name+" = "+i.name+" + 1;\n", 3, true, write)
	}
	for _, n := range []variable{columns, rows} {
		text += fmt.Sprintf("%s = (%d - bits64[mem + %d] %% 3) >> (bits64[seeds] & %d);\n",
			n.name, side-1, 8*b.IntN(9), pick(b.generator, 0, 0, 3))
	}
	text += total.name + " = " + b.atom(out.Type) + ";\n" + count(column, columns, func() string {
		return sum + " = " + pick(b.generator, b.constant(out.Type), result, total.name) + ";\n" +
			count(row, rows, func() string { return assign(sum, apply(add, out.Type, sum, e.value(out.Type, 1))) }) +
			pick(b.generator, assign(result, sum), assign(result, sum), assign(total.name, apply(add, out.Type, total.name, sum)))
	})
	b.locals = append(b.locals, total)
	return text
}

// fieldGroup does the same to each of some neighbouring fields, with a few exceptions.
func (b *body) fieldGroup() string {
	const most = 8
	e, setup := b.newElements(2 * most)
	var text strings.Builder
	for range 1 + b.IntN(3) {
		a := pick(b.generator, e.arrays...)
		count := pick(b.generator, 2, 3, 4, min(most, 16/a.Size()), min(most, 32/a.Size()))
		// Each field stands as a mark in one statement, which is then written for every lane.
		e.place = func(a variable) string {
			return fmt.Sprintf("%s[%s + (%s + %d) * %d]", a.Type, a.name, pick(b.generator, "@", "@", "@", "@", "(@ ^ 1)", "0"),
				b.IntN(2)*count, a.Size())
		}
		pattern, temporaries, stores := e.value(a.Type, b.IntN(3)), b.chance(60), ""
		staysInLocals := temporaries && b.chance(30)
		for lane := range count {
			if b.chance(5) {
				pattern = e.value(a.Type, 1)
			}
			value := strings.ReplaceAll(pattern, "@", fmt.Sprint(lane))
			if a.IsFloat() && bits.OnesCount(uint(lane)) == 1 && b.chance(30) {
				value = strings.Replace(value, "%fadd", "%fsub", 1)
			}
			if temporaries {
				text.WriteString(b.introduce(a.Type, value))
				if staysInLocals {
					continue
				}
				value = b.locals[len(b.locals)-1].name
				if b.chance(70) {
					b.locals = b.locals[:len(b.locals)-1]
				}
			}
			stores += assign(fmt.Sprintf("%s[%s + %d]", a.Type, a.name, lane*a.Size()), value)
		}
		text.WriteString(stores)
	}
	return setup + text.String()
}

// floatRecord copies four floats into a reserve or variables, perhaps branches and stores, and copies products out.
func (b *body) floatRecord() string {
	from, to, record := b.declare(ir.I64).name, b.declare(ir.I64).name, b.declare(ir.I64).name
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = singles + (%s & 28); %s = singles + (%s & 28);\n", from, b.atom(ir.I64), to, b.atom(ir.I64))
	var loads, stores string
	byWords := b.chance(50)
	for at := 0; at < 16; at += 4 {
		field, source := b.declare(ir.F32).name, from
		if byWords {
			source = record
		}
		loads += fmt.Sprintf("%s = float32[%s + %d];\n", field, source, at)
		stores += fmt.Sprintf("float32[%s + %d] = %%fmul(%s, 0.5::float32);\n", pick(b.generator, record, record, record, record, to), at, field)
	}
	between := pick(b.generator, "", assign("float32["+to+" + 4]", "3.0::float32"))
	return setup + fmt.Sprintf("reserve 2 = %[1]s {\nprim %%memcpy(%[1]s, %[2]s, 16, 4);\n%[4]s%[5]sif %[6]s {\n%[7]s}\n%[8]sprim %%memcpy(%[3]s, %[1]s, 16, 4);\n}\n",
		record, from, to, loads, between, b.comparison(0), stores,
		pick(b.generator, "", add(fmt.Sprintf("%%f2i64(float32[%s + (%s & 12)])", record, b.atom(ir.I64)), ir.I64)))
}

// rowLoop works in place on a few short rows, which may overlap.
func (b *body) rowLoop() string {
	t, i, top := pick(b.generator, ir.I16, ir.I32), b.counter(ir.I64).name, b.generator.name("top")
	iterations := pick(b.generator, 4, 8, 8, 12)
	row := func() string {
		return fmt.Sprintf("%s[mem + %s * %d + %d]", t, i, t.Size(), pick(b.generator, 0, 12, 16, 28, 32, 48, 96, 128))
	}
	text := fmt.Sprintf("%s = 0;\n%s:\n", i, top)
	for range 2 + b.IntN(2) {
		text += assign(row(), apply(pick(b.generator, ir.Add, ir.Sub, ir.Xor), t, row(), row()))
	}
	b.cost += b.weight * iterations
	return text + fmt.Sprintf("%[1]s = %[1]s + 1; if %[1]s < %d goto %s;\n", i, iterations, top)
}
