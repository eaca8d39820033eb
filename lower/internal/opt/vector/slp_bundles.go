package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/lanes"
	"github.com/cmmc/cmmc/lower/ssa"
)

const (
	maxLanes     = ir.MaxVectorSize
	maxPackDepth = 24
	maxBundles   = 256
)

// group is some scalars, by lane.
type group struct {
	ids   [maxLanes]ssa.ID
	count int
	lane  ir.Type
}

func (g *group) members() []ssa.ID { return g.ids[:g.count] }

// bytes is the size of the vector that holds a group.
func (g *group) bytes() int { return max(ir.BlockSize, g.count*g.lane.Size()) }

func (g *group) isSplat() bool {
	return !slices.ContainsFunc(g.members(), func(id ssa.ID) bool { return id != g.ids[0] })
}

type bundleKind uint8

const (
	gathered bundleKind = iota // from scalars, or from the lanes of other bundles
	computed
	loaded
	stored
	carried // by phis
)

// bundle is a way to have a group as a vector.
type bundle struct {
	group
	kind     bundleKind
	op       ir.LaneOp
	n        int           // for the operation
	negated  ir.VectorBits // the signs that a sum of floats flips in its second operand
	access   ssa.Value     // the load or the store of all the lanes
	operands []int
	cost     int

	isReloaded bool // it is gathered by reading its fields again, at the start of the region
	at         int  // its code follows that of this place; of a gathered one, no earlier

	active   bool
	firstUse int // of a gathered one
	vector   ssa.ID
}

func (p *slpVectoriser) addBundle(b bundle) int {
	if b.kind == loaded || b.kind == stored {
		last := &p.f.Values[b.ids[b.count-1]]
		b.access = p.f.Values[b.ids[0]]
		b.access.From = transportOf(int(last.Aux-b.access.Aux) + last.From.Size())
		if b.kind == loaded {
			b.access.Type = b.access.From
		}
	}
	for _, id := range b.members() {
		if b.kind != gathered && b.kind != loaded {
			p.scalars[p.placeOf(id)].bundled = true
		}
	}
	p.bundles = append(p.bundles, b)
	return len(p.bundles) - 1
}

// span gives the first and the last place of a group, where -1 is outside the region.
func (p *slpVectoriser) span(g *group) (first, last int) {
	first, last = len(p.region), -1
	for _, id := range g.members() {
		first, last = min(first, p.placeOf(id)), max(last, p.placeOf(id))
	}
	return first, last
}

// addStores makes a bundle of stores, if all can wait for the last.
func (p *slpVectoriser) addStores(run []ssa.ID) bool {
	f := p.f
	b := bundle{group: group{count: len(run), lane: f.Values[run[0]].From}, kind: stored, cost: 1}
	copy(b.ids[:], run)
	_, b.at = p.span(&b.group)
	for _, store := range run {
		for _, id := range p.region[p.placeOf(store)+1 : b.at+1] {
			if v := &f.Values[id]; (v.Op == ssa.Load || v.Op == ssa.Store) && !p.canPass(&f.Values[store], v) {
				return false
			}
		}
	}
	for _, store := range run {
		p.scalars[p.placeOf(store)].sinksTo = b.at
	}
	p.addBundle(b)
	return true
}

// growStores finds what a bundle stores, and reports whether it may pay.
func (p *slpVectoriser) growStores(index int) bool {
	f, values := p.f, p.bundles[index].group
	var bits ir.VectorBits
	constant, first := true, f.Values[values.ids[0]].Aux
	for i, id := range values.members() {
		v := &f.Values[id]
		k, isConst := f.ConstBits(v.Args[0])
		values.ids[i], constant = v.Args[0], constant && isConst
		for n := range v.From.Size() {
			bits.Set(ir.I8, int(v.Aux-first)+n, k>>(8*n))
		}
	}
	var operand int
	if constant {
		bytes := max(ir.BlockSize, p.bundles[index].access.From.Size())
		operand = p.addBundle(bundle{at: -1, cost: p.constantCost(bits), vector: f.VectorConst(bytes, bits)})
	} else {
		operand = p.grow(values, 0)
	}
	p.bundles[index].operands = []int{operand}
	return constant || p.bundles[operand].kind != gathered || values.isSplat() || len(p.bundles[operand].operands) > 0
}

func (p *slpVectoriser) constantCost(bits ir.VectorBits) int {
	if p.f.Blocks[p.home].Loop != 0 || bits == (ir.VectorBits{}) && !p.Pairs {
		return 0
	}
	return 1
}

// grow returns the index of a bundle for a group.
func (p *slpVectoriser) grow(g group, depth int) int {
	if known := slices.IndexFunc(p.bundles, func(b bundle) bool { return b.ids[0] == g.ids[0] && b.group == g }); known >= 0 {
		return known
	}
	b := bundle{group: g}
	first, last := p.span(&g)
	for i, id := range g.members() {
		if first >= 0 && (p.scalars[p.placeOf(id)].bundled || slices.Contains(g.ids[:i], id)) {
			first = -1
		}
	}
	b.at = first
	if first >= 0 && depth < maxPackDepth && len(p.bundles) < maxBundles {
		switch v := &p.f.Values[g.ids[0]]; {
		case v.Op == ssa.Load && p.canLoad(&g, first):
			b.kind, b.cost = loaded, 1
			if g.lane.IsFloat() && p.f.Blocks[p.home].Loop == 0 {
				b.cost++ // it is slow if a caller has just stored the fields one by one
			}
			return p.addBundle(b)
		case v.Op == ssa.Load && g.count == 2 && g.lane.Size() == 8:
			g.ids[0], g.ids[1] = g.ids[1], g.ids[0]
			if p.canLoad(&g, first) {
				b.operands = []int{p.grow(g, depth)}
			}
		case v.Op == ssa.Phi && g.lane.IsFloat() && last < p.phis:
			return p.growPhis(b, depth)
		case p.matchOperation(&b):
			return p.growOperands(b, depth)
		}
	}
	b.at, b.cost = last, p.gatherCost(&b.group)
	if last < 0 && b.cost > 1 && p.canReload(&b.group) {
		b.cost, b.isReloaded = 1, true
	}
	return p.addBundle(b)
}

// canLoad reports whether a group is loads of neighbours, which can all run at the place of the first.
// Those from the frame are likely to have been stored a moment ago, one by one, so they stay apart.
func (p *slpVectoriser) canLoad(g *group, first int) bool {
	f := p.f
	low := &f.Values[g.ids[0]]
	if p.followsStores(low) {
		return false
	}
	for i, id := range g.members() {
		v := &f.Values[id]
		if v.Op != ssa.Load || v.From != g.lane || !sameBase(v, low) || v.Base != ssa.NoBase || v.Aux != low.Aux+int64(i*g.lane.Size()) {
			return false
		}
		for at, other := range p.region[:p.placeOf(id)] {
			if w := &f.Values[other]; w.Op == ssa.Store && max(at, p.scalars[at].sinksTo) > first && !p.canPass(w, v) {
				return false
			}
		}
	}
	return true
}

// canReload reports whether a group is a whole vector of fields that were loaded just before the region, with
// nothing but branches and arithmetic since.
func (p *slpVectoriser) canReload(g *group) bool {
	f, low := p.f, &p.f.Values[g.ids[0]]
	if !p.startsBlock || p.phis > 0 || g.count*g.lane.Size() != ir.BlockSize {
		return false
	}
	for i, id := range g.members() {
		v := &f.Values[id]
		if v.Op != ssa.Load || v.From != g.lane || !sameBase(v, low) || v.Base != ssa.NoBase || v.Aux != low.Aux+int64(i*g.lane.Size()) {
			return false
		}
	}
	missing, budget := g.count, maxPackedRegion
	for b := &f.Blocks[p.home]; len(b.Preds) == 1 && budget > 0; budget-- {
		b = &f.Blocks[b.Preds[0]]
		for _, id := range slices.Backward(b.Code) {
			budget--
			if slices.Contains(g.members(), id) {
				missing--
			}
			if missing == 0 || budget < 0 || f.Values[id].HasEffect() {
				return missing == 0
			}
		}
	}
	return false
}

// followsStores reports whether a vector load in a loop may span several stores of the last few iterations. The
// processor cannot forward those, and waits until they are in the cache.
func (p *slpVectoriser) followsStores(load *ssa.Value) bool {
	const reach = 4 * ir.BlockSize
	return p.phis > 0 && slices.ContainsFunc(p.stores, func(id ssa.ID) bool {
		store := &p.f.Values[id]
		return sameBase(store, load) && load.Aux+ir.BlockSize <= store.Aux && store.Aux <= load.Aux+reach && p.placeOf(load.Address()) >= 0
	})
}

func (p *slpVectoriser) growPhis(b bundle, depth int) int {
	b.kind, b.at = carried, p.phis-1
	index, back, next := p.addBundle(b), slices.Index(p.f.Blocks[p.home].Preds, p.home), b.group
	for i, phi := range b.members() {
		next.ids[i] = p.f.Args(&p.f.Values[phi])[back]
	}
	operand := p.grow(next, depth+1)
	p.bundles[index].operands = []int{operand}
	return index
}

// operationOf gives what a value does in a lane, and its operands.
func (p *slpVectoriser) operationOf(id ssa.ID, lane ir.Type) (op ir.LaneOp, n int, operands []ssa.ID) {
	v := &p.f.Values[id]
	if !v.Op.IsLanguageOp() || v.Type.IsFloatOrVector() != lane.IsFloat() || v.Type.NarrowerThan(lane) ||
		v.Type.WiderThan(lane) && lane.IsFloat() {
		return 0, 0, nil
	}
	if v.Op == ir.Select && lane.IsFloat() {
		if op, ok := floatExtremumOf(p.f, v); ok {
			return op, 0, v.Args[1:]
		}
	}
	if !isShift(v.Op) {
		return lanes.Like[v.Op], 0, p.f.Args(v)
	}
	if k, ok := p.f.ConstBits(v.Args[1]); ok && 0 < k && k < uint64(lane.Bits()) && (v.Type == lane || v.Op == ir.Shl) {
		return lanes.Like[v.Op], int(k), v.Args[:1]
	}
	return 0, 0, nil
}

// matchOperation reports whether one operation serves every lane. A sum of floats serves for a difference.
func (p *slpVectoriser) matchOperation(b *bundle) bool {
	b.op, b.n, _ = p.operationOf(b.ids[0], b.lane)
	mixed := false
	for i, id := range b.members() {
		op, n, _ := p.operationOf(id, b.lane)
		if op == 0 || n != b.n || op != b.op && (!b.lane.IsFloat() || !addsOrSubtracts(op) || !addsOrSubtracts(b.op)) {
			return false
		}
		mixed = mixed || op != b.op
		if op == ir.LaneSub {
			b.negated.Set(b.lane, i, 1<<(b.lane.Bits()-1))
		}
	}
	p.built.Bytes = b.bytes()
	b.cost = p.costOf(b.op, b.lane, b.n)
	if mixed {
		b.op, b.cost = ir.LaneAdd, b.cost+1
	} else {
		b.negated = ir.VectorBits{}
	}
	return b.cost > 0
}

func (p *slpVectoriser) growOperands(b bundle, depth int) int {
	sides, arity := [2]group{b.group, b.group}, 0
	for i, id := range b.members() {
		_, _, operands := p.operationOf(id, b.lane)
		for arity = 0; arity < len(operands); arity++ {
			sides[arity].ids[i] = operands[arity]
		}
	}
	// A lane that cannot swap its operands is the model for the others.
	x, y := &sides[0].ids, &sides[1].ids
	model := max(0, slices.IndexFunc(b.members(), func(id ssa.ID) bool { return !p.f.Values[id].Op.Commutes() }))
	for i, id := range b.members() {
		fit := func(a, b ssa.ID) int { return p.likeness(x[model], a, 2) + p.likeness(y[model], b, 2) }
		if i != model && p.f.Values[id].Op.Commutes() && fit(y[i], x[i]) > fit(x[i], y[i]) {
			x[i], y[i] = y[i], x[i]
		}
	}
	b.kind = computed
	index := p.addBundle(b)
	_, p.bundles[index].at = p.span(&b.group) // the latest that it can be, for a phi that leads back here
	for _, side := range sides[:arity] {
		operand := p.grow(side, depth+1)
		b.operands, b.at = append(b.operands, operand), max(b.at, p.bundles[operand].at)
	}
	p.bundles[index] = b
	return index
}

// likeness guesses how well two values would share a vector.
func (p *slpVectoriser) likeness(a, b ssa.ID, depth int) int {
	x, y := &p.f.Values[a], &p.f.Values[b]
	switch {
	case a == b:
		return 6
	case x.Op != y.Op:
		return 0
	case x.Op == ssa.Load && sameBase(x, y) && max(x.Aux-y.Aux, y.Aux-x.Aux) < int64(p.widest):
		return 8
	case !x.Op.IsLanguageOp() || depth == 0:
		return 2
	}
	best := p.likeness(x.Args[0], y.Args[0], depth-1)
	if x.Args[1] != 0 {
		best = max(best+p.likeness(x.Args[1], y.Args[1], depth-1),
			p.likeness(x.Args[0], y.Args[1], depth-1)+p.likeness(x.Args[1], y.Args[0], depth-1))
	}
	return 3 + best/2
}

// constantOf gives the bits of a group of constants.
func (p *slpVectoriser) constantOf(g *group) (bits ir.VectorBits, ok bool) {
	for i, id := range g.members() {
		k, isConst := p.f.ConstBits(id)
		if !isConst {
			return bits, false
		}
		bits.Set(g.lane, i, k)
	}
	return bits, true
}

// isFixed reports whether a group is gathered before a whole loop, and not on each iteration.
func (p *slpVectoriser) isFixed(g *group) bool {
	_, last := p.span(g)
	return p.phis > 0 && last < 0
}

func (p *slpVectoriser) gatherCost(g *group) int {
	bits, isConstant := p.constantOf(g)
	switch {
	case isConstant:
		return p.constantCost(bits)
	case p.isFixed(g):
		return 0
	case g.lane.IsFloat() && g.isSplat():
		return 1
	case g.lane.IsFloat():
		return g.count - 1
	case g.isSplat():
		return p.LaneCost(ir.LaneSplat, g.lane, g.bytes())
	}
	return 2*g.count - 1
}

func addsOrSubtracts(op ir.LaneOp) bool { return op == ir.LaneAdd || op == ir.LaneSub }
