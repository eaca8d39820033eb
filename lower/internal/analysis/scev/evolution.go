package scev

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Evolution says how a word moves in a loop.
type Evolution struct {
	// IsAffine says that each iteration adds the same, perhaps nothing.
	IsAffine bool
	// Step is what it adds, or 0 if that is no constant of 32 bits.
	Step int64
	// MayWrap says that the word moves by way of one 32-bit value, and jumps if that wraps round.
	MayWrap bool
}

// EvolutionOf classifies a word.
func EvolutionOf(f *ssa.Func, l *loops.Loop, id ssa.ID) Evolution {
	return evolutionAt(f, l, id, ir.I64)
}

// StepOf is what a word gains on each iteration, or 0 if that is no known constant.
func StepOf(f *ssa.Func, l *loops.Loop, id ssa.ID) int64 { return EvolutionOf(f, l, id).Step }

func evolutionAt(f *ssa.Func, l *loops.Loop, id ssa.ID, t ir.Type) Evolution {
	sum := Decompose(f, l, id, t)
	e := Evolution{IsAffine: true}
	varying, isConst := 0, true
	for _, part := range sum.Parts() {
		var step int64
		switch part.Role {
		case Invariant:
			continue
		case Induction:
			_, step = ConstantInductionOf(f, l, part.Value)
		case Extended:
			extension, _ := ExtensionOf(f, l, part.Value)
			narrow := evolutionAt(f, l, extension.Operand, ir.I32)
			if !narrow.IsAffine {
				return Evolution{}
			}
			step, e.MayWrap = narrow.Step, true
		case Unknown:
			return Evolution{}
		}
		varying++
		isConst = isConst && step != 0 && part.Factor == 0
		e.Step += step * part.Scale
	}
	if e.MayWrap && varying > 1 { // two jumps could hide each other
		return Evolution{}
	}
	if !isConst || !ranges.FitsInt32(e.Step) {
		e.Step = 0
	}
	return e
}

// IsAffineInNest reports whether a word is a + b*i + c*j, where i and j count the iterations of a loop and
// of one within it, and a, b and c vary in neither.
func IsAffineInNest(f *ssa.Func, outer, inner *loops.Loop, id ssa.ID) bool {
	sum := Decompose(f, inner, id, ir.I64)
	for _, part := range sum.Parts() {
		start := part.Value
		if part.Role == Induction {
			c, _ := InductionOf(f, inner, part.Value)
			if outer.Varies(f, c.Step) {
				return false
			}
			start = c.Start
		} else if part.Role != Invariant {
			return false
		}
		e := EvolutionOf(f, outer, start)
		if !e.IsAffine || e.MayWrap || outer.Varies(f, part.Factor) {
			return false
		}
	}
	return true
}
