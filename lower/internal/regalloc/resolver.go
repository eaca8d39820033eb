package regalloc

import (
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// resolver orders a set of moves that happen at once, so that none overwrites what another has yet
// to read.
type resolver struct {
	at        int32
	registers abi.RegSet
	busy      abi.RegSet // may not serve as scratch
	moves     []mach.Move
	places    []placeUse // by Loc; all zero between sets
	ready     []int32
}

type placeUse struct {
	readers int32
	writer  int32 // one more than an index into moves; 0 once that move is made
}

// The numbers of the spare slots.
const (
	cycleSlot = iota
	parkingSlot
)

func (r *resolver) begin(at int32, registers, busy abi.RegSet) {
	r.at, r.registers, r.busy, r.moves = at, registers, busy, r.moves[:0]
}

func (r *resolver) add(v mach.VReg, to, from mach.Loc) {
	if to == from {
		return
	}
	r.moves = append(r.moves, mach.Move{At: r.at, V: v, To: to, From: from})
	for int(max(to, from, mach.Slot(mach.CStackVector, parkingSlot))) >= len(r.places) {
		r.places = append(r.places, placeUse{})
	}
	r.places[to].writer = int32(len(r.moves))
	if from >= 0 {
		r.places[from].readers++
	}
	if from.IsReg() {
		r.busy |= abi.Reg(from).Set()
	}
}

// resolve appends the moves to out in an order that works.
func (r *resolver) resolve(out []mach.Move, f *mach.Func) []mach.Move {
	for i := len(r.moves) - 1; i >= 0; i-- {
		if r.places[r.moves[i].To].readers == 0 {
			r.ready = append(r.ready, int32(i))
		}
	}
	out = r.drain(out, f)
	for i := range r.moves {
		m := &r.moves[i]
		if r.places[m.To].writer == 0 {
			continue
		}
		// What is left are cycles. Setting one source aside unwinds the whole of its cycle.
		busy, aside := r.busy, mach.Slot(f.SpareKind(), cycleSlot)
		if free := r.registers & f.SSA.Registers.Classes[f.VRegs[m.V].Class] &^ busy; free != 0 {
			aside = mach.Loc(free.First())
			r.busy |= aside.Set()
		}
		out = r.emit(out, mach.Move{At: r.at, V: m.V, To: aside, From: m.From}, f)
		r.doneReading(m.From)
		m.From = aside
		r.places[aside].readers++
		out = r.drain(out, f)
		r.busy = busy
	}
	return out
}

func (r *resolver) drain(out []mach.Move, f *mach.Func) []mach.Move {
	for len(r.ready) > 0 {
		m := r.moves[r.ready[len(r.ready)-1]]
		r.ready = r.ready[:len(r.ready)-1]
		out = r.emit(out, m, f)
		r.places[m.To].writer = 0
		if m.From >= 0 {
			r.doneReading(m.From)
		}
	}
	return out
}

func (r *resolver) doneReading(l mach.Loc) {
	p := &r.places[l]
	p.readers--
	if p.readers == 0 && p.writer != 0 {
		r.ready = append(r.ready, p.writer-1)
	}
}

// emit appends one move, by way of a register if it has none at either end.
func (r *resolver) emit(out []mach.Move, m mach.Move, f *mach.Func) []mach.Move {
	if m.To.IsReg() || m.From.IsReg() {
		return append(out, m)
	}
	class := r.registers & f.SSA.Registers.Classes[f.VRegs[m.V].Class]
	free := class &^ r.busy
	if free != 0 {
		via := mach.Loc(free.First())
		return append(out, mach.Move{At: r.at, V: m.V, To: via, From: m.From}, mach.Move{At: r.at, V: m.V, To: m.To, From: via})
	}
	via, parked := mach.Loc(class.First()), mach.Slot(f.SpareKind(), parkingSlot)
	return append(out, mach.Move{At: r.at, To: parked, From: via},
		mach.Move{At: r.at, V: m.V, To: via, From: m.From}, mach.Move{At: r.at, V: m.V, To: m.To, From: via},
		mach.Move{At: r.at, To: via, From: parked})
}
