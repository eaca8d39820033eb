package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// versioner puts guards in front of a counted loop, which show that its bounds checks will pass and
// its 32-bit indexes will not wrap. A copy of the loop as it was runs if a guard fails.
//
// The guards are first computed at the end of the preheader, where they can be taken back.
type versioner struct {
	*opt.Optimizer
	memory  *memory.SSA
	l       *loops.Loop
	c       scev.CountedLoop
	start   ssa.ID // of the counter, as a signed word
	certain int32  // the first iteration reaches the end of the loop's blocks up to this index, if it enters them
	// testsCells allows loads that a store of the loop might change, behind a guard that none does.
	testsCells bool

	expander    scev.Expander
	unhoistable []ssa.ID

	guards  []condition
	checks  []check
	cells   []cell
	indexes []index
}

// condition must hold once so many values of the preheader have run.
type condition struct {
	test  ssa.ID
	after int
}

// check is a branch out of the loop, one of whose operands may move.
type check struct {
	block       ssa.BlockID
	operand     int
	recurrences [2]scev.AddRec
}

// cell is a load that gives the same on every iteration, and its copy in the preheader.
type cell struct{ load, twin ssa.ID }

// index is the extension of a 32-bit value, which follows a recurrence in all 64 bits unless it wraps.
type index struct {
	scev.Extension
	scev.AddRec
}

const (
	maxVersionedSize = 160
	maxGuards        = 32
	// Neither the iterations nor a step reach this, so that their product is far from wrapping.
	recurrenceLimit = 1 << 30
)

// Version makes copies of loops, so that each can do without some tests.
func Version(o *opt.Optimizer) ssa.Change {
	f, z := o.Func, opt.Scratch[versioner](o)
	z.Optimizer = o
	o.PrepareLoops()
	z.memory = o.Analyses.Memory()
	for l := range o.Loops {
		if size := CopyableSize(f, l); size > 0 && size <= maxVersionedSize && !z.version(l) && size <= maxUnswitchedSize {
			unswitch(o, l)
		}
	}
	return CommitAndHoist(o, o.Cloner.NeedsRepair())
}

func (z *versioner) version(l *loops.Loop) bool {
	const leastIterations = 8
	f := z.Func
	c, ok := scev.CountedUpTo(f, l)
	if !ok || !hasChecks(f, l) && c.Width != ir.I32 || z.RunsBriefly(&c, leastIterations) || l.HasOtherCycles(f) {
		return false
	}
	z.l, z.c = l, c
	z.expander = scev.Expander{Func: f, Loop: l, Hoist: z.hoist, Extend: z.extend}
	z.Waits.Survey(f, l)
	start := progress{code: len(f.Blocks[l.Preheader].Code)}
	z.takeBack(start)
	for _, z.testsCells = range [...]bool{true, false} {
		if iterations := z.plan(); iterations != 0 {
			z.Did(l, "versioned", "moved checks of bounds or of 32-bit indexes in front of the loop")
			z.split(iterations)
			z.relieve(iterations)
			return true
		}
		z.takeBack(start)
	}
	return false
}

func hasChecks(f *ssa.Func, l *loops.Loop) bool {
	return slices.ContainsFunc(l.Blocks(f), func(id ssa.BlockID) bool { return isCheck(f, l, id) })
}

// isCheck reports whether every iteration ends a block with an exit that only a faulty program takes.
func isCheck(f *ssa.Func, l *loops.Loop, id ssa.BlockID) bool {
	b := &f.Blocks[id]
	exit := l.ExitOf(f, b)
	if exit < 0 || id == l.Latch || !f.Dominates(id, l.Latch) {
		return false
	}
	out, op := &f.Blocks[b.Succs[exit]], f.Values[b.Control].Op
	if out.Cold || b.Likely == [...]ir.Likelihood{ir.Unlikely, ir.Likely}[exit] {
		return true
	}
	return op.IsUnsignedComparison() && out.Kind == ssa.Exit && len(out.Phis) == 0 &&
		slices.ContainsFunc(out.Code, func(value ssa.ID) bool { return isCallOrJump(f.Values[value].Op) })
}

func isCallOrJump(op ir.Op) bool {
	return op == ssa.Call || op == ssa.CCall || op == ssa.Syscall || op == ssa.Jump
}

// progress is the lengths of all that planning adds to.
type progress struct{ code, guards, checks, cells, indexes int }

func (z *versioner) takeBack(to progress) {
	b := &z.Func.Blocks[z.l.Preheader]
	b.Code, z.guards, z.checks = b.Code[:to.code], z.guards[:to.guards], z.checks[:to.checks]
	z.cells, z.indexes = z.cells[:to.cells], z.indexes[:to.indexes]
}

// attempt keeps what a step of planning adds only if it succeeds.
func (z *versioner) attempt(step func() bool) bool {
	before := progress{len(z.Func.Blocks[z.l.Preheader].Code), len(z.guards), len(z.checks), len(z.cells), len(z.indexes)}
	ok := step() && len(z.guards)+2*len(z.checks)+len(z.indexes) <= maxGuards
	if !ok {
		z.takeBack(before)
	}
	return ok
}

func (z *versioner) require(op ir.Op, t ir.Type, x, y ssa.ID) {
	z.requireThat(z.Func.Emit(z.l.Preheader, op, t, x, y), true)
}

func (z *versioner) requireThat(cond ssa.ID, holds bool) {
	if !holds {
		cond = z.Func.Emit(z.l.Preheader, ir.Eq, ir.I64, cond, z.Func.Int(0))
	}
	z.guards = append(z.guards, condition{cond, len(z.Func.Blocks[z.l.Preheader].Code)})
}

// plan computes the guards, and returns how often the loop goes round again, or 0 if it gains nothing.
// The guards for the first iteration come first, since they show that the loads of later checks will run.
func (z *versioner) plan() ssa.ID {
	f, l := z.Func, z.l
	z.start = z.expander.Extended(z.c.Start, z.c.Width, true)
	open := true
	for _, id := range l.Blocks(f) {
		b := &f.Blocks[id]
		open = open && !slices.ContainsFunc(b.Code, func(value ssa.ID) bool { return f.MayTrap(&f.Values[value]) })
		if open {
			z.certain = b.Index
		} else if id == l.Header {
			z.certain = -1
		}
		z.unhoistable = z.unhoistable[:0] // more loads may be certain now
		passed := isCheck(f, l, id) && z.attempt(func() bool { return z.passFirst(id) })
		open = open && (passed || l.ExitOf(f, b) < 0)
	}
	if z.c.Width == ir.I32 {
		z.findIndexes()
	}
	if len(z.checks)+len(z.indexes) == 0 {
		return 0
	}
	iterations := z.countIterations()
	for i := 0; i < len(z.cells) && iterations != 0; i++ {
		if !z.protect(z.cells[i], iterations) || len(z.guards) > 2*maxGuards {
			return 0
		}
	}
	if iterations != 0 {
		z.passLast(iterations)
	}
	return iterations
}

// passFirst requires that a check passes on the first iteration, if its ends can answer for the others.
func (z *versioner) passFirst(id ssa.BlockID) bool {
	f, k := z.Func, check{block: id, operand: -1}
	control := f.Blocks[id].Control
	whole := z.hoist(control)
	if whole != 0 {
		z.requireThat(whole, z.l.ExitOf(f, &f.Blocks[id]) == 1)
		z.checks = append(z.checks, k)
		return true
	}
	test := f.Values[control]
	// The numbers that do not overflow lie together, but those that do lie on both sides of them.
	if !test.Op.IsIntegerOrdering() && (!test.Op.IsOverflow() || z.l.ExitOf(f, &f.Blocks[id]) != 0) {
		return false
	}
	for i, arg := range test.Args[:2] {
		c, ok := z.recurrenceOf(arg, test.From)
		if !ok || c.Step != 0 && k.operand >= 0 {
			return false
		}
		k.recurrences[i] = c
		if c.Step != 0 {
			k.operand = i
		}
	}
	if k.operand < 0 {
		return false
	}
	z.pass(&k, k.recurrences[k.operand].Start)
	z.checks = append(z.checks, k)
	return true
}

// pass requires that a check passes for one value of its moving operand.
func (z *versioner) pass(k *check, value ssa.ID) {
	b := &z.Func.Blocks[k.block]
	test, args := z.Func.Values[b.Control], [...]ssa.ID{k.recurrences[0].Start, k.recurrences[1].Start}
	args[k.operand] = value
	z.requireThat(z.Func.Emit(z.l.Preheader, test.Op, test.From, args[0], args[1]), z.l.ExitOf(z.Func, b) == 1)
}

// passLast requires that the checks pass on the last iteration, and that nothing wraps on the way.
func (z *versioner) passLast(iterations ssa.ID) {
	for i := range z.checks {
		if k := &z.checks[i]; k.operand >= 0 {
			test := z.Func.Values[z.Func.Blocks[k.block].Control]
			z.pass(k, z.lastOf(k.recurrences[k.operand], iterations, test.From, !test.Op.IsUnsignedComparison()))
		}
	}
	for _, x := range z.indexes {
		z.lastOf(x.AddRec, iterations, ir.I32, x.Signed)
	}
}

// findIndexes traces the addresses that are made from 32-bit values.
func (z *versioner) findIndexes() {
	f := z.Func
	for id := range z.l.OwnBlocks(f) {
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if v.Op != ssa.Load && v.Op != ssa.Store {
				continue
			}
			address, _ := scev.AddressOf(f, v)
			for _, m := range address.Multiples {
				// A zero extension that some iterations skip may well wrap on those.
				if term := &f.Values[m.Value]; term.Op == ir.Sx || f.Dominates(id, z.l.Latch) && term.Op != ssa.Load {
					z.attempt(func() bool {
						c, ok := z.recurrenceOf(m.Value, ir.I64)
						return ok && c.Step != 0
					})
				}
			}
		}
	}
}

// countIterations gives the number of iterations after the first, or 0 if the limit may change.
func (z *versioner) countIterations() ssa.ID {
	c := z.c
	c.Limit = z.hoist(c.Limit)
	if c.Limit == 0 || !c.Approaches() {
		return 0
	}
	iterations, isExact := scev.EmitRepeats(z.Func.WordsAt(z.l.Preheader), c)
	z.require(ir.LtU, ir.I64, iterations, z.Func.Int(recurrenceLimit))
	if isExact != 0 {
		z.requireThat(isExact, true)
	}
	return iterations
}

// split makes blocks of the guards, each of which leads on, or else to a copy of the loop.
func (z *versioner) split(iterations ssa.ID) {
	f, l := z.Func, z.l
	g := guardClone(z.Optimizer, l, f.Blocks[l.Header].Stmt)
	code, done := z.TakeCode(g.Block), 0
	if len(z.checks)+len(z.cells) == 0 && z.c.Measured == 0 && f.Loops[l.Parent].Depth > 0 {
		done = z.bypassIfBrief(&g, code, iterations)
	}
	g.bias = ssa.Bias{Likely: ir.Likely}
	for _, c := range z.guards {
		c.after = max(c.after, done)
		f.MoveCode(code[done:c.after], g.Block)
		g.Require(c.test)
		done = c.after
	}
	f.MoveCode(code[done:], g.Block)
	enterLoop(f, l, g.Block)
}

// bypassIfBrief starts the guard by sending a run of a few iterations, which would not repay the other tests, to the
// loop as it was. It returns how much of the preheader's code it has placed.
func (z *versioner) bypassIfBrief(g *Guard, code []ssa.ID, iterations ssa.ID) int {
	const fewestRepeats = 4
	f, done := z.Func, slices.Index(code, iterations)+1
	f.MoveCode(code[:done], g.Block)
	g.bias = ssa.Bias{Probability: 0.6}
	g.Require(g.OpConst(ir.GeU, iterations, fewestRepeats))
	f.Blocks[f.Blocks[g.fallback].Succs[0]].Remainder = true
	return done
}

// relieve takes out of the loop what the guards have settled.
func (z *versioner) relieve(iterations ssa.ID) {
	f, l := z.Func, z.l
	for _, k := range z.checks {
		b := &f.Blocks[k.block]
		b.Control = f.Int(uint64(l.ExitOf(f, b)))
	}
	for _, c := range z.cells {
		f.Replace(c.load, c.twin)
	}
	if z.c.Width == ir.I32 && len(z.indexes) > 0 {
		z.countInWords(iterations)
	}
}

// countInWords gives the loop a 64-bit counter, from which it computes the indexes that it can.
func (z *versioner) countInWords(iterations ssa.ID) {
	f, l, stride := z.Func, z.l, z.Func.Int(uint64(z.c.Stride))
	wide, op := scev.NewInduction(f, l, z.start, stride), ir.Le
	if z.c.Stride < 0 {
		op = ir.Ge
	}
	if l.ExitOf(f, &f.Blocks[l.Latch]) == 0 {
		op = op.Negated()
	}
	f.Blocks[l.Latch].Control = f.Emit(l.Latch, op, ir.I64, wide.Next, z.fold(ir.Add, z.start, z.fold(ir.Mul, iterations, stride)))

	code := z.TakeCode(l.Header)
	for _, x := range z.indexes {
		step, isConst := f.ConstBits(x.Step)
		if !isConst {
			step = 1
		}
		if int64(step)%z.c.Stride != 0 {
			continue
		}
		var origin scev.Linear
		scale := f.Int(uint64(int64(step) / z.c.Stride))
		if !isConst {
			scale = z.fold(ir.Mul, x.Step, scale)
		}
		first := z.fold(ir.Sub, x.Start, z.fold(ir.Mul, z.start, scale))
		if origin.Add(f, first, 1, 2*scev.LinearDepth) {
			first = scev.EmitLinear(f, l.Preheader, &origin)
		}
		f.Replace(x.Value, f.Emit(l.Header, ir.Add, ir.I64, f.Emit(l.Header, ir.Mul, ir.I64, wide.Phi, scale), first))
	}
	f.MoveCode(code, l.Header)
	retire(z.Optimizer, z.c.InductionVariable, wide)
}
