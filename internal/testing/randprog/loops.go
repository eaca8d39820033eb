package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
)

const (
	maxIndex    = 40
	indexedSpan = 2*maxIndex*ir.WordSize + 128 // what an address with two indexes and an offset may reach
)

// loop repeats the statements that write gives, at most iterations times. With no guard it runs them at
// least once.
func (b *body) loop(test, step string, iterations int, guard bool, write func() string) string {
	top, next, done := b.generator.name("top"), b.generator.name("next"), b.generator.name("done")
	inside := b.nested(func() string {
		b.weight *= max(1, iterations)
		b.exits = append(b.exits, next, done)
		return write()
	}) + optional(next+":\n") + step
	if !guard {
		return fmt.Sprintf("%s:\n%sif %s goto %[1]s;\n%[4]s:;\n", top, inside, test, done)
	}
	if b.chance(35) {
		return fmt.Sprintf("if !(%s) goto %s;\n%s:\n%sif %[1]s goto %[3]s;\n%[2]s:;\n", test, done, top, inside)
	}
	return fmt.Sprintf("%s:\nif %s {\n%sgoto %[1]s;\n}\n%[4]s:;\n", top, test, inside, done)
}

func (b *body) loopBody() string { return b.statements(1 + b.IntN(4)) }

// iterations is a count that the budget allows, of at most most.
func (b *body) iterations(most int) int {
	for most > 1 && !b.affords(most) {
		most /= 2
	}
	return most
}

// bound is a value from 0 to most, which may or may not be known when compiling.
func (b *body) bound(t ir.Type, most int) string {
	if b.chance(40) {
		return literal(t, b.IntN(most+1))
	}
	return apply(ir.ModU, t, b.atom(t), literal(t, most+1))
}

func (b *body) counter(t ir.Type) variable {
	v := b.declare(t)
	v.counter = true
	return v
}

// indexLoop counts up or down among the indexes.
func (b *body) indexLoop(most int, unit bool, write func(index string) string) string {
	t, step := pick(b.generator, ir.I64, b.intType()), pick(b.generator, 1, 1, 1, 2, 3)
	if unit {
		step = 1
	}
	i, n := b.counter(t), b.counter(t)
	first, last, change := literal(t, pick(b.generator, 0, 0, 0, 1, 2)), b.bound(t, most), ir.Add
	compare := pick(b.generator, ir.Lt, ir.LtU, ir.LtU, ir.Le, ir.LeU)
	if b.chance(20) {
		first, last, change, compare = last, first, ir.Sub, pick(b.generator, ir.Gt, ir.Ge)
	} else if step == 1 && b.chance(20) {
		first, compare = literal(t, 0), ir.Ne
	}
	test := apply(compare, t, i.name, n.name)
	if b.chance(20) {
		test = apply(compare.Swapped(), t, n.name, i.name)
	}
	b.locals = append(b.locals, n, i)
	index := convert(i.name, t, ir.I64, b.extension())
	return fmt.Sprintf("%s = %s; %s = %s;\n", i.name, first, n.name, last) +
		b.loop(test, i.name+" = "+apply(change, t, i.name, literal(t, step))+";\n", most+1, compare == ir.Ne || b.chance(75),
			func() string {
				b.indexes = append(b.indexes, index)
				return write(index)
			})
}

func (b *body) countedLoop() string {
	return b.indexLoop(b.iterations(pick(b.generator, 3, 4, 7, 15)), false, func(string) string { return b.loopBody() })
}

// wrappingLoop counts across the limits of its counter's type.
func (b *body) wrappingLoop() string {
	t, iterations := b.intType(), b.iterations(7)
	i, n := b.counter(t), b.counter(t)
	start := pick(b.generator, Literal(t, t.Mask()>>b.IntN(2)-uint64(b.IntN(6))), literal(t, b.IntN(4)), b.atom(t))
	change, compare, step := ir.Add, pick(b.generator, ir.Ne, ir.Lt, ir.LtU), literal(t, 1)
	if b.chance(40) {
		change, compare = ir.Sub, compare.Swapped()
	}
	if compare == ir.Ne {
		step = pick(b.generator, step, b.constant(t))
	}
	text := fmt.Sprintf("%s = %s; %s = %s;\n", i.name, start, n.name, apply(change, t, i.name, b.bound(t, iterations)+" * "+step))
	b.locals = append(b.locals, n, i)
	return text + b.loop(apply(compare, t, i.name, n.name),
		i.name+" = "+apply(change, t, i.name, step)+";\n", iterations, true, b.loopBody)
}

func (b *body) pointerLoop() string {
	p, limit, iterations, stride := b.counter(ir.I64), b.declare(ir.I64).name, b.iterations(9), pick(b.generator, 1, 2, 4, 8, 24)
	p.span = 32
	return fmt.Sprintf("%s = mem + %d; %s = %[1]s + %[4]s * %d;\n", p.name, b.IntN(16), limit, b.bound(ir.I64, iterations), stride) +
		b.loop(p.name+pick(b.generator, " < ", " != ")+limit, fmt.Sprintf("%s = %[1]s + %d;\n", p.name, stride),
			iterations, true, func() string {
				b.locals = append(b.locals, p)
				return b.store() + b.loopBody()
			})
}

// cellLoop reads and updates one place on each iteration, which may therefore stay in a register.
func (b *body) cellLoop() string {
	t := b.intType()
	cell, setup := fmt.Sprintf("%s[%s]", t, b.address(t, 0)), b.introduce(ir.I64, b.atom(ir.I64))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.iterations(15), false, func(string) string {
		text := assign(total, total+" * 3 + "+convert(cell, t, ir.I64, b.extension()))
		if b.chance(30) {
			text += optional(b.statement())
		}
		return text + assign(cell, apply(pick(b.generator, arithmetic...), t, cell, b.operand(t, 1)))
	})
}

// globalLoop updates a global on some iterations, among stores that may reach part of it.
func (b *body) globalLoop() string {
	t, near := b.intType(), b.IntN(24)
	cell, setup := fmt.Sprintf("%s[mem + %d]", t, near+8), b.introduce(ir.I64, b.atom(ir.I64))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.iterations(15), false, func(index string) string {
		update := func() string { return assign(cell, apply(pick(b.generator, arithmetic...), t, cell, b.operand(t, 1))) }
		other := b.intType()
		return update() + assign(fmt.Sprintf("%s[mem + %d + %s]", other, near, index), b.atom(other)) +
			"if " + b.condition() + " {\n" + update() + b.block() + "}\n" +
			assign(total, total+" * 3 + "+convert(cell, t, ir.I64, ir.Zx))
	})
}

// fieldLoop updates cells behind a pointer that does not change, among stores that may reach them.
func (b *body) fieldLoop() string {
	t, p := b.intType(), b.declare(ir.I64).name
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s & 24;\n", p, b.atom(ir.I64))
	number, float := fmt.Sprintf("%s[mem + %s]", t, p), fmt.Sprintf("float64[doubles + %s]", p)
	return setup + b.indexLoop(b.iterations(15), false, func(index string) (text string) {
		for range 2 + b.IntN(3) {
			text += pick(b.generator,
				assign(number, apply(pick(b.generator, arithmetic...), t, number, b.atom(t))), add(number, t),
				assign(float, "%fadd("+float+", 0.5)"), assign("bits8[mem + "+index+"]", b.atom(ir.I8)),
				assign("float64[doubles + ("+index+" & 7) * 8]", "1.5"))
		}
		return text
	}) + add("%f2i64("+float+")", ir.I64)
}

// taggedLoop keeps the tags of its variables, or seems to.
func (b *body) taggedLoop() string {
	t := b.intType()
	setup, add := b.accumulator()
	x, y, word := b.declare(t).name, b.declare(t).name, b.declare(ir.I64).name
	small := func() string { return literal(t, pick(b.generator, 0, 1, 1, 2, 3, 4, 8)) }
	setup += fmt.Sprintf("%s = %s; %s = (%s << %d) | %s; %s = 0;\n", x, small(), y, b.atom(t), b.IntN(4), small(), word)
	return setup + b.indexLoop(b.iterations(15), false, func(string) (text string) {
		operand := func() string { return pick(b.generator, x, y, small(), small()) }
		update := func() string {
			return assign(pick(b.generator, x, y), pick(b.generator, operand(),
				apply(pick(b.generator, ir.Add, ir.Sub, ir.Mul, ir.And, ir.Or, ir.Xor, ir.Shl), t, operand(), operand()),
				apply(ir.Select, t, x+" == "+small(), operand(), operand())))
		}
		for range 1 + b.IntN(3) {
			test := pick(b.generator, x, y+" & "+literal(t, 1<<b.IntN(4)-1), x+" & "+y+" & 1") + " == " + small()
			text += fmt.Sprintf("if %s {\n%s%s} else {\n%s}\n", test, add(x, t), update(), pick(b.generator, "", update()))
		}
		text += assign(word, apply(ir.Bitcast, ir.F64, "%fadd("+apply(ir.Bitcast, ir.I64, word)+", 1.5)"))
		return text + add(y, t)
	}) + add(word, ir.I64)
}

// countingLoop does nothing but count, up to a limit or through the bits of a word.
func (b *body) countingLoop() string {
	t, counts := b.intType(), b.intType()
	x, n := b.declare(t), b.declare(counts)
	text := fmt.Sprintf("%s = %s; %s = %s;\n", x.name, b.atom(t), n.name, b.atom(counts))
	count := assign(n.name, n.name+" + "+b.atom(counts))
	step, test := x.name+" >> 1", pick(b.generator, x.name+" != 0", x.name+" > "+literal(t, b.IntN(8)))
	switch b.IntN(4) {
	case 0:
		step = fmt.Sprintf("%s & (%[1]s - 1)", x.name)
	case 1:
		text, test = text+fmt.Sprintf("%s = %[1]s | %s;\n", x.name, Literal(t, 1<<(t.Bits()-1))), x.name+" & 1 == 0"
	case 2:
		text += b.indexLoop(b.iterations(maxIndex-1), b.chance(80), func(string) string { return count })
		step = ""
	}
	if step != "" {
		text += b.loop(test, x.name+" = "+step+";\n", b.iterations(8), b.chance(70), func() string { return count })
	}
	b.locals = append(b.locals, x, n)
	return text
}

// divisionLoop divides by a number that it does not change.
func (b *body) divisionLoop() string {
	t := b.intType()
	divisor := b.counter(t)
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s;\n", divisor.name, b.divisor(t, 1))
	return setup + b.indexLoop(b.iterations(15), false, func(index string) string {
		multiple := fmt.Sprintf("%s * %s - %s", divisor.name, convert(index, ir.I64, t, ir.Zx), literal(t, b.IntN(2)))
		dividend := pick(b.generator, b.expr(t, 1), multiple, multiple+" + "+divisor.name, b.atom(t)+" + 1", fmt.Sprintf("%s[mem + %s]", t, index))
		return add(apply(pick(b.generator, divisions...), t, dividend, divisor.name), t)
	})
}

// fallingLoop counts down at 32 bits, and computes an index at that width. An unsigned test may let it pass zero.
func (b *body) fallingLoop() string {
	const most = 12
	i, left, top := b.counter(ir.I32).name, b.counter(ir.I64).name, b.generator.name("top")
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s; %s = %d;\n", i, b.bound(ir.I32, 15), left, most)
	index := apply(ir.Add, ir.I32, apply(ir.Shl, ir.I32, i, literal(ir.I32, b.IntN(2))), Literal(ir.I32, uint64(uint32(b.IntN(15)-7))))
	inside := add(fmt.Sprintf("%%zx64(bits8[mem + 128 + %%sx64(%s)]) + %%sx64(%s)", index, i), ir.I64)
	test := apply(pick(b.generator, ir.Gt, ir.Ge, ir.GtU, ir.GeU), ir.I32, i, Literal(ir.I32, uint64(uint32(b.IntN(6)-2))))
	b.cost += b.weight * most
	return setup + fmt.Sprintf("%[1]s:\n%[2]s%[3]s = %[3]s - 1;\nif %[3]s != 0 {\n%[4]s = %[4]s - %[5]d;\nif %[6]s goto %[1]s;\n}\n",
		top, inside, left, i, 1+b.IntN(3), test)
}
