package emit

import (
	"encoding/binary"

	"github.com/cmmc/cmmc/internal/frame"
	"github.com/cmmc/cmmc/internal/grow"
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
		flags = frame.HasWord
		attached = binary.LittleEndian.AppendUint64(nil, uint64(constant.Aux))
	}
	if constant.Op == ssa.Symbol {
		flags |= frame.WordIsDistance
	}
	if site.Pinned {
		flags |= frame.Pinned
	}
	if site.Copyable {
		flags |= frame.Copyable
	}
	if site.Catches {
		flags |= frame.CatchFlags(int(site.StackResults))
	}
	if site.Poll && e.ssa.Frame.HoldsRoom {
		flags |= frame.HoldsRoom
	}
	if layout := e.ssa.Proc.Layout; layout != nil && layout.GHC {
		flags = 0 // GHC reads that field as a table of static references
	}
	e.table = frame.AppendTable(e.table[:0], e.pointers, flags, attached)
	e.Buffer.Align(word, word)
	if constant.Op != ssa.Symbol {
		e.Buffer.Data(e.table)
		return
	}
	// Code is never relocated, so an address is kept as its distance from the return address.
	at := len(e.table) + frame.WordAt
	e.Buffer.Data(e.table[:at])
	e.Buffer.Distance(constant.Symbol(), constant.Aux+frame.WordAt)
	e.Buffer.Data(e.table[at+word:])
}
