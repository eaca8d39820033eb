package gopackage

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/round"
	"github.com/cmmc/cmmc/internal/spelling"
)

// A Go function is one procedure, which holds all that its export calls. So it has one frame of a known size,
// which Go can check for and show in a traceback. There is no recursion, so no procedure is active twice at once.
//
// A small callee is copied for each call. The calls of a larger one share a copy: each notes its number, and a
// return is a switch on that. A jump is a goto.

const (
	mostCopied = 200     // statements of a callee and of all that it calls
	mostStmts  = 1 << 15 // from here on, every copy is shared
)

// activation is the copy of a callee and of all that it jumps to.
type activation struct {
	bodies  map[*ir.Proc]*body
	results map[resultKey]ir.LocalID
	caller  ir.LocalID   // indexes resumes
	resumes []ir.LabelID // empty for the export itself
	exit    ir.LabelID
	pos     ir.Pos // of the first call
}

type resultKey struct {
	index int
	typ   ir.Type
}

// areaKey names a reserve, or else the scratch bytes of a procedure.
type areaKey struct {
	reserve *ir.Stmt
	proc    *ir.Proc
}

// body is the copy of one procedure.
type body struct {
	*activation
	proc       *ir.Proc
	module     *ir.Module
	entry      ir.LabelID
	firstLocal ir.LocalID
	firstLabel ir.LabelID
}

type flattener struct {
	library *ir.Module
	export  *export
	errors  *ir.Reporter
	out     *ir.Proc
	pos     ir.Pos

	pending     []*body
	activations []*activation
	shared      map[*ir.Proc]*activation
	weights     map[*ir.Proc]int
	areas       map[areaKey]ir.LocalID
	reserves    []ir.Stmt
	reserved    uint64 // words
}

// flatten makes the procedure of an export, whose parameters and results are the fields of the Go function. The
// library is nil unless m is in the core of Cmm. It then takes the calls of C, and divisions test their divisors.
func flatten(m, library *ir.Module, x *export, errors *ir.Reporter) *ir.Proc {
	p := m.Proc(x.proc.Symbol)
	f := &flattener{
		library: library, export: x, errors: errors, pos: p.Pos,
		out:    &ir.Proc{Symbol: p.Symbol, Pos: p.Pos, End: p.End, Layout: ir.DefaultLayout()},
		shared: map[*ir.Proc]*activation{}, weights: map[*ir.Proc]int{}, areas: map[areaKey]ir.LocalID{},
	}
	for _, v := range x.results {
		f.out.Results = append(f.out.Results, v.typ)
	}
	root := f.bodyOf(&activation{bodies: map[*ir.Proc]*body{}}, p, m)
	var args []ir.ExprID
	for _, v := range x.params {
		for _, field := range v.fields() {
			param := f.newLocal(field.Type)
			f.out.Params = append(f.out.Params, param)
			args = append(args, f.resize(f.read(param), p.Locals[p.Params[len(args)]].Type.Plain(), v.kind == signedKind))
		}
	}
	f.enter(root, args)
	for i := 0; i < len(f.pending); i++ {
		f.copyBody(f.pending[i])
	}
	for _, a := range f.activations {
		f.emitExit(a)
	}
	ends := slices.Repeat([]ir.Stmt{{Kind: ir.StmtEnd, Pos: p.End}}, len(f.reserves))
	f.out.Stmts = slices.Concat(f.reserves, f.out.Stmts, ends)
	f.trap(ir.TrapUnreachable)
	return f.out
}

func (f *flattener) bodyOf(a *activation, p *ir.Proc, m *ir.Module) *body {
	if a.bodies[p] != nil {
		return a.bodies[p]
	}
	b := &body{activation: a, proc: p, module: m, entry: f.newLabel()}
	b.firstLocal, b.firstLabel = ir.LocalID(len(f.out.Locals)), ir.LabelID(len(f.out.Labels))
	for _, local := range p.Locals {
		f.out.Locals = append(f.out.Locals, ir.Local{Name: local.Name, Type: local.Type.Plain()})
	}
	f.out.Labels = append(f.out.Labels, make([]ir.Label, len(p.Labels))...)
	a.bodies[p], f.pending = b, append(f.pending, b)
	return b
}

// enter passes arguments, which may read the parameters that they replace.
func (f *flattener) enter(b *body, args []ir.ExprID) {
	for i, arg := range args {
		args[i] = f.hold(arg)
	}
	for i, arg := range args {
		f.assign(b.firstLocal+b.proc.Params[i], arg)
	}
	f.goTo(b.entry)
}

func (f *flattener) copyBody(b *body) {
	f.standAt(b, b.proc.Pos)
	f.place(b.entry)
	for i := range b.proc.Stmts {
		s := &b.proc.Stmts[i]
		f.standAt(b, s.Pos)
		f.copyStmt(b, s)
	}
}

// standAt puts supplied code at the line that calls it.
func (f *flattener) standAt(b *body, pos ir.Pos) {
	f.pos = pos
	if b.module == f.library {
		f.pos = b.pos
	}
}

func (f *flattener) copyStmt(b *body, original *ir.Stmt) {
	s := ir.Stmt{Kind: original.Kind, Type: original.Type.Plain(), Likely: original.Likely}
	s.X, s.Y = f.copyExpr(b, original.X), f.copyExpr(b, original.Y)
	switch s.Kind {
	case ir.StmtLabel, ir.StmtGoto:
		s.Index = int32(b.firstLabel + original.Label())
	case ir.StmtIf:
		s.Index, s.Else = int32(b.firstLabel+original.Label()), b.firstLabel+original.Else
	case ir.StmtAssign:
		s.Index = int32(b.firstLocal + original.Local())
	case ir.StmtSwitch:
		s.Index = f.out.AddSwitch(b.copySwitch(b.proc.Switches[original.Index]))
	case ir.StmtReserve:
		f.assign(b.firstLocal+original.Local(), f.read(f.areaOf(areaKey{reserve: original}, s.X, s.Y)))
		return
	case ir.StmtEnd:
		return
	case ir.StmtStore:
	case ir.StmtCall, ir.StmtCCall, ir.StmtPrim, ir.StmtJump, ir.StmtReturn:
		f.copyCall(b, s, &b.proc.Calls[original.Index])
		return
	default:
		panic("gopackage: a statement needs more than a frame")
	}
	f.emit(s)
}

func (b *body) copySwitch(table ir.Switch) ir.Switch {
	table.Cases, table.Shares = slices.Clone(table.Cases), nil
	for i := range table.Cases {
		table.Cases[i].Label += b.firstLabel
	}
	if table.Default != ir.NoLabel {
		table.Default += b.firstLabel
	}
	return table
}

// areaOf gives a reserve its words for the whole function, since a goto cannot enter a scope.
func (f *flattener) areaOf(key areaKey, words, alignment ir.ExprID) ir.LocalID {
	area, ok := f.areas[key]
	if ok {
		return area
	}
	area = f.newLocal(ir.I64)
	f.areas[key] = area
	f.reserves = append(f.reserves, ir.Stmt{Kind: ir.StmtReserve, Pos: f.pos, Index: int32(area), X: words, Y: alignment})
	before := f.reserved
	f.reserved += f.out.Exprs[words].Bits()
	if limit := uint64(mostReserved / ir.WordSize); before <= limit && f.reserved > limit {
		f.errors.Errorf(f.pos, "a Go function cannot reserve more than %d MiB of its goroutine's stack; pass it a slice", mostReserved>>20)
	}
	return area
}

func (f *flattener) copyCall(b *body, s ir.Stmt, call *ir.Call) {
	args := make([]ir.ExprID, len(call.Args))
	for i, arg := range call.Args {
		args[i] = f.copyExpr(b, arg)
	}
	results := make([]ir.LocalID, len(call.Results))
	for i, result := range call.Results {
		results[i] = b.firstLocal + result
	}
	switch {
	case s.Kind == ir.StmtPrim, s.Kind == ir.StmtCCall && f.library == nil:
		copied := *call
		copied.Target, copied.Args, copied.Results = f.copyExpr(b, call.Target), args, results
		f.emitCall(s, copied)
	case s.Kind == ir.StmtReturn && len(b.resumes) == 0:
		f.returnToGo(args)
	case s.Kind == ir.StmtReturn:
		for i, arg := range args {
			f.assign(f.resultOf(b.activation, i, f.out.Exprs[arg].Type), arg)
		}
		f.goTo(b.exit)
	case s.Kind == ir.StmtJump:
		callee, m := f.calleeOf(b.module, b.proc, call)
		f.enter(f.bodyOf(b.activation, callee, m), args)
	default:
		callee, m := f.calleeOf(b.module, b.proc, call)
		f.call(callee, m, args, results)
		if call.NeverReturns {
			f.trap(ir.TrapUnreachable)
		}
	}
}

// calleeOf also gives the module of the procedure.
func (f *flattener) calleeOf(m *ir.Module, p *ir.Proc, call *ir.Call) (*ir.Proc, *ir.Module) {
	symbol := p.Exprs[call.Target].Symbol()
	if callee := m.Proc(symbol); callee != nil {
		return callee, m
	}
	return suppliedProc(f.library, &m.Symbols[symbol]), f.library
}

func (f *flattener) call(callee *ir.Proc, m *ir.Module, args []ir.ExprID, results []ir.LocalID) {
	isCopied := f.isWorthCopying(callee, m) && len(f.out.Stmts) < mostStmts && len(f.pending) < mostStmts
	a := f.shared[callee]
	if a == nil || isCopied {
		a = &activation{bodies: map[*ir.Proc]*body{}, results: map[resultKey]ir.LocalID{}, caller: f.newLocal(ir.I64), exit: f.newLabel(), pos: f.pos}
		f.activations = append(f.activations, a)
	}
	if !isCopied {
		f.shared[callee] = a
	}
	f.assign(a.caller, f.constant(ir.I64, uint64(len(a.resumes))))
	resume := f.newLabel()
	a.resumes = append(a.resumes, resume)
	f.enter(f.bodyOf(a, callee, m), args)
	f.place(resume)
	for i, result := range results {
		t := f.out.Locals[result].Type
		if m == f.library {
			t = callee.Results[0]
		}
		f.assign(result, f.read(f.resultOf(a, i, t)))
	}
}

func (f *flattener) isWorthCopying(p *ir.Proc, m *ir.Module) bool {
	if p.Hints.Has(ir.Inline) {
		return true
	}
	return !p.Hints.Has(ir.NoInline|ir.Cold) && f.weigh(p, m, mostCopied) <= mostCopied
}

// weigh counts the statements of a copy of p, or gives some number above mostCopied. Each level of calls has a
// statement, so it need look no deeper than that.
func (f *flattener) weigh(p *ir.Proc, m *ir.Module, depth int) int {
	if weight, ok := f.weights[p]; ok {
		return weight
	}
	if depth == 0 {
		return mostCopied + 1
	}
	f.weights[p] = 0 // a jump back to it copies nothing
	weight := len(p.Stmts)
	for i := 0; i < len(p.Stmts) && weight <= mostCopied; i++ {
		if s := &p.Stmts[i]; s.Kind == ir.StmtCall || s.Kind == ir.StmtJump || s.Kind == ir.StmtCCall && f.library != nil {
			callee, home := f.calleeOf(m, p, &p.Calls[s.Index])
			weight += f.weigh(callee, home, depth-1)
		}
	}
	f.weights[p] = weight
	return weight
}

func (f *flattener) resultOf(a *activation, index int, t ir.Type) ir.LocalID {
	key := resultKey{index, t}
	if _, ok := a.results[key]; !ok {
		a.results[key] = f.newLocal(t)
	}
	return a.results[key]
}

func (f *flattener) emitExit(a *activation) {
	f.pos = a.pos
	f.place(a.exit)
	if len(a.resumes) == 1 {
		f.goTo(a.resumes[0])
		return
	}
	table := ir.Switch{Default: a.resumes[0]}
	for i, resume := range a.resumes[1:] {
		table.Cases = append(table.Cases, ir.Case{Value: uint64(i + 1), Label: resume})
	}
	f.emit(ir.Stmt{Kind: ir.StmtSwitch, X: f.read(a.caller), Index: f.out.AddSwitch(table)})
}

func (f *flattener) returnToGo(values []ir.ExprID) {
	x := f.export
	if len(values) != len(x.results) {
		f.errors.Errorf(f.pos, "this returns %s, but %s has %d", spelling.Count(len(values), "result"), x.name, len(x.results))
		return
	}
	for i, v := range x.results {
		t := f.out.Exprs[values[i]].Type
		if !holds(t, v.typ) {
			f.errors.Errorf(f.pos, "result %d is %s, but that of %s is %s", i+1, t, x.name, v.goType)
			return
		}
		if v.kind == boolKind {
			values[i] = f.operation(ir.Ne, ir.I64, values[i], f.constant(t, 0))
		}
		values[i] = f.resize(values[i], v.typ, false)
	}
	f.emitCall(ir.Stmt{Kind: ir.StmtReturn}, ir.Call{Args: values})
}

func (f *flattener) copyExpr(b *body, id ir.ExprID) ir.ExprID {
	if id == 0 {
		return 0
	}
	e := b.proc.Exprs[id]
	e.Type, e.Pos = e.Type.Plain(), f.pos
	switch e.Kind {
	case ir.ExprLocal:
		return f.out.AddExpr(ir.LocalExpr(e.Type, b.firstLocal+e.Local()))
	case ir.ExprCScratch:
		words := round.Up(b.proc.CScratch, ir.WordSize) / ir.WordSize
		return f.read(f.areaOf(areaKey{proc: b.proc}, f.constant(ir.I64, uint64(words)), 0))
	case ir.ExprConst, ir.ExprSymbol, ir.ExprLoad, ir.ExprOp:
	default:
		panic("gopackage: an expression needs more than a frame")
	}
	operands := e.Operands()
	for i, operand := range operands {
		operands[i] = f.copyExpr(b, operand)
	}
	if e.Kind == ir.ExprOp && e.Op.IsDivision() && f.library != nil {
		operands[len(operands)-1] = f.checkDivisor(operands[len(operands)-1])
	}
	return f.out.AddExpr(e)
}

// checkDivisor does without the processor's trap, from which Go cannot always recover.
func (f *flattener) checkDivisor(divisor ir.ExprID) ir.ExprID {
	e := f.out.Exprs[divisor]
	if e.Kind == ir.ExprConst && e.Bits() != 0 {
		return divisor
	}
	divisor = f.hold(divisor)
	zero, other := f.newLabel(), f.newLabel()
	isZero := f.operation(ir.Eq, ir.I64, divisor, f.constant(e.Type, 0))
	f.emit(ir.Stmt{Kind: ir.StmtIf, X: isZero, Index: int32(zero), Else: other, Likely: ir.Unlikely})
	f.place(zero)
	f.trap(ir.TrapDivideByZero)
	f.place(other)
	return divisor
}
