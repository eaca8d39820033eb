package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/dominators"
	"github.com/cmmc/cmmc/internal/grow"
)

// analysis is the scratch space of Analyze. Unless they say otherwise, its slices are indexed by
// a block's number in a depth-first preorder, counted from 1.
type analysis struct {
	number    []int32 // by BlockID; 0 if unreachable
	preorder  []BlockID
	postorder []BlockID
	tree      dominators.Tree
	stack     []visit
	scratch   []int32
	loops     []loopBuild
	work      []BlockID
	flows     []loopFlow // by LoopID
	exits     []exitFlow
}

type visit struct {
	block BlockID
	next  int32 // successors left to visit
}

// Analyze detaches unreachable blocks, and works out the order, dominators, loops and frequencies.
// Any change to the edges outdates them.
func (f *Func) Analyze() {
	f.AnalyzeEdges()
	f.EstimateFrequencies()
}

// AnalyzeEdges is Analyze without the frequencies, which need the code of the blocks.
func (f *Func) AnalyzeEdges() {
	f.search()
	f.findDominators()
	f.findLoops()
	f.orderBlocks()
}

// Dominates reports whether every path to b passes through a. A block dominates itself.
func (f *Func) Dominates(a, b BlockID) bool {
	above, first := &f.Blocks[a], f.Blocks[b].treeFirst
	return above.treeFirst <= first && first <= above.treeLast
}

// DominatorSpan gives b's number in a preorder of the dominator tree, counted from 0, and the
// greatest number among the blocks that it dominates.
func (b *Block) DominatorSpan() (first, last int32) { return b.treeFirst, b.treeLast }

// search visits successors last to first, which puts them first to last in reverse postorder.
func (f *Func) search() {
	a := &f.analysis
	a.number = grow.Cleared(a.number, len(f.Blocks))
	a.preorder, a.postorder = append(a.preorder[:0], NoBlock), a.postorder[:0]
	a.tree.Reset(len(f.Blocks))
	enter := func(b BlockID, parent int32) {
		a.number[b], a.preorder = a.tree.Add(parent), append(a.preorder, b)
		top := grow.Extend(&a.stack)
		top.block, top.next = b, int32(len(f.Blocks[b].Succs))
	}
	for enter(0, 0); len(a.stack) > 0; {
		top := &a.stack[len(a.stack)-1]
		if top.next == 0 {
			a.postorder = append(a.postorder, top.block)
			a.stack = a.stack[:len(a.stack)-1]
			continue
		}
		top.next--
		if succ := f.Blocks[top.block].Succs[top.next]; a.number[succ] == 0 {
			enter(succ, a.number[top.block])
		}
	}
	if len(a.postorder) < len(f.Blocks) {
		f.detachUnreachable()
	}
}

func (f *Func) detachUnreachable() {
	unreachable := func(b BlockID) bool { return f.analysis.number[b] == 0 }
	for id := range BlockID(len(f.Blocks)) {
		b := &f.Blocks[id]
		if unreachable(id) {
			b.Index, b.Kind, b.Control = -1, Exit, 0
			b.Phis, b.Code, b.Preds, b.Succs = b.Phis[:0], b.Code[:0], b.Preds[:0], b.Succs[:0]
			continue
		}
		for _, pred := range b.Preds {
			if unreachable(pred) {
				f.RemovePreds(id, unreachable)
				break
			}
		}
	}
}

func (f *Func) findDominators() {
	a := &f.analysis
	for n := int32(len(a.preorder)) - 1; n > 1; n-- {
		for _, pred := range f.Blocks[a.preorder[n]].Preds {
			a.tree.Edge(a.number[pred], n)
		}
	}
	a.tree.Solve()
	// Children are numbered in the order of the code, so that values made in this order lie in memory
	// as passes visit them.
	for _, id := range slices.Backward(a.postorder) {
		b := &f.Blocks[id]
		idom, first, last := a.tree.Place(a.number[id])
		b.Idom, b.treeFirst, b.treeLast = a.preorder[idom], first, last
	}
}
