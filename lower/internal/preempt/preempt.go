// Package preempt finishes the preemption points of loops, which are of two kinds.
//
// A *poll* is a Call that construction puts at the end of an iteration, so that the optimiser sees an
// ordinary safepoint in straight-line code.
//
// A *saving poll* needs a runtime that keeps in place whatever a preempted frame points to. It changes
// no register, so construction leaves a loop that calls nothing as it is, the optimiser treats it like
// any other, and the poll is added here to whatever loops have come of it.
package preempt

import (
	"math"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Finisher holds scratch space that is reused from one procedure to the next.
type Finisher struct {
	f        *ssa.Func
	unpolled []int32 // by block: see addSavingPolls
	points   []point
	keeper   keeper
}

// Finish gives every cycle of f a preemption point, and makes each conditional.
func (p *Finisher) Finish(f *ssa.Func) {
	p.f = f
	if f.Frame.SavingPolls {
		splitBulkMoves(f)
		p.addSavingPolls()
	}
	p.points = p.points[:0]
	for _, b := range f.Order {
		for _, id := range f.Blocks[b].Code {
			if isPreemptionPoint(f, id) {
				p.points = append(p.points, point{poll: id, loop: f.Blocks[b].Loop})
			}
		}
	}
	if len(p.points) == 0 {
		return
	}
	if f.Frame.SavingPolls && f.PollHandler != 0 { // without one the code is for Go, whose callers keep the objects
		p.keeper.keepBases(f, p.points)
	}
	for i := range slices.Backward(p.points) {
		guard(f, &p.points[i])
	}
	f.Analyze()
}

// point is a poll of either kind.
type point struct {
	poll    ssa.ID
	loop    ssa.LoopID
	kept    []ssa.ID // words that must be in the frame while the thread is stopped
	cursors []ssa.ID // loads whose cells hold more of those
}

func isPreemptionPoint(f *ssa.Func, id ssa.ID) bool {
	v := &f.Values[id]
	return v.Op == ssa.SavingPoll || f.IsPoll(v)
}

// addSavingPolls starts with one each block that can end an iteration which has passed no poll.
func (p *Finisher) addSavingPolls() {
	const none = math.MaxInt32
	f := p.f
	// This is the depth of the outermost loop from whose header the end of a block is reached with no poll.
	p.unpolled = grow.Cleared(p.unpolled, len(f.Blocks))
	for _, id := range f.Order {
		b := &f.Blocks[id]
		depth, unpolled := f.Loops[b.Loop].Depth, int32(none)
		for _, pred := range b.Preds {
			if from := &f.Blocks[pred]; from.Index < b.Index && p.unpolled[pred] <= depth {
				unpolled = min(unpolled, p.unpolled[pred])
			} else if from.Index >= b.Index && !f.Dominates(id, pred) {
				unpolled = 0 // a second way into a cycle
			}
		}
		if f.IsHeader(id) {
			unpolled = min(unpolled, depth)
		}
		if slices.ContainsFunc(b.Code, func(value ssa.ID) bool { return isPreemptionPoint(f, value) }) {
			unpolled = none
		} else if slices.ContainsFunc(b.Succs, func(succ ssa.BlockID) bool { return p.needsPoll(id, succ, unpolled) }) {
			poll := f.NewValue(ssa.Value{Op: ssa.SavingPoll, Block: id, Stmt: b.Stmt})
			b.Code, unpolled = slices.Insert(b.Code, afterLanding(f, b), poll), none
		}
		p.unpolled[id] = unpolled
	}
}

// afterLanding is the place in a block after all that it does for a try, such as taking an exception from the
// register table.
func afterLanding(f *ssa.Func, b *ssa.Block) int {
	for i, id := range slices.Backward(b.Code) {
		if v := &f.Values[id]; v.Base == ssa.BaseRegTable && f.IsInTry(v.Stmt) {
			return i + 1
		}
	}
	return 0
}

func (p *Finisher) needsPoll(id, succ ssa.BlockID, unpolled int32) bool {
	f := p.f
	from, to := &f.Blocks[id], &f.Blocks[succ]
	switch {
	case to.Index > from.Index:
		return false
	case !f.Dominates(succ, id) && f.IsInTry(from.Stmt):
		return false // every cycle through a try has been polled
	case !f.Dominates(succ, id):
		// Construction may have polled this cycle elsewhere, and then did not expect a saving poll.
		f.Frame.UnplannedPolls = true
		return true
	}
	return !to.Brief && unpolled <= f.Loops[to.Loop].Depth
}

// mostWordsMoved is what a FillWords or a CopyWords may do between two polls.
const mostWordsMoved = 1 << 17

// splitBulkMoves makes a loop of each FillWords and CopyWords.
func splitBulkMoves(f *ssa.Func) {
	blocks := len(f.Blocks)
	for _, b := range f.Order {
		for i, id := range slices.Backward(f.Blocks[b].Code) {
			if op := f.Values[id].Op; op == ssa.FillWords || op == ssa.CopyWords {
				splitBulkMove(f, b, i)
			}
		}
	}
	if len(f.Blocks) > blocks {
		f.Analyze()
	}
}

func splitBulkMove(f *ssa.Func, id ssa.BlockID, at int) {
	move := f.Values[f.Blocks[id].Code[at]]
	rest := f.SplitAt(id, at)
	body, latch := f.NewBlock(), f.NewBlock()
	for _, edge := range [...][2]ssa.BlockID{{id, body}, {body, latch}, {body, rest}, {latch, body}} {
		f.AddEdge(edge[0], edge[1])
	}
	compute := func(b ssa.BlockID, op ir.Op, x, y, z ssa.ID) ssa.ID {
		value, v := f.AppendOp(b, op, ir.I64, move.Stmt, x, y, z)
		if op.IsCondition() {
			v.From = ir.I64
		}
		return value
	}
	stepping := func(start ssa.ID, step int64) ssa.ID {
		phi := f.NewPhi(body, ir.I64)
		next := compute(latch, ir.Add, phi, f.Int(uint64(step)), 0)
		copy(f.Args(&f.Values[phi]), []ssa.ID{start, next})
		return phi
	}
	move.Args[0] = stepping(move.Args[0], mostWordsMoved*ir.WordSize)
	if move.Op == ssa.CopyWords {
		move.Args[1] = stepping(move.Args[1], mostWordsMoved*ir.WordSize)
	}
	left, most := stepping(move.Args[2], -mostWordsMoved), f.Int(mostWordsMoved)
	move.Args[2] = compute(body, ir.Select, compute(body, ir.GtU, left, most, 0), most, left)
	f.Append(body, move)
	more := compute(body, ir.GtU, left, most, 0)
	b := &f.Blocks[body]
	b.Kind, b.Control, b.Stmt, f.Blocks[latch].Stmt = ssa.If, more, move.Stmt, move.Stmt
}
