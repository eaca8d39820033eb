package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/isa"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/cost"
	"github.com/cmmc/cmmc/lower/gas"
	"github.com/cmmc/cmmc/lower/primitive"
)

// Target describes a machine to the shared lowering.
type Target struct {
	Platform   *object.Platform
	Features   isa.Features // the extensions that code may use
	Registers  abi.Registers
	Machine    primitive.Machine
	Addressing Addressing

	// JumpsThroughMemory is set if a Destination may be any Address, not only a base and an offset.
	JumpsThroughMemory bool

	// PrivateEntry is the size of a standard entry that only calls the private one after it.
	PrivateEntry int32

	Costs cost.Model

	// AddendSplit, if set, is the least addend that may take two instructions: a multiple of it, and the rest.
	AddendSplit int32

	ProcAlign       int
	FetchLine       int    // a short loop should span as few blocks of this many bytes as it can
	ListingPrologue string // directives that open a listing
	Comment         string // starts a comment in a listing

	// Versions has a target for each of Machine.Versions.
	Versions []*Target
	Go       *GoSyntax // or nil

	// OpName names one of the target's opcodes in dumps.
	OpName func(Opcode) string
	// NewChooser makes a Chooser that adds its instructions to s.
	NewChooser func(s *Selector) Chooser
	// NewBackend makes the state that one goroutine needs to write code into buf.
	NewBackend func(buf *code.Buffer) Backend
}

// AddVersion names a better target, which needs some bits of what an ssa.Features gives.
func (t *Target) AddVersion(name string, needs uint64, version *Target) {
	version.Machine.Name, version.Machine.Needs = name, needs
	t.Versions, t.Machine.Versions = append(t.Versions, version), append(t.Machine.Versions, version.Machine)
}

// For is the target for which a procedure is compiled.
func (t *Target) For(p *ir.Proc) *Target {
	if p.Version == 0 {
		return t
	}
	return t.Versions[p.Version-1]
}

// Addressing says which forms of address a target's loads and stores take.
type Addressing struct {
	Symbols       bool // any symbol of this object plus an offset is as good as a register
	IndexAndDisp  bool // an index together with an offset
	Pairs         bool // two accesses in a row, of neighbouring cells, become one
	ExtendsIndex  bool // an index may be the low half of a register
	ScaleIsAccess bool // an index can be scaled only by the size of the access; else by 2, 4 or 8
}

// Placed is an instruction whose operands have their places.
type Placed struct {
	*Inst
	Operands []Operand
	// Memory is the instruction's memory operand, or the slot of its operand that is InSlot.
	Memory Address
	// Pooled, unless it is 0, is the constant that the operand which is InSlot stands for.
	Pooled uint64
	// Follows is set if the last code in the buffer is that of the previous Emit, with no label since.
	Follows bool
}

// Reg is the register of operand i, or InSlot.
func (p *Placed) Reg(i int) abi.Reg { return p.Operands[i].Reg }

// Destination is where a call or a jump goes: the word at Address if Indirect, and otherwise to
// Address.Symbol or, without one, to the register Address.Base.
type Destination struct {
	Address
	Indirect bool
}

// Backend is a target's encoding. It panics on what it cannot encode.
type Backend interface {
	code.Resolver
	gas.RefPrinter
	VectorBackend

	// Emit encodes one of the target's instructions.
	Emit(in *Placed)
	// Branch encodes an instruction from SelectBranch so that it goes to the label if the truth of
	// its condition equals `when`, and otherwise falls through.
	Branch(in *Placed, when bool, to code.Label)

	// The shared code builds frames, calls and switches from the rest. They take registers of either
	// class where that makes sense, MachSp included, and any offset. None changes an allocatable
	// register that it is not given. Const and the branches may change the flags.

	Move(dst, src abi.Reg) // of one class
	Load(dst abi.Reg, from Address)
	Store(to Address, src abi.Reg)
	Const(dst abi.Reg, t ir.Type, bits uint64)
	ConstKeepingFlags(dst abi.Reg, t ir.Type, bits uint64)
	LoadAddress(dst abi.Reg, of Address) // a base or any symbol, plus an offset
	LabelAddress(dst abi.Reg, l code.Label)
	Goto(l code.Label)
	// BranchConst compares r with a constant by Eq, Ne, LtU, LeU, GtU or GeU. It may change scratch.
	BranchConst(op ir.Op, r abi.Reg, bits uint64, scratch abi.Reg, to code.Label)
	// BranchMemory compares r with the word at limit by Eq, Ne, LtU or GeU.
	BranchMemory(op ir.Op, r abi.Reg, limit Address, to code.Label)
	// BranchBit branches if the mask has the bit whose number, below 64, is in index. It may change scratch.
	BranchBit(mask uint64, index, scratch abi.Reg, to code.Label)
	// JumpTable goes to the table's address plus its signed 32-bit entry number index. The table
	// comes later. It may change both scratch registers, of which the first may be index.
	JumpTable(index, scratch1, scratch2 abi.Reg, table code.Label)
	Jump(to Destination)
	Call(to Destination) // the machine's own, for C and for private procedures
	Return()
	// SaveReturn stores the return address that Call has left, and leaves MachSp as before that.
	SaveReturn(to Address)
	RestoreReturn(from Address) // undoes SaveReturn
	Syscall()
	Trap()
}
