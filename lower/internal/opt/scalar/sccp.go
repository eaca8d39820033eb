package scalar

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// propagator finds the constants and tags that a loop keeps, which simplifying cannot: it supposes
// that no edge is taken until it has seen otherwise, and walks the procedure until nothing changes.
type propagator struct {
	values []suffix
	taken  []ssa.BlockID // by block: its one successor so far, or one of the next two
}

const (
	unreached    ssa.BlockID = 0 // no edge leads to the entry
	anySuccessor             = ssa.NoBlock
)

// suffix is what is known of the low end of a value. The zero suffix stands for no value yet.
type suffix struct {
	bits  uint64
	count uint8 // one more than how many
}

var unknownBits = suffix{count: 1}

func knownBits(k uint64, n int) suffix { return suffix{k & (1<<n - 1), uint8(n + 1)} }

func (a suffix) known() int { return int(a.count) - 1 }

// union keeps at most a tag of two different values, so that a counter settles at once.
func (a suffix) union(b suffix) suffix {
	switch {
	case a.count == 0 || a == b:
		return b
	case b.count == 0:
		return a
	}
	return knownBits(a.bits, min(a.known(), b.known(), bits.TrailingZeros64(a.bits^b.bits), maxTagBits))
}

// SCCP is sparse conditional constant propagation, which here also follows the low bits of values.
func SCCP(o *opt.Optimizer) ssa.Change {
	const maxWalks = 8
	f := o.Func
	if !testsTagOfVariable(f) {
		return ssa.Unchanged
	}

	p := opt.Scratch[propagator](o)
	p.values, p.taken = grow.Cleared(p.values, len(f.Values)), grow.Cleared(p.taken, len(f.Blocks))
	for range maxWalks {
		if !p.walk(f) {
			return (ssa.ChangedValues | ssa.ChangedBranches).If(p.apply(f))
		}

	}

	return ssa.Unchanged
}

// testsTagOfVariable reports whether a loop compares with a constant one of its variables, or a part
// of one, that does not count.
func testsTagOfVariable(f *ssa.Func) bool {
	var isVariable func(id ssa.ID, depth int) bool
	isVariable = func(id ssa.ID, depth int) bool {
		v := &f.Values[id]
		if v.Op == ir.And || v.Op == ir.Or {
			return depth > 0 && (isVariable(v.Args[0], depth-1) || isVariable(v.Args[1], depth-1))
		}
		return v.Op == ssa.Phi && f.IsHeader(v.Block) && slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool {
			return f.Values[arg].Op == ssa.Const || depth < 2 && f.Values[arg].Op < ir.NumOps
		})
	}
	return slices.ContainsFunc(f.Order, func(id ssa.BlockID) bool {
		b := &f.Blocks[id]
		test := &f.Values[b.Control]
		if b.Kind == ssa.Switch || b.Kind == ssa.If && !test.Op.IsCondition() {
			return isVariable(b.Control, 2)
		}
		return (test.Op == ir.Eq || test.Op == ir.Ne) && f.Values[test.Args[1]].Op == ssa.Const && isVariable(test.Args[0], 2)
	})
}

// walk reports whether anything has changed that an earlier block may read.
func (p *propagator) walk(f *ssa.Func) (changed bool) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if id != 0 && !slices.ContainsFunc(b.Preds, func(pred ssa.BlockID) bool { return p.goes(pred, id) }) {
			continue
		}
		for _, phi := range b.Phis {
			all := p.values[phi]
			for i, arg := range f.Args(&f.Values[phi]) {
				if p.goes(b.Preds[i], id) {
					all = all.union(p.of(f, arg))
				}
			}
			changed, p.values[phi] = changed || all != p.values[phi], all
		}
		for _, value := range b.Code {
			now := p.evaluate(f, &f.Values[value])
			changed, p.values[value] = changed || now != p.values[value], now
		}
		next := anySuccessor
		if control := p.of(f, b.Control); b.Control != 0 && control.known() == 64 {
			next = b.SuccessorFor(control.bits)
		}
		if p.taken[id] != unreached && p.taken[id] != next {
			next = anySuccessor
		}
		changed, p.taken[id] = changed || next != p.taken[id], next
	}
	return changed
}

func (p *propagator) goes(from, to ssa.BlockID) bool {
	return p.taken[from] == anySuccessor || p.taken[from] == to
}

func (p *propagator) of(f *ssa.Func, id ssa.ID) suffix {
	switch v := &f.Values[id]; {
	case v.Op == ssa.Const || id == 0:
		return knownBits(uint64(v.Aux), 64)
	case v.IsConstant() || v.Block == ssa.NoBlock:
		return unknownBits
	}
	return p.values[id]
}

func (p *propagator) evaluate(f *ssa.Func, v *ssa.Value) suffix {
	if v.Op >= ir.NumOps || v.Type.IsFloatOrVector() {
		return unknownBits
	}
	a, b, c := p.of(f, v.Args[0]), p.of(f, v.Args[1]), p.of(f, v.Args[2])
	both, t := min(a.known(), b.known()), v.OperandType()
	k, ok := v.Op.Eval(v.Type, t, a.bits, b.bits, c.bits)
	switch {
	case !ok:
	case min(both, c.known()) == 64:
		return knownBits(k, 64)
	case v.Op == ir.Select && a.known() < 64:
		return knownBits(b.bits&v.Type.Mask(), b.union(c).known())
	case v.Op == ir.Select && a.bits != 0:
		return knownBits(k, b.known())
	case v.Op == ir.Select:
		return knownBits(k, c.known())
	case v.Op == ir.And && b.known() == 64 && b.bits>>a.known() == 0:
		return knownBits(k, 64)
	case v.Op == ir.Or && b.known() == 64:
		return knownBits(k, max(both, bits.TrailingZeros64(^b.bits)))
	case v.Op == ir.Mul: // the zeros at the end of each factor make up for unknown bits of the other
		return knownBits(k, min(a.known()+min(b.known(), bits.TrailingZeros64(b.bits)), b.known()+min(a.known(), bits.TrailingZeros64(a.bits)), 64))
	case v.Op == ir.Add || v.Op == ir.Sub || v.Op == ir.And || v.Op == ir.Or || v.Op == ir.Xor:
		return knownBits(k, both)
	case v.Op == ir.Shl && b.known() == 64:
		return knownBits(k, min(a.known()+int(b.bits)&(t.Bits()-1), 64))
	case (v.Op == ir.Eq || v.Op == ir.Ne) && bits.TrailingZeros64((a.bits^b.bits)&t.Mask()) < both:
		return knownBits(k, 64)
	}
	return unknownBits
}

// apply replaces the variables and conditions that are constant, and reports whether there were any.
func (p *propagator) apply(f *ssa.Func) (changed bool) {
	settle := func(id ssa.ID) {
		if known := p.values[id]; known.known() == 64 {
			f.Replace(id, f.Const(f.Values[id].Type, known.bits))
			changed = true
		}
	}
	for _, id := range f.Order {
		b := &f.Blocks[id]
		for _, phi := range b.Phis {
			settle(phi)
		}
		for _, value := range b.Code {
			settle(value)
		}
	}
	return changed
}
