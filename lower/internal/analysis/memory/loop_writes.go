package memory

import (
	"slices"

	"github.com/cmmc/cmmc/lower/ssa"
)

// LoopWrites says what a loop may write, in its inner loops too.
type LoopWrites struct {
	Writers         []ssa.ID // the stores and the barriers, in order
	HasBarrier      bool
	changesRounding bool
}

// IsPureIn reports whether v gives the same anywhere in the loop, or before it, that its operands are.
func (w *LoopWrites) IsPureIn(f *ssa.Func, v *ssa.Value) bool {
	return f.IsPure(v) && (!w.changesRounding || !v.Rounds()) || v.Op == ssa.ToWord && !w.HasBarrier
}

// Loop describes a loop.
func (m *SSA) Loop(id ssa.LoopID) *LoopWrites { return &m.loops[id] }

// LoopMayWrite reports whether a loop can change a location whose address it does not change.
func (m *SSA) LoopMayWrite(id ssa.LoopID, at *Location) bool {
	return len(m.loops[id].Writers) > walkBudget || m.anyWriteIn(id, func(write *ssa.Value) bool { return m.MayWrite(write, at) })
}

func (m *SSA) anyWriteIn(id ssa.LoopID, matters func(write *ssa.Value) bool) bool {
	return slices.ContainsFunc(m.loops[id].Writers, func(write ssa.ID) bool { return matters(&m.f.Values[write]) })
}

func (m *SSA) noteBarrier(in ssa.LoopID, v *ssa.Value) {
	if in != 0 {
		loop := &m.loops[in]
		loop.HasBarrier, loop.changesRounding = true, loop.changesRounding || MayChangeRounding(m.f, v)
	}
}

// finishLoops gives each loop its writers, and the facts of the loops within it.
func (m *SSA) finishLoops() {
	for id := len(m.loops) - 1; id > 0; id-- {
		loop := &m.f.Loops[id]
		inner, outer := &m.loops[id], &m.loops[loop.Parent]
		inner.Writers = m.writers.between(loop.Start, loop.End)
		outer.HasBarrier = outer.HasBarrier || inner.HasBarrier
		outer.changesRounding = outer.changesRounding || inner.changesRounding
	}
}
