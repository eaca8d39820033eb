package inline

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/internal/analysis/memory"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Body is a procedure as the early round left it, with what its callers need to know.
type Body struct {
	*ssa.Func

	size       int32   // roughly its instructions
	time       float32 // roughly the instructions that a call of it runs, with its callees
	depth      int32   // of the calls that are inlined in it
	immovable  string  // why it needs a frame of its own, or ""
	reserved   int32   // bytes of its frame that are still in use
	sites      []site
	recurs     float32 // calls of itself, for each entry
	others     float32 // other calls and jumps, and calls of C
	jumps      float32 // the share of its entries that leave by a jump
	selfCalls  int32
	showsStack bool // something may look at the frames beneath it while it runs
	mayFault   bool
	returns    []ssa.ID

	fastPaths *Body   // see partial.go
	share     float32 // in those, of the calls that they serve
}

// isPartial reports whether the body is the fast paths of another.
func (body *Body) isPartial() bool { return body.share != 0 }

// site is a call or a jump in the convention of Cmm.
type site struct {
	call      ssa.ID
	position  int32   // in the Code of its block
	frequency float32 // for each entry to the procedure; 0 if it is cold
	duplicate bool    // it came with a copy of a procedure that is also compiled on its own
	guessed   bool    // it was inlined as part of a guess at an indirect call
}

// isSite reports whether v is one.
func isSite(f *ssa.Func, v *ssa.Value) bool {
	return v.Op == ssa.Jump || v.Op == ssa.Call && !f.IsPoll(v) && !f.CallsC(v)
}

func frequencyOf(b *ssa.Block) float32 {
	if b.Cold {
		return 0
	}
	return b.Frequency
}

// frequencyOfCalls is frequencyOf with a floor for each loop around the block. Guesses multiply, so that a row of
// tests which nearly always pass would otherwise leave the loops after it with next to nothing.
func frequencyOfCalls(f *ssa.Func, b *ssa.Block) float32 {
	if b.Cold || b.Loop == 0 {
		return frequencyOf(b)
	}
	floor := float32(leastInLoop)
	for range min(f.Loops[b.Loop].Depth, mostLoopLevels) - 1 {
		floor *= perLoopLevel
	}
	return max(b.Frequency, floor)
}

// Save makes the body of the procedure in hand, which it leaves in no state for anything but Restore.
func (in *Inliner) Save() *Body {
	body := in.describe()
	if in.plan.mayBeCalled(in.index) && body.size > leastWithFastPaths || body.selfCalls > 0 {
		body.fastPaths = in.findFastPaths(body)
	}
	return body
}

// SaveFinal is Save after the late round, when no caller will look at the body.
func (in *Inliner) SaveFinal() *Body { return &Body{Func: in.copier.Save(in.f)} }

// Restore takes a body in hand.
func (in *Inliner) Restore(f *ssa.Func, body *Body) { in.copier.Restore(f, body.Func) }

func (in *Inliner) describe() *Body {
	f := in.copier.Save(in.f)
	body := &Body{Func: f, immovable: in.plan.needsFrame(in.index), showsStack: f.Proc.Checks != 0 && len(f.Loops) > 1}
	size := int32(0)
	for i := range f.Blocks {
		b := &f.Blocks[i]
		own := branchSize(b)
		for at, id := range b.Code {
			own += sizeOf(f, &f.Values[id])
			body.note(b, at)
			if v := &f.Values[id]; v.Op == ssa.Call || v.Op == ssa.Jump || v.Op == ssa.CCall {
				body.time += float32(min(frequencyOf(b), repeatsInTime) * in.timeOf(f, v))
				body.showsStack = body.showsStack || f.SummaryOf(v).Has(callgraph.Safepoint)
			}
		}
		body.time += float32(min(frequencyOf(b), repeatsInTime) * float32(own))
		size += weighted(own, b)
	}
	const valuesPerInstruction = 6 // whatever it comes to, all of it has to be copied
	body.size = 1 + max(size/warmWeight, int32(len(f.Values))/valuesPerInstruction)
	for i := range f.Proc.Inlined {
		body.depth = max(body.depth, depthOfCall(f.Proc, int32(i+1)))
	}
	return body
}

// timeOf estimates a callee. A call round a recursion counts as one more call of the procedure in hand.
func (in *Inliner) timeOf(f *ssa.Func, call *ssa.Value) float32 {
	nodes := in.plan.graph.Nodes
	index, ok := in.plan.indexOf(f.Callee(call))
	switch {
	case f.Callee(call) == 0 || f.IsSeldomTaken(call):
		return 0
	case ok && nodes[index].Component == nodes[in.index].Component:
		return float32(unknownTime * (1 - in.plan.tightnessOf(index)))
	case ok && in.bodyOf(index) != nil:
		return min(in.bodyOf(index).time, longestTime)
	}
	return unknownTime
}

func (body *Body) note(b *ssa.Block, at int) {
	id := b.Code[at]
	v := &body.Values[id]
	body.mayFault = body.mayFault || memory.MayFault(body.Func, v) || v.IsAtomic() || v.Op == ssa.Trap
	switch {
	case v.Base == ssa.BaseSp:
		body.reserved = -body.Frame.Low
	case v.Op == ssa.CCall:
		body.others += frequencyOf(b)
	case v.Op == ssa.Return:
		body.returns = append(body.returns, id)
	case isSite(body.Func, v):
		body.sites = append(body.sites, site{call: id, position: int32(at), frequency: frequencyOfCalls(body.Func, b)})
		if body.Calls[v.Aux].Word != 0 {
			body.immovable = "it marks a call with a word"
		}
		if v.Op == ssa.Call && body.Callee(v) == body.Proc.Symbol {
			body.selfCalls++
			body.recurs += frequencyOf(b)
		} else if !body.IsSeldomTaken(v) { // such a one mostly comes to a test, and not to a call
			body.others += frequencyOf(b)
		}
		if v.Op == ssa.Jump {
			body.jumps += frequencyOf(b)
		}
	}
}

// needsFrame says why no part of a procedure can be inlined, or returns "".
func (plan *Plan) needsFrame(index int32) string {
	p, traits := plan.module.Procs[index], plan.graph.Nodes[index].Traits
	switch {
	case p.Hints.Has(ir.NoInline):
		return "it is marked noinline"
	case traits.Has(callgraph.SeesConvention | callgraph.ShapesFrame):
		return "it can see its stack or its registers"
	case traits.Has(callgraph.CallsSetjmp):
		return "longjmp may come back to its frame"
	case len(p.Addressed) > 0:
		return "the addresses of its labels are taken"
	case p.CScratch != 0:
		return "it keeps data on the C stack"
	}
	return ""
}

// Cold code takes room, but not in the caches.
const (
	warmWeight = 2
	coldWeight = 1
)

func weighted(size int32, b *ssa.Block) int32 {
	if b.Cold {
		return size * coldWeight
	}
	return size * warmWeight
}

// sizeOf is roughly the number of instructions that a value takes.
func sizeOf(f *ssa.Func, v *ssa.Value) int32 {
	switch v.Op {
	case ssa.Entry, ssa.Result, ssa.Copy, ssa.ToPtr, ssa.ToWord, ssa.Keep, ssa.Return, ssa.Trap:
		return 0
	}
	if v.HasCallSite() {
		return 2 + countArguments(f, v)
	}
	return 1
}

func branchSize(b *ssa.Block) int32 {
	switch b.Kind {
	case ssa.If:
		return 1
	case ssa.Switch:
		return int32(3 + len(b.Succs) + len(b.Table.Cases)/4)
	}
	return 0
}

func countArguments(f *ssa.Func, call *ssa.Value) (count int32) {
	for _, port := range f.Calls[call.Aux].Ports {
		if port.IsNumbered() {
			count++
		}
	}
	return count
}

// parameters lists the Results of the Entry, which are the parameters and global registers that f uses.
func parameters(f *ssa.Func) []ssa.ID { return f.ResultsAfter(0, 0) }

func portOf(result *ssa.Value) abi.Port { return abi.Port(result.Aux) }

// resultsOf lists the Results of a call.
func resultsOf(f *ssa.Func, call *ssa.Value) []ssa.ID {
	return f.ResultsAfter(call.Block, positionOf(f, call))
}

// positionOf finds a value in its block. The search is short for one that is about to be inlined, since
// what follows it has been split off.
func positionOf(f *ssa.Func, v *ssa.Value) int {
	for i, id := range slices.Backward(f.Blocks[v.Block].Code) {
		if &f.Values[id] == v {
			return i
		}
	}
	panic("inline: a value is not in its block")
}

// passesExactly reports whether a call or a jump in f passes just what a procedure takes.
func passesExactly(f *ssa.Func, call *ssa.Value, callee *ir.Proc) bool {
	var numbering abi.Numbering
	args, ports := f.Args(call)[1:], f.Calls[call.Aux].Ports[1:]
	if int(countArguments(f, call)) != len(callee.Params) {
		return false
	}
	for i, param := range callee.Params {
		t := callee.Locals[param].Type
		if ports[i] != numbering.Next(t, ir.InOrder) || !agree(f.Values[args[i]].Type, t) {
			return false
		}
	}
	return true
}

// agree reports whether a value of one type can stand for one of another. All integers live in whole registers.
func agree(a, b ir.Type) bool { return a == b || !a.IsFloatOrVector() && !b.IsFloatOrVector() }

// returnsFit reports whether every return of a body gives what a call in f takes.
func (body *Body) returnsFit(f *ssa.Func, s site) bool {
	call := &f.Values[s.call]
	if call.Op == ssa.Jump {
		return true
	}
	floats := false
	for _, port := range f.Calls[call.Aux].Results {
		floats = floats || port.Class() == abi.Float
		if slices.ContainsFunc(body.returns, func(id ssa.ID) bool { return body.Operand(&body.Values[id], port) == 0 }) {
			return false
		}
	}
	if !floats {
		return true
	}
	for _, id := range f.ResultsAfter(call.Block, int(s.position)) {
		result := &f.Values[id]
		for _, exit := range body.returns {
			if !agree(body.Values[body.Operand(&body.Values[exit], portOf(result))].Type, result.Type) {
				return false
			}
		}
	}
	return true
}
