package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// hiddenData is named only in loads and stores: cells at constant addresses, and two arrays.
const hiddenData = `static section "bss" { cells: bits8[32]; }
static section "bss" { left: bits8[1024]; }
static section "bss" { right: bits8[1024]; }
`

const hashHiddenData = "x = x + bits64[left + i] * 3 + bits64[right + i] * 5 + bits64[cells] + bits64[cells + 8];\n"

// accumulator introduces a word, and returns a writer of statements that mix values into it.
func (b *body) accumulator() (setup string, add func(value string, t cmm.Type) string) {
	setup = b.introduce(cmm.I64, b.atom(cmm.I64))
	total := b.locals[len(b.locals)-1].name
	return setup, func(value string, t cmm.Type) string {
		return assign(total, total+" * 3 + "+convert(value, t, cmm.I64, cmm.Zx))
	}
}

// windowLoop reads and writes the neighbours of an element, so that trips hand values on through memory.
func (b *body) windowLoop() string {
	t, stride := b.intType(), pick(b.generator, 1, 1, 1, 2, 3)
	setup, add := b.accumulator()
	pointer := b.declare(cmm.I64).name
	setup += fmt.Sprintf("%s = mem + (%s & 8);\n", pointer, b.atom(cmm.I64))
	bases := [...]string{pick(b.generator, "mem", "left", pointer), pick(b.generator, "mem", "left", "right", pointer)}
	return setup + b.indexLoop(b.trips(20), false, func(index string) (text string) {
		element := func(t cmm.Type) string {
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
			store := assign(element(other), convert(element(t)+" + "+b.atom(t), t, other, cmm.Zx))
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
	t := pick(b.generator, cmm.I32, cmm.I64)
	defer func(ints []cmm.Type) { b.ints = ints }(b.ints)
	b.ints = []cmm.Type{t, cmm.I32} // for the counter
	setup, add := b.accumulator()
	vector, offset, factor := b.declare(cmm.I64).name, b.declare(t).name, b.declare(t).name
	small := func(most int) string { return apply(cmm.ModU, t, b.atom(t), literal(t, most)) }
	edge := pick(b.generator, 0, 0, 0, 0, t.Mask()>>1-20, t.Mask()-20, t.Mask()-2)
	length := fmt.Sprintf("%s[%s + %d]", t, vector, pick(b.generator, 0, 0, 24, 64))
	setup += fmt.Sprintf("%s = mem + (%s & 24); %s = %s + %s; %s = %s - %s;\n", vector, b.atom(cmm.I64),
		offset, small(9), Literal(t, edge), factor, small(5), literal(t, b.IntN(2)))
	second := b.declare(t).name
	setup += assign(second, small(9)+" + "+Literal(t, edge)) + assign(length, small(90)+" + "+Literal(t, pick(b.generator, edge, 0, 30))) + optional("prim %write_barrier();\n")
	return setup + b.indexLoop(b.trips(maxIndex-1), false, func(index string) (text string) {
		moving := func() string {
			i := convert(index, cmm.I64, t, cmm.Zx)
			return "(" + pick(b.generator, i, i+" + "+offset, second, offset+" - "+i, i+" * "+factor+" + "+offset, "("+i+" << 1) + "+second) + ")"
		}
		for range 1 + b.IntN(4) {
			switch b.IntN(7) {
			case 0, 1, 2:
				test := pick(b.generator, cmm.GeU, cmm.GeU, cmm.Ge, cmm.Lt, b.between(cmm.Eq, cmm.GeU), cmm.AddOverflows)
				limit := pick(b.generator, length, length, offset, literal(t, 0), b.atom(t))
				text += fmt.Sprintf("if %s (likely: False) goto %s;\n", apply(test, t, pick(b.generator, moving(), moving(), factor), limit), b.exits[len(b.exits)-1])
			case 3:
				element := b.intType()
				text += assign(fmt.Sprintf("%s[mem + %d + %s * %d]", element, b.IntN(48), pick(b.generator, index, "(40 - "+index+")"), element.Size()),
					b.atom(element))
			case 4:
				text += fmt.Sprintf("if %s & 1 != 0 {\n%s}\n", factor, assign("bits8[left + "+index+"]", b.atom(cmm.I8)))
			case 5:
				text += add(convert(moving(), t, cmm.I64, b.extension()), cmm.I64)
			default:
				i := convert(index, cmm.I64, cmm.I32, cmm.Zx) + pick(b.generator, "", " * 2", " * ("+convert(factor, t, cmm.I32, cmm.Zx)+" & 7)") + " + " + convert(factor, t, cmm.I32, cmm.Zx) + " + 1::bits32"
				text += add("bits16[mem + "+convert(i, cmm.I32, cmm.I64, b.extension())+" * 2]", cmm.I16)
			}
		}
		return text + add(index, cmm.I64) + assign(second, second+" + "+pick(b.generator, factor, literal(t, 1), literal(t, -2)))
	})
}

// filterLoop keeps some elements, or swaps them to the front.
func (b *body) filterLoop() string {
	t, cursor := b.intType(), b.declare(cmm.I64)
	setup := fmt.Sprintf("%s = %s & 3;\n", cursor.name, b.atom(cmm.I64))
	text := setup + b.indexLoop(b.trips(maxIndex-1), false, func(index string) string {
		element := fmt.Sprintf("%s[mem + %s * %d]", t, index, t.Size())
		place := fmt.Sprintf("%s[%s + %d + %s * %d]", t, pick(b.generator, "mem", "left"), b.IntN(2)*t.Size(), cursor.name, t.Size())
		test := pick(b.generator, apply(b.between(cmm.Lt, cmm.GeU), t, element, b.atom(t)), element+" & 1 == 0")
		keep := pick(b.generator, assign(place, element), assign(element, place)+assign(place, b.atom(t)))
		return fmt.Sprintf(pick(b.generator, "if %s {\n%s}\n", "if %s { } else {\n%s}\n"), test, keep+assign(cursor.name, cursor.name+" + 1"))
	})
	b.locals = append(b.locals, cursor)
	return text
}

// divisionLoop divides by a number that it does not change.
func (b *body) divisionLoop() string {
	t := b.intType()
	divisor := b.counter(t)
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s;\n", divisor.name, b.divisor(t, 1))
	return setup + b.indexLoop(b.trips(15), false, func(index string) string {
		multiple := fmt.Sprintf("%s * %s - %s", divisor.name, convert(index, cmm.I64, t, cmm.Zx), literal(t, b.IntN(2)))
		dividend := pick(b.generator, b.expr(t, 1), multiple, multiple+" + "+divisor.name, b.atom(t)+" + 1", fmt.Sprintf("%s[mem + %s]", t, index))
		return add(apply(pick(b.generator, divisions...), t, dividend, divisor.name), t)
	})
}

// stateMachine branches on a state that most of its ways set to a constant.
func (b *body) stateMachine() string {
	t := b.intType()
	state, states := b.declare(t), 3+b.IntN(3)
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s;\n", state.name, b.bound(t, states))
	text := setup + b.indexLoop(b.trips(15), false, func(index string) string {
		move := func() string {
			next := pick(b.generator, literal(t, b.IntN(states)), literal(t, b.IntN(states)), state.name, b.bound(t, states))
			return assign(state.name, next) + pick(b.generator, "", add(index, cmm.I64), "goto "+pick(b.generator, b.exits...)+";\n")
		}
		var cases, tests string
		for i := range states {
			arm := fmt.Sprintf("%sif bits8[mem + %s] & %d == 0 {\n%s} else {\n%s}\n",
				add(literal(t, i), t), index, 1+b.IntN(3), move(), pick(b.generator, "", move(), b.block()))
			cases += fmt.Sprintf("case %d: {\n%s}\n", i, arm)
			tests += fmt.Sprintf("if %s == %d {\n%s} else ", state.name, i, arm)
		}
		return pick(b.generator, "switch ("+state.name+") {\n"+cases+"default: { }\n}\n", tests+"{ }\n")
	})
	b.locals = append(b.locals, state)
	return text
}

// libraryCall gives the C library operands that only simplifying shows to be constants.
func (b *body) libraryCall() string {
	text, size := b.declare(cmm.I64).name, b.declare(cmm.I64).name
	setup := fmt.Sprintf("%s = \"a string of more than a word\" + %d; %s = %d;\n", text, b.IntN(9), size, b.IntN(18))
	if b.chance(30) {
		return setup + b.receivers([]cmm.Type{cmm.I64}) + `foreign "C" strlen(` + text + ");\n"
	}
	return setup + fmt.Sprintf("foreign \"C\" memmove(mem + %d, %s, %s);\n", b.IntN(24), pick(b.generator, text, "mem + 8"), size)
}

// membership tests one value against a few constants and ranges.
func (b *body) membership() string {
	t, least := b.intType(), pick(b.generator, 0, 9, 200, -4)
	text := b.introduce(t, apply(cmm.ModU, t, b.atom(t), literal(t, 70))+" + "+literal(t, least-2))
	x, negated := b.locals[len(b.locals)-1].name, b.chance(30)
	tests := make([]string, 2+b.IntN(6))
	for i := range tests {
		k := literal(t, least+b.IntN(66))
		tests[i] = pick(b.generator, x+" == "+k, x+" == "+k, apply(b.between(cmm.Lt, cmm.GeU), t, x, k), x+" - "+k+" < "+literal(t, 1+b.IntN(12)), b.comparison(0))
		if negated {
			tests[i] = "!(" + tests[i] + ")"
		}
	}
	return text + fmt.Sprintf("if %s {\n%s}\n", strings.Join(tests, pick(b.generator, " || ", " || ", " && ")),
		pick(b.generator, b.block(), assign(x, x+" + 1")))
}

// taggedLoop keeps the tags of its variables, or seems to.
func (b *body) taggedLoop() string {
	t := b.intType()
	setup, add := b.accumulator()
	x, y, word := b.declare(t).name, b.declare(t).name, b.declare(cmm.I64).name
	small := func() string { return literal(t, pick(b.generator, 0, 1, 1, 2, 3, 4, 8)) }
	setup += fmt.Sprintf("%s = %s; %s = (%s << %d) | %s; %s = 0;\n", x, small(), y, b.atom(t), b.IntN(4), small(), word)
	return setup + b.indexLoop(b.trips(15), false, func(string) (text string) {
		operand := func() string { return pick(b.generator, x, y, small(), small()) }
		update := func() string {
			return assign(pick(b.generator, x, y), pick(b.generator, operand(),
				apply(pick(b.generator, cmm.Add, cmm.Sub, cmm.Mul, cmm.And, cmm.Or, cmm.Xor, cmm.Shl), t, operand(), operand()),
				apply(cmm.Select, t, x+" == "+small(), operand(), operand())))
		}
		for range 1 + b.IntN(3) {
			test := pick(b.generator, x, y+" & "+literal(t, 1<<b.IntN(4)-1), x+" & "+y+" & 1") + " == " + small()
			text += fmt.Sprintf("if %s {\n%s%s} else {\n%s}\n", test, add(x, t), update(), pick(b.generator, "", update()))
		}
		text += assign(word, apply(cmm.Bitcast, cmm.F64, "%fadd("+apply(cmm.Bitcast, cmm.I64, word)+", 1.5)"))
		return text + add(y, t)
	}) + add(word, cmm.I64)
}

// scatteredWord stores the bytes of a number, or constants, usually side by side in one order or the other.
func (b *body) scatteredWord() (text string) {
	t, part := pick(b.generator, cmm.I32, cmm.I64), pick(b.generator, cmm.I8, cmm.I8, cmm.I8, cmm.I16)
	text = b.introduce(t, b.atom(t))
	x, count, first := b.locals[len(b.locals)-1].name, pick(b.generator, 2, 3, 4, 4, 5, 8), b.IntN(2)
	base, _ := b.area(24)
	reversed, constant := b.chance(40), b.chance(25)
	for _, i := range b.Perm(count) {
		place := i
		if reversed {
			place = count - 1 - i
		}
		if b.chance(4) {
			place = b.IntN(count + 1)
		}
		value := convert(apply(pick(b.generator, cmm.ShrL, cmm.ShrA), t, x, literal(t, (first+i)*part.Bits())), t, part, cmm.Zx)
		if constant {
			value = b.constant(part)
		}
		text += assign(fmt.Sprintf("%s[%s + %d]", part, base, place*part.Size()), value)
	}
	return text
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
		text += b.indexLoop(b.trips(maxIndex-1), b.chance(80), func(string) string { return count })
		step = ""
	}
	if step != "" {
		text += b.loop(test, x.name+" = "+step+";\n", b.trips(8), b.chance(70), func() string { return count })
	}
	b.locals = append(b.locals, x, n)
	return text
}
