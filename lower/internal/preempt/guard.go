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
		p.kept = append(p.kept, recompute(f, cursor, cold, &f.Loops[p.loop]))
	}
	f.Values[poll].Block, f.Blocks[cold].Code = cold, append(f.Blocks[cold].Code, poll)

	following := f.Blocks[rest].Code
	for ; len(following) > 0; following = following[1:] {
		value := following[0]
		v := f.Values[value]
		if v.Op != ssa.Result {
			break
		}
		// The result keeps its name, and with it its uses, but becomes a phi.
		unchanged, returned := f.PassedIn(&v), f.Append(cold, v)
		phi := &f.Values[value]
		*phi = ssa.Value{Op: ssa.Phi, Type: v.Type, Block: rest, Stmt: ssa.NoStmt}
		copy(f.NewList(phi, 2), []ssa.ID{unchanged, returned})
		f.Blocks[rest].Phis = append(f.Blocks[rest].Phis, value)
	}
	for _, value := range p.kept {
		f.AppendOp(cold, ssa.Keep, ir.Void, stmt, value, 0, 0)
	}
	f.Blocks[rest].Code, f.Blocks[cold].Stmt = following, stmt
	b := &f.Blocks[id]
	b.Kind, b.Likely, b.Stmt = ssa.If, ir.Unlikely, stmt
	b.Control = f.Append(id, ssa.Value{Op: ssa.PollDue, Type: ir.I64, Stmt: stmt})
}
