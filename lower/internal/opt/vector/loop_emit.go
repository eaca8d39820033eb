package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file puts the vector code in its blocks:
//
//	tests -> main loop -> narrower loop -> join -> original loop -> exit
//
// A test that fails leads to the original, and each loop is passed over if it has nothing to do.

const leastWordsMoved = 256 // by FillWords or CopyWords, which are slow to start

func (z *vectoriser) addLoops(o *opt.Optimizer) {
	f, group := o.Func, z.main.count
	if z.hasRest {
		group = z.rest.count
	}
	least := max(group, loop.FewVectorIterations)
	if loop.FillsVectors(f, z.Loop, z.iterations) {
		least = group
	}
	iterations := z.Open(o, least, group, !z.readsGaps())
	z.testArrays(iterations)
	join := z.NewBlock(f)
	w := z.tryMovingWords(o, z.Guard.Words, join, iterations)
	for i := range z.Variables {
		z.Variables[i].Last = z.Variables[i].Start
	}
	code := slices.Concat(z.main.setup, z.main.code)
	if z.hasRest {
		code = slices.Concat(code, z.rest.setup, z.rest.code)
		most := w.OpConst(ir.And, iterations, int64(-z.main.count))
		w = z.addOptionalLoop(o, &z.main, w, f.Int(0), most)
		w = z.addOptionalLoop(o, &z.rest, w, most, iterations)
	} else {
		w = z.addLoop(o, &z.main, w, f.Int(0), iterations)
	}
	f.AddEdge(w.Block, join)
	z.Close(o, f.WordsAt(join), iterations, code)
}

// tryMovingWords gives a loop that only fills or copies a bypass of the vector loop, for long arrays.
// It returns the block that goes on to the vector loop.
func (z *vectoriser) tryMovingWords(o *opt.Optimizer, w ssa.Words, join ssa.BlockID, iterations ssa.ID) ssa.Words {
	if len(z.accesses) == 0 || len(z.masked) > 0 {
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
	target := z.extent(long, to, iterations)
	v := ssa.Value{Op: ssa.FillWords, Stmt: to.Stmt, Args: [3]ssa.ID{target.Low, to.Args[0], long.OpConst(ir.DivU, iterations, perWord)}}
	if copies {
		source, disjoint := z.extent(long, from, iterations), z.NewBlock(f)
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

// addOptionalLoop is addLoop, for a run of iterations that may be empty.
func (z *vectoriser) addOptionalLoop(o *opt.Optimizer, c *laneTranslator, w ssa.Words, from, to ssa.ID) ssa.Words {
	f, before := o.Func, slices.Clone(z.Variables)
	enter, after := z.NewBlock(f), z.NewBlock(f)
	f.Branch(w.Block, w.Op(ir.Ne, to, from), enter, after)
	f.Blocks[w.Block].Bias = ssa.Bias{Probability: 0.75}
	f.AddEdge(z.addLoop(o, c, f.WordsAt(enter), from, to).Block, after)
	for i := range z.Variables {
		phi := f.NewPhi(after, ir.I64)
		copy(f.Args(&f.Values[phi]), []ssa.ID{before[i].Last, z.Variables[i].Last})
		z.Variables[i].Last = phi
	}
	return f.WordsAt(after)
}

// addLoop ends a block with a vector loop that runs the iterations between two counts, and returns the block after it.
func (z *vectoriser) addLoop(o *opt.Optimizer, c *laneTranslator, setup ssa.Words, from, to ssa.ID) ssa.Words {
	f, unit := o.Func, int64(z.unit)
	body, done := z.NewBlock(f), z.NewBlock(f)
	for _, id := range c.setup {
		if v := f.Values[id]; v.Op == ssa.Copy {
			start := scev.EmitValueAfter(setup, z.Loop, v.Args[0], from)
			f.Values[id].Args[0] = start
		}
	}
	f.MoveCode(c.setup, setup.Block)
	w, offset := f.WordsAt(body), &c.variables[0] // which counts the bytes of the narrowest array
	for _, id := range c.code {
		if at, ok := c.places[id]; ok {
			z.setAddress(w, id, at, offset.phi)
		}
		if f.Values[id].Op == ssa.MaskedStore {
			w.Block = z.storeIfAny(w, id)
		} else {
			f.MoveCode([]ssa.ID{id}, w.Block)
		}
	}
	offset.start = setup.OpConst(ir.Mul, from, unit)
	offset.next = f.NewValue(ssa.Value{Op: ir.Add, Type: ir.I64, Args: [3]ssa.ID{offset.phi, f.Int(uint64(z.unit * c.count))}})
	for _, x := range c.variables {
		if !slices.Contains(c.code, x.next) {
			f.Values[x.next].Stmt = f.Blocks[body].Stmt
			f.MoveCode([]ssa.ID{x.next}, w.Block)
		}
		phi := &f.Values[x.phi]
		copy(f.NewList(phi, 2), []ssa.ID{x.start, x.next})
		phi.Block, f.Blocks[body].Phis = body, append(f.Blocks[body].Phis, x.phi)
	}
	f.AddEdge(setup.Block, body)
	f.Branch(w.Block, w.Op(ir.LtU, offset.next, setup.OpConst(ir.Mul, to, unit)), body, done)
	if c.resumes {
		f.Blocks[body].Remainder = true
	} else {
		z.Induction.KeepMeasured(&f.Blocks[w.Block], c.count)
	}
	for i := range c.totals {
		z.Variables[i].Last = c.finish(o, done, &c.totals[i], z.Variables[i].Last)
	}
	return f.WordsAt(done)
}

// storeIfAny ends a block with a masked store, behind a test that it has a lane, since some processors are slow even at
// one that has none. It returns the next block.
func (z *vectoriser) storeIfAny(w ssa.Words, id ssa.ID) ssa.BlockID {
	f, store := w.Func, w.Func.Values[id]
	signs := ssa.LanesValue(ir.LaneCall{Op: ir.LaneSigns, Lane: store.From, Bytes: int(store.Aux)}, [3]ssa.ID{store.Args[1]})
	signs.Stmt = store.Stmt
	some, next := z.NewBlock(f), z.NewBlock(f)
	f.Branch(w.Block, w.OpConst(ir.Ne, f.Append(w.Block, signs), 0), some, next)
	f.MoveCode([]ssa.ID{id}, some)
	f.AddEdge(some, next)
	return next
}

// setAddress gives a new access the address that it has at an offset.
func (z *vectoriser) setAddress(w ssa.Words, id ssa.ID, at place, offset ssa.ID) {
	f, unit := w.Func, int64(z.unit)
	if at.period != 0 {
		f.SetAddress(id, scev.EmitValueAfter(w, z.Loop, at.Address(), w.OpConst(ir.DivU, offset, unit)))
		return
	}
	address := w.Op(ir.Add, at.first, w.OpConst(ir.Mul, offset, at.Step/unit))
	if f.Values[id].IsMasked() {
		address = w.OpConst(ir.Add, address, at.offset)
		f.Values[id].Args[0] = address
	} else {
		f.SetAddress(id, address)
	}
}
