// Package loops describes natural loops for the passes: their preheaders, latches, exits and blocks.
package loops

import (
	"iter"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// MaxHeight keeps the loop passes to the inner levels of a nest, and so keeps them linear.
const MaxHeight = 5

// Loop describes a natural loop. Its preheader is the block that dominates its header, which is a true
// one, with no other successor, once the pass manager has prepared the loops.
type Loop struct {
	ssa.Loop
	ID        ssa.LoopID
	Preheader ssa.BlockID
	Latch     ssa.BlockID // NoBlock if there are several
}

// HasOtherCycles reports whether l holds a cycle that is no natural loop.
func (l *Loop) HasOtherCycles(f *ssa.Func) bool {
	return slices.ContainsFunc(l.Blocks(f), func(id ssa.BlockID) bool { return f.EntersCycle(id) })
}

// Blocks are all those of l, in order.
func (l *Loop) Blocks(f *ssa.Func) []ssa.BlockID { return f.Order[l.Start:l.End] }

// OwnBlocks yields the blocks of l that are neither cold nor in an inner loop, and whether the first
// iteration is certain to reach each.
func (l *Loop) OwnBlocks(f *ssa.Func) iter.Seq2[ssa.BlockID, bool] {
	return func(yield func(ssa.BlockID, bool) bool) {
		reach := l.Start // how far an edge from the blocks so far can go; one that ends the iteration goes all the way
		for _, id := range l.Blocks(f) {
			if b := &f.Blocks[id]; b.Loop == l.ID && !b.Cold && !yield(id, reach <= b.Index) {
				return
			}
			for _, succ := range f.Blocks[id].Succs {
				if to := f.Blocks[succ].Index; to > f.Blocks[id].Index {
					reach = max(reach, to)
				} else {
					reach = math.MaxInt32
				}
			}
		}
	}
}

// Varies reports whether a value is computed in l.
func (l *Loop) Varies(f *ssa.Func, id ssa.ID) bool {
	in := f.Values[id].Block
	return in != ssa.NoBlock && l.Contains(&f.Blocks[in])
}

// ExitOf returns the index of the successor by which an If leaves l, or -1.
func (l *Loop) ExitOf(f *ssa.Func, b *ssa.Block) int {
	if b.Kind != ssa.If {
		return -1
	}
	return slices.IndexFunc(b.Succs, func(succ ssa.BlockID) bool { return !l.Contains(&f.Blocks[succ]) })
}

// CallsOften reports whether l makes a call that leaves nothing in registers, other than on a cold path.
func (l *Loop) CallsOften(f *ssa.Func) bool {
	often := f.Blocks[l.Header].Frequency / 2
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		for _, value := range b.Code {
			if v := &f.Values[value]; v.Op == ssa.Call && !f.IsSeldomTaken(v) && b.Frequency >= often {
				return true
			}
		}
	}
	return false
}

// NewPhi adds a variable to l.
func (l *Loop) NewPhi(f *ssa.Func, t ir.Type, start, next ssa.ID) ssa.ID {
	phi := f.NewPhi(l.Header, t)
	args := f.Args(&f.Values[phi])
	for i, pred := range f.Blocks[l.Header].Preds {
		args[i] = next
		if pred == l.Preheader {
			args[i] = start
		}
	}
	return phi
}

// LastCertainBlock is the last block that every iteration passes before it goes round again.
func (l *Loop) LastCertainBlock(f *ssa.Func) ssa.BlockID {
	last := ssa.NoBlock
	for _, pred := range f.Blocks[l.Header].Preds {
		if !l.Contains(&f.Blocks[pred]) {
			continue
		}
		if last == ssa.NoBlock {
			last = pred
		}
		last = f.CommonDominator(last, pred, l.Header)
	}
	return last
}

// At describes the loop that a block heads. It need not have a preheader.
func At(f *ssa.Func, header ssa.BlockID) *Loop {
	b := &f.Blocks[header]
	return &Loop{Loop: f.Loops[b.Loop], ID: b.Loop, Preheader: b.Idom, Latch: ssa.NoBlock}
}

// Around describes the innermost loop of a block, or else the whole procedure. It need not have a preheader.
func Around(f *ssa.Func, b *ssa.Block) Loop {
	loop := f.Loops[b.Loop]
	return Loop{Loop: loop, ID: b.Loop, Preheader: f.Blocks[loop.Header].Idom, Latch: ssa.NoBlock}
}

// IsLeftFrom reports whether a block has a successor outside l.
func (l *Loop) IsLeftFrom(f *ssa.Func, id ssa.BlockID) bool {
	return slices.ContainsFunc(f.Blocks[id].Succs, func(succ ssa.BlockID) bool { return !l.Contains(&f.Blocks[succ]) })
}

// ExitingBlocks yields the blocks of l that have a successor outside it.
func (l *Loop) ExitingBlocks(f *ssa.Func) iter.Seq[ssa.BlockID] {
	return func(yield func(ssa.BlockID) bool) {
		for _, id := range l.Blocks(f) {
			if l.IsLeftFrom(f, id) && !yield(id) {
				return
			}
		}
	}
}

// FindLatch sets the latch by the edges as they are now.
func (l *Loop) FindLatch(f *ssa.Func) {
	l.Latch = ssa.NoBlock
	if header := &f.Blocks[l.Header]; len(header.Preds) == 2 {
		l.Latch = header.OtherPred(l.Preheader)
	}
}

// Forest describes every loop of a procedure, by [ssa.LoopID].
type Forest []Loop

// Compute describes the loops of f.
func (forest *Forest) Compute(f *ssa.Func) {
	all := grow.Cleared(*forest, len(f.Loops))
	for id := ssa.LoopID(len(f.Loops) - 1); id > 0; id-- {
		l := &all[id]
		l.Loop, l.ID = f.Loops[id], id
		l.Preheader = f.Blocks[l.Header].Idom
		l.FindLatch(f)
	}

	*forest = all
}
