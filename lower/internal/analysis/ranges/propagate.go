package ranges

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Info has bounds for every value, which hold wherever the value is used.
//
// One walk in order cannot find what a loop keeps, because a phi at its header depends on values that are
// yet to come. So this is Wegman and Zadeck's sparse conditional constant propagation, over bounds in place
// of constants: it supposes that no edge is taken until it has seen otherwise, and walks until nothing
// changes. It thereby finds that in
//
//	p = phi(8, q); if p & 7 != 0 { ... } else { q = p + 16 }
//
// the low three bits of p are always clear. A phi that keeps growing is widened, so few walks are needed.
type Info struct {
	values  []Bounds
	reached []bool // by block
}

// Of gives the bounds of a value. They are Nothing if it can never be computed.
func (r *Info) Of(id ssa.ID) Bounds { return r.values[id] }

// Compute finds the bounds. If they do not settle soon, it knows only what each value shows by itself.
func (r *Info) Compute(f *ssa.Func) {
	const mostWalks = 10
	r.values = grow.Cleared(r.values, len(f.Values))
	r.reached = grow.Cleared(r.reached, len(f.Blocks))
	for id := range f.Values {
		r.values[id] = Nothing
		if v := &f.Values[id]; id == 0 || !v.Op.IsLanguageOp() && v.Op != ssa.Phi {
			r.values[id] = OfLeaf(f, v)
		}
	}
	for range mostWalks {
		if !r.walk(f) {
			return
		}
	}
	for id := range f.Values {
		r.values[id] = OfLeaf(f, &f.Values[id])
	}
}

// walk reports whether a back edge has brought news, which takes another walk.
func (r *Info) walk(f *ssa.Func) (again bool) {
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if id != 0 && !r.reached[id] {
			continue
		}
		for _, value := range b.Code {
			if v := &f.Values[value]; v.Op.IsLanguageOp() {
				r.values[value] = r.evaluate(f, v)
			}
		}
		only := ssa.NoBlock
		if control := r.values[b.Control]; b.Control != 0 && control.IsExact() {
			only = b.SuccessorFor(control.May)
		}
		for _, succ := range b.Succs {
			if only == ssa.NoBlock || only == succ {
				isBack := f.Blocks[succ].Index <= b.Index
				grew := r.follow(f, id, succ, isBack)
				again = again || grew && isBack
			}
		}
	}
	return again
}

// follow brings the values of an edge to the phis at its end, and reports whether that was news.
func (r *Info) follow(f *ssa.Func, from, to ssa.BlockID, isBack bool) (grew bool) {
	b := &f.Blocks[to]
	grew = !r.reached[to]
	r.reached[to] = true
	if len(b.Phis) == 0 {
		return grew
	}
	if len(b.Preds) > ssa.MaxJoin { // finding each edge's place would take quadratic time
		for _, phi := range b.Phis {
			r.values[phi] = Anything
		}
		return grew
	}
	edge := slices.Index(b.Preds, from)
	for _, phi := range b.Phis {
		old := r.values[phi]
		now := old.Union(r.values[f.Args(&f.Values[phi])[edge]])
		if now == old {
			continue
		}
		if isBack && old != Nothing {
			now = now.widened()
		}
		r.values[phi], grew = now, true
	}
	return grew
}

// widened keeps only a tag, and the narrowest width that the value fits as an unsigned number.
func (b Bounds) widened() Bounds {
	const tagBits = 3
	tag := uint64(1)<<min(bits.TrailingZeros64(b.May^b.Must), tagBits) - 1
	width := bits.Len64(b.May)
	if width > 1 {
		width = max(8, 1<<bits.Len(uint(width-1)))
	}
	return WithBits(b.May|(1<<width-1)&^tag, b.Must&tag)
}

func (r *Info) evaluate(f *ssa.Func, v *ssa.Value) Bounds {
	a, b, c := &r.values[v.Args[0]], &r.values[v.Args[1]], &r.values[v.Args[2]]
	switch {
	case v.Type.IsFloat():
		return Anything
	case v.Op.IsComparison():
		return OfRelation(v.Op, RelateBounds(v.From, *a, *b))
	case v.Op == ir.Select && a.IsExact() && a.May != 0:
		return b.ZeroExtended(v.Type)
	case v.Op == ir.Select && a.IsExact():
		return c.ZeroExtended(v.Type)
	case a.IsExact() && (v.Args[1] == 0 || b.IsExact()) && v.Args[2] == 0:
		if k, ok := f.Fold(v.Op, v.Type, v.OperandType(), a.May, b.Must, 0); ok {
			return Exactly(k)
		}
	}
	return OfOperation(v, a, b, c)
}
