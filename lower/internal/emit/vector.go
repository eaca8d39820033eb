package emit

import (
	"slices"

	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
	"github.com/cmmc/cmmc/lower/ssa"
)

func (e *Emitter) moveVector(m *mach.Move, bytes int) {
	switch {
	case m.From == mach.Nowhere:
		bits, _ := e.ssa.VectorBits(e.f.VRegs[m.V].Constant)
		e.Backend.ConstVector(abi.Reg(m.To), bits, bytes)
	case !m.From.IsReg():
		e.Backend.LoadVector(abi.Reg(m.To), e.slotAddress(m.From), bytes)
	case !m.To.IsReg():
		e.Backend.StoreVector(e.slotAddress(m.To), abi.Reg(m.From), bytes)
	default:
		e.Backend.MoveVector(abi.Reg(m.To), abi.Reg(m.From), bytes)
	}
}

// findWideEnds marks the calls and exits that may be the first since a vector wider than a block was used.
func (e *Emitter) findWideEnds() {
	f := e.f
	e.endsWide = e.endsWide[:0]
	if f.VectorBytes <= ir.BlockSize {
		return
	}
	e.endsWide = grow.Cleared(e.endsWide, len(f.Insts))
	usesWide := make([]bool, len(f.Insts))
	for i := range f.Insts {
		isWide := func(o mach.Operand) bool { return f.VRegs[o.V].VectorBytes > ir.BlockSize }
		usesWide[i] = f.Insts[i].Op == mach.OpSavingPoll || slices.ContainsFunc(f.OperandsOf(&f.Insts[i]), isWide)
	}
	for i := range f.Moves {
		if m := &f.Moves[i]; f.MovedVector(m) > ir.BlockSize {
			usesWide[m.At] = true
		}
	}
	wideOnEntry := make([]bool, len(f.Blocks))
	for work := slices.Clone(e.ssa.Order); len(work) > 0; work = work[1:] {
		id := work[0]
		if !e.markWideEnds(id, wideOnEntry[id], usesWide) {
			continue
		}
		for _, succ := range e.ssa.Blocks[id].Succs {
			if !wideOnEntry[succ] {
				wideOnEntry[succ], work = true, append(work, succ)
			}
		}
	}
}

// markWideEnds takes and gives the state at the two ends of a block.
func (e *Emitter) markWideEnds(id ssa.BlockID, isWide bool, usesWide []bool) bool {
	for i := e.f.Blocks[id].Start; i < e.f.Blocks[id].End; i++ {
		isWide = isWide || usesWide[i]
		if op := e.f.Insts[i].Op; op.HasDestination() || op == mach.OpReturn || op == mach.OpReturnToC {
			e.endsWide[i], isWide = isWide, false
		}
	}
	return isWide
}
