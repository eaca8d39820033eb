// Package opt makes procedures in SSA form faster. docs/optimiser.md describes the passes.
//
// Each exported method of [Optimizer] is a pass. Simplify comes first, and names the function. Each
// pass finds it analysed and with no Copy values, and leaves it so. Within a pass, a value is replaced
// by turning it into a Copy, which removeDead then reads through.
//
// A pass is in the file of its name, and its parts in files that start with that name.
package opt

import "github.com/cmmc/cmmc/lower/ssa"

// Optimizer holds the scratch space of the passes. It serves one goroutine.
type Optimizer struct {
	Machine
	NeverSimplify bool // the other passes then run on their own

	f *ssa.Func

	simplifier simplifier
	tidier     tidier
	copier     copier
	promoter   promoter
	propagator propagator
	machine    machine
	versioner  versioner
	forwarder  forwarder
	slots      slots
	vectoriser vectoriser
	jammer     jammer
	packer     packer
	scheduler  scheduler
	waits      waits

	// A pass may leave these for a later one to put right.
	untidy    bool // there are empty blocks
	stale     bool // there are values that the simplifier has not seen
	postponed bool // likewise, but only Reassociate is to simplify them

	// miscounted says that uses have changed since they were counted: see counts.go.
	miscounted bool

	// removeDead leaves these two describing the function, by value.
	uses   []int32
	demand []uint8 // how many of its low bits matter; 0 if it is dead

	work       []ssa.ID
	code       []ssa.ID
	loop       loop
	heights    []int32 // by loop: the levels of loops within it
	remainders []bool  // by block: it heads a loop that the one in front has left few trips
	writes     []loopWrites
	ready      []int32
	terms      []term
}

// Begin takes the place of Simplify where that is left out: it does only what the other passes rely on.
func (o *Optimizer) Begin(f *ssa.Func) {
	o.reset(f)
	o.tidy()
	removeIdlePhis(f)
	o.removeDead()
}

func (o *Optimizer) reset(f *ssa.Func) {
	o.f, o.simplifier.boundsCounters = f, false
}

// Simplify folds, numbers and removes values, and then branches and blocks. It is the first pass.
func (o *Optimizer) Simplify(f *ssa.Func) {
	o.reset(f)
	o.shortenRemainders()
	o.tidy()
	removeIdlePhis(f)
	o.countUses()
	o.simplifyNow()
	o.promoteSlots()
	o.propagate()
}

// cleanUp follows a pass that has changed the edges.
func (o *Optimizer) cleanUp() {
	o.tidy()
	o.removeDead()
	o.simplify()
}

// hugeProcedure is the number of values from which a walk costs more than it is likely to find.
const hugeProcedure = 1 << 17

// simplify follows removeDead. A huge procedure, which nearly every pass changes somewhere, waits
// until the passes on loops are done.
func (o *Optimizer) simplify() {
	if o.stale, o.postponed = false, len(o.f.Values) >= hugeProcedure; !o.postponed {
		o.simplifyNow()
	}
}

// simplifyNow repeats while folded branches, or the tags of loop variables, may expose more.
func (o *Optimizer) simplifyNow() {
	const maxRounds = 3
	// A few folds do not pay for another walk of a huge procedure.
	const blocksPerFold = 512
	for round, again := 0, !o.NeverSimplify; again && round < maxRounds; round++ {
		o.simplifier.tags.reset(o.f, round == 0)
		folded := o.simplifier.run(o.f, o.uses)
		if again = folded*blocksPerFold >= len(o.f.Order) || o.simplifier.tags.improved(); folded > 0 {
			o.tidy()
		}
		o.removeDead()
	}
	o.stale, o.postponed = false, false
}
