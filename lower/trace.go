package lower

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/gas"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ListingStage is the Stage of the [Snapshot] that holds a procedure's machine code.
const ListingStage = "listing"

// Snapshot is a procedure after a stage. It is valid only during the call of Options.Trace.
type Snapshot struct {
	Stage string
	Name  string
	Proc  *ir.Proc
	SSA   *ssa.Func // nil unless the stage leaves SSA
	Lines []Line

	// SameForm says that the stage before wrote its lines in the same notation, so that they can be compared.
	SameForm   bool
	Renumbered bool         // but for the numbers of values and blocks
	Remarks    []ssa.Remark // only with the listing
}

// Line is a line of a [Snapshot].
type Line struct {
	Stmt int32 // of Snapshot.Proc, or ssa.NoStmt
	Text string
}

func (s *Snapshot) add(stmt int32, text string) { s.Lines = append(s.Lines, Line{stmt, text}) }

func (w *worker) snapshot(stage string) *Snapshot {
	return &Snapshot{Stage: stage, Name: w.job.symbols[w.proc.Symbol].Name, Proc: w.proc}
}

func (w *worker) trace(p *pass) {
	if w.job.Trace == nil || w.job.isQuiet {
		return
	}
	s := w.snapshot(p.name)
	s.SameForm, w.traced = p.name != expandStage && p.leaves == w.traced, p.leaves
	s.Renumbered = p.name == passes[inlinePass].name
	w.print(p, s.add)
	if p.leaves == asSSA {
		s.SSA = &w.ssa
	}
	w.job.Trace(s)
}

func (w *worker) traceListing(procedure *gas.Procedure) {
	if w.job.Trace == nil || w.job.isQuiet {
		return
	}
	s := w.snapshot(ListingStage)
	s.Remarks = w.ssa.Remarks.Summary()
	for line := range procedure.Lines {
		switch line.Kind {
		case gas.Label:
			s.add(ssa.NoStmt, string(line.Text))
		case gas.Instruction:
			s.add(line.Stmt, "  "+string(line.Text))
		case gas.Directive:
		}
	}
	w.job.Trace(s)
}
