package vector

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The loop vectoriser takes these steps for each innermost loop:
//
//  1. It describes the loop as one block, whose branches have become selections and masks (loop_arrays.go), and finds
//     how its addresses move (loop_addresses.go) and its reductions (loop_reductions.go).
//  2. It translates each value into lanes (loop_lanes.go and its neighbours) and each access into vector accesses
//     (loop_accesses.go, loop_records.go). That code is in no block yet, and is dropped unless it is cheaper.
//  3. It puts the vector loop, and perhaps a narrower one, in front of the original (loop_emit.go), behind tests that
//     the arrays do not overlap (loop_overlap.go). The original runs the iterations that are left.
//
// A loop that only searches can end at any element, and is handled by loop_search.go.

const (
	leastMoved          = 4 // bytes, by one access
	mostIterations      = 32
	mostInterleaved     = 4
	mostInterleavedCost = 48
	mostKnownIterations = 256
)

// vectoriser puts vector loops in front of one loop.
type vectoriser struct {
	arrayLoop
	main, rest laneTranslator // the second takes fewer iterations at a time, from those that the first leaves
	hasRest    bool
	tested     []access // the cells and the accesses, as the tests see them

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
			o.Did(l, "vectorised", "vectorised the loop to run %d iterations at a time", z.main.count)
			z.addLoops(o)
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

// translate is plan, for a loop that has been described. It takes the widest vectors that gain.
func (z *vectoriser) translate(o *opt.Optimizer) (obstacle string) {
	obstacle = "the target has no vectors"
	for bytes := o.VectorBytes; bytes >= ir.BlockSize; bytes /= 2 {
		s := z.shapeFor(bytes)
		if bytes > ir.BlockSize && z.runsFewerThan(o, s.count) {
			continue
		}
		obstacle = z.translateAs(o, s)
		if obstacle == "" {
			z.interleave(o)
			z.hasRest = z.translateRest(o)
			break
		}
	}
	return obstacle
}

// shapeFor fills a vector with the narrowest elements, unless the widest would then need more than four, or a record
// of three more than six.
func (z *vectoriser) shapeFor(bytes int) shape {
	count, least := bytes/z.unit, leastMoved/z.unit
	for _, x := range z.accesses {
		switch size := x.From.Size(); {
		case x.period != 0:
			count = min(count, x.period)
		case x.fields() == 3:
			count, least = min(count, 2*bytes/size), max(least, ir.BlockSize/size)
		default:
			count = min(count, 4*bytes/(size*min(x.fields(), 2)))
		}
	}
	return shape{bytes, max(count, least)}
}

func (z *vectoriser) runsFewerThan(o *opt.Optimizer, count int) bool {
	if known := z.Induction.IterationCount(o.Func, count); known > 0 {
		return known < count
	}
	return o.RunsBriefly(&z.Induction, int64(count-1))
}

// translateAs makes the main loop, or says why it cannot have a shape.
func (z *vectoriser) translateAs(o *opt.Optimizer, s shape) (obstacle string) {
	c := &z.main
	c.shape = s
	switch tests, areApart := z.countTests(o.Func); {
	case !areApart:
		return "an iteration may use what a recent one has stored"
	case tests > loop.MaxOverlapTests:
		return "too many of its arrays may overlap"
	case slices.ContainsFunc(z.rangesToAssume(z.unit), func(assumed ranges.Bounds) bool { return z.tryLanes(o, c, s, assumed) }):
		return ""
	case c.built.Failed:
		return c.obstacle
	}
	return "the vector code would be no faster"
}

// interleave gives a small loop with a reduction several vectors to combine before it needs the total so far.
func (z *vectoriser) interleave(o *opt.Optimizer) {
	plain, cost, tried := z.main.shape, z.main.cost, false
	for factor := mostInterleaved; factor > 1 && len(z.reductions) > 0; factor /= 2 {
		s := shape{plain.bytes, factor * plain.count}
		if s.count <= mostIterations && factor*cost <= mostInterleavedCost && !z.runsFewerThan(o, s.count) {
			if z.translateAs(o, s) == "" {
				return
			}
			tried = true
		}
	}
	if tried {
		z.translateAs(o, plain)
	}
}

// translateRest makes a loop of fewer iterations at a time, if the main one can leave many, and reports whether it has.
func (z *vectoriser) translateRest(o *opt.Optimizer) bool {
	main := &z.main
	known := z.Induction.IterationCount(o.Func, mostKnownIterations)
	if main.count <= loop.FewVectorIterations || known > 0 && known%main.count == 0 && !z.readsGaps() {
		return false
	}
	z.rest.resumes = true
	for _, count := range [...]int{main.count / 4, main.count / 2} {
		s := shape{main.bytes, count}
		if count <= z.shapeFor(ir.BlockSize).count {
			s.bytes = ir.BlockSize
		}
		// tryMovingWords does the work of both loops, in whole words.
		if count*z.unit >= ir.WordSize && z.tryLanes(o, &z.rest, s, main.assumed) {
			for _, h := range z.rest.assumptions {
				main.assume(h.id, h.Bounds)
			}
			return true
		}
	}
	return false
}

// rangesToAssume lists the ranges to try for an unknown word. One that is compared with elements of some size,
// or scales them, is likely to be small too.
func (z *vectoriser) rangesToAssume(size int) []ranges.Bounds {
	if size >= 4 {
		return []ranges.Bounds{ranges.Anything, ranges.Between(0, math.MaxInt32)}
	}
	return []ranges.Bounds{ranges.Anything, ranges.Between(math.MinInt16, math.MaxInt16), ranges.Between(0, math.MaxInt16)}
}

// tryLanes translates the loop, and reports whether that gains.
func (z *vectoriser) tryLanes(o *opt.Optimizer, c *laneTranslator, s shape, assumed ranges.Bounds) bool {
	const branchCost = 4 // of one that a mask replaces, which may go either way
	f := o.Func
	c.begin(o, &z.arrayLoop, s, assumed)
	c.newVariable(f.Int(0)) // the offset
	for i := range z.accesses {
		c.translateAccess(&z.accesses[i])
	}
	for i := range c.totals {
		c.accumulate(o, &c.totals[i])
	}
	saved := branchCost * len(z.masked)
	for id := range c.replaced {
		if v := &f.Values[id]; v.Op != ir.Sx || f.Values[v.Args[0]].Op != ssa.Load {
			saved += c.scalarCost(v)
		}
	}
	return !c.built.Failed && 5*c.cost <= 4*saved*c.count
}
