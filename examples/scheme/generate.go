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
	result cmm.Value // the variable that it returns
	locals map[*variable]cmm.Value
	loops  map[*function]cmm.LabelRef
}

func (m *module) newProcedure(f *cmm.ProcBuilder) *procedure {
	return &procedure{module: m, f: f, result: f.VarOf(unspecified, ""), locals: map[*variable]cmm.Value{}, loops: map[*function]cmm.LabelRef{}}
}

// code is the procedure for fn: code(parameters, free variables).
func (m *module) code(fn *function) cmm.Value {
	return m.once(fn.variable, "code", func(name string) {
		m.b.At(fn.pos)
		p := m.newProcedure(m.b.ProcWith(name, cmm.ProcOptions{Display: fn.variable.display(), Hints: fn.hints}))
		for _, v := range slices.Concat(fn.params, fn.free) {
			p.locals[v] = p.f.Describe(p.f.Param(cmm.GCPtr, v.name), "value")
		}
		p.box(fn.params...)
		p.compile(fn.body, p.result)
		p.f.Return(p.result)
	})
}

// entry builds the code of fn's closures, which checks the number of arguments and jumps to fn's procedure.
func (m *module) entry(fn *function, closure *cmm.ObjectType) {
	m.b.At(fn.pos)
	p, f := m.newProcedure(closure.Code()), closure.Code()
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

func (p *procedure) value(n *node) cmm.Value {
	to := p.f.VarOf(unspecified, "")
	p.compile(n, to)
	return to
}

// compile builds code that gives n's value to a variable, which starts as unspecified. In tail position that is the result.
func (p *procedure) compile(n *node, to cmm.Value) {
	p.b.At(n.pos)
	f, v := p.f, n.variable
	switch n.kind {
	case constantNode:
		f.Set(to, p.constant(n.datum))
	case referenceNode:
		f.Set(to, p.read(v))
	case assignNode:
		if value := p.value(n.last()); v.boxed() {
			f.StoreField(p.place(v), p.pair.Field("car"), value)
		} else {
			f.Set(p.place(v), value)
		}
	case ifNode:
		holds := f.Op(cmm.Ne, p.value(n.operands[0]), cmm.Int(falseValue))
		f.IfElse(holds, func() { p.compile(n.operands[1], to) }, func() { p.compile(n.operands[2], to) })
	case sequenceNode:
		each(n.operands[:len(n.operands)-1], p.value)
		p.compile(n.last(), to)
	case letNode:
		p.let(n, p.value(n.operands[0]), to)
	case tryNode:
		f.Try(cmm.GCPtr, func() { f.Set(to, p.value(n.operands[0])) }, func(raised cmm.Value) { p.let(n, raised, to) })
	case letrecNode:
		f.Scope(func() { p.letrec(n, to) })
	case callNode:
		p.call(n, to)
	case primitiveNode:
		f.Set(to, p.primitive(n))
	case cmmNode:
		p.transfer(p.b.Symbol(n.datum.name.text), each(n.operands, p.value), to)
	}
}

func (p *procedure) let(n *node, value, to cmm.Value) {
	p.f.Scope(func() {
		p.f.Set(p.place(n.variable), value)
		p.box(n.variable)
		p.compile(n.last(), to)
	})
}

// box moves each variable that needs it into the car of a pair.
func (p *procedure) box(variables ...*variable) {
	for _, v := range variables {
		if v.boxed() {
			p.f.Set(p.place(v), p.list(cmm.Int(nullValue), p.place(v)))
		}
	}
}

func (p *procedure) read(v *variable) (value cmm.Value) {
	switch {
	case v.constant != nil:
		return p.constant(v.constant)
	case v.function != nil && len(v.function.free) == 0:
		return p.closure(v.function)
	case v.boxed():
		value = p.f.LoadField(p.place(v), p.pair.Field("car"))
	default:
		value = p.place(v)
	}
	if v.early {
		p.failIf(p.f.Op(cmm.Eq, value, cmm.Int(unboundValue)), "unbound variable: "+v.name)
	}
	return value
}

// place is the Cmm variable that holds v, or its box. The box of a global is static.
func (p *procedure) place(v *variable) cmm.Value {
	if v.global {
		return p.global(v)
	}
	if _, ok := p.locals[v]; !ok {
		p.locals[v] = p.f.Describe(p.f.Var(cmm.GCPtr, v.name), "value")
	}
	return p.locals[v]
}

func (p *procedure) letrec(n *node, to cmm.Value) {
	var closures []cmm.HeapObject
	for _, fn := range n.functions {
		if n.loops {
			p.loops[fn] = p.f.NewLabel(fn.variable.name)
			each(fn.params, p.place)
		} else if fn.variable.escapes && len(fn.free) > 0 {
			closures = append(closures, cmm.HeapObject{Pointer: p.place(fn.variable), Type: p.closureType(fn), Fields: each(fn.free, p.place)})
		}
	}
	p.f.Allocate(closures...)
	p.compile(n.last(), to)
	done := p.f.NewLabel("done")
	for _, fn := range n.functions {
		if n.loops {
			p.f.Goto(done)
			p.f.Place(p.loops[fn])
			p.box(fn.params...)
			p.compile(fn.body, to)
		}
	}
	p.f.Place(done)
}

func (p *procedure) call(n *node, to cmm.Value) {
	fn := n.callee()
	if fn == nil {
		p.callUnknown(n, to)
		return
	}
	args := each(n.operands[1:], p.value)
	p.b.At(n.pos)
	if fn.variadic {
		args = append(args[:fn.required()], p.list(cmm.Int(nullValue), args[fn.required():]...))
	}
	switch label, isLoop := p.loops[fn]; {
	case isLoop:
		for i, v := range fn.params {
			p.f.Set(p.place(v), args[i])
		}
		p.f.Goto(label)
	case fn.keepsCaller(n):
		p.f.Set(to, p.f.Call(p.code(fn), args...).Result(cmm.GCPtr))
	default:
		p.transfer(p.code(fn), append(args, each(fn.free, p.place)...), to)
	}
}

func (p *procedure) callUnknown(n *node, to cmm.Value) {
	values := each(n.operands, p.value)
	p.b.At(n.pos)
	closure, args, count := values[0], values[1:], cmm.Int(int64(len(values)-1))
	for len(args) < registerArguments {
		args = append(args, unspecified)
	}
	more := p.list(cmm.Int(nullValue), args[registerArguments:]...)
	p.failIf(p.testType(cmm.Ne, closure, procedureType), "not a procedure:", closure)
	p.transfer(p.f.InfoOf(closure), []cmm.Value{closure, count, args[0], args[1], args[2], more}, to)
}

// transfer calls a Cmm procedure. In tail position that is a jump, which never grows the stack.
func (p *procedure) transfer(code cmm.Value, args []cmm.Value, to cmm.Value) {
	if to == p.result {
		p.f.Jump(code, args...)
	} else {
		p.f.Set(to, p.f.Call(code, args...).Result(cmm.GCPtr))
	}
}

// failIf raises an error, with at most one irritant, if a condition holds.
func (p *procedure) failIf(condition cmm.Value, message string, irritant ...cmm.Value) {
	p.f.If(condition.Guess(cmm.Unlikely), func() {
		p.f.Call(p.builtin("%fail"), p.constant(text(message)), append(irritant, cmm.Int(unboundValue))[0]).NeverReturns()
	})
}
