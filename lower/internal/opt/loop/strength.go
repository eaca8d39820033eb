package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// strengthReducer is the scratch space of ReduceStrength.
type strengthReducer struct {
	f     *ssa.Func
	terms []scev.Term
	steps []ssa.ID // of the new pointers, in no block yet
}

// ReduceStrength rewrites the addresses in loops. What does not vary is summed in the preheader, and
// a counter times anything that an address cannot scale by becomes a pointer that steps.
func ReduceStrength(o *opt.Optimizer) ssa.Change {
	f, s := o.Func, opt.Scratch[strengthReducer](o)
	s.f = f
	change := ssa.Unchanged
	const maxRewrites = 32
	for l := range o.Loops {
		if l.HasInner || l.CallsOften(f) {
			continue
		}
		rewrites := 0
		for _, id := range l.Blocks(f) {
			b := &f.Blocks[id]
			if b.Frequency < f.Blocks[l.Header].Frequency/4 {
				continue
			}
			for _, value := range o.TakeCode(id) {
				if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && rewrites < maxRewrites && s.reduceAddress(l, value) {
					rewrites++
					change = ssa.ChangedValues | ssa.ChangedMemory
				}
				b.Code = append(b.Code, value)
			}
		}
		s.placeSteps()
	}

	return change
}

func (s *strengthReducer) reduceAddress(l *loops.Loop, access ssa.ID) bool {
	f := s.f
	address, block := f.Values[access].Address(), f.Values[access].Block
	if address == 0 || !l.Varies(f, address) {
		return false
	}
	sum := scev.Decompose(f, l, address, ir.I64)
	var moving scev.Part
	s.terms = s.terms[:0]
	for _, part := range sum.Parts() {
		switch {
		case part.Role == scev.Invariant:
			s.terms = append(s.terms, part.Term)
		case moving.Value != 0:
			return false
		default:
			moving = part
		}
	}
	if len(s.terms) == 0 || moving.Value == 0 {
		return false
	}
	scalable := moving.Factor == 0 && slices.Contains([]int64{1, 2, 4, 8}, moving.Scale)
	switch {
	case moving.Role == scev.Induction && !scalable:
		pointer := s.newPointer(l, address, moving.Value)
		f.Replace(address, pointer) // for its other uses too
		address = pointer
	case len(s.terms) > 1 || sum.Offset != 0:
		fixed := scev.EmitSum(f, l.Preheader, s.terms, sum.Offset)
		address = f.Emit(block, ir.Add, ir.I64, fixed, scev.EmitProduct(f, block, moving.Term))
	default:
		return false
	}
	f.SetAddress(access, address)
	return true
}

// newPointer makes an induction variable of an affine address. It steps where the counter does.
func (s *strengthReducer) newPointer(l *loops.Loop, address, counter ssa.ID) ssa.ID {
	f := s.f
	recurrence, _ := (&scev.Expander{Func: f, Loop: l}).AddRecOf(address, ir.I64)
	c, _ := scev.InductionOf(f, l, counter)
	next := f.NewValue(ssa.Value{Op: ir.Add, Type: ir.I64, Block: f.Values[c.Next].Block, Stmt: f.Values[c.Next].Stmt})
	pointer := l.NewPhi(f, ir.I64, recurrence.Start, next)
	f.Values[next].Args = [3]ssa.ID{pointer, recurrence.Step}
	s.steps = append(s.steps, next)
	return pointer
}

// placeSteps lists the additions that reduceAddress has made for its new counters.
func (s *strengthReducer) placeSteps() {
	for _, next := range s.steps {
		b := &s.f.Blocks[s.f.Values[next].Block]
		b.Code = append(b.Code, next)
	}
	s.steps = s.steps[:0]
}
