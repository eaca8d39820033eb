package alloccheck

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// checkPlaces checks each instruction and each move on its own.
func (c *Checker) checkPlaces() error {
	f := c.f
	for i := range f.Insts {
		if in := &f.Insts[i]; in.Op != mach.OpConst && in.Op != mach.OpKeep {
			if err := c.checkOperands(f.OperandsOf(in), c.wanted[in.First:]); err != nil {
				return fmt.Errorf("instruction %d: %w", i, err)
			}
		}
	}
	for v := range f.VRegs {
		info := &f.VRegs[v]
		if info.Slot != mach.Nowhere && info.Slot.SlotKind() != info.SlotKind(info.Slot.InFrame()) {
			return fmt.Errorf("v%d does not have the size of %s", v, c.name(info.Slot))
		}
	}
	for i, m := range f.Moves {
		if i > 0 && m.At < f.Moves[i-1].At || int(m.At) >= len(f.Insts) || !c.isPossible(m) {
			return fmt.Errorf("instruction %d: no move can go from %s to %s here", m.At, c.name(m.From), c.name(m.To))
		}
	}
	return nil
}

func (c *Checker) exists(place mach.Loc) bool {
	switch {
	case place.IsReg():
		return c.f.SSA.Allocatable.Has(abi.Reg(place))
	case place == mach.Nowhere:
		return false
	}
	return place.SlotNumber() < c.f.Slots[place.SlotKind()]
}

func (c *Checker) classOf(r abi.Reg) abi.Class { return c.f.SSA.Registers.ClassOf(r) }

func (c *Checker) isPossible(m mach.Move) bool {
	switch {
	case !c.exists(m.To):
		return false
	case m.From == mach.Nowhere:
		return m.To.IsReg()
	case m.To.IsReg() && m.From.IsReg():
		return c.exists(m.From) && c.classOf(abi.Reg(m.To)) == c.classOf(abi.Reg(m.From))
	}
	return c.exists(m.From) && (m.To.IsReg() || m.From.IsReg())
}

func (c *Checker) checkOperands(operands, wanted []mach.Operand) error {
	firstUse, inSlots := slices.IndexFunc(operands, func(o mach.Operand) bool { return o.Role.IsUse() }), 0
	for i, o := range operands {
		switch want := wanted[i]; {
		case o.V != want.V || o.Role != want.Role:
			return errors.New("an operand was replaced")
		case want.Fixed && o.Reg != want.Reg:
			return fmt.Errorf("v%d must be in %s", o.V, c.name(mach.Loc(want.Reg)))
		case o.Reg == mach.InSlot:
			inSlots++
			_, pooled := c.f.Pooled(o.V)
			hasSlot := !c.placeOf(o).IsReg() && c.exists(c.placeOf(o))
			if o.Role != mach.UseOrSlot || inSlots > 1 || !hasSlot && !pooled {
				return fmt.Errorf("v%d cannot be read from a slot", o.V)
			}
			continue
		case o.Reg >= abi.NumRegs || !c.exists(mach.Loc(o.Reg)) || c.classOf(o.Reg) != c.f.VRegs[o.V].Class:
			return fmt.Errorf("v%d has no register that can hold it", o.V)
		}
		for j, other := range operands {
			if o.Role.IsUse() || j == i || other.Reg != o.Reg {
				continue
			}
			if !other.Role.IsUse() || !mayOverwrite(wanted[i], wanted[j], operands[firstUse].Reg == o.Reg) {
				return fmt.Errorf("v%d and v%d cannot share %s", o.V, other.V, c.name(mach.Loc(o.Reg)))
			}
		}
	}
	return nil
}

// mayOverwrite reports whether a result or a temporary can have the register of a use.
func mayOverwrite(written, use mach.Operand, isOfFirstUse bool) bool {
	return written.Role == mach.Def || written.Role == mach.DefOver && isOfFirstUse || written.Fixed && use.Fixed
}
