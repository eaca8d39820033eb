package inline

import (
	"math"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// This file says where a callee may be inlined, and where that pays.
//
// Inlining saves time on each call: the call itself, and whatever the arguments let the callee drop (see
// estimate.go). It costs the growth of the code. A call is inlined if the growth is within an *allowance*,
// which is in proportion to the saving and to how often the call runs, to the power 3/4. That is less than 1,
// since an estimate of frequency cannot be trusted far. In cold code, the allowance is nothing.
//
// A program has time for fewer calls of a callee that takes long, so the frequency is discounted by that time.

// allowance is the growth that is worth a saving, at a call of some frequency.
func allowance(saving, frequency float32) int32 {
	root := math.Sqrt(float64(frequency))
	return int32(min(saving*growthPerSaving*float32(root*math.Sqrt(root)), largestCallee))
}

// savingOf is what a call or a jump itself costs. A call stays as far as the callee leaves by jumps, and only
// their own cost goes.
func savingOf(f *ssa.Func, call *ssa.Value, jumps float32) float32 {
	jump := float32(jumpOverhead + countArguments(f, call))
	if call.Op == ssa.Jump {
		return jump
	}
	rest := float32(callOverhead - jumpOverhead + len(f.Calls[call.Aux].Results))
	return jump + float32(rest*max(0, 1-jumps))
}

func absorbingPays(caller, callee int32, frequency float32) bool {
	return callee <= largestAbsorbed && caller+callee <= largestAbsorbing && frequency >= leastAbsorbed
}

// obstacle says why a body cannot stand in place of a call in f, which is procedure number `caller`, or returns "".
func (plan *Plan) obstacle(caller int32, f *ssa.Func, s site, callee *Body) string {
	call := &f.Values[s.call]
	site, own, other := &f.Calls[call.Aux], f.Proc, callee.Proc
	switch {
	case callee.immovable != "":
		return callee.immovable
	case other.Version > own.Version:
		return "it is for a better processor than its caller"
	case other.Checks != own.Checks || other.Layout != own.Layout && other.Checks != 0:
		return "it has other checks than its caller"
	case call.Op == ssa.Jump && site.NewSp != f.Frame.ReturnAddress:
		return "the jump passes a frame"
	case site.Word != 0 && callee.showsStack:
		return "the call is marked with a word, which the callee may look for"
	case site.Catches && (callee.showsStack || callee.mayFault):
		return "the call is in a try, and the callee may throw"
	case callee.reserved > 0 && plan.graph.Nodes[caller].Traits.Has(callgraph.ShapesFrame):
		return "it has a reserve, and the caller lays out its own frame"
	case callee.reserved > plan.roomForReserves(caller, other):
		return "its reserve would make the caller's frame too large"
	case !passesExactly(f, call, other) || !callee.returnsFit(f, s):
		return "the call does not match its parameters and results"
	case depthOf(own, call.Stmt)+1+callee.depth > deepest:
		return "too many inlined calls would lie within each other"
	}
	return ""
}

// roomForReserves allows for each frame of a recursion, and for a reserve pinning a stack that grows.
func (plan *Plan) roomForReserves(caller int32, callee *ir.Proc) int32 {
	p := plan.module.Procs[caller]
	switch {
	case p.Checks != 0:
		return 0
	case callee.Hints.Has(ir.Inline):
		return hintedReserved
	case plan.graph.Nodes[caller].Recursive || plan.graph.AddressTaken(p.Symbol):
		return fewReserved
	}
	return mostReserved
}

// choice is a body to inline at a call, or else why there is none.
type choice struct {
	body   *Body
	growth int32
	reason string
}

// choose decides on a call that names procedure number `index`: all of it, its fast paths, or nothing.
func (in *Inliner) choose(s site, index int32) choice {
	callee := in.bodyOf(index)
	if callee == nil {
		return choice{reason: in.plan.needsFrame(index)}
	}
	whole := in.weighWhole(s, index, callee)
	call := &in.f.Values[s.call]
	if whole.body != nil || callee.fastPaths == nil || call.Op != ssa.Call || in.f.Calls[call.Aux].Fallback {
		return whole
	}
	if part := in.weighFastPaths(s, index, callee); part.body != nil {
		return part
	}
	return whole
}

// bodyOf returns nil for a callee that has none, or whose body may not be complete yet.
func (in *Inliner) bodyOf(index int32) *Body {
	nodes := in.plan.graph.Nodes
	if !in.late && nodes[index].Height >= nodes[in.index].Height {
		return nil
	}
	in.plan.procs[index].published.Wait()
	return in.plan.procs[index].body
}

func (in *Inliner) weighWhole(s site, index int32, callee *Body) choice {
	f, proc := in.f, &in.plan.procs[index]
	call := &f.Values[s.call]
	if reason := in.plan.obstacle(in.index, f, s, callee); reason != "" {
		return choice{reason: reason}
	}
	copies := copiesAround(f.Proc, call.Stmt, callee.Proc.Symbol)
	switch {
	case index == in.index && copies < callee.recursionDepth() && s.frequency > 0 && !f.Calls[call.Aux].Fallback:
		return in.afford(callee, callee.size)
	case index == in.index || copies > 0:
		return choice{reason: "it is recursive"}
	case in.late && proc.absorbed && !s.duplicate:
		return choice{body: callee}
	case callee.recurs >= 1:
		return choice{reason: "it is recursive"}
	case callee.Proc.Hints.Has(ir.Inline) && len(callee.Values) <= in.hinted:
		in.hinted -= len(callee.Values)
		return choice{body: callee}
	}
	// Once all its calls are inlined a callee is left out, and each call earns its share of that.
	credit := sizeOf(f, call)
	if in.late && proc.removable && proc.sites > 1 && s.frequency > 0 {
		credit += min(callee.size, largestAbsorbed) / proc.sites / 2
	}
	return in.weigh(s, callee, savingOf(f, call, callee.jumps), credit)
}

// weigh compares the growth with the allowance. The credit is the code that goes.
func (in *Inliner) weigh(s site, callee *Body, saving float32, credit int32) choice {
	frequency := in.frequencyAt(s)
	if callee.Proc.Hints.Has(ir.Cold) {
		frequency = 0
	}
	limit := allowance(saving+mostBonus, frequency) + credit
	size, bonus := in.estimator.estimate(in.f, &in.f.Values[s.call], callee, limit)
	growth := size - credit
	saving += min(bonus, mostBonus)
	switch {
	case growth <= allowance(saving, frequency*callee.discount(saving)):
		return in.afford(callee, growth)
	case frequency == 0:
		return choice{reason: "the call is cold"}
	}
	return choice{reason: "it is too large for how often the call runs"}
}

// discount is less than 1 for a callee that takes long beside what inlining it saves.
func (body *Body) discount(saving float32) float32 {
	brief := float32(briefTime)
	if body.recurs+body.others < rarelyCalls {
		brief = briefLeafTime
	}
	return min(1, brief*saving/callOverhead/(body.time+1))
}

// afford refuses what the budget has no room for. Even a callee that adds no code takes time to copy.
func (in *Inliner) afford(callee *Body, growth int32) choice {
	const copiesPerInstruction = 8
	growth = max(growth, callee.size/copiesPerInstruction, 1)
	if growth > in.budget {
		return choice{reason: "the caller has grown as much as it may"}
	}
	return choice{body: callee, growth: growth}
}

// weighFastPaths lets a recursion take its own base case whatever the budget, since that saves the larger
// part of its calls.
func (in *Inliner) weighFastPaths(s site, index int32, callee *Body) choice {
	f, fast := in.f, callee.fastPaths
	call := &f.Values[s.call]
	// Until the late round, the callee may yet be absorbed whole.
	if !in.late || in.plan.obstacle(in.index, f, s, fast) != "" || !in.estimator.mayReturn(f, call, fast) {
		return choice{}
	}
	if index == in.index && callee.size <= recursiveSize && s.frequency > 0 {
		return choice{body: fast}
	}
	return in.weigh(s, fast, float32(savingOf(f, call, 0)*fast.share), sizeOf(f, call))
}

// recursionDepth is how many levels of itself a procedure takes in.
func (body *Body) recursionDepth() (depth int) {
	const mostLevels = 3
	total, level := body.size, body.size
	for body.recurs >= usualRecursion && body.others < body.recurs/2 && depth < mostLevels {
		level *= min(body.selfCalls, recursiveSize)
		total += level
		if total > recursiveSize {
			break
		}
		depth++
	}
	return depth
}
