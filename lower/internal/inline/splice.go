package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file puts a body in the place of a call. The caller's block is split, the callee's parameters become
// the arguments, and its returns go to the rest of the block, where the results become phis:
//
//	call &f R1=a                b1: goto b2
//	r = result R1       =>      b2: x = add a, 1; goto b3       (the body of f)
//	...                         b3: r = phi x; ...
//
// A jump of the callee's becomes a call, followed by such a return. In place of a jump, the callee's
// exits stay as they are. Its reserves lie below those that are open at the call.

// splicing is the call that is being replaced.
type splicing struct {
	site
	value    ssa.Value
	callSite ssa.CallSite
	operands []ssa.ID
	results  []ssa.ID    // which are in no block for now
	rest     ssa.BlockID // what follows a call
	returned []ssa.ID    // for each predecessor of rest, a value for each of the results
}

// replace carries out a decision.
func (in *Inliner) replace(s site, d decision) {
	from := in.detach(s)
	if d.body != nil {
		in.f.AddEdge(from, in.paste(d.body))
	} else {
		in.testGuesses(from, d.guesses)
	}
	in.joinResults()
}

// detach takes a call out of its block, which it returns without a successor.
func (in *Inliner) detach(s site) ssa.BlockID {
	f, sp := in.f, &in.splicing
	call := &f.Values[s.call]
	sp.site, sp.value, sp.callSite = s, *call, f.Calls[call.Aux]
	sp.operands = append(sp.operands[:0], f.Args(call)...)
	sp.returned, sp.results = sp.returned[:0], sp.results[:0]
	head := call.Block
	if call.Op == ssa.Jump {
		b := &f.Blocks[head]
		b.Kind, b.Code = ssa.Goto, b.Code[:len(b.Code)-1]
		sp.callSite.FrameEnd, sp.callSite.ScopeLow = f.Frame.ReturnAddress, f.Frame.ReturnAddress
		sp.callSite.Pinned = f.Proc.FixedFrame
		return head
	}
	at := positionOf(f, call)
	sp.results = append(sp.results, f.ResultsAfter(head, at)...)
	sp.rest = f.SplitAt(head, at)
	rest := &f.Blocks[sp.rest]
	rest.Code = slices.Delete(rest.Code, 0, len(sp.results))
	f.Blocks[head].Stmt = call.Stmt
	return head
}

func (sp *splicing) operand(port abi.Port) ssa.ID {
	return sp.operands[slices.Index(sp.callSite.Ports, port)]
}

// paste adds a copy of a body in place of the call, and returns its first block.
func (in *Inliner) paste(body *Body) ssa.BlockID {
	f, sp := in.f, &in.splicing
	in.origins.begin(f, body.Proc, sp.value.Stmt)
	in.mergeFrame(body)
	ownNamings := len(f.Namings)
	entry := in.copier.Paste(f, body.Func)
	for i := range f.Namings[ownNamings:] {
		n := &f.Namings[ownNamings+i]
		n.Inlined = in.origins.copyCall(n.Inlined)
	}
	params := parameters(body.Func)
	code := f.Blocks[entry].Code
	for _, id := range code[1 : 1+len(params)] {
		f.Replace(id, sp.operand(portOf(&f.Values[id])))
	}
	f.Blocks[entry].Code = slices.Delete(code, 0, 1)

	index, _ := in.plan.indexOf(body.Proc.Symbol)
	nested := site{duplicate: sp.duplicate || !in.plan.procs[index].absorbed, guessed: sp.guessed}
	for i := range ssa.BlockID(len(body.Blocks)) {
		nested.frequency = float32(sp.frequency * frequencyOfCalls(body.Func, &body.Blocks[i]))
		in.adoptBlock(entry+i, body, nested)
	}
	return entry
}

func (in *Inliner) mergeFrame(body *Body) {
	f, low := in.f, in.splicing.callSite.ScopeLow
	own, other := &f.Frame, &body.Frame
	f.Globals.Named |= body.Globals.Named
	f.Globals.Assigned |= body.Globals.Assigned
	own.NamesHp = own.NamesHp || other.NamesHp
	own.HoldsRoom = own.HoldsRoom || other.HoldsRoom
	own.UnplannedPolls = own.UnplannedPolls || other.UnplannedPolls
	if body.reserved == 0 {
		return
	}
	own.Low = min(own.Low, low-body.reserved)
	for _, area := range other.Reserves {
		area.Low, area.High = area.Low+low, area.High+low
		if !slices.Contains(own.Reserves, area) {
			own.Reserves = append(own.Reserves, area)
		}
	}
}

// adoptBlock makes a pasted block part of the caller, and lists its calls for the next wave.
func (in *Inliner) adoptBlock(id ssa.BlockID, body *Body, nested site) {
	f, sp := in.f, &in.splicing
	b := &f.Blocks[id]
	if b.Stmt == ssa.NoStmt {
		b.Stmt = sp.value.Stmt
	} else {
		b.Stmt = in.origins.stubOf(b.Stmt)
	}
	for _, phi := range b.Phis {
		f.Values[phi].Stmt = ssa.NoStmt
	}
	for at, value := range b.Code {
		v := &f.Values[value]
		if v.Op == ssa.Copy {
			continue
		}
		v.Stmt = in.origins.stubOf(v.Stmt)
		if v.Base == ssa.BaseSp {
			v.Aux += int64(sp.callSite.ScopeLow)
		}
		if v.Op == ssa.Call {
			sp.nest(&f.Calls[v.Aux], body.reserved != 0)
		}
		if isSite(f, v) && !body.isPartial() {
			nested.call, nested.position = value, int32(at)
			in.next = append(in.next, nested)
		}
	}
	if exit := f.ExitOf(b); exit != nil && exit.Op != ssa.Trap {
		in.adoptExit(id, body)
	}
}

// nest puts the frame of a callee's call within that of the call being replaced.
func (sp *splicing) nest(inner *ssa.CallSite, hasReserves bool) {
	outer := &sp.callSite
	if !hasReserves {
		inner.ScopeLow, inner.Pinned, inner.Copyable = 0, false, outer.Copyable
	}
	inner.FrameEnd = outer.FrameEnd
	inner.ScopeLow += outer.ScopeLow
	inner.Pinned = inner.Pinned || outer.Pinned
}

func (in *Inliner) adoptExit(id ssa.BlockID, body *Body) {
	f, sp := in.f, &in.splicing
	b := &f.Blocks[id]
	last := b.Code[len(b.Code)-1]
	exit := &f.Values[last]
	site := &f.Calls[exit.Aux]
	switch {
	case sp.value.Op == ssa.Jump:
		site.NewSp = sp.callSite.NewSp
	case exit.Op == ssa.Return:
		b.Code = b.Code[:len(b.Code)-1]
		for _, result := range sp.results {
			sp.returned = append(sp.returned, f.Operand(exit, portOf(&f.Values[result])))
		}
		in.goToRest(id)
	case body.isPartial():
		b.Code = b.Code[:len(b.Code)-1]
		in.keepCall(id)
	default:
		exit.Op = ssa.Call
		site.Results = append(site.Results[:0], sp.callSite.Results...)
		sp.nest(site, false)
		in.receive(last)
	}
}

// keepCall ends a block with the call as it was, for when nothing that was inlined applies.
func (in *Inliner) keepCall(b ssa.BlockID) {
	f, sp := in.f, &in.splicing
	site := sp.callSite
	site.Fallback = true
	if sp.value.Op == ssa.Jump {
		site.FrameEnd, site.ScopeLow, site.Pinned = 0, 0, false
		f.Blocks[b].Kind = ssa.Exit
		f.AppendCall(b, ssa.Jump, sp.value.Stmt, &site, sp.operands)
		return
	}
	in.receive(f.AppendCall(b, sp.value.Op, sp.value.Stmt, &site, sp.operands))
}

// receive takes the results of a call that ends its block to the rest of the caller.
func (in *Inliner) receive(call ssa.ID) {
	f, sp := in.f, &in.splicing
	for _, id := range sp.results {
		result := f.Values[id]
		sp.returned = append(sp.returned, f.AppendResult(call, portOf(&result), result.Type))
	}
	in.goToRest(f.Values[call].Block)
}

func (in *Inliner) goToRest(b ssa.BlockID) {
	in.f.Blocks[b].Kind = ssa.Goto
	in.f.AddEdge(b, in.splicing.rest)
}

// joinResults makes phis of the results, which keep their names and so their uses. What the call kept alive
// must now live through all that stands in its place.
func (in *Inliner) joinResults() {
	f, sp := in.f, &in.splicing
	if sp.value.Op == ssa.Jump {
		return
	}
	rest := &f.Blocks[sp.rest]
	for i, id := range sp.results {
		phi := &f.Values[id]
		*phi = ssa.Value{Op: ssa.Phi, Type: ssa.PhiType(phi.Type), Block: sp.rest, Stmt: ssa.NoStmt}
		args := f.NewList(phi, len(rest.Preds))
		for pred := range args {
			args[pred] = sp.returned[pred*len(sp.results)+i]
		}
		rest.Phis = append(rest.Phis, id)
	}
	for _, pointer := range f.Kept(&sp.value) {
		in.touches.KeepUntil(pointer, sp.rest)
	}
}

// testGuesses ends a block with a test for each guess in turn, and the indirect call if all fail.
func (in *Inliner) testGuesses(from ssa.BlockID, guesses []guess) {
	f, sp := in.f, &in.splicing
	frequency := sp.frequency
	sp.guessed, sp.duplicate = true, true
	for _, g := range guesses {
		sp.frequency = float32(frequency * g.probability)
		matched, next := in.paste(g.body), f.NewBlock()
		f.Blocks[from].Stmt, f.Blocks[next].Stmt = sp.value.Stmt, sp.value.Stmt
		matches := f.Emit(from, ir.Eq, ir.I64, sp.operands[0], f.SymbolPlus(g.body.Proc.Symbol, 0))
		f.Branch(from, matches, matched, next)
		f.Blocks[from].Bias = g.bias
		from = next
	}
	in.keepCall(from)
}
