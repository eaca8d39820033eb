package regalloc

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// An instruction is allocated in this order. Values move out of the registers that it fixes or destroys, and its
// uses move into registers. The registers of the values that die here are freed, and then its results get theirs.
// A result that is written before all uses are read gets its register before any is freed.

// constraints are the registers that an instruction insists on.
type constraints struct {
	uses, defs, early abi.RegSet // fixed; early are the defs that may share with no other use
	destroyed         abi.RegSet
	dying             abi.RegSet // hold a value whose last use this is
	inUse             abi.RegSet // hold an operand
}

func (a *Allocator) allocateInst(in *mach.Inst) {
	operands := a.f.OperandsOf(in)
	switch {
	case in.Op == mach.OpConst || in.Op == mach.OpKeep:
	case !in.Op.IsShared() && !in.Constrained:
		a.allocatePlain(operands)
	default:
		a.allocateConstrained(in, operands)
	}
}

func (a *Allocator) constraintsOf(in *mach.Inst, operands []mach.Operand) constraints {
	c := constraints{destroyed: a.f.Clobbers(in)}
	for _, o := range operands {
		if o.Role.IsUse() {
			r := a.values[o.V].reg.Set()
			c.inUse |= r
			if o.Last {
				c.dying |= r
			}
			if o.Fixed {
				c.uses |= o.Reg.Set()
			}
		} else if o.Fixed {
			c.defs |= o.Reg.Set()
			if o.Role != mach.Def {
				c.early |= o.Reg.Set()
			}
		}
	}
	c.destroyed |= c.defs
	return c
}

// allocateConstrained takes any instruction: it places the uses, then the early results, then the others.
func (a *Allocator) allocateConstrained(in *mach.Inst, operands []mach.Operand) {
	if (in.Op == mach.OpCall || in.Op == mach.OpCCall) && a.f.VectorBytes != 0 {
		a.evictVectors()
	}
	c := a.constraintsOf(in, operands)
	var read abi.RegSet
	if c.uses|c.destroyed == 0 {
		read = a.placeUses(operands, c.inUse, 0)
	} else {
		read = a.placeConstrainedUses(operands, &c)
	}

	written := c.defs
	for i := range operands {
		if o := &operands[i]; o.Role.IsEarly() && !o.Fixed {
			o.Reg = a.take(o.V, a.classOf(o.V)&^(read|written), 0)
			written |= o.Reg.Set()
		}
	}
	first, freed := a.releaseDying(operands)
	a.releaseAll(c.destroyed)
	for i := range operands {
		o := &operands[i]
		if o.Role.IsUse() {
			continue
		}
		if !o.Fixed && !o.Role.IsEarly() {
			allowed := a.classOf(o.V) &^ written
			if o.Role == mach.DefOver {
				allowed &^= read &^ first
			}
			o.Reg = a.take(o.V, allowed, freed)
			written |= o.Reg.Set()
		}
		if !o.Last {
			a.occupy(o.Reg, o.V, false)
		}
	}
}

// releaseDying frees the registers of the values whose last use this is. It returns the register of the first
// use, and those of the freed ones that the result had best take.
func (a *Allocator) releaseDying(operands []mach.Operand) (first, freed abi.RegSet) {
	uses := 0
	for i := range operands {
		o := &operands[i]
		if !o.Role.IsUse() {
			continue
		}
		if uses == 0 {
			first = o.Reg.Set()
		}
		if r := a.values[o.V].reg; o.Last && r != abi.NoReg {
			freed |= r.Set()
			a.release(r)
		}
		uses++
	}
	if first&freed != 0 {
		freed = first
	}
	return first, freed
}

// evictVectors precedes a call, which may reach C. That keeps at most the low half of a register.
func (a *Allocator) evictVectors() {
	for set := a.occupied & a.ssa.Registers.Classes[abi.Float]; set != 0; set = set.Rest() {
		if r := set.First(); a.f.VRegs[a.holder[r]].VectorBytes != 0 {
			a.spill(r)
			a.release(r)
		}
	}
}

// allocatePlain is allocateConstrained in short, for the commonest instructions: at most one result, which
// comes first, and no constraints.
func (a *Allocator) allocatePlain(operands []mach.Operand) {
	if len(operands) == 0 {
		return
	}
	result, uses := &operands[0], operands
	if !result.Role.IsUse() {
		uses = operands[1:]
	}
	var read abi.RegSet
	missing := false
	for i := range uses {
		o := &uses[i]
		o.Reg = a.values[o.V].reg
		read |= o.Reg.Set()
		missing = missing || o.Reg == abi.NoReg
	}
	if missing {
		read = a.placeUses(uses, read, 0)
	}
	first, freed := a.releaseDying(uses)
	if result.Role.IsUse() {
		return
	}
	allowed := a.classOf(result.V)
	if result.Role == mach.DefOver {
		allowed &^= read &^ first
	}
	result.Reg = a.take(result.V, allowed, freed)
	if !result.Last {
		a.occupy(result.Reg, result.V, false)
	}
}

// placeUses gets each use that is not fixed into a register outside `blocked`, without disturbing
// those `inUse`. It returns the registers that it settled on.
func (a *Allocator) placeUses(operands []mach.Operand, inUse, blocked abi.RegSet) (read abi.RegSet) {
	for i := range operands {
		o := &operands[i]
		if !o.Role.IsUse() || o.Fixed {
			continue
		}
		state := &a.values[o.V]
		if state.reg == abi.NoReg || blocked.Has(state.reg) {
			allowed := a.classOf(o.V) &^ (inUse | blocked | read)
			if o.Role == mach.UseOrSlot && a.isInMemory(o.V) && (o.Last || allowed&^a.occupied == 0 || a.isLastUseForNow(o.V)) {
				o.Reg = mach.InSlot
				continue
			}
			a.moveTo(a.take(o.V, allowed, 0), o.V)
		}
		o.Reg = state.reg
		read |= o.Reg.Set()
	}
	return read
}

// isInMemory reports whether v has no register, and an instruction could read it where it is.
func (a *Allocator) isInMemory(v mach.VReg) bool {
	if a.place(v) == mach.Nowhere {
		_, pooled := a.f.Pooled(v)
		return pooled
	}
	return a.place(v) == ownSlot
}

// isLastUseForNow reports whether a register that v got here would be lost before it was read again.
func (a *Allocator) isLastUseForNow(v mach.VReg) bool {
	limit := a.loops[a.block.Loop].end
	if call := a.calls[a.values[v].class].clobberingAll.after(a.at); call < a.end {
		limit = call + 1
	} else if a.headerReg(v) != abi.NoReg {
		return false
	}
	return !slices.ContainsFunc(a.comingUses(v), func(u use) bool {
		return a.at < u.at && u.at < limit && !a.ssa.Blocks[u.block].Cold
	})
}

// placeConstrainedUses saves the values in the instruction's way, and then places all its uses.
func (a *Allocator) placeConstrainedUses(operands []mach.Operand, c *constraints) (read abi.RegSet) {
	var settled abi.RegSet // hold the fixed use that wants them
	for _, o := range operands {
		if o.Fixed && o.Role.IsUse() && a.values[o.V].reg == o.Reg {
			settled |= o.Reg.Set()
		}
	}
	overwritten := c.uses &^ settled
	for set := a.occupied & (c.destroyed | overwritten) &^ c.dying; set != 0; set = set.Rest() {
		r := set.First()
		v := a.holder[r]
		safe := a.classOf(v) &^ (a.occupied | c.destroyed | c.uses)
		if safe == 0 || a.values[v].isConstant || a.onlyWaitsForCall(v) {
			a.spill(r)
			continue
		}
		a.moveTo(a.take(v, safe, 0), v)
	}
	var inUse abi.RegSet
	for _, o := range operands {
		if o.Role.IsUse() && !o.Fixed {
			inUse |= a.values[o.V].reg.Set()
		}
	}
	read = a.placeUses(operands, inUse|settled, overwritten|c.early) | c.uses

	r := &a.resolver
	r.begin(a.at, a.allocatable, a.occupied|read)
	for _, o := range operands {
		if o.Fixed && o.Role.IsUse() && !settled.Has(o.Reg) {
			r.add(o.V, mach.Loc(o.Reg), a.place(o.V))
		}
	}
	a.edits = r.resolve(a.edits, a.f)
	a.releaseAll(overwritten)
	for _, o := range operands {
		if o.Fixed && o.Role.IsUse() && a.values[o.V].reg == abi.NoReg && !a.occupied.Has(o.Reg) {
			a.occupy(o.Reg, o.V, true)
		}
	}
	return read
}
