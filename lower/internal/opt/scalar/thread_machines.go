package scalar

import (
	"math/bits"
	"slices"

	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/ssa"
)

// stateMachine is a loop that branches on a state, which each iteration sets to a constant or leaves alone.
// An iteration that knows the next state can go straight to its code, through a copy of the blocks between.
type stateMachine struct {
	state       ssa.ID // a phi of the header
	transitions []transition
	path        []ssa.BlockID
}

// transition is an edge on which a phi, which leads to the state, takes a known value.
type transition struct {
	from ssa.BlockID
	phi  ssa.ID
	next uint64
	to   ssa.BlockID // the code for that state, or NoBlock
}

const (
	maxTransitions  = 64
	maxPathSize     = 32
	maxMachineCost  = 800
	maxMachinePhis  = 16
	maxMachineDepth = 4
)

func threadMachines(o *opt.Optimizer) ssa.Change {
	f, m := o.Func, opt.Scratch[stateMachine](o)
	reached := int32(len(f.Order)) // the start of the last machine, which no other may contain
	for id := len(f.Loops) - 1; id > 0; id-- {
		l := &f.Loops[id]
		if header := &f.Blocks[l.Header]; l.End <= reached && !header.Cold && len(header.Phis) <= maxMachinePhis && m.find(f, l) {
			m.thread(o, l)
			reached = l.Start
		}
	}
	return ssa.ChangedAll.If(o.Cloner.NeedsRepair())
}

// find reports whether l has a state with three values or more, or a flag that ends it. Other flags
// are better left to selections.
func (m *stateMachine) find(f *ssa.Func, l *ssa.Loop) bool {
	for _, m.state = range f.Blocks[l.Header].Phis {
		m.transitions = m.transitions[:0]
		if !m.isTested(f, l) {
			continue
		}
		m.addTransitions(f, l, m.state, 0)
		states := uint64(0)
		for _, t := range m.transitions {
			states |= 1 << (t.next % 64)
		}
		if bits.OnesCount64(states) < 3 {
			m.transitions = slices.DeleteFunc(m.transitions, func(t transition) bool {
				m.follow(f, l, &t)
				return t.to == ssa.NoBlock || l.Contains(&f.Blocks[t.to])
			})
		}
		if len(m.transitions) > 0 {
			return true
		}
	}
	return false
}

// isTested looks for a branch on the state among the first blocks of l.
func (m *stateMachine) isTested(f *ssa.Func, l *ssa.Loop) bool {
	const reach = 6
	return slices.ContainsFunc(f.Order[l.Start:min(l.End, l.Start+reach)], func(id ssa.BlockID) bool {
		_, ok := m.evaluate(f, f.Blocks[id].Control, 0, 2)
		return ok
	})
}

// evaluate computes a value from the state and constants alone.
func (m *stateMachine) evaluate(f *ssa.Func, id ssa.ID, state uint64, depth int) (uint64, bool) {
	v := &f.Values[id]
	if id == m.state || id == 0 || !v.Op.IsLanguageOp() || depth == 0 {
		return state, id == m.state
	}
	x, ok := m.evaluate(f, v.Args[0], state, depth-1)
	y, isConst := f.ConstBits(v.Args[1])
	if !ok || v.Args[1] != 0 && !isConst || v.Args[2] != 0 {
		return 0, false
	}
	return f.Fold(v.Op, v.Type, v.OperandType(), x, y, 0)
}

func (m *stateMachine) addTransitions(f *ssa.Func, l *ssa.Loop, phi ssa.ID, depth int) {
	join := f.Values[phi].Block
	if len(f.Blocks[join].Preds) > ssa.MaxJoin {
		return
	}
	for i, arg := range f.Args(&f.Values[phi]) {
		from, v := f.Blocks[join].Preds[i], &f.Values[arg]
		switch next, known := m.operand(f, l, phi, i, 1); {
		case !l.Contains(&f.Blocks[from]) || len(m.transitions) == maxTransitions:
		case known:
			m.transitions = append(m.transitions, transition{from: from, phi: phi, next: next})
		case v.Op == ssa.Phi && v.Block == from && !f.IsHeader(from) && depth < maxMachineDepth:
			m.addTransitions(f, l, arg, depth+1)
		}
	}
}

// operand finds the one value that a phi's operand can have.
func (m *stateMachine) operand(f *ssa.Func, l *ssa.Loop, phi ssa.ID, at, depth int) (uint64, bool) {
	join, arg := f.Values[phi].Block, f.Args(&f.Values[phi])[at]
	switch v := &f.Values[arg]; {
	case arg == m.state:
		return m.stateIn(f, l, f.Blocks[join].Preds[at], join)
	case v.Op == ssa.Phi && len(f.Args(v)) == 2 && depth > 0: // as where one case falls into another
		first, known := m.operand(f, l, arg, 0, depth-1)
		second, alsoKnown := m.operand(f, l, arg, 1, depth-1)
		return first, known && alsoKnown && first == second && l.Contains(&f.Blocks[v.Block]) && v.Block != l.Header
	}
	return f.ConstBits(arg)
}

// stateIn finds the one state in which an edge can be taken.
func (m *stateMachine) stateIn(f *ssa.Func, l *ssa.Loop, from, to ssa.BlockID) (uint64, bool) {
	const maxSteps = 16
	for steps := 0; to != l.Header || steps == 0; steps++ {
		b := &f.Blocks[from]
		if steps == 0 || len(f.Blocks[to].Preds) == 1 {
			if subject, k, ok := equalityOnEdge(f, b, to); ok && subject == m.state {
				return k, true
			}
		}
		from, to = b.Idom, from
		if steps == maxSteps || from == ssa.NoBlock {
			break
		}
	}
	return 0, false
}

// follow lists the blocks from a transition to the last branch that it decides, and returns their size.
func (m *stateMachine) follow(f *ssa.Func, l *ssa.Loop, t *transition) (size int) {
	m.path, t.to = m.path[:0], ssa.NoBlock
	length, restarted := 0, false
	for at, total := f.Values[t.phi].Block, 0; at != ssa.NoBlock && !slices.Contains(m.path, at); {
		b := &f.Blocks[at]
		total += 1 + len(b.Code)
		if total > maxPathSize || b.Loop != f.Blocks[l.Header].Loop || len(b.Phis) > maxMachinePhis {
			break
		}
		m.path, restarted = append(m.path, at), restarted || at == l.Header
		if k, ok := m.evaluate(f, b.Control, t.next, 2); ok && restarted {
			at = b.SuccessorFor(k)
			length, size, t.to = len(m.path), total, at
		} else if length > 0 {
			break
		} else {
			at = onlySuccessorIn(f, l, b)
		}
	}
	m.path = m.path[:length]
	return size
}

// onlySuccessorIn is the one successor of b that stays in l, or NoBlock.
func onlySuccessorIn(f *ssa.Func, l *ssa.Loop, b *ssa.Block) ssa.BlockID {
	stays := func(i int) bool { return l.Contains(&f.Blocks[b.Succs[i]]) }
	switch {
	case b.Kind == ssa.Goto, b.Kind == ssa.If && !stays(1):
		return b.Succs[0]
	case b.Kind == ssa.If && !stays(0):
		return b.Succs[1]
	}
	return ssa.NoBlock
}

// thread  takes only the transitions that go forward, or that stay in a state. So each new cycle is a loop.
func (m *stateMachine) thread(o *opt.Optimizer, l *ssa.Loop) {
	f, cost := o.Func, 0
	for i := range m.transitions {
		t := &m.transitions[i]
		size := m.follow(f, l, t)
		if t.to == ssa.NoBlock || cost+size > maxMachineCost || slices.Contains(m.path, t.from) ||
			f.Blocks[t.to].Index <= f.Blocks[t.from].Index && !f.Dominates(t.to, t.from) {
			continue
		}
		cost += size
		pred := t.from
		for j, id := range m.path {
			next, only := t.to, ssa.NoBlock
			if j+1 < len(m.path) {
				next = m.path[j+1]
			}
			if _, decided := m.evaluate(f, f.Blocks[id].Control, t.next, 2); decided && slices.Index(m.path, l.Header) <= j {
				only = next
			}
			twin := o.Cloner.CloneRegion(f, m.path[j:j+1], only)
			f.Redirect(pred, id, twin)
			pred = twin
		}
	}
}
