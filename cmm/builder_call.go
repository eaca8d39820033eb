package cmm

import (
	"slices"
	"strconv"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/spelling"
)

// CallSite is a call that was just built. Its methods add to the call; without Result or Results
// the call ignores what it returns.
type CallSite struct {
	f    *ProcBuilder
	stmt int
}

func (f *ProcBuilder) emitCall(kind ir.StmtKind, t Type, call *ir.Call) CallSite {
	f.emit(kind, int32(len(f.p.Calls)), 0).Type = t
	if f.b.err == nil {
		f.p.Calls = append(f.p.Calls, *call)
	}
	return CallSite{f, len(f.p.Stmts) - 1}
}

// Return leaves the procedure with any number of results.
func (f *ProcBuilder) Return(results ...Value) {
	f = f.enter()
	f.emitCall(ir.StmtReturn, Void, &ir.Call{Args: f.operands(results)})
	f.p.GoResults = noteElements(f.p.GoResults, results)
}

// Call calls the Cmm procedure at an address:
//
//	sum := f.Call(b.Symbol("add"), x, cmm.Int(1)).Result(cmm.I64)
func (f *ProcBuilder) Call(target Value, args ...Value) CallSite {
	f = f.enter()
	call := f.emitCall(ir.StmtCall, Void, &ir.Call{Target: f.operand(&target), Args: f.operands(args)})
	return call.noteSlices(noteElements(nil, args), nil)
}

// Fail ends the call from Go that is running, which returns err. Only cmmc.Load can complete a module that does so.
func (f *ProcBuilder) Fail(err error) {
	f = f.enter()
	m := f.b.m
	if !f.b.require(err != nil, "Fail needs an error") {
		return
	}
	if m.GoErrors == nil {
		m.GoErrors = map[string]error{}
	}
	name := "go_error." + strconv.Itoa(len(m.GoErrors))
	m.GoErrors[name] = err
	f.Call(f.b.Symbol(name)).NeverReturns()
}

// Jump makes a tail call, which never grows the stack.
func (f *ProcBuilder) Jump(target Value, args ...Value) {
	f = f.enter()
	f.emitCall(ir.StmtJump, Void, &ir.Call{Target: f.operand(&target), Args: f.operands(args)}).noteSlices(noteElements(nil, args), nil)
}

// RawJump goes to an address with Sp as it stands, and with the registers of live as arguments.
func (f *ProcBuilder) RawJump(target Value, live RegSet) {
	f = f.enter()
	f.b.require(live>>ir.NumRegs == 0, "the set holds what is no register")
	f.emitCall(ir.StmtRawJump, Void, &ir.Call{Target: f.operand(&target), Live: live})
}

// CCall calls the C function at an address. See [Value.Hint] and [Value.ByValue] for its arguments.
func (f *ProcBuilder) CCall(target Value, args ...Value) CallSite {
	f = f.enter()
	call := ir.Call{Target: f.operand(&target), Args: f.cOperands(args)}
	if slices.ContainsFunc(args, func(v Value) bool { return v.marked().hint != NoHint || v.marked().byValue != nil }) {
		for _, v := range args {
			marks := v.marked()
			f.b.require(ir.ValidStruct(marks.byValue), "the struct is empty, ill-formed or too large")
			call.Hints, call.Structs = append(call.Hints, marks.hint), append(call.Structs, marks.byValue)
		}
	}
	return f.emitCall(ir.StmtCCall, Void, &call)
}

// Prim runs a primitive or built-in macro, named as in text, and returns all its results:
//
//	old := f.Prim("fetch_add64", counter, cmm.Int(1))[0]
//	f.Prim("LOAD_THREAD_STATE")
func (f *ProcBuilder) Prim(name string, args ...Value) []Value {
	f = f.enter()
	prim, ok := ir.LookupPrim(name)
	if !ok {
		f.b.failf("unknown primitive '%s'%s", name, spelling.DidYouMean(name, slices.Values(ir.PrimNames())))
		const mostResults = 3
		return make([]Value, mostResults) // so that the caller can index it, and reach Finish
	}
	call := ir.Call{Prim: prim.Prim, Order: prim.Order, Args: f.operands(args)}
	types := prim.Signature().Results
	return f.emitCall(ir.StmtPrim, prim.Type, &call).addResults(make([]Value, len(types)), types...)
}

// edit returns the call to add to, or a spare one after a misuse.
func (s CallSite) edit(misuse string, allowed func(*ir.Stmt, *ir.Call) bool) *ir.Call {
	if b, p := s.f.b, s.f.p; b.err == nil {
		stmt := &p.Stmts[s.stmt]
		if call := &p.Calls[stmt.Index]; b.require(allowed(stmt, call), misuse) {
			return call
		}
	}
	return new(ir.Call)
}

// Result returns the one result of the call.
func (s CallSite) Result(t Type) Value {
	s.f = s.f.enter()
	return s.addResults(make([]Value, 1), t)[0]
}

// Results returns all the results of the call.
func (s CallSite) Results(types ...Type) []Value {
	s.f = s.f.enter()
	return s.addResults(make([]Value, len(types)), types...)
}

// addResults fills values, and returns them.
func (s CallSite) addResults(values []Value, types ...Type) []Value {
	call := s.edit("the call has its results already", func(_ *ir.Stmt, c *ir.Call) bool {
		return c.Results == nil && !c.StructResult
	})
	call.Results = s.f.b.localLists.Make(len(types))
	for i, t := range types {
		values[i] = s.f.resultOf(s.stmt, t)
		call.Results[i] = values[i].local()
	}
	return values
}

// StructResult stores the struct that a C function returns at an address, which must have been
// computed before the call.
func (s CallSite) StructResult(t *CStruct, address Value) {
	f := s.f.enter()
	s.f = f
	f.b.require(t != nil && ir.ValidStruct(t), "the struct is empty, ill-formed or too large")
	call := s.edit("StructResult must directly follow a CCall that has no other result", func(stmt *ir.Stmt, c *ir.Call) bool {
		computedSince := address.form.kind == ir.ExprOp && int(address.result().stmt) > s.stmt
		return stmt.Kind == ir.StmtCCall && s.stmt == len(f.p.Stmts)-1 && !computedSince && c.Results == nil && !c.StructResult
	})
	if call.Structs == nil {
		call.Hints, call.Structs = make([]Hint, len(call.Args)), make([]*CStruct, len(call.Args))
	}
	call.Args = slices.Insert(call.Args, 0, f.operand(&address))
	call.Hints, call.Structs = slices.Insert(call.Hints, 0, NoHint), slices.Insert(call.Structs, 0, t)
	call.StructResult = true
}

// Errno returns C's errno as the function left it, an I32. It is 0 unless the function set it. Ask for it after any
// other result.
func (s CallSite) Errno() Value {
	s.f = s.f.enter()
	call := s.edit("Errno needs a CCall, and is given once", func(stmt *ir.Stmt, c *ir.Call) bool {
		return stmt.Kind == ir.StmtCCall && !c.Errno
	})
	errno := s.f.resultOf(s.stmt, I32)
	call.Results, call.Errno = append(slices.Clip(call.Results), errno.local()), true
	return errno
}

// Safety lets other threads and the collector run during a C call.
func (s CallSite) Safety(safety Safety) CallSite {
	s.f = s.f.enter()
	s.edit("Safety needs a CCall and a known kind", func(stmt *ir.Stmt, _ *ir.Call) bool {
		return stmt.Kind == ir.StmtCCall && safety <= Interruptible
	}).Safety = safety
	return s
}

// With keeps a constant or a symbol in front of the frame table of a Cmm call, for a stack walker.
func (s CallSite) With(word Value) CallSite {
	s.f = s.f.enter()
	s.edit("With needs a Cmm call", func(stmt *ir.Stmt, _ *ir.Call) bool { return stmt.Kind == ir.StmtCall }).Word = s.f.operand(&word)
	return s
}

// NeverReturns promises that control does not come back from the call, and traps if it does.
func (s CallSite) NeverReturns() {
	s.f = s.f.enter()
	s.edit("", func(*ir.Stmt, *ir.Call) bool { return true }).NeverReturns = true
}
