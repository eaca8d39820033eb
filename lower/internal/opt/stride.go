package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// term is value * factor * scale, where the factor is 0 for none or does not vary in the loop.
type term struct {
	value, factor ssa.ID
	scale         int64
}

// Stride rewrites the addresses in loops. What does not vary is summed in the preheader, and
// a counter times anything that an address cannot scale by becomes a pointer that steps.
func (o *Optimizer) Stride() {
	f := o.f
	const maxRewrites = 32
	for l := range o.loops {
		if l.HasInner || l.callsOften(f) {
			continue
		}
		rewrites := 0
		for _, id := range l.blocks(f) {
			b := &f.Blocks[id]
			if b.Frequency < f.Blocks[l.Header].Frequency/4 {
				continue
			}
			for _, value := range o.takeCode(id) {
				if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && rewrites < maxRewrites && o.reduceAddress(l, value) {
					rewrites, o.stale = rewrites+1, true
				}
				b.Code = append(b.Code, value)
			}
		}
		o.placeSteps()
	}
}

func (o *Optimizer) reduceAddress(l *loop, access ssa.ID) bool {
	const maxTerms = 6
	f := o.f
	address, block := f.Values[access].Address(), f.Values[access].Block
	o.terms = o.terms[:0]
	if address == 0 || !l.varies(f, address) {
		return false
	}
	o.expand(l, term{value: address, scale: 1}, 5)
	fixed := 0
	for i, t := range o.terms {
		if !l.varies(f, t.value) {
			o.terms[i], o.terms[fixed] = o.terms[fixed], t
			fixed++
		}
	}
	if len(o.terms) > maxTerms || fixed == 0 || len(o.terms) != fixed+1 {
		return false
	}
	moving := o.terms[fixed]
	scalable := moving.factor == 0 && slices.Contains([]int64{1, 2, 4, 8}, moving.scale)
	switch c, counts := l.counterOf(f, moving.value); {
	case counts && c.width == ir.I64 && !scalable:
		start := o.sum(l.preheader, append(o.terms[:fixed], term{c.start, moving.factor, moving.scale}))
		step := o.product(l.preheader, term{c.step, moving.factor, moving.scale})
		next := f.NewValue(ssa.Value{Op: ir.Add, Type: ir.I64, Block: f.Values[c.next].Block, Stmt: f.Values[c.next].Stmt})
		pointer := l.newPhi(f, ir.I64, start, next)
		f.Values[next].Args = [3]ssa.ID{pointer, step}
		replace(f, address, pointer) // for its other uses too
		address = pointer
		o.work = append(o.work, next)
	case fixed > 1:
		address = o.emit(block, ir.Add, ir.I64, o.sum(l.preheader, o.terms[:fixed]), o.product(block, moving))
	default:
		return false
	}
	setAddress(f, access, address)
	return true
}

// placeSteps lists the additions that reduceAddress has made for its new counters.
func (o *Optimizer) placeSteps() {
	for _, next := range o.work {
		b := &o.f.Blocks[o.f.Values[next].Block]
		b.Code = append(b.Code, next)
	}
	o.work = o.work[:0]
}

// expand adds the terms of a sum to o.terms. It leaves whole any part with nothing fixed in it.
func (o *Optimizer) expand(l *loop, t term, depth int) {
	f := o.f
	v := &f.Values[t.value]
	if depth == 0 || v.Type != ir.I64 || v.Op >= ir.NumOps || !l.varies(f, t.value) {
		o.terms = append(o.terms, t)
		return
	}
	a, b := v.Args[0], v.Args[1]
	if v.Op.Commutes() && !l.varies(f, a) {
		a, b = b, a
	}
	switch k, isConst := f.ConstBits(b); {
	case v.Op == ir.Add && !l.varies(f, b):
		o.expand(l, term{a, t.factor, t.scale}, depth-1)
		o.expand(l, term{b, t.factor, t.scale}, depth-1)
	case v.Op == ir.Sub && l.varies(f, a) != l.varies(f, b):
		o.expand(l, term{a, t.factor, t.scale}, depth-1)
		o.expand(l, term{b, t.factor, -t.scale}, depth-1)
	case v.Op == ir.Shl && isConst:
		o.expand(l, term{a, t.factor, t.scale << (k & 63)}, depth-1)
	case v.Op == ir.Mul && isConst:
		o.expand(l, term{a, t.factor, t.scale * int64(k)}, depth-1)
	case v.Op == ir.Mul && t.factor == 0 && !l.varies(f, b):
		o.expand(l, term{a, b, t.scale}, depth-1)
	default:
		o.terms = append(o.terms, t)
	}
}

func (o *Optimizer) product(b ssa.BlockID, t term) ssa.ID {
	if t.factor != 0 {
		t.value = o.emit(b, ir.Mul, ir.I64, t.value, t.factor)
	}
	if t.scale != 1 {
		t.value = o.emit(b, ir.Mul, ir.I64, t.value, o.f.Int(uint64(t.scale)))
	}
	return t.value
}

// sum adds constants last, so that sums which differ only in them share the rest.
func (o *Optimizer) sum(b ssa.BlockID, terms []term) (total ssa.ID) {
	for _, constants := range [...]bool{false, true} {
		for _, t := range terms {
			if (o.f.Values[t.value].Op == ssa.Const && t.factor == 0) != constants {
				continue
			}
			if part := o.product(b, t); total == 0 {
				total = part
			} else {
				total = o.emit(b, ir.Add, ir.I64, total, part)
			}
		}
	}
	return total
}
