// Package regalloc gives each operand of a mach.Func a register.
//
// It needs SSA form with no critical edges, blocks in an order in which each follows its dominator and
// each loop is in one piece, and the frequency of each block.
//
// It promises that every operand has a register that obeys its role, that the moves it adds keep each
// value where its uses look for it, and that each call lists the slots that live across it. Package
// alloccheck proves that of a result. Frequencies and hints decide only how good the code is.
//
//	v1 = add a, b          rax = add rdi, rsi
//	call f           =>    slot0 = rax; call f; rbx = slot0
//	return v1              return rbx
//
// The method is linear scan over SSA with live-range splitting, in these steps:
//
//  1. Liveness analysis finds each value's uses, and gathers hints (liveness.go, liveset.go, hints.go).
//  2. One walk over the blocks tracks what each register holds (inst.go). When it runs out, it evicts the
//     value whose next use is farthest, which is Belady's rule (choice.go). A join starts from what its
//     predecessors hold and its successors will read (join.go, forecast.go), and a loop from the values that it
//     uses most (loop.go).
//  3. Slots are coloured (slots.go, webs.go). A spilled value is stored either where it is evicted or once where it
//     is defined, whichever runs less often. A constant is never stored: it is rematerialised.
//  4. Parallel moves on the edges make up the differences between blocks (edges.go, resolver.go), and those
//     that nothing reads are dropped (prune.go).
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
	byClass     [abi.NumClasses]abi.RegSet // the allocatable registers

	values []value // by VReg
	uses   []use
	blocks []block // by ssa.BlockID
	loops  []loop  // by ssa.LoopID
	saved  []held  // the contents of every snapshot
	calls  [abi.NumClasses]callsOfClass

	live liveSets
	scan backwardScan

	// The state at the present instruction.
	holder   [abi.NumRegs]mach.VReg
	occupied abi.RegSet
	clean    abi.RegSet // hold a value that is in its slot too, or is a constant
	at, end  int32      // the instruction, and the end of its block
	block    *ssa.Block

	edits      []mach.Move // within blocks, in order; they name slots as ownSlot
	defSpills  []mach.Move // the stores that follow definitions
	candidates []candidate
	forecast   forecast
	resolver   resolver
	slots      slotState
	webs       []web
	affinities []affinity

	spills         bool // whether any value needs a slot
	reloadsOnEdges bool // whether a warm edge loads a value, or makes a constant, that is no phi's operand
}

// ownSlot stands for the slot of a move's value until slots are assigned.
const ownSlot mach.Loc = -2

type value struct {
	// Facts, which liveness finds.
	useStart, useEnd int32 // in Allocator.uses
	keeps            int32 // its OpKeeps, which follow those: they make it live, but want no register
	defBlock         ssa.BlockID
	defAt            int32 // its instruction; for a phi, the one before its block
	class            abi.Class
	outlivesBlock    bool
	isPhi            bool
	isConstant       bool
	crossesCall      bool

	// Hints, on which no right result depends.
	hint    abi.Reg
	flowsTo mach.VReg // a value with which it should be coalesced

	// Where a walk stands.
	reg        abi.Reg
	live       bool
	nextUse    int32 // the first use that allocation has not passed
	callsAfter int32 // liveness: the calls seen when the value became live
	listed     int32 // see candidateFor

	// Decisions.
	phiReg      abi.Reg // the register in which a phi starts
	needsSlot   bool
	storedAtDef bool
	bornInSlot  bool    // it is a phi that starts in no register
	spillCost   float32 // the frequency of the points where it must be stored
	web         int32   // in Allocator.webs, or 0
	nextInWeb   mach.VReg
}

func (v *value) isUnused() bool { return v.useStart == v.useEnd }

// held is what a register holds.
type held struct {
	v     mach.VReg
	reg   abi.Reg
	clean bool
}

// span is a part of a slice.
type span struct{ start, end int32 }

// snapshot is what the registers hold at the start or the end of a block.
type snapshot struct {
	span     // in Allocator.saved
	occupied abi.RegSet
	dirty    abi.RegSet // not clean and, before a join, live there other than as the operand of a phi
}

type block struct {
	liveIn      valueSet
	entry, exit snapshot
	spills      span       // in Allocator.saved: the stores that the edge to its successor needs
	phiHints    abi.RegSet // of its phis
	flow        registerFlow
	edgeWritten bool

	firstClobber [abi.NumClasses]int32 // its first call that destroys all the registers of a class, or never
	reached      arrival
}

// Allocate assigns the operands of f, and fills in its moves, slots and safepoints.
func (a *Allocator) Allocate(f *mach.Func) {
	a.reset(f)
	a.analyze()
	for _, id := range a.ssa.Order {
		b := &f.Blocks[id]
		a.block = &a.ssa.Blocks[id]
		a.at, a.end = b.Start, b.End
		a.enterBlock(id)
		for ; a.at < b.End; a.at++ {
			a.allocateInst(&f.Insts[a.at])
		}
		a.leaveBlock(id)
	}
	a.findEdgeSpills()
	a.assignSlots()
	a.writeMoves()
	if a.reloadsOnEdges && a.Thorough {
		a.pruneEdges()
	}
}

func (a *Allocator) reset(f *mach.Func) {
	a.f, a.ssa, a.allocatable = f, f.SSA, f.SSA.Allocatable
	a.edits = a.edits[:0]
	a.saved = slices.Grow(a.saved[:0], 8*len(a.ssa.Order))
	for class, calls := range a.calls {
		a.calls[class] = callsOfClass{calls.clobberingAll[:0], calls.preservingSome[:0]}
		a.byClass[class] = a.allocatable & a.ssa.Registers.Classes[class]
	}
	a.occupied, a.clean = 0, 0
	a.forecast = forecast{from: ssa.NoBlock, frontier: a.forecast.frontier}
	a.spills, a.reloadsOnEdges = false, false
}

// classOf is the registers that can hold v.
func (a *Allocator) classOf(v mach.VReg) abi.RegSet { return a.byClass[a.values[v].class] }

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

// moveTo puts v in the free register r.
func (a *Allocator) moveTo(r abi.Reg, v mach.VReg) {
	a.edits = append(a.edits, mach.Move{At: a.at, V: v, To: mach.Loc(r), From: a.place(v)})
	clean := true
	if old := a.values[v].reg; old != abi.NoReg {
		clean = a.clean.Has(old)
		a.release(old)
	}
	a.occupy(r, v, clean)
}
