package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// accumulator introduces a word, and returns a writer of statements that mix values into it.
func (b *body) accumulator() (setup string, add func(value string, t cmm.Type) string) {
	setup = b.introduce(cmm.I64, b.atom(cmm.I64))
	total := b.locals[len(b.locals)-1].name
	return setup, func(value string, t cmm.Type) string {
		return assign(total, total+" * 3 + "+convert(value, t, cmm.I64, cmm.Zx))
	}
}

// stateMachine branches on a state that most of its ways set to a constant.
func (b *body) stateMachine() string {
	t := b.intType()
	state, states := b.declare(t), 2+b.IntN(4)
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
		stop := fmt.Sprintf("if %s == 1 goto %s;\n", state.name, b.exits[len(b.exits)-1])
		return pick(b.generator, "", "", stop) + pick(b.generator, "switch ("+state.name+") {\n"+cases+"default: { }\n}\n", tests+"{ }\n")
	})
	b.locals = append(b.locals, state)
	return text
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

// halfRotation rotates the low half of a word, if its masks are in the right places.
func (b *body) halfRotation() string {
	mask := func(x string) string { return pick(b.generator, x, "("+x+" & 0xffffffff)", "("+x+" & 0xffffffff)") }
	x, n := b.atom(cmm.I64), 1+b.IntN(31)
	return b.introduce(cmm.I64, mask(fmt.Sprintf("(%s %s (%s >> %d))",
		mask(fmt.Sprintf("(%s << %d)", mask(x), n)), pick(b.generator, "|", "^", "+"), mask(x), 32-n)))
}
