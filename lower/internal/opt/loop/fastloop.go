package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Limits on the loops that are put in front of others.
const (
	MaxOverlapTests     = 12
	MaxVectorGrowth     = 1 << 14 // values that a pass adds to one procedure
	FewVectorIterations = 8       // a loop known to make no more is left to unrolling and SLP
)

// FastLoop puts a faster loop in front of a counted one. The original runs the iterations that are left, and
// all of them if a test before the two fails.
//
// A cell is a place that the loop reads on every iteration only because a store might change it: a global
// that holds a length, say. Until Restore, cells and all that is computed from them alone are fixed:
// they count as being in the preheader. The test must make sure that no store reaches one.
type FastLoop struct {
	*loops.Loop
	Induction scev.CountedLoop
	Guard     Guard // from Open on

	Fixed     []ssa.ID
	saved     []SavedValue
	Variables []Variable
	leaving   []ssa.ID // the values that are used after the loop

	exit      ssa.BlockID
	mayFinish bool   // the new loop may run the last iteration
	copies    ssa.ID // the first of those of the fixed values
}

// SavedValue is a value as it was before Change.
type SavedValue struct {
	ID ssa.ID
	ssa.Value
}

// Variable is a phi that is no induction variable, and its value after the new loop.
type Variable struct{ Phi, Start, Next, Last ssa.ID }

// Reset turns to another loop.
func (r *FastLoop) Reset(l *loops.Loop) {
	r.Loop, r.Fixed, r.saved, r.Variables = l, r.Fixed[:0], r.saved[:0], r.Variables[:0]
}

// Change lets a value stand for something else until Restore.
func (r *FastLoop) Change(f *ssa.Func, id ssa.ID) *ssa.Value {
	r.saved = append(r.saved, SavedValue{id, f.Values[id]})
	return &f.Values[id]
}

// Restore undoes every Change and Fix.
func (r *FastLoop) Restore(f *ssa.Func) {
	for _, old := range slices.Backward(r.saved) {
		f.Values[old.ID] = old.Value
	}
	r.saved = r.saved[:0]
}

// Fix reports whether a value is the same on every iteration, and if so makes it fixed. A load must be one
// that the first iteration is sure to run, with this address.
func (r *FastLoop) Fix(f *ssa.Func, id ssa.ID) bool {
	v := &f.Values[id]
	if v.Op != ssa.Load && !f.IsPure(v) || slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return r.Varies(f, arg) }) {
		return false
	}
	r.Change(f, id).Block, r.Fixed = r.Preheader, append(r.Fixed, id)
	return true
}

// FixesAwaited reports whether the loop may be waiting on one of its cells.
func (r *FastLoop) FixesAwaited(o *opt.Optimizer) bool {
	return slices.ContainsFunc(r.Fixed, func(id ssa.ID) bool { return o.Waits.On(o.Func, id).Loop == r.ID })
}

// FindVariables reports whether the loop is counted, and lists its other variables.
func (r *FastLoop) FindVariables(f *ssa.Func) (ok bool) {
	r.Induction, ok = scev.CountedLoopOf(f, r.Loop)
	if !ok || !r.Induction.Approaches() {
		return false
	}
	header := &f.Blocks[r.Header]
	back := slices.Index(header.Preds, r.Latch)
	for _, phi := range header.Phis {
		args := f.Args(&f.Values[phi])
		if _, counts := scev.InductionOf(f, r.Loop, phi); !counts {
			r.Variables = append(r.Variables, Variable{Phi: phi, Start: args[1-back], Next: args[back]})
		}
	}
	return true
}

// NewBlock adds a block, which counts as part of the loop's test in the source.
func (r *FastLoop) NewBlock(f *ssa.Func) ssa.BlockID {
	id := f.NewBlock()
	f.Blocks[id].Stmt = f.Blocks[r.Latch].Stmt
	return id
}

// Open asks if there are at least so many iterations, in the first test of the guard. It returns the number
// for the new loop, which is a multiple of `group`.
func (r *FastLoop) Open(o *opt.Optimizer, least, group int, mayFinish bool) ssa.ID {
	f := o.Func
	latch := &f.Blocks[r.Latch]
	r.exit = latch.Succs[r.ExitOf(f, latch)]
	r.mayFinish = mayFinish && len(f.Blocks[r.exit].Preds) <= ssa.MaxJoin && r.findLeaving(o)
	r.copies = ssa.ID(len(f.Values))
	for _, id := range r.Fixed {
		f.Append(r.Preheader, f.Values[id])
	}
	w, spare := f.WordsAt(r.Preheader), int64(1)
	if r.mayFinish {
		spare = 0
	}
	iterations := scev.EmitLeastIterations(w, &r.Induction, spare)
	r.Guard = guardOriginal(f, r.Loop, f.Blocks[r.Latch].Stmt)
	r.Guard.Require(w.OpConst(ir.GeU, iterations, int64(least)))
	return r.Guard.OpConst(ir.And, iterations, int64(-group))
}

// Close ends the block that follows the new loop, once the results are known. The new code is all that
// was made since Open, and the values given.
func (r *FastLoop) Close(o *opt.Optimizer, w ssa.Words, iterations ssa.ID, older []ssa.ID) {
	f := w.Func
	r.enterFrom(w, iterations)
	f.Blocks[w.Block].MakeGoto(r.Header)
	if r.mayFinish {
		r.leaveFrom(o, w, iterations)
	}
	for id := r.copies; int(id) < len(f.Values); id++ {
		older = append(older, id)
	}
	for _, id := range older {
		args := f.Args(&f.Values[id])
		for i, arg := range args {
			if at := slices.Index(r.Fixed, arg); at >= 0 {
				args[i] = r.copies + ssa.ID(at)
			}
		}
	}
	f.Blocks[r.Header].Remainder = true
}

// findLeaving reports whether all that is used after the loop can be had without running a last iteration.
func (r *FastLoop) findLeaving(o *opt.Optimizer) bool {
	f := o.Func
	var values, operands []ssa.ID
	for _, id := range r.Blocks(f) {
		b := &f.Blocks[id]
		values, operands = append(append(values, b.Phis...), b.Code...), append(operands, b.Control)
	}
	for _, id := range values {
		v := &f.Values[id]
		if at := slices.IndexFunc(r.saved, func(old SavedValue) bool { return old.ID == id }); at >= 0 {
			v = &r.saved[at].Value
		}
		operands = append(operands, f.Args(v)...)
	}
	r.leaving = slices.DeleteFunc(values, func(id ssa.ID) bool {
		outside := o.Analyses.Uses().Count[id]
		for _, operand := range operands {
			if operand == id {
				outside--
			}
		}
		return outside == 0
	})
	return !slices.ContainsFunc(r.leaving, func(id ssa.ID) bool { return !scev.CanExpand(f, r.Loop, id, 4) && r.variableWithNext(id) == nil })
}

func (r *FastLoop) variableWithNext(next ssa.ID) *Variable {
	if at := slices.IndexFunc(r.Variables, func(x Variable) bool { return x.Next == next }); at >= 0 {
		return &r.Variables[at]
	}
	return nil
}

// enterFrom makes a block an entry to the original loop, after so many iterations of the new one.
func (r *FastLoop) enterFrom(w ssa.Words, iterations ssa.ID) {
	f := w.Func
	header := &f.Blocks[r.Header]
	var entering []ssa.ID
	for _, phi := range header.Phis {
		value := f.Args(&f.Values[phi])[slices.Index(header.Preds, r.Preheader)]
		if at := slices.IndexFunc(r.Variables, func(x Variable) bool { return x.Phi == phi }); at >= 0 {
			value = f.Append(w.Block, ssa.Value{Op: ssa.Copy, Type: f.Values[phi].Type, Args: [3]ssa.ID{r.Variables[at].Last}}) // it may be fixed
		} else if _, counts := scev.InductionOf(f, r.Loop, phi); counts {
			value = scev.EmitValueAfter(w, r.Loop, phi, iterations)
		}
		entering = append(entering, value)
	}
	f.AddPredWith(r.Header, w.Block, entering)
}

// leaveFrom ends a block with the loop's own test, as it stands after so many iterations.
func (r *FastLoop) leaveFrom(o *opt.Optimizer, w ssa.Words, iterations ssa.ID) {
	f, last := w.Func, w.OpConst(ir.Add, iterations, -1)
	for _, id := range r.leaving {
		twin := ssa.Value{Op: ssa.Copy, Type: f.Values[id].Type}
		if x := r.variableWithNext(id); x != nil {
			twin.Args[0] = x.Last
		} else {
			twin.Args[0] = scev.EmitValueAfter(w, r.Loop, id, last)
		}
		o.Cloner.Register(id, f.Append(w.Block, twin))
	}
	latch := &f.Blocks[r.Latch]
	f.SetBranch(w.Block, scev.EmitValueAfter(w, r.Loop, latch.Control, last), latch.Succs[0], latch.Succs[1])
	f.AddPredLike(r.exit, w.Block, r.Latch)
}
