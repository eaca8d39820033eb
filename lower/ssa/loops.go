package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// LoopID indexes [Func.Loops]. Zero means no loop.
type LoopID int32

// Loop is a natural loop: a cycle with one entry. Other cycles are not recognised.
type Loop struct {
	Header     BlockID
	Parent     LoopID
	Depth      int32
	Height     int32 // the levels of loops within it
	Start, End int32 // its blocks, inner loops included, are Order[Start:End]
	HasInner   bool
}

// Contains reports whether b is in l or in one of its inner loops.
func (l *Loop) Contains(b *Block) bool { return l.Start <= b.Index && b.Index < l.End }

// IsHeader reports whether b is the header of a loop.
func (f *Func) IsHeader(b BlockID) bool {
	loop := f.Blocks[b].Loop
	return loop != 0 && f.Loops[loop].Header == b
}

type loopBuild struct {
	outermost LoopID // a union-find link to the largest loop found so far around this one
	size      int32
	next      int32 // the next free place in Order
}

// findLoops numbers the headers from the outside in, and then claims blocks from the inside out.
func (f *Func) findLoops() {
	a := &f.analysis
	f.Loops = append(f.Loops[:0], Loop{})
	a.loops = append(a.loops[:0], loopBuild{})
	for _, id := range slices.Backward(a.postorder) {
		b := &f.Blocks[id]
		b.Loop = 0
		for _, pred := range b.Preds {
			if f.Dominates(id, pred) {
				b.Loop = LoopID(len(f.Loops))
				f.Loops = append(f.Loops, Loop{Header: id})
				a.loops = append(a.loops, loopBuild{outermost: b.Loop, size: 1})
				break
			}
		}
	}
	for loop := LoopID(len(f.Loops) - 1); loop > 0; loop-- {
		f.claimBody(loop)
	}
}

func (f *Func) claimBody(loop LoopID) {
	a := &f.analysis
	header, work := f.Loops[loop].Header, a.work[:0]
	for _, pred := range f.Blocks[header].Preds {
		if f.Dominates(header, pred) {
			work = append(work, pred)
		}
	}
	for len(work) > 0 {
		b := &f.Blocks[work[len(work)-1]]
		work = work[:len(work)-1]
		if b.Loop == 0 {
			b.Loop = loop
			a.loops[loop].size++
		} else if inner := a.outermost(b.Loop); inner != loop {
			f.Loops[inner].Parent, a.loops[inner].outermost = loop, loop
			f.Loops[loop].Height = max(f.Loops[loop].Height, f.Loops[inner].Height+1)
			a.loops[loop].size += a.loops[inner].size
			b = &f.Blocks[f.Loops[inner].Header]
		} else {
			continue
		}
		work = append(work, b.Preds...)
	}
	a.work = work
}

func (a *analysis) outermost(loop LoopID) LoopID {
	for a.loops[loop].outermost != loop {
		link := &a.loops[loop].outermost
		*link = a.loops[*link].outermost
		loop = *link
	}
	return loop
}

// orderBlocks is reverse postorder, with each loop's blocks drawn together after its header.
func (f *Func) orderBlocks() {
	a := &f.analysis
	f.Order = grow.Cleared(f.Order, len(a.postorder))
	f.Loops[0].End = int32(len(f.Order))
	for _, id := range slices.Backward(a.postorder) {
		b := &f.Blocks[id]
		build := &a.loops[b.Loop]
		if f.IsHeader(id) {
			loop := &f.Loops[b.Loop]
			parent := &f.Loops[loop.Parent]
			loop.Depth, parent.HasInner = parent.Depth+1, true
			loop.Start = a.loops[loop.Parent].next
			loop.End, build.next = loop.Start+build.size, loop.Start
			a.loops[loop.Parent].next = loop.End
		}
		b.Index, f.Order[build.next] = build.next, id
		build.next++
	}
}
