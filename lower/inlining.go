package lower

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/inline"
	"github.com/cmmc/cmmc/lower/ssa"
)

// The pass "inline" needs other procedures than the one in hand, so this file runs the table up to that
// pass for the whole module first, in the two rounds that package inline describes. Each procedure then
// goes on from the body that they have left.

// inlineAll fills j.bodies, and returns the symbols that are still needed.
func (j *job) inlineAll() (needed []bool, err error) {
	j.bodies = make([]*inline.Body, len(j.procs))
	needed = j.findNeeded(j.eachReference).marked
	var early []int32
	for _, index := range j.linkage.Order {
		if j.inlining.Concerns(index) && (needed[j.module.Procs[index].Symbol] || j.isShown()) {
			early = append(early, index)
		} else {
			j.inlining.Publish(index, nil)
		}
	}
	if len(early) == 0 {
		return needed, nil
	}
	err = j.inParallel(early, (*worker).inlineEarly)
	if err != nil && !j.outlastsErrors {
		return nil, err
	}

	needed = j.findNeeded(j.eachReference).marked
	j.inlining.Settle(needed, j.isReachedUnseen)
	late := slices.DeleteFunc(early, func(index int32) bool { return !j.inlining.HasLateRound(index) || j.inlining.IsAbsorbed(index) })
	err = cmp.Or(err, j.inParallel(late, (*worker).inlineLate))

	// A procedure that was to be absorbed is needed after all if its caller has been copied.
	isDone := make([]bool, len(j.procs))
	needed = j.findNeeded(func(index int32, visit func(ir.SymbolID)) {
		if j.inlining.HasLateRound(index) && j.inlining.IsAbsorbed(index) && !isDone[index] {
			isDone[index] = true
			err = cmp.Or(err, j.inParallel([]int32{index}, (*worker).inlineLate))
		}
		j.eachReference(index, visit)
	}).marked
	return needed, err
}

// isReachedUnseen reports whether anything but the module's own statements may call a procedure.
func (j *job) isReachedUnseen(id ir.SymbolID) bool {
	s := &j.module.Symbols[id]
	return j.isRoot(s) || j.handlers[s.Name] == id
}

// eachReference visits the symbols that the code of a procedure may come to name.
func (j *job) eachReference(index int32, visit func(ir.SymbolID)) {
	p := j.module.Procs[index]
	if p.HasChecks() {
		for _, name := range [...]string{p.Layout.CheckHandler, p.Layout.PollHandler, p.Layout.SavingPollHandler} {
			visit(j.handlers[name])
		}
	}
	if body := j.bodies[index]; body != nil {
		body.EachSymbol(visit)
		return
	}
	for i := range p.Exprs {
		if e := &p.Exprs[i]; e.Kind == ir.ExprSymbol {
			visit(e.Symbol())
		}
	}
}

func (w *worker) inlineEarly() error {
	j, index := w.job, int32(w.index)
	defer func() { j.inlining.Publish(index, j.bodies[index]) }()
	w.beginRemarks()
	if err := w.runPasses(0, inlinePass); err != nil {
		return err
	}
	w.pass = passes[inlinePass].name
	w.inliner.Begin(j.inlining, index, &w.optimizer, w.polish)
	w.inliner.Early()
	if err := w.verifyInlined(); err != nil {
		return err
	}
	j.procs[index].remarks = w.locateRemarks() // in case no code is made of the body itself
	j.bodies[index] = w.inliner.Save()
	return nil
}

func (w *worker) inlineLate() error {
	j, index := w.job, int32(w.index)
	w.pass = passes[inlinePass].name
	if !w.inliner.MayGainLate(j.inlining, index) {
		return nil
	}
	w.restore()
	w.inliner.Begin(j.inlining, index, &w.optimizer, w.polish)
	changed := w.inliner.Late()
	if err := w.verifyInlined(); err != nil {
		return err
	}
	if changed || w.ssa.Remarks != nil {
		j.bodies[index] = w.inliner.SaveFinal()
	}
	return nil
}

func (w *worker) verifyInlined() error {
	w.proc = w.ssa.Proc
	if !w.job.Verify {
		return nil
	}
	return w.internalError(w.verifier.Begin(&w.ssa))
}

// restore takes in hand the body that was last saved.
func (w *worker) restore() {
	w.inliner.Restore(&w.ssa, w.job.bodies[w.index])
	w.proc = w.ssa.Proc
	w.beginOptimising()
}

// inline is the pass as the table has it, once the rounds are over.
func (w *worker) inline() {
	j := w.job
	if j.bodies[w.index] != nil {
		w.restore()
	} else {
		w.inliner.Begin(j.inlining, int32(w.index), &w.optimizer, w.polish)
		w.inliner.Alone()
	}
	if j.inlining.Concerns(int32(w.index)) {
		w.optimizer.Commit(ssa.ChangedUses.If(inline.Finish(&w.ssa)))
	}
}

// polish runs the passes by which a procedure should be weighed.
func (w *worker) polish() {
	for i := range polishing {
		if p := &polishing[i]; !slices.Contains(w.job.Disable, p.name) {
			p.run(w)
		}
	}
}
