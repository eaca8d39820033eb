package ssa

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// Under the threaded runtime, two operations on the heap are calls that the optimiser knows. They stay
// straight-line code until package fastpath gives them their tests.
//
//	call &Allocator R1=bytes Hp=h -> Hp               a safepoint, after which Hp is the last word of new room
//	ccall &WriteBarrier R1=BaseReg R2=slot R3=value   comes before the store of a gcptr

// The ports of their operands.
var (
	BytesPort = abi.NumberedPort(abi.Int, 0)
	SlotPort  = abi.NumberedPort(abi.Int, 1)
	ValuePort = abi.NumberedPort(abi.Int, 2)
)

// KnowsHeap reports whether f can have those operations.
func (f *Func) KnowsHeap() bool { return f.Proc.Layout != nil && f.Proc.Layout.Allocator != "" }

// IsAllocation reports whether v allocates. Inside a try, that is an ordinary call behind its own test.
func (f *Func) IsAllocation(v *Value) bool {
	return v.Op == Call && f.KnowsHeap() && !f.Calls[v.Aux].Catches && f.callsName(v, f.Proc.Layout.Allocator)
}

// IsWriteBarrier reports whether v tells the collector of a store.
func (f *Func) IsWriteBarrier(v *Value) bool {
	return v.Op == CCall && f.KnowsHeap() && f.callsName(v, f.Proc.Layout.WriteBarrier)
}

func (f *Func) callsName(call *Value, name string) bool {
	callee := f.Callee(call)
	return callee != 0 && name != "" && f.Module.Symbols[callee].Name == name
}

// IsSeldomTaken reports whether v is a call that will be put behind a test, and mostly skipped.
func (f *Func) IsSeldomTaken(v *Value) bool {
	return f.IsPoll(v) || f.IsAllocation(v) || f.IsWriteBarrier(v)
}

// RoomSize gives the bytes that v allocates, if it is an allocation and they are a constant number of words.
func (f *Func) RoomSize(v *Value) (bytes int64, ok bool) {
	const largest = 1 << 20
	if !f.IsAllocation(v) {
		return 0, false
	}
	bits, ok := f.ConstBits(f.Resolve(f.Operand(v, BytesPort)))
	return int64(bits), ok && bits <= largest && bits%ir.WordSize == 0
}

// RoomOf returns the allocation in whose room some bytes at an offset from an address are sure to lie, or 0.
func (f *Func) RoomOf(address ID, offset, size int64) ID {
	hp := &f.Values[f.Resolve(address)]
	if hp.Op != Result || abi.Port(hp.Aux) != abi.HpPort {
		return 0
	}
	bytes, ok := f.RoomSize(&f.Values[hp.Args[0]])
	if !ok || offset < ir.WordSize-bytes || offset > ir.WordSize-size {
		return 0
	}
	return hp.Args[0]
}

// IsInNewObject reports whether a word is an address in the room of some allocation.
func (f *Func) IsInNewObject(word ID) bool {
	word = f.Resolve(word)
	if hp, offset, ok := f.ConstOperand(word, ir.Add, ir.I64); ok {
		return f.RoomOf(hp, int64(offset), 1) != 0
	}
	return f.RoomOf(word, 0, 1) != 0
}
