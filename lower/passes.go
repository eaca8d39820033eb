package lower

import (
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
}

// expandStage rewrites the whole module, before the passes take each procedure in turn.
const expandStage = "expand"

var passes = []pass{
	{name: "ssa", leaves: asSSA, run: (*worker).construct},
	{name: "select", leaves: asInstructions, run: (*worker).selectInstructions},
	{name: "allocate", leaves: asAllocated, run: func(w *worker) { w.allocator.Allocate(&w.mach) }},
}

// Stages lists, in order, the names that Options.Dump is asked about.
func Stages() []string {
	stages := []string{expandStage}
	for _, p := range passes {
		stages = append(stages, p.name)
	}
	return stages
}

func (w *worker) construct() {
	w.ssa.Reset(w.job.module, w.proc, &w.job.target.Registers)
	w.builder.Build(&w.ssa, w.job.Debug && !w.job.Optimize)
}

func (w *worker) selectInstructions() {
	blocks := len(w.ssa.Blocks)
	if w.ssa.SplitCriticalEdges(); len(w.ssa.Blocks) > blocks {
		w.ssa.Analyze()
	}
	w.selector.Select(&w.ssa, w.job.target, w.emitter.Backend, &w.mach)
}

// verify checks what a pass has left.
func (w *worker) verify(p *pass) error {
	return nil
}

// print describes what a pass has left.
func (w *worker) print(p *pass, line ssa.LineWriter) {
	switch p.leaves {
	case asCmm:
		line(ssa.NoStmt, w.job.module.ProcString(w.proc))
	case asSSA:
		w.ssa.Print(line)
	case asInstructions, asAllocated:
		w.mach.Print(w.job.target, line)
	}
}
