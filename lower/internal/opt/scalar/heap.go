package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This pass works on allocations and write barriers: see ssa/heap.go.
//
//	GC_NEW(p, pair, 24); W_[p + 8] = x;
//	GC_NEW(q, box, 16);  W_[q + 8] = W_[p + 8];     =>     one check, of 32 bytes; p is gone,
//	GC_NEW(r, box, 16);  GC_WRITE(r + 8, q);               and the store needs no barrier
//
// It first moves the allocations of a *run*, which has no other safepoint, next to each other. The simplifier can
// then forward what is stored in each object. Those that nothing reads shrink to no bytes, and the run becomes
// one allocation. Until then all but its first are safepoints only in name, so nothing else may run in between.

// largestRun is the size in bytes from which one more check costs nothing to speak of.
const largestRun = 1024

type heapOptimiser struct {
	*opt.Optimizer
	observed []bool // by value: see findObserved
	work     []ssa.ID
}

// OptimiseHeap merges allocations, and removes the objects and the write barriers that are not needed.
func OptimiseHeap(o *opt.Optimizer) ssa.Change {
	const deepestObject = 4 // of those that only dead objects refer to
	const change = ssa.ChangedValues | ssa.ChangedMemory | ssa.MovedValues
	f, h := o.Func, opt.Scratch[heapOptimiser](o)
	h.Optimizer = o
	if !f.KnowsHeap() {
		return ssa.Unchanged
	}

	if h.inEachBlock(h.gather) {
		o.Commit(change)
	}
	if h.inEachBlock(h.removeBarriers) {
		o.Commit(change)
	}
	for range deepestObject {
		if !h.emptyDeadObjects() {
			break
		}
		o.Commit(change)
	}
	merged := h.inEachBlock(h.merge)
	return change.If(h.inEachBlock(h.removeEmpty) || merged)
}

func (h *heapOptimiser) inEachBlock(edit func(*ssa.Block, ssa.BlockID) bool) (changed bool) {
	for _, id := range h.Func.Order {
		changed = edit(&h.Func.Blocks[id], id) || changed
	}
	return changed
}

// follows reports whether an allocation takes the global registers as an earlier one has left them.
func follows(f *ssa.Func, later *ssa.Value, earlier ssa.ID) bool {
	for i, port := range f.Calls[later.Aux].Ports {
		operand := &f.Values[f.Resolve(f.Args(later)[i])]
		isRegister := port != ssa.BytesPort && port != abi.TargetPort && port != abi.KeepPort
		if isRegister && (operand.Op != ssa.Result || operand.Args[0] != earlier || abi.Port(operand.Aux) != port) {
			return false
		}
	}
	return earlier != 0
}

// gather moves each allocation up to the one before it in its run.
func (h *heapOptimiser) gather(b *ssa.Block, id ssa.BlockID) (changed bool) {
	f := h.Func
	var first, last ssa.ID
	var end int // of the allocations of the run, and their results
	var total int64
	for at := 0; at < len(b.Code); at++ {
		call := b.Code[at]
		if f.Values[call].Op != ssa.Call {
			continue
		}
		bytes, ok := f.RoomSize(&f.Values[call])
		count := 1 + len(f.ResultsAfter(id, at))
		switch {
		case !ok || bytes == 0:
			last = 0
			continue
		case total+bytes > largestRun || !follows(f, &f.Values[call], last):
			first, end, total = call, at, 0
		default:
			h.moveKept(call, first, b.Code[end:at])
			h.work = append(h.work[:0], b.Code[at:at+count]...)
			copy(b.Code[end+count:], b.Code[end:at])
			copy(b.Code[end:], h.work)
			changed = true
		}
		last, end, total, at = call, end+count, total+bytes, at+count-1
	}
	return changed
}

// moveKept lets an earlier call keep alive what a later one does, but for the pointers made in between.
func (h *heapOptimiser) moveKept(from, to ssa.ID, between []ssa.ID) {
	f := h.Func
	later, earlier := &f.Values[from], &f.Values[to]
	kept := f.Kept(later)
	if len(kept) == 0 {
		return
	}
	later.Aux, earlier.Aux = f.CopyCall(later.Aux), f.CopyCall(earlier.Aux)
	for _, pointer := range kept {
		if !slices.Contains(between, pointer) && !slices.Contains(f.Args(earlier), pointer) {
			f.AppendArg(earlier, pointer)
			f.Calls[earlier.Aux].Ports = append(f.Calls[earlier.Aux].Ports, abi.KeepPort)
		}
	}
	for i, port := range slices.Backward(f.Calls[later.Aux].Ports) {
		if port == abi.KeepPort {
			f.RemoveOperand(later, i)
		}
	}
}

// removeBarriers removes those of a store into a new object, or of a value that is not in the heap.
func (h *heapOptimiser) removeBarriers(b *ssa.Block, _ ssa.BlockID) (changed bool) {
	f, before := h.Func, len(b.Code)
	b.Code = slices.DeleteFunc(b.Code, func(id ssa.ID) bool {
		v := &f.Values[id]
		return f.IsWriteBarrier(v) && (f.IsInNewObject(f.Operand(v, ssa.SlotPort)) || f.Values[f.Operand(v, ssa.ValuePort)].IsConstant())
	})
	return len(b.Code) != before
}

// roomStoredTo is the allocation whose room v is a store into, or 0.
func roomStoredTo(f *ssa.Func, v *ssa.Value) ssa.ID {
	if v.Op != ssa.Store {
		return 0
	}
	return f.RoomOf(v.Address(), v.Aux, int64(v.From.Size()))
}

// findObserved marks each value that has any use but to be passed on as Hp, or to address a store into its room.
func (h *heapOptimiser) findObserved() {
	f := h.Func
	h.observed, h.work = grow.Cleared(h.observed, len(f.Values)), h.work[:0]
	for _, id := range f.Order {
		h.observe(f.Blocks[id].Control)
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			for i, arg := range f.Args(v) {
				passesOn := v.HasCallSite() && f.Calls[v.Aux].Ports[i] == abi.HpPort
				if !passesOn && (i == 0 || roomStoredTo(f, v) == 0) {
					h.observe(arg)
				}
			}
		}
	}
	for i := 0; i < len(h.work); i++ {
		for _, arg := range f.Args(&f.Values[h.work[i]]) {
			h.observe(arg)
		}
	}
}

func (h *heapOptimiser) observe(id ssa.ID) {
	if !h.observed[id] && h.Func.Values[id].Op == ssa.Phi {
		h.work = append(h.work, id)
	}
	h.observed[id] = true
}

// emptyDeadObjects takes the stores and the size from each allocation whose room is only stored into.
func (h *heapOptimiser) emptyDeadObjects() (changed bool) {
	f := h.Func
	if !f.Globals.Named.Has(ir.Hp) {
		return false
	}
	h.findObserved()
	h.work = h.work[:0]
	for _, id := range f.Order {
		b := &f.Blocks[id]
		b.Code = slices.DeleteFunc(b.Code, func(value ssa.ID) bool {
			v := &f.Values[value]
			if call := f.RoomOf(value, 0, 1); call != 0 && !h.observed[value] {
				h.work = append(h.work, call)
			}
			return roomStoredTo(f, v) != 0 && !h.observed[v.Address()]
		})
	}
	for _, call := range h.work {
		f.SetOperand(call, ssa.BytesPort, f.Int(0))
	}
	return len(h.work) > 0
}

// merge joins the allocations that no store separates, as gather has left those of a run.
func (h *heapOptimiser) merge(b *ssa.Block, id ssa.BlockID) (changed bool) {
	f, first := h.Func, -1
	for at := 0; at < len(b.Code); at++ {
		v := &f.Values[b.Code[at]]
		_, isConstant := f.RoomSize(v)
		switch {
		case isConstant && first >= 0 && len(f.Kept(v)) == 0 && follows(f, v, b.Code[first]):
			h.absorb(b, id, first, at)
			changed = true
		case isConstant:
			first = at
		case v.HasEffect():
			first = -1
		}
	}
	return changed
}

// absorb adds the allocation at one index of a block to that at an earlier one, and keeps the block's length.
func (h *heapOptimiser) absorb(b *ssa.Block, id ssa.BlockID, first, at int) {
	f := h.Func
	earlier, later := b.Code[first], b.Code[at]
	had, _ := f.RoomSize(&f.Values[earlier])
	added, _ := f.RoomSize(&f.Values[later])
	f.SetOperand(earlier, ssa.BytesPort, f.Int(uint64(had+added)))

	oldHp := f.Resolve(f.Operand(&f.Values[later], abi.HpPort))
	newHp, step := f.NewValue(f.Values[oldHp]), f.Int(uint64(-added))
	f.SetOperand(later, abi.HpPort, newHp)
	f.Bypass(id, at)
	b.Code[slices.Index(b.Code[first:], oldHp)+first] = newHp
	v := &f.Values[oldHp]
	v.Op, v.Args, v.Aux = ir.Add, [3]ssa.ID{newHp, step}, 0
	b.Code = slices.Insert(b.Code, first+1+len(f.ResultsAfter(id, first)), oldHp)
}

// removeEmpty removes the allocations of no bytes. What one kept alive must still outlive earlier safepoints.
func (h *heapOptimiser) removeEmpty(b *ssa.Block, id ssa.BlockID) (changed bool) {
	f := h.Func
	for at := len(b.Code) - 1; at >= 0; at-- {
		call := f.Values[b.Code[at]]
		if bytes, ok := f.RoomSize(&call); !ok || bytes != 0 {
			continue
		}
		f.Bypass(id, at)
		for _, pointer := range f.Kept(&call) {
			word := f.NewValue(ssa.Value{Op: ssa.ToWord, Type: ir.I64, Block: id, Stmt: call.Stmt, Args: [3]ssa.ID{pointer}})
			keep := f.NewValue(ssa.Value{Op: ssa.Keep, Block: id, Stmt: call.Stmt, Args: [3]ssa.ID{word}})
			b.Code = slices.Insert(b.Code, at, word, keep)
		}
		changed = true
	}
	return changed
}
