package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/lower/abi"
)

// IsPoll reports whether v is a preemption point: a Call that a pass may also remove, as long as
// every long-running cycle keeps one.
func (f *Func) IsPoll(v *Value) bool { return v.Op == Call && f.Calls[v.Aux].Poll }

// IsOwnPoll reports whether v is a poll that no cycle but its innermost loop relies on.
func (f *Func) IsOwnPoll(v *Value) bool { return f.IsPoll(v) && !f.Calls[v.Aux].Shared }

// PassedIn returns what went into a call through the port of one of its results.
func (f *Func) PassedIn(result *Value) ID {
	return f.Operand(&f.Values[result.Args[0]], abi.Port(result.Aux))
}

// RemovePoll takes a poll out of its block, and makes its results copies.
func (f *Func) RemovePoll(poll ID) {
	b := &f.Blocks[f.Values[poll].Block]
	at := slices.Index(b.Code, poll)
	for _, id := range b.Code[at+1:] {
		v := &f.Values[id]
		if v.Op != Result {
			break
		}
		v.Op, v.Args[0], v.Aux = Copy, f.PassedIn(v), 0
	}
	b.Code = slices.Delete(b.Code, at, at+1)
}
