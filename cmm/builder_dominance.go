package cmm

import (
	"slices"

	"github.com/cmmc/cmmc/internal/dominators"
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
)

// A result has a value only where every path has passed the place at which it was built. A place is
// the number of statements that had been built by then.

// distantUse is a use of a result in a later block than its own.
type distantUse struct {
	built, used  int32
	pos, builtAt ir.Pos
}

// noteUse records the use of a result that was built at a place, unless that is sure to precede it.
func (f *ProcBuilder) noteUse(built int32, builtAt ir.Pos) {
	if built <= f.blockStart {
		f.uses = grow.Append(f.uses, distantUse{built, int32(len(f.p.Stmts)), f.b.pos, builtAt})
	}
}

// noteUseOfLocal is noteUse for a result that a statement has put in a local.
func (f *ProcBuilder) noteUseOfLocal(v *Value) {
	built := v.result().stmt
	if s := &f.p.Stmts[built-1]; s.Kind == ir.StmtReserve && !slices.Contains(f.reserves, v.local()) {
		f.b.failf("the address of a Reserve is used after its body")
	}
	f.noteUse(built, f.p.Locals[v.local()].Pos)
}

// flowGraph is the blocks of a built procedure. Its storage is reused for the next.
type flowGraph struct {
	blockAt []int32 // by place
	placed  []int32 // by label: its block
	blocks  []flowBlock
	edges   []flowEdge // by the block that they leave
	order   []int32    // the reachable blocks, as the tree numbers them
	stack   []flowEdge
	tree    dominators.Tree
}

type flowBlock struct {
	firstEdge, lastArrival int32 // the second is one more than an index into edges
	number                 int32 // in the tree; 0 if it is unreachable
	first, last            int32 // see dominators.Tree.Place
}

type flowEdge struct{ from, to, nextArrival int32 }

// checkUses reports the first use that its result does not dominate. The procedure has been checked.
func (f *ProcBuilder) checkUses(g *flowGraph, report *ir.Reporter) {
	if len(f.uses) == 0 {
		return
	}
	g.build(f.p, f.built)
	g.findDominators()
	for _, use := range f.uses {
		def, user := &g.blocks[g.blockAt[use.built]], &g.blocks[g.blockAt[use.used]]
		if user.number != 0 && (def.number == 0 || user.first < def.first || user.first > def.last) {
			report.Errorf(use.pos, "a result is used on a path that has not built it; use a variable that every path sets")
			report.Notef(use.builtAt, "the result is built here")
			return
		}
	}
}

// build starts a block at each label, and after each try or statement that control does not pass.
func (g *flowGraph) build(p *ir.Proc, stmts []ir.Stmt) {
	g.blockAt, g.placed = grow.Cleared(g.blockAt, len(stmts)+1), grow.Cleared(g.placed, len(p.Labels))
	block := int32(0)
	for i := range stmts {
		if s := &stmts[i]; s.Kind == ir.StmtLabel {
			block++
			g.placed[s.Label()] = block
		} else if !p.Passes(s) || s.Kind == ir.StmtTry {
			block++
		}
		g.blockAt[i+1] = block
	}
	g.blocks, g.edges = grow.Cleared(g.blocks, int(block)+2), g.edges[:0]
	for i := range stmts {
		s, from := &stmts[i], g.blockAt[i]
		if g.blockAt[i+1] == from {
			continue
		}
		branch := func(label ir.LabelID) { g.addEdge(from, g.placed[label]) }
		if s.Kind == ir.StmtLabel {
			branch(s.Label())
		} else if label, certain := p.CertainTarget(s); certain {
			branch(label)
		} else {
			p.EachTarget(s, branch)
		}
		if s.Kind == ir.StmtTry {
			g.addEdge(from, from+1)
		}
		g.blocks[from+1].firstEdge = int32(len(g.edges))
	}
	g.blocks[block+1].firstEdge = int32(len(g.edges))
}

func (g *flowGraph) addEdge(from, to int32) {
	g.edges = append(g.edges, flowEdge{from, to, g.blocks[to].lastArrival})
	g.blocks[to].lastArrival = int32(len(g.edges))
}

func (g *flowGraph) findDominators() {
	g.tree.Reset(len(g.blocks))
	g.order = g.order[:0]
	enter := func(id, parent int32) {
		g.blocks[id].number, g.order = g.tree.Add(parent), append(g.order, id)
		g.stack = append(g.stack, g.edges[g.blocks[id].firstEdge:g.blocks[id+1].firstEdge]...)
	}
	for enter(0, 0); len(g.stack) > 0; {
		edge := g.stack[len(g.stack)-1]
		g.stack = g.stack[:len(g.stack)-1]
		if g.blocks[edge.to].number == 0 {
			enter(edge.to, g.blocks[edge.from].number)
		}
	}
	for _, id := range slices.Backward(g.order) {
		for at := g.blocks[id].lastArrival; at != 0; at = g.edges[at-1].nextArrival {
			if from := g.blocks[g.edges[at-1].from].number; from != 0 {
				g.tree.Edge(from, g.blocks[id].number)
			}
		}
	}
	g.tree.Solve()
	for _, id := range g.order {
		b := &g.blocks[id]
		_, b.first, b.last = g.tree.Place(b.number)
	}
}
