package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/ir"
)

// TableFlags are those of the frame table of a call, but for how its word is kept.
func (f *Func) TableFlags(site *CallSite, stackResults int) (flags uint32) {
	if layout := f.Proc.Layout; layout != nil && layout.GHC {
		return 0 // GHC reads that field as a table of static references
	}
	if site.Word != 0 {
		flags |= frame.HasWord
	}
	if site.Pinned {
		flags |= frame.Pinned
	}
	if site.Copyable {
		flags |= frame.Copyable
	}
	if site.Catches {
		flags |= frame.CatchFlags(stackResults)
	}
	if site.Poll && f.Frame.HoldsRoom {
		flags |= frame.HoldsRoom
	}
	return flags
}

// pinnedRoom is what a procedure that calls inside a push asks for on behalf of its callees. A runtime
// cannot move that frame, so a loop in it would otherwise grow the stack at each call.
const pinnedRoom = 512

// RoomForCallees is the stack that the procedure's check asks for beyond its own frames.
func (f *Func) RoomForCallees() int32 {
	isImmovable := func(site CallSite) bool { return site.Pinned && !site.Copyable && !site.Poll }
	switch {
	case f.Proc.FixedFrame:
		return ir.FixedFrameRoom
	case slices.ContainsFunc(f.Calls, isImmovable):
		return pinnedRoom
	}
	return 0
}
