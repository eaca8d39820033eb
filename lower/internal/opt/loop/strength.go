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
	const maxTerms = 6
	f := s.f
	address, block := f.Values[access].Address(), f.Values[access].Block
	s.terms = s.terms[:0]
	if address == 0 || !l.Varies(f, address) {
		return false
	}
	s.expand(l, scev.Term{Value: address, Scale: 1}, 5)
	fixed := 0
	for i, t := range s.terms {
		if !l.Varies(f, t.Value) {
			s.terms[i], s.terms[fixed] = s.terms[fixed], t
			fixed++
		}
	}
	if len(s.terms) > maxTerms || fixed == 0 || len(s.terms) != fixed+1 {
		return false
	}
	moving := s.terms[fixed]
	scalable := moving.Factor == 0 && slices.Contains([]int64{1, 2, 4, 8}, moving.Scale)
	switch c, counts := scev.InductionOf(f, l, moving.Value); {
	case counts && c.Width == ir.I64 && !scalable:
		start := scev.EmitSum(f, l.Preheader, append(s.terms[:fixed], scev.Term{Value: c.Start, Factor: moving.Factor, Scale: moving.Scale}))
		step := scev.EmitProduct(f, l.Preheader, scev.Term{Value: c.Step, Factor: moving.Factor, Scale: moving.Scale})
		next := f.NewValue(ssa.Value{Op: ir.Add, Type: ir.I64, Block: f.Values[c.Next].Block, Stmt: f.Values[c.Next].Stmt})
		pointer := l.NewPhi(f, ir.I64, start, next)
		f.Values[next].Args = [3]ssa.ID{pointer, step}
		f.Replace(address, pointer) // for its other uses too
		address = pointer
		s.steps = append(s.steps, next)
	case fixed > 1:
		address = f.Emit(block, ir.Add, ir.I64, scev.EmitSum(f, l.Preheader, s.terms[:fixed]), scev.EmitProduct(f, block, moving))
	default:
		return false
	}
	f.SetAddress(access, address)
	return true
}

// placeSteps lists the additions that reduceAddress has made for its new counters.
func (s *strengthReducer) placeSteps() {
	for _, next := range s.steps {
		b := &s.f.Blocks[s.f.Values[next].Block]
		b.Code = append(b.Code, next)
	}
	s.steps = s.steps[:0]
}

// expand adds the terms of a sum to s.terms. It leaves whole any part with nothing fixed in it.
func (s *strengthReducer) expand(l *loops.Loop, t scev.Term, depth int) {
	f := s.f
	v := &f.Values[t.Value]
	if depth == 0 || v.Type != ir.I64 || v.Op >= ir.NumOps || !l.Varies(f, t.Value) {
		s.terms = append(s.terms, t)
		return
	}
	a, b := v.Args[0], v.Args[1]
	if v.Op.Commutes() && !l.Varies(f, a) {
		a, b = b, a
	}
	switch k, isConst := f.ConstBits(b); {
	case v.Op == ir.Add && !l.Varies(f, b):
		s.expand(l, scev.Term{Value: a, Factor: t.Factor, Scale: t.Scale}, depth-1)
		s.expand(l, scev.Term{Value: b, Factor: t.Factor, Scale: t.Scale}, depth-1)
	case v.Op == ir.Sub && l.Varies(f, a) != l.Varies(f, b):
		s.expand(l, scev.Term{Value: a, Factor: t.Factor, Scale: t.Scale}, depth-1)
		s.expand(l, scev.Term{Value: b, Factor: t.Factor, Scale: -t.Scale}, depth-1)
	case v.Op == ir.Shl && isConst:
		s.expand(l, scev.Term{Value: a, Factor: t.Factor, Scale: t.Scale << (k & 63)}, depth-1)
	case v.Op == ir.Mul && isConst:
		s.expand(l, scev.Term{Value: a, Factor: t.Factor, Scale: t.Scale * int64(k)}, depth-1)
	case v.Op == ir.Mul && t.Factor == 0 && !l.Varies(f, b):
		s.expand(l, scev.Term{Value: a, Factor: b, Scale: t.Scale}, depth-1)
	default:
		s.terms = append(s.terms, t)
	}
}
