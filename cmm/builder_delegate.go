package cmm

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
)

// The layout of delegates, as the header Delegate.h has it.
const (
	boundTag   = 1
	listTag    = 3
	firstField = WordSize // the target, or the earlier members
	nextField  = 2 * WordSize
)

// delegateType is what the builder has made for the delegates of one signature.
type delegateType struct {
	bound   SignatureID
	invoker Value
}

func (b *Builder) delegateType(id SignatureID) *delegateType {
	if !b.requireSignature(id) {
		return new(delegateType)
	}
	if b.delegates[id] == nil {
		s := b.m.Signatures[id-1]
		bound := b.signature(s.Name+"_bound", slices.Concat([]Type{GCPtr}, s.Params), s.Results)
		b.delegates[id] = &delegateType{bound: bound}
	}
	return b.delegates[id]
}

// declared copies the address of code to a variable that has a signature, so that it is checked.
func (f *ProcBuilder) declared(code Value, signature SignatureID) Value {
	pointer := f.Declare(f.Var(I64, ""), signature)
	f.Set(pointer, code)
	return pointer
}

func (f *ProcBuilder) callDelegateHeader(name string, x, y Value) Value {
	b := f.b
	id := b.symbols[name]
	b.require(id != 0 && b.m.Proc(id) != nil,
		`bound and multicast delegates need a builder that extends the text #include "Delegate.h"`)
	return f.Call(b.address(id), x, y).Result(GCPtr)
}

// StaticDelegate is the delegate that calls code, which must have the signature. It is only the
// address, and allocates nothing. A delegate of any kind is a GCPtr, and never changes.
func (f *ProcBuilder) StaticDelegate(signature SignatureID, code Value) Value {
	f = f.enter()
	return f.assignNew(GCPtr, f.operand(new(f.declared(code, signature))))
}

// BoundDelegate is the delegate that calls code with target in front of the signature's arguments.
// Like the two methods that make lists, it needs a builder that extends the header Delegate.h.
func (f *ProcBuilder) BoundDelegate(signature SignatureID, target, code Value) Value {
	f = f.enter()
	return f.callDelegateHeader("delegate_bind", target, f.declared(code, f.b.delegateType(signature).bound))
}

// CombineDelegates is the multicast delegate that invokes first and then second. Either may be 0,
// the empty list.
func (f *ProcBuilder) CombineDelegates(first, second Value) Value {
	f = f.enter()
	return f.callDelegateHeader("delegate_combine", first, second)
}

// RemoveDelegate is list without the last run of members that equals unwanted's, or 0 if none is left.
func (f *ProcBuilder) RemoveDelegate(list, unwanted Value) Value {
	f = f.enter()
	return f.callDelegateHeader("delegate_remove", list, unwanted)
}

// Invoker is the address of a procedure that takes a delegate and the signature's arguments, calls
// each member of the delegate in order, and returns the results of the last:
//
//	sum := f.Call(b.Invoker(binary), delegate, x, y).Result(cmm.I64)
func (b *Builder) Invoker(signature SignatureID) Value {
	b = b.enter()
	t := b.delegateType(signature)
	if t.invoker.owner == nil && b.err == nil {
		t.invoker = b.buildInvoker(signature, t.bound)
	}
	return t.invoker
}

// buildInvoker leaves lists to a second procedure, so that the first is small enough to inline.
func (b *Builder) buildInvoker(plain, bound SignatureID) Value {
	s := b.m.Signatures[plain-1]
	f, list := b.newInvoker(s, "_invoke"), b.newInvoker(s, "_invoke_list")
	hasTag := func(mask, tag int64) Value { return f.Op(Eq, f.Op(And, f.delegate, Int(mask)), Int(tag)) }
	f.If(hasTag(1, 0), func() { f.Jump(f.declared(f.delegate, plain), f.args...) })
	f.If(hasTag(listTag, boundTag), func() {
		f.Jump(f.Declare(f.Load(I64, f.delegate, nextField-boundTag), bound), f.after(firstField-boundTag)...)
	})
	f.Jump(list.Address(), slices.Concat([]Value{f.delegate}, f.args)...)

	list.Call(f.Address(), list.after(firstField-listTag)...).Results(s.Results...)
	list.Jump(f.Address(), list.after(nextField-listTag)...)
	return f.Address()
}

// invoker is a static procedure that takes a delegate and the arguments of its signature.
type invoker struct {
	*ProcBuilder
	delegate Value
	args     []Value
}

func (b *Builder) newInvoker(s ir.Signature, suffix string) invoker {
	names := ir.Namespace{Taken: map[string]int{}}
	name := names.Claim(s.Name+suffix, "", "")
	for b.symbols[name] != 0 {
		name = names.Claim(s.Name+suffix, "", "")
	}
	f := invoker{ProcBuilder: b.Proc(name)}
	b.Static(f.Address())
	f.delegate = f.Param(GCPtr, "delegate")
	for _, t := range s.Params {
		f.args = append(f.args, f.Param(t, ""))
	}
	return f
}

// after returns a field of the delegate, and then the arguments.
func (f invoker) after(field int64) []Value {
	return slices.Concat([]Value{f.Load(GCPtr, f.delegate, field)}, f.args)
}
