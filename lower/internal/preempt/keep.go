package preempt

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// keeper shows the runtime which objects a stopped loop is using. An address on its way to an access
// may lie outside its object: the program may count from 1, and the optimiser adds the parts of a sum in
// any order. So each *base*, a word from which an address is summed, is kept until the access.
type keeper struct {
	f      *ssa.Func
	points []point
	times  []int32  // by value: its place in the whole procedure
	ends   []int32  // by block: the time of its end
	last   []ssa.ID // by value: the last access whose address it is part of
}

// keepBases fills in the kept values and the cursors of the points, which are in order.
func (k *keeper) keepBases(f *ssa.Func, points []point) {
	k.f, k.points = f, points
	k.times, k.ends = grow.Cleared(k.times, len(f.Values)), grow.Cleared(k.ends, len(f.Blocks))
	k.last = grow.Cleared(k.last, len(f.Values))
	time := int32(0)
	for _, b := range f.Order {
		for _, values := range [...][]ssa.ID{f.Blocks[b].Phis, f.Blocks[b].Code} {
			for _, id := range values {
				time++
				k.times[id] = time
			}
		}
		k.ends[b] = time
	}
	for _, b := range slices.Backward(f.Order) {
		for _, values := range [...][]ssa.ID{f.Blocks[b].Code, f.Blocks[b].Phis} {
			for _, id := range slices.Backward(values) {
				k.visit(id)
			}
		}
	}
}

func (k *keeper) visit(id ssa.ID) {
	v, access := &k.f.Values[id], k.last[id]
	switch {
	case v.Op == ssa.Load || v.Op == ssa.Store:
		k.need(v.Address(), id)
	case v.Op == ssa.CopyWords:
		k.need(v.Args[0], id)
		k.need(v.Args[1], id)
	case v.Op == ssa.FillWords || v.IsAtomic() || v.IsMasked():
		k.need(v.Args[0], id)
	}
	if access == 0 || v.Type != ir.I64 {
		return
	}
	switch v.Op {
	case ir.Add:
		if k.f.Values[v.Args[0]].Op != ssa.Symbol && k.f.Values[v.Args[1]].Op != ssa.Symbol {
			k.need(v.Args[0], access)
			k.need(v.Args[1], access)
		}
	case ir.Sub, ssa.Copy:
		k.need(v.Args[0], access)
	case ir.And:
		if mask, _ := k.f.ConstBits(v.Args[1]); int64(mask) < 0 {
			k.need(v.Args[0], access)
		}
	case ir.Select:
		k.need(v.Args[1], access)
		k.need(v.Args[2], access)
	case ssa.Phi:
		k.visitPhi(id, access)
	case ssa.Load, ssa.AtomicLoad:
		if v.From == ir.I64 {
			k.keep(id, access)
			k.noteCursor(id)
		}
	case ssa.Result:
		if v.Aux != int64(abi.HpPort) {
			k.keep(id, access)
		}
	case ssa.ToWord:
		k.keep(id, access)
	}
}

func (k *keeper) need(id, access ssa.ID) {
	if id != 0 && k.times[access] > k.times[k.last[id]] {
		k.last[id] = access
	}
}

// visitPhi goes on to where a pointer that steps through an object started. One that follows links is a
// base itself, since to keep its start would keep the whole list.
func (k *keeper) visitPhi(phi, access ssa.ID) {
	args := k.f.Args(&k.f.Values[phi])
	steps := slices.ContainsFunc(args, func(arg ssa.ID) bool { return k.times[arg] > k.times[phi] && k.isStepFrom(arg, phi) })
	if !steps {
		k.keep(phi, access)
		return
	}
	for _, arg := range args {
		k.need(arg, access)
	}
}

func (k *keeper) isStepFrom(id, phi ssa.ID) bool {
	const mostSteps = 8
	for range mostSteps {
		v := &k.f.Values[id]
		if v.Op != ir.Add && v.Op != ir.Sub {
			break
		}
		id = v.Args[0]
		if id == phi || v.Op == ir.Add && v.Args[1] == phi {
			return true
		}
	}
	return false
}

// keep adds a base to the points between it and an access, and to those of the loops that repeat the
// access but not the base.
func (k *keeper) keep(base, access ssa.ID) {
	f := k.f
	home, end := f.Values[base].Block, k.times[access]
	for loop := &f.Loops[f.Blocks[f.Values[access].Block].Loop]; !loop.Contains(&f.Blocks[home]); loop = &f.Loops[loop.Parent] {
		end = k.ends[f.Order[loop.End-1]]
	}
	for i := k.firstPointAfter(k.times[base]); i < len(k.points) && k.times[k.points[i].poll] <= end; i++ {
		if p := &k.points[i]; f.Dominates(home, f.Values[p.poll].Block) {
			p.kept = append(p.kept, base)
		}
	}
}

func (k *keeper) firstPointAfter(time int32) int {
	i, _ := slices.BinarySearchFunc(k.points, time+1, func(p point, time int32) int { return cmp.Compare(k.times[p.poll], time) })
	return i
}

// noteCursor looks for a base that a loop loads from the same cell each time, as a parser does its
// position. Between iterations it may be in no register, so the loop's polls load it once more.
func (k *keeper) noteCursor(id ssa.ID) {
	f, load := k.f, &k.f.Values[id]
	in := f.Blocks[load.Block].Loop
	loop := &f.Loops[in]
	if in == 0 || load.Base != ssa.NoBase || !isFixed(f, load.Args[0], loop, deepestAddress) {
		return
	}
	isStatic := f.Values[load.Args[0]].Op == ssa.Symbol
	start := k.ends[f.Order[loop.Start-1]]
	for i := k.firstPointAfter(start); i < len(k.points) && loop.Contains(&f.Blocks[f.Values[k.points[i].poll].Block]); i++ {
		p := &k.points[i]
		// Otherwise the cell may not be there: the loop has yet to read it, or has called what frees it.
		poll := &f.Values[p.poll]
		if p.loop == in && len(p.cursors) < mostCursors && (isStatic || poll.Op == ssa.SavingPoll && f.Dominates(load.Block, poll.Block)) {
			p.cursors = append(p.cursors, id)
		}
	}
}

const (
	deepestAddress = 3
	mostCursors    = 32
)

// isFixed reports whether recompute can make a value anywhere in a loop.
func isFixed(f *ssa.Func, id ssa.ID, loop *ssa.Loop, depth int) bool {
	v := &f.Values[id]
	if v.IsConstant() || !loop.Contains(&f.Blocks[v.Block]) {
		return true
	}
	return depth > 0 && (v.Op == ir.Add || v.Op == ssa.ToWord) &&
		!slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return !isFixed(f, arg, loop, depth-1) })
}

// recompute adds to a block a copy of a value, and of those of its operands that a loop computes. They
// belong to the statement given, or a debugger would step to the line of the original.
func recompute(f *ssa.Func, id ssa.ID, b ssa.BlockID, loop *ssa.Loop, stmt int32) ssa.ID {
	v := f.Values[id]
	if v.IsConstant() || !loop.Contains(&f.Blocks[v.Block]) {
		return id
	}
	for i, arg := range f.Args(&v) {
		v.Args[i] = recompute(f, arg, b, loop, stmt)
	}
	v.Stmt = stmt
	return f.Append(b, v)
}
