package emit

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/object"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// noRoots stands for the site of a call that the allocator has not seen.
const noRoots = -1

// frameTable describes the frame of a call to the collector, in front of its return point.
func (e *Emitter) frameTable(site *ssa.CallSite, returnAddress int32, rootsOf int32) {
	e.pointers = grow.Cleared(e.pointers, int(site.FrameEnd-returnAddress)/word-1)
	markPointer := func(offset int32) { e.pointers[(offset-returnAddress)/word-1] = true }
	if rootsOf != noRoots {
		e.eachRoot(rootsOf, func(v *mach.VRegInfo, offset int32) {
			if v.Pointer {
				markPointer(offset)
			}
		})
	}
	e.eachSavedPointer(markPointer)
	var flags uint32
	var attached []byte
	constant := &e.ssa.Values[site.Word]
	if site.Word != 0 {
		flags = object.FrameHasWord
		attached = binary.LittleEndian.AppendUint64(nil, uint64(constant.Aux))
	}
	if constant.Op == ssa.Symbol {
		flags |= object.FrameWordIsDistance
	}
	if site.Pinned {
		flags |= object.FramePinned
	}
	if site.Copyable {
		flags |= object.FrameCopyable
	}
	if site.Poll && e.ssa.Frame.HoldsRoom {
		flags |= object.FrameHoldsRoom
	}
	if layout := e.ssa.Proc.Layout; layout != nil && layout.GHC {
		flags = 0 // GHC reads that field as a table of static references
	}
	e.table = object.AppendFrameTable(e.table[:0], e.pointers, flags, attached)
	e.Buffer.Align(word, word)
	if constant.Op != ssa.Symbol {
		e.Buffer.Data(e.table)
		return
	}
	// Code is never relocated, so an address is kept as its distance from the return address.
	const wordOffset = 3 * word
	at := len(e.table) - wordOffset
	e.Buffer.Data(e.table[:at])
	e.Buffer.Distance(constant.Symbol(), constant.Aux-wordOffset)
	e.Buffer.Data(e.table[at+word:])
}
