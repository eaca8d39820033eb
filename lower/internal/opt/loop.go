package opt

import (
	"iter"
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxLoopHeight keeps the loop passes to the inner levels of a nest, and so keeps them linear.
const maxLoopHeight = 5

// loop is a loop that has a preheader.
type loop struct {
	ssa.Loop
	id        ssa.LoopID
	preheader ssa.BlockID
	latch     ssa.BlockID // NoBlock if there are several
}

// loops gives each loop a preheader, and yields those that may be worth the work, inner ones first.
// The caller may add values and blocks. The counts of uses are fresh when the walk starts.
func (o *Optimizer) loops(yield func(*loop) bool) {
	f := o.f
	o.addPreheaders()
	o.refreshCounts()
	o.waits.reset()
	o.heights = grow.Cleared(o.heights, len(f.Loops))
	for id := ssa.LoopID(len(f.Loops) - 1); id > 0; id-- {
		l := &o.loop
		l.Loop, l.id, l.latch = f.Loops[id], id, ssa.NoBlock
		o.heights[l.Parent] = max(o.heights[l.Parent], o.heights[id]+1)
		header := &f.Blocks[l.Header]
		if o.heights[id] >= maxLoopHeight || header.Cold || len(header.Preds) > maxJoin {
			continue
		}
		if l.preheader = header.Idom; len(header.Preds) == 2 {
			l.latch = header.Preds[0] ^ header.Preds[1] ^ l.preheader
		}
		if !yield(l) {
			return
		}
	}
}

func (o *Optimizer) addPreheaders() {
	f := o.f
	blocks := len(f.Blocks)
	for i := 1; i < len(f.Loops); i++ {
		l := &f.Loops[i]
		way := &f.Blocks[f.Blocks[l.Header].Idom]
		if way.Kind != ssa.Goto || way.Succs[0] != l.Header {
			addPreheader(f, l)
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
		o.untidy = true
	}
}

func addPreheader(f *ssa.Func, l *ssa.Loop) {
	id := f.NewBlock()
	b, header := &f.Blocks[id], &f.Blocks[l.Header]
	outside := func(pred ssa.BlockID) bool { return !l.Contains(&f.Blocks[pred]) }
	for _, pred := range header.Preds {
		if outside(pred) {
			succs := f.Blocks[pred].Succs
			succs[slices.Index(succs, l.Header)], b.Preds = id, append(b.Preds, pred)
		}
	}
	for _, phi := range header.Phis {
		entering := f.Args(&f.Values[phi])[slices.Index(header.Preds, b.Preds[0])]
		if len(b.Preds) > 1 {
			entering = f.NewPhi(id, f.Values[phi].Type)
			args := f.Args(&f.Values[entering])[:0]
			for i, pred := range header.Preds {
				if outside(pred) {
					args = append(args, f.Args(&f.Values[phi])[i])
				}
			}
		}
		f.AppendArg(&f.Values[phi], entering)
	}
	b.Stmt = header.Stmt
	f.AddEdge(id, l.Header)
	f.RemovePreds(l.Header, func(pred ssa.BlockID) bool { return pred != id && outside(pred) })
}

// entersCycle reports whether a block is one of several ways into a cycle, which is then no loop.
func entersCycle(f *ssa.Func, id ssa.BlockID) bool {
	b := &f.Blocks[id]
	return slices.ContainsFunc(b.Preds, func(pred ssa.BlockID) bool {
		return f.Blocks[pred].Index > b.Index && !f.Dominates(id, pred)
	})
}

func (l *loop) hasOtherCycles(f *ssa.Func) bool {
	return slices.ContainsFunc(l.blocks(f), func(id ssa.BlockID) bool { return entersCycle(f, id) })
}

// blocks are all those of l, in order.
func (l *loop) blocks(f *ssa.Func) []ssa.BlockID { return f.Order[l.Start:l.End] }

// ownBlocks yields the blocks of l that are neither cold nor in an inner loop, and whether the first
// trip is certain to reach each.
func (l *loop) ownBlocks(f *ssa.Func) iter.Seq2[ssa.BlockID, bool] {
	return func(yield func(ssa.BlockID, bool) bool) {
		reach := l.Start // how far an edge from the blocks so far can go; one that ends the trip goes all the way
		for _, id := range l.blocks(f) {
			if b := &f.Blocks[id]; b.Loop == l.id && !b.Cold && !yield(id, reach <= b.Index) {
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

// varies reports whether a value is computed in l.
func (l *loop) varies(f *ssa.Func, id ssa.ID) bool {
	in := f.Values[id].Block
	return in != ssa.NoBlock && l.Contains(&f.Blocks[in])
}

// exitOf returns the index of the successor by which an If leaves l, or -1.
func (l *loop) exitOf(f *ssa.Func, b *ssa.Block) int {
	if b.Kind != ssa.If {
		return -1
	}
	return slices.IndexFunc(b.Succs, func(succ ssa.BlockID) bool { return !l.Contains(&f.Blocks[succ]) })
}

// callsOften reports whether l makes a call that leaves nothing in registers, other than on a cold path.
func (l *loop) callsOften(f *ssa.Func) bool {
	often := f.Blocks[l.Header].Frequency / 2
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		for _, value := range b.Code {
			if v := &f.Values[value]; v.Op == ssa.Call && !f.IsPoll(v) && b.Frequency >= often {
				return true
			}
		}
	}
	return false
}

// newPhi adds a variable to l.
func (l *loop) newPhi(f *ssa.Func, t ir.Type, start, next ssa.ID) ssa.ID {
	phi := f.NewPhi(l.Header, t)
	args := f.Args(&f.Values[phi])
	for i, pred := range f.Blocks[l.Header].Preds {
		if args[i] = next; pred == l.preheader {
			args[i] = start
		}
	}
	return phi
}

// lastCertainBlock is the last block that every iteration passes before it goes round again.
func (l *loop) lastCertainBlock(f *ssa.Func) ssa.BlockID {
	last := ssa.NoBlock
	for _, pred := range f.Blocks[l.Header].Preds {
		if !l.Contains(&f.Blocks[pred]) {
			continue
		}
		if last == ssa.NoBlock {
			last = pred
		}
		last = commonDominator(f, last, pred, l.Header)
	}
	return last
}

// loopAt describes the loop that a block heads. It need not have a preheader.
func loopAt(f *ssa.Func, header ssa.BlockID) *loop {
	b := &f.Blocks[header]
	return &loop{Loop: f.Loops[b.Loop], id: b.Loop, preheader: b.Idom, latch: ssa.NoBlock}
}
