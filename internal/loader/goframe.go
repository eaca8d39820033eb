package loader

import "unsafe"

// goFrame is where entry_*.s keeps Go's argument and result registers. A quick call has its Cmm
// stack here instead, and below. The arguments that Go passed on the stack lie above.
type goFrame struct {
	ints   [goIntRegisters]uint64
	floats [goFloatRegisters]uint64
	anchor anchor
}

const (
	// frameGap is the distance from the end of a goFrame to the caller's stack pointer.
	frameGap    = 40
	stackArgsAt = unsafe.Sizeof(goFrame{}) + frameGap + 8
)

// anchor is the part of a record that the signal handler uses. A quick call has no more than this.
type anchor struct {
	self   uintptr // the complement of BaseReg, by which the handler knows a call; BaseReg for an inner thread
	machSp uintptr
	stop   uintptr // where the handler sends the call
	sp     uintptr

	signal, pc, address uintptr
	link                uintptr // the machine's own return address, if the call stopped in Cmm or on entry to C
	cArgument           uintptr
}
