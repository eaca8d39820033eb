package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The loop vectoriser takes these steps for each innermost loop:
//
//  1. It describes the loop as one block, whose branches have become selections (loop_arrays.go), and finds its
//     reductions (loop_reductions.go).
//  2. It translates each value into lanes (loop_lanes.go, loop_choices.go, loop_products.go) and each access into
//     vector accesses (loop_accesses.go). That code is in no block yet, and is dropped unless it is cheaper.
//  3. It puts the vector loop in front of the original, behind tests that the arrays do not overlap
//     (loop_overlap.go). The original runs the iterations that are left.
//
// A loop that only searches can end at any element, and is handled by loop_search.go.

const leastWordsMoved = 256 // by FillWords or CopyWords, which are slow to start

// vectoriser puts a vector loop in front of one loop.
type vectoriser struct {
	arrayLoop
	lanes  laneTranslator
	tested []access // the cells and the accesses, as the tests see them
	offset ssa.ID   // the phi that counts the bytes of the narrowest array
	unit   int64    // the size of its elements

	iterations int // if they are known and few, and otherwise 0
}

// Vectorise puts a vector loop in front of each loop that gains by one.
func Vectorise(o *opt.Optimizer) ssa.Change {
	f := o.Func
	z := opt.Scratch[vectoriser](o)
	changed, most := false, len(f.Values)+loop.MaxVectorGrowth
	for l := range o.Loops {
		if len(f.Values) > most {
			o.Missed(l, "vectorised", "the procedure has grown too much by its other vector loops")
			continue
		}
		if obstacle := obviousObstacle(f, l); obstacle != "" {
			o.Missed(l, "vectorised", obstacle)
			continue
		}
		o.Waits.Survey(f, l)
		obstacle := z.plan(o, l)
		gains := obstacle == ""
		if gains {
			o.Did(l, "vectorised", "vectorised the loop to run %d iterations at a time", z.lanes.count)
			z.addLoop(o)
		} else {
			o.Missed(l, "vectorised", obstacle)
		}
		z.Restore(f)
		changed = gains || z.skipAhead(o, l) || changed
		z.Restore(f)
	}
	return loop.CommitAndHoist(o, changed)
}

// plan makes the body of the vector loop, or else says why there is to be none.
func (z *vectoriser) plan(o *opt.Optimizer, l *loops.Loop) (obstacle string) {
	if obstacle := z.describe(o, l); obstacle != "" {
		return obstacle
	}
	z.iterations = z.Induction.IterationCount(o.Func, loop.MaxStraightIterations)
	switch {
	case z.FixesAwaited(o):
		return "the loop may be waiting for another thread"
	case z.isBetterUnrolled(o):
		return opt.RunsBriefly
	}
	return z.translate(o)
}

// isBetterUnrolled reports whether the loop is very short, or may let a small array of the frame become
// variables once it is laid out in full.
func (z *vectoriser) isBetterUnrolled(o *opt.Optimizer) bool {
	f := o.Func
	if loop.FillsVectors(f, z.Loop, z.iterations) {
		return false
	}
	return o.RunsBriefly(&z.Induction, loop.FewVectorIterations) || z.iterations > 0 &&
		slices.ContainsFunc(z.accesses, func(x access) bool {
			address, _ := scev.AddressOf(f, &x.Value)
			return slices.ContainsFunc(address.Multiples[:], func(m scev.Multiple) bool { return f.Values[m.Value].Op == ssa.BaseAddress })
		})
}

// translate is plan, for a loop that has been described.
func (z *vectoriser) translate(o *opt.Optimizer) (obstacle string) {
	f, c := o.Func, &z.lanes
	narrowest, widest := ir.BlockSize, 1
	for _, x := range z.accesses {
		narrowest, widest = min(narrowest, x.From.Size()), max(widest, int(max(x.Step, -x.Step)))
	}
	if len(z.accesses) == 0 {
		narrowest, widest = 4, 4
	}
	c.count, z.unit = min(ir.BlockSize/narrowest, 2*ir.BlockSize/widest), int64(narrowest)
	switch {
	case c.count*narrowest < 4:
		return "the sizes of its elements differ too much"
	case z.countTests(f) > loop.MaxOverlapTests:
		return "too many of its arrays may overlap"
	case slices.ContainsFunc(z.rangesToAssume(narrowest), func(assumed ranges.Bounds) bool { return z.tryLanes(o, assumed) }):
		return ""
	case c.built.Failed:
		return "one of its operations has no vector form on this target"
	}
	return "the vector code would be no faster"
}

// rangesToAssume lists the ranges to try for an unknown word. One that is compared with elements of some size,
// or scales them, is likely to be small too.
func (z *vectoriser) rangesToAssume(size int) []ranges.Bounds {
	if size >= 4 {
		return []ranges.Bounds{ranges.Anything, ranges.Between(0, math.MaxInt32)}
	}
	return []ranges.Bounds{ranges.Anything, ranges.Between(math.MinInt16, math.MaxInt16), ranges.Between(0, math.MaxInt16)}
}

func (z *vectoriser) tryLanes(o *opt.Optimizer, assumed ranges.Bounds) bool {
	f, c := o.Func, &z.lanes
	c.begin(o, &z.arrayLoop, c.count, assumed)
	z.offset = c.newVariable(f.Int(0)).phi
	for i := range z.accesses {
		z.accesses[i].records = [2]ssa.ID{}
	}
	for i := range z.accesses {
		z.translateAccess(&z.accesses[i])
	}
	for i := range z.reductions {
		c.accumulate(o, &z.reductions[i])
	}
	saved := 0
	for id := range c.replaced {
		if v := &f.Values[id]; v.Op != ir.Sx || f.Values[v.Args[0]].Op != ssa.Load {
			saved += c.scalarCost(v)
		}
	}
	return !c.built.Failed && 5*c.cost <= 4*saved*c.count
}

func (z *vectoriser) addLoop(o *opt.Optimizer) {
	f, c := o.Func, &z.lanes
	// The gap after the last of some spaced elements may not be there to read.
	readsGaps := slices.ContainsFunc(z.accesses, func(x access) bool { return x.Op == ssa.Load && x.isSpaced() })
	least := max(c.count, loop.FewVectorIterations)
	if loop.FillsVectors(f, z.Loop, z.iterations) {
		least = c.count
	}
	iterations := z.Open(o, least, c.count, !readsGaps)
	z.testArrays(iterations)
	body, done, join := z.NewBlock(f), z.NewBlock(f), z.NewBlock(f)
	z.fillBody(z.tryMovingWords(o, z.Guard.Words, join, iterations), body, done, iterations)
	z.Induction.KeepMeasured(&f.Blocks[body], c.count)
	for i := range z.reductions {
		z.Variables[i].Last = c.finish(o, done, &z.reductions[i])
	}
	f.AddEdge(done, join)
	z.Close(o, f.WordsAt(join), iterations, slices.Concat(c.setup, f.Blocks[body].Code))
}

// tryMovingWords gives a loop that only fills or copies a bypass of the vector loop, for long arrays.
// It returns the block that goes on to the vector loop.
func (z *vectoriser) tryMovingWords(o *opt.Optimizer, w ssa.Words, join ssa.BlockID, iterations ssa.ID) ssa.Words {
	if len(z.accesses) == 0 {
		return w
	}
	f, from, to := w.Func, &z.accesses[0], &z.accesses[len(z.accesses)-1]
	fills := len(z.accesses) == 1 && !z.Varies(f, to.Args[0])
	copies := len(z.accesses) == 2 && to.Args[0] == from.ID && to.Step == from.Step && !from.isSpaced()
	perWord := int64(ir.WordSize / to.From.Size())
	if !o.MovesWords || to.Op != ssa.Store || !fills && !copies || len(z.reductions) > 0 ||
		o.RunsBriefly(&z.Induction, leastWordsMoved*perWord) {
		return w
	}
	long, short := f.WordsAt(z.NewBlock(f)), f.WordsAt(z.NewBlock(f))
	choose := func(w ssa.Words, cond ssa.ID, yes ssa.BlockID) {
		f.Branch(w.Block, cond, yes, short.Block)
	}
	choose(w, w.OpConst(ir.GeU, iterations, leastWordsMoved*perWord), long.Block)
	f.Blocks[w.Block].Likely = ir.Unlikely
	target := to.extent(long, iterations)
	v := ssa.Value{Op: ssa.FillWords, Stmt: to.Stmt, Args: [3]ssa.ID{target.Low, to.Args[0], long.OpConst(ir.DivU, iterations, perWord)}}
	if copies {
		source, disjoint := from.extent(long, iterations), z.NewBlock(f)
		choose(long, dependence.EmitDisjoint(long, source, target), disjoint)
		v.Op, v.Args[1], long.Block = ssa.CopyWords, source.Low, disjoint
	} else {
		if to.From.IsFloatOrVector() {
			bits := ssa.Value{Op: ir.Bitcast, Type: integerLike(to.From), From: to.From, Stmt: to.Stmt, Args: [3]ssa.ID{v.Args[1]}}
			v.Args[1] = f.Append(long.Block, bits)
		}
		v.Args[1] = long.OpConst(ir.Mul, long.OpConst(ir.And, v.Args[1], int64(to.From.Mask())), int64(ir.Repeated(to.From, 1)[0]))
	}
	f.Append(long.Block, v)
	f.AddEdge(long.Block, join)
	return short
}

// fillBody puts the vector code in its blocks.
func (z *vectoriser) fillBody(setup ssa.Words, body, done ssa.BlockID, iterations ssa.ID) {
	f, c := setup.Func, &z.lanes
	w := f.WordsAt(body)
	f.MoveCode(c.setup, setup.Block)
	for _, id := range c.code {
		if v := &f.Values[id]; v.Op != ssa.Lanes {
			x := &z.accesses[slices.IndexFunc(z.accesses, func(x access) bool { return x.Address() == v.Address() })]
			f.SetAddress(id, w.Op(ir.Add, x.first, w.OpConst(ir.Mul, z.offset, x.Step/z.unit)))
		}
		f.MoveCode([]ssa.ID{id}, body)
	}
	next := w.OpConst(ir.Add, z.offset, z.unit*int64(c.count))
	c.variables[0].next, f.Values[z.offset].Type = next, ir.I64
	for _, x := range c.variables {
		if step := &f.Values[x.next]; step.Block != body {
			step.Stmt = f.Blocks[body].Stmt
			f.MoveCode([]ssa.ID{x.next}, body)
		}
		phi := &f.Values[x.phi]
		copy(f.NewList(phi, 2), []ssa.ID{x.start, x.next})
		phi.Block, f.Blocks[body].Phis = body, append(f.Blocks[body].Phis, x.phi)
	}
	f.AddEdge(setup.Block, body)
	f.Branch(body, w.Op(ir.LtU, next, setup.OpConst(ir.Mul, iterations, z.unit)), body, done)
}
