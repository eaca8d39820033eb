package lower

import (
	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/code"
	"github.com/cmmc/cmmc/lower/ssa"
)

// ListingStage is the Stage of the [Snapshot] that holds a procedure's machine code.
const ListingStage = "listing"

// Snapshot is a procedure after a stage. It is valid only during the call of Options.Trace.
type Snapshot struct {
	Stage string
	Name  string
	Proc  *cmm.Proc
	SSA   *ssa.Func // nil unless the stage leaves SSA
	Lines []Line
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
	if w.job.Trace == nil {
		return
	}
	s := w.snapshot(p.name)
	if w.print(p, s.add); p.leaves == asSSA {
		s.SSA = &w.ssa
	}
	w.job.Trace(s)
}

func (w *worker) traceListing(entry code.Label) {
	if w.job.Trace == nil {
		return
	}
	s := w.snapshot(ListingStage)
	w.buffer.WriteListing(w.emitter.Backend, listingTracer{s, w, entry})
	w.job.Trace(s)
}

// listingTracer keeps the labels and instructions of a listing.
type listingTracer struct {
	*Snapshot
	w     *worker
	entry code.Label
}

func (t listingTracer) Label(l code.Label) { t.add(ssa.NoStmt, t.w.labelName(l, t.entry)+":") }

func (t listingTracer) Instruction(stmt int32, text string) { t.add(stmt, "  "+text) }

func (listingTracer) Directive(string) {}
