package ir

import "slices"

// ExprID indexes [Proc.Exprs].
type ExprID int32

// ExprKind says what an [Expr] is.
type ExprKind uint8

// The kinds of expression.
const (
	ExprConst  ExprKind = iota + 1 // Bits, zero above the width of Type
	ExprLocal                      // Local
	ExprReg                        // Reg
	ExprSymbol                     // the address of Symbol
	ExprLoad                       // Type[Args[0]]
	ExprOp                         // Op applied to Args

	// Lowering alone makes the rest.
	ExprFrameLow // the lowest address of the Sp stack that this procedure's frames reach
	ExprCScratch // the address of the procedure's CScratch bytes, a multiple of 16
)

// Literal says how a constant was written, until the checker has given it its type.
type Literal uint8

// The forms of constant.
const (
	Typed          Literal = iota // Bits has its final value
	UntypedInt                    // Bits is the number as written; Type is I64 so far
	UntypedFloat                  // Bits is a float64; Type is F64 so far
	UntypedSigned                 // as UntypedInt, but computed, so that its top bit is a sign
	untypedNegated                // as UntypedSigned, but written with a minus sign, which must survive
)

func (l Literal) hasSign() bool { return l == UntypedSigned || l == untypedNegated }

// Expr is a node of an expression tree. Evaluating one changes nothing.
type Expr struct {
	Kind    ExprKind
	Op      Op
	Type    Type // before checking, Void for an ExprOp that is no conversion
	Literal Literal
	Pos     Pos
	Args    [3]ExprID // the operands, zero past the last; a leaf keeps its payload here
}

// ConstExpr is the constant of type t with the given bits.
func ConstExpr(t Type, bits uint64) Expr {
	return Expr{Kind: ExprConst, Type: t, Args: [3]ExprID{ExprID(bits), ExprID(bits >> 32)}}
}

// LocalExpr reads a local of type t.
func LocalExpr(t Type, id LocalID) Expr {
	return Expr{Kind: ExprLocal, Type: t, Args: [3]ExprID{ExprID(id)}}
}

// RegExpr reads a global register as type t.
func RegExpr(t Type, r Reg) Expr { return Expr{Kind: ExprReg, Type: t, Args: [3]ExprID{ExprID(r)}} }

// SymbolExpr is the address of a symbol.
func SymbolExpr(id SymbolID) Expr {
	return Expr{Kind: ExprSymbol, Type: I64, Args: [3]ExprID{ExprID(id)}}
}

// Bits is the value of an ExprConst.
func (e *Expr) Bits() uint64 { return uint64(uint32(e.Args[0])) | uint64(e.Args[1])<<32 }

// Local is the variable that an ExprLocal reads.
func (e *Expr) Local() LocalID { return LocalID(e.Args[0]) }

// Reg is the register that an ExprReg reads.
func (e *Expr) Reg() Reg { return Reg(e.Args[0]) }

// Symbol is the symbol of an ExprSymbol.
func (e *Expr) Symbol() SymbolID { return SymbolID(e.Args[0]) }

// Operands returns the expressions that e is made of.
func (e *Expr) Operands() []ExprID {
	switch {
	case e.Kind != ExprLoad && e.Kind != ExprOp:
		return nil
	case e.Args[1] == 0:
		return e.Args[:1]
	case e.Args[2] == 0:
		return e.Args[:2]
	}
	return e.Args[:]
}

// AddExpr appends e to the procedure's expressions.
func (p *Proc) AddExpr(e Expr) ExprID {
	if len(p.Exprs) == 0 {
		p.Exprs = append(p.Exprs, Expr{})
	}
	p.Exprs = append(p.Exprs, e)
	return ExprID(len(p.Exprs) - 1)
}

// ReadsPointer reports whether an expression reads a GCPtr local.
func (p *Proc) ReadsPointer(id ExprID) bool {
	e := &p.Exprs[id]
	return e.Kind == ExprLocal && e.Type == GCPtr || slices.ContainsFunc(e.Operands(), p.ReadsPointer)
}

// ConstantValue returns the bits of a checked expression, if it is a scalar that is made of constants alone and cannot trap.
func (p *Proc) ConstantValue(id ExprID) (bits uint64, ok bool) {
	e := &p.Exprs[id]
	if e.Kind != ExprOp || e.Op == Select || e.Op.LaneOp() != 0 {
		return e.Bits(), e.Kind == ExprConst
	}
	var operands [3]uint64
	for i, operand := range e.Operands() {
		operands[i], ok = p.ConstantValue(operand)
		if !ok {
			return 0, false
		}
	}
	return e.Op.Eval(e.Type, p.Exprs[e.Args[0]].Type, operands[0], operands[1], operands[2])
}
