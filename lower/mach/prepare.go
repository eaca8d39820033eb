package mach

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// prepare rewrites an optimised procedure into the forms that selection matches best.
func (s *Selector) prepare() {
	f := s.F
	for _, block := range f.Order {
		hasScales := false
		code := f.Blocks[block].Code
		for i, id := range code {
			switch v := &f.Values[id]; v.Op {
			case ir.Add:
				s.foldFrameOffset(v)
			case ir.Mul:
				hasScales = hasScales || s.hidesScale(v)
			case ir.Select:
				gatherChoices(f, code[max(0, i-window):i+1])
			}
		}
		if hasScales {
			s.splitScales(block)
		}
		if s.target.Addressing.Pairs {
			gatherPairs(f, f.Blocks[block].Code)
		}
	}
}

// hasFixedFrame reports whether an address in the frame is the same wherever it is computed.
func hasFixedFrame(f *ssa.Func) bool {
	return !f.Frame.Explicit && !slices.ContainsFunc(f.Calls, func(site ssa.CallSite) bool { return site.Copyable })
}

// isFrameAddress reports whether v is an address in a fixed frame. Like a constant, that is computed
// where it is used, and never spilled.
func (s *Selector) isFrameAddress(v *ssa.Value) bool {
	return v.Op == ssa.BaseAddress && v.Base == ssa.BaseSp && s.fixedFrame
}

// isFrameOffset reports whether a displacement leaves room for the size of the frame to be added.
func isFrameOffset(offset int64) bool { return -1<<28 < offset && offset < 1<<28 }

// foldFrameOffset turns a frame address plus a constant into a frame address.
func (s *Selector) foldFrameOffset(sum *ssa.Value) {
	base := s.Value(sum.Args[0])
	if sum.Type != ir.I64 || !s.isFrameAddress(base) {
		return
	}
	if k, ok := s.Int(sum.Args[1], ir.I64); ok && isFrameOffset(k) && isFrameOffset(base.Aux+k) {
		sum.Op, sum.Base, sum.Aux, sum.Args = ssa.BaseAddress, base.Base, base.Aux+k, [3]ssa.ID{}
	}
}

// hidesScale reports whether a product is by a size such as 24: a small odd factor, and a scale that
// an address applies for nothing.
func (s *Selector) hidesScale(v *ssa.Value) bool {
	if v.Op != ir.Mul || v.Type != ir.I64 || s.target.Addressing.ScaleIsAccess {
		return false
	}
	k, ok := s.Int(v.Args[1], v.Type)
	shift := Log2(k)
	odd := k >> shift
	return ok && 1 <= shift && shift <= 3 && 3 <= odd && odd <= 9
}

// splitScales makes each product that hides a scale into a cheaper one and a shift.
func (s *Selector) splitScales(block ssa.BlockID) {
	f, b := s.F, &s.F.Blocks[block]
	s.code = append(s.code[:0], b.Code...)
	b.Code = b.Code[:0]
	for _, id := range s.code {
		if s.hidesScale(&f.Values[id]) {
			product := f.Values[id]
			k := f.Values[product.Args[1]].Aux
			product.Args[1] = f.Int(uint64(k >> Log2(k)))
			args := [3]ssa.ID{f.Append(block, product), f.Int(uint64(Log2(k)))}
			f.Values[id].Op, f.Values[id].Args = ir.Shl, args
		}
		b.Code = append(b.Code, id)
	}
}

// sharesCondition reports whether two values choose between integers by one condition.
func sharesCondition(x, y *ssa.Value) bool {
	return x.Op == ir.Select && y.Op == ir.Select && x.Args[0] == y.Args[0] && !x.Type.IsFloat() && !y.Type.IsFloat()
}

// gatherChoices brings the Select that ends some code together with earlier ones on the same condition,
// so that one comparison serves them all.
func gatherChoices(f *ssa.Func, code []ssa.ID) {
	last := len(code) - 1
	choice := &f.Values[code[last]]
	end := last
	for end > 0 && !sharesCondition(&f.Values[code[end-1]], choice) {
		end--
	}
	if end == 0 || end == last {
		return
	}
	start := end - 1
	for start > 0 && sharesCondition(&f.Values[code[start-1]], choice) {
		start--
	}
	earlier, between := code[start:end], code[end:last]
	switch {
	case slices.ContainsFunc(between, func(id ssa.ID) bool { return f.Values[id].HasCallSite() }):
		// A word may be an address in the heap, which must not come to live across a safepoint.
	case !readsAny(f, code[last:], between):
		rotate(code[end:], len(between))
	case !readsAny(f, between, earlier):
		rotate(code[start:last], len(earlier))
	}
}

// readsAny reports whether one of the users has one of the values as an operand.
func readsAny(f *ssa.Func, users, values []ssa.ID) bool {
	for _, user := range users {
		for _, arg := range f.Args(&f.Values[user]) {
			if slices.Contains(values, arg) {
				return true
			}
		}
	}
	return false
}

// rotate moves the first n values of some code to its end.
func rotate(code []ssa.ID, n int) {
	slices.Reverse(code[:n])
	slices.Reverse(code[n:])
	slices.Reverse(code)
}
