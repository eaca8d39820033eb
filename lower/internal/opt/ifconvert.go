package opt

import (
	"slices"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxSpeculation is what the two arms of a branch and their selections may cost, in simple operations.
const maxSpeculation = 9

// ConvertIfs joins two tests of one value, and computes both arms of a short branch instead of guessing.
func (o *Optimizer) ConvertIfs(f *ssa.Func) {
	o.f = f
	changed := false
	if o.tidier.bypassEmptyBlocks(f) {
		f.Analyze()
	}
	for _, id := range f.Order {
		for o.joinTests(id) {
			changed = true
		}
	}
	if changed { // the tests that have gone would count as work
		f.Analyze()
		o.removeDead()
	}
	for _, id := range slices.Backward(f.Order) {
		changed = o.joinForSelection(id) || changed
		changed = o.convertIf(id) || o.tabulate(id) || changed
	}
	if changed {
		f.Analyze()
		o.cleanUp()
	}
}

// speculationCost is that of running code that may not be needed. It is over the limit if that is unsafe.
func speculationCost(f *ssa.Func, code []ssa.ID, limit int) (cost int) {
	for _, id := range code {
		switch v := &f.Values[id]; {
		case v.Op == ssa.Copy:
		case !isPure(f, v) || v.Op.IsDivision() || v.Op == cmm.FQuot || v.Op == cmm.FSqrt || cost > limit:
			return limit + 1
		case v.Op == cmm.F2I || v.Op == cmm.I2F:
			cost += 5
		case v.Op == cmm.Mul || v.Op == cmm.MulHi || v.Op == cmm.MulHiU || v.Type.IsFloat():
			cost += 2
		default:
			cost++
		}
	}
	return cost
}

// arm is one way from a branch to a join.
type arm struct {
	last ssa.BlockID // the join's predecessor
	join ssa.BlockID
	code []ssa.ID
}

func armOf(f *ssa.Func, from, to ssa.BlockID) arm {
	b := &f.Blocks[to]
	if b.Kind != ssa.Goto || len(b.Preds) != 1 || len(b.Phis) > 0 {
		return arm{last: from, join: to}
	}
	return arm{last: to, join: b.Succs[0], code: b.Code}
}

// split finds the first load or store of an arm, or 0.
func (a arm) split(f *ssa.Func) (before []ssa.ID, access ssa.ID, after []ssa.ID) {
	for i, id := range a.code[:min(len(a.code), maxSpeculation)] {
		if op := f.Values[id].Op; op == ssa.Load || op == ssa.Store {
			return a.code[:i], id, a.code[i+1:]
		}
	}
	return a.code, 0, nil
}

func (o *Optimizer) convertIf(id ssa.BlockID) bool {
	f := o.f
	b := &f.Blocks[id]
	if b.Kind != ssa.If || b.Likely != cmm.NoGuess || b.Cold {
		return false
	}
	yes, no := armOf(f, id, b.Succs[0]), armOf(f, id, b.Succs[1])
	join := &f.Blocks[yes.join]
	if yes.join != no.join || len(join.Preds) > maxJoin || isPredictable(f, b) {
		return false
	}
	cond, first, second := b.Control, slices.Index(join.Preds, yes.last), slices.Index(join.Preds, no.last)
	shareWork(f, id, &yes, &no)
	yesBefore, yesAccess, yesAfter := yes.split(f)
	noBefore, noAccess, noAfter := no.split(f)
	cost := sharingCost(f, yesAccess, noAccess)
	for _, code := range [...][]ssa.ID{yesBefore, yesAfter, noBefore, noAfter} {
		cost += speculationCost(f, code, maxSpeculation)
	}
	for _, phi := range join.Phis {
		if v := &f.Values[phi]; f.Args(v)[first] != f.Args(v)[second] {
			if f.Args(v)[first] != yesAccess || f.Args(v)[second] != noAccess {
				cost += selectionCost(f, v.Type, cond, f.Args(v)[first], f.Args(v)[second])
			}
			if keepsBestPlace(f, b, f.Args(v)[first], f.Args(v)[second]) {
				b.Likely = guessBestStays(f, f.Args(v)[first], f.Args(v)[second])
				return b.Likely != cmm.NoGuess
			}
			if cost > maxSpeculation || steersDispatch(f, phi, b) {
				return false
			}
		}
	}
	if cost > maxSpeculation {
		return false
	}

	moveCode(f, yesBefore, id)
	moveCode(f, noBefore, id)
	if yesAccess != 0 {
		o.shareAccess(id, yesAccess, noAccess)
	}
	moveCode(f, yesAfter, id)
	moveCode(f, noAfter, id)
	o.selectAtJoin(id, yes, no)
	// A short rest joins at once, so that an enclosing branch sees one block.
	if len(join.Preds) == 1 && join.Kind == ssa.Goto && len(join.Code) < maxSpeculation &&
		len(f.Blocks[join.Succs[0]].Preds) <= maxJoin {
		renamePred(f, join.Succs[0], yes.join, id)
		swallow(f, id, join)
	}
	return true
}

// selectAtJoin removes a branch whose arms have lost their code to it.
func (o *Optimizer) selectAtJoin(id ssa.BlockID, yes, no arm) {
	f := o.f
	b, join := &f.Blocks[id], &f.Blocks[yes.join]
	cond, first, second := b.Control, slices.Index(join.Preds, yes.last), slices.Index(join.Preds, no.last)
	for _, phi := range join.Phis {
		if args := f.Args(&f.Values[phi]); args[first] != resolve(f, args[second]) {
			args[first] = o.emitSelect(id, f.Values[phi].Type, cond, args[first], args[second])
		}
	}
	removePred(f, yes.join, no.last)
	renamePred(f, yes.join, yes.last, id)
	for _, last := range [...]ssa.BlockID{yes.last, no.last} {
		if last != id {
			abandon(&f.Blocks[last])
		}
	}
	makeGoto(b, yes.join)
}

// shareWork moves what two short arms both compute to the block that branches.
func shareWork(f *ssa.Func, b ssa.BlockID, yes, no *arm) {
	if len(no.code) == 0 || len(yes.code) == 0 || max(len(yes.code), len(no.code)) > 2*maxSpeculation {
		return
	}
	kept := yes.code[:0]
	for _, id := range yes.code {
		v := &f.Values[id]
		at := slices.IndexFunc(no.code, func(other ssa.ID) bool {
			w := &f.Values[other]
			return v.Op == w.Op && v.Type == w.Type && v.From == w.From && v.Args == w.Args && v.Aux == w.Aux
		})
		if at < 0 || !isPure(f, v) {
			kept = append(kept, id)
			continue
		}
		twin := no.code[at]
		no.code = slices.Delete(no.code, at, at+1)
		moveCode(f, []ssa.ID{id}, b)
		for _, users := range [...][]ssa.ID{no.code, f.Blocks[no.join].Phis} {
			for _, user := range users {
				args := f.Args(&f.Values[user])
				for i, arg := range args {
					if arg == twin {
						args[i] = id
					}
				}
			}
		}
		replace(f, twin, id) // for a copy that is in no block
	}
	yes.code, f.Blocks[yes.last].Code, f.Blocks[no.last].Code = kept, kept, no.code
}

// sharingCost is that of making one access to memory of the two in the arms, if they have any.
func sharingCost(f *ssa.Func, a, b ssa.ID) (cost int) {
	x, y := &f.Values[a], &f.Values[b]
	switch {
	case a == b:
		return 0
	case x.Op != y.Op || x.From != y.From || x.From.IsFloat() || x.Base != ssa.NoBase || y.Base != ssa.NoBase:
		return maxSpeculation + 1
	case x.Op == ssa.Store:
		cost = 2
	}
	switch {
	case sameAddress(f, x, y):
		return cost
	case isNamed(f, x) || isNamed(f, y):
		return maxSpeculation + 1
	}
	return cost + 4
}

func sameAddress(f *ssa.Func, x, y *ssa.Value) bool {
	return x.Aux == y.Aux && computeAlike(f, x.Address(), y.Address())
}

// shareAccess makes `yes` do the work of whichever access the block's condition chooses.
func (o *Optimizer) shareAccess(b ssa.BlockID, yes, no ssa.ID) {
	f := o.f
	x, y, cond := f.Values[yes], f.Values[no], f.Blocks[b].Control
	if args := f.Args(&x); !sameAddress(f, &x, &y) {
		other := o.emit(b, cmm.Add, cmm.I64, y.Address(), f.Int(uint64(y.Aux-x.Aux)))
		args[len(args)-1] = o.emitSelect(b, cmm.I64, cond, x.Address(), other)
	}
	if x.Op == ssa.Store {
		x.Args[0] = o.emitSelect(b, cmm.I64, cond, x.Args[0], y.Args[0])
	}
	f.Values[yes] = x
	replace(f, no, yes)
	moveCode(f, []ssa.ID{yes}, b)
}

// computeAlike is value numbering for two arms, neither of which dominates the other.
func computeAlike(f *ssa.Func, a, b ssa.ID) bool {
	x, y := &f.Values[a], &f.Values[b]
	return a == b || x.Op < cmm.NumOps && x.Op == y.Op && x.Type == y.Type && x.From == y.From && x.Args[2] == y.Args[2] &&
		x.Block != y.Block && f.Blocks[x.Block].Idom == f.Blocks[y.Block].Idom && len(f.Blocks[x.Block].Code) <= maxSpeculation &&
		(x.Args[0] == y.Args[0] || x.Args[1] == y.Args[1]) && computeAlike(f, x.Args[0], y.Args[0]) &&
		computeAlike(f, x.Args[1], y.Args[1])
}

// steersDispatch reports whether a phi is the program counter of an interpreter. There a guess runs
// ahead, where a selection would hold up the next dispatch.
func steersDispatch(f *ssa.Func, phi ssa.ID, b *ssa.Block) bool {
	if join := &f.Blocks[f.Values[phi].Block]; join.Kind == ssa.Exit {
		if exit := &f.Values[join.Code[len(join.Code)-1]]; exit.Op == ssa.Jump {
			return isReadFrom(f, f.Args(exit)[0], phi, 5)
		}
	}
	header := &f.Blocks[f.Loops[b.Loop].Header]
	if b.Loop == 0 || header.Kind != ssa.Switch || len(header.Phis) > maxJoin || len(header.Preds) > 4*maxJoin {
		return false
	}
	return slices.ContainsFunc(header.Phis, func(counter ssa.ID) bool {
		return isReadFrom(f, header.Control, counter, 5) && (counter == phi || slices.Contains(f.Args(&f.Values[counter]), phi))
	})
}

// keepsBestPlace reports whether b chooses between two variables of its loop by what is stored at
// each, as in `if (a[j] < a[m]) m = j`. The choice soon settles, and a selection would make each trip
// wait for a load.
func keepsBestPlace(f *ssa.Func, b *ssa.Block, x, y ssa.ID) bool {
	test := &f.Values[b.Control]
	isPlace := func(id ssa.ID) bool {
		v := &f.Values[id]
		return v.Op == ssa.Phi && v.Block == f.Loops[b.Loop].Header && !slices.Contains(test.Args[:], id) && isReadFrom(f, b.Control, id, 6)
	}
	return b.Loop != 0 && isPlace(x) && isPlace(y)
}

// guessBestStays expects the arm that keeps the old place, rather than the one that takes the counter.
func guessBestStays(f *ssa.Func, yes, no ssa.ID) cmm.Likelihood {
	switch {
	case startOf(f, yes) != 0:
		return cmm.Unlikely
	case startOf(f, no) != 0:
		return cmm.Likely
	}
	return cmm.NoGuess
}

// isReadFrom reports whether a value is computed from another by a few loads and operations.
func isReadFrom(f *ssa.Func, id, source ssa.ID, depth int) bool {
	v := &f.Values[id]
	return id == source || depth > 0 && (v.Op < cmm.NumOps || v.Op == ssa.Load) &&
		slices.ContainsFunc(f.Args(v), func(arg ssa.ID) bool { return isReadFrom(f, arg, source, depth-1) })
}

func selectionCost(f *ssa.Func, t cmm.Type, cond, a, b ssa.ID) int {
	test := &f.Values[cond]
	isExtreme := (test.Op == cmm.FLt || test.Op == cmm.FGt) && test.From == t &&
		(test.Args[0] == a && test.Args[1] == b || test.Args[0] == b && test.Args[1] == a)
	if t == cmm.I64 || isExtreme {
		return 2
	}
	return maxSpeculation + 1
}

// isPredictable spots a counter that is tested for one value, as when it wraps round.
func isPredictable(f *ssa.Func, b *ssa.Block) bool {
	test := &f.Values[b.Control]
	if test.Op != cmm.Eq && test.Op != cmm.Ne {
		return false
	}
	v := &f.Values[test.Args[0]]
	return v.Op == cmm.Add && f.Values[v.Args[1]].Op == ssa.Const && f.Values[v.Args[0]].Op == ssa.Phi
}
