package ir

import (
	"math/bits"
	"strconv"
)

// Reg is a global register.
type Reg uint8

// ArgRegs is how many registers of each class, integer and float, carry arguments and results.
const ArgRegs = 6

// The global registers. Rn is R1+n-1 for n up to 10, and Pn is Rn read as a GCPtr.
// Fn and Dn, for n up to 6, are two views of one register.
const (
	Sp Reg = iota
	SpLim
	Hp
	BaseReg
	MachSp
	R1
	F1 = R1 + 10
	D1 = F1 + ArgRegs
)

// These, and R7 to R10, are words of the register table at BaseReg.
const (
	L1 Reg = D1 + ArgRegs + iota
	HpLim
	HpAlloc
	CurrentTSO
	CurrentNursery
	CCCS
	NumRegs
)

var regNames = [NumRegs]string{
	"Sp", "SpLim", "Hp", "BaseReg", "MachSp",
	"R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10",
	"F1", "F2", "F3", "F4", "F5", "F6", "D1", "D2", "D3", "D4", "D5", "D6",
	"L1", "HpLim", "HpAlloc", "CurrentTSO", "CurrentNursery", "CCCS",
}

func (r Reg) String() string { return regNames[r] }

// Name is how r is written when it has type t, which turns Rn into Pn.
func (r Reg) Name(t Type) string {
	if t == GCPtr && r.MayHoldPointer() {
		return "P" + strconv.Itoa(int(r-R1)+1)
	}
	return r.String()
}

// MayHoldPointer reports whether r is one of R1 to R10, which may also be read as P1 to P10.
func (r Reg) MayHoldPointer() bool { return R1 <= r && r < F1 }

// IsNumbered reports whether r is an Rn, an Fn or a Dn.
func (r Reg) IsNumbered() bool { return R1 <= r && r < L1 }

// Type is the type that r has under its own name.
func (r Reg) Type() Type {
	switch {
	case F1 <= r && r < D1:
		return F32
	case D1 <= r && r < L1:
		return F64
	}
	return I64
}

// InMemory reports whether r is a word of the register table, not a machine register.
func (r Reg) InMemory() bool { return r >= L1 || R1+ArgRegs <= r && r < F1 }

// ArgReg is the register for the argument of a class that has index others before it.
func ArgReg(class Class, index int) Reg {
	if class == FloatClass {
		return D1 + Reg(index)
	}
	return R1 + Reg(index)
}

// IsArg reports whether r is one of R1 to R6, F1 to F6 and D1 to D6.
func (r Reg) IsArg() bool { return r >= R1 && !r.InMemory() }

// ArgIndex is n-1 for Rn, Fn and Dn.
func (r Reg) ArgIndex() int {
	switch r.Type() {
	case F32:
		return int(r - F1)
	case F64:
		return int(r - D1)
	default:
		return int(r - R1)
	}
}

// RegSet is a set of global registers.
type RegSet uint64

// IntegerArgRegs are R1 to R6.
const IntegerArgRegs RegSet = (1<<ArgRegs - 1) << R1

// AllArgRegs is what `[*]` means: R1 to R6 and D1 to D6.
const AllArgRegs = IntegerArgRegs | (1<<ArgRegs-1)<<D1

// Has reports whether r is in s.
func (s RegSet) Has(r Reg) bool { return s>>r&1 != 0 }

// All yields the registers of s in order.
func (s RegSet) All(yield func(Reg) bool) {
	for ; s != 0; s &= s - 1 {
		if !yield(Reg(bits.TrailingZeros64(uint64(s)))) {
			return
		}
	}
}

// With returns s and r.
func (s RegSet) With(r Reg) RegSet { return s | 1<<r }

// ShowsFrame reports whether a procedure that names r, once its primitives are expanded, can tell how
// it was called.
func (r Reg) ShowsFrame() bool { return r == Sp || r >= MachSp }
