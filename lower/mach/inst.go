// Package mach is the form of a procedure as machine instructions, and the contract between the
// shared lowering and a target.
//
// An instruction here may stand for several of the machine's. The register allocator puts moves
// between any two, and those may change the flags, unless the second instruction ReadsFlags.
package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// VReg is a virtual register, with one definition. An SSA value has the VReg of the same number.
type VReg int32

// Opcode says what an instruction does. Targets number theirs from FirstTargetOp.
type Opcode uint16

// The instructions that all targets share. Those from OpCall to OpReturnToC have the index of
// their ssa.CallSite in Imm. A destination is Symbol, or the Memory, or else operand 0.
const (
	OpEntry      Opcode = iota // defines the incoming registers
	OpConst                    // no code; makes its operand, if any, a live constant that a loop can keep in a register
	OpCopy                     // operand 0 = operand 1
	OpAddress                  // operand 0 = the address of the Memory
	OpSetBase                  // Base = operand 0
	OpAdjustSp                 // by Imm
	OpTable                    // operand 0 = the address of the ssa.Func's table numbered Imm
	OpKeep                     // no code; its operand stays in a register or a slot until here
	OpSavingPoll               // with the scratch register as a temporary
	OpCall                     // see Func.Clobbers
	OpCCall                    //
	OpSyscall                  //
	OpJump                     // this and the rest end a block
	OpReturn                   //
	OpReturnToC                //
	OpTrap                     // Imm is a ir.Trap
	OpGoto                     //
	OpPollDue                  // to the first successor if the runtime wants a poll taken
	OpSwitch                   // on operand 0, with two temporaries
	FirstTargetOp
)

// callOpcodes gives the instruction for each value that has a call site.
var callOpcodes = [ssa.NumOps]Opcode{
	ssa.Call: OpCall, ssa.CCall: OpCCall, ssa.Syscall: OpSyscall,
	ssa.Jump: OpJump, ssa.Return: OpReturn, ssa.ReturnToC: OpReturnToC,
}

// IsShared reports whether op is one that all targets have.
func (op Opcode) IsShared() bool { return op < FirstTargetOp }

// HasDestination reports whether op is a call or a jump.
func (op Opcode) HasDestination() bool { return op == OpCall || op == OpCCall || op == OpJump }

// Role says what an instruction does with an operand.
type Role uint8

// The roles. A fixed register of a Temp or EarlyDef is shared only with a Use fixed to the same.
const (
	Use       Role = iota
	UseOrSlot      // may be read from its spill slot of 8 bytes, or from the constant pool; at most one for each instruction
	Def            // may share a register with any use
	DefOver        // may share a register with the first use only
	EarlyDef       // shares a register with no use
	Temp           // shares a register with no other operand, and holds nothing afterwards
)

// IsUse reports whether the instruction reads the operand.
func (r Role) IsUse() bool { return r <= UseOrSlot }

// IsEarly reports whether the instruction writes the operand before it has read all its uses.
func (r Role) IsEarly() bool { return r == EarlyDef || r == Temp }

// InSlot is the Reg of a UseOrSlot operand that was left in its slot, or in the constant pool.
const InSlot abi.Reg = 254

// Operand is a register that an instruction reads or writes.
type Operand struct {
	V     VReg
	Role  Role
	Reg   abi.Reg // the register it must have if Fixed; after allocation, the one it has
	Fixed bool
	Last  bool // liveness sets this: the value is dead after the instruction
}

// Inst is an instruction. Size, Cond and Imm mean what its target says.
type Inst struct {
	Op   Opcode
	Size uint8
	Cond uint8
	// Constrained is set if an operand is Fixed, an EarlyDef or a Temp, or a result that is not the first.
	Constrained bool
	ReadsFlags  bool // as the instruction before it left them

	// The memory operand, if there is one. Its base and index registers are the last operands.
	HasMemory, HasBase bool
	Scale              uint8 // 0 if there is no index
	Extension          Extension
	Base               ssa.Base
	Disp               int32
	Symbol             ir.SymbolID

	Stmt         int32
	First, Count int32 // in Func.Operands
	Imm          int64
}

// Memory is an address before allocation: Base or Fixed or Symbol, plus Index*Scale, plus Disp.
// A Symbol has no index.
type Memory struct {
	Base, Index VReg
	Fixed       ssa.Base
	Symbol      ir.SymbolID
	Scale       uint8
	Extension   Extension
	Disp        int32
}

// Extension says how an address reads its index.
type Extension uint8

// The extensions.
const (
	Whole Extension = iota
	Unsigned32
	Signed32
)

// Address is an address after allocation. Missing registers are NoReg. With a Symbol there are none.
type Address struct {
	Base, Index abi.Reg
	Scale       uint8
	Extension   Extension
	Disp        int32
	Symbol      ir.SymbolID
}

// At is the address base+disp.
func At(base abi.Reg, disp int32) Address { return Address{Base: base, Index: abi.NoReg, Disp: disp} }

// SymbolAt is the address symbol+disp.
func SymbolAt(symbol ir.SymbolID, disp int32) Address {
	return Address{Base: abi.NoReg, Index: abi.NoReg, Symbol: symbol, Disp: disp}
}

// Registers counts the operands of in, less the registers of its memory operand.
func (in *Inst) Registers() int {
	n := int(in.Count)
	if in.HasBase {
		n--
	}
	if in.Scale != 0 {
		n--
	}
	return n
}
