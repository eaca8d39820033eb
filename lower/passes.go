package lower

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/lower/internal/construct"
	"github.com/cmmc/cmmc/lower/internal/fastpath"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/opt/loop"
	"github.com/cmmc/cmmc/lower/internal/opt/scalar"
	"github.com/cmmc/cmmc/lower/internal/opt/vector"
	"github.com/cmmc/cmmc/lower/internal/regalloc"
	"github.com/cmmc/cmmc/lower/ssa"
)

// form is what a procedure is after a pass.
type form uint8

const (
	asCmm form = iota
	asSSA
	asInstructions
	asAllocated
)

type pass struct {
	name     string
	optional bool // -O0 leaves it out
	leaves   form
	run      func(w *worker)
	instead  func(w *worker) // if set, runs where the pass is disabled but the other optional ones are not
}

// expandStage rewrites the whole module, before the passes take each procedure in turn.
const expandStage = "expand"

// inlinePass is the place in the table of the one pass that looks at other procedures: see inlining.go.
const inlinePass = 2

// These also run on each procedure before the inliner weighs it.
var (
	promote   = optimisation("promote", opt.Pass{Run: scalar.PromoteSlots})
	predict   = optimisation("predict", opt.Pass{Run: scalar.Predict})
	polishing = []pass{promote, predict}
)

var passes = []pass{
	{name: "ssa", leaves: asSSA, run: (*worker).construct},
	{name: "simplify", optional: true, leaves: asSSA, run: (*worker).simplify, instead: (*worker).simplify},
	inlinePass: {name: "inline", optional: true, leaves: asSSA, run: (*worker).inline},
	promote,
	loopOptimisation("sccp", opt.Pass{Run: scalar.SCCP, KeepsValues: true}),
	predict,
	optimisation("thread", opt.Pass{Run: scalar.ThreadJumps}),
	optimisation("choose", opt.Pass{Run: scalar.IfConvert}),
	optimisation("heap", opt.Pass{Run: scalar.OptimiseHeap}),
	loopOptimisation("rotate", opt.Pass{Run: loop.Rotate, KeepsValues: true}),
	loopOptimisation("straighten", opt.Pass{Run: loop.Straighten}),
	optimisation("calls", opt.Pass{Run: scalar.OptimiseCalls}),
	loopOptimisation("widen", opt.Pass{Run: loop.Widen, Starts: opt.Widened, KeepsValues: true}),
	loopOptimisation("hoist", opt.Pass{Run: loop.LICM, KeepsValues: true}),
	loopOptimisation("globals", opt.Pass{Run: loop.PromoteGlobals, KeepsValues: true}),
	loopOptimisation("version", opt.Pass{Run: loop.Version}),
	loopOptimisation("vectorise", opt.Pass{Run: vector.Vectorise}),
	loopOptimisation("jam", opt.Pass{Run: loop.UnrollAndJam}),
	optimisation("bittest", opt.Pass{Run: scalar.LowerBitTests, Needs: opt.NeedsNoDeadCode}),
	optimisation("reciprocal", opt.Pass{Run: scalar.LowerDivisions, Starts: opt.Vectorised}),
	optimisation("pre", opt.Pass{Run: scalar.EliminateRedundancies}),
	optimisation("dse", opt.Pass{Run: scalar.EliminateDeadStores}),
	loopOptimisation("forward", opt.Pass{Run: loop.Forward, KeepsValues: true}),
	loopOptimisation("stride", opt.Pass{Run: loop.ReduceStrength, CleanUp: opt.CleanLater, KeepsValues: true}),
	loopOptimisation("compact", opt.Pass{Run: scalar.Compact}),
	loopOptimisation("divide", opt.Pass{Run: loop.Divide, KeepsValues: true}),
	loopOptimisation("unroll", opt.Pass{Run: loop.Unroll}),
	loopOptimisation("reassociate", opt.Pass{Run: scalar.Reassociate, Needs: opt.NeedsSimplified, KeepsValues: true}),
	optimisation("stores", opt.Pass{Run: scalar.MergeStores}),
	optimisation("pack", opt.Pass{Run: vector.SLP, Needs: opt.NeedsNoDeadCode, CleanUp: opt.CleanNever}),
	optimisation("schedule", opt.Pass{Run: scalar.Schedule, Needs: opt.NeedsTidyGraph, CleanUp: opt.CleanNever}),
	loopOptimisation("stripmine", opt.Pass{Run: loop.StripMine, CleanUp: opt.CleanNever}),
	{name: "polls", leaves: asSSA, run: (*worker).guardPolls},
	{name: "fastpaths", leaves: asSSA, run: func(w *worker) { fastpath.Expand(&w.ssa) }},
	{name: "conventions", leaves: asSSA, run: func(w *worker) { w.conventions.Lower(&w.ssa) }},
	{name: "select", leaves: asInstructions, run: (*worker).selectInstructions},
	{name: "allocate", leaves: asAllocated, run: (*worker).allocate},
}

func optimisation(name string, p opt.Pass) pass {
	return pass{name: name, optional: true, leaves: asSSA, run: func(w *worker) { w.optimizer.Run(&p) }}
}

func loopOptimisation(name string, p opt.Pass) pass {
	p.OnlyLoops = true
	return optimisation(name, p)
}

// Stages lists, in order, the names that Options.Dump is asked about.
func Stages() []string {
	stages := []string{expandStage}
	for _, p := range passes {
		stages = append(stages, p.name)
	}
	return stages
}

// OptionalPasses lists, in order, the names that Options.Disable may hold.
func OptionalPasses() (names []string) {
	for _, p := range passes {
		if p.optional {
			names = append(names, p.name)
		}
	}
	return names
}

// choosePasses says which of the passes run.
func choosePasses(optimize bool, disable []string) []bool {
	runs := make([]bool, len(passes))
	for i, p := range passes {
		runs[i] = !p.optional || optimize && !slices.Contains(disable, p.name)
	}
	return runs
}

func (w *worker) construct() {
	w.ssa.Reset(w.job.module, w.proc, w.job.linkage.Registers)
	w.ssa.Program = w.job.program
	if w.emitter.Entry.Private {
		w.ssa.Allocatable &^= w.ssa.Registers.Link.Set()
	}
	_, poll := w.job.handlersOf(w.proc)
	w.builder.Build(&w.ssa, construct.Options{
		ShowLocals: w.job.Debug && !w.job.Optimize, NameValues: w.job.Debug, PollHandler: poll,
		ForInlining: w.job.inlining != nil && w.job.inlining.Concerns(int32(w.index)),
	})
	if w.job.inGo != nil {
		w.ssa.Frame.SavingPolls = true
	}
	w.beginOptimising()
}

func (w *worker) beginOptimising() {
	var simplifier opt.Simplifier
	if w.job.Optimize && !slices.Contains(w.job.Disable, "simplify") {
		simplifier = scalar.SimplifierOf(&w.optimizer)
	}
	w.optimizer.Begin(&w.ssa, simplifier)
}

func (w *worker) simplify() { w.optimizer.Simplify() }

func (w *worker) guardPolls() {
	if w.ssa.PollHandler != 0 || w.ssa.Frame.SavingPolls {
		w.polls.Finish(&w.ssa)
	}
}

// hugeProcedure is a number of values whose scratch space is worth giving back.
const hugeProcedure = 1 << 18

func (w *worker) selectInstructions() {
	if len(w.ssa.Values) > hugeProcedure {
		w.builder, w.optimizer = construct.Builder{}, opt.Optimizer{Target: w.optimizer.Target}
	}
	w.ssa.LowerDispatch()
	blocks := len(w.ssa.Blocks)
	w.ssa.SplitCriticalEdges()
	if len(w.ssa.Blocks) > blocks {
		w.ssa.Analyze()
	}
	w.selector.Select(&w.ssa, w.target, &w.mach)
}

func (w *worker) allocate() {
	w.allocator.Allocate(&w.mach)
	if len(w.ssa.Values) > hugeProcedure {
		w.allocator = regalloc.Allocator{}
	}
}

// verify checks what a pass has left.
func (w *worker) verify(p *pass) error {
	switch {
	case p.name == "ssa", p.name == "inline":
		return w.verifier.Begin(&w.ssa)
	case p.leaves == asSSA && p.optional:
		return cmp.Or(w.verifier.Check(), w.optimizer.Analyses.Check())
	case p.leaves == asSSA:
		return w.verifier.Check()
	case p.leaves == asInstructions:
		w.allocation.Begin(&w.mach)
	case p.leaves == asAllocated:
		return w.allocation.Check()
	}
	return nil
}

// print describes what a pass has left.
func (w *worker) print(p *pass, line ssa.LineWriter) {
	switch p.leaves {
	case asCmm:
		if w.job.printCmm == nil {
			w.job.printCmm = w.job.module.ProcPrinter()
		}
		w.job.printCmm(w.proc, line)
	case asSSA:
		w.ssa.Print(line)
	case asInstructions, asAllocated:
		w.mach.Print(w.target, line)
	}
}
