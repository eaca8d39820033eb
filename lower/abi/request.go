package abi

import "github.com/cmmc/cmmc/internal/ir"

// The fields of the word that DescribeArguments returns. Below them is a bit for each of R1 to R6 that
// holds a pointer.
const (
	unstoppable        = 1 << ir.ArgRegs
	stackWordsShift    = 8
	stackPointersShift = 24
)

// DescribeArguments is the last word of the request that p's failed check leaves: see [ir.Layout].
func DescribeArguments(p *ir.Proc) (description uint64) {
	if p.Checks&ir.Preemption == 0 {
		description = unstoppable
	}
	describe := func(local ir.LocalID, at ir.Location) {
		switch {
		case p.Locals[local].Type != ir.GCPtr:
		case !at.OnStack:
			description |= 1 << at.Index
		case stackPointersShift+at.Index < 64:
			description |= 1 << (stackPointersShift + at.Index)
		case p.Layout.SavingPollHandler == "": // a runtime that has one pins the rest
			description |= unstoppable
		}
	}
	list := ir.CmmPlacement.Assign()
	for _, param := range p.Params {
		describe(param, list.Next(p.Locals[param].Type))
	}
	for _, field := range p.Fields {
		describe(field, list.NextOnStack())
	}
	return description | uint64(list.StackWords())<<stackWordsShift
}
