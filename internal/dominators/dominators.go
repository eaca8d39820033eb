// Package dominators finds the dominator tree of a graph, by the Semi-NCA algorithm of Georgiadis.
//
// The caller searches the graph depth first and calls Add for each node that it enters. It then gives
// every Edge between those nodes, calls Solve, and calls Place for each node.
package dominators

import "github.com/cmmc/cmmc/internal/grow"

// Tree names the nodes by their number in the search, counted from 1. Its storage can be reused.
type Tree struct {
	nodes []node
	path  []int32
}

type node struct{ parent, ancestor, semi, label, idom, size int32 }

// Reset empties t, and makes room for so many nodes.
func (t *Tree) Reset(nodes int) { t.nodes = append(grow.Emptied(t.nodes, nodes+1), node{}) }

// Add numbers a node that the search has entered from parent, which is 0 for the root.
func (t *Tree) Add(parent int32) int32 {
	n := int32(len(t.nodes))
	added := grow.Extend(&t.nodes)
	added.parent, added.ancestor, added.semi, added.label, added.size = parent, parent, n, n, 1
	return n
}

// Edge takes account of an edge. They must come by decreasing `to`.
func (t *Tree) Edge(from, to int32) {
	if from > to {
		from = t.leastSemi(from, to)
	}
	target := &t.nodes[to]
	target.semi = min(target.semi, from)
	target.label = target.semi
}

// leastSemi gives the least semidominator on the tree path from n up through the nodes after
// `done`, and shortens that path.
func (t *Tree) leastSemi(n, done int32) int32 {
	nodes, path := t.nodes, t.path[:0]
	for at := n; nodes[at].ancestor > done; at = nodes[at].ancestor {
		path = append(path, at)
	}
	for i := len(path) - 1; i >= 0; i-- {
		below := &nodes[path[i]]
		above := &nodes[below.ancestor]
		below.label, below.ancestor = min(below.label, above.label), above.ancestor
	}
	t.path = path
	return nodes[n].label
}

// Solve finds the immediate dominators.
func (t *Tree) Solve() {
	nodes, count := t.nodes, int32(len(t.nodes))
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
}

// Place numbers n in a preorder of the tree, counted from 0, so that it dominates just the nodes from
// first to last. It must come after its immediate dominator, which is 0 for the root.
func (t *Tree) Place(n int32) (idom, first, last int32) {
	// From here on, label is the next free number within a node's subtree.
	placed := &t.nodes[n]
	above := &t.nodes[placed.idom]
	first = above.label
	above.label += placed.size
	placed.label = first + 1
	return placed.idom, first, first + placed.size - 1
}
