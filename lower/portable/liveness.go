package portable

import (
	"maps"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// staysInMachine reports whether a global register is only ever passed on as it came, and so need not be moved at all.
func (p *Proc) staysInMachine(r ir.Reg) bool {
	port := abi.GlobalPort(r)
	var work []ssa.ID
	p.eachTransfer(func(v *ssa.Value) { work = append(work, p.Operand(v, port)) })
	seen := map[ssa.ID]bool{0: true}
	for i := 0; i < len(work); i++ {
		switch v := &p.Values[work[i]]; {
		case seen[work[i]]:
		case v.Op == ssa.Phi || v.Op == ssa.Copy:
			work = append(work, p.Args(v)...)
		case v.Op != ssa.Result || abi.Port(v.Aux) != port:
			return false
		}
		seen[work[i]] = true
	}
	return !p.Globals.Assigned.Has(r)
}

// eachOperand visits the operands of v that need a variable.
func (l *lowerer) eachOperand(v *ssa.Value, visit func(ssa.ID)) {
	if v.Op == ssa.Result {
		return
	}
	for i, arg := range l.Args(v) {
		isResident := v.HasCallSite() && l.resident[l.Calls[v.Aux].Ports[i]]
		if !l.Values[arg].IsConstant() && !isResident {
			visit(arg)
		}
	}
}

// controlOf is the value on which a block branches, or 0.
func controlOf(b *ssa.Block) ssa.ID {
	if b.Kind == ssa.If || b.Kind == ssa.Switch {
		return b.Control
	}
	return 0
}

// findNeeded marks the values that have an effect, and those that they use.
func (l *lowerer) findNeeded() {
	l.isNeeded = make([]bool, len(l.Values))
	var work []ssa.ID
	need := func(id ssa.ID) {
		if id != 0 && !l.isNeeded[id] && !l.Values[id].IsConstant() {
			l.isNeeded[id], work = true, append(work, id)
		}
	}
	for _, block := range l.Order {
		need(controlOf(&l.Blocks[block]))
		for _, id := range l.Blocks[block].Code {
			if v := &l.Values[id]; v.HasEffect() || l.MayTrap(v) {
				need(id)
			}
		}
	}
	for i := 0; i < len(work); i++ {
		v := &l.Values[work[i]]
		l.usesBaseReg = l.usesBaseReg || v.Base == ssa.BaseRegTable || v.Op == ssa.PollDue
		l.eachOperand(v, need)
	}
}

// losesVariables reports whether what lives across v must be saved.
func (l *lowerer) losesVariables(v *ssa.Value) bool {
	return v.Op == ssa.Call && l.CallsC(v) || l.needsFrame(v)
}

// findSaved lists the values that live across each call that loses its variables.
func (l *lowerer) findSaved() {
	l.saved = map[ssa.ID][]ssa.ID{}
	var liveOut [][]ssa.ID
	for _, block := range l.Order {
		b := &l.Blocks[block]
		if !slices.ContainsFunc(b.Code, func(id ssa.ID) bool { return l.losesVariables(&l.Values[id]) }) {
			continue
		}
		if liveOut == nil {
			liveOut = l.findLiveOut()
		}
		live := map[ssa.ID]bool{}
		use := func(id ssa.ID) { live[id] = true }
		for _, id := range liveOut[block] {
			use(id)
		}
		if control := controlOf(b); l.isNeeded[control] {
			use(control)
		}
		for _, id := range slices.Backward(b.Code) {
			v := &l.Values[id]
			delete(live, id)
			if l.losesVariables(v) {
				if v.Op == ssa.Call {
					for _, pointer := range l.Kept(v) {
						use(pointer)
					}
				}
				l.saved[id] = slices.Sorted(maps.Keys(live))
			}
			if l.isNeeded[id] {
				l.eachOperand(v, use)
			}
		}
	}
}

// findLiveOut follows each value from its uses back to its definition.
func (l *lowerer) findLiveOut() [][]ssa.ID {
	atEnd := make([][]ssa.BlockID, len(l.Values)) // by value: the blocks at whose ends a use needs it
	for _, block := range l.Order {
		b := &l.Blocks[block]
		isListed := map[ssa.ID]bool{}
		use := func(id ssa.ID) {
			if l.isNeeded[id] && l.Values[id].Block != block && !isListed[id] {
				isListed[id], atEnd[id] = true, append(atEnd[id], b.Preds...)
			}
		}
		use(controlOf(b))
		for _, id := range b.Code {
			if l.isNeeded[id] {
				l.eachOperand(&l.Values[id], use)
			}
		}
		for _, phi := range b.Phis {
			for i, arg := range l.Args(&l.Values[phi]) {
				if l.isNeeded[phi] && l.isNeeded[arg] {
					atEnd[arg] = append(atEnd[arg], b.Preds[i])
				}
			}
		}
	}

	liveOut := make([][]ssa.ID, len(l.Blocks))
	for id, work := range atEnd {
		for i := 0; i < len(work); i++ {
			block := work[i]
			if out := liveOut[block]; len(out) > 0 && out[len(out)-1] == ssa.ID(id) {
				continue
			}
			liveOut[block] = append(liveOut[block], ssa.ID(id))
			if block != l.Values[id].Block {
				work = append(work, l.Blocks[block].Preds...)
			}
		}
	}
	return liveOut
}
