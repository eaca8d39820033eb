package ssa

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
)

// Calls know nothing of machine registers or of the stack until package convention lowers them.
//
// The operands of a call or an exit are its target if it has one, its arguments in the order of the
// source, the global registers that it passes on, and the pointers that it keeps alive. Each has a
// port. The n-th integer argument has the port Rn and the n-th float Dn, however many there are. A
// callee finds each in the Result of its Entry with the same port, and results come back likewise:
//
//	call &f R1=a D1=x R2=b Hp=h -> D1 R1          entry
//	bits64 h2 = result Hp                         bits64 hp = result Hp
//	float64 y = result D1                         float64 x = result D1
//	                                              return D1=x R1=0 Hp=hp
//
// A Result that nothing uses may be deleted, so the site lists all that the callee returns.

// CallSite describes a call or an exit. Offsets are in bytes from Sp. Copies of a call may share one.
type CallSite struct {
	Ports   []abi.Port // one for each operand; those with KeepPort come last
	Results []abi.Port // in the order of the source, without the global registers

	// A Call that ReturnsTwice is of C, such as setjmp. Any later safepoint may come before it returns.
	ReturnsTwice bool

	// A Call's frame ends just under FrameEnd, and takes in the reserved words from ScopeLow up.
	FrameEnd, ScopeLow int32
	Word               ID    // a constant for the frame table, or 0
	NewSp              int32 // where a Jump or a Return leaves Sp; lowering moves that below its arguments
	Poll, Shared       bool  // see Func.IsPoll and Func.IsOwnPoll
	Pinned, Copyable   bool  // see frame.Pinned and frame.Copyable

	// Lowering fills these, which count words. The second is also for a Return.
	StackArgs, StackResults int32
}

// NewCall adds a call site with no ports yet, and returns its index.
func (f *Func) NewCall() int {
	index := len(f.Calls)
	f.Calls = slices.Grow(f.Calls, 1)[:index+1]
	old := &f.Calls[index]
	*old = CallSite{Ports: old.Ports[:0], Results: old.Results[:0]}
	return index
}

// CopyCall adds a call site like the one at an index, and returns its own index.
func (f *Func) CopyCall(index int64) int64 {
	own := f.NewCall()
	site := f.Calls[index]
	site.Ports = append(f.Calls[own].Ports, site.Ports...)
	site.Results = append(f.Calls[own].Results, site.Results...)
	f.Calls[own] = site
	return int64(own)
}

// CallsC reports whether v is a call of a C function.
func (f *Func) CallsC(v *Value) bool {
	return v.Op == CCall || v.Op == Call && f.Calls[v.Aux].ReturnsTwice
}

// ParameterConvention is that by which the procedure is entered.
func (f *Func) ParameterConvention() *abi.Convention {
	if f.Proc.Style == ir.CEntry {
		return &f.Registers.C.Args
	}
	return &f.Registers.Cmm
}

// ConventionsOf gives those of the arguments and of the results of a call or an exit.
func (f *Func) ConventionsOf(v *Value) (passed, received *abi.Convention) {
	r := f.Registers
	switch {
	case f.CallsC(v):
		return &r.C.Args, &r.C.Results
	case v.Op == ReturnToC:
		return &r.C.Results, &r.C.Results
	case v.Op == Syscall:
		return &r.SyscallArgs, &r.SyscallResults
	}
	return &r.Cmm, &r.Cmm
}
