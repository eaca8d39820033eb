package emit

import (
	"slices"

	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Tail duplication: a jump to a very short block is replaced by a copy of that block. That is done for
// exits, for the latches of loops, and for the dispatch of an interpreter.

const (
	longestExit     = 4
	longestLatch    = 6
	longestDispatch = 8

	longestJumpToAddress = 32 // the program has asked for these copies
)

// isShort reports whether a block has at most so many instructions and moves, and only plain ones.
func (e *Emitter) isShort(id ssa.BlockID, most int32) bool {
	f, at := e.f, e.f.Blocks[id]
	size := at.End - at.Start
	for i := int(e.blocks[id].firstMove); size <= most && i < len(f.Moves) && f.Moves[i].At < at.End; i++ {
		size++
	}
	return size <= most && !slices.ContainsFunc(f.Insts[at.Start:at.End-1], func(in mach.Inst) bool {
		return in.Op.IsShared() && in.Op != mach.OpCopy && in.Op != mach.OpConst
	})
}

func (e *Emitter) lastOp(id ssa.BlockID) mach.Opcode { return e.f.Insts[e.f.Blocks[id].End-1].Op }

func (e *Emitter) isShortExit(id ssa.BlockID) bool {
	op := e.lastOp(id)
	return (op == mach.OpReturn || op == mach.OpJump) && !e.ssa.Frame.Explicit && e.isShort(id, longestExit)
}

// isShortLatch reports whether a block is the short end of a loop, where several arms meet.
func (e *Emitter) isShortLatch(id ssa.BlockID) bool {
	b := &e.ssa.Blocks[id]
	if b.Loop == 0 || len(b.Preds) < 2 || b.Cold || b.Kind == ssa.Switch || e.ssa.IsHeader(id) || e.lastOp(id) == mach.OpPollDue {
		return false
	}
	header := e.ssa.Loops[b.Loop].Header
	goesBack := slices.ContainsFunc(b.Succs, func(succ ssa.BlockID) bool {
		to := e.blocks[succ].forward
		return to == header || e.blocks[to].startsLoops > 0 && e.ssa.Blocks[to].Loop == b.Loop
	})
	return goesBack && e.isShort(id, longestLatch)
}

// isShortDispatch reports whether a block is the short header of an interpreter's loop. Copies of it also
// give each instruction its own prediction.
func (e *Emitter) isShortDispatch(id ssa.BlockID) bool {
	const mostCases, largestProc = 300, 20_000
	b, insts := &e.ssa.Blocks[id], e.f.Insts[e.f.Blocks[id].Start:e.f.Blocks[id].End]
	if b.Kind == ssa.Switch && b.Table.ByAddress {
		return e.isShort(id, longestJumpToAddress)
	}
	if b.Kind != ssa.Switch || !e.ssa.IsHeader(id) || len(insts) > longestDispatch || len(b.Table.Cases) > mostCases {
		return false
	}
	if len(e.f.Insts) > largestProc || slices.ContainsFunc(insts, func(in mach.Inst) bool { return in.Op == mach.OpCall }) {
		return false
	}
	e.findClusters(b.Table.Cases)
	return len(e.clusters) == 1 && e.clusters[0].kind == tableCluster
}

// goToOrDuplicate ends a block by going to its successor, or with a copy of that.
func (e *Emitter) goToOrDuplicate(id, succ, next ssa.BlockID) {
	from, to := &e.ssa.Blocks[id], e.blocks[succ].forward
	toOwnLatch := e.blocks[to].isLatch && !e.blocks[id].isLatch && e.ssa.Loops[e.ssa.Blocks[to].Loop].Contains(from)
	if to != next && !from.Cold && (toOwnLatch || e.isShortDispatch(to)) {
		e.followsAt = -1
		e.emitCode(to, next)
	} else {
		e.goTo(succ, next)
	}
}
