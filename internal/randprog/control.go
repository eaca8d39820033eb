package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

const (
	maxIndex    = 40
	indexedSpan = 2*maxIndex*cmm.WordSize + 128 // what an address with two indexes and an offset may reach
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
		return b.block() + flag.name + " = " + pick(b.generator, literal(t, b.IntN(3)), b.atom(t), convert("("+b.comparison(0)+")", cmm.I64, t, cmm.Zx)) + ";\n"
	}
	text := fmt.Sprintf("if %s {\n%s} else {\n%s}\n", b.condition(), arm(), arm())
	b.locals = append(b.locals, flag)
	text += b.statements(b.IntN(2))
	if b.chance(30) {
		return text + b.switchOn(flag.name, t, 3, false)
	}
	test := pick(b.generator, flag.name+" != 0", apply(b.between(cmm.Eq, cmm.GeU), t, flag.name, literal(t, b.IntN(3))))
	return text + fmt.Sprintf("if %s {\n%s}\n", test, b.block())
}

func (b *body) multiway() string {
	t, size := b.intType(), pick(b.generator, 2, 4, 8, 16)
	if b.chance(25) {
		return b.switchOn(b.value(t), t, size, false)
	}
	return b.switchOn(apply(cmm.And, t, b.value(t), literal(t, size-1)), t, size, true)
}

// switchOn has cases for size values, which are all that x can be if it is bounded.
func (b *body) switchOn(x string, t cmm.Type, size int, bounded bool) string {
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

// loop repeats the statements that write gives, at most trips times. With no guard it runs them at
// least once.
func (b *body) loop(test, step string, trips int, guard bool, write func() string) string {
	top, next, done := b.generator.name("top"), b.generator.name("next"), b.generator.name("done")
	inside := b.nested(func() string {
		b.weight *= max(1, trips)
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

// trips is a count that the budget allows, of at most most.
func (b *body) trips(most int) int {
	for most > 1 && !b.affords(most) {
		most /= 2
	}
	return most
}

// bound is a value from 0 to most, which may or may not be known when compiling.
func (b *body) bound(t cmm.Type, most int) string {
	if b.chance(40) {
		return literal(t, b.IntN(most+1))
	}
	return apply(cmm.ModU, t, b.atom(t), literal(t, most+1))
}

func (b *body) counter(t cmm.Type) variable {
	v := b.declare(t)
	v.counter = true
	return v
}

// indexLoop counts up or down among the indexes.
func (b *body) indexLoop(most int, unit bool, write func(index string) string) string {
	t, step := pick(b.generator, cmm.I64, b.intType()), pick(b.generator, 1, 1, 1, 2, 3)
	if unit {
		step = 1
	}
	i, n := b.counter(t), b.counter(t)
	first, last, change := literal(t, pick(b.generator, 0, 0, 0, 1, 2)), b.bound(t, most), cmm.Add
	compare := pick(b.generator, cmm.Lt, cmm.LtU, cmm.LtU, cmm.Le, cmm.LeU)
	if b.chance(20) {
		first, last, change, compare = last, first, cmm.Sub, pick(b.generator, cmm.Gt, cmm.Ge)
	} else if step == 1 && b.chance(20) {
		first, compare = literal(t, 0), cmm.Ne
	}
	test := apply(compare, t, i.name, n.name)
	if b.chance(20) {
		test = apply(compare.Swapped(), t, n.name, i.name)
	}
	b.locals = append(b.locals, n, i)
	index := convert(i.name, t, cmm.I64, b.extension())
	return fmt.Sprintf("%s = %s; %s = %s;\n", i.name, first, n.name, last) +
		b.loop(test, i.name+" = "+apply(change, t, i.name, literal(t, step))+";\n", most+1, compare == cmm.Ne || b.chance(75),
			func() string {
				b.indexes = append(b.indexes, index)
				return write(index)
			})
}

func (b *body) countedLoop() string {
	return b.indexLoop(b.trips(pick(b.generator, 3, 4, 7, 15)), false, func(string) string { return b.loopBody() })
}

// wrappingLoop counts across the limits of its counter's type.
func (b *body) wrappingLoop() string {
	t, trips := b.intType(), b.trips(7)
	i, n := b.counter(t), b.counter(t)
	start := pick(b.generator, Literal(t, t.Mask()>>b.IntN(2)-uint64(b.IntN(6))), literal(t, b.IntN(4)), b.atom(t))
	change, compare, step := cmm.Add, pick(b.generator, cmm.Ne, cmm.Lt, cmm.LtU), literal(t, 1)
	if b.chance(40) {
		change, compare = cmm.Sub, compare.Swapped()
	}
	if compare == cmm.Ne {
		step = pick(b.generator, step, b.constant(t))
	}
	text := fmt.Sprintf("%s = %s; %s = %s;\n", i.name, start, n.name, apply(change, t, i.name, b.bound(t, trips)+" * "+step))
	b.locals = append(b.locals, n, i)
	return text + b.loop(apply(compare, t, i.name, n.name),
		i.name+" = "+apply(change, t, i.name, step)+";\n", trips, true, b.loopBody)
}

func (b *body) pointerLoop() string {
	p, limit, trips, stride := b.counter(cmm.I64), b.declare(cmm.I64).name, b.trips(9), pick(b.generator, 1, 2, 4, 8, 24)
	p.span = 32
	return fmt.Sprintf("%s = mem + %d; %s = %[1]s + %[4]s * %d;\n", p.name, b.IntN(16), limit, b.bound(cmm.I64, trips), stride) +
		b.loop(p.name+pick(b.generator, " < ", " != ")+limit, fmt.Sprintf("%s = %[1]s + %d;\n", p.name, stride),
			trips, true, func() string {
				b.locals = append(b.locals, p)
				return b.store() + b.loopBody()
			})
}

// cellLoop reads and updates one place on each trip, which may therefore stay in a register.
func (b *body) cellLoop() string {
	t := b.intType()
	cell, setup := fmt.Sprintf("%s[%s]", t, b.address(t, 0)), b.introduce(cmm.I64, b.atom(cmm.I64))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.trips(15), false, func(string) string {
		text := assign(total, total+" * 3 + "+convert(cell, t, cmm.I64, b.extension()))
		if b.chance(30) {
			text += optional(b.statement())
		}
		return text + assign(cell, apply(pick(b.generator, arithmetic...), t, cell, b.operand(t, 1)))
	})
}

// globalLoop updates a global on some trips, among stores that may reach part of it.
func (b *body) globalLoop() string {
	t, near := b.intType(), b.IntN(24)
	cell, setup := fmt.Sprintf("%s[mem + %d]", t, near+8), b.introduce(cmm.I64, b.atom(cmm.I64))
	total := b.locals[len(b.locals)-1].name
	return setup + b.indexLoop(b.trips(15), false, func(index string) string {
		update := func() string { return assign(cell, apply(pick(b.generator, arithmetic...), t, cell, b.operand(t, 1))) }
		other := b.intType()
		return update() + assign(fmt.Sprintf("%s[mem + %d + %s]", other, near, index), b.atom(other)) +
			"if " + b.condition() + " {\n" + update() + b.block() + "}\n" +
			assign(total, total+" * 3 + "+convert(cell, t, cmm.I64, cmm.Zx))
	})
}

// tangle is a set of blocks that branch to one another at random, with several ways in, until their
// fuel runs out.
func (b *body) tangle() string {
	labels := make([]string, 2+b.IntN(4))
	for i := range labels {
		labels[i] = b.generator.name("knot")
	}
	fuel, done, trips := b.counter(cmm.I64), b.generator.name("done"), b.trips(8)
	branch := func() string {
		if b.chance(20) {
			return optional(fmt.Sprintf("switch (%s & 3) { case 0: goto %s; case 1: goto %s; case 3: goto %s; default: { } }\n",
				b.atom(cmm.I64), pick(b.generator, labels...), pick(b.generator, labels...), pick(b.generator, labels...)))
		}
		return optional(fmt.Sprintf("if %s goto %s;\n", b.condition(), pick(b.generator, labels...)))
	}
	b.locals = append(b.locals, fuel)
	text := fmt.Sprintf("%s = %d;\n", fuel.name, trips+1) + branch()
	weight := b.weight
	b.weight *= trips
	for _, label := range labels {
		text += optional(fmt.Sprintf("%s:\n%s = %[2]s - 1; if %[2]s == 0 goto %s;\n",
			label, fuel.name, done) + b.block() + branch())
	}
	b.weight = weight
	return text + optional("goto "+pick(b.generator, labels...)+";\n") + done + ":;\n"
}
