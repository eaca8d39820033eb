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

// IsInTry reports whether a statement is in a try, whose handler a poll there would have to lead to.
func (f *Func) IsInTry(stmt int32) bool { return stmt != NoStmt && f.Proc.Stmts[stmt].InTry }

// PassedIn returns what went into a call through the port of one of its results.
func (f *Func) PassedIn(result *Value) ID {
	return f.Operand(&f.Values[result.Args[0]], abi.Port(result.Aux))
}

// RemovePoll takes a poll out of its block, and makes its results copies.
func (f *Func) RemovePoll(poll ID) {
	b := f.Values[poll].Block
	f.Bypass(b, slices.Index(f.Blocks[b].Code, poll))
}

// Bypass does the same for value number `at` of a block, a call that returns only global registers.
func (f *Func) Bypass(id BlockID, at int) {
	for _, result := range f.ResultsAfter(id, at) {
		v := &f.Values[result]
		v.Op, v.Args[0], v.Aux = Copy, f.PassedIn(v), 0
	}
	f.Blocks[id].Code = slices.Delete(f.Blocks[id].Code, at, at+1)
}

// MakeConditional puts a call that [Func.SplitAt] has taken out at the end of a cold block. Its results, which
// start the rest, keep their names and uses but become phis. The rest has two predecessors: one that
// skips the call, for which `skipped` gives each result, and then the cold block.
func (f *Func) MakeConditional(call ID, cold, rest BlockID, skipped func(result *Value) ID) {
	f.MoveCode([]ID{call}, cold)
	following := f.Blocks[rest].Code
	for ; len(following) > 0 && f.Values[following[0]].Op == Result; following = following[1:] {
		id := following[0]
		v := f.Values[id]
		unchanged, returned := skipped(&v), f.Append(cold, v)
		phi := &f.Values[id]
		*phi = Value{Op: Phi, Type: v.Type, Block: rest, Stmt: NoStmt}
		copy(f.NewList(phi, 2), []ID{unchanged, returned})
		f.Blocks[rest].Phis = append(f.Blocks[rest].Phis, id)
	}
	f.Blocks[rest].Code = following
}
