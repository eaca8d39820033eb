package construct

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// operand is a value on its way to a callee, or back to a caller.
type operand struct {
	value ssa.ID
	port  abi.Port
}

func (b *Builder) addOperand(value ssa.ID, port abi.Port) {
	b.operands = append(b.operands, operand{value, port})
}

// setArguments evaluates a list of arguments, which become the operands. Only C has places.
func (b *Builder) setArguments(args []ir.ExprID, places []ir.Place) {
	b.operands = b.operands[:0]
	var numbering abi.Numbering
	for i, arg := range args {
		b.addOperand(b.expr(arg), numbering.Next(b.p.Exprs[arg].Type, ir.PlaceAt(places, i)))
	}
}

// touchOperands keeps their objects alive even if the call or the return is optimised away.
func (b *Builder) touchOperands() {
	for _, o := range b.operands {
		b.touch(o.value)
	}
}

// setCmmArguments is setArguments for the convention of Cmm.
func (b *Builder) setCmmArguments(args []ir.ExprID) {
	b.setArguments(args, nil)
	if b.ForInlining {
		b.touchOperands()
	}
}

func (b *Builder) addRegisterOperands(set ir.RegSet) {
	for r := range set.All {
		b.addOperand(b.value(b.registerVariable(r)), abi.GlobalPort(r))
	}
}

// evaluateFrame evaluates the words that a push or a jump puts on the stack.
func (b *Builder) evaluateFrame(words []ir.ExprID) {
	b.frameWords = b.frameWords[:0]
	for _, word := range words {
		b.frameWords = append(b.frameWords, b.expr(word))
	}
}

// storeFrame stores what evaluateFrame made of those words, from Sp+offset up.
func (b *Builder) storeFrame(words []ir.ExprID, offset int32) {
	for i, word := range words {
		b.storeAt(ssa.BaseSp, offset+int32(i)*ir.WordSize, wholeRegister(b.p.Exprs[word].Type), b.frameWords[i])
	}
}

// transfer adds a call or an exit that takes the operands.
func (b *Builder) transfer(op ir.Op, target ssa.ID) (ssa.ID, *ssa.CallSite) {
	f, index := b.f, b.f.NewCall()
	site := &f.Calls[index]
	id := b.add(ssa.Value{Op: op, Aux: int64(index)})
	if target != 0 {
		site.Ports = append(site.Ports, abi.TargetPort)
	}
	args := f.NewList(&f.Values[id], len(site.Ports)+len(b.operands))
	if target != 0 {
		args[0] = target
	}
	for _, o := range b.operands {
		args[len(site.Ports)] = o.value
		site.Ports = append(site.Ports, o.port)
	}
	return id, site
}

// wholeRegister is the type of a register that holds a t, with junk above a narrow integer.
func wholeRegister(t ir.Type) ir.Type {
	if t.IsFloatOrVector() {
		return held(t)
	}
	return ir.I64
}

// result adds what a port holds after a call or the entry.
func (b *Builder) result(call ssa.ID, port abi.Port, t ir.Type) ssa.ID {
	id, v := b.f.AppendOp(b.block, ssa.Result, wholeRegister(t), b.stmt, call, 0, 0)
	v.Aux = int64(port)
	return id
}

// receiveRegisters binds a set of global registers to what they hold after a call or the entry.
func (b *Builder) receiveRegisters(call ssa.ID, set ir.RegSet) {
	for r := range set.All {
		v := b.registerVariable(r)
		b.bind(v, b.result(call, abi.GlobalPort(r), b.typeOf(v)))
	}
}

// receive assigns locals from their ports. A port has one Result, so a local shares that of an argument
// register, if that is among those that have just been received.
func (b *Builder) receive(call ssa.ID, locals []ir.LocalID, ports []abi.Port, registers ir.RegSet) {
	b.operands = b.operands[:0]
	for i, port := range ports {
		if r, ok := argumentRegister(port); ok && registers.Has(r) {
			b.addOperand(b.value(b.registerVariable(r)), port)
		} else {
			b.addOperand(b.result(call, port, b.p.Locals[locals[i]].Type), port)
		}
	}
	for i, o := range b.operands {
		b.assign(locals[i], o.value)
	}
}

// argumentRegister gives the canonical name that a port of a Cmm call has in the source, if it has one.
func argumentRegister(port abi.Port) (ir.Reg, bool) {
	if !port.IsNumbered() || port.Index() >= ir.ArgRegs {
		return 0, false
	}
	return canonical(ir.ArgReg(port.Class(), port.Index())), true
}

func (b *Builder) receiveResults(id ssa.ID, call *ir.Call, registers ir.RegSet) {
	site := &b.f.Calls[b.f.Values[id].Aux]
	site.Results = abi.AppendPorts(site.Results, b.p, call.Results, nil)
	b.receiveRegisters(id, registers)
	b.receive(id, call.Results, site.Results, registers)
}

func (b *Builder) entry() {
	p, entry := b.p, b.add(ssa.Value{Op: ssa.Entry})
	var registers ir.RegSet
	if p.Style != ir.CEntry {
		registers = b.threaded | b.named
	}
	b.receiveRegisters(entry, registers)
	b.params = abi.AppendPorts(b.params[:0], p, p.Params, p.ParamPlaces)
	b.receive(entry, p.Params, b.params, registers)
	for i, field := range p.Fields {
		offset := b.f.Frame.ReturnAddress - int32(len(p.Fields)-i)*ir.WordSize
		b.assign(field, b.loadAt(ssa.BaseSp, offset, p.Locals[field].Type))
	}
}

func (b *Builder) call(call *ir.Call) {
	var word ssa.ID
	if call.Word != 0 {
		word = b.expr(call.Word)
	}
	b.setCmmArguments(call.Args)
	id, site := b.callWithOperands(b.expr(call.Target))
	site.Word, site.Catches = word, b.f.IsInTry(b.stmt)
	b.receiveResults(id, call, b.threaded|b.named)
}

func (b *Builder) callWithOperands(target ssa.ID) (ssa.ID, *ssa.CallSite) {
	b.addRegisterOperands(b.threaded)
	id, site := b.transfer(ssa.Call, target)
	scope := b.scopes[b.scope]
	inPush := scope.pushed != b.f.Frame.ReturnAddress
	site.FrameEnd, site.ScopeLow = scope.pushed, scope.low
	immovable := inPush || b.f.Proc.FixedFrame
	site.Pinned = immovable || scope.low != scope.pushed
	site.Copyable = scope.copyable && !immovable
	return id, site
}

// leave translates a jump with arguments, or a return.
func (b *Builder) leave(op ir.Op, call *ir.Call) {
	b.setCmmArguments(call.Args)
	b.evaluateFrame(call.Frame)
	var target ssa.ID
	if op == ssa.Jump {
		target = b.expr(call.Target)
	}
	newSp := b.scopes[b.scope].pushed - int32(len(call.Frame))*ir.WordSize
	b.f.Frame.Low = min(b.f.Frame.Low, newSp)
	b.storeFrame(call.Frame, newSp)
	b.addRegisterOperands(b.threaded)
	_, site := b.transfer(op, target)
	site.NewSp = newSp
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
	b.setArguments(call.Args, call.Places)
	b.touchOperands()
	target := b.expr(call.Target)
	if call.ReturnsTwice {
		id, site := b.callWithOperands(target)
		site.ReturnsTwice, site.HalfWords = true, b.halfWords(call.Args)
		b.receiveResults(id, call, b.threaded)
		return
	}
	id, site := b.transfer(ssa.CCall, target)
	site.HalfWords = b.halfWords(call.Args)
	b.receiveResults(id, call, 0)
}

func (b *Builder) returnToC(values []ir.ExprID) {
	b.setArguments(values, nil)
	_, site := b.transfer(ssa.ReturnToC, 0)
	site.HalfWords = b.halfWords(values)
}

// halfWords is for a call site whose first operands are the given ones.
func (b *Builder) halfWords(args []ir.ExprID) (set uint64) {
	for i, arg := range args {
		if port := b.operands[i].port; port.IsNumbered() && !port.InMemory() && b.p.Exprs[arg].Type.NarrowerThan(ir.I64) {
			set |= ssa.HalfWordBit(port)
		}
	}
	return set
}
