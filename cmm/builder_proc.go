package cmm

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// ProcBuilder adds statements to a procedure, in order. Every path must end in a return or a jump.
type ProcBuilder struct {
	b     *Builder
	p     *ir.Proc
	name  string
	loops []loop
	owner owner
	fresh freshResults
	late  []lateAssignment
	scope ir.ScopeID

	addressed map[ir.LabelID]ir.SymbolID

	// What Finish needs to check the results and the objects.
	blockStart int32        // the statement that places the latest label, or -1
	reserves   []ir.LocalID // the addresses of those that are open
	uses       []distantUse
	built      []ir.Stmt // without the late assignments
	objects    []builtObject
}

// ProcOptions describes a procedure that is not a plain, high-level one.
type ProcOptions struct {
	// Style is HighLevel, LowLevel or CEntry.
	Style Style
	// Checks are inserted besides those that the runtime's header asks for, and Unchecked leaves
	// those out.
	Checks    Checks
	Unchecked bool
	// Hints holds any of Inline, NoInline, Cold, Replaceable and Multiversion.
	Hints Hints
	// Display is what traces, profiles and debuggers call the procedure, in place of its name. It may be in any script.
	Display string
	// Info puts a table in front of the code. The procedure's name must then end in "_info". A
	// high-level InfoRet procedure finds its frame in [ProcBuilder.Fields].
	Info *InfoTable
	// Export makes the procedure a C function, whose parameters [ProcBuilder.Param] must match.
	Export *Export
	// Go declares the function that a Go package makes of the procedure, such as "func Sum(xs []int64) int64".
	// Lines of comment may come first.
	Go string
}

// Proc starts a high-level procedure.
func (b *Builder) Proc(name string) *ProcBuilder {
	b = b.enter()
	return b.proc(name, ProcOptions{})
}

// ProcWith starts a procedure of any kind.
func (b *Builder) ProcWith(name string, options ProcOptions) *ProcBuilder {
	b = b.enter()
	return b.proc(name, options)
}

func (b *Builder) proc(name string, o ProcOptions) *ProcBuilder {
	// The procedure before is the best guess at this one's size.
	last := new(ir.Proc)
	if n := len(b.m.Procs); n > 0 {
		last = b.m.Procs[n-1]
	}
	p := &ir.Proc{
		Symbol: b.symbol(name), Pos: b.pos, End: b.pos, Style: o.Style, Checks: o.Checks, Hints: o.Hints, Layout: b.m.Layout, Go: o.Go,
		Exprs: append(roomLike(last.Exprs), ir.Expr{}), Stmts: roomLike(last.Stmts), Locals: roomLike(last.Locals),
		Labels: roomLike(last.Labels), Calls: roomLike(last.Calls), Display: o.Display,
	}
	b.require(o.Display == "" || ir.IsDisplayName(o.Display), ir.BadDisplayName)
	f := &ProcBuilder{b: b, p: p, name: name, blockStart: -1}
	f.owner = owner{b, f}
	if !o.Unchecked && o.Style != CEntry {
		p.Checks |= b.m.Checks
	}
	if o.Export != nil {
		p.Export = &Export{Params: slices.Clone(o.Export.Params), Result: o.Export.Result}
	}
	if o.Info != nil {
		b.require(strings.HasSuffix(name, ir.InfoSuffix), `the name of a procedure with an info table must end in "_info"`)
		info := *o.Info
		info.Frame, p.Info = slices.Clone(info.Frame), &info
		if info.Kind == InfoRet && o.Style == HighLevel {
			for _, t := range slices.Concat([]Type{I64}, info.Frame) {
				p.Fields = append(p.Fields, f.local(t, "").local())
			}
		}
	}
	if b.define(p.Symbol, ir.ProcSymbol, len(b.m.Procs)) {
		b.m.Procs, b.procs = append(b.m.Procs, p), append(b.procs, f)
	}
	return f
}

func roomLike[T any](s []T) []T { return make([]T, 0, max(len(s), 2)) }

// Address is the address of the procedure, to call, jump to or store.
func (f *ProcBuilder) Address() Value {
	f = f.enter()
	return f.b.address(f.p.Symbol)
}

// Param adds a parameter, which is a variable. The name is for people, and may be anything.
func (f *ProcBuilder) Param(t Type, name string) Value {
	f = f.enter()
	v := f.variable(t, name)
	if f.b.require(f.p.Style != LowLevel, "a low-level procedure has no parameters") {
		f.p.Params = append(f.p.Params, v.local())
	}
	return v
}

// Fields are the variables that hold the frame of a high-level InfoRet procedure: its info pointer,
// and then one for each type in Info.Frame.
func (f *ProcBuilder) Fields() []Value {
	f = f.enter()
	fields := make([]Value, len(f.p.Fields))
	for i, id := range f.p.Fields {
		fields[i] = f.localValue(id)
		fields[i].form.variable = true
	}
	return fields
}

// Var declares a variable for the whole procedure. Only a GCPtr is a root for a collector.
func (f *ProcBuilder) Var(t Type, name string) Value {
	f = f.enter()
	v := f.variable(t, name)
	if f.scope != 0 && name != "" {
		f.p.Locals[v.local()].Described = &ir.View{Name: name, Scope: f.scope, Pos: f.b.pos}
	}
	return v
}

// VarOf declares a variable that has the type of a value, and sets it to that here.
func (f *ProcBuilder) VarOf(initial Value, name string) Value {
	f = f.enter()
	f.b.usable(&initial, f)
	v := f.Var(initial.Type(), name)
	f.Set(v, initial)
	return v
}

func (f *ProcBuilder) variable(t Type, name string) Value {
	v := f.local(t, name)
	v.form.variable = true
	return v
}

func (f *ProcBuilder) local(t Type, name string) Value {
	f.b.requireType(t)
	l := grow.Extend(&f.p.Locals)
	l.Name, l.Type, l.Pos = name, t, f.b.pos
	return f.localValue(ir.LocalID(len(f.p.Locals) - 1))
}

// resultOf makes a local for the result of the statement with the given index.
func (f *ProcBuilder) resultOf(stmt int, t Type) Value {
	return f.local(t, "").builtAt(int32(stmt + 1))
}

// assignNew makes a result of an expression.
func (f *ProcBuilder) assignNew(t Type, id ir.ExprID) Value {
	f.emit(ir.StmtAssign, int32(len(f.p.Locals)), id)
	return f.resultOf(len(f.p.Stmts)-1, t)
}

func (f *ProcBuilder) localValue(id ir.LocalID) Value {
	return Value{owner: &f.owner, payload: uint64(id), form: form{kind: ir.ExprLocal, typ: f.p.Locals[id].Type}}
}

// Declare says that a variable, parameter or computed word points to code with a signature, and
// returns it. Calls and jumps through it are then checked, as is each procedure assigned to it.
func (f *ProcBuilder) Declare(pointer Value, signature SignatureID) Value {
	f = f.enter()
	b := f.b
	if !b.usable(&pointer, f) || !b.requireSignature(signature) {
		return pointer
	}
	holder := pointer
	if pointer.form.kind == ir.ExprOp {
		f.takeFresh(pointer.result())
		holder = f.kept(pointer.result())
	}
	if b.require(holder.form.kind == ir.ExprLocal && holder.Type() == I64, "Declare needs an I64 variable or result") {
		f.p.Locals[holder.local()].Signature = signature
	}
	return pointer
}

// emit adds a statement for the caller to complete. After a misuse it is a spare one.
func (f *ProcBuilder) emit(kind ir.StmtKind, index int32, x ir.ExprID) *ir.Stmt {
	if f.b.err != nil {
		return new(ir.Stmt)
	}
	s := grow.Extend(&f.p.Stmts)
	s.Kind, s.Pos, s.Index, s.X, s.Scope = kind, f.b.pos, index, x, f.scope
	if kind == ir.StmtLabel {
		f.blockStart = int32(len(f.p.Stmts) - 1)
	}
	return s
}

// Set assigns a variable or a register.
func (f *ProcBuilder) Set(variable, value Value) {
	f = f.enter()
	b := f.b
	if !b.usable(&variable, f) || !b.require(variable.form.variable, "Set needs a variable, a parameter or a register") {
		return
	}
	s := f.emit(ir.StmtAssign, int32(variable.payload), f.operand(&value))
	s.Type = variable.Type()
	if variable.form.kind == ir.ExprReg {
		s.Kind = ir.StmtSetReg
		if value.Type() == GCPtr && s.Reg().MayHoldPointer() {
			s.Type = GCPtr
		}
	}
}

// Update sets a variable to the result of an operation on it and an operand, as += does with Add.
func (f *ProcBuilder) Update(variable Value, op Op, operand Value) {
	f = f.enter()
	f.Set(variable, f.Op(op, variable, operand))
}

// Store writes a value as type t at base plus offset bytes. An integer of another width is cut or
// zero-extended.
func (f *ProcBuilder) Store(t Type, base Value, offset int64, value Value) {
	f = f.enter()
	f.b.requireType(t)
	address, stored := f.offsetAddress(base, offset), f.operand(&value)
	s := f.emit(ir.StmtStore, 0, address)
	s.Type, s.Y = t, stored
}
