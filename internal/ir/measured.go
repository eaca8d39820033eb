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

// SetOutcomes records how often the condition of a StmtIf held, and in how little order: 1 is at random, and near 0
// is by a pattern. So that statements stay small, both are kept in a constant in Y, which nothing evaluates.
func (p *Proc) SetOutcomes(s *Stmt, chance, disorder float32) {
	s.Y = p.AddExpr(ConstExpr(I64, uint64(math.Float32bits(chance))<<32|uint64(math.Float32bits(disorder))))
}

// Outcomes gives what SetOutcomes recorded. Either is 0 if it is unknown, and the chance is less than 1.
func (p *Proc) Outcomes(s *Stmt) (chance, disorder float32) {
	if s.Y == 0 {
		return 0, 0
	}
	bits := p.Exprs[s.Y].Bits()
	return math.Float32frombits(uint32(bits >> 32)), math.Float32frombits(uint32(bits))
}
