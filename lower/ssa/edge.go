package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// AddEdge makes `to` the next successor of `from`. Phis of `to` are the caller's to extend.
func (f *Func) AddEdge(from, to BlockID) {
	f.Blocks[from].Succs = append(f.Blocks[from].Succs, to)
	f.Blocks[to].Preds = append(f.Blocks[to].Preds, from)
}

// RemovePreds drops the predecessors of b for which gone is true, and their phi operands.
func (f *Func) RemovePreds(b BlockID, gone func(BlockID) bool) {
	block := &f.Blocks[b]
	for _, id := range block.Phis {
		phi := &f.Values[id]
		if phi.Op != Phi {
			continue
		}
		args, kept := f.Args(phi), 0
		for i, pred := range block.Preds {
			if !gone(pred) {
				args[kept] = args[i]
				kept++
			}
		}
		phi.Args[1] = ID(kept)
	}
	block.Preds = slices.DeleteFunc(block.Preds, gone)
}

// SplitCriticalEdges puts an empty block on each edge from a block with several successors to one
// with several predecessors or with phis, so that every edge has a place for moves.
func (f *Func) SplitCriticalEdges() {
	// Successors are replaced in a second sweep, so that the edges of a wide switch need no search.
	lastSplit := grow.Cleared(f.analysis.scratch, len(f.Blocks))
	f.analysis.scratch = lastSplit
	first := BlockID(len(f.Blocks))
	for _, to := range f.Order {
		if b := &f.Blocks[to]; len(b.Preds) < 2 && len(b.Phis) == 0 {
			continue
		}
		for i, from := range f.Blocks[to].Preds {
			if f.Blocks[from].Kind == Goto {
				continue
			}
			middle := f.NewBlock()
			b := &f.Blocks[middle]
			b.Stmt, b.Preds, b.Succs = f.Blocks[from].Stmt, append(b.Preds, from), append(b.Succs, to)
			f.Blocks[to].Preds[i] = middle
			b.Index, lastSplit[from] = lastSplit[from], int32(middle) // chains the new blocks of `from`
		}
	}
	replacement := grow.Cleared(f.analysis.number, int(first))
	f.analysis.number = replacement
	for _, from := range f.Order {
		if lastSplit[from] == 0 {
			continue
		}
		for middle := lastSplit[from]; middle != 0; middle = f.Blocks[middle].Index {
			replacement[f.Blocks[middle].Succs[0]] = middle
		}
		for i, to := range f.Blocks[from].Succs {
			if middle := replacement[to]; middle != 0 {
				f.Blocks[from].Succs[i], replacement[to] = BlockID(middle), 0
			}
		}
	}
}
