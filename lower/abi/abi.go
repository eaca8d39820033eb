// Package abi describes a target's registers and its calling conventions, Cmm's and C's.
package abi

import (
	"math/bits"

	"github.com/cmmc/cmmc/internal/ir"
)

// Reg is a machine register. A target shares out the numbers among its classes as it likes, so one with
// 16 integer registers has room for 32 vector registers and a class of masks.
type Reg uint8

// Register numbers.
const (
	NumRegs     = 64
	NoReg   Reg = 255
)

// Class is a register file.
type Class = ir.Class

// The register files.
const (
	Int        = ir.IntClass
	Float      = ir.FloatClass
	NumClasses = ir.NumClasses
)

// RegSet is a set of machine registers.
type RegSet uint64

// AllRegs is the set of every register.
const AllRegs = ^RegSet(0)

// SetOf makes a set of the given registers.
func SetOf(regs ...Reg) RegSet {
	var s RegSet
	for _, r := range regs {
		s |= r.Set()
	}
	return s
}

// Span is the set of the registers from first to last.
func Span(first, last Reg) RegSet { return last.Set()<<1 - first.Set() }

// List gives the registers of s in order.
func (s RegSet) List() []Reg {
	regs := make([]Reg, 0, s.Len())
	for ; s != 0; s = s.Rest() {
		regs = append(regs, s.First())
	}
	return regs
}

// Set is the set of r alone, and empty for NoReg.
func (r Reg) Set() RegSet { return 1 << r }

// Has reports whether r is in s.
func (s RegSet) Has(r Reg) bool { return s&r.Set() != 0 }

// First is the lowest register of a set that is not empty.
func (s RegSet) First() Reg { return Reg(bits.TrailingZeros64(uint64(s))) }

// Last is the highest register of a set that is not empty.
func (s RegSet) Last() Reg { return Reg(bits.Len64(uint64(s)) - 1) }

// Rest is s without its first register.
func (s RegSet) Rest() RegSet { return s & (s - 1) }

// Len counts the registers of s.
func (s RegSet) Len() int { return bits.OnesCount64(uint64(s)) }

// PassedByDefault is Registers.Passed in the standard convention.
const PassedByDefault ir.RegSet = 1<<ir.SpLim | 1<<ir.Hp

// ReservedCStack is how many bytes above the C stack pointer all Cmm code may use, as under GHC.
const ReservedCStack = 16 << 10

// Registers describes a target's registers.
type Registers struct {
	Names       [NumRegs]string
	Classes     [NumClasses]RegSet
	Allocatable RegSet // has SpLim and Hp, but not Sp or MachSp; has BaseReg only in a sealed program that never names it

	Sp, SpLim, Hp, BaseReg, MachSp Reg
	Cmm                            Convention // R1 to R6, and D1 to D6
	Sealed                         Convention // takes the place of Cmm in a sealed program, and starts as that does
	Passed                         ir.RegSet  // which of SpLim and Hp every call and exit passes on

	// Scratch is an allocatable integer register that no convention gives a meaning.
	Scratch Reg

	C    CConvention
	Link Reg // holds the return address on entry from C, or NoReg if the stack does

	SyscallArgs     Convention // the number, then the arguments
	SyscallResults  Convention
	SyscallClobbers RegSet
}

// ClassOf gives the register file that a register is in.
func (r *Registers) ClassOf(reg Reg) Class {
	for class := range NumClasses {
		if r.Classes[class].Has(reg) {
			return class
		}
	}
	panic("abi: a register is of no class")
}

// EntrySaved is what a raw entry that runs Cmm code keeps for C.
func (r *Registers) EntrySaved() RegSet { return r.C.Preserved | r.Link.Set() }

// CStackBias is MachSp modulo 16 in Cmm code, which is the same as on entry to a C function.
func (r *Registers) CStackBias() int32 {
	if r.Link == NoReg {
		return ir.WordSize
	}
	return 0
}

// Global returns the machine register of a global register that is not in memory.
func (r *Registers) Global(g ir.Reg) Reg {
	if g.IsArg() {
		return r.Cmm.Regs[g.Type().Class()][g.ArgIndex()]
	}
	return [...]Reg{ir.Sp: r.Sp, ir.SpLim: r.SpLim, ir.Hp: r.Hp, ir.BaseReg: r.BaseReg, ir.MachSp: r.MachSp}[g]
}
