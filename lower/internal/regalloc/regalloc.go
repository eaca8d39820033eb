// Package regalloc gives each operand of a mach.Func a register.
//
// It needs SSA form with no critical edges. It promises that every operand has a register that
// obeys its role, and that the moves it adds keep each value where its uses look for it.
//
// It walks the blocks once, in order, tracking what each register holds. When it runs out it
// evicts the value whose next use is farthest, which splits that value's range there:
//
//	v1 = add a, b          rax = add rdi, rsi
//	call f           =>    slot0 = rax; call f; rbx = slot0
//	return v1              return rbx
//
// A join starts from what most arrivals bring in registers, and a loop from the values that it
// uses most; moves on the other edges make up the difference. A spilled value is stored where it
// is evicted or else once where it is defined, whichever runs less often. Constants are never
// stored, but made again. Slots are handed out last, when all of that is known.
package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Allocator holds scratch space that is reused from one procedure to the next.
type Allocator struct {
	// Thorough spends a little time on fixed registers in loops, and on needless reloads.
	Thorough bool

	f           *mach.Func
	ssa         *ssa.Func
	allocatable abi.RegSet

	values         []value // by VReg
	uses           []use
	blocks         []block // by ssa.BlockID
	loops          []loop  // by ssa.LoopID
	saved          []held
	spills         bool // whether any value needs a slot
	reloadsOnEdges bool // whether a warm edge in a loop loads a value or makes a constant that is no phi's operand

	liveness ssa.Liveness
	grouped  []mach.VReg // the values that a valueSet can hold
	marked   valueSet    // those whose `live` is set
	slotted  valueSet    // those that hold their slots in entrySlots
	scan     backwardScan

	calls [abi.NumClasses]callsOfClass

	// The state at the present instruction.
	holder          [abi.NumRegs]mach.VReg
	occupied, clean abi.RegSet // a clean register's value is in its slot too
	at, end         int32      // the instruction, and the end of its block
	block           *ssa.Block
	facts           *block

	edits             []mach.Move // within blocks, in order; they name slots as ownSlot
	defSpills         []mach.Move
	candidates        []candidate
	resolver          resolver
	slots, entrySlots slotPools // the second as they are at the start of the block
}

// ownSlot stands for the slot of a move's value until slots are assigned.
const ownSlot mach.Loc = -2

type value struct {
	// Facts, which liveness finds.
	useStart, useEnd               int32 // in Allocator.uses
	keeps                          int32 // its OpKeeps, which follow those: they make it live, but want no register
	defBlock                       ssa.BlockID
	class                          abi.Class
	outlivesBlock                  uint8 // 1 if it does
	isPhi, isConstant, crossesCall bool

	// Advice, on which no right result depends.
	wish    abi.Reg
	flowsTo mach.VReg // a value that would like the same register

	// Where a walk stands.
	reg        abi.Reg
	live       bool
	nextUse    int32 // the first use that allocation has not passed
	callsAfter int32 // liveness: the calls seen when the value became live
	listed     int32 // see candidateFor

	// Decisions.
	seat                               abi.Reg // the register in which a phi starts
	needsSlot, storedAtDef, bornInSlot bool
	spillCost                          float32   // the frequency of the points where it must be stored
	web                                mach.VReg // a union-find link among values that would like the same slot
	webSlot                            mach.Loc  // of the root of a web: the slot that it had last
}

// held is what a register holds.
type held struct {
	v     mach.VReg
	reg   abi.Reg
	clean bool
}

// run is a part of Allocator.saved.
type run struct{ start, end int32 }

// snapshot is what the registers hold at the start or the end of a block.
type snapshot struct {
	run
	occupied abi.RegSet
	dirty    abi.RegSet // not clean and, before a join, live there other than as the operand of a phi
}

type block struct {
	liveIn      valueSet
	entry, exit snapshot
	spills      run        // that the edge to its successor needs
	wished      abi.RegSet // by its phis
	flow        registerFlow
	edgeWritten bool
}

// Allocate assigns the operands of f, and fills in its moves, slots and safepoints.
func (a *Allocator) Allocate(f *mach.Func) {
	a.f, a.ssa, a.allocatable = f, f.SSA, f.SSA.Allocatable
	a.edits, a.saved = a.edits[:0], a.saved[:0]
	for class, calls := range a.calls {
		a.calls[class] = callsOfClass{calls.sweeping[:0], calls.sparing[:0]}
	}
	a.occupied, a.clean, a.spills, a.reloadsOnEdges = 0, 0, false, false
	a.analyze()
	a.saved = slices.Grow(a.saved, 8*len(a.ssa.Order))
	for _, id := range a.ssa.Order {
		b := &f.Blocks[id]
		a.block, a.facts, a.at, a.end = &a.ssa.Blocks[id], &a.blocks[id], b.Start, b.End
		a.enterBlock(id)
		for ; a.at < b.End; a.at++ {
			a.allocateInst(&f.Insts[a.at])
		}
		a.leaveBlock(id)
	}
	a.findEdgeSpills()
	a.assignSlots()
	if a.writeMoves(); a.reloadsOnEdges && a.Thorough {
		a.pruneEdges()
	}
}

func (a *Allocator) classOf(v mach.VReg) abi.RegSet {
	return a.allocatable & a.ssa.Registers.Classes[a.values[v].class]
}

func (a *Allocator) occupy(r abi.Reg, v mach.VReg, clean bool) {
	a.holder[r], a.values[v].reg = v, r
	a.occupied |= r.Set()
	a.clean &^= r.Set()
	if clean || a.values[v].isConstant {
		a.clean |= r.Set()
	}
}

func (a *Allocator) release(r abi.Reg) {
	a.values[a.holder[r]].reg = abi.NoReg
	a.occupied &^= r.Set()
}

func (a *Allocator) releaseAll(set abi.RegSet) {
	for set &= a.occupied; set != 0; set = set.Rest() {
		a.release(set.First())
	}
}

// spill makes sure that the value in r can be had without r.
func (a *Allocator) spill(r abi.Reg) {
	v := a.holder[r]
	if !a.clean.Has(r) {
		a.chargeSpill(v, a.block)
		a.edits = append(a.edits, mach.Move{At: a.at, V: v, To: ownSlot, From: mach.Loc(r)})
		a.clean |= r.Set()
	}
}

func (a *Allocator) chargeSpill(v mach.VReg, where *ssa.Block) {
	a.values[v].needsSlot, a.spills = true, true
	a.values[v].spillCost += where.Frequency
}

// place is where v can be read from now.
func (a *Allocator) place(v mach.VReg) mach.Loc {
	switch state := &a.values[v]; {
	case state.reg != abi.NoReg:
		return mach.Loc(state.reg)
	case state.isConstant:
		return mach.Nowhere
	}
	return ownSlot
}

// moveTo makes the free register r the home of v.
func (a *Allocator) moveTo(r abi.Reg, v mach.VReg) {
	a.edits = append(a.edits, mach.Move{At: a.at, V: v, To: mach.Loc(r), From: a.place(v)})
	clean := true
	if old := a.values[v].reg; old != abi.NoReg {
		clean = a.clean.Has(old)
		a.release(old)
	}
	a.occupy(r, v, clean)
}
