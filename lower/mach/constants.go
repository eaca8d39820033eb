package mach

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// maxLoopConstants is about what the registers could hold, and keeps the live sets small.
const maxLoopConstants = 16

// loopConstants gives a constant that loops use one register, which is live throughout the smallest
// loop around them all. The allocator decides where it is worth holding.
type loopConstants struct {
	byLoop [][]ssa.ID
	byID   []sharedConstant
}

type sharedConstant struct {
	v          VReg
	loop       ssa.LoopID
	definition int32 // one more than the index of its OpConst, once it has one
}

func (c *loopConstants) reset(loops int) {
	c.byID, c.byLoop = c.byID[:0], slices.Grow(c.byLoop[:0], loops)[:loops]
	for i := range c.byLoop {
		c.byLoop[i] = c.byLoop[i][:0]
	}
}

// shareInLoop returns the register in which the present loop keeps a constant, or else v.
func (s *Selector) shareInLoop(v VReg, constant ssa.ID) VReg {
	c := &s.constants
	c.byID = grow.Padded(c.byID, len(s.F.Values))
	shared := &c.byID[constant]
	if shared.v != 0 && s.F.Loops[shared.loop].Contains(s.block) {
		return shared.v
	}
	if s.block.Cold {
		return v
	}
	loop := s.loopAround(shared.loop)
	if loop != 0 && len(c.byLoop[loop]) < maxLoopConstants {
		if shared.definition != 0 {
			s.out.Insts[shared.definition-1].Count = 0
		}
	} else {
		loop = s.firstHome(v)
		if len(c.byLoop[loop]) >= maxLoopConstants {
			return v
		}
		shared.v = s.NewReg(s.out.VRegs[v].Class)
		s.out.VRegs[shared.v] = s.out.VRegs[v]
	}
	shared.loop, shared.definition = loop, 0
	c.byLoop[loop] = append(c.byLoop[loop], constant)
	return shared.v
}

// firstHome is the present loop or, for a float, which is dear to make and has registers to spare,
// the one around it.
func (s *Selector) firstHome(v VReg) ssa.LoopID {
	if parent := s.F.Loops[s.block.Loop].Parent; parent != 0 && s.out.VRegs[v].Class == abi.Float {
		return parent
	}
	return s.block.Loop
}

// loopAround returns a loop, not far out, that holds both the given one and the present block.
func (s *Selector) loopAround(loop ssa.LoopID) ssa.LoopID {
	const mostLevels = 4
	for range mostLevels {
		loop = s.F.Loops[loop].Parent
		if loop == 0 || s.F.Loops[loop].Contains(s.block) {
			return loop
		}
	}
	return 0
}

// defineLoopConstants makes a loop's constants live, if this block is its preheader. Otherwise
// they have no definition, and are made where they are used.
func (s *Selector) defineLoopConstants(succ ssa.BlockID) {
	header := &s.F.Blocks[succ]
	if header.Idom != s.blockID || !s.F.IsHeader(succ) {
		return
	}
	for _, constant := range s.constants.byLoop[header.Loop] {
		if shared := &s.constants.byID[constant]; shared.loop == header.Loop && shared.definition == 0 {
			s.emit(OpConst, 0).Def(shared.v)
			shared.definition = int32(len(s.out.Insts))
		}
	}
}
