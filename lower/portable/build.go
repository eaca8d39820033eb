package portable

import (
	"github.com/cmmc/cmmc/internal/ir"
)

// builder appends statements to a function.
type builder struct {
	out    *Func
	labels Label
	file   string
	line   int
}

func (b *builder) emit(s Stmt) {
	s.File, s.Line = b.file, b.line
	b.out.Body = append(b.out.Body, s)
}

func (b *builder) newVar(t ir.Type) *Var {
	v := &Var{Number: len(b.out.Params) + len(b.out.Vars), Type: t}
	b.out.Vars = append(b.out.Vars, v)
	return v
}

func (b *builder) newLabel() Label {
	b.labels++
	return b.labels - 1
}

func (b *builder) place(l Label) { b.emit(Stmt{Kind: Place, Labels: []Label{l}}) }
func (b *builder) goTo(l Label)  { b.emit(Stmt{Kind: Goto, Labels: []Label{l}}) }

func (b *builder) assign(v *Var, x *Expr) {
	b.emit(Stmt{Kind: Assign, Var: v, Args: []*Expr{as(v.Type, x)}})
}

// hold evaluates x now.
func (b *builder) hold(x *Expr) *Expr {
	v := b.newVar(x.Type)
	b.assign(v, x)
	return read(v)
}

// holdVolatile evaluates x now, and keeps the compiler from knowing its value.
func (b *builder) holdVolatile(x *Expr) *Expr {
	held := b.hold(x)
	held.Var.Volatile = true
	return held
}

func (b *builder) store(address, x *Expr) { b.emit(Stmt{Kind: Store, Args: []*Expr{address, x}}) }

// storeWord fills a word with an integer, or the start of one with a float.
func (b *builder) storeWord(address, x *Expr) { b.store(address, as(wordType(x.Type), x)) }

func (b *builder) ret(values ...*Expr) { b.emit(Stmt{Kind: Return, Args: values}) }

// call returns the result, or nil if its type is Void.
func (b *builder) call(result ir.Type, callee Callee, target *Expr, args ...*Expr) *Expr {
	s := Stmt{Kind: Call, Callee: callee, Args: append([]*Expr{target}, args...)}
	if result == ir.Void {
		b.emit(s)
		return nil
	}
	s.Var = b.newVar(result)
	b.emit(s)
	return read(s.Var)
}

// leaveIf runs the statements that body emits, which must go elsewhere, if a condition holds.
func (b *builder) leaveIf(condition *Expr, likely ir.Likelihood, body func()) {
	then, rest := b.newLabel(), b.newLabel()
	b.emit(Stmt{Kind: If, Likely: likely, Args: []*Expr{condition}, Labels: []Label{then, rest}})
	b.place(then)
	body()
	b.place(rest)
}

func newFunc(name string, result ir.Type, params ...ir.Type) *Func {
	f := &Func{Name: name, Result: result}
	for i, t := range params {
		f.Params = append(f.Params, &Var{Number: i, Type: t})
	}
	return f
}

// wordType is the type in which a value travels as an argument or a result of Cmm.
func wordType(t ir.Type) ir.Type {
	if t.IsFloat() {
		return t
	}
	return ir.I64
}

func constant(t ir.Type, bits uint64) *Expr { return &Expr{Op: Const, Type: t, Bits: bits & t.Mask()} }
func word(n int64) *Expr                    { return constant(ir.I64, uint64(n)) }
func read(v *Var) *Expr                     { return &Expr{Op: Variable, Type: v.Type, Var: v} }
func load(t ir.Type, address *Expr) *Expr   { return operate(Load, t, address) }
func addressOf(s *Symbol) *Expr             { return &Expr{Op: Address, Type: ir.I64, Symbol: s} }
func function(f *Func) *Expr                { return addressOf(&Symbol{Func: f}) }
func compare(op ir.Op, x, y *Expr) *Expr    { return operate(op, ir.I64, x, y) }
func choose(c, x, y *Expr) *Expr            { return operate(ir.Select, x.Type, c, x, y) }

func operate(op ir.Op, t ir.Type, args ...*Expr) *Expr { return &Expr{Op: op, Type: t, Args: args} }

func plus(x *Expr, offset int64) *Expr {
	switch {
	case offset == 0:
		return x
	case x.Op == Address || x.Op == Const:
		sum := *x
		sum.Bits += uint64(offset)
		return &sum
	case offset < 0:
		return operate(ir.Sub, ir.I64, x, word(-offset))
	}
	return operate(ir.Add, ir.I64, x, word(offset))
}

// as reads x as a register is read: its bits are cut, or extended with zeros.
func as(t ir.Type, x *Expr) *Expr {
	switch {
	case x.Type == t:
		return x
	case x.Op == Const:
		return constant(t, x.Bits)
	case x.Type.IsFloat():
		return as(t, operate(ir.Bitcast, ir.IntegerOfSize(x.Type.Size()), x))
	case t.IsFloat():
		return operate(ir.Bitcast, t, as(ir.IntegerOfSize(t.Size()), x))
	case t.NarrowerThan(x.Type):
		return operate(ir.Lobits, t, x)
	}
	return operate(ir.Zx, t, x)
}
