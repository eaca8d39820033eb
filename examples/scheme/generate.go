package main

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// A call of an unknown procedure passes (closure, call, a, b, c, more): three arguments, and a list
// of any others. The word `call` is the caller's site plus the number of arguments, and a site is a
// line number shifted left.
const (
	registerArguments = 3
	countBits         = 8
	countMask         = 1<<countBits - 1
)

// generator builds the module. It makes code and data when they are first named, so a program
// contains only what it needs of the prelude.
type generator struct {
	b       *cmm.Builder
	prelude *scope
	symbols map[symbolKey]cmm.Value
	pending []func()

	roots      *cmm.DataBuilder // static data that can come to point into the heap
	leaves     *cmm.DataBuilder // and that cannot
	lastSymbol cmm.Value
}

// symbolKey names something that is made once. The other fields tell apart those of one name.
type symbolKey struct {
	name, text string
	variable   *variable
	datum      *datum
}

func (fn *function) key(role string) symbolKey {
	return symbolKey{name: fn.variable.name + role, variable: fn.variable}
}

// once returns the symbol for key. The first time, it arranges for define to be called later.
func (g *generator) once(key symbolKey, define func(name string)) cmm.Value {
	if _, ok := g.symbols[key]; !ok {
		name := g.b.StaticName(key.name)
		g.symbols[key], g.pending = g.b.Symbol(name), append(g.pending, func() { define(name) })
	}
	return g.symbols[key]
}

func generate(runtime *cmm.Module, main *function, prelude *scope) (*cmm.Module, error) {
	g := &generator{b: cmm.Extend(runtime), prelude: prelude, symbols: map[symbolKey]cmm.Value{}}
	g.roots, g.leaves, g.lastSymbol = g.b.Data(cmm.DataSection), g.b.Data(cmm.DataSection), word(falseValue)
	g.roots.Label("roots")
	p := g.newProcedure("scheme_main", cmm.ProcOptions{}, main)
	p.f.Jump(g.code(g.builtin("%main")), g.closure(main), cmm.Int(0))
	for i := 0; i < len(g.pending); i++ {
		g.pending[i]()
	}
	g.roots.Label("roots_end")
	g.leaves.Label("last_symbol")
	g.leaves.Words(g.lastSymbol)
	return g.b.Finish()
}

func (g *generator) builtin(name string) *function {
	return g.prelude.lookup(identifier{text: name}).variable.function
}

// procedure is a Cmm procedure under construction.
type procedure struct {
	*generator
	f      *cmm.ProcBuilder
	caller cmm.Value // in the prelude, the site of the user's call
	fn     *function
	locals map[*variable]cmm.Value
	loops  map[*function]cmm.LabelRef
}

func (g *generator) newProcedure(name string, options cmm.ProcOptions, fn *function) *procedure {
	g.b.At(fn.pos)
	return &procedure{generator: g, f: g.b.ProcWith(name, options), fn: fn,
		locals: map[*variable]cmm.Value{}, loops: map[*function]cmm.LabelRef{}}
}

func (p *procedure) site(n *node) cmm.Value {
	if p.fn.inLibrary() {
		return p.caller
	}
	return cmm.Int(int64(n.pos.Line) << countBits)
}

// code is the procedure for fn: code(parameters, free variables), and in the prelude a site too.
func (g *generator) code(fn *function) cmm.Value {
	return g.once(fn.key("_code"), func(name string) {
		p := g.newProcedure(name, cmm.ProcOptions{}, fn)
		for _, v := range slices.Concat(fn.params, fn.free) {
			p.locals[v] = p.f.Param(cmm.GCPtr, v.name)
		}
		if fn.inLibrary() {
			p.caller = p.f.Param(cmm.I64, "site")
		}
		p.box(fn.params...)
		p.compile(fn.body, nil)
	})
}

// entry is the info pointer of fn's closures: a table for the collector, and the code for unknown
// callers, which checks the number of arguments and jumps to fn's procedure.
func (g *generator) entry(fn *function) cmm.Value {
	return g.once(fn.key("_info"), func(name string) {
		info := &cmm.InfoTable{Kind: cmm.InfoPlain, ClosureType: cmm.Constr, Ptrs: uint32(len(fn.free))}
		p := g.newProcedure(name, cmm.ProcOptions{Info: info}, fn)
		f := p.f
		self, call := f.Param(cmm.GCPtr, "self"), f.Param(cmm.I64, "call")
		args := []cmm.Value{f.Param(cmm.GCPtr, "a"), f.Param(cmm.GCPtr, "b"), f.Param(cmm.GCPtr, "c")}
		more := f.Param(cmm.GCPtr, "more")
		site, wrong := f.Op(cmm.And, call, cmm.Int(^countMask)), cmm.Ne
		if fn.variadic {
			wrong = cmm.LtU
		}
		p.failIf(f.Op(wrong, f.Op(cmm.And, call, cmm.Int(countMask)), cmm.Int(int64(fn.required()))),
			site, fn.variable.name+": wrong number of arguments")
		if fn.variadic {
			f.Set(more, f.Call(g.b.Symbol("list_arguments"), call, args[0], args[1], args[2], more).Result(cmm.GCPtr))
			args = nil
		}
		for len(args) < fn.required() {
			args = append(args, p.field(more, pairTag, 0))
			f.Set(more, p.field(more, pairTag, 1))
		}
		args = append(args, more)[:len(fn.params)]
		for i := range fn.free {
			args = append(args, p.field(self, closureTag, i))
		}
		if fn.inLibrary() {
			args = append(args, site)
		}
		f.Jump(g.code(fn), args...)
	})
}

// join is where the paths of an expression meet, with its value. A nil one returns the value.
type join struct {
	result cmm.Value
	label  cmm.LabelRef
}

func (p *procedure) deliver(value cmm.Value, to *join) {
	if to == nil {
		p.f.Return(value)
		return
	}
	p.f.Set(to.result, value)
	p.f.Goto(to.label)
}

// value compiles n, and carries on with its value.
func (p *procedure) value(n *node) cmm.Value {
	to := &join{p.f.Var(cmm.GCPtr, ""), p.f.NewLabel("next")}
	p.compile(n, to)
	p.f.Place(to.label)
	return to.result
}

func each[T any](list []T, value func(T) cmm.Value) (values []cmm.Value) {
	for _, item := range list {
		values = append(values, value(item))
	}
	return values
}

// compile builds the code for n, every path of which leaves for the join.
func (p *procedure) compile(n *node, to *join) {
	p.b.At(n.pos)
	f, v := p.f, n.variable
	switch n.kind {
	case constantNode:
		p.deliver(p.constant(n.datum), to)
	case referenceNode:
		p.deliver(p.read(n), to)
	case assignNode:
		switch value := p.value(n.last()); {
		case v.global:
			f.Store(cmm.GCPtr, p.global(v), 0, value)
		case v.boxed():
			p.store(p.local(v), cmm.Int(fieldOffset(pairTag, 0)), value, typeOf(n.last()))
		default:
			f.Set(p.local(v), value)
		}
		p.deliver(word(unspecifiedValue), to)
	case ifNode:
		f.If(f.Op(cmm.Ne, p.value(n.operands[0]), word(falseValue)), func() { p.compile(n.operands[1], to) })
		p.compile(n.operands[2], to)
	case sequenceNode:
		each(n.operands[:len(n.operands)-1], p.value)
		p.compile(n.last(), to)
	case letNode:
		f.Set(p.local(v), p.value(n.operands[0]))
		p.box(v)
		p.compile(n.last(), to)
	case letrecNode:
		p.letrec(n, to)
	case callNode:
		p.call(n, to)
	case primitiveNode:
		p.deliver(p.primitive(n), to)
	case cmmNode:
		p.transfer(p.b.Symbol(n.datum.name.text), each(n.operands, p.value), to)
	}
}

// box moves each variable that needs it into the car of a pair.
func (p *procedure) box(variables ...*variable) {
	for _, v := range variables {
		if v.boxed() {
			p.f.Set(p.local(v), p.list(word(nullValue), p.local(v)))
		}
	}
}

func (p *procedure) read(n *node) cmm.Value {
	var value cmm.Value
	v := n.variable
	switch {
	case v.constant != nil:
		return p.constant(v.constant)
	case v.function != nil && len(v.function.free) == 0:
		return p.closure(v.function)
	case v.global:
		value = p.f.Load(cmm.GCPtr, p.global(v), 0)
	case v.boxed():
		value = p.field(p.local(v), pairTag, 0)
	default:
		value = p.local(v)
	}
	if v.early {
		p.failIf(p.f.Op(cmm.Eq, value, word(unboundValue)), p.site(n), "unbound variable: "+v.name)
	}
	return value
}

func (p *procedure) local(v *variable) cmm.Value {
	if _, ok := p.locals[v]; !ok {
		p.locals[v] = p.f.Var(cmm.GCPtr, v.name)
	}
	return p.locals[v]
}

func (p *procedure) letrec(n *node, to *join) {
	var closures []cmm.HeapObject
	for _, fn := range n.functions {
		if n.loops {
			p.loops[fn] = p.f.NewLabel(fn.variable.name)
		} else if fn.variable.escapes && len(fn.free) > 0 {
			words := append([]cmm.Value{p.entry(fn)}, each(fn.free, p.local)...)
			closures = append(closures, cmm.HeapObject{Pointer: p.local(fn.variable), Tag: closureTag, Words: words})
		}
	}
	p.f.Allocate(closures...)
	p.compile(n.last(), to)
	for _, fn := range n.functions {
		if n.loops {
			p.f.Place(p.loops[fn])
			p.box(fn.params...)
			p.compile(fn.body, to)
		}
	}
}

func (p *procedure) call(n *node, to *join) {
	fn := n.callee()
	if fn == nil {
		p.callUnknown(n, to)
		return
	}
	args := each(n.operands[1:], p.value)
	p.b.At(n.pos)
	if fn.variadic {
		args = append(args[:fn.required()], p.list(word(nullValue), args[fn.required():]...))
	}
	if label, ok := p.loops[fn]; ok {
		for i, v := range fn.params {
			p.f.Set(p.local(v), args[i])
		}
		p.f.Goto(label)
		return
	}
	args = append(args, each(fn.free, p.local)...)
	if fn.inLibrary() {
		args = append(args, p.site(n))
	}
	p.transfer(p.code(fn), args, to)
}

func (p *procedure) callUnknown(n *node, to *join) {
	values := each(n.operands, p.value)
	p.b.At(n.pos)
	closure, args := values[0], values[1:]
	call := p.f.Op(cmm.Add, p.site(n), cmm.Int(int64(min(len(args), countMask))))
	for len(args) < registerArguments {
		args = append(args, word(unspecifiedValue))
	}
	more := p.list(word(nullValue), args[registerArguments:]...)
	p.failIf(p.testType(cmm.Ne, closure, procedureType), p.site(n), "not a procedure:", closure)
	code := p.f.Load(cmm.I64, closure, -closureTag)
	p.transfer(code, []cmm.Value{closure, call, args[0], args[1], args[2], more}, to)
}

// transfer calls a Cmm procedure. In tail position that is a jump, which never grows the stack.
func (p *procedure) transfer(code cmm.Value, args []cmm.Value, to *join) {
	if to == nil {
		p.f.Jump(code, args...)
	} else {
		p.deliver(p.f.Call(code, args...).Result(cmm.GCPtr), to)
	}
}

// failIf raises an error, with at most one irritant, if a condition holds.
func (p *procedure) failIf(condition, site cmm.Value, message string, irritant ...cmm.Value) {
	p.f.If(condition.Guess(cmm.Unlikely), func() {
		text, value := p.text(message), append(irritant, word(unboundValue))[0]
		p.f.Call(p.code(p.builtin("%fail")), text, value, site).NeverReturns()
	})
}
