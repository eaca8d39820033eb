package randprog

import (
	"fmt"

	"github.com/cmmc/cmmc/internal/ir"
)

// These shapes test what the optimiser knows of memory: which reserves are private, and what calls touch.

// aggregate uses a small reserve as a union: at constant offsets, in mixed widths, through branches and loops.
// Sometimes it also indexes it, or lets its address out.
func (b *body) aggregate() string {
	if b.has(stackMoves) {
		return ""
	}
	words, p := 1+b.IntN(3), b.declare(ir.I64).name
	size := words * ir.WordSize
	setup, add := b.accumulator()
	cell := func(t ir.Type) string {
		offset := b.IntN(size - t.Size() + 1)
		if b.chance(75) {
			offset &= -t.Size()
		}
		return fmt.Sprintf("%s[%s + %d]", t, p, offset)
	}
	anyInteger := func() ir.Type { return pick(b.generator, ir.I8, ir.I16, ir.I32, ir.I32, ir.I64, ir.I64) }
	isAddressed := b.chance(35)

	var steps func(depth int) string
	step := func(depth int) string {
		t, float := anyInteger(), b.floatType()
		switch n := b.IntN(14); {
		case n < 3:
			return assign(cell(t), convert(b.atom(ir.I64), ir.I64, t, ir.Zx))
		case n < 6:
			return add(cell(t), t)
		case n == 6:
			return assign(cell(float), apply(ir.I2F, float, b.atom(ir.I64)))
		case n == 7:
			return assign(cell(float), cell(float))
		case n == 8:
			return fmt.Sprintf("prim %%memmove(%s, %s, %d, 1);\n", p, pick(b.generator, "mem + 3", p+" + 4"), b.IntN(size-3))
		case n == 9 && depth > 0:
			return fmt.Sprintf("if %s {\n%s} else {\n%s}\n", b.comparison(0), steps(depth-1), steps(depth-1))
		case n == 10 && depth > 0:
			return b.nested(func() string {
				return b.indexLoop(b.iterations(15), false, func(string) string { return steps(depth - 1) })
			})
		case n == 11:
			return b.nested(b.statement)
		case isAddressed:
			return b.addressedAccess(p, size, add)
		}
		return assign(cell(t), cell(t))
	}
	steps = func(depth int) (text string) {
		for range 1 + b.IntN(2+3*depth) {
			b.cost += b.weight
			text += step(depth)
		}
		return text
	}

	fill := fmt.Sprintf("prim %%memset(%s, %s, %d, 1);\n", p, b.atom(ir.I64), size)
	return setup + fmt.Sprintf("reserve %d = %s {\n%s%s}\n", words, p, fill, b.nested(func() string {
		b.inScope = true
		return steps(2) + add(cell(ir.I64), ir.I64)
	}))
}

// addressedAccess reads or writes the memory at p by a way that is not a constant offset.
func (b *body) addressedAccess(p string, size int, add func(string, ir.Type) string) string {
	index := fmt.Sprintf("%s %% %d", b.atom(ir.I64), size)
	if b.chance(40) && b.has(calls) {
		return b.callOnMemory(p, pick(b.generator, p, "mem"), add)
	}

	setup, address := "", p+" + "+index
	switch b.IntN(8) {
	case 0:
		address = fmt.Sprintf("%%select(%s, %s + 1, %s)", b.comparison(0), p, pick(b.generator, p, "mem"))
	case 1:
		setup, address = fmt.Sprintf("bits64[target] = %s - mem; bits8[mem + %s] = 1;\n", p, index), "mem + bits64[target]"
	case 2:
		setup, address = fmt.Sprintf("bits64[target] = mem - %s; bits8[mem + %s] = 2;\n", p, index), p+" + bits64[target]"
	case 3:
		return fmt.Sprintf("foreign \"C\" memset(%s, 7, %s);\n", p, index)
	}
	if b.chance(50) {
		return setup + add("bits8["+address+"]", ir.I8)
	}
	return setup + assign("bits8["+address+"]", convert(b.atom(ir.I64), ir.I64, ir.I8, ir.Zx))
}

// summarisedCall reads and writes memory on both sides of calls that touch only some of it.
func (b *body) summarisedCall() string {
	setup, add := b.accumulator()
	first, _ := b.area(ir.WordSize)
	second, _ := b.area(ir.WordSize)
	calls := func(string) string { return b.callOnMemory(first, second, add) }
	if b.chance(30) {
		return setup + b.indexLoop(b.iterations(3), false, calls)
	}
	return setup + calls("")
}

// callOnMemory defines a procedure of two addresses of words, which is recursive so as not to be inlined, and
// calls it once or twice.
func (b *body) callOnMemory(first, second string, add func(string, ir.Type) string) string {
	name, global := b.generator.name("touch"), b.generator.name("global")
	work, result := "", "x"
	for range b.IntN(3) {
		work += pick(b.generator, "x = x + bits64[p];", "x = x ^ bits64[q];", "bits64[p] = x;", "bits8[q + n] = 5;",
			"x = x + bits64["+global+"];", "bits64["+global+"] = x;", "bits8[mem + n] = 9;", "x = x * 3;",
			"bits64[target] = p; bits8[bits64[target] + n] = 3;")
	}
	r := b.declare(ir.I64).name
	use := add(r, ir.I64)
	if b.chance(15) {
		result, use = "p", "bits8["+r+"] = 4;\n"
	}
	b.addDefinitions(`static section "bss" { %s: bits64; }
static %s(bits64 p, bits64 q, bits64 n) {
  bits64 x, y;
  x = n + 1; %s
  if (n != 0) { (y) = call %[2]s(q, p, n - 1); %[4]s }
  return (%[5]s);
}
`, global, name, work, map[string]string{"x": "x = x - y;"}[result], result)

	cells := []string{"bits64[" + first + "]", "bits64[" + second + "]", "bits64[" + global + "]", "bits64[mem]"}
	access := func() string {
		if b.chance(25) {
			return assign(pick(b.generator, cells...), b.atom(ir.I64))
		}
		return add(pick(b.generator, cells...), ir.I64)
	}
	call := fmt.Sprintf("(%s) = call %s(%s, %s, %s & 1);\n", r, name, first, second, b.atom(ir.I64))
	if result == "x" && b.has(foreign) && b.chance(25) {
		call = fmt.Sprintf("(%s) = foreign \"C\" strnlen(%s, 8);\n", r, first)
	}
	text := ""
	for range 1 + b.IntN(2) {
		b.cost += b.weight * cCallCost
		text += access() + call + pick(b.generator, use, use, "") + access()
	}
	return text + access()
}

// partlyRedundant repeats a few loads, stores and operations before, within and after the arms of branches, which
// may also move the pointer.
func (b *body) partlyRedundant() string {
	setup, add := b.accumulator()
	t, p, x := b.intType(), b.declare(ir.I64).name, b.declare(ir.I64).name
	base, _ := b.area(ir.WordSize)
	places := []string{p, pick(b.generator, base, "mem"), pick(b.generator, "mem + 4", "mem + 8", "after")}
	product := apply(pick(b.generator, arithmetic...), ir.I64, x, b.atom(ir.I64))
	steps := func() (text string) {
		for range b.IntN(3) {
			cell := fmt.Sprintf("%s[%s]", t, pick(b.generator, places...))
			text += pick(b.generator, add(cell, t), add(cell, t), assign(cell, b.atom(t)), assign(cell, b.atom(t)),
				add(product, ir.I64), assign(x, b.atom(ir.I64)), assign(p, pick(b.generator, base, "mem + 8")))
		}
		return text
	}
	text := setup + fmt.Sprintf("%s = %s; %s = %s;\n", p, base, x, b.atom(ir.I64)) + steps()
	for range 1 + b.IntN(3) {
		text += fmt.Sprintf("if %s {\n%s} else {\n%s}\n%s", b.comparison(0), steps(), steps(), steps())
	}
	return text
}
