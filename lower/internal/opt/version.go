package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// versioner puts guards in front of a counted loop, which show that its bounds checks will pass and
// its 32-bit indexes will not wrap. A copy of the loop as it was runs if a guard fails.
//
// The guards are first computed at the end of the preheader, where they can be taken back.
type versioner struct {
	*Optimizer
	l       *loop
	c       countedLoop
	start   ssa.ID // of the counter, as a signed word
	certain int32  // the first trip reaches the end of the loop's blocks up to this index, if it enters them
	// testsCells allows loads that a store of the loop might change, behind a guard that none does.
	testsCells bool

	guards  []guard
	checks  []check
	cells   []cell
	indexes []index
}

// guard is a condition that must hold once so many values of the preheader have run.
type guard struct {
	test  ssa.ID
	after int
}

// check is a branch out of the loop, one of whose operands may move.
type check struct {
	block   ssa.BlockID
	operand int
	courses [2]course
}

// cell is a load that gives the same on every trip, and its copy in the preheader.
type cell struct{ load, twin ssa.ID }

// index is the extension of a 32-bit value, which follows a course in all 64 bits unless it wraps.
type index struct {
	value ssa.ID
	course
	signed bool
}

const (
	maxVersionedSize = 160
	maxGuards        = 32
	// Neither the trips nor a step reach this, so that their product is far from wrapping.
	courseLimit = 1 << 30
)

// Version makes copies of loops, so that each can do without some tests.
func (o *Optimizer) Version() {
	f, z := o.f, &o.versioner
	z.Optimizer = o
	o.addPreheaders()
	o.writes = findLoopWrites(f, o.writes)
	for l := range o.loops {
		if size := l.copyableSize(f); size > 0 && size <= maxVersionedSize && !z.version(l) && size <= maxUnswitchedSize {
			o.unswitch(l)
		}
	}
	if o.copier.unrepaired {
		o.finishCopying()
		o.hoistAll()
	}
}

func (z *versioner) version(l *loop) bool {
	const leastTrips = 8
	f := z.f
	c, ok := l.counts(f)
	if !ok || !l.hasChecks(f) && c.width != ir.I32 || z.runsBriefly(&c, leastTrips) || l.hasOtherCycles(f) {
		return false
	}
	z.l, z.c = l, c
	z.waits.survey(f, l)
	start := progress{code: len(f.Blocks[l.preheader].Code)}
	z.takeBack(start)
	for _, z.testsCells = range [...]bool{true, false} {
		if trips := z.plan(); trips != 0 {
			z.split()
			z.relieve(trips)
			return true
		}
		z.takeBack(start)
	}
	return false
}

func (l *loop) hasChecks(f *ssa.Func) bool {
	return slices.ContainsFunc(l.blocks(f), func(id ssa.BlockID) bool { return l.isCheck(f, id) })
}

// isCheck reports whether every trip ends a block with a way out that only a faulty program takes.
func (l *loop) isCheck(f *ssa.Func, id ssa.BlockID) bool {
	b := &f.Blocks[id]
	exit := l.exitOf(f, b)
	if exit < 0 || id == l.latch || !f.Dominates(id, l.latch) {
		return false
	}
	out, op := &f.Blocks[b.Succs[exit]], f.Values[b.Control].Op
	if out.Cold || b.Likely == [...]ir.Likelihood{ir.Unlikely, ir.Likely}[exit] {
		return true
	}
	return ir.LtU <= op && op <= ir.GeU && out.Kind == ssa.Exit && len(out.Phis) == 0 &&
		slices.ContainsFunc(out.Code, func(value ssa.ID) bool { return f.Values[value].Op >= ssa.Call && f.Values[value].Op <= ssa.Jump })
}

// progress is the lengths of all that planning adds to.
type progress struct{ code, guards, checks, cells, indexes int }

func (z *versioner) takeBack(to progress) {
	b := &z.f.Blocks[z.l.preheader]
	b.Code, z.guards, z.checks = b.Code[:to.code], z.guards[:to.guards], z.checks[:to.checks]
	z.cells, z.indexes = z.cells[:to.cells], z.indexes[:to.indexes]
}

// attempt keeps what a step of planning adds only if it succeeds.
func (z *versioner) attempt(step func() bool) bool {
	before := progress{len(z.f.Blocks[z.l.preheader].Code), len(z.guards), len(z.checks), len(z.cells), len(z.indexes)}
	ok := step() && len(z.guards)+2*len(z.checks)+len(z.indexes) <= maxGuards
	if !ok {
		z.takeBack(before)
	}
	return ok
}

func (z *versioner) require(op ir.Op, t ir.Type, x, y ssa.ID) {
	z.requireThat(z.emit(z.l.preheader, op, t, x, y), true)
}

func (z *versioner) requireThat(cond ssa.ID, holds bool) {
	if !holds {
		cond = z.emit(z.l.preheader, ir.Eq, ir.I64, cond, z.f.Int(0))
	}
	z.guards = append(z.guards, guard{cond, len(z.f.Blocks[z.l.preheader].Code)})
}

// plan computes the guards, and returns how often the loop goes round again, or 0 if it gains nothing.
// The guards for the first trip come first, since they show that the loads of later checks will run.
func (z *versioner) plan() ssa.ID {
	f, l := z.f, z.l
	z.start = z.extended(z.c.start, z.c.width, true)
	open := true
	for _, id := range l.blocks(f) {
		b := &f.Blocks[id]
		if open = open && !slices.ContainsFunc(b.Code, func(value ssa.ID) bool { return f.MayTrap(&f.Values[value]) }); open {
			z.certain = b.Index
		} else if id == l.Header {
			z.certain = -1
		}
		passed := l.isCheck(f, id) && z.attempt(func() bool { return z.passFirst(id) })
		open = open && (passed || l.exitOf(f, b) < 0)
	}
	if z.c.width == ir.I32 {
		z.findIndexes()
	}
	if len(z.checks)+len(z.indexes) == 0 {
		return 0
	}
	trips := z.countTrips()
	for i := 0; i < len(z.cells) && trips != 0; i++ {
		if !z.protect(z.cells[i], trips) || len(z.guards) > 2*maxGuards {
			return 0
		}
	}
	if trips != 0 {
		z.passLast(trips)
	}
	return trips
}

// passFirst requires that a check passes on the first trip, if its ends can answer for the others.
func (z *versioner) passFirst(id ssa.BlockID) bool {
	f, k := z.f, check{block: id, operand: -1}
	control := f.Blocks[id].Control
	if whole, ok := z.traceAt(ir.I32, control, tracePatience); ok && whole.step == 0 {
		z.requireThat(whole.first, z.l.exitOf(f, &f.Blocks[id]) == 1)
		z.checks = append(z.checks, k)
		return true
	}
	test := f.Values[control]
	// The numbers that do not overflow lie together, but those that do lie on both sides of them.
	if (test.Op < ir.Lt || test.Op > ir.GeU) && (!test.Op.IsOverflow() || z.l.exitOf(f, &f.Blocks[id]) != 0) {
		return false
	}
	for i, arg := range test.Args[:2] {
		c, ok := z.traceAt(test.From, arg, tracePatience)
		if !ok || c.step != 0 && k.operand >= 0 {
			return false
		}
		if k.courses[i] = c; c.step != 0 {
			k.operand = i
		}
	}
	if k.operand < 0 {
		return false
	}
	z.pass(&k, k.courses[k.operand].first)
	z.checks = append(z.checks, k)
	return true
}

// pass requires that a check passes for one value of its moving operand.
func (z *versioner) pass(k *check, value ssa.ID) {
	b := &z.f.Blocks[k.block]
	test, args := z.f.Values[b.Control], [...]ssa.ID{k.courses[0].first, k.courses[1].first}
	args[k.operand] = value
	z.requireThat(z.emit(z.l.preheader, test.Op, test.From, args[0], args[1]), z.l.exitOf(z.f, b) == 1)
}

// passLast requires that the checks pass on the last trip, and that nothing wraps on the way.
func (z *versioner) passLast(trips ssa.ID) {
	for i := range z.checks {
		if k := &z.checks[i]; k.operand >= 0 {
			test := z.f.Values[z.f.Blocks[k.block].Control]
			z.pass(k, z.lastOf(k.courses[k.operand], trips, test.From, test.Op < ir.LtU || test.Op > ir.GeU))
		}
	}
	for _, x := range z.indexes {
		z.lastOf(x.course, trips, ir.I32, x.signed)
	}
}

// findIndexes traces the addresses that are made from 32-bit values.
func (z *versioner) findIndexes() {
	f := z.f
	for id := range z.l.ownBlocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if v.Op != ssa.Load && v.Op != ssa.Store {
				continue
			}
			address, _ := addressOf(f, v)
			for _, m := range address.multiples {
				// A zero extension that some trips skip may well wrap on those.
				if term := &f.Values[m.value]; term.Op == ir.Sx || f.Dominates(id, z.l.latch) && term.Op != ssa.Load {
					z.attempt(func() bool {
						c, ok := z.traceAt(ir.I64, m.value, tracePatience)
						return ok && c.step != 0
					})
				}
			}
		}
	}
}

// countTrips gives the number of trips after the first, or 0 if the limit may change. For a 64-bit
// counter it may be too many.
func (z *versioner) countTrips() ssa.ID {
	f, c := z.f, &z.c
	limit, ok := z.trace(c.limit, tracePatience)
	strict := *c
	if !ok || limit.step != 0 || !strict.makeStrict() {
		return 0
	}
	signed, stride := c.op < ir.LtU, max(c.stride, -c.stride)
	tested := z.extended(z.fold(ir.Add, c.start, f.Int(uint64(c.lead))), c.width, signed)
	from, to, spare := tested, z.extended(limit.first, c.width, signed), stride-1
	if c.stride < 0 {
		from, to = to, from
	}
	if relations[c.op]&equal != 0 {
		spare++
	}
	distance := z.fold(ir.Add, z.fold(ir.Sub, to, from), f.Int(uint64(spare)))
	z.require(ir.LtU, ir.I64, distance, f.Int(courseLimit))
	trips := z.fold(ir.DivU, distance, f.Int(uint64(stride)))
	if spare > 0 { // the counter could step over the limit
		z.require(c.op.Negated(), c.width, z.fold(ir.Add, tested, z.fold(ir.Mul, trips, f.Int(uint64(c.stride)))), limit.first)
	}
	return trips
}

// split makes blocks of the guards, each of which leads on, or else to a copy of the loop.
func (z *versioner) split() {
	f, l := z.f, z.l
	slow := f.NewBlock()
	f.Blocks[slow].Stmt = f.Blocks[l.Header].Stmt
	z.enterCopy(l, slow)
	at, done := l.preheader, 0
	code := z.takeCode(at)
	for _, g := range z.guards {
		moveCode(f, code[done:g.after], at)
		next := f.NewBlock()
		f.Blocks[next].Stmt = f.Blocks[slow].Stmt
		f.Blocks[next].Preds, f.Blocks[slow].Preds = append(f.Blocks[next].Preds, at), append(f.Blocks[slow].Preds, at)
		branch(f, at, g.test, next, slow)
		f.Blocks[at].Likely = ir.Likely
		at, done = next, g.after
	}
	moveCode(f, code[done:], at)
	makeGoto(&f.Blocks[at], l.Header)
	renamePred(f, l.Header, l.preheader, at)
	l.preheader = at
}

// relieve takes out of the loop what the guards have settled.
func (z *versioner) relieve(trips ssa.ID) {
	f, l := z.f, z.l
	for _, k := range z.checks {
		b := &f.Blocks[k.block]
		b.Control = f.Int(uint64(l.exitOf(f, b)))
	}
	for _, c := range z.cells {
		replace(f, c.load, c.twin)
	}
	if z.c.width == ir.I32 && len(z.indexes) > 0 {
		z.countInWords(trips)
	}
}

// countInWords gives the loop a 64-bit counter, from which it computes the indexes that it can.
func (z *versioner) countInWords(trips ssa.ID) {
	f, l, stride := z.f, z.l, z.f.Int(uint64(z.c.stride))
	wide, op := l.newCounter(f, z.start, stride), ir.Le
	if z.c.stride < 0 {
		op = ir.Ge
	}
	if l.exitOf(f, &f.Blocks[l.latch]) == 0 {
		op = op.Negated()
	}
	f.Blocks[l.latch].Control = z.emit(l.latch, op, ir.I64, wide.next, z.fold(ir.Add, z.start, z.fold(ir.Mul, trips, stride)))

	code := z.takeCode(l.Header)
	for _, x := range z.indexes {
		step, isConst := f.ConstBits(x.step)
		if !isConst {
			step = 1
		}
		if int64(step)%z.c.stride != 0 {
			continue
		}
		var origin linear
		scale := f.Int(uint64(int64(step) / z.c.stride))
		if !isConst {
			scale = z.fold(ir.Mul, x.step, scale)
		}
		first := z.fold(ir.Sub, x.first, z.fold(ir.Mul, z.start, scale))
		if origin.add(f, first, 1, 2*linearDepth) {
			first = z.emitLinear(l.preheader, &origin)
		}
		replace(f, x.value, z.emit(l.Header, ir.Add, ir.I64, z.emit(l.Header, ir.Mul, ir.I64, wide.phi, scale), first))
	}
	moveCode(f, code, l.Header)
	if f.Values[z.c.phi].Op == ssa.Phi && z.demand[z.c.phi] <= 32 {
		replace(f, z.c.phi, wide.phi)
	}
}
