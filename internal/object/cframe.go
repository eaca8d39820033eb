package object

import "math/bits"

// CFrame tells C's unwinders how to get from a procedure to the C code that called it, or that called
// the innermost raw entry: Cmm calls leave nothing on the C stack, so there are no steps between.
type CFrame struct {
	Symbol SymbolID
	// Personality, if set, is a local C function that the unwinder calls as it passes the procedure.
	Personality SymbolID
	Saved       SavedRegisters
	Rows        []CStackRow // by increasing offset; the first is at 0
}

// SavedRegisters has a bit for each of C's registers that a raw entry keeps, by its number in an
// encoding, plus 32 for a float. They lie in that order, from a multiple of 16, at the top of the frame.
type SavedRegisters uint64

// CStack is the state of the C stack at an instruction.
type CStack struct {
	Depth int32 // from the stack pointer up to where it stood before C's call
	Saved bool  // C's registers are in the frame
}

// CStackRow holds from its offset in a procedure to that of the next row.
type CStackRow struct {
	Offset uint32
	CStack
}

// EachSaved gives the DWARF number of each register, and its offset from the canonical frame address.
func (a *Arch) EachSaved(saved SavedRegisters, visit func(register byte, offset int64)) {
	offset := -a.CStackBias - int64(bits.OnesCount64(uint64(saved))+1)/2*16
	for ; saved != 0; saved &= saved - 1 {
		visit(a.DWARF.Number(bits.TrailingZeros64(uint64(saved))), offset)
		offset += 8
	}
}
