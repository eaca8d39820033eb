package construct

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// phiPlacer puts a phi where the iterated dominance frontier of a variable's assignments meets the
// blocks in which the variable is live.
type phiPlacer struct {
	links     []link // holds all the lists; links[0] ends each
	vars      []variableFacts
	blocks    []blockFacts
	work      []ssa.BlockID
	roots     []int32 // sorted indices into the order of blocks
	scanning  ssa.BlockID
	first     ssa.ID
	variables []variable // of each phi, from first on
}

type link struct {
	block ssa.BlockID
	index int32 // in a list of edges, the predecessor's position
	next  int32
}

type variableFacts struct {
	assignedIn, readIn int32 // lists of blocks; a read counts only before any assignment there
}

type blockFacts struct {
	phiEdges int32 // a list
	onward   int32 // a list of the successors and dominator children in which the variable is live
	// Each is one more than the latest variable of which it is true.
	assigns, live, linked, hasPhi variable
}

func (p *phiPlacer) variableOf(phi ssa.ID) variable { return p.variables[phi-p.first] }

// push adds a block to a list, unless it is at the front already.
func (p *phiPlacer) push(list *int32, block ssa.BlockID) {
	if p.links[*list].block != block {
		p.links = append(p.links, link{block: block, next: *list})
		*list = int32(len(p.links) - 1)
	}
}

func (p *phiPlacer) read(v variable) {
	if facts := &p.vars[v]; p.links[facts.assignedIn].block != p.scanning {
		p.push(&facts.readIn, p.scanning)
	}
}

func (p *phiPlacer) write(v variable) { p.push(&p.vars[v].assignedIn, p.scanning) }

func (b *Builder) placePhis() {
	p, f := &b.phis, b.f
	p.links, p.variables = append(p.links[:0], link{block: ssa.NoBlock}), p.variables[:0]
	p.blocks, p.first = ssa.Cleared(p.blocks, len(f.Blocks)), ssa.ID(len(f.Values))
	if !slices.ContainsFunc(f.Order, func(id ssa.BlockID) bool { return len(f.Blocks[id].Preds) > 1 }) {
		return
	}
	p.vars = ssa.Cleared(p.vars, b.variables())
	for _, id := range f.Order {
		p.scanning = id
		for i := b.spans[id].start; i < b.spans[id].end; i++ {
			b.scanStmt(&b.p.Stmts[i])
		}
		if b.polls(id) {
			b.scanCall(cmm.StmtCall, &cmm.Call{})
		}
	}
	for v := range variable(len(p.vars)) {
		if facts := p.vars[v]; facts.readIn != 0 && facts.assignedIn != 0 {
			kept := len(p.links)
			// A single assignment needs no phi unless some path to a read avoids it.
			if p.findLive(f, v); p.links[facts.assignedIn].next != 0 || p.blocks[0].live == v+1 {
				p.place(f, v, b.typeOf(v))
			}
			p.links = p.links[:kept]
		}
	}
	for _, id := range f.Order {
		if len(f.Blocks[id].Phis) == 0 {
			continue
		}
		for i, pred := range f.Blocks[id].Preds {
			p.push(&p.blocks[pred].phiEdges, id)
			p.links[len(p.links)-1].index = int32(i)
		}
	}
}

// findLive marks the blocks on entry to which v is live, and links each from the blocks before it.
func (p *phiPlacer) findLive(f *ssa.Func, v variable) {
	mark, work := v+1, p.work[:0]
	for l := p.vars[v].assignedIn; l != 0; l = p.links[l].next {
		p.blocks[p.links[l].block].assigns = mark
	}
	for l := p.vars[v].readIn; l != 0; l = p.links[l].next {
		p.blocks[p.links[l].block].live = mark
		work = append(work, p.links[l].block)
	}
	for len(work) > 0 {
		id := work[len(work)-1]
		work = work[:len(work)-1]
		block := &f.Blocks[id]
		if len(block.Preds) > 1 {
			p.linkOnward(block.Idom, id, mark)
		}
		for _, pred := range block.Preds {
			p.linkOnward(pred, id, mark)
			if facts := &p.blocks[pred]; facts.live != mark && facts.assigns != mark {
				facts.live = mark
				work = append(work, pred)
			}
		}
	}
	p.work = work
}

func (p *phiPlacer) linkOnward(from, to ssa.BlockID, mark variable) {
	facts := &p.blocks[from]
	if facts.linked != mark {
		facts.linked, facts.onward = mark, 0
	}
	p.push(&facts.onward, to)
}

// place walks down the dominator tree from each assignment, the last in order first, and looks for
// edges that leave its subtree. No block is walked twice, since an edge that leaves an assignment's
// subtree also leaves those within it (Sreedhar and Gao). Frontiers themselves can be quadratic.
func (p *phiPlacer) place(f *ssa.Func, v variable, t cmm.Type) {
	mark, roots := v+1, p.roots[:0]
	for l := p.vars[v].assignedIn; l != 0; l = p.links[l].next {
		roots = append(roots, f.Blocks[p.links[l].block].Index)
	}
	slices.Reverse(roots)
	for len(roots) > 0 {
		root := f.Order[roots[len(roots)-1]]
		roots = roots[:len(roots)-1]
		first, last := f.Blocks[root].DominatorSpan()
		for p.work = append(p.work[:0], root); len(p.work) > 0; {
			id := p.work[len(p.work)-1]
			p.work = p.work[:len(p.work)-1]
			if p.blocks[id].linked != mark {
				continue
			}
			p.blocks[id].linked = 0
			for l := p.blocks[id].onward; l != 0; l = p.links[l].next {
				to := p.links[l].block
				block, facts := &f.Blocks[to], &p.blocks[to]
				if at, _ := block.DominatorSpan(); block.Idom == id {
					p.work = append(p.work, to)
				} else if (at <= first || at > last) && facts.hasPhi != mark {
					facts.hasPhi = mark
					f.NewPhi(to, t)
					p.variables = append(p.variables, v)
					i, _ := slices.BinarySearch(roots, block.Index)
					roots = slices.Insert(roots, i, block.Index)
				}
			}
		}
	}
	p.roots = roots
}

func (b *Builder) fillSuccessorPhis() {
	p, f := &b.phis, b.f
	for l := p.blocks[b.block].phiEdges; l != 0; l = p.links[l].next {
		for _, phi := range f.Blocks[p.links[l].block].Phis {
			value := b.value(p.variableOf(phi))
			f.Args(&f.Values[phi])[p.links[l].index] = value
		}
	}
}

// threaded are the registers that every call and exit passes on, whatever it names.
const threaded = cmm.RegSet(1)<<cmm.SpLim | cmm.RegSet(1)<<cmm.Hp

// firstReg is the lowest register of a set that is not empty.
func firstReg(set cmm.RegSet) cmm.Reg { return cmm.Reg(bits.TrailingZeros64(uint64(set))) }

func (b *Builder) scanStmt(s *cmm.Stmt) {
	p := &b.phis
	b.scanExpr(s.X)
	b.scanExpr(s.Y)
	switch {
	case s.Kind == cmm.StmtAssign || s.Kind == cmm.StmtReserve:
		p.write(variable(s.Local()))
	case s.Kind == cmm.StmtSetReg:
		p.write(b.registerVariable(s.Reg()))
	case s.HasCall():
		b.scanCall(s.Kind, &b.p.Calls[s.Index])
	}
}

func (b *Builder) scanCall(kind cmm.StmtKind, call *cmm.Call) {
	p := &b.phis
	b.scanExpr(call.Target)
	for _, e := range call.Args {
		b.scanExpr(e)
	}
	for _, e := range call.Frame {
		b.scanExpr(e)
	}
	if kind != cmm.StmtCCall && kind != cmm.StmtPrim && kind != cmm.StmtPush {
		for set := threaded | canonicalSet(call.Live); set != 0; set &= set - 1 {
			p.read(b.registerVariable(firstReg(set)))
		}
	}
	if kind == cmm.StmtCall {
		for set := threaded | b.named; set != 0; set &= set - 1 {
			p.write(b.registerVariable(firstReg(set)))
		}
	}
	for _, local := range call.Results {
		p.write(variable(local))
	}
}

func (b *Builder) scanExpr(id cmm.ExprID) {
	for id != 0 {
		e := &b.p.Exprs[id]
		switch e.Kind {
		case cmm.ExprLocal:
			b.phis.read(variable(e.Local()))
		case cmm.ExprReg:
			b.phis.read(b.registerVariable(e.Reg()))
		case cmm.ExprLoad, cmm.ExprOp:
			b.scanExpr(e.Args[1])
			b.scanExpr(e.Args[2])
			id = e.Args[0]
			continue
		}
		return
	}
}
