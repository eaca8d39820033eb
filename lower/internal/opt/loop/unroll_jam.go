package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Unroll-and-jam unrolls an outer loop and fuses the copies of its inner loop, whose chains of dependent
// operations then overlap:
//
//	for j {                             for j += 2 {
//		for k { s += a[k]*b[k][j] }  =>     for k { s0 += a[k]*b[k][j]; s1 += a[k]*b[k][j+1] }
//		c[j] = s                            c[j] = s0; c[j+1] = s1
//	}                                   }
//
// That reorders accesses, so a guard tests that their arrays are apart. The original nest runs what is left over.

const (
	maxJamFactor   = 4
	maxJammedBlock = 40
	maxJammedPath  = 8
)

// jammer describes a nest of two counted loops, with one path through the outer and one block in the inner.
type jammer struct {
	FastLoop
	inner          loops.Loop
	innerInduction scev.CountedLoop

	guards                   []ssa.BlockID // each must go on towards the inner loop
	prologue, body, epilogue []ssa.ID
	accesses                 []ssa.ID
	versions                 map[ssa.ID][maxJamFactor]ssa.ID // by iteration of the outer loop
	joined                   map[ssa.ID]ssa.ID               // what the phis on the path stand for
}

// UnrollAndJam runs a few iterations of an outer loop together, where the inner one would wait for a float from its
// last iteration or walk down a column, as in a product of matrices. SLP can then make vectors of them.
func UnrollAndJam(o *opt.Optimizer) ssa.Change {
	f, j := o.Func, opt.Scratch[jammer](o)
	jammed, most := false, len(f.Values)+MaxVectorGrowth
	for l := range o.Loops {
		if len(f.Values) > most || l.Height != 1 || l.Latch == ssa.NoBlock || l.End-l.Start > maxJammedPath {
			continue
		}
		j.Reset(l)
		if j.findPath(f) && j.FindVariables(f) && j.countInner(o) && j.keepsOrder(f) && !j.marksProgress(f) {
			if factor := j.factor(f); factor > 1 {
				o.Did(l, "unrolled", "unrolled the loop to run %d iterations together in its inner loop", factor)
				j.addNest(o, factor)
				jammed = true
			}
		}
		j.Restore(f)
	}
	return CommitAndHoist(o, jammed)
}

// findPath lists the values on the path through the outer loop.
func (j *jammer) findPath(f *ssa.Func) bool {
	blocks := j.Blocks(f)
	at := slices.IndexFunc(blocks, func(id ssa.BlockID) bool { return f.Blocks[id].Loop != j.ID })
	inner := &f.Blocks[blocks[at]]
	j.inner = loops.Loop{Loop: f.Loops[inner.Loop], ID: inner.Loop, Preheader: inner.Idom, Latch: blocks[at]}
	if j.inner.End-j.inner.Start > 1 || len(inner.Preds) != 2 || inner.Kind != ssa.If || !mayGainByJamming(f, inner) {
		return false
	}
	j.guards, j.prologue, j.body, j.epilogue, j.accesses = j.guards[:0], j.prologue[:0], j.body[:0], j.epilogue[:0], j.accesses[:0]
	j.versions, j.joined = map[ssa.ID][maxJamFactor]ssa.ID{}, map[ssa.ID]ssa.ID{}
	for id, list := j.Header, &j.prologue; ; {
		b := &f.Blocks[id]
		if b == inner {
			list = &j.body
		}
		if !j.addCode(f, b, list) {
			return false
		}
		next := b.Succs[0]
		switch {
		case id == j.Latch:
			return list == &j.epilogue
		case b == inner:
			next, list = b.OtherSucc(id), &j.epilogue
		case b.Kind == ssa.If && list == &j.prologue && !j.Varies(f, b.Control):
			j.guards = append(j.guards, id)
			if !f.Dominates(next, j.inner.Header) || len(f.Blocks[next].Preds) > 1 {
				next = b.Succs[1]
			}
			j.guards = append(j.guards, next)
		case b.Kind != ssa.Goto:
			return false
		}
		to := &f.Blocks[next]
		if to.Index <= b.Index || to != inner && (to.Loop != j.ID || to.Kind == ssa.Exit) {
			return false
		}
		for i := 0; to != inner && i < len(to.Phis); i++ {
			j.joined[to.Phis[i]] = f.Args(&f.Values[to.Phis[i]])[slices.Index(to.Preds, id)]
		}
		id = next
	}
}

func mayGainByJamming(f *ssa.Func, inner *ssa.Block) bool {
	return slices.ContainsFunc(inner.Code, func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Type.IsFloatOrVector() || v.Op == ir.Mul
	})
}

func (j *jammer) addCode(f *ssa.Func, b *ssa.Block, list *[]ssa.ID) bool {
	for _, id := range b.Code {
		v := &f.Values[id]
		isAccess := (v.Op == ssa.Load || v.Op == ssa.Store) && v.Base == ssa.NoBase && !v.From.IsVector()
		if !isAccess && !f.IsPure(v) || len(*list) == maxJammedBlock {
			return false
		}
		isCertain := v.Block == j.Header && !slices.ContainsFunc(j.accesses, func(id ssa.ID) bool { return f.Values[id].Op == ssa.Store })
		if isAccess {
			j.accesses = append(j.accesses, id)
		}
		if v.Op == ssa.Load && !isCertain && !memory.CannotFault(f, v) || !j.Fix(f, id) {
			*list = append(*list, id)
		}
	}
	return true
}

// countInner reports whether the inner loop makes the same iterations each time, and their number can be known.
func (j *jammer) countInner(o *opt.Optimizer) bool {
	f := o.Func
	c, ok := scev.CountedLoopOf(f, &j.inner)
	j.innerInduction = c
	return ok && c.Approaches() && c.Stride > 0 && (c.Stride == 1 || c.Op != ir.Ne) && !j.Varies(f, c.Start) && !j.Varies(f, c.Limit) &&
		!o.RunsBriefly(&c, FewVectorIterations) && !o.RunsBriefly(&j.Induction, maxJamFactor-1)
}

// keepsOrder reports whether only the epilogue needs what the last iteration of the outer loop has left, in a
// variable or, as far as a test can show, in memory.
func (j *jammer) keepsOrder(f *ssa.Func) bool {
	isLate := func(id ssa.ID) bool {
		return slices.ContainsFunc(j.Variables, func(r Variable) bool { return r.Phi == j.through(id) })
	}
	for _, id := range slices.Concat(j.prologue, f.Blocks[j.inner.Header].Phis, j.body) {
		if slices.ContainsFunc(f.Args(&f.Values[id]), isLate) {
			return false
		}
	}
	tests := 0
	j.conflicts(f, func(x, y *dependence.Access) {
		tests++
		if x.Address() == y.Address() || !j.isAffine(f, x.Address()) || !j.isAffine(f, y.Address()) {
			tests += MaxOverlapTests
		}
	})
	return tests <= MaxOverlapTests && !slices.ContainsFunc(j.Variables, func(r Variable) bool { return f.Values[r.Phi].Type == ir.GCPtr })
}

// marksProgress reports whether each iteration of the outer loop stores to one and the same place.
// After a fault, that must tell how far the nest has come.
func (j *jammer) marksProgress(f *ssa.Func) bool {
	return slices.ContainsFunc(j.accesses, func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Store && !j.Varies(f, v.Address())
	})
}

// through reads through the phis that have only one operand on the path.
func (j *jammer) through(id ssa.ID) ssa.ID {
	for j.joined[id] != 0 {
		id = j.joined[id]
	}
	return id
}

// conflicts yields the pairs of accesses that different iterations must not have in common.
func (j *jammer) conflicts(f *ssa.Func, yield func(x, y *dependence.Access)) {
	for i, first := range j.accesses {
		x := dependence.AccessOf(f, j.Loop, first)
		for _, second := range j.accesses[i:] {
			if slices.Contains(j.epilogue, first) && slices.Contains(j.epilogue, second) {
				continue
			}
			y := dependence.AccessOf(f, j.Loop, second)
			kind := dependence.Between(f, &x, &y)
			if kind != dependence.None && (kind != dependence.SameIteration || x.MayWrap) {
				yield(&x, &y)
			}
		}
	}
}

func (j *jammer) isAffine(f *ssa.Func, address ssa.ID) bool {
	return scev.IsAffineInNest(f, j.Loop, &j.inner, address)
}

// factor is how many iterations to run together.
func (j *jammer) factor(f *ssa.Func) int {
	variables, waits := 0, false
	for _, phi := range f.Blocks[j.inner.Header].Phis {
		if _, counts := scev.InductionOf(f, &j.inner, phi); !counts {
			variables, waits = variables+1, waits || f.Values[phi].Type.IsFloatOrVector()
		}
	}
	for _, id := range j.body {
		switch v := &f.Values[id]; {
		case v.Op == ssa.Store:
			waits = true // it is to one place throughout
		case v.Op == ssa.Load && j.inner.Varies(f, v.Address()) && j.isAffine(f, v.Address()):
			step := scev.StepOf(f, &j.inner, v.Address())
			waits = waits || step == 0 || step > ir.BlockSize
		}
	}
	switch {
	case !waits || variables > 4:
		return 1
	case variables > 2 || len(j.body) > maxJammedBlock/2:
		return 2
	}
	return maxJamFactor
}

// test requires that so many iterations would all take the path, and keep their memory apart.
func (j *jammer) test(iterations ssa.ID) {
	const addressBits = 48
	w := &j.Guard.Words // which moves on with each test
	f, zero := w.Func, w.Func.Int(0)
	lastInner, lastOuter := scev.EmitLeastIterations(*w, &j.innerInduction, 1), w.OpConst(ir.Add, iterations, -1)
	require := j.Guard.Require
	require(w.OpConst(ir.Ne, lastInner, 0))
	for pair := range slices.Chunk(j.guards, 2) {
		b, op := &f.Blocks[pair[0]], ir.Eq
		if b.Succs[0] == pair[1] {
			op = ir.Ne
		}
		require(w.OpConst(op, b.Control, 0))
	}
	extentOf := func(x *dependence.Access) dependence.Extent {
		corner := func(outer, inner ssa.ID) ssa.ID {
			at := scev.Iteration{Loop: j.Loop, Count: outer, Inner: &scev.Iteration{Loop: &j.inner, Count: inner}}
			return at.Emit(*w, x.Address())
		}
		first := corner(zero, zero)
		across, down := w.Op(ir.Sub, corner(lastOuter, zero), first), w.Op(ir.Sub, corner(zero, lastInner), first)
		require(w.OpConst(ir.LtU, w.Op(ir.Or, across, down), 1<<addressBits))
		return x.EmitExtent(*w, first, w.Op(ir.Add, across, down))
	}
	j.conflicts(f, func(x, y *dependence.Access) {
		first, second := extentOf(x), extentOf(y)
		require(dependence.EmitDisjoint(*w, first, second))
	})
}

func (j *jammer) version(id ssa.ID, iteration int) ssa.ID {
	id = j.through(id)
	if j.versions[id][iteration] != 0 {
		return j.versions[id][iteration]
	}
	return id
}

func (j *jammer) define(id ssa.ID, iteration int, as ssa.ID) {
	all := j.versions[id]
	all[iteration] = as
	j.versions[id] = all
}

// copyCode leaves it to the simplifier to merge the copies that are the same.
func (j *jammer) copyCode(f *ssa.Func, b ssa.BlockID, code []ssa.ID, from, to int) {
	for _, id := range code {
		for iteration := from; iteration < to; iteration++ {
			v := f.Values[id]
			for i, arg := range f.Args(&v) {
				v.Args[i] = j.version(arg, iteration)
			}
			j.define(id, iteration, f.Append(b, v))
		}
	}
}

// addNest makes a nest of three blocks, whose variables each take their start and then their next value.
func (j *jammer) addNest(o *opt.Optimizer, factor int) {
	f := o.Func
	iterations := j.Open(o, factor, factor, true)
	j.test(iterations)
	prologue, body, epilogue, done := j.NewBlock(f), j.NewBlock(f), j.NewBlock(f), j.NewBlock(f)
	for _, edge := range [...][2]ssa.BlockID{{j.Guard.Block, prologue}, {prologue, body}, {body, body}, {body, epilogue}, {epilogue, prologue}, {epilogue, done}} {
		f.AddEdge(edge[0], edge[1])
	}
	newVariable := func(b ssa.BlockID, t ir.Type, start ssa.ID) ssa.ID {
		phi := f.NewPhi(b, t)
		f.Args(&f.Values[phi])[0] = start
		return phi
	}
	setNext := func(phi, next ssa.ID) { f.Args(&f.Values[phi])[1] = next }

	count := newVariable(prologue, ir.I64, f.Int(0))
	for _, phi := range f.Blocks[j.Header].Phis {
		if c, counts := scev.InductionOf(f, j.Loop, phi); counts {
			j.define(phi, 0, newVariable(prologue, f.Values[phi].Type, c.Start))
			for iteration := 1; iteration < factor; iteration++ {
				j.define(phi, iteration, f.Emit(prologue, ir.Add, c.Width, j.version(phi, iteration-1), c.Step))
			}
			setNext(j.version(phi, 0), f.Emit(prologue, ir.Add, c.Width, j.version(phi, factor-1), c.Step))
		}
	}
	j.copyCode(f, prologue, j.prologue, 0, factor)

	inner := &f.Blocks[j.inner.Header]
	back, isShared := slices.Index(inner.Preds, j.inner.Header), map[ssa.ID]bool{}
	for _, phi := range inner.Phis {
		start := f.Args(&f.Values[phi])[1-back]
		c, counts := scev.InductionOf(f, &j.inner, phi)
		across := scev.EvolutionOf(f, j.Loop, start)
		isShared[phi] = counts && !j.Varies(f, c.Step) && (!j.Varies(f, start) || across.Step != 0 && !across.MayWrap && c.Width == ir.I64)
		for iteration := range factor {
			if iteration == 0 || !isShared[phi] {
				j.define(phi, iteration, newVariable(body, f.Values[phi].Type, j.version(start, iteration)))
			} else {
				j.define(phi, iteration, f.WordsAt(body).OpConst(ir.Add, j.version(phi, 0), int64(iteration)*across.Step))
			}
		}
	}
	j.copyCode(f, body, j.body, 0, factor)
	for _, phi := range inner.Phis {
		for iteration := 0; iteration < factor && (iteration == 0 || !isShared[phi]); iteration++ {
			setNext(j.version(phi, iteration), j.version(f.Args(&f.Values[phi])[back], iteration))
		}
	}
	again := j.version(inner.Control, 0)
	if inner.Succs[0] != j.inner.Header {
		again = f.WordsAt(body).OpConst(ir.Eq, again, 0)
	}
	f.SetBranch(body, again, body, epilogue)

	for _, r := range j.Variables {
		j.define(r.Phi, 0, newVariable(prologue, f.Values[r.Phi].Type, r.Start))
	}
	for iteration := range factor {
		j.copyCode(f, epilogue, j.epilogue, iteration, iteration+1)
		for i, r := range j.Variables {
			j.Variables[i].Last = j.version(r.Next, iteration)
			if iteration+1 < factor {
				j.define(r.Phi, iteration+1, j.Variables[i].Last)
			} else {
				setNext(j.version(r.Phi, 0), j.Variables[i].Last)
			}
		}
	}
	w := f.WordsAt(epilogue)
	next := w.OpConst(ir.Add, count, int64(factor))
	setNext(count, next)
	f.SetBranch(epilogue, w.Op(ir.LtU, next, iterations), prologue, done)
	j.Close(o, f.WordsAt(done), iterations, nil)
}
