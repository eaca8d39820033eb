// Package frame describes the stack of a running program, for all that writes or reads one: the
// emitter, the interpreter, the loader, DWARF, and the runtime, which gets these numbers as macros.
//
// A frame starts with a return address, and ends where the next one starts. There are two ways to find
// its size. A collector reads the table that lies in front of the return address. A backtrace must start
// at any instruction, and pass private calls, which have no table. So it looks the address up in the
// rows of its procedure, which give the distance from Sp to the procedure's own return address.
//
//	Sp ->  return point in g    g called f: the row before that point gives 24, and so does the table
//	       a local of g
//	       another
//	       start of handler     a pushed frame returns to the start of a procedure: see PushedSize
//	       its field
//	       return point in main
package frame

import "github.com/cmmc/cmmc/internal/ir"

// A frame's size is in bytes, unless it is one of the first two of these.
const (
	// Unknown is the size of a frame beyond which no return address can be found.
	Unknown = -1 << 31
	// Link stands for the size of a frame that has the address of the next one at LinkOffset.
	Link = -1

	// Unsaved is added to the size in a row at which the return address is not yet, or no longer, in
	// the frame, but where the machine's own call leaves it.
	Unsaved = 1
)

// Catchable is added to the trap of a row, in the table that programs read, if a fault there can become a throw.
const Catchable = 16

// LinkOffset is where a frame of size Link says that the stack goes on.
const LinkOffset = ir.WordSize

// PushedSize is the size of the frames that return to the start of p, or 0 if p takes none.
func PushedSize(p *ir.Proc) int32 {
	if p.Info == nil || p.Info.Kind != ir.InfoRet {
		return 0
	}
	switch p.Info.ClosureType {
	case ir.UnderflowFrame:
		if p.Layout != nil && p.Layout.GHC {
			return Unknown
		}
		return Link
	case ir.StopFrame, ir.RetFun:
		return Unknown
	}
	return int32(1+len(p.Info.Frame)) * ir.WordSize
}

// Stack is what [Walk] needs of a program that has stopped.
type Stack interface {
	// Word reads the stack, and fails outside it.
	Word(address uint64) (uint64, bool)
	// Visit is told of each return address, and gives the size of its frame, or Unknown to end the walk.
	Visit(returnAddress uint64) int32
}

// mostLinks ends a walk round a cycle, which a damaged stack may have.
const mostLinks = 1 << 16

// Walk visits the callers of the code that has stopped with the given Sp, and whose row has the given
// size. If that is Unsaved, the first return address is unsaved. rts/report/walk.cmm walks likewise.
func Walk(s Stack, sp uint64, size int32, unsaved uint64) {
	if size&Unsaved != 0 {
		sp += uint64(size - Unsaved)
		size = s.Visit(unsaved)
	}
	for links := 0; size != Unknown && links < mostLinks; {
		next, ok := sp+uint64(size), true
		if size == Link {
			next, ok = s.Word(sp + LinkOffset)
			links++
		}
		if !ok {
			return
		}
		returnAddress, ok := s.Word(next)
		if !ok {
			return
		}
		sp, size = next, s.Visit(returnAddress)
	}
}
