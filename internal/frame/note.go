package frame

import "github.com/cmmc/cmmc/internal/ir"

// A C function may hide Sp and BaseReg anywhere. So profiled code leaves a note of them on the C stack
// while it calls C, and the profiler searches for the mark. These are the offsets of its fields.
const (
	NoteMarkAt = iota * ir.WordSize
	NoteSpAt
	NoteBaseRegAt
	NotePCAt
	NoteScratchAt // keeps a register while the note is made
	_
	NoteSize
)

// NoteMark is the first word of a note.
const NoteMark = 0x5e70_4e9c_a11c_33c7
