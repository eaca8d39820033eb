package portable

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/libc"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// calleeOf is the procedure that a call or a jump names, or nil.
func (l *lowerer) calleeOf(call *ssa.Value) *Proc {
	if index := int(l.unit.calleeIndex(l.Proc, call)); index < len(l.unit.Procs) {
		return l.unit.Procs[index]
	}
	return nil
}

func (l *lowerer) callsDirect(call *ssa.Value) bool {
	callee := l.calleeOf(call)
	return callee != nil && callee.style == direct
}

// transfer lowers a call or an exit.
func (l *lowerer) transfer(id ssa.ID, results []ssa.ID) {
	v := &l.Values[id]
	if v.Op == ssa.CCall || v.Op == ssa.Call || v.Op == ssa.Jump {
		if s := &l.Module.Symbols[l.Callee(v)]; s.Kind == ir.DataSymbol {
			l.refuse("running data as code")
		}
	}
	switch {
	case v.Op == ssa.Syscall:
		l.syscall(v, results)
	case v.Op == ssa.CCall:
		l.receive(results, nil, l.callC(v, results))
	case l.CallsC(v):
		l.callReturningTwice(id, results)
	case v.Op == ssa.ReturnToC:
		l.returnToC(v)
	case l.needsFrame(v):
		l.callWithFrame(id, results)
	case v.Op == ssa.Call:
		r1 := l.callOnCStack(v)
		l.receive(results, nil, func(port abi.Port) *Expr { return only(port == r1Port, r1) })
		l.loadBaseReg()
	case l.style == standard:
		l.leaveFrame(v)
	default:
		l.leaveCStack(v)
	}
}

// only gives x if a condition holds, and otherwise nil.
func only(holds bool, x *Expr) *Expr {
	if holds {
		return x
	}
	return nil
}

// pass puts operands in the machine, and returns that for R1. Those that find no register go to the stack words
// from an address, unless that is nil.
func (l *lowerer) pass(v *ssa.Value, stack *Expr) (r1 *Expr) {
	r1 = word(0)
	list := ir.CmmPlacement.Assign()
	for i, port := range l.Calls[v.Aux].Ports {
		if !port.IsNumbered() {
			continue
		}
		switch x, at := l.get(l.Args(v)[i]), port.Place(&list); {
		case port == r1Port:
			r1 = as(ir.I64, x)
		case at.OnStack && stack != nil:
			l.storeWord(plus(stack, int64(at.Index)*ir.WordSize), x)
		default:
			l.storeWord(l.register(registerAt(port)), x)
		}
	}
	l.passGlobals(v)
	return r1
}

func (l *lowerer) passGlobals(v *ssa.Value) {
	for _, port := range []abi.Port{abi.SpLimPort, abi.HpPort} {
		if operand := l.Operand(v, port); operand != 0 && !l.resident[port] {
			l.storeWord(l.register(registerAt(port)), l.get(operand))
		}
	}
}

// stackList is the ports of some arguments or results, and the address of the first that is on the stack.
type stackList struct {
	ports []abi.Port
	start *Expr
}

func stackBytes(ports []abi.Port) int64 {
	list := ir.CmmPlacement.Assign()
	for _, port := range ports {
		if port.IsNumbered() {
			port.Place(&list)
		}
	}
	return int64(list.StackWords()) * ir.WordSize
}

// receive defines results. It asks `given` for the value of each port. Where that gives nil, it loads the value from the
// stack or from the machine.
func (l *lowerer) receive(results []ssa.ID, stack *stackList, given func(abi.Port) *Expr) {
	var places abi.PortMap
	if stack != nil {
		list := ir.CmmPlacement.Assign()
		places.Fill(stack.ports, &list)
	}
	for _, id := range results {
		if !l.isNeeded[id] {
			continue
		}
		port, t := abi.Port(l.Values[id].Aux), wordType(l.Values[id].Type)
		at, _ := places.Find(port)
		switch x := given(port); {
		case x != nil:
			l.set(id, x)
		case at.OnStack:
			l.set(id, load(t, plus(stack.start, int64(at.Index)*ir.WordSize)))
		default:
			l.set(id, load(t, l.register(registerAt(port))))
		}
	}
}

// givenToStep gives the value that a step gets as a parameter for a port, or nil.
func (l *lowerer) givenToStep(port abi.Port) *Expr { return only(port == r1Port, read(l.r1)) }

func (l *lowerer) receiveParams(results []ssa.ID) {
	ports, params := paramPorts(l.source()), l.builder.out.Params
	byNumber := func(nth func(int) *Expr) func(abi.Port) *Expr {
		return func(port abi.Port) *Expr {
			if i := slices.Index(ports, port); i >= 0 {
				return nth(i)
			}
			return nil
		}
	}
	switch {
	case l.style == simpleEntry:
		l.receive(results, nil, byNumber(func(i int) *Expr { return read(params[i]) }))
	case l.source().Style == ir.CEntry:
		l.receive(results, nil, byNumber(func(i int) *Expr {
			return load(wordType(l.source().Locals[l.source().Params[i]].Type), plus(read(l.r1), int64(i)*ir.WordSize))
		}))
	case l.style == direct:
		l.receive(results, nil, byNumber(func(i int) *Expr { return read(params[1+i]) }))
	case l.style == trampolined:
		l.receive(results, nil, l.givenToStep)
	default:
		l.receive(results, &stackList{ports, plus(read(l.sp), -l.frames.stackParams)}, l.givenToStep)
	}
}

// argumentsFor gives a value for each of some parameters.
func (l *lowerer) argumentsFor(v *ssa.Value, ports []abi.Port, params []*Var) (args []*Expr) {
	for i, port := range ports {
		if operand := l.Operand(v, port); operand != 0 {
			args = append(args, l.getAs(params[i].Type, operand))
		} else {
			args = append(args, constant(params[i].Type, 0))
		}
	}
	return args
}

// callOnCStack calls a procedure that needs no Cmm stack, and returns its R1.
func (l *lowerer) callOnCStack(v *ssa.Value) *Expr {
	if !l.callsDirect(v) {
		l.call(ir.Void, Callee{}, function(l.unit.run), l.machine, l.target(v), word(0), l.pass(v, nil))
		return load(ir.I64, l.register(R1At))
	}
	callee := l.calleeOf(v)
	l.passGlobals(v)
	args := l.argumentsFor(v, paramPorts(callee.Proc), callee.out.Params[1:])
	return l.call(ir.I64, Callee{}, function(callee.out), slices.Insert(args, 0, l.machine)...)
}

func (l *lowerer) target(v *ssa.Value) *Expr {
	target := l.getAs(ir.I64, l.Args(v)[0])
	if target.Op == Const {
		return l.holdVolatile(target) // or the compiler may delete the code around a call of null
	}
	return target
}

// leaveCStack lowers a jump or a return of a procedure that is direct or trampolined.
func (l *lowerer) leaveCStack(v *ssa.Value) {
	switch {
	case v.Op == ssa.Return && l.style == direct:
		l.ret(l.pass(v, nil))
	case v.Op == ssa.Return:
		l.endRun(l.machine, l.pass(v, nil))
	case l.style == trampolined:
		l.jump(l.target(v), word(0), l.pass(v, nil))
	case l.calleeOf(v) == l.Proc:
		params := l.builder.out.Params[1:]
		for i, arg := range l.argumentsFor(v, paramPorts(l.source()), params) {
			l.assign(params[i], arg)
		}
		l.passGlobals(v)
		l.emit(Stmt{Kind: Fence, Order: ir.Relaxed}) // the cycle may be waiting
		l.goTo(l.start)
	default:
		l.ret(l.callOnCStack(v))
	}
}

// jump leaves a step for that of a descriptor.
func (l *lowerer) jump(to, sp, r1 *Expr) {
	if l.frames.callsSetjmp || l.builder.out.AreaSize > 0 { // compilers may refuse a tail call from such a frame
		l.store(l.register(SpAt), sp)
		l.store(l.register(R1At), r1)
		l.ret(to)
		return
	}
	if to.Op == Address {
		l.emit(Stmt{Kind: Fence, Order: ir.Relaxed}) // the compiler may make a loop of it, which may be waiting
	}
	l.emit(Stmt{Kind: Jump, Args: []*Expr{stepOf(to), l.machine, to, sp, r1}})
}

func (l *lowerer) returnToC(v *ssa.Value) {
	result := word(0)
	if ports := l.Calls[v.Aux].Ports; len(ports) > 0 && ports[0].IsNumbered() {
		result = l.get(l.Args(v)[0])
	}
	if exceeds(l.Calls[v.Aux].Ports, 1) {
		l.refuse("returning several results to C")
	}
	if l.style == simpleEntry {
		l.ret(as(l.builder.out.Result, result))
		return
	}
	l.store(l.register(hasLeftAt), word(1))
	l.endRun(l.machine, as(ir.I64, result))
}

// callC emits a call of C, and returns the function from which receive gets its result.
func (l *lowerer) callC(v *ssa.Value, results []ssa.ID) func(abi.Port) *Expr {
	site := &l.Calls[v.Aux]
	if len(site.Results) > 1 {
		l.refuse("a C call with several results")
	}
	result := ir.Void
	for _, id := range results {
		if l.isNeeded[id] && abi.Port(l.Values[id].Aux).IsNumbered() {
			result = l.Values[id].Type.Plain()
		}
	}

	var args []*Expr
	for i, port := range site.Ports {
		if operand := l.Args(v)[i]; port.IsNumbered() {
			args = append(args, l.getAs(cType(l.Func, site, port, operand), operand))
		}
	}
	target, callee := l.target(v), Callee{ReturnsTwice: site.ReturnsTwice}
	name := l.Module.Symbols[l.Callee(v)].LibraryName()
	if fixed := libc.FixedArguments(name); fixed > 0 && fixed <= len(args) {
		callee.Fixed = fixed
		for i := fixed; i < len(args); i++ {
			if args[i].Type == ir.F32 { // which C would convert
				args[i] = as(ir.F64, args[i])
			}
		}
	} else if libc.Lookup(name) == (libc.Function{}) || libc.Is(name, libc.PrintsFloats) {
		callee.MayBeVariadic = slices.ContainsFunc(args, func(x *Expr) bool { return x.Type.IsFloat() })
	}
	x := l.call(result, callee, target, args...)
	return func(port abi.Port) *Expr { return only(port.IsNumbered(), x) }
}

func (l *lowerer) syscall(v *ssa.Value, results []ssa.ID) {
	const operands = 7
	s := Stmt{Kind: Syscall, Var: l.newVar(ir.I64), Args: slices.Repeat([]*Expr{word(0)}, operands)}
	for i, port := range l.Calls[v.Aux].Ports {
		if port.IsNumbered() {
			s.Args[port.Index()] = l.getAs(ir.I64, l.Args(v)[i])
		}
	}
	l.emit(s)
	l.receive(results, nil, func(abi.Port) *Expr { return read(s.Var) })
}
