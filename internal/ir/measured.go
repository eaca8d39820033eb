package ir

import "math"

// This file has what a profile says of a module. Package profile sets it, on a copy of a checked module. It is
// only advice: whatever the numbers are, the program means the same.

// Measure is what a profile says of a procedure, or of a call or a jump.
type Measure struct {
	// Heat is how often it ran, as a share of all the branches and calls that its module made.
	Heat float32
	// Callees lists the procedures that an indirect call reached, the commonest first.
	Callees []Callee
	// Unknown, if not empty, says why the profile has no counts for a procedure.
	Unknown string
}

// Callee is a procedure that took some share of the runs of an indirect call.
type Callee struct {
	Symbol SymbolID
	Share  float32
}

// Share says how often a switch went to a label. It is 0 only if the label is cold.
type Share struct {
	Label LabelID
	Share float32
}

// SetChance records how often the condition of a StmtIf held. So that statements stay small, that is kept as a
// constant in Y, which nothing evaluates.
func (p *Proc) SetChance(s *Stmt, chance float32) {
	s.Y = p.AddExpr(ConstExpr(F32, uint64(math.Float32bits(chance))))
}

// Chance is what SetChance recorded, which lies strictly between 0 and 1, or else 0.
func (p *Proc) Chance(s *Stmt) float32 {
	if s.Y == 0 {
		return 0
	}
	return math.Float32frombits(uint32(p.Exprs[s.Y].Bits()))
}
