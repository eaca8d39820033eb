package construct

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// phiPlacer puts a phi at each join where a variable is live, and may have been assigned since the
// join's dominator. It works on a group of variables at once, one to a bit.
type phiPlacer struct {
	links     []link // holds all the lists; links[0] ends each
	vars      []variableFacts
	phiEdges  []int32 // by block: a list of the edges from it that lead to phis
	scanning  ssa.BlockID
	first     ssa.ID
	variables []variable // of each phi, from first on

	group       []variable
	liveness    ssa.Liveness
	loopAssigns []uint64 // by loop
	assigning   []ssa.LoopID
}

type link struct {
	block ssa.BlockID
	index int32 // in a list of edges, the predecessor's position
	next  int32
}

type variableFacts struct {
	assignedIn, readIn int32       // lists of blocks; a read counts only before any assignment there
	seenIn             ssa.BlockID // one more than the latest block that reads or assigns it
}

func (p *phiPlacer) variableOf(phi ssa.ID) variable { return p.variables[phi-p.first] }

// push adds a block to a list, unless it is at the front already.
func (p *phiPlacer) push(list *int32, block ssa.BlockID) {
	if p.links[*list].block != block {
		l := grow.Extend(&p.links)
		l.block, l.next = block, *list
		*list = int32(len(p.links) - 1)
	}
}

func (p *phiPlacer) read(v variable) {
	if facts := &p.vars[v]; facts.seenIn != p.scanning+1 {
		facts.seenIn = p.scanning + 1
		p.push(&facts.readIn, p.scanning)
	}
}

func (p *phiPlacer) write(v variable) {
	p.vars[v].seenIn = p.scanning + 1
	p.push(&p.vars[v].assignedIn, p.scanning)
}

func (b *Builder) placePhis() {
	p, f := &b.phis, b.f
	p.links, p.variables = append(p.links[:0], link{block: ssa.NoBlock}), p.variables[:0]
	p.phiEdges, p.first = grow.Cleared(p.phiEdges, len(f.Blocks)), ssa.ID(len(f.Values))
	if !b.hasJoins() {
		return
	}
	p.vars = grow.Cleared(p.vars, b.variables())
	for _, id := range f.Order {
		p.scanning = id
		for i := b.spans[id].start; i < b.spans[id].end; i++ {
			b.scanStmt(&b.p.Stmts[i])
		}
		if b.polls(id) {
			b.scanPoll()
		}
	}
	p.liveness.Reset(f)
	p.loopAssigns = grow.Cleared(p.loopAssigns, len(f.Loops))
	p.group = p.group[:0]
	for v := range variable(len(p.vars)) {
		if facts := p.vars[v]; facts.readIn != 0 && facts.assignedIn != 0 {
			p.group = append(p.group, v)
			if len(p.group) == ssa.GroupSize {
				b.placeGroup()
			}
		}
	}
	b.placeGroup()
	for _, id := range f.Order {
		if len(f.Blocks[id].Phis) == 0 {
			continue
		}
		for i, pred := range f.Blocks[id].Preds {
			p.push(&p.phiEdges[pred], id)
			p.links[len(p.links)-1].index = int32(i)
		}
	}
}

func (b *Builder) hasJoins() bool {
	return slices.ContainsFunc(b.f.Order, func(id ssa.BlockID) bool { return len(b.f.Blocks[id].Preds) > 1 })
}

func (b *Builder) placeGroup() {
	p, f := &b.phis, b.f
	live := &p.liveness
	for i, v := range p.group {
		for l := p.vars[v].assignedIn; l != 0; l = p.links[l].next {
			live.Assign(p.links[l].block, 1<<i)
		}
		for l := p.vars[v].readIn; l != 0; l = p.links[l].next {
			live.Read(p.links[l].block, 1<<i)
		}
	}
	live.Solve()
	for id := range live.Touched {
		p.assignInLoops(f, f.Blocks[id].Loop, live.Blocks[id].Assigned)
	}
	for id := range live.Touched {
		if facts := &live.Blocks[id]; len(f.Blocks[id].Preds) > 1 && facts.In != 0 {
			phis := p.changedBefore(f, id) & facts.In
			for facts.Assigned |= phis; phis != 0; phis &= phis - 1 {
				v := p.group[bits.TrailingZeros64(phis)]
				f.NewPhi(id, b.typeOf(v))
				p.variables = append(p.variables, v)
			}
		}
	}
	for _, loop := range p.assigning {
		p.loopAssigns[loop] = 0
	}
	p.group, p.assigning = p.group[:0], p.assigning[:0]
	live.NextGroup()
}

func (p *phiPlacer) assignInLoops(f *ssa.Func, loop ssa.LoopID, variables uint64) {
	for ; loop != 0 && variables&^p.loopAssigns[loop] != 0; loop = f.Loops[loop].Parent {
		p.loopAssigns[loop] |= variables
		p.assigning = append(p.assigning, loop)
	}
}

// changedBefore gives the variables that may be assigned between a join's dominator and the join.
// Where that is costly to know it gives them all, since a needless phi does no harm.
func (p *phiPlacer) changedBefore(f *ssa.Func, id ssa.BlockID) (changed uint64) {
	const longestWalk, all = 256, ^uint64(0)
	join, facts := &f.Blocks[id], p.liveness.Blocks
	for _, at := range join.Preds {
		if f.Dominates(id, at) {
			changed |= p.loopAssigns[join.Loop]
			continue
		}
		if f.Blocks[at].Index >= join.Index {
			return all
		}
		for steps := 0; at != join.Idom; steps, at = steps+1, f.Blocks[at].Idom {
			if steps == longestWalk {
				return all
			}
			changed |= facts[at].Assigned
		}
	}
	return changed
}

func (b *Builder) fillSuccessorPhis() {
	p, f := &b.phis, b.f
	for l := p.phiEdges[b.block]; l != 0; l = p.links[l].next {
		for _, phi := range f.Blocks[p.links[l].block].Phis {
			value := b.value(p.variableOf(phi))
			f.Args(&f.Values[phi])[p.links[l].index] = value
		}
	}
}
