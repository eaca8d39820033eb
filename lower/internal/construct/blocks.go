package construct

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// span is the statements of a block, labels aside, and the scope in which they start.
type span struct{ start, end, scope int32 }

// scope is a push or a reserve. Offsets are from Sp.
type scope struct {
	parent int32
	pushed int32 // the lowest word of the innermost push, or the return address
	low    int32 // the lowest word of all
	// copyable marks a reserve that holds a call, in a procedure whose stack may grow.
	copyable bool
}

// makeBlocks splits the statements into blocks, and joins those by edges.
func (b *Builder) makeBlocks() {
	p, f := b.p, b.f
	top := f.Frame.ReturnAddress
	b.scopes = append(b.scopes[:0], scope{pushed: top, low: top})
	b.labelBlock = grow.Cleared(b.labelBlock, len(p.Labels))
	b.spans = append(b.spans[:0], span{})
	f.NewBlock()
	current, ended := int32(0), false
	for i := range int32(len(p.Stmts)) {
		s, last := &p.Stmts[i], &b.spans[len(b.spans)-1]
		startsBlock := s.Kind == ir.StmtLabel && (last.start < i || len(b.spans) == 1)
		if ended || startsBlock {
			f.NewBlock()
			last = grow.Extend(&b.spans)
			last.start, last.scope = i, current
		}
		last.end, ended = i+1, s.IsTransfer() || b.leaves(s)
		switch s.Kind {
		case ir.StmtLabel:
			last.start, b.labelBlock[s.Label()] = i+1, ssa.BlockID(len(b.spans)-1)
		case ir.StmtPush, ir.StmtReserve:
			current = b.openScope(current, i)
		case ir.StmtEnd:
			current = b.scopes[current].parent
		}
	}
	b.succIndex = grow.Cleared(b.succIndex, len(b.spans))
	for id := range ssa.BlockID(len(b.spans)) {
		b.addEdges(id)
	}
	b.spans = append(b.spans, make([]span, len(f.Blocks)-len(b.spans))...) // the traps of switches
}

// leaves reports whether control goes from s to no other statement.
func (b *Builder) leaves(s *ir.Stmt) bool {
	switch s.Kind {
	case ir.StmtJump, ir.StmtRawJump, ir.StmtReturn:
		return true
	case ir.StmtCall, ir.StmtCCall, ir.StmtPrim:
		call := &b.p.Calls[s.Index]
		return call.NeverReturns || s.Kind == ir.StmtPrim && call.Prim.NeverReturns()
	}
	return false
}

// openScope adds the scope of s. Scopes are numbered as their statements stand.
func (b *Builder) openScope(parent, stmt int32) int32 {
	s, inner := &b.p.Stmts[stmt], b.scopes[parent]
	inner.parent = parent
	if s.Kind == ir.StmtPush {
		inner.low -= int32(len(b.p.Calls[s.Index].Frame)) * ir.WordSize
		inner.pushed = inner.low
	} else {
		inner.low -= int32(b.p.Exprs[s.X].Bits()) * ir.WordSize
		inner.copyable = b.p.HasChecks() && inner.low < b.scopes[parent].low && holdsCall(b.p.Stmts[stmt+1:])
	}
	b.f.Frame.Low = min(b.f.Frame.Low, inner.low)
	b.scopes = append(b.scopes, inner)
	return int32(len(b.scopes) - 1)
}

// holdsCall reports whether the scope whose body starts the statements has a Cmm call in it.
func holdsCall(stmts []ir.Stmt) bool {
	for i, depth := 0, 0; i < len(stmts) && depth >= 0; i++ {
		switch stmts[i].Kind {
		case ir.StmtCall:
			return true
		case ir.StmtPush, ir.StmtReserve:
			depth++
		case ir.StmtEnd:
			depth--
		}
	}
	return false
}

func (b *Builder) addEdges(id ssa.BlockID) {
	f, at := b.f, b.spans[id]
	block, last := &f.Blocks[id], &ir.Stmt{}
	if at.start < at.end {
		last, block.Stmt = &b.p.Stmts[at.end-1], at.end-1
	}
	switch {
	case last.Kind == ir.StmtGoto:
		f.AddEdge(id, b.labelBlock[last.Label()])
	case last.Kind == ir.StmtIf:
		then, otherwise := b.labelBlock[last.Label()], b.labelBlock[last.Else]
		f.AddEdge(id, then)
		if then != otherwise {
			block.Kind, block.Likely = ssa.If, last.Likely
			block.Probability, block.Disorder = b.p.Outcomes(last)
			block.Measured = block.Probability != 0
			f.AddEdge(id, otherwise)
		}
	case last.Kind == ir.StmtSwitch:
		b.addSwitchEdges(id, &b.p.Switches[last.Index], b.p.Exprs[last.X].Type)
	case b.leaves(last) || int(id)+1 == len(b.spans):
		block.Kind = ssa.Exit
	default:
		f.AddEdge(id, id+1)
	}
}

func (b *Builder) addSwitchEdges(id ssa.BlockID, source *ir.Switch, t ir.Type) {
	f := b.f
	succ := func(to ssa.BlockID) int32 {
		if i := b.succIndex[to]; int(i) < len(f.Blocks[id].Succs) && f.Blocks[id].Succs[i] == to {
			return i
		}
		b.succIndex[to] = int32(len(f.Blocks[id].Succs))
		f.AddEdge(id, to)
		return b.succIndex[to]
	}
	table := &ssa.Table{Default: -1, High: t.Mask(), Cases: make([]ssa.Case, 0, len(source.Cases))}
	if source.HasRange {
		table.Low, table.High = source.Low, min(source.High, table.High)
	}
	for _, c := range source.Cases {
		if table.Low <= c.Value && c.Value <= table.High {
			table.Cases = append(table.Cases, ssa.Case{Value: c.Value, Succ: succ(b.labelBlock[c.Label])})
		}
	}
	slices.SortFunc(table.Cases, func(x, y ssa.Case) int { return cmp.Compare(x.Value, y.Value) })
	switch {
	case len(table.Cases) > 0 && uint64(len(table.Cases)-1) == table.High-table.Low:
	case source.Default != ir.NoLabel:
		table.Default = succ(b.labelBlock[source.Default])
	default:
		trap := f.NewBlock()
		f.Blocks[trap].Kind, f.Blocks[trap].Stmt = ssa.Exit, f.Blocks[id].Stmt
		f.Append(trap, ssa.Value{Op: ssa.Trap, Stmt: f.Blocks[id].Stmt, Aux: int64(ir.TrapNoCase)})
		table.Default = int32(len(f.Blocks[id].Succs))
		f.AddEdge(id, trap)
	}
	if block := &f.Blocks[id]; len(block.Succs) > 1 {
		block.Kind, block.Table = ssa.Switch, table
		table.Shares = b.sharesOf(block, source)
	}
}

// sharesOf needs the succIndex that the switch has just filled.
func (b *Builder) sharesOf(block *ssa.Block, source *ir.Switch) []float32 {
	if source.Shares == nil {
		return nil
	}
	shares := make([]float32, len(block.Succs))
	for _, s := range source.Shares {
		to := b.labelBlock[s.Label]
		if i := b.succIndex[to]; int(i) < len(shares) && block.Succs[i] == to {
			shares[i] += s.Share
		}
	}
	return shares
}
