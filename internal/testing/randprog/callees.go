package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// methodCall defines a table of procedures of one signature, and calls one that the data chooses,
// directly or through a procedure that is given it.
func (b *body) methodCall() string {
	t, table := b.intType(), b.generator.name("methods")
	params := fmt.Sprintf("bits64 n, %s x, %[1]s y", t)
	methods := make([]string, pick(b.generator, 1, 2, 4))
	for i := range methods {
		methods[i] = b.generator.name("method")
		cell := b.generator.name("cell")
		b.addDefinitions("section \"data\" { %s: bits64 0; }\n%s(%s) {\n%s}\n",
			cell, methods[i], params, b.methodBody(t, t.String()+"["+cell+"]", methods[:i+1]))
	}
	b.addDefinitions("section \"data\" { %s: bits64 %s; }\n", table, strings.Join(methods, "; bits64 "))
	target := pick(b.generator, pick(b.generator, methods...), fmt.Sprintf("bits64[%s + %d]", table, b.IntN(len(methods))*ir.WordSize),
		fmt.Sprintf("bits64[%s + (%s & %d) * 8]", table, b.atom(ir.I64), len(methods)-1))
	args := b.atom(ir.I64) + " & 3, " + b.atom(t) + ", " + b.atom(t)
	if b.chance(40) {
		applier := b.generator.name("apply")
		b.addDefinitions("%s(%s, bits64 f) { (x) = call f(n, y, x); %s jump f(n, x, y); }\n",
			applier, params, pick(b.generator, "", "if (x < y) { f = "+methods[0]+"; }",
				"if (n != 0) { (y) = call "+applier+"(n - 1, x, y, "+pick(b.generator, "f", methods[0])+"); }"))
		target, args = applier, args+", "+target
	}
	v := b.declare(t)
	b.locals = append(b.locals, v)
	b.cost += b.weight * cCallCost
	return fmt.Sprintf("(%s) = call (%s)(%s);\n", v.name, target, args)
}

// methodBody has quick ways out, with changes before some tests, and then may call one of callees.
func (b *body) methodBody(t ir.Type, cell string, callees []string) string {
	leaf := func() string { return pick(b.generator, "x", "y", "z", cell) }
	value := func() string { return apply(pick(b.generator, arithmetic...), t, leaf(), leaf()) }
	change := func() string { return pick(b.generator, "", assign(leaf(), value())) }
	text := fmt.Sprintf("%s z;\nz = y;\n", t)
	for range b.IntN(3) {
		text += fmt.Sprintf("%sif (%s < %s) { %sreturn (%s); }\n", change(), leaf(), leaf(), change(), value())
	}
	if b.chance(40) {
		text += fmt.Sprintf("switch n { case 0: { %sreturn (%s); } case 2: { %s } default: { %s } }\n",
			change(), value(), pick(b.generator, change(), "return (y);"), change())
	}
	if b.chance(70) {
		text += fmt.Sprintf("if (n != 0) { (z) = call %s(n - 1, %s, y); }\n", pick(b.generator, callees...), value())
	}
	return text + change() + "return (" + value() + ");\n"
}

// accumulation calls a procedure in the shape of factorial or Fibonacci, whose last call can become
// a loop only if its operation associates.
func (b *body) accumulation() string {
	if !b.affords(16) {
		return ""
	}
	b.cost += b.weight * 64
	t, name := b.intType(), b.generator.name("fold")
	inner := &body{generator: b.generator, procedure: &procedure{}, scope: scope{
		locals: []variable{{name: "n", Type: ir.I64}, {name: "x", Type: t}},
	}}
	base, second := inner.value(t), "a = "+inner.value(t)+";"
	if b.chance(50) {
		second = fmt.Sprintf("(a) = call %s(n - 2, %s);", name, inner.value(t))
	}
	operands := pick(b.generator, "a, b", "b, a")
	b.text.WriteString(optional(fmt.Sprintf("%s(bits64 n, %s x) {\n%[2]s a, b;\nif %%lt(n, 2) { return (%s); }\n%s\n(b) = call %[1]s(n - 1, %[5]s);\nreturn (%s);\n}\n",
		name, t, base, second, inner.value(t), apply(pick(b.generator, arithmetic...), t, operands))))
	args := b.bound(ir.I64, 7) + ", " + b.value(t)
	return b.receivers([]ir.Type{t}) + "call " + name + "(" + args + ");\n"
}

// gatheringCall defines and calls a procedure that combines the results of calls of itself.
func (b *body) gatheringCall() string {
	t, name := b.intType(), b.generator.name("gather")
	leaf := func() string { return pick(b.generator, "x", "y", b.constant(t), fmt.Sprintf("%s[seeds + n]", t)) }
	step := func() string {
		args := fmt.Sprintf("%s(n - 1, %s, %s);", name, leaf(), apply(pick(b.generator, arithmetic...), t, leaf(), leaf()))
		if b.chance(15) {
			return "jump " + args
		}
		result := pick(b.generator, "x", "y")
		sum := result
		for range 1 + b.IntN(2) {
			term := pick(b.generator, leaf(), apply(ir.Xor, t, leaf(), leaf()))
			sum = apply(pick(b.generator, ir.Add, ir.Add, ir.Mul, ir.Sub), t, pick(b.generator, sum+", "+term, term+", "+sum))
		}
		return fmt.Sprintf("(%s) = call %s ", result, args) + pick(b.generator, "return ("+sum+");", "x = "+sum+"; return (x);")
	}
	first := pick(b.generator, "", fmt.Sprintf("(y) = call %s(n / 2, y, x);", name))
	b.addDefinitions("%s(bits64 n, %s x, %[2]s y) { if (n == 0) { return (%s); } %s if (x < y) { %s } %s }\n",
		name, t, pick(b.generator, "x", "y"), first, step(), step())
	args, v := b.atom(ir.I64)+" & 7, "+b.atom(t)+", "+b.atom(t), b.declare(t)
	b.locals = append(b.locals, v)
	return fmt.Sprintf("(%s) = call %s(%s);\n", v.name, name, args)
}
