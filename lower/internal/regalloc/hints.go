package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Coalescing is done by hints. A value's hint is the register that a later instruction insists on, and it
// flows to the result or the phi that should take over its register:
//
//	v1 = load p       v1 flows to v2, so both get rdi, and there is no move
//	v2 = add v1, 1
//	ccall f(v2)

// hintPhiOperand lets a value flow to a phi, and to that of a loop before any other.
func (a *Allocator) hintPhiOperand(from *ssa.Block, phi, arg mach.VReg) {
	isBackEdge := a.ssa.Blocks[from.Succs[0]].Index <= from.Index
	if state := &a.values[arg]; state.flowsTo == 0 || isBackEdge && !from.Cold {
		state.flowsTo = phi
	}
}

// hintDestination keeps the destination of a call, its first operand, out of the way of the others.
func (a *Allocator) hintDestination(operands []mach.Operand) {
	free := a.byClass[abi.Int] &^ a.ssa.Registers.C.Preserved
	for _, o := range operands[1:] {
		free &^= o.Reg.Set()
	}
	if state := &a.values[operands[0].V]; operands[0].Last && free != 0 && state.hint == abi.NoReg {
		state.hint = free.Last() // other values take the first
	}
}

// hintPhis tells the phis of a join where the block just allocated has their operands, for the sake of the
// predecessors that are yet to come.
func (a *Allocator) hintPhis(id, join ssa.BlockID) {
	a.edgeArgs(id, func(phi, arg mach.VReg) {
		operand := &a.values[arg]
		if operand.reg != abi.NoReg && (!operand.live || a.values[phi].hint == abi.NoReg) {
			a.values[phi].hint = operand.reg
			a.blocks[join].phiHints |= operand.reg.Set()
		}
	})
}

// argumentHint is the register in which a call will want a value, or what is made from it.
func (a *Allocator) argumentHint(state *value) abi.Reg {
	if state.hint == abi.NoReg {
		state = &a.values[state.flowsTo]
	}
	if state.isPhi {
		return abi.NoReg
	}
	return state.hint
}

// laterHint returns a free register that is the hint of some value to which this one flows.
func (a *Allocator) laterHint(state *value, free abi.RegSet) abi.Reg {
	for i := 0; i < lookahead && state.flowsTo != 0; i++ {
		state = &a.values[state.flowsTo]
		if free.Has(state.hint) {
			return state.hint
		}
	}
	return abi.NoReg
}

// loopPhiReg is the register of the loop's phi that a value soon becomes, if there is one.
func (a *Allocator) loopPhiReg(state *value) abi.Reg {
	const steps = 6
	for i := 0; i < steps && a.block.Loop != 0 && state.flowsTo != 0; i++ {
		state = &a.values[state.flowsTo]
		if state.isPhi && a.ssa.Blocks[state.defBlock].Index <= a.block.Index {
			return state.phiReg
		}
	}
	return abi.NoReg
}
