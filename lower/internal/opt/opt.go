// Package opt makes procedures in SSA form faster. docs/optimiser.md describes the passes.
//
// Each exported method of [Optimizer] is a pass. It takes an analysed function and returns one, with
// no Copy values. Within a pass, a value is replaced by turning it into a Copy, which removeDead
// then reads through.
package opt

import (
	"math/bits"

	"github.com/cmmc/cmmc/cmm"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Optimizer holds the scratch space of the passes. It serves one goroutine.
type Optimizer struct {
	Machine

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
	packer     packer
	scheduler  scheduler

	// A pass may leave these for a later one to put right.
	untidy    bool // there are empty blocks
	stale     bool // there are values that the simplifier has not seen
	postponed bool // likewise, but only Reassociate is to simplify them

	// removeDead leaves these two describing the function, by value.
	uses   []int32
	demand []uint8 // how many of its low bits matter; 0 if it is dead

	work       []ssa.ID
	code       []ssa.ID
	loop       loop
	heights    []int32 // by loop: the levels of loops within it
	remainders []bool  // by block: it heads a loop that a vector loop has left few trips
	writes     []loopWrites
	ready      []int32
	origins    []ssa.ID // by value: the allocation that it points into
	terms      []term
}

// Simplify folds, numbers and removes values, and then branches and blocks. It is the first pass.
func (o *Optimizer) Simplify(f *ssa.Func) {
	o.f, o.simplifier.boundsCounters, o.simplifier.allocates = f, false, false
	o.shortenRemainders()
	o.tidy()
	removeIdlePhis(f)
	o.countUses()
	o.simplifyNow()
	o.promoteSlots()
	o.propagate()
	o.findHiddenAllocations()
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
	for round, again := 0, true; again && round < maxRounds; round++ {
		o.simplifier.tags.reset(o.f, round == 0)
		folded := o.simplifier.run(o.f, o.uses)
		if again = folded*blocksPerFold >= len(o.f.Order) || o.simplifier.tags.improved(); folded > 0 {
			o.tidy()
		}
		o.removeDead()
	}
	o.stale, o.postponed = false, false
}

// takeCode empties a block, for the caller to fill again, and returns what it held.
func (o *Optimizer) takeCode(id ssa.BlockID) []ssa.ID {
	b := &o.f.Blocks[id]
	o.code, b.Code = append(o.code[:0], b.Code...), b.Code[:0]
	return o.code
}

// emit adds an operation at the end of a block.
func (o *Optimizer) emit(b ssa.BlockID, op cmm.Op, t cmm.Type, x, y ssa.ID) ssa.ID {
	v := ssa.Value{Op: op, Type: t, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{x, y}}
	if op.IsCondition() {
		v.Type, v.From = cmm.I64, t
	}
	return o.f.Append(b, v)
}

func (o *Optimizer) emitSelect(b ssa.BlockID, t cmm.Type, cond, x, y ssa.ID) ssa.ID {
	return o.f.Append(b, ssa.Value{Op: cmm.Select, Type: t, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{cond, x, y}})
}

// emitExtension extends the sign of a 32-bit value.
func (o *Optimizer) emitExtension(b ssa.BlockID, x ssa.ID) ssa.ID {
	return o.f.Append(b, ssa.Value{Op: cmm.Sx, Type: cmm.I64, From: cmm.I32, Stmt: o.f.Blocks[b].Stmt, Args: [3]ssa.ID{x}})
}

// integerOfSize is the widest integer type of at most so many bytes.
func integerOfSize(bytes int64) cmm.Type {
	return min(cmm.I8+cmm.Type(bits.Len64(uint64(bytes))-1), cmm.I64)
}

// phiType is the type of a phi that takes values of type t.
func phiType(t cmm.Type) cmm.Type { return max(t, cmm.I64) }

// replace makes every use of id mean `by`.
func replace(f *ssa.Func, id, by ssa.ID) {
	v := &f.Values[id]
	v.Op, v.Base, v.Args = ssa.Copy, ssa.NoBase, [3]ssa.ID{by}
}

// resolve reads through copies.
func resolve(f *ssa.Func, id ssa.ID) ssa.ID {
	if f.Values[id].Op != ssa.Copy {
		return id
	}
	return resolveChain(f, id)
}

func resolveChain(f *ssa.Func, id ssa.ID) ssa.ID {
	root := id
	for f.Values[root].Op == ssa.Copy {
		root = f.Values[root].Args[0]
	}
	for id != root {
		link := &f.Values[id].Args[0]
		id, *link = *link, root
	}
	return root
}

// isBarrier reports whether v may touch any memory, move a base or let the collector run.
func isBarrier(v *ssa.Value) bool {
	return v.HasEffect() && v.Op != ssa.Store && v.Op != ssa.Prefetch
}

// isPure reports whether v may be computed anywhere that its operands are.
func isPure(f *ssa.Func, v *ssa.Value) bool {
	return v.Op < cmm.NumOps && !f.MayTrap(v) || v.Op == ssa.TableAddress
}

func isComparison(op cmm.Op) bool { return cmm.Eq <= op && op <= cmm.GeU }

// operandType is the type at which an operation of package cmm reads its first operand.
func operandType(v *ssa.Value) cmm.Type {
	if v.Op.IsCondition() || v.Op.IsConversion() {
		return v.From
	}
	return v.Type
}

// constOperand matches id against `x op constant` at type t.
func constOperand(f *ssa.Func, id ssa.ID, op cmm.Op, t cmm.Type) (x ssa.ID, k uint64, ok bool) {
	v := &f.Values[id]
	if v.Op != op || v.Type != t {
		return 0, 0, false
	}
	k, ok = f.ConstBits(v.Args[1])
	return v.Args[0], k, ok
}

// setAddress changes the address operand of a load or a store.
func setAddress(f *ssa.Func, access, address ssa.ID) {
	args := f.Args(&f.Values[access])
	args[len(args)-1] = address
}

func fitsInt32(x int64) bool { return x == int64(int32(x)) }

func isPowerOfTwo(x uint64) bool { return x != 0 && x&(x-1) == 0 }
