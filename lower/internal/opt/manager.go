// Package opt is the pass manager of the optimiser, and holds what its passes share. The passes are in
// the packages scalar, loop and vector, their order in lower/passes.go, and docs/optimiser.md describes them.
//
// A pass is a function from an [Optimizer] to the [ssa.Change] that it has made. It finds the procedure
// analysed and with no Copy values. It replaces a value by turning it into a Copy, and edits edges through
// the methods of [ssa.Func]. The manager then does what the change calls for: it analyses the graph,
// repairs SSA form after cloning, tidies the graph, removes dead code, simplifies, and forgets analyses.
package opt

import (
	"github.com/cmmc/cmmc/lower/internal/analysis"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Optimizer is the pass manager. It serves one goroutine, for one procedure after another.
type Optimizer struct {
	Target
	Func     *ssa.Func
	Analyses analysis.Cache

	// Tools that passes share.
	Cloner ssa.Cloner // Invalidate repairs the uses of what it has copied
	Tidier ssa.Tidier
	Waits  memory.Waits // reset by each walk over the loops

	simplifier Simplifier // or nil
	phase      Phase
	pending    ssa.Change // whose cleaning up has been put off

	scratch []any // a pointer to each type that Scratch was asked for
	code    []ssa.ID
	current loops.Loop
}

// Pass is an optimisation, and what the manager must know to run it.
type Pass struct {
	// Run returns what it has changed and not yet committed.
	Run func(*Optimizer) ssa.Change

	OnlyLoops bool // it has nothing to do in a procedure without any
	// KeepsValues says that such a pass leaves each value its meaning, and so a debugger may still show those of loops.
	KeepsValues bool
	Needs       Need
	CleanUp     CleanUp
	Starts      Phase // if it is the first of one
}

// Need is what a pass asks for, of the work that the manager may put off.
type Need uint8

// The needs.
const (
	NeedsNothing    Need = iota
	NeedsNoDeadCode      // and so exact counts of uses
	NeedsSimplified      // even if the procedure is huge
	NeedsTidyGraph       // without the empty preheaders that loop passes leave
)

// CleanUp says when the manager cleans up after a pass.
type CleanUp uint8

// The times to clean up.
const (
	CleanNow   CleanUp = iota
	CleanLater         // with the next commit, which saves a walk
	CleanNever         // the pass leaves code in its final form
)

// Phase is a stretch of the pass table. It holds back the rules that would hide something from a pass to come.
type Phase uint8

// The phases, in order.
const (
	Early      Phase = iota
	Widened          // the sign extensions of induction variables have served to widen them, and may go
	Vectorised       // divisions by constants are no longer needed as such, and become multiplications
)

// HasWidened reports whether p is Widened or later.
func (p Phase) HasWidened() bool { return p >= Widened }

// HasVectorised reports whether p is Vectorised or later.
func (p Phase) HasVectorised() bool { return p >= Vectorised }

// Simplifier folds and numbers values.
type Simplifier interface {
	// Walk simplifies each value once, given an estimate of its uses. It returns the number of branches
	// that it has made constant, and whether the next walk of the series would know more.
	Walk(f *ssa.Func, uses []int32, phase Phase, isFirst bool) (folded int, learnt bool)
}

// Scratch gives a pass its own storage, as it left it for the last procedure.
func Scratch[T any](o *Optimizer) *T {
	for _, held := range o.scratch {
		if s, ok := held.(*T); ok {
			return s
		}
	}

	s := new(T)
	o.scratch = append(o.scratch, s)
	return s
}

// Begin turns to a procedure. With no simplifier, cleaning up only tidies and removes dead code.
func (o *Optimizer) Begin(f *ssa.Func, simplifier Simplifier) {
	o.Func, o.simplifier = f, simplifier
	o.phase, o.pending = Early, ssa.Unchanged
	o.Analyses.Reset(f)
}

// Simplify cleans up a procedure as it was constructed. Later passes rely on it, for it removes every Copy.
func (o *Optimizer) Simplify() {
	o.tidy()
	o.Func.RemoveIdlePhis()
	if o.simplifier == nil {
		o.removeDead()
		return
	}

	o.Analyses.RefillUses().Estimate(o.Func) // new code has few dead values
	o.simplify()
}

// Run runs a pass, and cleans up after it.
func (o *Optimizer) Run(p *Pass) {
	o.phase = max(o.phase, p.Starts)
	o.provide(p.Needs)
	if p.OnlyLoops && len(o.Func.Loops) == 1 {
		return
	}

	change := p.Run(o)
	if change == ssa.Unchanged {
		return
	}

	if p.OnlyLoops && !p.KeepsValues {
		o.Func.UnnameLoops()
	}

	switch p.CleanUp {
	case CleanNow:
		o.Commit(change)
	case CleanLater:
		o.Invalidate(change)
		o.pending |= change
	case CleanNever:
		o.Invalidate(change)
	}
}

func (o *Optimizer) provide(need Need) {
	switch {
	case need == NeedsNoDeadCode:
		o.removeAnyDead()
	case need == NeedsSimplified && o.pending.Has(ssa.ChangedValues):
		o.removeDead()
		o.simplify()
	case need == NeedsTidyGraph && o.pending.Has(ssa.ChangedGraph):
		if littered := o.tidy(); littered {
			o.removeDead()
		}
	}
}

// Invalidate brings the order, dominators and loops up to date with a change, restores SSA form after
// cloning, and forgets the analyses that depend on the change. It cleans nothing up.
func (o *Optimizer) Invalidate(change ssa.Change) {
	if o.Cloner.NeedsRepair() {
		o.Cloner.Repair(o.Func)
		change = ssa.ChangedAll
	} else if change.Has(ssa.ChangedGraph) {
		o.Func.Analyze()
	}

	o.Analyses.Invalidate(change)
}

// hugeProcedure is the number of values from which simplifying costs more than it is likely to find.
// Nearly every pass changes such a procedure somewhere, so it waits for one that has NeedsSimplified.
const hugeProcedure = 1 << 17

// Commit is Invalidate, and then cleans up after the change and after any pass with CleanLater. The
// manager commits what a pass returns; a pass that works in rounds commits between them.
func (o *Optimizer) Commit(change ssa.Change) {
	o.Invalidate(change)
	if o.pending.Has(ssa.ChangedValues) && len(o.Func.Values) < hugeProcedure {
		change = ssa.ChangedAll
	}

	if change.Has(ssa.ChangedGraph | ssa.ChangedBranches) {
		o.tidy()
	}

	if change.Has(ssa.ChangedGraph | ssa.ChangedBranches | ssa.ChangedValues | ssa.ChangedUses) {
		o.removeDead()
	}

	if !change.Has(ssa.ChangedValues) {
		return
	}

	if len(o.Func.Values) < hugeProcedure {
		o.simplify()
	} else {
		o.pending |= ssa.ChangedValues
	}
}

// tidy reports whether it has left a Copy or dead code.
func (o *Optimizer) tidy() (littered bool) {
	o.pending &^= ssa.ChangedGraph
	if len(o.Func.Order) == 1 {
		return false
	}

	o.Analyses.Invalidate(ssa.ChangedAll)
	return o.Tidier.Tidy(o.Func)
}

// simplify repeats while folded branches, or the tags of loop variables, may expose more.
func (o *Optimizer) simplify() {
	const maxRounds = 3
	// A few folds do not pay for another walk of a huge procedure.
	const blocksPerFold = 512
	o.pending &= ssa.ChangedGraph
	again := o.simplifier != nil
	for round := 0; again && round < maxRounds; round++ {
		folded, learnt := o.simplifier.Walk(o.Func, o.Analyses.Uses().Count, o.phase, round == 0)
		o.Analyses.Invalidate(ssa.ChangedAll &^ ssa.ChangedGraph)
		again = learnt || folded*blocksPerFold >= len(o.Func.Order)
		if folded > 0 {
			o.tidy()
		}

		o.removeDead()
	}
}

// removeAnyDead is removeDead, unless nothing has changed since that last ran.
func (o *Optimizer) removeAnyDead() {
	if !o.Analyses.HasUses() {
		o.removeDead()
	}
}
