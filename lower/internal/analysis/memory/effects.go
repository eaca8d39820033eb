package memory

import (
	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file is mod/ref analysis: it says whether a store, a call or another barrier may write or read a
// location. For a call, it applies the summary of the callee to the arguments that are passed here.

// MayWrite reports whether a load of a location must be done again after v, a store or a barrier.
func (m *SSA) MayWrite(v *ssa.Value, at *Location) bool {
	switch {
	case v.Op == ssa.Store:
		written := m.Locate(v)
		return written.MayAlias(m.f, at)
	case v.Op == ssa.Copy: // a call that the simplifier has replaced by stores
		return true
	case v.Op == ssa.Call && m.holdsPointers: // no address in an object may be carried across a call as a word
		return true
	case v.Op != ssa.Call && v.Op != ssa.CCall:
		return !at.IsPrivate()
	}

	callee := m.f.SummaryOf(v)
	if m.argumentsReach(v, callee.Written, at) {
		return true
	}
	return !at.IsPrivate() && (m.isLeftToCallee(callee, at) || withoutArguments(callee).MayChange(m.f.PlaceOf(at.label)) ||
		callee.Has(callgraph.MayNotReturn) && m.argumentsReach(v, callee.Read, at))
}

// MayObserve reports whether v may read a location, or let a handler or another thread read it.
func (m *SSA) MayObserve(v *ssa.Value, at *Location) bool {
	switch v.Op {
	case ssa.Load:
		read := m.Locate(v)
		return read.MayAlias(m.f, at) || !at.IsPrivate() && MayFault(m.f, v)
	case ssa.Call, ssa.CCall:
		callee := m.f.SummaryOf(v)
		return m.mayRead(v, at) || !at.IsPrivate() && (callee.NeedsStores() || m.isLeftToCallee(callee, at))
	}
	return !at.IsPrivate() && (v.IsBarrier() || MayFault(m.f, v))
}

func (m *SSA) mayRead(call *ssa.Value, at *Location) bool {
	callee := m.f.SummaryOf(call)
	return m.argumentsReach(call, callee.Read, at) || !at.IsPrivate() && withoutArguments(callee).MayRead(m.f.PlaceOf(at.label))
}

// OnlyReads reports whether a call changes nothing, so that its results depend on its arguments and memory alone.
func OnlyReads(f *ssa.Func, call *ssa.Value) bool {
	callee := f.SummaryOf(call)
	return callee.OnlyReads() && (f.RoundsToNearest || !callee.Has(callgraph.FollowsRounding))
}

// GivesTheSame reports whether a call that only reads has the same results in two states, as for IsUnchanged.
func (m *SSA) GivesTheSame(call *ssa.Value, earlier, later State) bool {
	return !m.f.SummaryOf(call).ReadsMemory() || m.noWriteBetween(earlier, later, func(write *ssa.Value) bool { return m.disturbs(write, call) })
}

// LoopMayChangeResult is like LoopMayWrite, for a call that only reads.
func (m *SSA) LoopMayChangeResult(id ssa.LoopID, call *ssa.Value) bool {
	return m.f.SummaryOf(call).ReadsMemory() && m.anyWriteIn(id, func(write *ssa.Value) bool { return m.disturbs(write, call) })
}

// disturbs reports whether a store or a barrier may change what a call reads.
func (m *SSA) disturbs(write, call *ssa.Value) bool {
	switch write.Op {
	case ssa.Store:
		written := m.Locate(write)
		return written.region == hiddenData && written.label == 0 || m.mayRead(call, &written)
	case ssa.Call, ssa.CCall: // one that loops may have waited for a change
		other := m.f.SummaryOf(write)
		return !other.OnlyReads() || write != call && other.Has(callgraph.MayNotReturn)
	}
	return true
}

// IndirectUse is a value that may read or write a private reserve, other than at a constant offset.
type IndirectUse struct {
	ssa.Area
	User   ssa.ID
	Writes bool
}

// AppendIndirectUses adds to a list those that a load, a store or a call makes.
func (m *SSA) AppendIndirectUses(uses []IndirectUse, id ssa.ID) []IndirectUse {
	v := &m.f.Values[id]
	switch {
	case len(m.objects) == 0:
	case (v.Op == ssa.Load || v.Op == ssa.Store) && v.Base == ssa.NoBase:
		if at := m.Locate(v); at.IsPrivate() {
			uses = append(uses, IndirectUse{at.span, id, v.Op == ssa.Store})
		}
	case v.Op == ssa.Call || v.Op == ssa.CCall:
		for i, arg := range m.f.Args(v) {
			reached := Location{address: arg}
			m.placeAddress(&reached)
			if number, _ := m.f.ArgumentNumber(v, i); reached.IsPrivate() {
				uses = append(uses, IndirectUse{reached.span, id, m.f.SummaryOf(v).Written.Has(number)})
			}
		}
	}
	return uses
}

// isLeftToCallee reports whether a call may touch a location in a way that summaries do not describe: it
// builds its frame there, or finds a global register there.
func (m *SSA) isLeftToCallee(callee *callgraph.Summary, at *Location) bool {
	switch {
	case at.region == hiddenData:
		return at.label == 0
	case at.label != 0:
		return false
	case at.base != ssa.NoBase:
		return !m.IsReserved(at)
	}
	return m.f.Frame.Explicit || callee.Has(callgraph.UsesRegisters)
}

// withoutArguments is what a callee does other than through its arguments.
func withoutArguments(callee *callgraph.Summary) *callgraph.Summary {
	rest := *callee
	rest.Read, rest.Written = 0, 0
	return &rest
}

// argumentsReach reports whether an address that is computed from some arguments of a call may lead to a location.
func (m *SSA) argumentsReach(call *ssa.Value, arguments callgraph.ArgSet, at *Location) bool {
	if arguments == 0 || at.region == hiddenData {
		return false
	}
	if len(m.objects) == 0 {
		return !at.IsPrivate()
	}

	found := callgraph.ArgSet(0)
	for i, arg := range m.f.Args(call) {
		number, isArgument := m.f.ArgumentNumber(call, i)
		if !isArgument || !arguments.Has(number) {
			continue
		}
		found |= 1 << number
		reached := Location{address: arg}
		m.placeAddress(&reached)
		if reached.MayShareObject(m.f, at) {
			return true
		}
	}
	// An argument that is not listed has come by another way, such as a struct on the stack.
	return found != arguments && !at.IsPrivate()
}
