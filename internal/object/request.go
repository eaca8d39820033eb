package object

import "github.com/cmmc/cmmc/internal/ir"

// DescribeArguments is the last word of the request that p's failed check leaves: see [cmm.Layout].
func DescribeArguments(p *ir.Proc) (description uint64) {
	const unstoppable, countShift, stackShift = 1 << 6, 8, 24
	if p.Checks&ir.Preemption == 0 {
		description = unstoppable
	}
	var ints, floats, stacked uint64
	onStack := func(t ir.Type) {
		if t == ir.GCPtr && stackShift+stacked < 64 {
			description |= 1 << (stackShift + stacked)
		} else if t == ir.GCPtr && p.Layout.SavingPollHandler == "" { // such a runtime pins the rest
			description |= unstoppable
		}
		stacked++
	}
	for _, param := range p.Params {
		switch t := p.Locals[param].Type; {
		case t.IsFloat() && floats < ir.ArgRegs:
			floats++
		case !t.IsFloat() && ints < ir.ArgRegs:
			if t == ir.GCPtr {
				description |= 1 << ints
			}
			ints++
		default:
			onStack(t)
		}
	}
	for _, field := range p.Fields {
		onStack(p.Locals[field].Type)
	}
	return description | stacked<<countShift
}

// StackWords counts those of a procedure's parameters, or of a call's results, that find no register.
func StackWords(p *ir.Proc, locals []ir.LocalID) int {
	floats := 0
	for _, id := range locals {
		if p.Locals[id].Type.IsFloat() {
			floats++
		}
	}
	return max(floats-ir.ArgRegs, 0) + max(len(locals)-floats-ir.ArgRegs, 0)
}
