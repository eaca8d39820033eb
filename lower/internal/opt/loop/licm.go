package loop

import (
	"slices"

	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// LICM (loop-invariant code motion) moves what is the same on every iteration of a loop to its preheader.
func LICM(o *opt.Optimizer) ssa.Change {
	o.PrepareLoops()
	mem, moved := o.Analyses.Memory(), false
	for l := range o.Loops {
		if l.CallsOften(o.Func) {
			o.Missed(l, "hoisted", "the loop makes a call, which would force what was hoisted out of its register")
			continue
		}
		moved = hoistFrom(o, l, mem) || moved
	}

	return (ssa.MovedValues | ssa.ChangedMemory).If(moved)
}

// CommitAndHoist ends a pass that has made new loops, where simplifying may leave invariant parts of addresses.
func CommitAndHoist(o *opt.Optimizer, changed bool) ssa.Change {
	if !changed {
		return ssa.Unchanged
	}

	o.Commit(ssa.ChangedAll)
	return LICM(o)
}

func hoistFrom(o *opt.Optimizer, l *loops.Loop, mem *memory.SSA) (moved bool) {
	f := o.Func
	o.Waits.Survey(f, l)
	obstacle := memory.FirstObstacle(f, l)
	for id, certain := range l.OwnBlocks(f) {
		b := &f.Blocks[id]
		if b.Frequency < f.Blocks[l.Preheader].Frequency {
			continue
		}
		certain = certain && b.Index <= obstacle
		for _, value := range o.TakeCode(id) {
			v, to := &f.Values[value], id
			certain = certain && !memory.KeepsLoadsBehind(f, v)
			if canHoist(o, l, mem, value, certain) {
				to = l.Preheader
				moved = true
				remarkOnHoisted(o, l, v)
			}
			v.Block, f.Blocks[to].Code = to, append(f.Blocks[to].Code, value)
		}
	}
	return moved
}

// canHoist takes a value, which is certain if the first iteration gets that far and has done nothing yet.
func canHoist(o *opt.Optimizer, l *loops.Loop, mem *memory.SSA, id ssa.ID, certain bool) bool {
	f := o.Func
	v := &f.Values[id]
	if slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return l.Varies(f, arg) }) {
		return false
	}
	if v.Op != ssa.Load {
		return mem.Loop(l.ID).IsPureIn(f, v)
	}

	var obstacle string
	switch at := mem.Locate(v); {
	case v.Base != ssa.NoBase && !at.IsPrivate():
		return false
	case mem.LoopMayWrite(l.ID, &at) && !memory.IsReadOnly(f, v):
		obstacle = "a store or a call in the loop may change what this load reads"
	case o.Waits.On(f, id).Loop == l.ID && !at.IsPrivate():
		obstacle = "the loop may be waiting for another thread to change what this load reads"
	case !certain && !memory.IsSafeBefore(f, l, v):
		obstacle = "this load may fault, and the first iteration may not reach it"
	default:
		return true
	}
	f.Remarks.Missed(v.Stmt, "hoisted", obstacle)
	return false
}

func remarkOnHoisted(o *opt.Optimizer, l *loops.Loop, v *ssa.Value) {
	if v.Op == ssa.Load {
		o.Func.Remarks.Done(v.Stmt, "hoisted", "hoisted this load out of its loop")
	} else {
		o.Did(l, "hoisted", "hoisted arithmetic that is the same on every iteration")
	}
}
