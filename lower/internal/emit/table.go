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
	flags := e.ssa.TableFlags(site, int(site.StackResults))
	var attached []byte
	constant := &e.ssa.Values[site.Word]
	if site.Word != 0 {
		attached = binary.LittleEndian.AppendUint64(nil, uint64(constant.Aux))
	}
	if constant.Op == ssa.Symbol && flags != 0 {
		flags |= frame.WordIsDistance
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
