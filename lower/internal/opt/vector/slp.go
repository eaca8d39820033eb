package vector

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	maxPackedRegion = 512
	maxSeeds        = 24
	widePrice       = 4 // in half instructions. A procedure with vectors of two blocks must end their use before each call
)

// slpVectoriser turns like operations on neighbouring fields into vector code, within a region: a run of
// one block with no barrier. From each seed it grows a tree of bundles, which trees may share. Then it
// keeps the seeds that make the region cheaper.
type slpVectoriser struct {
	vectorBuilder
	uses     []int32
	reserves *memory.Reserves // or nil, if the procedure has none

	region []ssa.ID // the phis come first if it is a whole loop
	phis   int

	startsBlock bool // the region does
	widest      int  // the bytes that a seed may have

	places  []int32  // by value: one more than its index in the region, which may be left from another region
	scalars []scalar // by place
	bundles []bundle
	seeds   []int
	stores  []ssa.ID
	loads   []ssa.ID

	entry   ssa.BlockID // the preheader of a whole loop
	leaving []ssa.ID    // what only the code after it needs
}

// SLP (superword-level parallelism) is the vectoriser of straight-line code.
func SLP(o *opt.Optimizer) ssa.Change {
	f := o.Func
	p, blocks, change := opt.Scratch[slpVectoriser](o), len(f.Blocks), ssa.Unchanged
	p.places, p.reserves = p.places[:0], nil
	for _, id := range f.Order {
		if b := &f.Blocks[id]; !b.Cold && mayPack(f, b) {
			if p.reserves == nil && len(f.Frame.Reserves) > 0 {
				p.reserves = &o.Analyses.Memory().Reserves
			}
			change |= p.packBlock(o, id)
		}
	}
	return change | ssa.ChangedGraph.If(len(f.Blocks) > blocks)
}

// mayPack is a quick look for two values that could be a seed.
func mayPack(f *ssa.Func, b *ssa.Block) bool {
	const lookBack = 4
	var stores [lookBack]*ssa.Value
	floats, count := 0, 0
	for _, id := range b.Code {
		switch v := &f.Values[id]; {
		case v.Type.IsFloatOrVector():
			floats++
		case v.Op == ssa.Store:
			for _, old := range stores[:min(count, lookBack)] {
				if sameBase(old, v) {
					return true
				}
			}
			stores[count%lookBack], count = v, count+1
		}
	}
	return floats > 1
}

func (p *slpVectoriser) canPass(store, access *ssa.Value) bool {
	if p.reserves != nil {
		return p.reserves.CanPass(store, access)
	}
	return memory.CanPass(p.f, store, access)
}

func sameBase(a, b *ssa.Value) bool { return a.Address() == b.Address() && a.Base == b.Base }

func (p *slpVectoriser) packBlock(o *opt.Optimizer, id ssa.BlockID) (change ssa.Change) {
	f := o.Func
	p.uses, p.places = o.Analyses.Uses().Count, grow.Padded(p.places, len(f.Values))
	for rest, whole := o.TakeCode(id), true; len(rest) > 0; whole = false {
		n := slices.IndexFunc(rest[:min(len(rest), maxPackedRegion)], func(id ssa.ID) bool {
			return f.Values[id].IsBarrier() || f.MayTrap(&f.Values[id])
		})
		if n < 0 {
			n = min(len(rest), maxPackedRegion)
		}
		p.begin(o, id, id)
		p.startsBlock = whole
		if n < 2 || !p.pack(rest[:n], whole && n == len(rest)) {
			n = max(n, 1)
			f.Blocks[id].Code = append(f.Blocks[id].Code, rest[:n]...)
		} else {
			change = ssa.ChangedValues | ssa.ChangedMemory
		}
		rest = rest[n:]
	}
	return change
}

// pack reports whether it has appended a better version of the code to its block.
func (p *slpVectoriser) pack(code []ssa.ID, isWholeBlock bool) bool {
	gain, seeds := p.plan(code, isWholeBlock, ir.BlockSize)
	if seeds > 1 && p.VectorBytes > ir.BlockSize {
		if wide, _ := p.plan(code, isWholeBlock, p.VectorBytes); wide-widePrice > max(gain, 0) {
			gain = wide
		} else if gain > 0 {
			p.plan(code, isWholeBlock, ir.BlockSize)
		}
	}
	if gain > 0 {
		p.price(p.seeds)
		p.rewrite()
	}
	return gain > 0
}

// plan finds seeds of at most so many bytes, and keeps those that make the region cheaper.
func (p *slpVectoriser) plan(code []ssa.ID, isWholeBlock bool, widest int) (gain, found int) {
	b := &p.f.Blocks[p.home]
	p.widest = widest
	p.region, p.bundles, p.seeds = p.region[:0], p.bundles[:0], p.seeds[:0]
	if isWholeBlock && b.Kind == ssa.If && len(b.Preds) == 2 && slices.Contains(b.Preds, p.home) && len(b.Phis) <= maxSeeds {
		p.region, p.entry = append(p.region, b.Phis...), b.OtherPred(p.home)
	}
	p.phis, p.region = len(p.region), append(p.region, code...)
	p.scalars = grow.Cleared(p.scalars, len(p.region))
	p.renumber(0, len(p.region))
	p.meetDivisions()
	p.seedStores()
	p.seedPartners()
	p.seedLoads()
	found = len(p.seeds)
	if found == 0 {
		return 0, 0
	}
	p.countLocalUses()
	best := p.price(p.seeds)
	for i := len(p.seeds) - 1; i >= 0 && len(p.seeds) > 1; i-- {
		seed := p.seeds[i]
		p.seeds = slices.Delete(p.seeds, i, i+1)
		if price := p.price(p.seeds); price <= best {
			best = price
		} else {
			p.seeds = slices.Insert(p.seeds, i, seed)
		}
	}
	return p.price(nil) - best, found
}

func (p *slpVectoriser) renumber(from, to int) {
	for at := from; at < to; at++ {
		p.places[p.region[at]] = int32(at + 1)
	}
}

// placeOf is the index of a value in the region, or -1.
func (p *slpVectoriser) placeOf(id ssa.ID) int {
	if int(id) < len(p.places) {
		if at := int(p.places[id]) - 1; at >= 0 && at < len(p.region) && p.region[at] == id {
			return at
		}
	}
	return -1
}

// seedStores finds the runs of stores that fill a vector, or that are two floats.
func (p *slpVectoriser) seedStores() {
	f := p.f
	p.stores = p.stores[:0]
	for at, id := range p.region {
		if v := &f.Values[id]; v.Op == ssa.Store && !v.From.IsVector() && (v.Base == ssa.NoBase || v.Base == ssa.BaseSp) {
			for _, old := range p.stores {
				if f.Values[old].SamePlace(v) {
					p.scalars[at].round++
				}
			}
			p.stores = append(p.stores, id)
		}
	}
	slices.SortFunc(p.stores, func(a, b ssa.ID) int {
		x, y := &f.Values[a], &f.Values[b]
		return cmp.Or(cmp.Compare(x.Address(), y.Address()), p.scalars[p.placeOf(a)].round-p.scalars[p.placeOf(b)].round,
			cmp.Compare(x.Aux, y.Aux), cmp.Compare(a, b))
	})
	for rest := p.stores; len(rest) > 1 && len(p.bundles) < maxSeeds; {
		run := p.runOfStores(rest)
		if len(run) < 2 || !p.addStores(run) {
			run = rest[:1]
		}
		rest = rest[len(run):]
	}
	// Only now is it known how far each store may sink, which limits how far a load may rise.
	for i := range len(p.bundles) {
		if p.growStores(i) {
			p.seeds = append(p.seeds, i)
		}
	}
}

// runOfStores is as many of the first stores as make a seed. They are of one type, or all of constants.
func (p *slpVectoriser) runOfStores(stores []ssa.ID) (run []ssa.ID) {
	f := p.f
	first, bytes, alike, constant := &f.Values[stores[0]], 0, true, true
	for n, id := range stores {
		v := &f.Values[id]
		alike, constant = alike && v.From == first.From, constant && f.Values[v.Args[0]].Op == ssa.Const
		if !sameBase(v, first) || v.Aux != first.Aux+int64(bytes) || !alike && !constant || bytes >= p.widest {
			break
		}
		bytes += v.From.Size()
		if bytes == ir.BlockSize || bytes == p.widest {
			run = stores[:n+1]
		}
	}
	if run == nil && first.From == ir.F32 && bytes >= 8 && f.Values[stores[1]].From == ir.F32 {
		return stores[:2]
	}
	return run
}

// partnerOf finds the place of the next value like a division, a square root or a float variable, or 0.
func (p *slpVectoriser) partnerOf(at int) int {
	const reach = 64
	v := &p.f.Values[p.region[at]]
	if v.Type != ir.F32 && v.Type != ir.F64 || v.Op != ir.FQuot && v.Op != ir.FSqrt && v.Op != ssa.Phi || p.scalars[at].bundled {
		return 0
	}
	for next := at + 1; next < min(len(p.region), at+reach); next++ {
		if w := &p.f.Values[p.region[next]]; w.Op == v.Op && w.Type == v.Type && !p.scalars[next].bundled {
			return next
		}
	}
	return 0
}

// meetDivisions delays the arithmetic that needs a quotient until after its partner, as in the two
// iterations of an unrolled sum.
func (p *slpVectoriser) meetDivisions() {
	for at := p.phis; at < len(p.region); at++ {
		partner := p.partnerOf(at)
		if partner == 0 {
			continue
		}
		late, early := []ssa.ID{p.region[at]}, []ssa.ID(nil)
		for _, id := range p.region[at+1 : partner+1] {
			if slices.ContainsFunc(p.f.Args(&p.f.Values[id]), func(arg ssa.ID) bool { return slices.Contains(late, arg) }) {
				late = append(late, id)
			} else {
				early = append(early, id)
			}
		}
		if !slices.ContainsFunc(late, func(id ssa.ID) bool { return id == p.region[partner] || !p.f.IsPure(&p.f.Values[id]) }) {
			copy(p.region[at+1:], append(early, late[1:]...))
			p.renumber(at+1, partner+1)
			at += len(early)
		}
	}
}

func (p *slpVectoriser) seedPartners() {
	for at, id := range p.region {
		g := group{ids: [maxLanes]ssa.ID{id}, count: 1, lane: p.f.Values[id].Type}
		for next := p.partnerOf(at); next != 0 && g.count*g.lane.Size() < p.widest; next = p.partnerOf(next) {
			g.ids[g.count], g.count = p.region[next], g.count+1
		}
		g.count = 1 << (bits.Len(uint(g.count)) - 1)
		clear(g.ids[g.count:])
		if g.count > 1 && len(p.seeds) < maxSeeds {
			slices.SortStableFunc(g.members(), func(a, b ssa.ID) int { return cmp.Compare(p.fieldBehind(a), p.fieldBehind(b)) })
			p.seeds = append(p.seeds, p.grow(g, 0))
		}
	}
}

// fieldBehind is the offset of the nearest load in the region from which a value is computed, or 0. Lanes in the
// order of those offsets can be loaded together.
func (p *slpVectoriser) fieldBehind(id ssa.ID) int64 {
	const mostSteps = 12
	queue := []ssa.ID{id}
	for i := 0; i < min(len(queue), mostSteps); i++ {
		v := &p.f.Values[queue[i]]
		switch {
		case p.placeOf(queue[i]) < 0:
		case v.Op == ssa.Load:
			return v.Aux
		default:
			queue = append(queue, p.operandsOf(queue[i])...)
		}
	}
	return 0
}
