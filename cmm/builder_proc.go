package cmm

import (
	"slices"
	"strings"

	"github.com/cmmc/cmmc/internal/grow"
)

// ProcBuilder adds statements to a procedure, in order. Every path must end in a return or a jump.
type ProcBuilder struct {
	b     *Builder
	p     *Proc
	name  string
	loops []loop
}

// ProcOptions describes a procedure that is not a plain, high-level one.
type ProcOptions struct {
	// Style is HighLevel, LowLevel or CEntry.
	Style Style
	// Checks are inserted besides those that the runtime's header asks for, and Unchecked leaves
	// those out.
	Checks    Checks
	Unchecked bool
	// Info puts a table in front of the code. The procedure's name must then end in "_info". A
	// high-level InfoRet procedure finds its frame in [ProcBuilder.Fields].
	Info *InfoTable
	// Export makes the procedure a C function, whose parameters [ProcBuilder.Param] must match.
	Export *Export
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
	exprs, stmts, locals := 16, 8, 8
	if n := len(b.m.Procs); n > 0 {
		last := b.m.Procs[n-1]
		exprs, stmts, locals = exprs+len(last.Exprs), stmts+len(last.Stmts), locals+len(last.Locals)
	}
	p := &Proc{
		Symbol: b.symbol(name), Pos: b.pos, End: b.pos, Style: o.Style, Checks: o.Checks, Layout: b.m.Layout,
		Exprs: make([]Expr, 1, exprs), Stmts: make([]Stmt, 0, stmts), Locals: make([]Local, 0, locals),
	}
	f := &ProcBuilder{b: b, p: p, name: name}
	if !o.Unchecked && o.Style != CEntry {
		p.Checks |= b.m.Checks
	}
	if o.Export != nil {
		p.Export = &Export{slices.Clone(o.Export.Params), o.Export.Result}
	}
	if o.Info != nil {
		b.require(strings.HasSuffix(name, infoSuffix), `the name of a procedure with an info table must end in "_info"`)
		info := *o.Info
		info.Frame, p.Info = slices.Clone(info.Frame), &info
		if info.Kind == InfoRet && o.Style == HighLevel {
			for _, t := range slices.Concat([]Type{I64}, info.Frame) {
				field := f.local(t, "")
				p.Fields = append(p.Fields, field.leaf.Local())
			}
		}
	}
	if b.define(p.Symbol, ProcSymbol, len(b.m.Procs)) {
		b.m.Procs = append(b.m.Procs, p)
	}
	return f
}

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
		f.p.Params = append(f.p.Params, v.leaf.Local())
	}
	return v
}

// Fields are the variables that hold the frame of a high-level InfoRet procedure: its info pointer,
// and then one for each type in Info.Frame.
func (f *ProcBuilder) Fields() []Value {
	f = f.enter()
	fields := make([]Value, len(f.p.Fields))
	for i, id := range f.p.Fields {
		fields[i] = Value{module: f.b, proc: f, variable: true}
		if within(id, f.p.Locals) {
			fields[i].leaf = LocalExpr(f.p.Locals[id].Type, id)
		}
	}
	return fields
}

// Var declares a variable for the whole procedure. Only a GCPtr is a root for a collector.
func (f *ProcBuilder) Var(t Type, name string) Value {
	f = f.enter()
	return f.variable(t, name)
}

func (f *ProcBuilder) variable(t Type, name string) Value {
	v := f.local(t, name)
	v.variable = true
	return v
}

func (f *ProcBuilder) local(t Type, name string) (v Value) {
	v.module, v.proc = f.b, f
	v.leaf.Kind, v.leaf.Type, v.leaf.Args[0] = ExprLocal, t, ExprID(len(f.p.Locals))
	if f.b.requireType(t) {
		l := grow.Extend(&f.p.Locals)
		l.Name, l.Type, l.Pos = name, t, f.b.pos
	}
	return v
}

// Declare says that a variable, parameter or computed word points to code with a signature, and
// returns it. Calls and jumps through it are then checked, as is each procedure assigned to it.
func (f *ProcBuilder) Declare(pointer Value, signature SignatureID) Value {
	f = f.enter()
	b := f.b
	if b.usable(&pointer, f) && b.requireSignature(signature) &&
		b.require(pointer.leaf.Kind == ExprLocal && pointer.Type() == I64, "Declare needs an I64 variable or result") {
		f.p.Locals[pointer.leaf.Local()].Signature = signature
	}
	return pointer
}

// node adds an expression and types it. It returns 0 once anything has gone wrong.
func (f *ProcBuilder) node(kind ExprKind, op Op, t Type, x, y, z ExprID) ExprID {
	b := f.b
	if b.err != nil {
		return 0
	}
	id, e := ExprID(len(f.p.Exprs)), grow.Extend(&f.p.Exprs)
	e.Kind, e.Op, e.Type, e.Pos, e.Args[0], e.Args[1], e.Args[2] = kind, op, t, b.pos, x, y, z
	b.checker.p = f.p
	if b.checker.typeExpr(id); !b.checked() {
		return 0
	}
	return id
}

func (f *ProcBuilder) operand(v Value) ExprID {
	if !f.b.usable(&v, f) {
		return 0
	}
	id, e := ExprID(len(f.p.Exprs)), grow.Extend(&f.p.Exprs)
	*e = v.leaf
	e.Pos, f.b.checker.p = f.b.pos, f.p
	if e.Kind == ExprConst {
		if f.b.checker.typeExpr(id); !f.b.checked() {
			return 0
		}
	}
	return id
}

func (f *ProcBuilder) operands(values []Value) []ExprID {
	ids := make([]ExprID, len(values))
	for i, v := range values {
		ids[i] = f.operand(v)
	}
	return ids
}

func (f *ProcBuilder) emit(s Stmt) {
	if s.Pos = f.b.pos; f.b.err == nil {
		f.p.Stmts = append(f.p.Stmts, s)
	}
}

// compute evaluates an expression here, and returns a value that keeps the result.
func (f *ProcBuilder) compute(id ExprID) Value {
	if id == 0 {
		return Value{}
	}
	if e := &f.p.Exprs[id]; e.Kind == ExprConst {
		return Value{leaf: *e}
	}
	t, s := f.b.checker.settle(id, Void), grow.Extend(&f.p.Stmts)
	s.Kind, s.Pos, s.Index, s.X = StmtAssign, f.b.pos, int32(len(f.p.Locals)), id
	return f.local(t, "")
}

// Set assigns a variable or a register.
func (f *ProcBuilder) Set(variable, value Value) {
	f = f.enter()
	b := f.b
	if !b.usable(&variable, f) || !b.require(variable.variable, "Set needs a variable, a parameter or a register") {
		return
	}
	s := Stmt{Kind: StmtAssign, Type: variable.Type(), Index: int32(variable.leaf.Args[0]), X: f.operand(value)}
	if variable.leaf.Kind == ExprReg {
		s.Kind = StmtSetReg
		if value.Type() == GCPtr && R1 <= s.Reg() && s.Reg() < F1 {
			s.Type = GCPtr
		}
	}
	f.emit(s)
}

// Copy returns the value that a variable or register has now, which later assignments leave alone.
func (f *ProcBuilder) Copy(v Value) Value {
	f = f.enter()
	return f.compute(f.operand(v))
}

// Op applies an operation that is not a conversion. A condition gives an I64 that is 0 or 1.
func (f *ProcBuilder) Op(op Op, operands ...Value) Value {
	f = f.enter()
	return f.op(op, Void, operands)
}

// Convert applies Lobits, Zx, Sx, F2F, F2I or I2F, with a result of type to.
func (f *ProcBuilder) Convert(op Op, to Type, x Value) Value {
	f = f.enter()
	f.b.requireType(to)
	return f.op(op, to, []Value{x})
}

func (f *ProcBuilder) op(op Op, result Type, operands []Value) Value {
	b := f.b
	if !b.require(NoOp < op && op < NumOps, "unknown operation") {
		return Value{}
	}
	var args [3]ExprID
	switch {
	case len(operands) != op.Arity():
		b.failf("%%%s takes %s, but is given %d", op, count(op.Arity(), "operand"), len(operands))
	case result == Void && op.resultTypes() != nil:
		b.failf("%%%s is a conversion; use Convert", op)
	case result != Void && !slices.Contains(op.resultTypes(), result):
		b.failf("%%%s does not convert to %s", op, result)
	default:
		for i := range operands {
			args[i] = f.operand(operands[i])
		}
	}
	return f.compute(f.node(ExprOp, op, result, args[0], args[1], args[2]))
}

func (f *ProcBuilder) offsetAddress(base Value, offset int64) ExprID {
	address := f.operand(base)
	if offset == 0 || base.Type().Plain() != I64 {
		return address
	}
	return f.node(ExprOp, Add, Void, address, f.operand(Int(offset)), 0)
}

// Load reads a value of type t at base plus offset bytes.
func (f *ProcBuilder) Load(t Type, base Value, offset int64) Value {
	f = f.enter()
	f.b.requireType(t)
	return f.compute(f.node(ExprLoad, NoOp, t, f.offsetAddress(base, offset), 0, 0))
}

// Store writes a value as type t at base plus offset bytes. An integer of another width is cut or
// zero-extended.
func (f *ProcBuilder) Store(t Type, base Value, offset int64, value Value) {
	f = f.enter()
	f.b.requireType(t)
	f.emit(Stmt{Kind: StmtStore, Type: t, X: f.offsetAddress(base, offset), Y: f.operand(value)})
}
