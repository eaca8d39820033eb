package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

type statementKind struct {
	weight   int
	needs    feature
	compound bool
	cmmOnly  bool // it needs the global registers, which a procedure called from C lacks
	write    func(*body) string
}

var statementKinds []statementKind

func init() { // the writers refer back to the table
	statementKinds = []statementKind{
		{weight: 10, write: (*body).assignment},
		{weight: 1, write: (*body).rotation},
		{weight: 1, write: func(b *body) string { return b.observe(b.IntN(len(b.locals) + 1)) }},
		{weight: 7, needs: memory, write: (*body).store},
		{weight: 1, needs: memory, write: (*body).blockMove},
		{weight: 1, needs: memory, write: (*body).guardedLoad},
		{weight: 1, needs: memory, write: (*body).conditionalStore},
		{weight: 1, needs: memory, write: (*body).newPointer},
		{weight: 1, needs: foreign, compound: true, write: (*body).allocatedArea},
		{weight: 1, needs: division, write: (*body).guardedDivision},
		{weight: 3, needs: intrinsics, write: (*body).primitive},
		{weight: 4, needs: branches, compound: true, write: (*body).conditional},
		{weight: 2, needs: branches, write: (*body).conditionalMove},
		{weight: 1, needs: branches, write: (*body).lookup},
		{weight: 2, needs: branches, compound: true, write: (*body).checkedArithmetic},
		{weight: 2, needs: memory, write: (*body).neighbours},
		{weight: 1, needs: memory, write: (*body).chosenAccess},
		{weight: 1, needs: loops, write: (*body).extremeLoop},
		{weight: 2, needs: loops, write: (*body).globalLoop},
		{weight: 1, needs: calls, cmmOnly: true, write: (*body).gatheringCall},
		{weight: 2, needs: calls, cmmOnly: true, write: (*body).methodCall},
		{weight: 1, needs: memory, write: (*body).mergeStep},
		{weight: 1, needs: branches, compound: true, write: (*body).flagTest},
		{weight: 2, needs: branches, compound: true, write: (*body).multiway},
		{weight: 1, needs: branches, compound: true, write: (*body).earlyExit},
		{weight: 4, needs: loops, compound: true, write: (*body).countedLoop},
		{weight: 1, needs: loops, compound: true, write: (*body).wrappingLoop},
		{weight: 1, needs: loops, compound: true, write: (*body).pointerLoop},
		{weight: 3, needs: loops, write: (*body).arrayLoop},
		{weight: 1, needs: loops, write: (*body).cellLoop},
		{weight: 1, needs: loops, write: (*body).fallingLoop},
		{weight: 2, needs: idioms, write: (*body).halfRotation},
		{weight: 1, needs: foreign, write: (*body).allocations},
		{weight: 2, needs: loops, write: (*body).countingLoop},
		{weight: 2, needs: memory, write: (*body).scatteredWord},
		{weight: 2, needs: loops, write: (*body).taggedLoop},
		{weight: 2, needs: loops | floats, write: (*body).fieldLoop},
		{weight: 2, needs: branches, compound: true, write: (*body).membership},
		{weight: 2, needs: loops, compound: true, write: (*body).stateMachine},
		{weight: 1, needs: foreign, write: (*body).libraryCall},
		{weight: 1, needs: loops, write: (*body).filterLoop},
		{weight: 2, needs: division, write: (*body).divisionLoop},
		{weight: 3, needs: loops, write: (*body).windowLoop},
		{weight: 4, needs: loops, write: (*body).checkedLoop},
		{weight: 4, needs: loops, write: (*body).vectorLoop},
		{weight: 12, needs: vectors, compound: true, write: (*body).explicitVectors},
		{weight: 1, needs: loops, write: (*body).bitmapLoop},
		{weight: 2, needs: loops, write: (*body).matrixLoop},
		{weight: 2, needs: loops, write: (*body).rowLoop},
		{weight: 3, needs: reserves | floats, compound: true, cmmOnly: true, write: (*body).floatRecord},
		{weight: 2, needs: loops, write: (*body).searchLoop},
		{weight: 2, needs: memory, write: (*body).fieldGroup},
		{weight: 2, needs: loops, write: (*body).assembledWord},
		{weight: 2, needs: memory, write: (*body).shuffledBytes},
		{weight: 2, needs: memory, write: (*body).narrowIndex},
		{weight: 1, needs: memory, write: (*body).neighbourAccess},
		{weight: 1, needs: memory, write: (*body).hiddenCellLoop},
		{weight: 1, needs: foreign, write: (*body).waitingLoop},
		{weight: 1, needs: foreign, write: (*body).roundingModes},
		{weight: 1, needs: floats, write: (*body).narrowNest},
		{weight: 3, needs: tangles, compound: true, write: (*body).tangle},
		{weight: 3, needs: tangles, compound: true, write: (*body).threadedCode},
		{weight: 7, needs: calls, cmmOnly: true, write: (*body).call},
		{weight: 12, needs: knownCalls, cmmOnly: true, write: (*body).call},
		{weight: 1, needs: calls, cmmOnly: true, write: (*body).accumulation},
		{weight: 3, needs: reserves, compound: true, cmmOnly: true, write: (*body).reserve},
		{weight: 4, needs: reserves | memory, compound: true, cmmOnly: true, write: (*body).aggregate},
		{weight: 3, needs: calls, cmmOnly: true, write: (*body).summarisedCall},
		{weight: 3, needs: memory, write: (*body).partlyRedundant},
		{weight: 4, needs: foreign, write: (*body).foreignCall},
		{weight: 2, needs: foreign | collector, compound: true, cmmOnly: true, write: (*body).nonlocalJump},
		{weight: 1, needs: frames, cmmOnly: true, write: (*body).markedFrame},
		{weight: 2, needs: frames | collector, cmmOnly: true, write: (*body).keptObject},
		{weight: 7, needs: collector, cmmOnly: true, write: (*body).heapStatement},
		{weight: 6, needs: preemption | pinning, cmmOnly: true, write: func(*body) string { return requestPreemption }},
		{weight: 3, needs: pinning, cmmOnly: true, write: (*body).interiorLoop},
		{weight: 2, needs: stackCuts, cmmOnly: true, write: func(b *body) string {
			return "if " + b.condition() + " { call throw(); }\n"
		}},
		{weight: 25, needs: handlers, compound: true, cmmOnly: true, write: (*body).try},
		{weight: 12, needs: handlers, cmmOnly: true, write: (*body).throw},
		{weight: 3, needs: stackMoves, cmmOnly: true, write: func(*body) string { return "call move_stack();\n" }},
	}
}

const maxDepth = 3

func (b *body) statement() string {
	var chosen *statementKind
	total := 0
	for i := range statementKinds {
		kind := &statementKinds[i]
		if kind.needs != 0 && (!b.has(kind.needs) || !b.affords(1)) || kind.compound && (b.depth >= maxDepth || b.room < 0) ||
			kind.cmmOnly && b.style == ir.CEntry {
			continue
		}
		total += kind.weight
		if b.IntN(total) < kind.weight {
			chosen = kind
		}
	}
	return chosen.write(b)
}

func (b *body) statements(count int) string {
	var text strings.Builder
	for range count {
		b.room--
		b.cost += b.weight
		text.WriteString(optional(b.statement()))
		if b.room <= 0 {
			break
		}
	}
	return optional(text.String())
}

// nested writes statements whose new locals go out of scope after them.
func (b *body) nested(write func() string) string {
	outer := b.scope
	b.depth++
	text := write()
	text += b.observe(len(outer.locals))
	b.scope = outer
	return text
}

func (b *body) block() string {
	return b.nested(func() string { return b.statements(pick(b.generator, 1, 1, 2, 2, 3, 5)) })
}

func (b *body) affords(times int) bool { return b.cost+b.weight*times*4 <= b.budget }

func (b *body) assignment() string {
	t := pick(b.generator, b.types...)
	value := b.expr(t, 1+b.IntN(3))
	v, isNew := b.destination(t, nil)
	if isNew {
		b.locals = append(b.locals, v)
	} else if v.isInteger() && b.chance(50) {
		value = apply(pick(b.generator, ir.Add, ir.Sub, ir.Xor), t, v.name, value)
	}
	return v.name + " = " + value + ";\n"
}

// rotation passes values round a ring of locals, which in a loop makes a cycle of moves.
func (b *body) rotation() string {
	t := pick(b.generator, b.types...)
	spare := b.declare(t)
	text, previous := "", spare.name
	for _, v := range b.locals {
		if v.Type == t && v.span == 0 && !v.counter && b.chance(70) {
			text, previous = text+previous+" = "+v.name+"; ", v.name
		}
	}
	if text == "" {
		return ""
	}
	return text + previous + " = " + spare.name + ";\n"
}

func (b *body) guardedDivision() string {
	t := b.intType()
	divisor := apply(ir.And, t, b.atom(t), literal(t, pick(b.generator, 1, 3, -1, -1)))
	return b.guarded(divisor, t, apply(pick(b.generator, divisions...), t, b.atom(t), divisor))
}

func (b *body) guarded(guard string, t ir.Type, value string) string {
	text := b.introduce(t, b.atom(t))
	return text + fmt.Sprintf("if %s != 0 { %s = %s; }\n", guard, b.locals[len(b.locals)-1].name, value)
}

func (b *body) primitive() string {
	isAtomic := b.chance(30)
	p := pick(b.generator, primitives[1]...)
	if isAtomic {
		p = pick(b.generator, primitives[0]...)
	}
	signature := p.Signature()
	var args []string
	for i, t := range signature.Args {
		last := i == len(signature.Args)-1
		switch {
		case isAtomic && i == 0:
			args = append(args, fmt.Sprint("mem + ", b.IntN(24)&-p.Type.Size()))
		case p.Prim == ir.PrimCmpXchg && i == 1 && b.chance(50):
			args = append(args, fmt.Sprintf("%s[%s]", t, args[0]))
		case last && ir.PrimQuotRem <= p.Prim && p.Prim <= ir.PrimQuotRemU2:
			args = append(args, b.divisor(t, 1))
		case last && (p.Prim == ir.PrimAdc || p.Prim == ir.PrimSbb):
			args = append(args, b.comparison(0))
		case p.Prim == ir.PrimFloatToBits:
			args = append(args, b.exact(t))
		case t == ir.Void:
			args = append(args, b.value(b.intType()))
		default:
			args = append(args, b.value(t))
		}
	}
	return fmt.Sprintf("%sprim %%%s(%s);\n", b.receivers(signature.Results), p, strings.Join(args, ", "))
}
