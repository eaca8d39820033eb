package mach

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// SlotKind says where a spill slot is, and how large. The slots of each kind are numbered from 0, and no
// two overlap. Those of the frame lie below Sp and survive calls. Those of the C stack survive only C calls.
type SlotKind uint8

// The kinds of slot.
const (
	FrameWord SlotKind = iota
	CStackWord
	FrameVector
	CStackVector
	NumSlotKinds
)

// InFrame reports whether slots of this kind are in the frame.
func (k SlotKind) InFrame() bool { return k == FrameWord || k == FrameVector }

// IsForVectors reports whether slots of this kind can hold a vector.
func (k SlotKind) IsForVectors() bool { return k == FrameVector || k == CStackVector }

// SlotSize is that of each slot of a kind, in bytes.
func (f *Func) SlotSize(kind SlotKind) int32 {
	if kind.IsForVectors() {
		return f.VectorBytes
	}
	return ir.WordSize
}

// SlotKind is the kind that can hold the register's value, in the frame or else on the C stack.
func (v *VRegInfo) SlotKind(inFrame bool) SlotKind {
	switch {
	case inFrame && v.VectorBytes != 0:
		return FrameVector
	case inFrame:
		return FrameWord
	case v.VectorBytes != 0:
		return CStackVector
	}
	return CStackWord
}

// SpareSlots is how many slots of the SpareKind are kept back for moving values round a cycle.
const SpareSlots = 2

// SpareKind is a kind of slot that can hold whatever a register does.
func (f *Func) SpareKind() SlotKind {
	if f.VectorBytes != 0 {
		return CStackVector
	}
	return CStackWord
}

// SlotBytes is the size of all the slots of a kind.
func (f *Func) SlotBytes(kind SlotKind) int32 { return f.Slots[kind] * f.SlotSize(kind) }

const firstSlot Loc = abi.NumRegs

// Slot is the slot of a kind with the given number.
func Slot(kind SlotKind, n int32) Loc { return firstSlot + Loc(n)*Loc(NumSlotKinds) + Loc(kind) }

// SlotKind is the kind of l, a slot.
func (l Loc) SlotKind() SlotKind { return SlotKind(uint32(l-firstSlot) % uint32(NumSlotKinds)) }

// SlotNumber is the number of l, a slot, among those of its kind.
func (l Loc) SlotNumber() int32 { return int32(uint32(l-firstSlot) / uint32(NumSlotKinds)) }

// InFrame reports whether l, a slot, is in the frame.
func (l Loc) InFrame() bool { return l.SlotKind().InFrame() }
