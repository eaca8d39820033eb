package ssa

import (
	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
)

// Callee is the symbol that a Call, a CCall or a Jump names, or 0 if it goes through a pointer.
func (f *Func) Callee(call *Value) ir.SymbolID {
	if target := &f.Values[f.Args(call)[0]]; target.Op == Symbol && target.Aux == 0 {
		return target.Symbol()
	}
	return 0
}

// CFunctionName is the name of the C library's function that v calls, or "".
func (f *Func) CFunctionName(v *Value) string {
	if v.Op != CCall {
		return ""
	}
	return f.Module.Symbols[f.Callee(v)].LibraryName()
}

// CFunction is the row of that function in the table.
func (f *Func) CFunction(v *Value) libc.Function { return libc.Lookup(f.CFunctionName(v)) }

// A write barrier reads its slot, and adds to a log that the program cannot see.
var writeBarrier = callgraph.Summary{Effects: callgraph.Allocates | callgraph.MayTrap, Read: 1 << SlotPort.Index()}

// SummaryOf says what a value that has a call site may do. It says nothing of the words that the call
// itself puts on the stack, or takes from there.
func (f *Func) SummaryOf(call *Value) *callgraph.Summary {
	switch {
	case f.Summaries == nil || call.Op != Call && call.Op != CCall && call.Op != Jump:
		return &callgraph.Unknown
	case f.Calls[call.Aux].ReturnsTwice || f.IsPoll(call):
		return &callgraph.Unknown
	case f.IsWriteBarrier(call):
		return &writeBarrier
	case call.Op == CCall:
		return f.Summaries.OfCCall(f.Callee(call))
	case f.Callee(call) == 0 && f.Values[f.Args(call)[0]].Op == Symbol: // it goes into the middle of something
		return &callgraph.Unknown
	}
	return f.Summaries.OfCall(f.Callee(call))
}

// PlaceOf describes, for a summary, an access within the block of a label, or through any pointer if
// that is 0.
func (f *Func) PlaceOf(label ir.SymbolID) callgraph.Place {
	if f.Summaries == nil {
		return callgraph.Place{}
	}
	return f.Summaries.PlaceOf(label)
}

// ArgumentNumber is the number that a summary gives to operand i of a call. It fails for the target, for
// a float and for the global registers.
func (f *Func) ArgumentNumber(call *Value, i int) (number int, ok bool) {
	return f.Calls[call.Aux].Ports[i].IntegerNumber()
}
