package randprog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// procedure is what a caller must know. Procedures are written when a call wants one.
type procedure struct {
	name            string
	style           ir.Style
	params, results []ir.Type
	fields          []ir.Type // it is a return frame if this is not nil
	pointers        int       // how many of the last parameters point at pointerSpan bytes
	recursive       bool      // its first parameter bounds the depth
	selfCalls       int
	cost            int
}

const (
	pointerSpan  = 32
	maxRecursion = 3
	maxSelfCalls = 2
	// recursionFactor is the most activations that one call from outside can lead to.
	recursionFactor = 1<<(maxRecursion+1) - 1
)

func (b *body) isTop() bool { return b.procedure.name == "p1" }

func (g *generator) typeList(short int) []ir.Type {
	count := g.IntN(short + 1)
	if g.has(longSignatures) && g.chance(60) {
		count = pick(g, 5+g.IntN(6), g.IntN(31))
	}
	list := make([]ir.Type, count)
	for i := range list {
		list[i] = pick(g, g.types...)
	}
	return list
}

// define writes a procedure of about size statements, whose cost is about budget at most.
func (g *generator) define(p *procedure, budget, size int) *procedure {
	p.name = g.name("p")
	if p.recursive {
		budget /= recursionFactor
	}
	b := &body{generator: g, procedure: p, scope: scope{weight: 1}, budget: budget}
	header, text := b.header()
	if b.has(knownCalls) && p.style != ir.CEntry && b.room > 0 && b.affords(2) && b.chance(50) {
		text += optional(b.call()) // so that the first thing it does is to save its parameters
	}
	text += b.initialLocals()
	text += b.statements(size)
	text += b.leave()
	p.cost++
	if p.recursive {
		p.cost *= recursionFactor
	}
	g.text.WriteString(optional(header + " {\n" + b.declarations.String() + "\n" + text + "}\n"))
	g.procs = append(g.procs, p)
	return p
}

// header also returns the statements with which a low-level procedure takes its arguments.
func (b *body) header() (header, prologue string) {
	params := b.parameters(b.params)
	for i := range params {
		params[i].counter = b.recursive && i == 0
		if i >= len(params)-b.pointers {
			params[i].span = pointerSpan
		}
	}
	b.locals = params
	header = b.procedure.name
	switch {
	case b.style == ir.LowLevel:
		places, stacked := convention(b.params)
		for i, v := range params {
			from := places[i]
			if from[0] == 'R' {
				from = convert(from, ir.I64, v.Type, ir.Zx)
			}
			prologue += fmt.Sprintf("%s %s; %[2]s = %s;\n", v.Type, v.name, from)
		}
		return header, prologue + fmt.Sprintf("Sp = Sp + %d;\n", stacked*ir.WordSize)
	case b.style == ir.CEntry:
		header = `foreign "C" ` + header
	case b.fields != nil:
		fields := b.parameters(b.fields)
		b.locals = append(b.locals, fields...)
		header = fmt.Sprintf("INFO_TABLE_RET(%s, %d, %s) return ", header, ir.RetSmall,
			declareAll(append([]variable{{name: "info", Type: ir.I64}}, fields...)))
	case b.chance(50):
		header = "static " + header
	}
	header += "(" + declareAll(params) + ")"
	if b.has(preemption|pinning) && b.style == ir.HighLevel && b.chance(85) {
		header += optional(" checks(stack, preempt)")
		b.mayTry = b.has(handlers)
	}
	if b.chance(30) {
		header += optional(pick(b.generator, " inline", " inline", " noinline", " cold"))
	}
	return header, ""
}

func (g *generator) parameters(types []ir.Type) (list []variable) {
	for _, t := range types {
		list = append(list, variable{name: g.name("a"), Type: t})
	}
	return list
}

func declareAll(variables []variable) string {
	var list []string
	for _, v := range variables {
		list = append(list, fmt.Sprint(v.Type, " ", v.name))
	}
	return strings.Join(list, ", ")
}

// convention says where values of these types travel, and how many words of stack they take.
func convention(types []ir.Type) (places []string, stacked int) {
	var used [2]int
	for _, t := range types {
		class, letter := 0, "R"
		switch t {
		case ir.GCPtr:
			letter = "P"
		case ir.F32:
			class, letter = 1, "F"
		case ir.F64:
			class, letter = 1, "D"
		}
		used[class]++
		if used[class] <= ir.ArgRegs {
			places = append(places, fmt.Sprint(letter, used[class]))
		} else {
			places = append(places, fmt.Sprintf("%s[Sp + %d]", t, stacked*ir.WordSize))
			stacked++
		}
	}
	return places, stacked
}

func inRegisters(types []ir.Type) bool {
	_, stacked := convention(types)
	return stacked == 0
}

func (b *body) initialLocals() string {
	count := max(0, b.IntN(5)-len(b.locals))
	if b.isTop() {
		count += 2
	}
	if b.has(pressure) && (b.isTop() || b.chance(25)) {
		count = pick(b.generator, 10, 14, 20, 32, 70)
	}
	var text string
	for range count {
		t := pick(b.generator, b.types...)
		switch {
		case t == ir.GCPtr && b.style != ir.CEntry:
			text += optional(b.allocation(advanceHp))
		case t != ir.GCPtr && b.chance(70):
			text += b.introduce(t, fmt.Sprintf("%s[%s + %d]", t, pick(b.generator, "seeds", "mem"),
				b.IntN((seedWords-1)*ir.WordSize)&-t.Size()))
		default:
			text += b.introduce(t, b.expr(t, 1))
		}
	}
	if b.has(memory) && b.chance(50) {
		p := b.declare(ir.I64)
		p.span = indexedSpan
		text += assign(p.name, "mem + ("+b.atom(ir.I64)+" & 15)")
		b.locals = append(b.locals, p)
	}
	return text
}

func (b *body) values(types []ir.Type) []string {
	list := make([]string, len(types))
	for i, t := range types {
		list[i] = b.expr(t, pick(b.generator, 0, 0, 0, 1))
	}
	return list
}

func (b *body) arguments(callee *procedure) string {
	args := b.values(callee.params)
	for i := len(args) - callee.pointers; i < len(args); i++ {
		args[i], _ = b.area(pointerSpan)
	}
	if callee == b.procedure {
		args[0] = b.locals[0].name + " - 1"
	} else if callee.recursive {
		args[0] = b.bound(ir.I64, maxRecursion)
	}
	return "(" + strings.Join(args, ", ") + ")"
}

func (b *body) oftenIfKnown(percent int) bool {
	return b.chance(percent) || b.has(knownCalls) && b.chance(40)
}

// spend writes a new procedure for the statement in hand to call.
func (b *body) spend(p *procedure) *procedure {
	size := min(max(0, b.room), pick(b.generator, 0, 1, 2, 4, 8))
	b.room--
	b.define(p, (b.budget-b.cost)/b.weight/2, size)
	b.cost += b.weight * p.cost
	return p
}

// callee finds or writes a procedure to call. If results is not nil, they are what it must return.
func (b *body) callee(results []ir.Type) *procedure {
	for _, i := range b.Perm(len(b.procs)) {
		p := b.procs[i]
		if p.fields == nil && p.style != ir.CEntry && (results == nil || slices.Equal(p.results, results)) &&
			b.affords(p.cost/4) && b.oftenIfKnown(30) {
			b.cost += b.weight * p.cost
			return p
		}
	}
	p := &procedure{params: b.typeList(5), results: results}
	if results == nil {
		p.results = b.typeList(2)
	}
	if b.has(lowLevel) && b.chance(50) {
		p.style = ir.LowLevel
	}
	if b.has(memory|reserves) && b.chance(30) {
		p.pointers = 1 + b.IntN(2)
		p.params = append(p.params, slices.Repeat([]ir.Type{ir.I64}, p.pointers)...)
	}
	if b.oftenIfKnown(20) && b.affords(recursionFactor*4) {
		p.recursive, p.params = true, slices.Insert(p.params, 0, ir.I64)
	}
	return b.spend(p)
}

// target is a procedure's address, which the compiler may not be able to know.
func (b *body) target(p *procedure) (setup, target string) {
	if b.has(knownCalls) && !b.has(pointerCalls) {
		return "", p.name
	}
	switch b.IntN(10) {
	case 0:
		return "bits64[target] = " + p.name + "; prim %write_barrier();\n", "(bits64[target])"
	case 2:
		if b.has(lowLevel) { // a procedure that passes on whatever it was given
			relay := b.generator.name("relay")
			b.text.WriteString(optional(fmt.Sprintf("%s(%s) { jump %s [*]; }\n", relay, declareAll(b.parameters(p.params)), p.name)))
			return "", relay
		}
	case 1:
		twin := *p
		twin.cost, twin.selfCalls = 0, 0
		return "", "(%select(" + b.comparison(0) + ", " + p.name + ", " + b.spend(&twin).name + "))"
	}
	return "", p.name
}

func (b *body) mayRecur() bool {
	if !b.recursive || b.selfCalls == maxSelfCalls || b.weight > 1 {
		return false
	}
	b.selfCalls++
	return true
}

func (b *body) call() string {
	if b.mayRecur() {
		return "if " + b.locals[0].name + " != 0 {\n" + b.nested(func() string {
			args := b.arguments(b.procedure)
			return b.receivers(b.results) + "call " + b.procedure.name + args + ";\n"
		}) + "}\n"
	}
	p := b.callee(nil)
	setup, target := b.target(p)
	args, results := b.arguments(p), p.results
	if inRegisters(p.params) && inRegisters(results) {
		if b.has(stackSwitches) && b.chance(60) {
			setup, target = "bits64[target] = "+p.name+";\n", "elsewhere"
		} else if b.has(stackCuts) && b.chance(60) {
			setup, target, results = "bits64[target] = "+p.name+";\n", "try", nil
		}
	}
	if !b.has(knownCalls) && b.chance(5) {
		args += pick(b.generator, " with (7)", " with (seeds)")
	}
	return setup + b.receivers(results) + "call " + target + args + ";\n"
}

// leave writes one of the ways out of the procedure.
func (b *body) leave() string {
	var zeros []string
	for _, t := range b.results {
		zeros = append(zeros, Literal(t, 0))
	}
	simplest := "return (" + strings.Join(zeros, ", ") + ");\n"
	// A procedure whose results show its work may stay free of effects.
	if len(b.results) > 0 && b.results[0] <= ir.I64 && b.chance(50) {
		mixed := convert("("+b.mix("0::bits64", b.locals)+")", ir.I64, b.results[0], ir.Zx)
		return replaceable(simplest, b.returnValues(append([]string{mixed}, b.values(b.results[1:])...)))
	}
	return b.observe(0) + replaceable(simplest, b.exit())
}

func (b *body) exit() (text string) {
	if b.inScope || b.style == ir.CEntry || !b.has(calls) || b.room < -10 {
		return b.returnValues(b.values(b.results))
	}
	switch {
	case b.mayRecur():
		text = optional("if " + b.locals[0].name + " != 0 { jump " + b.procedure.name + b.arguments(b.procedure) + "; }\n")
	case b.has(frames) && b.chance(50):
		return b.throughFrame()
	case b.oftenIfKnown(30):
		p := b.callee(append([]ir.Type{}, b.results...))
		setup, target := b.target(p)
		return setup + "jump " + target + b.arguments(p) + ";\n"
	}
	return text + b.returnValues(b.values(b.results))
}

func (b *body) returnValues(values []string) string {
	if b.style != ir.LowLevel || b.inScope || b.chance(20) {
		return "return (" + strings.Join(values, ", ") + ");\n"
	}
	places, stacked := convention(b.results)
	back := b.declare(ir.I64).name
	text := fmt.Sprintf("%s = bits64[Sp]; Sp = Sp - %d;\n", back, stacked*ir.WordSize)
	var live []string
	for i, value := range values {
		if places[i][0] == 'R' {
			value = convert(value, b.results[i], ir.I64, b.extension())
		}
		if !strings.Contains(places[i], "Sp") {
			live = append(live, places[i])
		}
		text += places[i] + " = " + value + ";\n"
	}
	return text + "jump " + back + " [" + strings.Join(live, ", ") + "];\n"
}

// throughFrame leaves by way of a return frame, which gives this procedure's results.
func (b *body) throughFrame() string {
	p := b.callee(nil)
	frame := b.spend(&procedure{params: p.results, results: b.results, fields: b.typeList(3)})
	words := "(" + strings.Join(append([]string{frame.name + "_info"}, b.values(frame.fields)...), ", ") + ")"
	if b.chance(35) {
		return "jump " + p.name + " " + words + " " + b.arguments(p) + ";\n"
	}
	b.inScope = true
	kept := b.results
	b.results = p.results
	text := "push " + words + " {\n" + b.statementsThatStay()
	if len(p.params) == 0 && !b.mayTry && b.chance(50) {
		text += "jump " + p.name + " [];\n"
	} else if b.chance(50) {
		text += "jump " + p.name + b.arguments(p) + ";\n"
	} else {
		text += b.returnValues(b.values(p.results))
	}
	b.results = kept
	return text + "}\n"
}

// statementsThatStay neither branch out of a push nor call the procedure that it is in.
func (b *body) statementsThatStay() string {
	b.exits, b.selfCalls = nil, maxSelfCalls
	return b.statements(b.IntN(3))
}
