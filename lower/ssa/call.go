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
	Catches            bool  // see frame.Catches

	// HalfWords has a bit for each argument of C, or result for C, that is at most 32 bits wide: see IsHalfWord.
	HalfWords uint64
	// Fallback marks what is left of a call whose fast paths or likely targets have been inlined.
	Fallback bool

	// Lowering fills these, which count words. The second is also for a Return.
	StackArgs, StackResults int32
}

// HalfWordBit is that of a numbered port in [CallSite.HalfWords], or 0 for one so late that it has none.
func HalfWordBit(port abi.Port) uint64 {
	if port.Class() == abi.Float {
		return 2 << (2 * port.Index())
	}
	return 1 << (2 * port.Index())
}

// IsHalfWord reports whether C reads only the low half of an operand. Some conventions want that extended.
func (s *CallSite) IsHalfWord(port abi.Port) bool {
	return !port.InMemory() && s.HalfWords&HalfWordBit(port) != 0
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
func (f *Func) CopyCall(index int64) int64 { return f.AddCall(&f.Calls[index]) }

// AddCall adds a call site like another, which may be of another procedure, and returns its index.
func (f *Func) AddCall(like *CallSite) int64 {
	site := *like
	own := f.NewCall()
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

// Operand is what a call or an exit passes through a port, or 0.
func (f *Func) Operand(call *Value, port abi.Port) ID {
	at := slices.Index(f.Calls[call.Aux].Ports, port)
	if at < 0 {
		return 0
	}
	return f.Args(call)[at]
}

// SetOperand changes what a call passes through one of its ports.
func (f *Func) SetOperand(call ID, port abi.Port, operand ID) {
	v := &f.Values[call]
	f.Args(v)[slices.Index(f.Calls[v.Aux].Ports, port)] = operand
}

// ResultsAfter lists the Results that follow value number `at` of a block, which is a call or the Entry.
func (f *Func) ResultsAfter(b BlockID, at int) []ID {
	following := f.Blocks[b].Code[at+1:]
	count := 0
	for count < len(following) && f.Values[following[count]].Op == Result {
		count++
	}
	return following[:count:count]
}

// ExitOf is the value by which a block leaves the procedure, or nil.
func (f *Func) ExitOf(b *Block) *Value {
	if b.Kind != Exit || len(b.Code) == 0 {
		return nil
	}
	return &f.Values[b.Code[len(b.Code)-1]]
}

// RemoveOperand takes operand number i, and its port, from a call that has a site of its own.
func (f *Func) RemoveOperand(call *Value, i int) {
	site := &f.Calls[call.Aux]
	site.Ports = slices.Delete(site.Ports, i, i+1)
	call.Args[1] = ID(len(slices.Delete(f.Args(call), i, i+1)))
}

// AppendCall adds a call or an exit at the end of a block, with an operand for each port of a site.
func (f *Func) AppendCall(b BlockID, op ir.Op, stmt int32, site *CallSite, operands []ID) ID {
	id := f.Append(b, Value{Op: op, Stmt: stmt, Aux: f.AddCall(site)})
	copy(f.NewList(&f.Values[id], len(operands)), operands)
	return id
}

// AppendResult adds what a port holds after a call, which must end its block but for other Results.
func (f *Func) AppendResult(call ID, port abi.Port, t ir.Type) ID {
	v := &f.Values[call]
	return f.Append(v.Block, Value{Op: Result, Type: t, Stmt: v.Stmt, Aux: int64(port), Args: [3]ID{call}})
}

// Kept lists the pointers that a call keeps alive. It leaves out those that have become constants.
func (f *Func) Kept(call *Value) (pointers []ID) {
	for i, port := range f.Calls[call.Aux].Ports {
		if port != abi.KeepPort {
			continue
		}
		if pointer := f.Resolve(f.Args(call)[i]); !f.Values[pointer].IsConstant() {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}
