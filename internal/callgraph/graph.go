// Package callgraph says which procedures of a module call which, and what each may do with all that
// it calls.
//
// A [Graph] holds the direct calls and jumps, and the [Traits] of each body. [Propagate] carries any
// set of facts from callees to callers. [Summaries] are the effects on memory that an optimiser needs.
package callgraph

import (
	"iter"

	"github.com/cmmc/cmmc/internal/ir"
)

// Graph is the call graph of a module. Procedures are named by their index in it.
type Graph struct {
	Module *ir.Module
	Nodes  []Node
	// BottomUp lists the procedures so that each strongly connected component is contiguous, and comes
	// after those that it calls.
	BottomUp []int32
	// These are the global registers that any procedure reads, and those that any assigns.
	ReadRegisters, SetRegisters ir.RegSet

	edges       []Edge  // by caller, in the order of its statements
	addressUses []int32 // by symbol, other than as the target of a call or a jump
}

// Node is a procedure.
type Node struct {
	Traits Traits // of its own statements
	// Height is at least 1, and more than that of each callee but those that close a cycle.
	Height    int32
	Component int32 // callees have lower numbers, or the same
	Recursive bool  // it lies on a cycle of direct calls and jumps

	firstEdge, endEdge int32
	lastCaller         int32 // one more than an index into edges
}

// EdgeKind is a set of the ways to reach a procedure.
type EdgeKind uint8

// The kinds of edge.
const (
	Call EdgeKind = 1 << iota
	Jump
	AnyEdge = Call | Jump
)

// Edge is a call or a jump, in the Cmm convention, that names a procedure of the module.
type Edge struct {
	From, To int32
	Stmt     int32 // of From
	Kind     EdgeKind

	nextCaller int32 // as Node.lastCaller
}

// New builds the graph of m, whose primitives may or may not have been expanded.
func New(m *ir.Module) *Graph {
	g := &Graph{Module: m, Nodes: make([]Node, len(m.Procs)), addressUses: make([]int32, len(m.Symbols))}
	s := scanner{Graph: g}
	for i := range m.Procs {
		s.scan(int32(i))
	}
	for _, data := range m.Data {
		for i := range data.Items {
			if item := &data.Items[i]; item.Kind == ir.ItemAddress {
				g.addressUses[item.Symbol]++
			}
		}
	}
	g.findComponents()
	return g
}

// Callees returns the edges that leave a procedure.
func (g *Graph) Callees(proc int32) []Edge {
	n := &g.Nodes[proc]
	return g.edges[n.firstEdge:n.endEdge]
}

// Callers yields the edges that reach a procedure.
func (g *Graph) Callers(proc int32) iter.Seq[*Edge] {
	return func(yield func(*Edge) bool) {
		for at := g.Nodes[proc].lastCaller; at != 0; at = g.edges[at-1].nextCaller {
			if !yield(&g.edges[at-1]) {
				return
			}
		}
	}
}

// IsCalled reports whether any edge reaches a procedure.
func (g *Graph) IsCalled(proc int32) bool { return g.Nodes[proc].lastCaller != 0 }

// HasEdges reports whether any procedure calls or jumps to one by name.
func (g *Graph) HasEdges() bool { return len(g.edges) > 0 }

// AddressUses counts the uses of a symbol other than as the target of a call, or of a jump with arguments.
func (g *Graph) AddressUses(symbol ir.SymbolID) int32 { return g.addressUses[symbol] }

// AddressTaken reports whether a symbol has any such use.
func (g *Graph) AddressTaken(symbol ir.SymbolID) bool { return g.addressUses[symbol] > 0 }

// Target returns the symbol that a call in p names, or 0 if it goes through a pointer.
func Target(p *ir.Proc, call *ir.Call) ir.SymbolID {
	if e := &p.Exprs[call.Target]; e.Kind == ir.ExprSymbol {
		return e.Symbol()
	}
	return 0
}

// Propagate adds to the set of each procedure those of all that it reaches by the given kinds of edge.
// A procedure is visited again only when its set has grown, so at most once for each bit.
func Propagate[Set ~uint8 | ~uint32 | ~uint64](g *Graph, sets []Set, along EdgeKind) {
	var grown []int32
	visited := make([]bool, len(sets))
	for _, proc := range g.BottomUp {
		visited[proc] = true
		grown = append(grown, proc)
		for len(grown) > 0 {
			callee := grown[len(grown)-1]
			grown = grown[:len(grown)-1]
			for e := range g.Callers(callee) {
				if e.Kind&along == 0 || sets[callee]&^sets[e.From] == 0 {
					continue
				}
				sets[e.From] |= sets[callee]
				if visited[e.From] {
					grown = append(grown, e.From)
				}
			}
		}
	}
}
