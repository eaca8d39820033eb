package ir

import "slices"

// This file serves the stages that rewrite a checked module. They leave their input as it was, and share with it what
// they do not change.

// AddSymbol appends s to the module's symbols.
func (m *Module) AddSymbol(s Symbol) SymbolID {
	m.Symbols = append(m.Symbols, s)
	return SymbolID(len(m.Symbols) - 1)
}

// Extended returns a copy of p to whose lists items can be added without changing p.
func (p *Proc) Extended() *Proc {
	own := *p
	own.Locals, own.Labels, own.Exprs = slices.Clip(p.Locals), slices.Clip(p.Labels), slices.Clip(p.Exprs)
	own.Stmts, own.Calls, own.Switches = slices.Clip(p.Stmts), slices.Clip(p.Calls), slices.Clip(p.Switches)
	return &own
}

// AddLocal appends a local that has no name.
func (p *Proc) AddLocal(t Type, pos Pos) LocalID {
	p.Locals = append(p.Locals, Local{Type: t, Pos: pos})
	return LocalID(len(p.Locals) - 1)
}

// AddLabel appends a label that has no name.
func (p *Proc) AddLabel(pos Pos) LabelID {
	p.Labels = append(p.Labels, Label{Pos: pos})
	return LabelID(len(p.Labels) - 1)
}

// AddCall returns the Index for a statement that has those operands.
func (p *Proc) AddCall(c Call) int32 {
	p.Calls = append(p.Calls, c)
	return int32(len(p.Calls) - 1)
}

// AddSwitch returns the Index for a StmtSwitch that has that table.
func (p *Proc) AddSwitch(table Switch) int32 {
	p.Switches = append(p.Switches, table)
	return int32(len(p.Switches) - 1)
}

// MapOperands returns an expression like id, with each operand replaced by what rewrite gives for it. That is id itself if
// none changes.
func (p *Proc) MapOperands(id ExprID, rewrite func(ExprID) ExprID) ExprID {
	e := p.Exprs[id]
	before, operands := e.Args, e.Operands()
	for i, operand := range operands {
		operands[i] = rewrite(operand)
	}
	if e.Args == before {
		return id
	}
	return p.AddExpr(e)
}

// WithCallees sends each Cmm call and jump to the symbol that choose gives for it, unless that is 0. It returns p if none
// changes, and otherwise a copy.
func (p *Proc) WithCallees(choose func(*Call) SymbolID) *Proc {
	result := p
	for i := range p.Stmts {
		s := &p.Stmts[i]
		if s.Kind != StmtCall && s.Kind != StmtJump {
			continue
		}
		call := &p.Calls[s.Index]
		callee := choose(call)
		if callee == 0 {
			continue
		}
		if result == p {
			result = new(*p)
			result.Exprs = slices.Clone(p.Exprs)
		}
		result.Exprs[call.Target] = SymbolExpr(callee)
	}
	return result
}
