package frame

import "github.com/cmmc/cmmc/internal/ir"

// A procedure whose check fails leaves a request for the runtime: see docs/own-runtime.md. These are the
// offsets of its fields.
const (
	RequestLowestAt = iota * ir.WordSize
	RequestProcedureAt
	RequestArgumentsAt
)

// The fields of the word that DescribeArguments returns. Below them is a bit for each of R1 to R6 that
// holds a pointer.
const (
	Unstoppable     = 1 << ir.ArgRegs
	StackWordsShift = 8
	StackRootsShift = 24
)

// DescribeArguments is the last word of the request that p's failed check leaves.
func DescribeArguments(p *ir.Proc) (description uint64) {
	if p.Checks&ir.Preemption == 0 {
		description = Unstoppable
	}
	describe := func(local ir.LocalID, at ir.Location) {
		switch {
		case p.Locals[local].Type != ir.GCPtr:
		case !at.OnStack:
			description |= 1 << at.Index
		case StackRootsShift+at.Index < 64:
			description |= 1 << (StackRootsShift + at.Index)
		case p.Layout.SavingPollHandler == "": // a runtime that has one pins the rest
			description |= Unstoppable
		}
	}
	list := ir.CmmPlacement.Assign()
	for _, param := range p.Params {
		describe(param, list.Next(p.Locals[param].Type))
	}
	for _, field := range p.Fields {
		describe(field, list.NextOnStack())
	}
	return description | uint64(list.StackWords())<<StackWordsShift
}
