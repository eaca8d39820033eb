// Package cost is the one model of what code costs on a target. The passes that trade one form of code
// for another all ask it, so that they agree with each other.
//
// There is one unit, the issue slot: the time that a simple instruction takes when the processor has
// enough else to do. Waiting is counted in cycles, each of which wastes [Model.Width] slots.
package cost

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Model describes the usual processor of a target.
type Model struct {
	Width         int // the simple instructions that it starts in a cycle
	Misprediction int // the cycles that a wrongly predicted branch loses

	Branch       int // a test and a branch that is predicted rightly
	Select       int // between integers
	FloatSelect  int // between floats, by a comparison of floats
	MixedSelect  int // between floats, by a test of integers
	IndirectCall int // what one costs over inlined code, as a number of tests of its target

	Load, Multiply, Divide, Float, FloatDivide, Convert Operation
}

// Operation is the cost of one kind of instruction.
type Operation struct {
	Slots   int
	Latency int // the cycles until its result can be used
}

var simple = Operation{Slots: 1, Latency: 1}

// Of gives the cost of computing a value.
func (m *Model) Of(f *ssa.Func, v *ssa.Value) Operation {
	switch v.Op {
	case ssa.Copy, ssa.Phi, ssa.Result, ssa.ToPtr, ssa.ToWord:
		return Operation{}
	case ssa.Load:
		return m.Load
	case ir.Mul, ir.MulHi, ir.MulHiU:
		return m.Multiply
	case ir.Quot, ir.Rem, ir.DivU, ir.ModU:
		if f.MayTrap(v) {
			return m.Divide
		}
		// A constant divisor becomes a multiplication, a shift and a correction.
		return Operation{m.Multiply.Slots + 2, m.Multiply.Latency + 2}
	case ir.DivWide:
		return m.Divide
	case ir.FQuot, ir.FSqrt:
		return m.FloatDivide
	case ir.F2I, ir.I2F:
		return m.Convert
	}
	if v.Type.IsFloatOrVector() {
		return m.Float
	}
	if v.Op.IsCondition() && v.From.IsFloat() {
		return Operation{simple.Slots, m.Float.Latency}
	}
	return simple
}

// Waiting is the slots that so many cycles waste.
func (m *Model) Waiting(cycles int) int { return cycles * m.Width }
