package ir

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// This file refuses IR that neither the parser nor the builder would make: an index out of range,
// an unknown kind, or a form that only lowering may use.

func (c *checker) require(holds bool, pos Pos, what string) bool {
	if !holds && !c.malformed {
		c.malformed = true
		c.errorf(pos, "ill-formed IR: bad %s", what)
	}
	return holds
}

func within[I ~int32, T any](i I, list []T) bool { return uint(i) < uint(len(list)) }

func AllValid(types []Type) bool {
	return !slices.ContainsFunc(types, func(t Type) bool { return !t.CanBeHeld() })
}

func (c *checker) isSymbol(id SymbolID) bool { return id != 0 && within(id, c.m.Symbols) }

func (c *checker) isSignature(id SignatureID) bool { return id == 0 || within(id-1, c.m.Signatures) }

func (c *checker) isExpr(id ExprID) bool { return id != 0 && within(id, c.p.Exprs) }

func (c *checker) validateModule() {
	m := c.m
	if !c.require(!slices.Contains(m.Procs, nil) && !slices.Contains(m.Data, nil), 0, "procedure or data block") {
		return
	}
	for _, s := range m.Signatures {
		c.require(AllValid(s.Params) && AllValid(s.Results), s.Pos, "signature")
	}
	defined := make([]bool, len(m.Symbols))
	define := func(id SymbolID, kind SymbolKind, index int, pos Pos) {
		fresh := c.isSymbol(id) && !defined[id] && m.Symbols[id].Kind == kind && int(m.Symbols[id].Index) == index
		if c.require(fresh, pos, "definition") {
			defined[id] = true
		}
	}
	for i, p := range m.Procs {
		define(p.Symbol, ProcSymbol, i, p.Pos)
		for _, a := range p.Addressed {
			define(a.Symbol, LabelSymbol, 0, p.Pos)
			c.require(within(a.Label, p.Labels), p.Pos, "address of a label")
		}
		c.validateHeader(p)
	}
	for i, d := range m.Data {
		c.require(d.Section < NumSections, d.Pos, "section")
		for _, item := range d.Items {
			c.require(item.Kind <= ItemAlign && c.isSignature(item.Signature) && (item.Kind != ItemNumber || item.Type.Valid()) &&
				(item.Kind != ItemAddress || c.isSymbol(item.Symbol)), item.Pos, "data item")
			if item.Kind == ItemLabel {
				define(item.Symbol, DataSymbol, i, item.Pos)
				c.require(c.malformed || m.Symbols[item.Symbol].ThreadLocal == (d.Section == ThreadLocal), item.Pos, "label")
			}
		}
	}
	for id := 1; id < len(m.Symbols); id++ {
		s := &m.Symbols[id]
		c.require(defined[id] || s.Kind == External && s.Name != "", s.Pos, "symbol")
	}
}

// validateHeader covers all that the checking of other procedures reads.
func (c *checker) validateHeader(p *Proc) {
	for i := range p.Locals {
		l := &p.Locals[i]
		c.require(l.Type.CanBeHeld() && c.isSignature(l.Signature), l.Pos, "local")
	}
	c.assigned = grow.Cleared(c.assigned, len(p.Locals))
	for _, list := range [][]LocalID{p.Params, p.Fields} {
		for _, id := range list {
			if c.require(within(id, p.Locals) && !c.assigned[id], p.Pos, "parameter") {
				c.assigned[id] = true
			}
		}
	}
	c.require(p.Style <= CEntry && (p.Style != LowLevel || len(p.Params) == 0), p.Pos, "style")
	c.require(p.validScopes(), p.Pos, "scope")
	c.require(p.Checks <= StackCheck|Preemption, p.Pos, "set of checks")
	c.require(p.Hints&^allHints == 0, p.Pos, "set of hints")
	c.require(p.Info == nil || p.Info.Kind <= InfoRet && AllValid(p.Info.Frame), p.Pos, "info table")
	c.require(len(p.Inlined) == 0 && len(p.ParamPlaces) == 0 && p.CScratch == 0 && p.Version == 0 && p.Personality == 0, p.Pos, "procedure")
	c.require(len(p.Fields) == 0 || p.Style == HighLevel && p.Info != nil && p.Info.Kind == InfoRet, p.Pos, "frame")
	c.require(p.Info == nil || !p.IsCFunction(), p.Pos, "info table on a C function")
	if p.Export != nil && !c.malformed {
		c.require(p.Style == HighLevel && p.matchesExport(), p.Pos, "export, which must match the parameters")
	}
}

func (p *Proc) matchesExport() bool {
	x := p.Export
	passed := x.passed()
	return (x.Result.Type == Void || x.Result.Type.CanBeHeld()) && x.Result.Hint <= HintSigned && (x.Result.Struct == nil || x.Result.Type == Void) &&
		slices.EqualFunc(passed, p.Params, func(t CType, id LocalID) bool {
			if t.Struct != nil {
				return t.Type == Void && ValidStruct(t.Struct) && p.Locals[id].Type == I64
			}
			return t.Hint <= HintSigned && t.Type.Plain() == p.Locals[id].Type.Plain()
		})
}

func ValidStruct(s *CStruct) bool {
	if s == nil {
		return true
	}
	budget := 16 * MaxStructSize // ends the walk of a struct that contains itself
	if !validMembers(s, &budget) {
		return false
	}
	size, _ := s.Extent()
	return size <= MaxStructSize
}

func validMembers(s *CStruct, budget *int) bool {
	for _, m := range s.Members {
		*budget--
		if m.Bits != 0 && !m.CanBeBitField() {
			return false
		}
		if *budget < 0 || m.Count < 0 || m.Type.Valid() == (m.Struct != nil) || m.Struct != nil && !validMembers(m.Struct, budget) {
			return false
		}
	}
	return len(s.Members) > 0
}

// validOperation is for an ExprOp or an ExprLoad.
func validOperation(e *Expr, id ExprID) bool {
	x, y, z := uint32(e.Args[0]), uint32(e.Args[1]), uint32(e.Args[2])
	if x == 0 || max(x, y, z) >= uint32(id) || z != 0 && y == 0 {
		return false
	}
	if e.Kind == ExprLoad {
		return e.Literal == Typed && e.Type.CanBeHeld() && y == 0
	}
	if e.Op == LaneMake.Op() {
		return y == 0 && e.Type.IsVector() && e.Type.CanBeHeld()
	}
	return (e.Op.IsWritten() || e.Op == LaneList.Op()) && int(1+min(y, 1)+min(z, 1)) == e.Op.Arity() &&
		(e.Op.ResultTypes() == nil || slices.Contains(e.Op.ResultTypes(), e.Type.Lane()))
}

func validConst(e *Expr) bool {
	return e.isUntypedInt() && e.Type == I64 || e.Literal == Typed && e.Type.Valid() || e.Literal == UntypedFloat && e.Type == F64
}

// validGlobal reports whether e is a register or a symbol.
func (c *checker) validGlobal(e *Expr) bool {
	switch e.Kind {
	case ExprReg:
		return e.Literal == Typed && within(e.Args[0], regNames[:]) && e.Type.Valid() && compatible(e.Type, e.Reg().Type())
	case ExprSymbol:
		return e.Literal == Typed && e.Type == I64 && c.isSymbol(e.Symbol())
	}
	return false
}

func (c *checker) validStmt(s *Stmt) bool {
	p := c.p
	if s.Inlined != 0 || s.InTry || s.Likely < Unlikely || s.Likely > Likely {
		return false
	}
	switch s.Kind {
	case StmtLabel, StmtGoto:
		return within(s.Label(), p.Labels)
	case StmtAssign, StmtReserve:
		return within(s.Local(), p.Locals) && c.isExpr(s.X) && (s.Y == 0 || c.isExpr(s.Y))
	case StmtSetReg:
		return within(s.Index, regNames[:]) && c.isExpr(s.X)
	case StmtStore:
		return s.Type.CanBeHeld() && c.isExpr(s.X) && c.isExpr(s.Y) && c.isSignature(SignatureID(s.Index))
	case StmtIf:
		return c.isExpr(s.X) && within(s.Label(), p.Labels) && within(s.Else, p.Labels)
	case StmtSwitch:
		if !c.isExpr(s.X) || !within(s.Index, p.Switches) {
			return false
		}
		table := &p.Switches[s.Index]
		if table.OnAddress {
			return table.Default == NoLabel && len(table.Cases) == 0 && !table.HasRange
		}
		return (table.Default == NoLabel || within(table.Default, p.Labels)) &&
			!slices.ContainsFunc(table.Cases, func(k Case) bool { return !within(k.Label, p.Labels) })
	case StmtTry:
		return within(s.Local(), p.Locals) && within(s.Else, p.Labels)
	case StmtEnd:
		return true
	}
	return s.HasCall() && within(s.Index, p.Calls) && c.validCall(s, &p.Calls[s.Index])
}

func (c *checker) validCall(s *Stmt, call *Call) bool {
	for _, list := range [][]ExprID{call.Args, call.Frame} {
		for _, id := range list {
			if !c.isExpr(id) {
				return false
			}
		}
	}
	for _, id := range call.Results {
		if !within(id, c.p.Locals) {
			return false
		}
	}
	perArgument := func(n int) bool { return n == 0 || s.Kind == StmtCCall && n == len(call.Args) }
	hasTarget := s.Kind != StmtPrim && s.Kind != StmtReturn && s.Kind != StmtPush
	return (hasTarget && c.isExpr(call.Target) || !hasTarget && call.Target == 0) &&
		(call.Word == 0 || s.Kind == StmtCall && c.isExpr(call.Word)) &&
		(len(call.Args) == 0 || s.Kind != StmtRawJump && s.Kind != StmtPush) &&
		(len(call.Frame) == 0 || s.Kind == StmtJump || s.Kind == StmtPush) &&
		(len(call.Results) == 0 || s.Kind == StmtCall || s.Kind == StmtCCall || s.Kind == StmtPrim) &&
		(!call.Errno || s.Kind == StmtCCall && len(call.Results) > 0) &&
		(s.Kind != StmtPrim || Primitive{call.Prim, s.Type, call.Order}.Valid()) &&
		call.Live>>NumRegs == 0 && call.Safety <= Interruptible && c.isSignature(call.Signature) &&
		perArgument(len(call.Hints)) && perArgument(len(call.Structs)) && len(call.Places)+len(call.ResultPlaces) == 0 &&
		!slices.ContainsFunc(call.Hints, func(h Hint) bool { return h > HintSigned }) &&
		!slices.ContainsFunc(call.Structs, func(t *CStruct) bool { return !ValidStruct(t) }) &&
		(!call.StructResult || len(call.Structs) > 0 && call.Structs[0] != nil && len(call.OwnResults()) == 0)
}
