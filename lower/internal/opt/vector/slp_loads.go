package vector

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Like arithmetic on neighbouring floats may end in no row of stores, as when each result is then converted or tested.
// So a seed also comes from a row of loads. The search follows their uses for as long as those are alike, after
// Larsen and Amarasinghe, and the last such group is the seed:
//
//	a0 = load [p]; a1 = load [p + 8]
//	b0 = fmul a0 k; b1 = fmul a1 k
//	c0 = fadd b0 x; c1 = fadd b1 y         the seed
//	if c0 < limit ...

// followedUses is how many uses of a load are tried.
const followedUses = 2

func (p *slpVectoriser) seedLoads() {
	f := p.f
	p.loads = p.loads[:0]
	for _, id := range p.region {
		if v := &f.Values[id]; v.Op == ssa.Load && v.Type.IsFloat() && v.Base == ssa.NoBase {
			p.loads = append(p.loads, id)
		}
	}
	if len(p.loads) < 2 {
		return
	}
	p.noteUsers()
	slices.SortFunc(p.loads, func(a, b ssa.ID) int {
		x, y := &f.Values[a], &f.Values[b]
		return cmp.Or(cmp.Compare(x.Address(), y.Address()), cmp.Compare(x.Aux, y.Aux), cmp.Compare(a, b))
	})
	for rest := p.loads; len(rest) > 1; {
		row, ok := p.rowOfLoads(rest)
		if !ok {
			rest = rest[1:]
			continue
		}
		rest = rest[row.count:]
		for nth := range followedUses {
			p.seedUses(row, nth)
		}
	}
}

func (p *slpVectoriser) noteUsers() {
	for _, id := range p.region {
		v := &p.f.Values[id]
		if !v.Type.IsFloat() || !v.Op.IsLanguageOp() || v.Op.IsConversion() {
			continue
		}
		for _, arg := range p.f.Args(v) {
			if at := p.placeOf(arg); at >= 0 {
				users := p.scalars[at].users[:]
				if free := slices.Index(users, 0); free >= 0 && !slices.Contains(users, id) {
					users[free] = id
				}
			}
		}
	}
}

// rowOfLoads is the first of some sorted loads, if those fill a vector.
func (p *slpVectoriser) rowOfLoads(loads []ssa.ID) (row group, ok bool) {
	first := &p.f.Values[loads[0]]
	row.lane, row.count = first.From, ir.BlockSize/first.From.Size()
	if len(loads) < row.count {
		return row, false
	}
	for i, id := range loads[:row.count] {
		v := &p.f.Values[id]
		if v.From != row.lane || !sameBase(v, first) || v.Aux != first.Aux+int64(i*row.lane.Size()) {
			return row, false
		}
		row.ids[i] = id
	}
	return row, true
}

// seedUses follows the nth use of each load of a row, and then the first of each result.
func (p *slpVectoriser) seedUses(row group, nth int) {
	const leastSteps = 2 // fewer do not pay for taking the results apart
	steps := 0
	for ; steps < maxPackDepth-1; steps++ {
		next, ok := p.likeUses(&row, nth)
		if !ok {
			break
		}
		row, nth = next, 0
	}
	if steps >= leastSteps && len(p.seeds) < maxSeeds {
		p.seeds = append(p.seeds, p.grow(row, 0))
	}
}

// likeUses gives the nth use of each member of a group, if those are alike and are in no bundle.
func (p *slpVectoriser) likeUses(g *group, nth int) (uses group, ok bool) {
	uses.count, uses.lane = g.count, g.lane
	for i, id := range g.members() {
		user := p.scalars[p.placeOf(id)].users[nth]
		if user == 0 || p.scalars[p.placeOf(user)].bundled || slices.Contains(uses.ids[:i], user) {
			return uses, false
		}
		uses.ids[i] = user
		if v := &p.f.Values[user]; v.Type != g.lane || v.Op != p.f.Values[uses.ids[0]].Op {
			return uses, false
		}
	}
	return uses, true
}
