package opt

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// addMerged lets a load stand for others near it, as long as no store comes between them.
func addMerged(list []access, x access) []access {
	const nearby = 128
	for i := len(list) - 1; i >= 0 && x.Op == ssa.Load && list[i].Op == ssa.Load; i-- {
		old := &list[i]
		low, high := min(old.Aux, x.Aux), max(old.Aux+old.spread, x.Aux)
		if old.Address() == x.Address() && old.From == x.From && high-low <= nearby {
			old.Aux, old.spread = low, high-low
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
			if (x.Op == ssa.Store || y.Op == ssa.Store) && (x.Address() == y.Address() || mayAlias(f, &x.Value, &y.Value)) {
				yield(x, y)
			}
		}
	}
}

// clash gives the distances from one address to that of a later access, which moves alike, at which they
// clash. If the later is ahead at all, it must be far ahead: vectors would reorder anything nearer, and a
// load would wait for the parts of it that recent trips have stored.
func (z *vectoriser) clash(early, late *access) (least, most int64) {
	least, most = 1, int64(z.lanes.count*early.From.Size())-1
	if early.Op == ssa.Load {
		most = 4*ssa.VectorSize - 1
	}
	if early.slope < 0 {
		least, most = -most, -least
	}
	return least + early.Aux - late.Aux - late.spread, most + early.Aux + early.spread - late.Aux
}

func moveAlike(x, y *access) bool { return x.slope == y.slope && !x.isSpaced() && !y.isSpaced() }

// shareRecord reports whether a spaced access and a later store at its address are of fields of one record.
func shareRecord(early, late *access) bool {
	end := max(early.Aux+early.spread+int64(early.From.Size()), late.Aux+int64(late.From.Size()))
	return late.Op == ssa.Store && early.isSpaced() && late.isSpaced() && end-min(early.Aux, late.Aux) <= late.slope
}

// countTests is over the limit if some test is sure to fail.
func (z *vectoriser) countTests(f *ssa.Func) (tests int) {
	z.tested = z.tested[:0]
	for _, id := range z.fixed {
		if v := f.Values[id]; v.Op == ssa.Load {
			z.tested = addMerged(z.tested, access{savedValue: savedValue{id, v}})
		}
	}
	for _, x := range z.accesses {
		z.tested = addMerged(z.tested, x)
	}
	z.conflicts(f, func(early, late *access) {
		if least, most := z.clash(early, late); early.Address() != late.Address() {
			tests++
		} else if moveAlike(early, late) && least <= 0 && 0 <= most || !moveAlike(early, late) && !shareRecord(early, late) {
			tests += maxOverlapTests + 1
		}
	})
	return tests
}

// extent gives the bytes that an access covers in so many trips.
func (x *access) extent(w words, trips ssa.ID) extent {
	low, run := w.by(ir.Add, x.first, x.Aux), w.by(ir.Mul, w.by(ir.Add, trips, -1), max(x.slope, -x.slope))
	if x.slope < 0 {
		low = w.op(ir.Sub, low, run)
	}
	return extent{low, w.by(ir.Add, run, x.spread+int64(x.From.Size()))}
}

// holds computes whether a word is as hoped.
func (w words) holds(h hope, x ssa.ID) ssa.ID {
	return w.by(ir.LeU, w.by(ir.Sub, x, h.low), h.high-h.low)
}

// testArrays requires that the arrays are unbroken and apart, and that the hopes hold, for so many trips.
func (z *vectoriser) testArrays(w *words, trips ssa.ID) {
	f, last := w.f, w.by(ir.Add, trips, -1)
	for _, list := range [...][]access{z.accesses, z.tested} {
		for i := range list {
			list[i].first = w.valueAfter(z.loop, list[i].Address(), f.Int(0))
		}
	}
	for _, x := range z.tested {
		if x.mayWrap {
			z.require(w, w.op(ir.Eq, w.valueAfter(z.loop, x.Address(), last), w.op(ir.Add, x.first, w.by(ir.Mul, last, x.slope))))
		}
	}
	for _, h := range z.lanes.hopes {
		for _, trip := range slices.Compact([]ssa.ID{w.valueAfter(z.loop, h.id, f.Int(0)), w.valueAfter(z.loop, h.id, last)}) {
			z.require(w, w.holds(h, trip))
		}
	}
	z.conflicts(f, func(early, late *access) {
		switch least, most := z.clash(early, late); {
		case early.Address() == late.Address():
		case moveAlike(early, late):
			z.require(w, w.by(ir.GtU, w.by(ir.Sub, w.op(ir.Sub, late.first, early.first), least), most-least))
		default:
			z.require(w, w.apart(early.extent(*w, trips), late.extent(*w, trips)))
		}
	})
}
