// Package alloccheck proves a register allocation right, knowing only the contract in package mach.
//
// It works backwards from each use, with claims of the form "this place holds that value". A move
// passes a claim on to its source, a phi to its argument, and the value's definition settles it. A
// claim that meets any other write, or that reaches the start of the procedure, is false.
package alloccheck

import (
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Checker holds storage that is reused from one procedure to the next.
type Checker struct {
	f        *mach.Func
	wanted   []mach.Operand // as they were before allocation
	entry    [][]claim      // by block, after its phis
	stale    []bool
	phiOf    []int32 // by VReg: one more than its index in Func.Phis
	claims   claimSet
	found    []claim
	crossing []claim
	complete bool // the claims are all known
}

// Begin notes what the operands of f ask for, before the allocator overwrites that.
func (c *Checker) Begin(f *mach.Func) { c.f, c.wanted = f, append(c.wanted[:0], f.Operands...) }

// Check returns the first fault in the allocation of the procedure that was given to Begin.
func (c *Checker) Check() error {
	if err := c.checkPlaces(); err != nil {
		return err
	}
	f := c.f
	c.entry, c.stale = grow.Cleared(c.entry, len(f.Blocks)), grow.Filled(c.stale, len(f.Blocks), true)
	c.phiOf = grow.Cleared(c.phiOf, len(f.VRegs))
	for i, phi := range f.Phis {
		c.phiOf[phi.V] = int32(i) + 1
	}
	c.claims.reset(f)
	c.complete = false
	for again := true; again; {
		var err error
		again, err = c.visitStale()
		if err != nil {
			return err
		}
	}
	for _, open := range c.entry[f.SSA.Order[0]] {
		if open.place != mach.Nowhere {
			return fmt.Errorf("nothing puts v%d in %s", open.value, c.name(open.place))
		}
	}
	c.complete, c.stale = true, grow.Filled(c.stale, len(f.Blocks), true)
	_, err := c.visitStale()
	return err
}

// visitStale visits each block whose successors have new claims, and reports whether any block changed.
func (c *Checker) visitStale() (changed bool, err error) {
	for _, id := range slices.Backward(c.f.SSA.Order) {
		if !c.stale[id] {
			continue
		}
		c.stale[id] = false
		c.leave(id)
		if err := c.walk(id); err != nil {
			return false, err
		}
		c.found = c.claims.drain(c.found[:0])
		if len(c.found) > len(c.entry[id]) {
			c.entry[id], changed = slices.Clone(c.found), true
			for _, pred := range c.f.SSA.Blocks[id].Preds {
				c.stale[pred] = true
			}
		}
	}
	return changed, nil
}

// leave gathers the claims at the end of a block.
func (c *Checker) leave(id ssa.BlockID) {
	f := c.f
	edge := f.Blocks[id].PredIndex
	for _, succ := range f.SSA.Blocks[id].Succs {
		to := &f.Blocks[succ]
		if len(f.SSA.Blocks[succ].Preds) == 1 {
			edge = 0
		}
		for _, open := range c.entry[succ] {
			v := open.value
			if phi := c.phiOf[v] - 1; to.PhiStart <= phi && phi < to.PhiEnd {
				v = f.PhiArgs[f.Phis[phi].Args+edge]
			}
			c.claims.add(open.place, v)
		}
		for _, phi := range f.PhisOf(succ) {
			c.claims.add(mach.Nowhere, f.PhiArgs[phi.Args+edge])
		}
	}
}

// walk carries the claims from the end of a block to its start.
func (c *Checker) walk(id ssa.BlockID) error {
	f, b := c.f, &c.f.Blocks[id]
	move, _ := slices.BinarySearchFunc(f.Moves, b.End, func(m mach.Move, at int32) int { return int(m.At - at) })
	for i := b.End - 1; i >= b.Start; i-- {
		err := c.passInstruction(&f.Insts[i])
		for ; err == nil && move > 0 && f.Moves[move-1].At == i; move-- {
			err = c.passMove(f.Moves[move-1])
		}
		if err != nil {
			return fmt.Errorf("block %d, instruction %d: %w", id, i-b.Start, err)
		}
	}
	return nil
}

func (c *Checker) passMove(m mach.Move) error {
	for _, v := range c.claims.take(m.To) {
		if m.From != mach.Nowhere {
			c.claims.add(m.From, v)
		} else if made := c.f.VRegs[m.V].Constant; made == 0 || c.f.VRegs[v].Constant != made {
			return c.overwritten(m.To, v)
		}
	}
	return nil
}

func (c *Checker) passInstruction(in *mach.Inst) error {
	if in.Op == mach.OpConst {
		return nil
	}
	operands := c.f.OperandsOf(in)
	if in.Op == mach.OpKeep {
		c.claims.add(mach.Nowhere, operands[0].V)
		return nil
	}
	for _, o := range operands {
		if o.Role.IsUse() {
			continue
		}
		c.claims.forget(o.V)
		for _, v := range c.claims.take(mach.Loc(o.Reg)) {
			if v != o.V && in.Op == mach.OpCopy {
				c.claims.add(c.placeOf(operands[1]), v)
			} else if v != o.V {
				return c.overwritten(mach.Loc(o.Reg), v)
			}
		}
	}
	for lost := c.f.Clobbers(in); lost != 0; lost = lost.Rest() {
		if values := c.claims.take(mach.Loc(lost.First())); len(values) > 0 {
			return c.overwritten(mach.Loc(lost.First()), values[0])
		}
	}
	if in.Op == mach.OpCall {
		if err := c.passSafepoint(int32(in.Imm), c.f.Callees[in.Imm].Private); err != nil {
			return err
		}
	}
	for _, o := range operands {
		if o.Role.IsUse() {
			c.claims.add(c.placeOf(o), o.V)
			c.claims.add(mach.Nowhere, o.V)
		}
	}
	return nil
}

// passSafepoint lets only the roots cross a call, each in its own slot. No other copy is claimed,
// so none that the collector fails to update is ever read. A private call runs no collector, so
// there a value may cross in a register, and a root need not have reached its slot.
func (c *Checker) passSafepoint(site int32, private bool) error {
	c.crossing = c.crossing[:0]
	for r := mach.Loc(0); private && r.IsReg(); r++ {
		for _, v := range c.claims.take(r) {
			c.crossing = append(c.crossing, claim{r, v})
		}
	}
	for v := range c.f.RootsOf(site) {
		slot := c.f.VRegs[v].Slot
		switch {
		case slot.IsReg() || !c.exists(slot) || slot.InFrame() == c.f.SSA.Frame.Explicit:
			return fmt.Errorf("root v%d is in %s, which the call does not keep", v, c.name(slot))
		case c.complete && !c.claims.isLive(v):
			return fmt.Errorf("root v%d is dead", v)
		}
		claimed := c.claims.take(slot)
		if !private || len(claimed) > 0 {
			c.crossing = append(c.crossing, claim{slot, v})
		}
		for _, other := range claimed {
			if other != v {
				return fmt.Errorf("v%d crosses the call in the slot of root v%d", other, v)
			}
		}
	}
	if open, ok := c.claims.first(); ok {
		return fmt.Errorf("v%d crosses the call in %s, where it is no root", open.value, c.name(open.place))
	}
	for _, open := range c.crossing {
		if !c.claims.add(open.place, open.value) || !open.place.IsReg() && len(c.claims.at[open.place]) > 1 {
			return fmt.Errorf("two roots share %s", c.name(open.place))
		}
	}
	return nil
}

func (c *Checker) placeOf(o mach.Operand) mach.Loc {
	if o.Reg == mach.InSlot {
		return c.f.VRegs[o.V].Slot
	}
	return mach.Loc(o.Reg)
}

func (c *Checker) overwritten(place mach.Loc, v mach.VReg) error {
	return fmt.Errorf("%s is overwritten, and later read as v%d", c.name(place), v)
}

func (c *Checker) name(place mach.Loc) string {
	switch {
	case place.IsReg():
		return c.f.SSA.Registers.Names[abi.Reg(place)]
	case place == mach.Nowhere:
		return "no place"
	case place.InFrame():
		return fmt.Sprint("frame slot ", place.SlotNumber())
	}
	return fmt.Sprint("C stack slot ", place.SlotNumber())
}
