package main

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
)

// A call of an unknown procedure passes (closure, count, a, b, c, more): three arguments, and a list of any others.
const registerArguments = 3

// procedure is a Cmm procedure under construction.
type procedure struct {
	*module
	f      *cmm.ProcBuilder
	fn     *function
	locals map[*variable]cmm.Value
	loops  map[*function]cmm.LabelRef
}

func (m *module) newProcedure(f *cmm.ProcBuilder, fn *function) *procedure {
	return &procedure{module: m, f: f, fn: fn, locals: map[*variable]cmm.Value{}, loops: map[*function]cmm.LabelRef{}}
}

// code is the procedure for fn: code(parameters, free variables).
func (m *module) code(fn *function) cmm.Value {
	return m.once(fn.variable, "code", func(name string) {
		m.b.At(fn.pos)
		p := m.newProcedure(m.b.ProcWith(name, cmm.ProcOptions{Display: fn.variable.display()}), fn)
		for _, v := range slices.Concat(fn.params, fn.free) {
			p.locals[v] = p.f.Describe(p.f.Param(cmm.GCPtr, v.name), "value")
		}
		p.box(fn.params...)
		p.compile(fn.body, nil)
	})
}

// entry builds the code of fn's closures, which checks the number of arguments and jumps to fn's procedure.
func (m *module) entry(fn *function, closure *cmm.ObjectType) {
	m.b.At(fn.pos)
	p, f := m.newProcedure(closure.Code(), fn), closure.Code()
	self, count := f.Param(cmm.GCPtr, ""), f.Param(cmm.I64, "")
	args := []cmm.Value{f.Param(cmm.GCPtr, ""), f.Param(cmm.GCPtr, ""), f.Param(cmm.GCPtr, "")}
	more, wrong := f.Param(cmm.GCPtr, ""), cmm.Ne
	if fn.variadic {
		wrong = cmm.LtU
	}
	p.failIf(f.Op(wrong, count, cmm.Int(int64(fn.required()))), fn.variable.name+": wrong number of arguments")
	m.b.At(builtIn) // so that traces do not list fn twice
	if fn.variadic {
		f.Set(more, f.Call(m.b.Symbol("list_arguments"), count, args[0], args[1], args[2], more).Result(cmm.GCPtr))
		args = nil
	}
	for len(args) < fn.required() {
		args = append(args, f.LoadField(more, m.pair.Field("car")))
		f.Set(more, f.LoadField(more, m.pair.Field("cdr")))
	}
	args = append(args, more)[:len(fn.params)]
	for i := range fn.free {
		args = append(args, f.LoadField(self, closure.FieldAt(i)))
	}
	f.Jump(m.code(fn), args...)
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
	p.f.Set(to.result, word(unspecifiedValue)) // since n may never deliver one
	p.compile(n, to)
	p.f.Place(to.label)
	return to.result
}

// compile builds the code for n, every path of which leaves for the join.
func (p *procedure) compile(n *node, to *join) {
	p.b.At(n.pos)
	f, v := p.f, n.variable
	switch n.kind {
	case constantNode:
		p.deliver(p.constant(n.datum), to)
	case referenceNode:
		p.deliver(p.read(v), to)
	case assignNode:
		switch value := p.value(n.last()); {
		case v.global:
			f.Store(cmm.GCPtr, p.global(v), 0, value)
		case v.boxed():
			f.StoreField(p.local(v), p.pair.Field("car"), value)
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
		p.let(n, p.value(n.operands[0]), to)
	case tryNode:
		f.Try(cmm.GCPtr, func() { p.deliver(p.value(n.operands[0]), to) }, func(raised cmm.Value) { p.let(n, raised, to) })
	case letrecNode:
		f.Scope(func() { p.letrec(n, to) })
	case callNode:
		p.call(n, to)
	case primitiveNode:
		p.deliver(p.primitive(n), to)
	case cmmNode:
		p.transfer(p.b.Symbol(n.datum.name.text), each(n.operands, p.value), to)
	}
}

func (p *procedure) let(n *node, value cmm.Value, to *join) {
	p.f.Scope(func() {
		p.f.Set(p.local(n.variable), value)
		p.box(n.variable)
		p.compile(n.last(), to)
	})
}

// box moves each variable that needs it into the car of a pair.
func (p *procedure) box(variables ...*variable) {
	for _, v := range variables {
		if v.boxed() {
			p.f.Set(p.local(v), p.list(word(nullValue), p.local(v)))
		}
	}
}

func (p *procedure) read(v *variable) (value cmm.Value) {
	switch {
	case v.constant != nil:
		return p.constant(v.constant)
	case v.function != nil && len(v.function.free) == 0:
		return p.closure(v.function)
	case v.global:
		value = p.f.Load(cmm.GCPtr, p.global(v), 0)
	case v.boxed():
		value = p.f.LoadField(p.local(v), p.pair.Field("car"))
	default:
		value = p.local(v)
	}
	if v.early {
		p.failIf(p.f.Op(cmm.Eq, value, word(unboundValue)), "unbound variable: "+v.name)
	}
	return value
}

func (p *procedure) local(v *variable) cmm.Value {
	if _, ok := p.locals[v]; !ok {
		p.locals[v] = p.f.Describe(p.f.Var(cmm.GCPtr, v.name), "value")
	}
	return p.locals[v]
}

func (p *procedure) letrec(n *node, to *join) {
	var closures []cmm.HeapObject
	for _, fn := range n.functions {
		if n.loops {
			p.loops[fn] = p.f.NewLabel(fn.variable.name)
			each(fn.params, p.local)
		} else if fn.variable.escapes && len(fn.free) > 0 {
			closures = append(closures, cmm.HeapObject{Pointer: p.local(fn.variable), Type: p.closureType(fn), Fields: each(fn.free, p.local)})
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
	label, isLoop := p.loops[fn]
	switch {
	case isLoop:
		for i, v := range fn.params {
			p.f.Set(p.local(v), args[i])
		}
		p.f.Goto(label)
	case fn.keepsCaller(p.fn):
		p.deliver(p.f.Call(p.code(fn), args...).Result(cmm.GCPtr), to)
	default:
		p.transfer(p.code(fn), append(args, each(fn.free, p.local)...), to)
	}
}

func (p *procedure) callUnknown(n *node, to *join) {
	values := each(n.operands, p.value)
	p.b.At(n.pos)
	closure, args, count := values[0], values[1:], cmm.Int(int64(len(values)-1))
	for len(args) < registerArguments {
		args = append(args, word(unspecifiedValue))
	}
	more := p.list(word(nullValue), args[registerArguments:]...)
	p.failIf(p.testType(cmm.Ne, closure, procedureType), "not a procedure:", closure)
	p.transfer(p.f.Load(cmm.I64, closure, -closureTag), []cmm.Value{closure, count, args[0], args[1], args[2], more}, to)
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
func (p *procedure) failIf(condition cmm.Value, message string, irritant ...cmm.Value) {
	p.f.If(condition.Guess(cmm.Unlikely), func() {
		p.f.Call(p.builtin("%fail"), p.text(message), append(irritant, word(unboundValue))[0]).NeverReturns()
	})
}
