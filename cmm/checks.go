package cmm

// HasChecks reports whether p gets the checks that it asks for. Other styles keep their own stacks.
func (p *Proc) HasChecks() bool { return p.Checks != 0 && p.Style == HighLevel && p.Layout != nil }

// DescribeArguments is the last word of the request that p's failed check leaves: see [Layout].
func (p *Proc) DescribeArguments() (description uint64) {
	const unstoppable, countShift, stackShift = 1 << 6, 8, 24
	if p.Checks&Preemption == 0 {
		description = unstoppable
	}
	var ints, floats, stacked uint64
	onStack := func(t Type) {
		if t == GCPtr && stackShift+stacked < 64 {
			description |= 1 << (stackShift + stacked)
		} else if t == GCPtr {
			description |= unstoppable
		}
		stacked++
	}
	for _, param := range p.Params {
		switch t := p.Locals[param].Type; {
		case t.IsFloat() && floats < ArgRegs:
			floats++
		case !t.IsFloat() && ints < ArgRegs:
			description |= truth(t == GCPtr) << ints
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
