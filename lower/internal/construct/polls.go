package construct

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// polls reports whether a block ends with a poll, as one of each cycle must. In `if c { goto top; }`
// it comes before the test, so that the loop still ends with its test.
func (b *Builder) polls(id ssa.BlockID) bool {
	if b.PollHandler == 0 || b.quietNest[b.f.Blocks[id].Loop] != 0 || b.isBareBackEdge(id) || b.endsInTry(id) {
		return false
	}
	block := &b.f.Blocks[id]
	endsCycle := slices.ContainsFunc(block.Succs, func(succ ssa.BlockID) bool {
		return b.f.Blocks[succ].Index <= block.Index || b.isBareBackEdge(succ)
	})
	if endsCycle && b.claimsHeap(id) {
		b.f.Frame.UnplannedPolls = b.f.Frame.SavingPolls
		return false
	}
	return endsCycle
}

// endsInTry reports whether a block is one of those for which expansion has placed the polls.
func (b *Builder) endsInTry(id ssa.BlockID) bool {
	at := b.spans[id]
	return at.start < at.end && b.p.Stmts[at.end-1].InTry
}

// claimsHeap reports whether a block advances Hp. It then either has yet to test the limit, or lives
// on room that an earlier test found. Another thread would take that room, so there is no poll,
// unless it is a saving one.
func (b *Builder) claimsHeap(id ssa.BlockID) bool {
	return slices.ContainsFunc(b.p.Stmts[b.spans[id].start:b.spans[id].end], func(s ir.Stmt) bool {
		return s.Kind == ir.StmtSetReg && s.Reg() == ir.Hp
	})
}

// isBareBackEdge reports whether a block is one arm of a test, and does nothing but go back. A way out
// of an inner loop is none, since that loop may lose its polls.
func (b *Builder) isBareBackEdge(id ssa.BlockID) bool {
	block, at := &b.f.Blocks[id], b.spans[id]
	return block.Kind == ssa.Goto && at.end == at.start+1 && b.p.Stmts[at.start].Kind == ir.StmtGoto &&
		len(block.Preds) == 1 && b.f.Blocks[block.Preds[0]].Kind == ssa.If && b.f.Blocks[block.Preds[0]].Loop == block.Loop &&
		b.f.Blocks[block.Succs[0]].Index < block.Index && !b.endsInTry(block.Preds[0])
}

// closesOtherCycle reports whether a block goes back to somewhere other than the header of its loop.
func (b *Builder) closesOtherCycle(id ssa.BlockID) bool {
	f, block := b.f, &b.f.Blocks[id]
	return slices.ContainsFunc(block.Succs, func(succ ssa.BlockID) bool {
		return f.Blocks[succ].Index <= block.Index && succ != f.Loops[block.Loop].Header || b.isBareBackEdge(succ) && b.closesOtherCycle(succ)
	})
}

func (b *Builder) poll() {
	b.operands = b.operands[:0]
	id, site := b.callWithOperands(b.f.SymbolPlus(b.PollHandler, 0))
	site.Poll, site.Shared = true, b.closesOtherCycle(b.block)
	b.receiveRegisters(id, b.threaded)
}

// pollInTry is shared so that it stays: a saving poll could not take its place.
func (b *Builder) pollInTry() {
	if b.PollHandler == 0 {
		return
	}
	b.operands = b.operands[:0]
	id, site := b.callWithOperands(b.f.SymbolPlus(b.PollHandler, 0))
	site.Poll, site.Shared, site.Catches = true, true, true
	b.receiveRegisters(id, b.threaded)
}

func (b *Builder) scanPoll() {
	for r := range b.threaded.All {
		b.phis.read(b.registerVariable(r))
		b.phis.write(b.registerVariable(r))
	}
}

// findQuietLoops finds the loops that are left to saving polls: those that call nothing, assign no
// global register and close no other cycle.
func (b *Builder) findQuietLoops(named ir.RegSet) {
	f := b.f
	b.quietNest = grow.Cleared(b.quietNest, len(f.Loops))
	// A saving poll changes HpLim and may change BaseReg, so neither may be read early for use after one.
	b.fencesNests = f.Frame.SavingPolls && len(f.Loops) > 1 && (named.Has(ir.Hp) || named.Has(ir.BaseReg))
	if !f.Frame.SavingPolls {
		return
	}
	for loop := range b.quietNest {
		b.quietNest[loop] = ssa.LoopID(loop)
	}
	for _, id := range f.Order {
		block := &f.Blocks[id]
		if slices.ContainsFunc(b.p.Stmts[b.spans[id].start:b.spans[id].end], b.needsOrdinaryPoll) {
			for loop := block.Loop; b.quietNest[loop] != 0; loop = f.Loops[loop].Parent {
				b.quietNest[loop] = 0
			}
		}
	}
	for loop := 1; loop < len(f.Loops); loop++ {
		l := &f.Loops[loop]
		if around := b.quietNest[l.Parent]; around != 0 {
			b.quietNest[loop] = around
		} else if b.quietNest[loop] != 0 && b.leavesBackwards(l) {
			b.quietNest[loop] = 0
		}
	}
}

func (b *Builder) needsOrdinaryPoll(s ir.Stmt) bool {
	return s.Kind == ir.StmtCall || s.Kind == ir.StmtCCall || s.Kind == ir.StmtPoll ||
		s.Kind == ir.StmtSetReg && !ir.AllArgRegs.Has(canonical(s.Reg()))
}

func (b *Builder) leavesBackwards(l *ssa.Loop) bool {
	f := b.f
	return slices.ContainsFunc(f.Order[l.Start:l.End], func(id ssa.BlockID) bool {
		return slices.ContainsFunc(f.Blocks[id].Succs, func(succ ssa.BlockID) bool { return f.Blocks[succ].Index < l.Start })
	})
}

func (b *Builder) entersQuietNest(id ssa.BlockID) bool {
	f := b.f
	return b.quietNest[f.Blocks[id].Loop] == 0 &&
		slices.ContainsFunc(f.Blocks[id].Succs, func(succ ssa.BlockID) bool { return b.quietNest[f.Blocks[succ].Loop] != 0 })
}

// findHeldRoom notes whether a loop may come between a heap check and the use of the room that it gave:
// by way of a plain local that is made from Hp and outlives its block, or by way of Hp itself.
func (b *Builder) findHeldRoom(named ir.RegSet) {
	f := b.f
	f.Frame.NamesHp = f.Frame.SavingPolls && named.Has(ir.Hp)
	if !f.Frame.NamesHp || !b.hasJoins() {
		return
	}
	b.fromHp = grow.Cleared(b.fromHp, len(b.p.Locals))
	for i := range b.p.Stmts {
		if s := &b.p.Stmts[i]; s.Kind == ir.StmtAssign && b.p.Locals[s.Local()].Type == ir.I64 && b.isFromHp(s.X) {
			b.fromHp[s.Local()] = true
			f.Frame.HoldsRoom = f.Frame.HoldsRoom || b.phis.vars[s.Local()].readIn != 0
		}
	}
	b.followsNest = grow.Cleared(b.followsNest, len(f.Blocks)) // with no heap check or call since
	for _, id := range f.Order {
		block := &f.Blocks[id]
		follows := b.quietNest[block.Loop] != 0 || slices.ContainsFunc(block.Preds, func(pred ssa.BlockID) bool { return b.followsNest[pred] })
		for _, s := range b.p.Stmts[b.spans[id].start:b.spans[id].end] {
			switch {
			case s.Kind == ir.StmtCall, s.Kind == ir.StmtSetReg && s.Reg() == ir.Hp && block.Kind == ssa.If:
				follows = false
			case follows && (s.Kind == ir.StmtStore || s.Kind == ir.StmtAssign) && b.isFromHp(s.X):
				f.Frame.UnplannedPolls = true
			}
		}
		b.followsNest[id] = follows
	}
}

func (b *Builder) isFromHp(id ir.ExprID) bool {
	switch e := &b.p.Exprs[id]; e.Kind {
	case ir.ExprReg:
		return e.Reg() == ir.Hp
	case ir.ExprLocal:
		return b.fromHp[e.Local()]
	case ir.ExprOp:
		return (e.Op == ir.Add || e.Op == ir.Sub) && b.isFromHp(e.Args[0]) || e.Op == ir.Add && b.isFromHp(e.Args[1])
	}
	return false
}
