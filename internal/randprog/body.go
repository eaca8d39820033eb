package randprog

import (
	"fmt"
	"strings"

	"github.com/cmmc/cmmc/cmm"
)

// variable is a local that holds a value wherever it is in scope.
type variable struct {
	name string
	cmm.Type
	span    int  // if not 0, it points at this many bytes, and its own value reaches no result
	counter bool // only its loop assigns it
}

func (v variable) isInteger() bool { return v.Type <= cmm.I64 && v.span == 0 }

// scope is what the statement being written can use. A block takes a copy.
type scope struct {
	locals  []variable
	indexes []string              // words from 0 to maxIndex
	seen    [cmm.F64 + 1][]string // earlier expressions of each type; conditions under Void
	exits   []string              // labels that leave or repeat enclosing loops
	weight  int                   // how often the statement may run in one call
	depth   int
	inScope bool // of a reserve or a push
}

// body writes one procedure.
type body struct {
	*generator
	*procedure
	scope
	budget       int // for procedure.cost
	declarations strings.Builder
}

func (b *body) local(suits func(variable) bool) (found variable, ok bool) {
	// The latest locals are preferred, so that values feed one another.
	from, count := 0, 0
	if b.chance(40) {
		from = max(0, len(b.locals)-4)
	}
	for i := len(b.locals) - 1; i >= 0 && (i >= from || count == 0); i-- {
		if suits(b.locals[i]) {
			if count++; b.IntN(count) == 0 {
				found = b.locals[i]
			}
		}
	}
	return found, count > 0
}

func (b *body) index() (string, bool) {
	if len(b.indexes) == 0 {
		return "", false
	}
	return pick(b.generator, b.indexes...), true
}

// declare makes a local, which the caller puts in scope once it is assigned.
func (b *body) declare(t cmm.Type) variable {
	v := variable{name: b.generator.name("v"), Type: t}
	b.declarations.WriteString(optional(t.String() + " " + v.name + "; "))
	return v
}

func assign(to, value string) string { return optional(to + " = " + value + ";\n") }

// introduce gives a value to a new local.
func (b *body) introduce(t cmm.Type, value string) string {
	v := b.declare(t)
	b.locals = append(b.locals, v)
	return assign(v.name, value)
}

// destination is a local to assign: an old one, or a new one that must then be put in scope.
func (b *body) destination(t cmm.Type, taken []variable) (v variable, isNew bool) {
	v, ok := b.local(func(v variable) bool {
		for _, other := range taken {
			if other.name == v.name {
				return false
			}
		}
		return v.Type == t && v.span == 0 && !v.counter
	})
	if ok && b.chance(60) {
		return v, false
	}
	return b.declare(t), true
}

// receivers is the text before a call that has results of these types. Write its operands first.
func (b *body) receivers(types []cmm.Type) string {
	if len(types) == 0 {
		return ""
	}
	var taken []variable
	var names []string
	for _, t := range types {
		v, isNew := b.destination(t, taken)
		if isNew {
			b.locals = append(b.locals, v)
		}
		taken, names = append(taken, v), append(names, v.name)
	}
	return "(" + strings.Join(names, ", ") + ") = "
}

// word is what the checksum sees of a local.
func word(v variable) string {
	switch {
	case v.Type == cmm.GCPtr:
		return "bits64[" + v.name + " + 8]"
	case v.IsFloat():
		return convert(apply(cmm.Bitcast, v.Type, withoutNaN(v.Type, v.name)), v.Type, cmm.I64, cmm.Zx)
	}
	return convert(v.name, v.Type, cmm.I64, cmm.Zx)
}

// mix is a word that depends on most of the locals.
func (b *body) mix(start string, locals []variable) string {
	for i, v := range locals {
		if v.span == 0 && b.chance(85) {
			start += replaceable(" ", pick(b.generator, " + ", " - ")+word(v))
		}
		if i%4 == 3 {
			start = "(" + start + ") * 3"
		}
	}
	return start
}

// observe makes the locals matter to the checksum, through memory or through an older local.
func (b *body) observe(first int) string {
	locals := b.locals[first:]
	if len(locals) == 0 {
		return ""
	}
	for _, v := range b.locals[:first] {
		if v.Type == cmm.I64 && v.span == 0 && !v.counter && b.chance(60) {
			return assign(v.name, b.mix(v.name, locals))
		}
	}
	return assign("bits64[sum]", b.mix("bits64[sum] * 33", locals))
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
		{weight: 2, needs: idioms, write: (*body).halfRotation},
		{weight: 1, needs: foreign, write: (*body).allocations},
		{weight: 2, needs: loops, write: (*body).countingLoop},
		{weight: 2, needs: memory, write: (*body).scatteredWord},
		{weight: 2, needs: loops, write: (*body).taggedLoop},
		{weight: 2, needs: branches, compound: true, write: (*body).membership},
		{weight: 2, needs: loops, compound: true, write: (*body).stateMachine},
		{weight: 1, needs: foreign, write: (*body).libraryCall},
		{weight: 1, needs: loops, write: (*body).filterLoop},
		{weight: 2, needs: division, write: (*body).divisionLoop},
		{weight: 3, needs: loops, write: (*body).windowLoop},
		{weight: 4, needs: loops, write: (*body).checkedLoop},
		{weight: 4, needs: loops, write: (*body).vectorLoop},
		{weight: 2, needs: loops, write: (*body).matrixLoop},
		{weight: 2, needs: loops, write: (*body).searchLoop},
		{weight: 2, needs: memory, write: (*body).fieldGroup},
		{weight: 2, needs: loops, write: (*body).assembledWord},
		{weight: 3, needs: tangles, compound: true, write: (*body).tangle},
		{weight: 7, needs: calls, cmmOnly: true, write: (*body).call},
		{weight: 12, needs: knownCalls, cmmOnly: true, write: (*body).call},
		{weight: 1, needs: calls, cmmOnly: true, write: (*body).accumulation},
		{weight: 3, needs: reserves, compound: true, cmmOnly: true, write: (*body).reserve},
		{weight: 4, needs: foreign, write: (*body).foreignCall},
		{weight: 7, needs: collector, cmmOnly: true, write: (*body).heapStatement},
		{weight: 6, needs: preemption, cmmOnly: true, write: func(*body) string { return requestPreemption }},
		{weight: 2, needs: stackCuts, cmmOnly: true, write: func(b *body) string {
			return "if " + b.condition() + " { call throw(); }\n"
		}},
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
			kind.cmmOnly && b.style == cmm.CEntry {
			continue
		}
		if total += kind.weight; b.IntN(total) < kind.weight {
			chosen = kind
		}
	}
	return chosen.write(b)
}

func (b *body) assignment() string {
	t := pick(b.generator, b.types...)
	value := b.expr(t, 1+b.IntN(3))
	v, isNew := b.destination(t, nil)
	if isNew {
		b.locals = append(b.locals, v)
	} else if v.isInteger() && b.chance(50) {
		value = apply(pick(b.generator, cmm.Add, cmm.Sub, cmm.Xor), t, v.name, value)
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

func (b *body) store() string {
	t := pick(b.generator, b.types...)
	switch {
	case t.IsFloat() && b.chance(50):
		return assign(b.floatCell(t), b.value(t))
	case t.IsFloat():
		return assign(fmt.Sprintf("%s[%s]", t, b.address(t, 1)), b.exact(t))
	case t == cmm.GCPtr || b.chance(20):
		t = pick(b.generator, cmm.I8, cmm.I16, cmm.I32, cmm.I64)
	}
	cell := fmt.Sprintf("%s[%s]", t, b.address(t, 1))
	value := b.operand(t, 2)
	switch b.IntN(6) {
	case 0, 1:
		value = apply(pick(b.generator, arithmetic...), t, cell, value)
	case 2:
		value = b.value(b.intType())
	}
	b.seen[t] = append(b.seen[t], cell)
	return cell + " = " + value + ";\n"
}

func (b *body) conditionalStore() string {
	t, address := b.intType(), b.address(cmm.I64, 0)
	other := pick(b.generator, t, b.intType())
	return fmt.Sprintf("if %s { %s[%s] = %s; } else { %s[%[3]s] = %[6]s; }\n",
		b.comparison(0), t, address, b.operand(t, 1), other, b.operand(other, 1))
}

// newPointer points into an area by a way that hides which.
func (b *body) newPointer() string {
	p := b.declare(cmm.I64)
	first, span := b.area(1)
	second, otherSpan := b.area(1)
	text := fmt.Sprintf("%s = %%select(%s, %s, %s);\n", p.name, b.comparison(0), first, second)
	switch p.span = min(span, otherSpan, indexedSpan); b.IntN(4) {
	case 0:
		text = fmt.Sprintf("bits64[target] = %s; prim %%prefetch(%[1]s, %d); prim %%read_barrier(); %s = bits64[target];\n",
			first, b.IntN(4), p.name)
	case 1:
		text = p.name + " = bits64[table];\n"
	}
	b.locals = append(b.locals, p)
	return text
}

func (b *body) allocatedArea() string {
	p := b.declare(cmm.I64)
	p.span = indexedSpan
	b.cost += b.weight * cCallCost
	return fmt.Sprintf("(%s) = foreign \"C\" calloc(%d, 1);\n%sforeign \"C\" free(%[1]s);\n", p.name, p.span, b.withArea(p))
}

// withArea writes statements that can use the memory at p, and that see what is left in it.
func (b *body) withArea(p variable) string {
	return b.nested(func() string {
		b.locals, b.inScope = append(b.locals, p), true
		text := b.statements(2 + b.IntN(4))
		return text + b.introduce(cmm.I64,
			fmt.Sprintf("bits64[%s] + bits64[%[1]s + %d]", p.name, b.IntN(min(p.span, 72))&-cmm.WordSize))
	})
}

func (b *body) blockMove() string {
	to, span := b.area(1)
	most := min(span, pick(b.generator, 9, 33, 100))
	size := fmt.Sprint(b.IntN(most + 1))
	if b.chance(25) {
		size = fmt.Sprintf("%s %% %d", b.atom(cmm.I64), most+1)
	}
	switch b.IntN(6) {
	case 4:
		return fmt.Sprintf("foreign \"C\" memset(%s, %s, %s);\n", to, b.operand(cmm.I32, 1), size)
	case 5:
		return fmt.Sprintf("foreign \"C\" memmove(%s, mem + %d, %s);\n", to, b.IntN(24), size)
	case 0:
		return fmt.Sprintf("prim %%memset(%s, %s, %s, 1);\n", to, b.operand(cmm.I64, 1), size)
	case 1:
		return fmt.Sprintf("prim %%memmove(%s, mem + %d, %s, 1);\n", to, b.IntN(24), size)
	case 2:
		return fmt.Sprintf("prim %%memcpy(%s, mem + %d, %s, 1);\n", to, memorySize-most, size)
	}
	order := b.declare(cmm.I32).name
	return fmt.Sprintf("(%s) = prim %%memcmp(%s, mem + %d, %s, 1);\n", order, to, b.IntN(2)*8, size) +
		b.introduce(cmm.I64, apply(b.between(cmm.Eq, cmm.Ge), cmm.I64, order, literal(cmm.I32, 0)))
}

// guardedLoad and guardedDivision fault if the compiler runs them ahead of their test.
func (b *body) guardedLoad() string {
	t, p := b.intType(), b.declare(cmm.I64).name
	return fmt.Sprintf("%s = %%select(%s, mem, 0);\n", p, b.comparison(0)) +
		b.guarded(p, t, fmt.Sprintf("%s[%s + %d]", t, p, b.IntN(16)))
}

func (b *body) guardedDivision() string {
	t := b.intType()
	divisor := apply(cmm.And, t, b.atom(t), literal(t, pick(b.generator, 1, 3, -1, -1)))
	return b.guarded(divisor, t, apply(pick(b.generator, divisions...), t, b.atom(t), divisor))
}

func (b *body) guarded(guard string, t cmm.Type, value string) string {
	text := b.introduce(t, b.atom(t))
	return text + fmt.Sprintf("if %s != 0 { %s = %s; }\n", guard, b.locals[len(b.locals)-1].name, value)
}

// primitives are those whose operands can be chosen from their types alone.
var primitives = func() (list [2][]cmm.Primitive) {
	for _, name := range cmm.PrimNames() {
		switch p, _ := cmm.LookupPrim(name); {
		case p.Prim <= cmm.PrimFence, p.Prim == cmm.PrimFetchSub, p.Prim == cmm.PrimFetchNand:
			list[0] = append(list[0], p)
		case cmm.PrimPopcnt <= p.Prim && p.Prim <= cmm.PrimMulOU:
			list[1] = append(list[1], p)
		}
	}
	return list
}()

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
		case p.Prim == cmm.PrimCmpXchg && i == 1 && b.chance(50):
			args = append(args, fmt.Sprintf("%s[%s]", t, args[0]))
		case last && cmm.PrimQuotRem <= p.Prim && p.Prim <= cmm.PrimQuotRemU2:
			args = append(args, b.divisor(t, 1))
		case last && (p.Prim == cmm.PrimAdc || p.Prim == cmm.PrimSbb):
			args = append(args, b.comparison(0))
		case p.Prim == cmm.PrimFloatToBits:
			args = append(args, b.exact(t))
		case t == cmm.Void:
			args = append(args, b.value(b.intType()))
		default:
			args = append(args, b.value(t))
		}
	}
	return fmt.Sprintf("%sprim %%%s(%s);\n", b.receivers(signature.Results), p, strings.Join(args, ", "))
}

func (b *body) reserve() string {
	words := pick(b.generator, 1, 2, 4, 4, 6, 9, 70)
	p := b.declare(cmm.I64)
	p.span = words * cmm.WordSize
	fill := fmt.Sprintf("prim %%memcpy(%s, mem, %d, 8);\n", p.name, p.span)
	if words <= 4 {
		fill = ""
		for i := range words {
			fill += fmt.Sprintf("bits64[%s + %d] = %s;\n", p.name, i*cmm.WordSize, b.expr(cmm.I64, 0))
		}
	}
	return fmt.Sprintf("reserve %d = %s {\n%s%s}\n", words, p.name, fill, b.withArea(p))
}

const collectionCost = 8

func (b *body) heapStatement() string {
	switch n := b.IntN(8); {
	case n < 3:
		return b.allocation()
	case n == 3:
		return assign("bits64["+b.value(cmm.GCPtr)+" + 8]", b.value(cmm.I64))
	case n == 4:
		return assign("gcptr["+b.value(cmm.GCPtr)+" + 16]", b.value(cmm.GCPtr))
	}
	b.cost += b.weight * collectionCost
	return "call collect();\n"
}

func (b *body) allocation() string {
	value, next := b.value(cmm.I64), b.value(cmm.GCPtr)
	v, isNew := b.destination(cmm.GCPtr, nil)
	if isNew {
		b.locals = append(b.locals, v)
	}
	return fmt.Sprintf("Hp = Hp + 24; bits64[Hp - 16] = 0; bits64[Hp - 8] = %s; gcptr[Hp] = %s; %s = Hp - 16;\n",
		value, next, v.name)
}
