package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

func (b *body) conditional() string {
	text := "if " + b.condition() + pick(b.generator, "", "", "", " (likely: True)",
		" (likely: False)") + " {\n" + b.block() + "}"
	if b.chance(50) {
		text += replaceable(" ", " else {\n"+b.block()+"}")
	}
	return text + "\n"
}

// conditionalMove is a branch small enough to become a select.
func (b *body) conditionalMove() string {
	v, ok := b.local(func(v variable) bool { return v.span == 0 && !v.counter })
	if !ok {
		return ""
	}
	text := fmt.Sprintf("if %s { %s = %s; }", b.condition(), v.name, b.expr(v.Type, b.IntN(2)))
	if b.chance(40) {
		text += fmt.Sprintf(" else { %s = %s; }", v.name, b.expr(v.Type, b.IntN(2)))
	}
	return text + "\n"
}

// flagTest branches on a value that earlier branches have settled.
func (b *body) flagTest() string {
	t := b.intType()
	flag := b.declare(t)
	arm := func() string {
		return b.block() + flag.name + " = " + pick(b.generator, literal(t, b.IntN(3)), b.atom(t), convert("("+b.comparison(0)+")", ir.I64, t, ir.Zx)) + ";\n"
	}
	text := fmt.Sprintf("if %s {\n%s} else {\n%s}\n", b.condition(), arm(), arm())
	b.locals = append(b.locals, flag)
	text += b.statements(b.IntN(2))
	if b.chance(30) {
		return text + b.switchOn(flag.name, t, 3, false)
	}
	test := pick(b.generator, flag.name+" != 0", apply(b.between(ir.Eq, ir.GeU), t, flag.name, literal(t, b.IntN(3))))
	return text + fmt.Sprintf("if %s {\n%s}\n", test, b.block())
}

func (b *body) multiway() string {
	t, size := b.intType(), pick(b.generator, 2, 4, 8, 16)
	if b.chance(25) {
		return b.switchOn(b.value(t), t, size, false)
	}
	return b.switchOn(apply(ir.And, t, b.value(t), literal(t, size-1)), t, size, true)
}

// switchOn has cases for size values, which are all that x can be if it is bounded.
func (b *body) switchOn(x string, t ir.Type, size int, bounded bool) string {
	var base, stride uint64 = 0, 1
	if b.chance(35) {
		base, stride = b.edge(t), pick(b.generator, 1, 1, 2, 7, b.edge(t))
		x = fmt.Sprintf("(%s * %s + %s)", x, Literal(t, stride), Literal(t, base))
	}
	promise, complete := "", bounded && b.chance(40)
	if bounded && base == 0 && stride == 1 && b.chance(50) {
		promise = fmt.Sprintf("[0 .. %d] ", size-1)
	}
	arms := make([][]string, min(size, 2+b.IntN(5)))
	taken := map[uint64]bool{}
	for i := range uint64(size) {
		if value := (base + i*stride) & t.Mask(); !taken[value] && (complete || i == 0 || b.chance(75)) {
			taken[value] = true
			arm := &arms[b.IntN(len(arms))]
			*arm = append(*arm, fmt.Sprint(value))
		}
	}
	write := b.block
	if v, ok := b.local(func(v variable) bool { return v.isInteger() && !v.counter }); ok && b.chance(50) {
		write = func() string { return assign(v.name, b.operand(v.Type, 0)) }
	}
	text := "switch " + promise + "(" + x + ") {\n"
	for _, values := range arms {
		if len(values) > 0 {
			text += "case " + strings.Join(values, ", ") + ": {\n" + write() + "}\n"
		}
	}
	if !complete {
		text += "default: {\n" + write() + "}\n"
	}
	return text + "}\n"
}

// lookup is a switch that only chooses a constant.
func (b *body) lookup() string {
	t, first := b.intType(), b.IntN(5)
	text := fmt.Sprintf("switch (%s %% 19 - %d) {\n", b.atom(ir.I64), b.IntN(3))
	v := b.declare(t)
	for range 4 + b.IntN(5) {
		text += fmt.Sprintf("case %d: { %s = %s; }\n", first, v.name, pick(b.generator, b.constant(t), literal(t, b.IntN(3))))
		first += 1 + b.IntN(2)
	}
	b.locals = append(b.locals, v)
	return text + fmt.Sprintf("default: { %s = %s; }\n}\n", v.name, b.constant(t))
}

// membership tests one value against a few constants and ranges.
func (b *body) membership() string {
	t, least := b.intType(), pick(b.generator, 0, 9, 200, -4)
	text := b.introduce(t, apply(ir.ModU, t, b.atom(t), literal(t, 70))+" + "+literal(t, least-2))
	x, negated := b.locals[len(b.locals)-1].name, b.chance(30)
	tests := make([]string, 2+b.IntN(6))
	for i := range tests {
		k := literal(t, least+b.IntN(66))
		tests[i] = pick(b.generator, x+" == "+k, x+" == "+k, apply(b.between(ir.Lt, ir.GeU), t, x, k), x+" - "+k+" < "+literal(t, 1+b.IntN(12)), b.comparison(0))
		if negated {
			tests[i] = "!(" + tests[i] + ")"
		}
	}
	return text + fmt.Sprintf("if %s {\n%s}\n", strings.Join(tests, pick(b.generator, " || ", " || ", " && ")),
		pick(b.generator, b.block(), assign(x, x+" + 1")))
}

// mergeStep does some of the same work in each arm of a branch.
func (b *body) mergeStep() string {
	t, test := b.intType(), b.condition()
	cell, common, x, y := fmt.Sprintf("%s[%s]", t, b.address(t, 0)), b.expr(t, 1), b.atom(t), b.atom(t)
	text := b.introduce(t, x)
	v := b.locals[len(b.locals)-1].name
	arm := func(own string) string {
		return assign(v, pick(b.generator, common, apply(ir.Add, t, common, own))) + assign(cell, pick(b.generator, own, v))
	}
	return text + fmt.Sprintf("if %s {\n%s} else {\n%s}\n", test, arm(x), arm(y))
}

// checkedArithmetic branches on an overflow, and has the result before the branch, under it or after it.
func (b *body) checkedArithmetic() string {
	t, kind := b.intType(), b.IntN(3)
	x, y := b.atom(t), b.operand(t, 0)
	test := apply(ir.AddOverflows+ir.Op(kind), t, x, y) + pick(b.generator, "", " == 0")
	result := func() string { return b.introduce(t, apply([...]ir.Op{ir.Add, ir.Sub, ir.Mul}[kind], t, x, y)) }
	switch b.IntN(3) {
	case 0:
		return result() + "if (" + test + ") {\n" + b.block() + "}\n"
	case 1:
		return "if (" + test + ") {\n" + b.nested(func() string { return result() + b.statements(1) }) + "}\n"
	}
	return "if (" + test + ") {\n" + b.block() + "}\n" + result()
}

func (b *body) earlyExit() string {
	if len(b.exits) > 0 && b.chance(80) {
		return fmt.Sprintf("if %s goto %s;\n", b.condition(), pick(b.generator, b.exits...))
	}
	if b.isTop() {
		return ""
	}
	test, outer := b.condition(), b.scope
	b.depth++
	text := "if " + test + " {\n" + b.leave() + "}\n"
	b.scope = outer
	return text
}

// stateMachine branches on a state that most of its ways set to a constant.
func (b *body) stateMachine() string {
	t := b.intType()
	state, states := b.declare(t), 2+b.IntN(4)
	setup, add := b.accumulator()
	setup += fmt.Sprintf("%s = %s;\n", state.name, b.bound(t, states))
	text := setup + b.indexLoop(b.iterations(15), false, func(index string) string {
		move := func() string {
			next := pick(b.generator, literal(t, b.IntN(states)), literal(t, b.IntN(states)), state.name, b.bound(t, states))
			return assign(state.name, next) + pick(b.generator, "", add(index, ir.I64), "goto "+pick(b.generator, b.exits...)+";\n")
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

// tangle is a set of blocks that branch to one another at random, with several ways in, until their
// fuel runs out.
func (b *body) tangle() string {
	labels := make([]string, 2+b.IntN(4))
	for i := range labels {
		labels[i] = b.generator.name("knot")
	}
	fuel, done, iterations := b.counter(ir.I64), b.generator.name("done"), b.iterations(8)
	branch := func() string {
		if b.chance(20) {
			return optional(fmt.Sprintf("switch (%s & 3) { case 0: goto %s; case 1: goto %s; case 3: goto %s; default: { } }\n",
				b.atom(ir.I64), pick(b.generator, labels...), pick(b.generator, labels...), pick(b.generator, labels...)))
		}
		return optional(fmt.Sprintf("if %s goto %s;\n", b.condition(), pick(b.generator, labels...)))
	}
	b.locals = append(b.locals, fuel)
	text := fmt.Sprintf("%s = %d;\n", fuel.name, iterations+1) + branch()
	weight := b.weight
	b.weight *= iterations
	for _, label := range labels {
		text += optional(fmt.Sprintf("%s:\n%s = %[2]s - 1; if %[2]s == 0 goto %s;\n",
			label, fuel.name, done) + b.block() + branch())
	}
	b.weight = weight
	return text + optional("goto "+pick(b.generator, labels...)+";\n") + done + ":;\n"
}

// threadedCode is a tangle whose branches go to the addresses of labels. A procedure has at most one, since
// each `goto *` counts as a branch to all such labels.
func (b *body) threadedCode() string {
	if b.isThreaded || b.inTry {
		return ""
	}
	b.isThreaded = true
	labels := make([]string, 1+b.IntN(6))
	for i := range labels {
		labels[i] = b.generator.name("op")
	}
	fuel, done, iterations := b.counter(ir.I64), b.generator.name("done"), b.iterations(8)
	link := b.declare(ir.I64).name // never in scope, for its value must not reach the checksum
	address := func() string {
		return pick(b.generator, "&&"+pick(b.generator, labels...), "&&"+pick(b.generator, labels...), link)
	}
	next := func() string {
		switch b.IntN(4) {
		case 0:
			return "goto *" + address() + ";\n"
		case 1:
			return fmt.Sprintf("if %s { %s = %s; }\ngoto *%[2]s;\n", b.condition(), link, address())
		case 2:
			return fmt.Sprintf("if %s { goto *%s; }\nif %s goto %s;\n", b.condition(), address(), b.condition(), pick(b.generator, labels...))
		}
		return fmt.Sprintf("goto *%%select(%s & 1, %s, %s);\n", b.atom(ir.I64), address(), address())
	}
	b.locals = append(b.locals, fuel)
	text := fmt.Sprintf("%s = %d; %s = &&%s;\n", fuel.name, iterations+1, link, pick(b.generator, labels...)) + optional(next())
	weight := b.weight
	b.weight *= iterations
	for _, label := range labels {
		text += fmt.Sprintf("%s:\n%s = %[2]s - 1; if %[2]s == 0 goto %s;\n", label, fuel.name, done) + b.block() + optional(next())
	}
	b.weight = weight
	return text + done + ":;\n"
}
