package memory

import (
	"github.com/cmmc/cmmc/internal/grow"
	"github.com/cmmc/cmmc/lower/ssa"
)

// SSA is memory SSA: it treats all of memory as one variable. Each store and each barrier defines a new
// [State] from the one before, and a phi merges the states that meet at a join:
//
//	x = load [p]          state 1
//	if c {
//	  store y [p + 8]     state 2, from 1
//	}                     state 3 = phi(1, 2)
//	z = load [p]          state 3
//
// To learn whether z is x, [SSA.IsUnchanged] walks back from state 3 to state 1, and asks the alias oracle
// about each write on the way. The phi at the header of a loop has no operands for the back edges: it stands for
// all the writes of the loop. So the form is built in one forward walk, and the simplifier can build it as it
// rewrites, through Begin, Enter, Define and Leave. Other passes get it whole from the cache of analyses.
type SSA struct {
	Reserves

	definitions   []definition // by state
	operands      []State      // of the phis
	atExit        []State      // by block; Unvisited until it is left
	before, after []State      // by value; only Compute fills these, and the next
	atEntry       []State
	walks         int32
	work          []State

	accesses, writers blockLists
	loops             []LoopWrites
	addresses         []ssa.ID // of reserves
	holdsPointers     bool     // the procedure has the address in a gcptr as a word
}

// State names the contents of memory at some point.
type State int32

// Unvisited is the state at the end of a block that has not been left yet.
const Unvisited State = 0

// definition is a write or a phi. One that is neither says that nothing is known of the past.
type definition struct {
	write       ssa.ID
	before      State
	first, end  int32      // the operands of a phi
	loop        ssa.LoopID // whose writes a phi takes in
	lastVisited int32      // by which walk
}

// blockLists holds some values of each block, in the order of the blocks, so that those of a loop are contiguous.
type blockLists struct {
	values []ssa.ID
	starts []int32 // by the index of a block, and one more
}

func (l *blockLists) reset()      { l.values, l.starts = l.values[:0], append(l.starts[:0], 0) }
func (l *blockLists) closeBlock() { l.starts = append(l.starts, int32(len(l.values))) }

func (l *blockLists) between(first, end int32) []ssa.ID {
	return l.values[l.starts[first]:l.starts[end]]
}

// Begin surveys f, for a walk that goes along every edge before it comes to its end, back edges aside.
func (m *SSA) Begin(f *ssa.Func) {
	m.f, m.holdsPointers, m.walks = f, false, 0
	m.definitions, m.operands = append(m.definitions[:0], definition{}), m.operands[:0]
	m.atExit, m.addresses = grow.Cleared(m.atExit, len(f.Blocks)), m.addresses[:0]
	m.loops = grow.Cleared(m.loops, len(f.Loops))
	m.writers.reset()
	for _, id := range f.Order {
		m.surveyBlock(&f.Blocks[id])
		m.writers.closeBlock()
	}
	m.finishLoops()
	m.compute(f, m.addresses)
}

func (m *SSA) surveyBlock(b *ssa.Block) {
	values := m.f.Values
	for _, id := range b.Code {
		switch v := &values[id]; {
		case v.Op.IsLanguageOp(): // the commonest case
		case v.Op == ssa.ToWord:
			m.holdsPointers = true
		case v.Op == ssa.Store:
			m.writers.values = append(m.writers.values, id)
		case v.IsBarrier():
			m.writers.values = append(m.writers.values, id)
			m.noteBarrier(b.Loop, v)
		case IsReserveAddress(m.f, v):
			m.addresses = append(m.addresses, id)
		}
	}
}

// Compute builds the whole form.
func (m *SSA) Compute(f *ssa.Func) {
	m.Begin(f)
	m.before, m.after = grow.Padded(m.before, len(f.Values)), grow.Padded(m.after, len(f.Values))
	m.atEntry = grow.Padded(m.atEntry, len(f.Blocks))
	m.accesses.reset()
	for _, id := range f.Order {
		state := m.Enter(id, f.Blocks[id].Preds)
		m.atEntry[id] = state
		for _, value := range f.Blocks[id].Code {
			v := &f.Values[value]
			if v.Op != ssa.Load && v.Op != ssa.Store && !v.IsBarrier() {
				continue
			}
			m.before[value], m.accesses.values = state, append(m.accesses.values, value)
			if v.Op != ssa.Load {
				state = m.Define(state, value)
			}
			m.after[value] = state
		}
		m.accesses.closeBlock()
		m.Leave(id, state)
	}
}

// Before is the state that a load, a store or a barrier finds.
func (m *SSA) Before(access ssa.ID) State { return m.before[access] }

// After is the state that a load, a store or a barrier leaves.
func (m *SSA) After(access ssa.ID) State { return m.after[access] }

// AtEntry is the state at the start of a block.
func (m *SSA) AtEntry(id ssa.BlockID) State { return m.atEntry[id] }

// AtExit is the state at the end of a block.
func (m *SSA) AtExit(id ssa.BlockID) State { return m.atExit[id] }

// Accesses lists the loads, stores and barriers that a block had when the form was computed.
func (m *SSA) Accesses(b *ssa.Block) []ssa.ID { return m.accesses.between(b.Index, b.Index+1) }

// HoldsPointers reports whether a word may be an address that a collector could spoil during a call.
func (m *SSA) HoldsPointers() bool { return m.holdsPointers }

// Enter gives the state at the start of a block, which control can reach from the given predecessors.
func (m *SSA) Enter(id ssa.BlockID, preds []ssa.BlockID) State {
	f, first := m.f, len(m.operands)
	for _, pred := range preds {
		switch state := m.atExit[pred]; {
		case f.Dominates(id, pred):
		case state == Unvisited: // the block is in a cycle that is no loop
			m.operands = m.operands[:first]
			return m.add(definition{})
		case len(m.operands) == first || m.operands[len(m.operands)-1] != state:
			m.operands = append(m.operands, state)
		}
	}

	phi := definition{first: int32(first), end: int32(len(m.operands))}
	if loop := f.Blocks[id].Loop; f.IsHeader(id) && len(m.loops[loop].Writers) > 0 {
		phi.loop = loop
	}
	if phi.end-phi.first == 1 && phi.loop == 0 {
		only := m.operands[first]
		m.operands = m.operands[:first]
		return only
	}
	return m.add(phi)
}

// Define gives the state after a store or a barrier.
func (m *SSA) Define(before State, write ssa.ID) State {
	return m.add(definition{write: write, before: before})
}

// Leave records the state at the end of a block.
func (m *SSA) Leave(id ssa.BlockID, state State) { m.atExit[id] = state }

func (m *SSA) add(d definition) State {
	m.definitions = append(m.definitions, d)
	return State(len(m.definitions) - 1)
}

// walkBudget is how many writes and phis one question may visit, which keeps the passes linear.
const walkBudget = 200

// IsUnchanged reports whether a location holds the same in two states. The earlier one must be that of a point
// which dominates the point of the later one.
func (m *SSA) IsUnchanged(at *Location, earlier, later State) bool {
	return m.noWriteBetween(earlier, later, func(write *ssa.Value) bool { return m.MayWrite(write, at) })
}

// IsUnchangedWithoutCalls is IsUnchanged, and also requires that no barrier lies between the states.
func (m *SSA) IsUnchangedWithoutCalls(at *Location, earlier, later State) bool {
	return m.noWriteBetween(earlier, later, func(write *ssa.Value) bool { return write.Op != ssa.Store || m.MayWrite(write, at) })
}

func (m *SSA) noWriteBetween(earlier, later State, matters func(write *ssa.Value) bool) bool {
	m.walks++
	m.work = append(m.work[:0], later)
	for budget := walkBudget; len(m.work) > 0; {
		state := m.work[len(m.work)-1]
		m.work = m.work[:len(m.work)-1]
		d := &m.definitions[state]
		if state == earlier || d.lastVisited == m.walks {
			continue
		}

		d.lastVisited = m.walks
		budget -= 1 + int(d.end-d.first)/2
		switch {
		case budget < 0, d.write == 0 && d.first == d.end:
			return false
		case d.write != 0:
			if matters(&m.f.Values[d.write]) {
				return false
			}
			m.work = append(m.work, d.before)
			continue
		}

		if d.loop != 0 {
			budget -= len(m.loops[d.loop].Writers)
			if budget < 0 || m.anyWriteIn(d.loop, matters) {
				return false
			}
		}
		m.work = append(m.work, m.operands[d.first:d.end]...)
	}
	return true
}
