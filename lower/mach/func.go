package mach

import (
	"iter"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Func is a procedure as instructions. It keeps the blocks of its SSA form, which has no critical
// edges. Its storage is reused for the next procedure.
type Func struct {
	SSA      *ssa.Func
	Insts    []Inst // block after block, as in SSA.Order; each block ends with a branch or an exit
	Operands []Operand
	Blocks   []Block // by ssa.BlockID
	Phis     []Phi
	PhiArgs  []VReg
	VRegs    []VRegInfo
	Callees  []Callee // by the index of the site of an OpCall or an OpJump

	// VectorBytes is the size of the widest vector that a register may hold, and of each slot for vectors. It may be 0.
	VectorBytes int32

	// The register allocator fills the rest.
	Moves      []Move // in the order in which they run
	Safepoints []Run  // by the index of the call site: see RootsOf
	RootRuns   []Run  // in Roots; the values of each have slots of one kind, in order
	Roots      []VReg
	Slots      [NumSlotKinds]int32 // how many there are of each kind
}

// Entry says how a procedure is entered.
type Entry struct {
	// Private is set if that is by the machine's own call, and nothing can look at the stack until it
	// returns. Offset is then the size of the standard entry before the private one, if there is one.
	Private bool
	Offset  int32
	// Enclosed is set if nothing has the procedure's address but the private calls and jumps of its module.
	Enclosed bool
}

// Callee is what a caller knows of a procedure.
type Callee struct {
	Entry
	Clobbers abi.RegSet
}

// Block says which instructions and phis belong to a block.
type Block struct {
	Start, End       int32 // in Func.Insts
	PhiStart, PhiEnd int32 // in Func.Phis
	PredIndex        int32 // of a block with one successor, among that block's predecessors
}

// Phi defines V on entry to its block.
type Phi struct {
	V    VReg
	Args int32 // the first of its operands in Func.PhiArgs, one for each predecessor
}

// VRegInfo describes a virtual register.
type VRegInfo struct {
	// Constant is set if the value can be rematerialised at any point: it is a constant, or an address
	// in a frame that stays put. Unless an OpConst defines the register, nothing does.
	Constant ssa.ID
	Slot     Loc // where the allocator keeps it when it has no register, if it ever does
	Class    abi.Class
	Pointer  bool // the collector must find it

	// VectorBytes is 0 for a scalar. Not even C's preserved registers keep a vector across a call.
	VectorBytes uint8
}

// Loc is where a value is: a register, a slot, or, for a constant, Nowhere.
type Loc int32

// Nowhere is the place of a constant that has none. [Slot] gives the other places that are no registers.
const Nowhere Loc = -1

// IsReg reports whether l is a register, in which case it converts to an abi.Reg.
func (l Loc) IsReg() bool { return uint32(l) < uint32(firstSlot) }

// Set is the set of l if it is a register, and otherwise empty.
func (l Loc) Set() abi.RegSet { return 1 << uint32(l) }

// Move copies a value just before instruction At. At least one side is a register. From Nowhere
// makes the constant of V. The moves for a phi stand before the OpGoto of each predecessor, or
// before the branch that leads to an empty one.
type Move struct {
	At       int32
	V        VReg
	To, From Loc
}

// Run is a part of a slice.
type Run struct{ Start, End int32 }

// IsEmpty reports whether the run has no elements.
func (r Run) IsEmpty() bool { return r.Start == r.End }

// RunsOfRoots returns the runs, in Func.Roots, that make up RootsOf a site. Calls may share a run.
func (f *Func) RunsOfRoots(site int32) []Run {
	point := f.Safepoints[site]
	return f.RootRuns[point.Start:point.End]
}

// RootsOf visits the values that live across an OpCall and have slots. Those are frame slots, unless the
// frame is Explicit: then they are on the C stack, and the call itself copies them into the frame and back.
// Only across a private call is a value anywhere else.
func (f *Func) RootsOf(site int32) iter.Seq[VReg] {
	return func(yield func(VReg) bool) {
		for _, run := range f.RunsOfRoots(site) {
			for _, v := range f.Roots[run.Start:run.End] {
				if !yield(v) {
					return
				}
			}
		}
	}
}

// OperandsOf returns the operands of an instruction.
func (f *Func) OperandsOf(in *Inst) []Operand { return f.Operands[in.First : in.First+in.Count] }

// RegistersOf returns the registers of an allocated instruction's operands.
func (f *Func) RegistersOf(in *Inst) (read, written abi.RegSet) {
	for _, o := range f.OperandsOf(in) {
		if o.Role.IsUse() {
			read |= o.Reg.Set()
		} else {
			written |= o.Reg.Set()
		}
	}
	return read, written
}

// Pooled returns the bits of v if it is a constant that an instruction can read from the constant pool:
// a float other than 0, which a register gets from there too.
func (f *Func) Pooled(v VReg) (bits uint64, ok bool) {
	if info := &f.VRegs[v]; info.Class == abi.Float {
		bits, ok = f.SSA.ConstBits(info.Constant)
	}
	return bits, ok && bits != 0
}

// PhisOf returns the phis of a block.
func (f *Func) PhisOf(b ssa.BlockID) []Phi { return f.Phis[f.Blocks[b].PhiStart:f.Blocks[b].PhiEnd] }

// Clobbers is the set of registers that an instruction destroys, besides its operands.
func (f *Func) Clobbers(in *Inst) abi.RegSet {
	switch r := f.SSA.Registers; in.Op {
	case OpCall, OpJump:
		return f.Callees[in.Imm].Clobbers
	case OpCCall:
		return ^r.C.Preserved
	case OpSyscall:
		return r.SyscallClobbers
	}
	return 0
}
