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

// MayRead reports whether v, a load or a barrier, may read a location. It says nothing of faults.
func (m *SSA) MayRead(v *ssa.Value, at *Location) bool {
	switch {
	case v.Op == ssa.Load:
		read := m.Locate(v)
		return read.MayAlias(m.f, at)
	case v.Op != ssa.Call && v.Op != ssa.CCall:
		return !at.IsPrivate()
	}

	callee := m.f.SummaryOf(v)
	if m.argumentsReach(v, callee.Read, at) {
		return true
	}
	return !at.IsPrivate() && (m.isLeftToCallee(callee, at) || withoutArguments(callee).MayRead(m.f.PlaceOf(at.label)))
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
		return !at.IsInFrame() || !m.holds(at.span)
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
