package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Rotate copies the test at the top of a loop in front of it, which leaves the original at the bottom.
func (o *Optimizer) Rotate() {
	f := o.f
	rotated, onlyTests := false, true
	for l := range o.loops {
		if !shouldRotate(f, l) {
			continue
		}
		header, only := &f.Blocks[l.Header], ssa.NoBlock
		if k, ok := valueOnEdge(f, header.Control, l.Header, slices.Index(header.Preds, l.preheader), 1); ok {
			only = successorFor(header, k)
		}
		rotated, onlyTests = true, onlyTests && len(header.Code) == 1
		redirect(f, l.preheader, l.Header, o.copier.copyRegion(f, l.blocks(f)[:1], only))
	}
	if !rotated {
		return
	}
	if !onlyTests {
		o.recomputeAddresses()
	}
	o.copier.repair(f)
	o.tidy()
	if o.removeDead(); !onlyTests {
		o.simplify()
	}
}

// recomputeAddresses gives loads and stores their own copy of a sum from a rotated header. An access
// can add for nothing, where a phi for the sum would cost an instruction and a register.
func (o *Optimizer) recomputeAddresses() {
	f := o.f
	isStranded := func(id ssa.ID, op ir.Op, user ssa.BlockID) bool {
		v := &f.Values[id]
		return v.Op == op && v.Type == ir.I64 && v.Block != user && o.copier.hasCopied(id)
	}
	for _, id := range f.Order {
		for _, value := range o.takeCode(id) {
			if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && isStranded(v.Address(), ir.Add, id) {
				sum := f.Values[v.Address()]
				for i, term := range sum.Args[:2] {
					if isStranded(term, ir.Shl, id) {
						sum.Args[i] = f.Append(id, f.Values[term])
					}
				}
				setAddress(f, value, f.Append(id, sum))
			}
			f.Blocks[id].Code = append(f.Blocks[id].Code, value)
		}
	}
}

func shouldRotate(f *ssa.Func, l *loop) bool {
	const maxCode, maxPhis = 24, 64
	header := &f.Blocks[l.Header]
	exit := l.exitOf(f, header)
	if exit < 0 || len(header.Code) > maxCode || len(header.Phis) > maxPhis ||
		len(f.Blocks[header.Succs[exit]].Preds) > maxJoin {
		return false
	}
	for _, pred := range header.Preds {
		latch := &f.Blocks[pred]
		if at := l.exitOf(f, latch); pred == l.Header || pred != l.preheader && at >= 0 && !f.Blocks[latch.Succs[at]].Cold {
			return false
		}
	}
	return true
}
