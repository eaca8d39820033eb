package preempt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/touch"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Construction gives a poll to each loop that calls. Once those calls have been inlined, the loop is
// *quiet*, and can be left to a saving poll like one that never had any.

// Replanner holds scratch space that is reused from one procedure to the next.
type Replanner struct {
	f         *ssa.Func
	quietNest []ssa.LoopID
	seen      []bool // by value
	work      []ssa.ID
}

// Replan removes the polls of the quiet loops of f, which is analysed, and then finishes the touches.
func (r *Replanner) Replan(f *ssa.Func, touches *touch.Toucher) {
	r.f = f
	r.quietNest = grow.Cleared(r.quietNest, len(f.Loops))
	if f.Frame.SavingPolls && len(f.Loops) > 1 {
		r.findQuietNests()
		for _, id := range f.Order {
			if r.quietNest[f.Blocks[id].Loop] != 0 {
				r.removePolls(id, touches)
			} else {
				r.fence(id)
			}
		}
	}
	touches.Finish(f, r.quietNest)
}

func (r *Replanner) findQuietNests() {
	f := r.f
	r.seen = grow.Cleared(r.seen, len(f.Values))
	for loop := range r.quietNest {
		r.quietNest[loop] = ssa.LoopID(loop)
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if r.quietNest[b.Loop] != 0 && slices.ContainsFunc(b.Code, r.needsOrdinaryPoll) {
			for loop := b.Loop; r.quietNest[loop] != 0; loop = f.Loops[loop].Parent {
				r.quietNest[loop] = 0
			}
		}
	}
	for loop := 1; loop < len(f.Loops); loop++ {
		if around := r.quietNest[f.Loops[loop].Parent]; around != 0 {
			r.quietNest[loop] = around
		}
	}
}

func (r *Replanner) needsOrdinaryPoll(id ssa.ID) bool {
	f := r.f
	v := &f.Values[id]
	if f.IsOwnPoll(v) {
		return r.changesInLoop(v, ir.Hp) || r.changesInLoop(v, ir.SpLim)
	}
	return v.Op == ssa.Call || v.Op == ssa.CCall || v.Op == ssa.SetBase
}

// changesInLoop reports whether the loop around a poll computes a global register that the poll takes.
func (r *Replanner) changesInLoop(poll *ssa.Value, register ir.Reg) (changes bool) {
	f := r.f
	if !f.Globals.Assigned.Has(register) {
		return false
	}
	loop := &f.Loops[f.Blocks[poll.Block].Loop]
	r.work = append(r.work[:0], f.Operand(poll, abi.GlobalPort(register)))
	for i := 0; i < len(r.work) && !changes; i++ {
		id := r.work[i]
		v := &f.Values[id]
		switch {
		case r.seen[id] || v.IsConstant() || !loop.Contains(&f.Blocks[v.Block]):
		case v.Op == ssa.Phi || v.Op == ssa.Copy:
			r.work = append(r.work, f.Args(v)...)
		case v.Op == ssa.Result && f.IsPoll(&f.Values[v.Args[0]]):
			r.work = append(r.work, f.PassedIn(v))
		default:
			changes = true
		}
		r.seen[id] = true
	}
	for _, id := range r.work {
		r.seen[id] = false
	}
	return changes
}

func (r *Replanner) removePolls(b ssa.BlockID, touches *touch.Toucher) {
	f := r.f
	for i := len(f.Blocks[b].Code) - 1; i >= 0; i-- {
		id := f.Blocks[b].Code[i]
		poll := &f.Values[id]
		if !f.IsPoll(poll) {
			continue
		}
		for _, pointer := range f.Kept(poll) {
			touches.KeepAround(pointer, b)
		}
		f.RemovePoll(id)
		f.Frame.UnplannedPolls = true
	}
}

// fence stops what a saving poll changes, HpLim and BaseReg, from being read before a quiet nest for use
// after it.
func (r *Replanner) fence(id ssa.BlockID) {
	f := r.f
	b, named := &f.Blocks[id], f.Globals.Named
	isQuiet := func(succ ssa.BlockID) bool { return r.quietNest[f.Blocks[succ].Loop] != 0 }
	isFenced := len(b.Code) > 0 && f.Values[b.Code[len(b.Code)-1]].Op == ssa.Fence
	if (named.Has(ir.Hp) || named.Has(ir.BaseReg)) && !isFenced && slices.ContainsFunc(b.Succs, isQuiet) {
		f.Append(id, ssa.Value{Op: ssa.Fence, Stmt: b.Stmt, Aux: int64(ir.Relaxed)})
	}
}
