package construct

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// polls reports whether a block ends with a poll, as one of each cycle must. In `if c { goto top; }`
// it comes before the test, so that the loop still ends with its test.
func (b *Builder) polls(id ssa.BlockID) bool {
	if b.PollHandler == 0 || b.isBareBackEdge(id) {
		return false
	}
	block := &b.f.Blocks[id]
	return slices.ContainsFunc(block.Succs, func(succ ssa.BlockID) bool {
		return b.f.Blocks[succ].Index <= block.Index || b.isBareBackEdge(succ)
	}) && !b.claimsHeap(id)
}

// claimsHeap reports whether a block advances Hp. It then either has yet to test the limit, or lives
// on room that an earlier test found. Another thread would take that room, so there is no poll.
func (b *Builder) claimsHeap(id ssa.BlockID) bool {
	return slices.ContainsFunc(b.p.Stmts[b.spans[id].start:b.spans[id].end], func(s cmm.Stmt) bool {
		return s.Kind == cmm.StmtSetReg && s.Reg() == cmm.Hp
	})
}

// isBareBackEdge reports whether a block is one arm of a test, and does nothing but go back. A way out
// of an inner loop is none, since that loop may lose its polls.
func (b *Builder) isBareBackEdge(id ssa.BlockID) bool {
	block, at := &b.f.Blocks[id], b.spans[id]
	return block.Kind == ssa.Goto && at.end == at.start+1 && b.p.Stmts[at.start].Kind == cmm.StmtGoto &&
		len(block.Preds) == 1 && b.f.Blocks[block.Preds[0]].Kind == ssa.If && b.f.Blocks[block.Preds[0]].Loop == block.Loop &&
		b.f.Blocks[block.Succs[0]].Index < block.Index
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
	b.receiveRegisters(id)
}
