package main

import (
	"fmt"
	"regexp"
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
	lastSymbol static
}

// symbolKey names something that is made once: a role, for a variable, a datum or a text.
type symbolKey struct {
	role     string
	variable *variable
	datum    *datum
	text     string
}

var notInName = regexp.MustCompile(`^\d|\W`)

// once returns the symbol for key. The first time, it arranges for define to be called later.
func (g *generator) once(key symbolKey, define func(name string)) cmm.Value {
	if _, ok := g.symbols[key]; !ok {
		label := key.text
		if key.variable != nil {
			label = key.variable.name
		}
		name := fmt.Sprintf("%.30s.%d_%s", notInName.ReplaceAllString(label, "_"), len(g.symbols), key.role)
		g.symbols[key] = g.b.Symbol(name)
		g.pending = append(g.pending, func() {
			define(name)
			g.b.Static(g.symbols[key])
		})
	}
	return g.symbols[key]
}

func generate(runtime *cmm.Module, main *function, prelude *scope) (*cmm.Module, error) {
	g := &generator{b: cmm.Extend(runtime), prelude: prelude, symbols: map[symbolKey]cmm.Value{}}
	g.roots, g.leaves, g.lastSymbol = g.b.Data(cmm.DataSection), g.b.Data(cmm.DataSection), static{bits: falseValue}
	g.roots.Label("roots")
	p := g.newProcedure("scheme_main", cmm.ProcOptions{}, main)
	p.f.Jump(g.code(g.builtin("%main")), p.load(g.closure(main)), cmm.Int(0))
	for i := 0; i < len(g.pending); i++ {
		g.pending[i]()
	}
	g.roots.Label("roots_end")
	g.leaves.Label("last_symbol")
	emit(g.leaves, g.lastSymbol)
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
	return g.once(symbolKey{role: "code", variable: fn.variable}, func(name string) {
		p := g.newProcedure(name, cmm.ProcOptions{}, fn)
		for _, v := range slices.Concat(fn.params, fn.free) {
			p.locals[v] = p.f.Param(cmm.GCPtr, v.name)
		}
		if fn.inLibrary() {
			p.caller = p.f.Param(cmm.I64, "site")
		}
		p.boxParams(fn)
		p.compile(fn.body, destination{})
	})
}

// entry is the info pointer of fn's closures: a table for the collector, and the code for unknown
// callers, which checks the number of arguments and jumps to fn's procedure.
func (g *generator) entry(fn *function) cmm.Value {
	return g.once(symbolKey{role: "info", variable: fn.variable}, func(name string) {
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

// destination says what becomes of an expression's value. The zero destination returns it.
type destination struct {
	kind            destinationKind
	result          cmm.Value
	next, otherwise cmm.LabelRef
}

type destinationKind uint8

const (
	toCaller   destinationKind = iota
	toVariable                 // assign result, and go to next
	toBranch                   // go to otherwise if the value is #f, and else to next
)

func (p *procedure) deliver(value cmm.Value, to destination) {
	switch to.kind {
	case toCaller:
		p.f.Return(value)
	case toVariable:
		p.f.Set(to.result, value)
		p.f.Goto(to.next)
	case toBranch:
		p.f.Branch(p.f.Op(cmm.Ne, value, word(falseValue)), to.next, to.otherwise)
	}
}

// value compiles n, and carries on with its value.
func (p *procedure) value(n *node) cmm.Value {
	to := destination{kind: toVariable, result: p.f.Var(cmm.GCPtr, ""), next: p.f.NewLabel("next")}
	p.compile(n, to)
	p.f.Place(to.next)
	return to.result
}

func (p *procedure) values(nodes []*node) (values []cmm.Value) {
	for _, n := range nodes {
		values = append(values, p.value(n))
	}
	return values
}

// compile builds the code for n, every path of which leaves for the destination.
func (p *procedure) compile(n *node, to destination) {
	p.b.At(n.pos)
	f, v := p.f, n.variable
	switch n.kind {
	case constantNode:
		p.deliver(p.load(p.constant(n.datum)), to)
	case referenceNode:
		p.deliver(p.read(n), to)
	case assignNode, defineNode:
		value := p.value(n.last())
		if n.kind == assignNode {
			p.read(n) // fails if v has no value yet
		}
		switch {
		case v.global:
			f.Store(cmm.GCPtr, p.global(v), 0, value)
		case v.boxed():
			p.store(p.locals[v], cmm.Int(fieldOffset(pairTag, 0)), value, typeOf(n.last()))
		default:
			f.Set(p.locals[v], value)
		}
		p.deliver(word(unspecifiedValue), to)
	case ifNode:
		test := destination{kind: toBranch, next: f.NewLabel("then"), otherwise: f.NewLabel("else")}
		p.compile(n.operands[0], test)
		f.Place(test.next)
		p.compile(n.operands[1], to)
		f.Place(test.otherwise)
		p.compile(n.operands[2], to)
	case sequenceNode:
		p.values(n.operands[:len(n.operands)-1])
		p.compile(n.last(), to)
	case letNode, declareNode:
		value := word(unboundValue)
		if n.kind == letNode {
			value = p.value(n.operands[0])
		}
		if v.boxed() {
			value = p.box(value)
		}
		p.locals[v] = f.Var(cmm.GCPtr, v.name)
		f.Set(p.locals[v], value)
		p.compile(n.last(), to)
	case letrecNode:
		p.letrec(n, to)
	case callNode:
		p.call(n, to)
	case primitiveNode:
		p.primitive(n, to)
	case cmmNode:
		p.transfer(p.b.Symbol(n.datum.name.text), p.values(n.operands), to)
	}
}

// box makes the pair whose car holds a boxed variable.
func (p *procedure) box(value cmm.Value) cmm.Value { return p.list(word(nullValue), value) }

func (p *procedure) boxParams(fn *function) {
	for _, v := range fn.params {
		if v.boxed() {
			p.f.Set(p.locals[v], p.box(p.locals[v]))
		}
	}
}

func (p *procedure) read(n *node) cmm.Value {
	v := n.variable
	value := p.locals[v]
	switch {
	case v.constant != nil:
		return p.load(p.constant(v.constant.datum))
	case v.function != nil && len(v.function.free) == 0:
		return p.load(p.closure(v.function))
	case v.global:
		value = p.f.Load(cmm.GCPtr, p.global(v), 0)
	case v.boxed():
		value = p.field(value, pairTag, 0)
	}
	if v.early {
		p.failIf(p.f.Op(cmm.Eq, value, word(unboundValue)), p.site(n), "unbound variable: "+v.name)
	}
	return value
}

func (p *procedure) letrec(n *node, to destination) {
	var objects []object
	var loops []*function
	for _, fn := range n.functions {
		if fn.loop {
			loops, p.loops[fn] = append(loops, fn), p.f.NewLabel(fn.variable.name)
			for _, v := range fn.params {
				p.locals[v] = p.f.Var(cmm.GCPtr, v.name)
			}
		} else if fn.escapes && len(fn.free) > 0 {
			p.locals[fn.variable] = p.f.Var(cmm.GCPtr, fn.variable.name)
		}
	}
	for _, fn := range n.functions {
		if closure, ok := p.locals[fn.variable]; ok {
			objects = append(objects, object{closure, closureTag, p.entry(fn), p.freeValues(fn)})
		}
	}
	p.allocate(objects...)
	p.compile(n.last(), to)
	for _, fn := range loops {
		p.f.Place(p.loops[fn])
		p.boxParams(fn)
		p.compile(fn.body, to)
	}
}

func (p *procedure) freeValues(fn *function) (values []cmm.Value) {
	for _, v := range fn.free {
		values = append(values, p.locals[v])
	}
	return values
}

func (p *procedure) call(n *node, to destination) {
	fn := n.callee()
	if fn == nil {
		p.callUnknown(n, to)
		return
	}
	args := p.values(n.operands[1:])
	p.b.At(n.pos)
	if fn.variadic {
		args = append(args[:fn.required()], p.list(word(nullValue), args[fn.required():]...))
	}
	if fn.loop {
		for i, v := range fn.params {
			p.f.Set(p.locals[v], args[i])
		}
		p.f.Goto(p.loops[fn])
		return
	}
	if args = append(args, p.freeValues(fn)...); fn.inLibrary() {
		args = append(args, p.site(n))
	}
	p.transfer(p.code(fn), args, to)
}

func (p *procedure) callUnknown(n *node, to destination) {
	values := p.values(n.operands)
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
func (p *procedure) transfer(code cmm.Value, args []cmm.Value, to destination) {
	if to.kind == toCaller {
		p.f.Jump(code, args...)
	} else {
		p.deliver(p.f.Call(code, args...).Result(cmm.GCPtr), to)
	}
}

// failIf raises an error, with at most one irritant, if a condition holds.
func (p *procedure) failIf(condition, site cmm.Value, message string, irritant ...cmm.Value) {
	p.f.If(condition.Guess(cmm.Unlikely), func() {
		text, value := p.load(p.text(message)), append(irritant, word(unboundValue))[0]
		p.f.Call(p.code(p.builtin("%fail")), text, value, site).NeverReturns()
	})
}
