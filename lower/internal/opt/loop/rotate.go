package loop

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/loops"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Rotate copies the test at the top of a loop in front of it, which leaves the original at the bottom.
func Rotate(o *opt.Optimizer) ssa.Change {
	f := o.Func
	rotated, onlyTests := false, true
	for l := range o.Loops {
		if !shouldRotate(f, l) {
			continue
		}
		header, only := &f.Blocks[l.Header], ssa.NoBlock
		if k, ok := opt.ValueOnEdge(f, header.Control, l.Header, slices.Index(header.Preds, l.Preheader), 1); ok {
			only = header.SuccessorFor(k)
		}
		rotated, onlyTests = true, onlyTests && len(header.Code) == 1
		exit := l.ExitOf(f, header)
		guard := o.Cloner.CloneRegion(f, l.Blocks(f)[:1], only)
		f.Redirect(l.Preheader, l.Header, guard)
		if b := &f.Blocks[guard]; b.Kind == ssa.If && b.Bias == (ssa.Bias{}) {
			b.Bias = mostlyEnters
			if exit == 0 {
				b.Bias = mostlyEnters.Negated()
			}
		}
	}
	if !rotated {
		return ssa.Unchanged
	}
	if onlyTests {
		return ssa.ChangedGraph | ssa.ChangedUses
	}
	recomputeAddresses(o)
	return ssa.ChangedAll
}

// recomputeAddresses gives loads and stores their own copy of a sum from a rotated header. An access
// can add for nothing, where a phi for the sum would cost an instruction and a register.
func recomputeAddresses(o *opt.Optimizer) {
	f := o.Func
	isStranded := func(id ssa.ID, op ir.Op, user ssa.BlockID) bool {
		v := &f.Values[id]
		return v.Op == op && v.Type == ir.I64 && v.Block != user && o.Cloner.HasCloned(id)
	}
	for _, id := range f.Order {
		for _, value := range o.TakeCode(id) {
			if v := &f.Values[value]; (v.Op == ssa.Load || v.Op == ssa.Store) && isStranded(v.Address(), ir.Add, id) {
				sum := f.Values[v.Address()]
				for i, term := range sum.Args[:2] {
					if isStranded(term, ir.Shl, id) {
						sum.Args[i] = f.Append(id, f.Values[term])
					}
				}
				f.SetAddress(value, f.Append(id, sum))
			}
			f.Blocks[id].Code = append(f.Blocks[id].Code, value)
		}
	}
}

func shouldRotate(f *ssa.Func, l *loops.Loop) bool {
	const maxCode, maxPhis = 24, 64
	header := &f.Blocks[l.Header]
	exit := l.ExitOf(f, header)
	if exit < 0 || len(header.Code) > maxCode || len(header.Phis) > maxPhis ||
		len(f.Blocks[header.Succs[exit]].Preds) > ssa.MaxJoin {
		return false
	}
	for _, pred := range header.Preds {
		if pred == l.Header || pred != l.Preheader && endsWell(f, l, &f.Blocks[pred]) {
			return false
		}
	}
	return true
}

// endsWell reports whether a latch has a test that serves as well as the header's would. The loop passes want
// that of a counter there.
func endsWell(f *ssa.Func, l *loops.Loop, latch *ssa.Block) bool {
	exit := l.ExitOf(f, latch)
	if exit < 0 || f.Blocks[latch.Succs[exit]].Cold {
		return false
	}
	counts := func(b *ssa.Block) bool {
		c, ok := scev.ExitTestOf(f, l, b)
		return ok && c.Stride != 0 && !l.Varies(f, c.Limit)
	}
	return counts(latch) || !counts(&f.Blocks[l.Header])
}
