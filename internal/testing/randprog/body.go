package randprog

import (
	"strings"

	"github.com/cmmc/cmmc/internal/ir"
)

// variable is a local that holds a value wherever it is in scope.
type variable struct {
	name string
	ir.Type
	span    int  // if not 0, it points at this many bytes, and its own value reaches no result
	counter bool // only its loop assigns it
}

func (v variable) isInteger() bool { return v.Type <= ir.I64 && v.span == 0 }

// scope is what the statement being written can use. A block takes a copy.
type scope struct {
	locals  []variable
	indexes []string             // words from 0 to maxIndex
	seen    [ir.F64 + 1][]string // earlier expressions of each type; conditions under Void
	exits   []string             // labels that leave or repeat enclosing loops
	weight  int                  // how often the statement may run in one call
	depth   int
	inScope bool // of a reserve, a push or a try
	inTry   bool
}

// body writes one procedure.
type body struct {
	*generator
	*procedure
	scope
	budget       int // for procedure.cost
	declarations strings.Builder
	isThreaded   bool // it has threadedCode
	mayTry       bool
}

func (b *body) local(suits func(variable) bool) (found variable, ok bool) {
	// The latest locals are preferred, so that values feed one another.
	from, count := 0, 0
	if b.chance(40) {
		from = max(0, len(b.locals)-4)
	}
	for i := len(b.locals) - 1; i >= 0 && (i >= from || count == 0); i-- {
		if suits(b.locals[i]) {
			count++
			if b.IntN(count) == 0 {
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
func (b *body) declare(t ir.Type) variable {
	v := variable{name: b.generator.name("v"), Type: t}
	b.declarations.WriteString(optional(t.String() + " " + v.name + "; "))
	return v
}

func assign(to, value string) string { return optional(to + " = " + value + ";\n") }

// introduce gives a value to a new local.
func (b *body) introduce(t ir.Type, value string) string {
	v := b.declare(t)
	b.locals = append(b.locals, v)
	return assign(v.name, value)
}

// destination is a local to assign: an old one, or a new one that must then be put in scope.
func (b *body) destination(t ir.Type, taken []variable) (v variable, isNew bool) {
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
func (b *body) receivers(types []ir.Type) string {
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
	case v.Type == ir.GCPtr:
		return "bits64[" + v.name + " + 8]"
	case v.IsFloat():
		return convert(apply(ir.Bitcast, v.Type, withoutNaN(v.Type, v.name)), v.Type, ir.I64, ir.Zx)
	}
	return convert(v.name, v.Type, ir.I64, ir.Zx)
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
		if v.Type == ir.I64 && v.span == 0 && !v.counter && b.chance(60) {
			return assign(v.name, b.mix(v.name, locals))
		}
	}
	return assign("bits64[sum]", b.mix("bits64[sum] * 33", locals))
}

// primitives are those whose operands can be chosen from their types alone.
var primitives = func() (list [2][]ir.Primitive) {
	for _, name := range ir.PrimNames() {
		switch p, _ := ir.LookupPrim(name); {
		case p.Prim <= ir.PrimFence, p.Prim == ir.PrimFetchSub, p.Prim == ir.PrimFetchNand:
			list[0] = append(list[0], p)
		case ir.PrimPopcnt <= p.Prim && p.Prim <= ir.PrimMulOU:
			list[1] = append(list[1], p)
		}
	}
	return list
}()

const collectionCost = 8

// accumulator introduces a word, and returns a writer of statements that mix values into it.
func (b *body) accumulator() (setup string, add func(value string, t ir.Type) string) {
	setup = b.introduce(ir.I64, b.atom(ir.I64))
	total := b.locals[len(b.locals)-1].name
	return setup, func(value string, t ir.Type) string {
		return assign(total, total+" * 3 + "+convert(value, t, ir.I64, ir.Zx))
	}
}
