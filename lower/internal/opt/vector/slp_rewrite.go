package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// scalar is what the packer knows of a value of the region.
type scalar struct {
	bundled   bool // by other than a load, of which there may be several
	sinksTo   int  // of a store, as is the next
	round     int  // how many came before it to the same place
	localUses int32
	users     [followedUses]ssa.ID // the first ones that do arithmetic on floats

	// price fills the rest.
	owner *bundle
	lane  int
	need  int // the first place that needs the scalar
	fate  fate
}

const (
	afterLoop = math.MaxInt - 1
	never     = math.MaxInt
)

type fate uint8

const (
	dropped fate = iota
	kept
	extracted
)

// operandsOf leaves out what a phi takes from outside its loop.
func (p *slpVectoriser) operandsOf(id ssa.ID) []ssa.ID {
	v := &p.f.Values[id]
	if v.Op == ssa.Phi {
		return p.f.Args(v)[slices.Index(p.f.Blocks[p.home].Preds, p.home):][:1]
	}
	return p.f.Args(v)
}

func (p *slpVectoriser) countLocalUses() {
	for _, id := range p.region {
		for _, arg := range p.operandsOf(id) {
			if at := p.placeOf(arg); at >= 0 {
				p.scalars[at].localUses++
			}
		}
	}
}

func (p *slpVectoriser) need(id ssa.ID, place int) {
	if at := p.placeOf(id); at >= 0 {
		p.scalars[at].need = min(p.scalars[at].need, place)
	}
}

// activate marks a bundle that is used at a place, and all that it is made from, and gives their cost.
func (p *slpVectoriser) activate(index, place int) (cost int) {
	b := &p.bundles[index]
	b.firstUse = min(b.firstUse, place)
	if b.active {
		return 0
	}
	b.active = true
	for lane, id := range b.members() {
		if b.kind != gathered {
			if s := &p.scalars[p.placeOf(id)]; s.owner == nil || s.owner.at > b.at {
				s.owner, s.lane = b, lane
			}
		}
	}
	place = b.at
	if b.kind == carried {
		place = len(p.region)
	}
	for _, operand := range b.operands {
		cost += p.activate(operand, place)
	}
	return cost + b.cost
}

// laneOf is the scalar of the region that a gathered bundle can take from a vector, or nil.
func (p *slpVectoriser) laneOf(b *bundle, id ssa.ID) *scalar {
	at := p.placeOf(id)
	if isShuffle := b.count == 2 && b.lane.Size() == ir.WordSize || b.lane.IsFloat() && b.isSplat(); at < 0 || !isShuffle {
		return nil
	}
	if s := &p.scalars[at]; s.owner != nil && s.owner.lane == b.lane && s.owner.bytes() == b.bytes() && s.owner.at < b.firstUse {
		return s
	}
	return nil
}

// price settles what becomes of each scalar with these seeds, and gives the cost in half instructions.
func (p *slpVectoriser) price(seeds []int) (price int) {
	f := p.f
	for i := range p.bundles {
		p.bundles[i].active, p.bundles[i].firstUse = false, never
	}
	for at, id := range p.region {
		s := &p.scalars[at]
		s.owner, s.need = nil, never
		switch {
		case p.uses[id] == s.localUses:
		case p.phis > 0 && id != f.Blocks[p.home].Control:
			s.need = afterLoop
		default:
			s.need = len(p.region)
		}
	}
	for _, seed := range seeds {
		price += 2 * p.activate(seed, never)
	}
	for i := range p.bundles {
		switch b := &p.bundles[i]; {
		case !b.active:
		case b.kind == loaded || b.kind == stored:
			p.need(b.access.Address(), b.at)
		case b.kind == gathered:
			for _, id := range b.members() {
				if p.laneOf(b, id) == nil {
					p.need(id, b.firstUse)
				}
			}
		}
	}
	for at, id := range p.region[:p.phis] {
		if p.scalars[at].owner == nil {
			p.need(p.operandsOf(id)[0], len(p.region))
		}
	}
	for at := range slices.Backward(p.region) {
		price += p.settle(at)
	}
	return price
}

func (p *slpVectoriser) settle(at int) (price int) {
	s, v := &p.scalars[at], &p.f.Values[p.region[at]]
	switch {
	case s.owner == nil && v.Op == ssa.Phi:
		s.fate = kept
		return 0
	case s.need == never && (s.owner != nil || v.Op != ssa.Store && v.Op != ssa.Prefetch && v.Op != ssa.Keep && v.Op != ssa.Result):
		s.fate = dropped
		return 0
	case s.owner != nil && v.Type.IsFloatOrVector() && (s.owner.at < s.need || v.Op == ssa.Phi):
		s.fate = extracted
		if s.need == afterLoop {
			return 0
		}
		return 1 + min(s.lane, 1)
	}
	s.fate = kept
	for _, arg := range p.f.Args(v) {
		p.need(arg, at)
	}
	// A target pairs its accesses, or else folds a load into the one instruction that uses it.
	if p.Pairs && v.From.Size() >= 4 && (v.Op == ssa.Load || v.Op == ssa.Store) ||
		!p.Pairs && v.Op == ssa.Load && p.uses[p.region[at]] == 1 {
		return 1
	}
	return 2 * p.scalarCost(v)
}

// rewrite appends the region to its block as it was last priced.
func (p *slpVectoriser) rewrite() {
	f := p.f
	p.leaving = p.leaving[:0]
	if p.phis > 0 {
		p.before = p.entry
		f.Blocks[p.home].Phis = f.Blocks[p.home].Phis[:0]
	}
	var due []*bundle
	for i := range p.bundles {
		switch b := &p.bundles[i]; {
		case b.active && b.kind != gathered:
			due = append(due, b)
		case b.active && b.isReloaded:
			load := f.Values[b.ids[0]]
			load.Type, load.From, p.stmt = ir.V128, ir.V128, load.Stmt
			b.vector = p.add(load, 0)
		}
	}
	slices.SortStableFunc(due, func(a, b *bundle) int { return a.at - b.at })
	var phis []*bundle
	for at, id := range p.region {
		switch s := &p.scalars[at]; {
		case s.fate == kept && at < p.phis:
			f.Blocks[p.home].Phis = append(f.Blocks[p.home].Phis, id)
		case s.fate == kept:
			p.code = append(p.code, id)
		case s.fate == extracted && s.owner.at < at:
			p.extract(at)
		}
		for ; len(due) > 0 && due[0].at == at; due = due[1:] {
			p.vectorOf(due[0])
			if due[0].kind == carried {
				phis = append(phis, due[0])
			}
		}
	}
	for _, b := range phis {
		next, back := p.vectorOf(&p.bundles[b.operands[0]]), slices.Index(f.Blocks[p.home].Preds, p.home)
		f.Args(&f.Values[b.vector])[back] = next
	}
	f.MoveCode(p.code, p.home)
	f.MoveCode(p.setup, p.before)
	if len(p.leaving) > 0 {
		p.extractAfterLoop()
	}
}

// vectorOf adds the code of a bundle, unless that has been done.
func (p *slpVectoriser) vectorOf(b *bundle) ssa.ID {
	if b.vector != 0 {
		return b.vector
	}
	if b.kind == gathered {
		b.vector = p.gather(b)
		return b.vector
	}
	var args [3]ssa.ID
	for i := 0; i < len(b.operands) && b.kind != carried; i++ {
		args[i] = p.vectorOf(&p.bundles[b.operands[i]])
	}
	p.stmt, p.built.Bytes = p.f.Values[b.ids[0]].Stmt, b.bytes()
	switch b.kind {
	case loaded:
		b.vector = p.add(b.access, 0)
	case stored:
		b.access.Args[0] = args[0]
		b.vector = p.store(b.access)
	case carried:
		b.vector = p.carry(b)
	default:
		if b.negated != (ir.VectorBits{}) {
			args[1] = p.binary(ir.LaneXor, b.lane, args[1], p.f.VectorConst(b.bytes(), b.negated))
		}
		b.vector = p.lanes(b.op, b.lane, b.n, args)
	}
	for _, id := range b.members() {
		if at := p.placeOf(id); p.scalars[at].fate == extracted && p.scalars[at].owner == b && at <= b.at {
			p.extract(at)
		}
	}
	return b.vector
}

// carry makes a phi that has yet to be given its next value.
func (p *slpVectoriser) carry(b *bundle) ssa.ID {
	f, start := p.f, bundle{group: b.group}
	in := slices.Index(f.Blocks[p.home].Preds, p.entry)
	for i, phi := range b.members() {
		start.ids[i] = f.Args(&f.Values[phi])[in]
	}
	first, phi := p.gather(&start), f.NewPhi(p.home, transportOf(b.bytes()))
	f.Args(&f.Values[phi])[in] = first
	return phi
}

func (p *slpVectoriser) gather(b *bundle) ssa.ID {
	if bits, ok := p.constantOf(&b.group); ok {
		return p.f.VectorConst(b.bytes(), bits)
	}
	p.built.Bytes = ir.BlockSize
	if b.isSplat() {
		p.built.Bytes = b.bytes()
	}
	var sources [maxLanes]ssa.ID
	picks := 0
	for i, id := range b.members() {
		switch s := p.laneOf(b, id); {
		case s != nil && b.isSplat():
			return p.unary(ir.LaneSpread, b.lane, s.owner.vector, s.lane)
		case b.isSplat():
			return p.splat(b.lane, id)
		case s != nil:
			sources[i], picks = s.owner.vector, picks|s.lane<<i
		case b.lane.IsFloat():
			sources[i] = id
		default:
			sources[i] = p.unary(ir.LaneFromWord, b.lane, id, 0)
		}
	}
	if picks != 0 {
		return p.lanes(ir.LanePick, b.lane, picks, [3]ssa.ID(sources[:]))
	}
	blocks := b.bytes() / ir.BlockSize
	for lane, count := b.lane, b.count; count > blocks; lane, count = lane.Doubled(), count/2 {
		for i := range count / 2 {
			sources[i] = p.binary(ir.LaneZip, lane, sources[2*i], sources[2*i+1])
		}
	}
	if blocks == 1 {
		return sources[0]
	}
	p.built.Bytes = b.bytes()
	return p.binary(ir.LaneJoin, b.lane, sources[0], sources[1])
}

// extract redefines a scalar as a lane of its owner.
func (p *slpVectoriser) extract(at int) {
	if p.scalars[at].need == afterLoop {
		p.leaving = append(p.leaving, p.region[at])
		return
	}
	f, s, id := p.f, &p.scalars[at], p.region[at]
	x := s.owner.vector
	p.built.Bytes = s.owner.bytes()
	if s.lane > 0 {
		x = p.unary(ir.LaneSpread, s.owner.lane, x, s.lane)
	}
	v := ssa.LanesValue(p.call(ir.LaneFirst, s.owner.lane, 0), [3]ssa.ID{x})
	v.Type, v.Block, v.Stmt = s.owner.lane, p.home, f.Values[id].Stmt
	f.Values[id], p.code = v, append(p.code, id)
}

// extractAfterLoop puts a block on the exit edge of the loop.
func (p *slpVectoriser) extractAfterLoop() {
	f := p.f
	after := f.NewBlock()
	f.InsertOnEdge(p.home, f.Blocks[p.home].OtherSucc(p.home), after)
	p.home, p.before, p.code = after, after, p.code[:0]
	for _, id := range p.leaving {
		p.scalars[p.placeOf(id)].need = 0
		p.extract(p.placeOf(id))
	}
	f.MoveCode(p.code, after)
}
