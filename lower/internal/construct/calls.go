package construct

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// operand is a value on its way into or out of a procedure, in a register or else on the stack.
type operand struct {
	value ssa.ID
	t     ir.Type
	port  abi.Port
}

func (b *Builder) addOperand(value ssa.ID, t ir.Type, port abi.Port) {
	b.operands = append(b.operands, operand{value, t, port})
}

// setArguments evaluates a list of arguments, and returns how many take the stack.
func (b *Builder) setArguments(convention *abi.Convention, args []ir.ExprID) int32 {
	b.operands = b.operands[:0]
	places := abi.Assigner{Convention: convention}
	for _, arg := range args {
		t := b.p.Exprs[arg].Type
		b.addOperand(b.expr(arg), t, places.NextPort(t))
	}
	return places.StackWords
}

func (b *Builder) addStackOperands(words []ir.ExprID) {
	for _, word := range words {
		b.addOperand(b.expr(word), b.p.Exprs[word].Type, abi.NoPort)
	}
}

func (b *Builder) addRegisterOperands(set ir.RegSet) {
	for ; set != 0; set &= set - 1 {
		r := firstReg(set)
		b.addOperand(b.value(b.registerVariable(r)), ir.I64, abi.GlobalPort(r))
	}
}

// storeStackOperands puts the operands that have no register in the words from base+offset up.
func (b *Builder) storeStackOperands(base ssa.Base, offset int32) {
	for _, o := range b.operands {
		if o.port == abi.NoPort {
			b.storeAt(base, offset, max(o.t, ir.I64), o.value)
			offset += ir.WordSize
		}
	}
}

// transfer adds a call or an exit that takes the operands which have registers.
func (b *Builder) transfer(op ir.Op, target ssa.ID) (ssa.ID, *ssa.CallSite) {
	f, index := b.f, b.f.NewCall()
	site, inRegisters := &f.Calls[index], b.operands[:0]
	for _, o := range b.operands {
		if o.port != abi.NoPort {
			inRegisters = append(inRegisters, o)
		}
	}
	id := b.add(ssa.Value{Op: op, Aux: int64(index)})
	if target != 0 {
		site.Ports = append(site.Ports, abi.TargetPort)
	}
	args := f.NewList(&f.Values[id], len(site.Ports)+len(inRegisters))
	if target != 0 {
		args[0] = target
	}
	for _, o := range inRegisters {
		args[len(site.Ports)] = o.value
		site.Ports = append(site.Ports, o.port)
	}
	return id, site
}

// result is what a port holds after a call or the entry, which is the newest but for results.
func (b *Builder) result(call ssa.ID, port abi.Port, t ir.Type) ssa.ID {
	if id := b.results[port]; id > call && int(id) < len(b.f.Values) {
		if v := &b.f.Values[id]; v.Op == ssa.Result && v.Aux == int64(port) {
			return id
		}
	}
	t = max(t.Plain(), ir.I64)
	id, v := b.f.AppendOp(b.block, ssa.Result, t, b.stmt, call, 0, 0)
	b.results[port], v.Aux = id, int64(port)
	return id
}

func (b *Builder) receiveRegisters(call ssa.ID) { b.receiveSet(call, b.threaded|b.named) }

func (b *Builder) receiveSet(call ssa.ID, set ir.RegSet) {
	for ; set != 0; set &= set - 1 {
		r := firstReg(set)
		v := b.registerVariable(r)
		b.bind(v, b.result(call, abi.GlobalPort(r), b.typeOf(v)))
	}
}

// placeLocals makes the locals the operands, in the places that a convention gives them.
func (b *Builder) placeLocals(convention *abi.Convention, locals []ir.LocalID, places []ir.Place) (stackWords int32) {
	b.operands = b.operands[:0]
	assigner := abi.Assigner{Convention: convention}
	for i, local := range locals {
		t := b.p.Locals[local].Type
		b.addOperand(0, t, b.nextPort(&assigner, t, places, i))
	}
	return assigner.StackWords
}

// nextPort is where a convention puts value i, or NoPort for the stack. Only C has places.
func (b *Builder) nextPort(args *abi.Assigner, t ir.Type, places []ir.Place, i int) abi.Port {
	switch {
	case len(places) == 0 || places[i] == ir.InOrder:
	case places[i] == ir.OnStack:
		args.StackWords++
		return abi.NoPort
	case b.regs.CResultAddress != b.regs.CArgs[abi.Int][0]:
		return abi.ResultAddressPort
	}
	return args.NextPort(t)
}

// receive assigns the locals that placeLocals has placed. Stack words lie from base+offset up.
func (b *Builder) receive(call ssa.ID, locals []ir.LocalID, base ssa.Base, offset int32) {
	for i, o := range b.operands {
		if o.port != abi.NoPort {
			b.operands[i].value = b.result(call, o.port, o.t)
		}
	}
	for i, o := range b.operands {
		if o.port == abi.NoPort {
			o.value = b.loadAt(base, offset, o.t)
			offset += ir.WordSize
		}
		b.assign(locals[i], o.value)
	}
}

func (b *Builder) entry() {
	p, entry := b.p, b.add(ssa.Value{Op: ssa.Entry})
	if p.Style == ir.CEntry {
		b.placeLocals(&b.regs.CArgs, p.Params, p.ParamPlaces)
		b.receive(entry, p.Params, ssa.BaseCParams, 0)
		return
	}
	b.receiveRegisters(entry)
	stackWords := b.placeLocals(&b.regs.Cmm, p.Params, nil)
	b.receive(entry, p.Params, ssa.BaseSp, 0)
	for i, field := range p.Fields {
		b.assign(field, b.loadAt(ssa.BaseSp, (stackWords+int32(i))*ir.WordSize, p.Locals[field].Type))
	}
}

func (b *Builder) call(call *ir.Call) {
	var word ssa.ID
	if call.Word != 0 {
		word = b.expr(call.Word)
	}
	stackArgs := b.setArguments(&b.regs.Cmm, call.Args)
	target := b.expr(call.Target)
	b.storeStackOperands(ssa.BaseCallArea, -stackArgs*ir.WordSize)
	id, site := b.callWithOperands(target)
	site.StackArgs, site.Word = stackArgs, word
	site.StackResults = b.placeLocals(&b.regs.Cmm, call.Results, nil)
	b.receiveRegisters(id)
	b.receive(id, call.Results, ssa.BaseCallArea, -site.StackResults*ir.WordSize)
}

func (b *Builder) callWithOperands(target ssa.ID) (ssa.ID, *ssa.CallSite) {
	b.addRegisterOperands(b.threaded)
	id, site := b.transfer(ssa.Call, target)
	scope := b.scopes[b.scope]
	site.FrameEnd, site.ScopeLow = scope.pushed, scope.low
	site.Pinned = scope.low != scope.pushed || scope.pushed != b.f.Frame.ReturnAddress
	site.Copyable = scope.copyable && scope.pushed == b.f.Frame.ReturnAddress
	return id, site
}

// leave translates a jump with arguments, or a return.
func (b *Builder) leave(op ir.Op, call *ir.Call) {
	stackWords := b.setArguments(&b.regs.Cmm, call.Args)
	b.addStackOperands(call.Frame)
	var target ssa.ID
	if op == ssa.Jump {
		target = b.expr(call.Target)
	}
	newSp := b.scopes[b.scope].pushed - (stackWords+int32(len(call.Frame)))*ir.WordSize
	b.f.Frame.Low = min(b.f.Frame.Low, newSp)
	b.storeStackOperands(ssa.BaseSp, newSp)
	b.addRegisterOperands(b.threaded)
	_, site := b.transfer(op, target)
	site.NewSp, site.StackResults = newSp, stackWords
}

func (b *Builder) rawJump(call *ir.Call) {
	b.operands = b.operands[:0]
	b.addRegisterOperands(b.threaded | canonicalSet(call.Live))
	_, site := b.transfer(ssa.Jump, b.expr(call.Target))
	if pushed := b.scopes[b.scope].pushed; pushed != b.f.Frame.ReturnAddress {
		site.NewSp = pushed
	}
}

func (b *Builder) callC(call *ir.Call) {
	b.operands = b.operands[:0]
	places := abi.Assigner{Convention: &b.regs.CArgs}
	for i, arg := range call.Args {
		t := b.p.Exprs[arg].Type
		value := b.expr(arg)
		b.touch(value) // the optimiser may do the function's work in place of the call
		b.addOperand(value, t, b.nextPort(&places, t, call.Places, i))
	}
	target := b.expr(call.Target)
	b.storeStackOperands(ssa.BaseCArgs, 0)
	b.f.Frame.CArgWords = max(b.f.Frame.CArgWords, places.StackWords)
	if b.regs.CFloatCount != abi.NoReg {
		b.addOperand(b.f.Int(uint64(places.Used[abi.Float])), ir.I64, abi.FloatCountPort)
	}
	var id ssa.ID
	if call.ReturnsTwice {
		var site *ssa.CallSite
		id, site = b.callWithOperands(target)
		site.ReturnsTwice = true
		b.receiveSet(id, b.threaded)
	} else {
		id, _ = b.transfer(ssa.CCall, target)
	}
	b.placeLocals(&b.regs.CResults, call.Results, nil)
	b.receive(id, call.Results, ssa.NoBase, 0)
}

func (b *Builder) returnToC(values []ir.ExprID) {
	b.setArguments(&b.regs.CResults, values)
	b.transfer(ssa.ReturnToC, 0)
}
