package vector

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// addMerged lets a load stand for others near it, as long as no store comes between them. In a short loop
// the rows between them may be stored to, so they stay apart.
func (z *vectoriser) addMerged(list []access, x access) []access {
	nearby := int64(128)
	if z.iterations > 0 {
		nearby = ir.BlockSize
	}
	for i := len(list) - 1; i >= 0 && x.Op == ssa.Load && list[i].Op == ssa.Load; i-- {
		old := &list[i]
		low, high := min(old.Aux, x.Aux), max(old.Aux+old.Spread, x.Aux)
		if old.Address() == x.Address() && old.From == x.From && high-low <= nearby {
			old.Aux, old.Spread = low, high-low
			return list
		}
	}
	return append(list, x)
}

// conflicts yields the pairs of accesses, in program order, that vectors must not reorder. A cell comes first.
func (z *vectoriser) conflicts(f *ssa.Func, yield func(early, late *access)) {
	for i := range z.tested {
		for j := i + 1; j < len(z.tested); j++ {
			x, y := &z.tested[i], &z.tested[j]
			if dependence.Between(f, &x.Access, &y.Access) != dependence.None {
				yield(x, y)
			}
		}
	}
}

// clash gives the distances from one address to that of a later access, which moves alike, at which they
// clash. If the later is ahead at all, it must be far ahead: vectors would reorder anything nearer, and a
// load would wait for the parts of it that recent iterations have stored.
func (z *vectoriser) clash(early, late *access) (least, most int64) {
	least, most = 1, int64(z.main.count*early.From.Size())-1
	if early.Op == ssa.Load {
		most = max(most, 4*ir.BlockSize-1)
	}
	if z.iterations > 0 { // the later access may lie beyond all that the earlier one reaches
		most = min(most, int64(z.iterations*early.From.Size())-1)
	}
	if early.Step < 0 {
		least, most = -most, -least
	}
	return least + early.Aux - late.Aux - late.Spread, most + early.Aux + early.Spread - late.Aux
}

func moveAlike(x, y *access) bool { return x.Step == y.Step && !x.isSpaced() && !y.isSpaced() }

// needsTest reports whether the order of two accesses can be judged only at run time. Arrays of records that lie
// far apart in the module's data may have one address operand.
func needsTest(x, y *access) bool {
	const far = 256
	return x.Address() != y.Address() || !moveAlike(x, y) && max(x.Aux-y.Aux, y.Aux-x.Aux) >= far
}

// keepsOrder reports whether vectors can run two accesses that have one address.
func (z *vectoriser) keepsOrder(f *ssa.Func, early, late *access) bool {
	if moveAlike(early, late) {
		least, most := z.clash(early, late)
		return least > 0 || most < 0
	}
	isOtherField := early.Aux+early.Size() <= late.Aux || late.Aux+late.Size() <= early.Aux
	return (late.Op == ssa.Store || isOtherField) && early.isSpaced() && late.isSpaced() &&
		dependence.Between(f, &early.Access, &late.Access) == dependence.SameIteration
}

// countTests counts the pairs that need a test, and reports whether the others are far enough apart.
func (z *vectoriser) countTests(f *ssa.Func) (tests int, areApart bool) {
	z.tested, areApart = z.tested[:0], true
	for _, id := range z.Fixed {
		if v := f.Values[id]; v.Op == ssa.Load {
			z.tested = z.addMerged(z.tested, access{Access: dependence.Access{Value: v}, ID: id})
		}
	}
	for _, x := range z.accesses {
		z.tested = z.addMerged(z.tested, x)
	}
	z.conflicts(f, func(early, late *access) {
		if needsTest(early, late) {
			tests++
		} else if !z.keepsOrder(f, early, late) {
			areApart = false
		}
	})
	return tests, areApart
}

// extent gives the bytes that an access covers in so many iterations.
func (z *vectoriser) extent(w ssa.Words, x *access, iterations ssa.ID) dependence.Extent {
	last := w.OpConst(ir.Add, iterations, -1)
	if x.period != 0 {
		return x.EmitExtent(w, x.first, w.Op(ir.Sub, scev.EmitValueAfter(w, z.Loop, x.Address(), last), x.first))
	}
	low, travel := x.first, w.OpConst(ir.Mul, last, max(x.Step, -x.Step))
	if x.Step < 0 {
		low = w.Op(ir.Sub, low, travel)
	}
	return x.EmitExtent(w, low, travel)
}

// emitAssumption computes whether a word is as assumed.
func emitAssumption(w ssa.Words, h assumption, x ssa.ID) ssa.ID {
	return w.OpConst(ir.LeU, w.OpConst(ir.Sub, x, h.Low), h.High-h.Low)
}

// testArrays requires that the arrays are unbroken and apart, and that the assumptions hold, for so many iterations.
func (z *vectoriser) testArrays(iterations ssa.ID) {
	w := &z.Guard.Words // which moves on with each test
	f, last := w.Func, w.OpConst(ir.Add, iterations, -1)
	for _, list := range [...][]access{z.accesses, z.tested} {
		for i := range list {
			list[i].first = scev.EmitValueAfter(*w, z.Loop, list[i].Address(), f.Int(0))
		}
	}
	for _, x := range z.tested {
		if x.MayWrap {
			z.Guard.Require(w.Op(ir.Eq, scev.EmitValueAfter(*w, z.Loop, x.Address(), last), w.Op(ir.Add, x.first, w.OpConst(ir.Mul, last, x.Step))))
		}
	}
	for _, x := range z.accesses {
		if x.original != 0 && x.MayWrap {
			for _, iteration := range [...]ssa.ID{f.Int(0), last} {
				distance := w.Op(ir.Sub, scev.EmitValueAfter(*w, z.Loop, x.original, iteration), scev.EmitValueAfter(*w, z.Loop, x.Address(), iteration))
				z.Guard.Require(w.OpConst(ir.Eq, distance, x.Aux-f.Values[x.ID].Aux))
			}
		}
	}
	for _, h := range z.main.assumptions {
		for _, iteration := range slices.Compact([]ssa.ID{scev.EmitValueAfter(*w, z.Loop, h.id, f.Int(0)), scev.EmitValueAfter(*w, z.Loop, h.id, last)}) {
			z.Guard.Require(emitAssumption(*w, h, iteration))
		}
	}
	z.conflicts(f, func(early, late *access) {
		switch least, most := z.clash(early, late); {
		case !needsTest(early, late):
		case moveAlike(early, late):
			z.Guard.Require(w.OpConst(ir.GtU, w.OpConst(ir.Sub, w.Op(ir.Sub, late.first, early.first), least), most-least))
		default:
			z.Guard.Require(dependence.EmitDisjoint(*w, z.extent(*w, early, iterations), z.extent(*w, late, iterations)))
		}
	})
}
