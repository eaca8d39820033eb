package scalar

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/branches"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/internal/analysis/ranges"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

type scheduler struct {
	values  []placement
	arrived []ssa.ID // by block: the newest value sunk there, which heads a list
	waiting []ssa.ID
}

type placement struct {
	needed     ssa.BlockID // one more than a block that dominates the uses seen so far
	next       ssa.ID      // in a list of sunk values
	successor  ssa.ID      // this value plus a constant, which outlives it
	step       int64       // that constant
	otherUses  int32       // yet to come, that cannot use the successor instead
	handedOn   bool        // to a phi or a call
	isDeferred bool
}

// Schedule moves values to the blocks that need them, and shortens the lives of stepped variables.
func Schedule(o *opt.Optimizer) ssa.Change {
	f := o.Func
	branches.MarkDetours(f)
	s := opt.Scratch[scheduler](o)
	s.values, s.arrived = grow.Cleared(s.values, len(f.Values)), grow.Cleared(s.arrived, len(f.Blocks))
	s.sink(f)
	for _, id := range f.Order {
		s.orderBlock(f, id, o.TakeCode(id))
	}
	return ssa.MovedValues | ssa.ChangedUses
}

func (s *scheduler) sink(f *ssa.Func) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		for _, phi := range b.Phis {
			for i, arg := range f.Args(&f.Values[phi]) {
				s.use(f, arg, b.Preds[i])
				s.values[arg].handedOn = true
				s.values[arg].otherUses++
			}
		}
	}
	// A value can sink only across what this walk has passed, or round a cycle that is no loop.
	changesRounding := !f.RoundsToNearest && slices.ContainsFunc(f.Order, func(id ssa.BlockID) bool { return f.EntersCycle(id) })
	for _, id := range slices.Backward(f.Order) {
		b := &f.Blocks[id]
		s.use(f, b.Control, id)
		for _, value := range slices.Backward(b.Code) {
			v := &f.Values[value]
			changesRounding = changesRounding || memory.MayChangeRounding(f, v)
			if to := s.values[value].needed - 1; to != id && to >= 0 && f.IsPure(v) && (!changesRounding || !v.Rounds()) {
				v.Block = bestBlock(f, id, to)
				if v.Block != id {
					s.values[value].next, s.arrived[v.Block] = s.arrived[v.Block], value
				}
			}
			offset := offsetOperand(f, v)
			for i, arg := range f.Args(v) {
				s.use(f, arg, v.Block)
				if info := &s.values[arg]; i != offset {
					info.otherUses++
					info.handedOn = info.handedOn || v.HasCallSite()
				}
			}
		}
	}
}

func (s *scheduler) use(f *ssa.Func, id ssa.ID, in ssa.BlockID) {
	if info := &s.values[id]; info.needed == 0 {
		info.needed = in + 1
	} else if info.needed != in+1 {
		info.needed = f.CommonDominator(info.needed-1, in, f.Values[id].Block) + 1
	}
}

// bestBlock is the block above `needed` that runs least, if that is much less than `home` does.
func bestBlock(f *ssa.Func, home, needed ssa.BlockID) ssa.BlockID {
	const maxSteps, worthwhile = 16, 0.7
	from := &f.Blocks[home]
	best, least := home, from.Frequency*worthwhile
	for steps := 0; needed != home && steps < maxSteps; steps++ {
		b := &f.Blocks[needed]
		if b.Frequency < least && f.Loops[b.Loop].Contains(from) {
			best, least = needed, b.Frequency
		}
		needed = b.Idom
	}
	return best
}

// offsetOperand is the index of the operand to which v only adds a constant, or -1.
func offsetOperand(f *ssa.Func, v *ssa.Value) int {
	switch {
	case v.Op == ssa.Store && v.Base == ssa.NoBase:
		return 1
	case v.Op == ssa.Load && v.Base == ssa.NoBase, isSmallStep(f, v):
		return 0
	}
	return -1
}

func isSmallStep(f *ssa.Func, v *ssa.Value) bool {
	if v.Op != ir.Add || v.Type != ir.I64 {
		return false
	}
	k, ok := f.ConstBits(v.Args[1])
	return ok && k+opt.MaxSymbolOffset < 2*opt.MaxSymbolOffset
}

// orderBlock lists a block's values again. The step of a variable waits until something needs it,
// so that the old value can be dead by then.
func (s *scheduler) orderBlock(f *ssa.Func, id ssa.BlockID, code []ssa.ID) {
	for value := s.arrived[id]; value != 0; value = s.values[value].next {
		s.place(f, value)
	}
	const maxWaiting = 16
	for _, value := range code {
		switch v := &f.Values[value]; {
		case v.Block != id:
		case v.Op == ir.Add && s.values[value].handedOn && f.Values[v.Args[0]].Op == ssa.Phi &&
			f.Values[v.Args[1]].Block != id && len(s.waiting) < maxWaiting:
			s.values[value].isDeferred, s.waiting = true, append(s.waiting, value)
		default:
			if len(s.waiting) > 0 && (v.IsBarrier() || value == f.Blocks[id].Control) {
				s.flush(f)
			}
			s.place(f, value)
		}
	}
	s.flush(f)
}

func (s *scheduler) flush(f *ssa.Func) {
	for _, id := range s.waiting {
		if s.values[id].isDeferred {
			s.place(f, id)
		}
	}
	s.waiting = s.waiting[:0]
}

func (s *scheduler) place(f *ssa.Func, id ssa.ID) {
	s.values[id].isDeferred = false
	offset := offsetOperand(f, &f.Values[id])
	for i, arg := range f.Args(&f.Values[id]) {
		if s.values[arg].isDeferred {
			s.place(f, arg)
		}
		if i != offset {
			s.values[arg].otherUses--
		}
	}
	v := &f.Values[id]
	f.Blocks[v.Block].Code = append(f.Blocks[v.Block].Code, id)
	if offset < 0 {
		return
	}
	base := &s.values[v.Args[offset]]
	isStep := v.Op == ir.Add && s.values[id].handedOn && !f.Values[v.Args[0]].IsConstant()
	step := int64(0)
	if isStep {
		step = f.Values[v.Args[1]].Aux
	}
	if base.successor != 0 && base.otherUses == 0 && f.Dominates(f.Values[base.successor].Block, v.Block) {
		rebase(f, id, offset, base.successor, base.step)
	}
	if isStep {
		base.successor, base.step = id, step
	}
}

// rebase makes a value use another that is `step` more than its operand.
func rebase(f *ssa.Func, id ssa.ID, operand int, on ssa.ID, step int64) {
	if v := &f.Values[id]; v.Op == ir.Add {
		rest := f.Int(uint64(f.Values[v.Args[1]].Aux - step))
		f.Values[id].Args = [3]ssa.ID{on, rest}
	} else if ranges.FitsInt32(v.Aux - step) {
		v.Args[operand], v.Aux = on, v.Aux-step
	}
}
