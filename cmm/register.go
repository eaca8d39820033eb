package cmm

import "github.com/cmmc/cmmc/internal/ir"

// Reg is a global register, for [Register]. R2 is R1 + 1, and so on up to R10, F6 and D6.
type Reg = ir.Reg

// The global registers. docs/machine.md describes them.
const (
	Sp             = ir.Sp
	SpLim          = ir.SpLim
	Hp             = ir.Hp
	BaseReg        = ir.BaseReg
	MachSp         = ir.MachSp
	R1             = ir.R1
	F1             = ir.F1
	D1             = ir.D1
	L1             = ir.L1
	HpLim          = ir.HpLim
	HpAlloc        = ir.HpAlloc
	CurrentTSO     = ir.CurrentTSO
	CurrentNursery = ir.CurrentNursery
	CCCS           = ir.CCCS
)

// ArgRegs is how many integer arguments, and how many float ones, travel in registers.
const ArgRegs = ir.ArgRegs

// RegSet is a set of registers, for [ProcBuilder.RawJump]. Its method With adds one, and Has tests for one.
type RegSet = ir.RegSet

// AllArgRegs holds every register that can carry an argument.
const AllArgRegs = ir.AllArgRegs
