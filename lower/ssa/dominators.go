package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
)

// analysis is the scratch space of Analyze. Unless they say otherwise, its slices are indexed by
// a block's number in a depth-first preorder, counted from 1.
type analysis struct {
	number    []int32 // by BlockID; 0 if unreachable
	preorder  []BlockID
	postorder []BlockID
	nodes     []treeNode
	stack     []visit
	scratch   []int32
	loops     []loopBuild
	work      []BlockID
}

type treeNode struct{ parent, ancestor, semi, label, idom, size int32 }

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
	a.nodes = append(grow.Emptied(a.nodes, len(f.Blocks)+1), treeNode{})
	enter := func(b BlockID, parent int32) {
		n := int32(len(a.preorder))
		a.number[b], a.preorder = n, append(a.preorder, b)
		node := grow.Extend(&a.nodes)
		node.parent, node.ancestor, node.semi, node.label, node.size = parent, parent, n, n, 1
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

// findDominators is the Semi-NCA algorithm of Georgiadis.
func (f *Func) findDominators() {
	a := &f.analysis
	nodes, count := a.nodes, int32(len(a.nodes))
	for n := count - 1; n > 1; n-- {
		semi := nodes[n].parent
		for _, pred := range f.Blocks[a.preorder[n]].Preds {
			semi = min(semi, a.leastSemi(a.number[pred], n))
		}
		nodes[n].semi, nodes[n].label = semi, semi
	}
	for n := int32(2); n < count; n++ {
		idom := nodes[n].parent
		for idom > nodes[n].semi {
			idom = nodes[idom].idom
		}
		nodes[n].idom = idom
	}
	for n := count - 1; n > 1; n-- {
		nodes[nodes[n].idom].size += nodes[n].size
	}
	// From here on, label is the next free number within a node's subtree. Children are numbered in
	// the order of the code, so that values made in this order lie in memory as passes visit them.
	nodes[0].label = 0
	for _, id := range slices.Backward(a.postorder) {
		node, b := &nodes[a.number[id]], &f.Blocks[id]
		b.Idom, b.treeFirst = a.preorder[node.idom], nodes[node.idom].label
		b.treeLast = b.treeFirst + node.size - 1
		nodes[node.idom].label += node.size
		node.label = b.treeFirst + 1
	}
}

// leastSemi gives the least semidominator on the tree path from n up through the nodes after
// `done`, and shortens that path.
func (a *analysis) leastSemi(n, done int32) int32 {
	if n <= done {
		return n
	}
	nodes, path := a.nodes, a.scratch[:0]
	for at := n; nodes[at].ancestor > done; at = nodes[at].ancestor {
		path = append(path, at)
	}
	for i := len(path) - 1; i >= 0; i-- {
		node := &nodes[path[i]]
		above := &nodes[node.ancestor]
		node.label, node.ancestor = min(node.label, above.label), above.ancestor
	}
	a.scratch = path
	return nodes[n].label
}
