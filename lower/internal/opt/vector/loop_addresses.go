package vector

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/internal/analysis/dependence"
	"github.com/cmmc/cmmc/lower/internal/analysis/scev"
	"github.com/cmmc/cmmc/lower/ssa"
)

// access is a load or a store that moves by one element on each iteration, unless it is spaced or has a period.
type access struct {
	dependence.Access
	ID       ssa.ID
	first    ssa.ID // its address on the first iteration, less Aux
	guard    ssa.ID // if not 0, it runs only where this holds
	isEarly  bool   // it has lost its guard, and so may not run in the last iteration: see liesWithinRecords
	original ssa.ID // if not 0, the address operand that another has replaced: see shareAddress

	// A load of a[i >> k], as of a bitmap, reads the same on each run of so many iterations.
	period  int
	counter ssa.ID // i
}

const mostFields = 4

// isSpaced reports whether it is of one field in each of some records, upwards.
func (x *access) isSpaced() bool { return x.Step > int64(x.From.Size()) }

// fields is how many elements a record has room for, or 1.
func (x *access) fields() int { return max(1, int(x.Step)/x.From.Size()) }

func (a *arrayLoop) findAccesses(f *ssa.Func) bool {
	a.direction, a.unit = 1, 0
	for _, id := range a.moving {
		v := f.Values[id]
		if v.Op != ssa.Load && v.Op != ssa.Store {
			continue
		}
		x, size := access{Access: dependence.AccessOf(f, a.Loop, id), ID: id}, v.From.Size()
		if at := slices.IndexFunc(a.masked, func(m maskedAccess) bool { return m.id == id }); at >= 0 {
			x.guard = a.masked[at].guard
		}
		switch {
		case x.Step == int64(-size), x.Step == int64(size*x.fields()) && x.fields() <= mostFields:
			if a.unit == 0 || v.Op == ssa.Store {
				a.direction = cmp.Compare(x.Step, 0)
			}
			a.unit = min(cmp.Or(a.unit, size), size)
			a.shareAddress(f, &x)
			if x.guard != 0 && a.liesWithinRecords(&x) {
				x.guard, x.isEarly = 0, true
			}
		case v.Op != ssa.Load || x.guard != 0 || !a.findPeriod(f, &x):
			return false
		}
		a.accesses = append(a.accesses, x)
	}
	a.unit = cmp.Or(a.unit, ir.I32.Size())
	return true
}

// shareAddress gives an access such as a[3*i + 1] the address operand of an earlier one that it lies near. If an
// index of 32 bits may wrap, a test must make sure of the distance.
func (a *arrayLoop) shareAddress(f *ssa.Func, x *access) {
	const nearby = 1 << 10
	width := ir.I64
	if x.MayWrap {
		width = ir.I32
	}
	own := scev.Decompose(f, a.Loop, x.Address(), width)
	for _, y := range a.accesses {
		other := scev.Decompose(f, a.Loop, y.Address(), width)
		distance := own.Offset - other.Offset
		if y.Evolution != x.Evolution || !slices.Equal(own.Parts(), other.Parts()) || distance < -nearby || distance > nearby {
			continue
		}
		if x.Address() != y.Address() {
			operands := f.Args(&x.Value)
			x.original, x.Aux = x.Address(), x.Aux+distance
			operands[len(operands)-1] = y.Address()
		}
		return
	}
}

// liesWithinRecords reports whether a load is of a field after one that every iteration reads. The next iteration
// reads beyond it, so it cannot fault.
func (a *arrayLoop) liesWithinRecords(x *access) bool {
	return x.Op == ssa.Load && x.isSpaced() && slices.ContainsFunc(a.accesses, func(y access) bool {
		return y.loadsLike(x) && !y.isEarly && y.Aux <= x.Aux && x.Aux < y.Aux+x.Step
	})
}

// findPeriod reports whether an address rises with a counter that is shifted right, and starts at the start of a run.
// It does so as long as the counter is a small number.
func (a *arrayLoop) findPeriod(f *ssa.Func, x *access) bool {
	const leastShift, mostShift, mostScale = 3, 16, 1 << 10
	sum := scev.Decompose(f, a.Loop, x.Address(), ir.I64)
	moving := slices.DeleteFunc(sum.Parts(), func(p scev.Part) bool { return p.Role == scev.Invariant })
	if len(moving) != 1 || moving[0].Factor != 0 || moving[0].Scale <= 0 || moving[0].Scale > mostScale {
		return false
	}
	shift := f.Values[a.unextended(f, moving[0].Value)]
	n, isConst := f.ConstBits(shift.Args[1])
	if shift.Op != ir.ShrL && shift.Op != ir.ShrA || !isConst || n < leastShift || n > mostShift {
		return false
	}
	counter, step := scev.ConstantInductionOf(f, a.Loop, a.unextended(f, shift.Args[0]))
	start, isConst := f.ConstBits(counter.Start)
	x.period, x.counter, x.Evolution = 1<<n, counter.Phi, scev.Evolution{}
	return step == 1 && counter.Width == ir.I64 && isConst && start%(1<<n) == 0
}

// unextended is the operand of an extension of 32 bits, which a small number equals, or else the value itself.
func (a *arrayLoop) unextended(f *ssa.Func, id ssa.ID) ssa.ID {
	if extension, ok := scev.ExtensionOf(f, a.Loop, id); ok {
		return extension.Operand
	}
	return id
}

// accessOf is the access that a value is, or nil.
func (a *arrayLoop) accessOf(id ssa.ID) *access {
	if at := slices.IndexFunc(a.accesses, func(x access) bool { return x.ID == id }); at >= 0 {
		return &a.accesses[at]
	}
	return nil
}

func (a *arrayLoop) isAddress(id ssa.ID) bool {
	return slices.ContainsFunc(a.accesses, func(x access) bool { return x.Address() == id })
}

// recordOf is the offset of the record that a spaced load reads: that of the lowest field that is loaded with it.
func (a *arrayLoop) recordOf(x *access) int64 {
	start := x.Aux
	for _, y := range a.accesses {
		if distance := x.Aux - y.Aux; y.loadsLike(x) && distance < x.Step && distance%int64(x.From.Size()) == 0 {
			start = min(start, y.Aux)
		}
	}
	return start
}

func (x *access) loadsLike(y *access) bool {
	return x.Op == ssa.Load && x.guard == 0 && x.Address() == y.Address() && x.From == y.From
}

// readsGaps reports whether vectors read the end of a record that the loop does not. After the last one, it may not be there.
func (a *arrayLoop) readsGaps() bool {
	return slices.ContainsFunc(a.accesses, func(x access) bool {
		last := a.recordOf(&x) + x.Step - int64(x.From.Size())
		return x.isEarly ||
			x.Op == ssa.Load && x.isSpaced() && !slices.ContainsFunc(a.accesses, func(y access) bool { return y.loadsLike(&x) && y.Aux == last })
	})
}
