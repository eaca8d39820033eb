package preempt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// guard moves a preemption point into a cold block that runs only when the runtime asks for it.
func guard(f *ssa.Func, p *point) {
	poll := p.poll
	id, stmt := f.Values[poll].Block, f.Values[poll].Stmt
	cold, rest := f.NewBlock(), f.SplitAt(id, slices.Index(f.Blocks[id].Code, poll))
	f.AddEdge(id, cold)
	f.AddEdge(id, rest)
	f.AddEdge(cold, rest)
	for _, cursor := range p.cursors {
		p.kept = append(p.kept, recompute(f, cursor, cold, &f.Loops[p.loop], stmt))
	}
	f.MakeConditional(poll, cold, rest, f.PassedIn)
	for _, value := range p.kept {
		f.AppendOp(cold, ssa.Keep, ir.Void, stmt, value, 0, 0)
	}
	f.Blocks[cold].Stmt = stmt
	b := &f.Blocks[id]
	b.Kind, b.Likely, b.Stmt = ssa.If, ir.Unlikely, stmt
	b.Control = f.Append(id, ssa.Value{Op: ssa.PollDue, Type: ir.I64, Stmt: stmt})
}
