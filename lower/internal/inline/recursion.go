package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This is tail recursion elimination. A jump of a procedure to itself becomes a branch to a new loop header,
// where the parameters are phis. So does a call of itself whose result is only added to, or multiplied, and
// returned. That loop keeps a total, which the returns include:
//
//	length(l) { if (l == 0) { return (0); }              total = 0;
//	  (n) = call length(W_[l]); return (n + 1); }   =>   while (l != 0) { l = W_[l]; total = total + 1; }

// loopTailCalls reports whether there were any.
func (in *Inliner) loopTailCalls() bool {
	f := in.f
	var jumps []ssa.ID
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if exit := f.ExitOf(b); exit != nil && exit.Op == ssa.Jump && f.Calls[exit.Aux].NewSp == 0 && in.callsSelf(exit) {
			jumps = append(jumps, b.Code[len(b.Code)-1])
		}
	}
	if len(jumps) == 0 {
		return false
	}
	loop := in.makeHeader()
	for _, id := range jumps {
		jump := f.Values[id]
		b := &f.Blocks[jump.Block]
		b.Code = b.Code[:len(b.Code)-1]
		f.Remarks.Done(jump.Stmt, Topic, "made a loop of this jump")
		in.loopBack(&loop, &jump)
	}
	return true
}

func (in *Inliner) callsSelf(call *ssa.Value) bool {
	f := in.f
	return f.Callee(call) == f.Proc.Symbol && len(f.Proc.Fields) == 0 && passesExactly(f, call, f.Proc)
}

// tailLoop is a header whose phis stand for what comes through the ports of the Entry.
type tailLoop struct {
	header ssa.BlockID
	ports  []abi.Port
	phis   []ssa.ID
}

// makeHeader moves all but the Entry and its Results to a new block. A gcptr goes round the loop as a pointer.
func (in *Inliner) makeHeader() tailLoop {
	f := in.f
	params := slices.Clone(parameters(f))
	entry, ports := f.Blocks[0].Code[0], abi.AppendPorts(nil, f.Proc, f.Proc.Params, nil)
	header := f.SplitAt(0, 0)
	f.Blocks[0].Code = append(f.Blocks[0].Code, entry)
	f.Blocks[0].Stmt = ssa.NoStmt
	f.AddEdge(0, header)
	loop := tailLoop{header: header}
	var received []ssa.ID
	for _, id := range params {
		loop.ports = append(loop.ports, portOf(&f.Values[id]))
		received = append(received, f.AppendResult(entry, portOf(&f.Values[id]), f.Values[id].Type))
	}
	for i, id := range params {
		t, at := f.Values[id].Type, slices.Index(ports, loop.ports[i])
		if at >= 0 && f.Proc.Locals[f.Proc.Params[at]].Type == ir.GCPtr {
			t = ir.GCPtr
			received[i] = f.Emit(0, ssa.ToPtr, t, received[i], 0)
		}
		phi := f.NewPhi(header, t)
		f.Args(&f.Values[phi])[0] = received[i]
		loop.phis = append(loop.phis, phi)
		f.Replace(id, phi)
		f.Values[id].Aux = 0
		if t == ir.GCPtr {
			f.Values[id].Op = ssa.ToWord
		}
	}
	return loop
}

// loopBack ends the block of a call, which has been taken out of it, with a branch to the header. The entry
// check of the call was a preemption point, so the branch gets a poll.
func (in *Inliner) loopBack(loop *tailLoop, call *ssa.Value) {
	f, b := in.f, call.Block
	f.Blocks[b].Kind, f.Blocks[b].Stmt = ssa.Goto, call.Stmt
	incoming := make([]ssa.ID, len(loop.phis))
	for i, phi := range loop.phis {
		incoming[i] = f.Operand(call, loop.ports[i])
		if f.Values[phi].Type == ir.GCPtr {
			incoming[i] = f.Emit(b, ssa.ToPtr, ir.GCPtr, incoming[i], 0)
		}
	}
	if f.PollHandler != 0 {
		in.poll(call, loop.ports, incoming)
	}
	f.AddEdge(b, loop.header)
	for i, phi := range loop.phis {
		f.AppendArg(&f.Values[phi], incoming[i])
	}
}

// poll passes the global registers of a call through a poll, on their way to the ports of a loop.
func (in *Inliner) poll(call *ssa.Value, ports []abi.Port, incoming []ssa.ID) {
	f := in.f
	site := ssa.CallSite{Ports: []abi.Port{abi.TargetPort}, Poll: true, Pinned: f.Proc.FixedFrame}
	operands := []ssa.ID{f.SymbolPlus(f.PollHandler, 0)}
	for _, port := range [...]abi.Port{abi.SpLimPort, abi.HpPort} {
		if value := f.Operand(call, port); value != 0 {
			site.Ports, operands = append(site.Ports, port), append(operands, value)
		}
	}
	poll := f.AppendCall(call.Block, ssa.Call, call.Stmt, &site, operands)
	for i, port := range ports {
		if !port.IsNumbered() {
			incoming[i] = f.AppendResult(poll, port, ir.I64)
		}
	}
}

// accumulation is a call of the procedure itself, whose result is one term of what is then returned.
type accumulation struct{ call, result, sum ssa.ID }

// accumulate makes a loop of those calls, and reports whether it has.
func (in *Inliner) accumulate() bool {
	f := in.f
	found := in.findAccumulations()
	if len(found) == 0 {
		return false
	}
	op, t := f.Values[found[0].sum].Op, f.Values[found[0].sum].Type
	loop := in.makeHeader()
	total, identity := f.NewPhi(loop.header, ir.I64), f.Int(0)
	if op == ir.Mul {
		identity = f.Int(1)
	}
	f.Args(&f.Values[total])[0] = identity
	for _, a := range found {
		call := f.Values[a.call]
		f.Remarks.Done(call.Stmt, Topic, "made a loop of this recursion")
		in.removeTail(a.call)
		f.Replace(a.result, total)
		in.loopBack(&loop, &call)
		f.AppendArg(&f.Values[total], a.sum)
	}
	for id := range ssa.BlockID(len(f.Blocks)) {
		if exit := f.ExitOf(&f.Blocks[id]); exit != nil && exit.Op == ssa.Return {
			includeTotal(f, id, op, t, total)
		}
	}
	return true
}

// removeTail takes a call and the way out after it from their block. The global registers stay as they were.
func (in *Inliner) removeTail(call ssa.ID) {
	f := in.f
	id := f.Values[call].Block
	b := &f.Blocks[id]
	for _, result := range resultsOf(f, &f.Values[call]) {
		if v := &f.Values[result]; !portOf(v).IsNumbered() {
			f.Replace(result, f.PassedIn(v))
		}
	}
	if b.Kind == ssa.Exit {
		b.Code = b.Code[:len(b.Code)-1]
	} else {
		f.RemoveEdge(id, b.Succs[0])
	}
	b.Code = slices.DeleteFunc(b.Code, func(value ssa.ID) bool { return value == call })
}

var firstInteger = abi.NumberedPort(abi.Int, 0)

func includeTotal(f *ssa.Func, id ssa.BlockID, op ir.Op, t ir.Type, total ssa.ID) {
	b := &f.Blocks[id]
	last := len(b.Code) - 1
	exit := b.Code[last]
	sum := f.Emit(id, op, t, total, f.Operand(&f.Values[exit], firstInteger))
	b.Code[last], b.Code[last+1] = sum, exit
	v := &f.Values[exit]
	f.Args(v)[slices.Index(f.Calls[v.Aux].Ports, firstInteger)] = sum
}

// findAccumulations leaves alone a recursion that follows no pointer and would have no call left. If that missed its
// base case, the loop would spin for ever, where the recursion overflows the stack.
func (in *Inliner) findAccumulations() (found []accumulation) {
	f := in.f
	width, ok := in.resultWidth()
	if !ok {
		return nil
	}
	calls, followsPointer := 0, false
	for _, b := range f.Order {
		last := ssa.ID(0)
		for _, id := range f.Blocks[b].Code {
			switch v := &f.Values[id]; {
			case v.Op == ssa.Call && in.callsSelf(v) && f.Calls[v.Aux].Word == 0:
				calls++
				last = id
			case v.Base == ssa.BaseSp, v.HasEffect() && v.Op != ssa.Entry && v.Op != ssa.Return && v.Op != ssa.Trap:
				return nil
			}
		}
		a := accumulationOf(f, last)
		sum := &f.Values[a.sum]
		isLikeFirst := len(found) == 0 || sum.Op == f.Values[found[0].sum].Op && sum.Type == f.Values[found[0].sum].Type
		if a.sum != 0 && sum.Type.Size() >= width && isLikeFirst {
			found = append(found, a)
			followsPointer = followsPointer || passesLoad(f, &f.Values[last])
		}
	}
	if !followsPointer && calls == len(found) || !hasBaseCase(f) {
		return nil
	}
	return found
}

// resultWidth gives the bytes of the one integer that a small, recursive procedure with no checks returns.
func (in *Inliner) resultWidth() (width int, ok bool) {
	f, node := in.f, &in.plan.graph.Nodes[in.index]
	p := f.Proc
	if !node.Recursive || p.Checks != 0 || f.Globals.Assigned != 0 || node.Traits.Has(callgraph.ShapesFrame) {
		return 0, false
	}
	for _, id := range f.Order {
		exit := f.ExitOf(&f.Blocks[id])
		if exit != nil && exit.Op == ssa.Return && (countArguments(f, exit) != 1 || f.Operand(exit, firstInteger) == 0) {
			return 0, false
		}
	}
	if len(p.Results) != 1 || p.Results[0].IsFloatOrVector() || p.Results[0] == ir.GCPtr {
		return 0, false
	}
	return p.Results[0].Size(), true
}

func passesLoad(f *ssa.Func, call *ssa.Value) bool {
	return slices.ContainsFunc(f.Args(call), func(arg ssa.ID) bool { return f.Values[arg].Op == ssa.Load })
}

// hasBaseCase reports whether some path returns without a call.
func hasBaseCase(f *ssa.Func) bool {
	reached := make([]bool, len(f.Blocks))
	reached[0] = true
	for _, id := range f.Order {
		b := &f.Blocks[id]
		if !reached[id] || slices.ContainsFunc(b.Code, func(value ssa.ID) bool { return f.Values[value].Op == ssa.Call }) {
			continue
		}
		if exit := f.ExitOf(b); exit != nil && exit.Op == ssa.Return {
			return true
		}
		for _, succ := range b.Succs {
			reached[succ] = true
		}
	}
	return false
}

// accumulationOf examines the last call of a block, if that is not 0.
func accumulationOf(f *ssa.Func, call ssa.ID) accumulation {
	if call == 0 {
		return accumulation{}
	}
	const deepestTerm = 6
	v := &f.Values[call]
	a := accumulation{call: call, sum: returnedBy(f, v.Block)}
	for _, id := range f.Blocks[v.Block].Code[positionOf(f, v)+1:] {
		after := &f.Values[id]
		if f.MayTrap(after) {
			return accumulation{}
		}
		if after.Op == ssa.Result && portOf(after) == firstInteger {
			a.result = id
		}
	}
	sum := &f.Values[a.sum]
	if a.result == 0 || sum.Op != ir.Add && sum.Op != ir.Mul || a.countTerms(f, a.sum, deepestTerm) != 1 {
		return accumulation{}
	}
	return a
}

// returnedBy is the value that is returned straight after a block, or 0.
func returnedBy(f *ssa.Func, id ssa.BlockID) ssa.ID {
	last := &f.Blocks[id]
	if last.Kind == ssa.Goto && len(f.Blocks[last.Succs[0]].Code) == 1 {
		last = &f.Blocks[last.Succs[0]]
	}
	exit := f.ExitOf(last)
	if exit == nil || exit.Op != ssa.Return {
		return 0
	}
	returned := f.Operand(exit, firstInteger)
	if v := &f.Values[returned]; v.Op == ssa.Phi && exit.Block != id && v.Block == exit.Block {
		return f.Args(v)[slices.Index(last.Preds, id)]
	}
	return returned
}

// countTerms counts the times that the result is joined into a value by the operation of the sum. The count
// is over 1 if it is used in any other way.
func (a accumulation) countTerms(f *ssa.Func, id ssa.ID, depth int) (count int) {
	const unfit = 2
	v, sum := &f.Values[id], &f.Values[a.sum]
	switch {
	case id == a.result:
		return 1
	case v.Block != f.Values[a.call].Block || v.Op == ssa.Phi || v.Op == ssa.Result:
		return 0
	case depth == 0:
		return unfit
	}
	for _, arg := range f.Args(v) {
		count += a.countTerms(f, arg, depth-1)
	}
	if v.Op != sum.Op || v.Type != sum.Type {
		count *= unfit
	}
	return count
}
