package inline

import (
	"cmp"
	"slices"

	"github.com/cmmc/cmmc/lower/internal/construct"
	"github.com/cmmc/cmmc/lower/internal/opt"
	"github.com/cmmc/cmmc/lower/internal/preempt"
	"github.com/cmmc/cmmc/lower/internal/touch"
	"github.com/cmmc/cmmc/lower/ssa"
)

// Inliner serves one goroutine, for one procedure after another.
type Inliner struct {
	plan      *Plan
	index     int32 // of the procedure in hand
	f         *ssa.Func
	optimizer *opt.Optimizer
	polish    func()

	late   bool
	heat   float32 // as procedure.heat, but at least 1: a procedure that is called seldom may still run long
	budget int32   // the size that it may yet take in
	hinted int     // the values that it may yet take in because of hints

	// Calls are inlined in waves: those of the procedure, then those that came with their callees, and so on.
	wave, next []site
	priority   []int32
	decisions  []decision
	guesses    []guess

	copier    ssa.Copier
	estimator estimator
	origins   origins
	splicing  splicing
	paths     pathFinder
	touches   touch.Toucher
	polls     preempt.Replanner
}

// decision is what to do with a call: inline its callee, or test for some targets, or neither.
type decision struct {
	body    *Body
	guesses []guess
}

func (d decision) changes() bool { return d.body != nil || len(d.guesses) > 0 }

// Begin turns to the procedure that an optimiser has in hand, which is simplified. After each change, polish
// is to run the passes that show what the procedure comes to, and how often its blocks run.
func (in *Inliner) Begin(plan *Plan, index int32, o *opt.Optimizer, polish func()) {
	in.plan, in.index, in.f, in.optimizer, in.polish = plan, index, o.Func, o, polish
	in.origins.owned, in.late = nil, false
}

// Alone is for a procedure that takes no part in the rounds. It only replaces calls of libm by operations.
func (in *Inliner) Alone() {
	in.remarkOnKeptCalls()
	if in.plan.mayChange(in.index) && in.replaceMath() {
		in.cleanUp()
	}
}

// Early is the early round for the procedure in hand, which it leaves simplified.
func (in *Inliner) Early() {
	in.Alone()
	in.markColdCalls()
	in.polish()
	if !in.plan.mayChange(in.index) {
		return
	}
	in.heat = max(1, in.plan.heatOfRecursion(in.index))
	in.reoptimiseIf(in.loopTailCalls())
	in.setBudget()
	if in.inlineWaves() {
		in.reoptimise()
		in.reoptimiseIf(in.loopTailCalls())
	}
	in.reoptimiseIf(in.accumulate())
}

// MayGainLate reports whether Late could change a procedure. It only reads the saved body, which is quicker
// than restoring that.
func (in *Inliner) MayGainLate(plan *Plan, index int32) bool {
	proc := &plan.procs[index]
	if proc.hasConstants() || proc.body.Remarks != nil {
		return true
	}
	in.plan, in.index, in.f = plan, index, proc.body.Func
	in.late, in.heat = true, max(1, proc.heat)
	in.setBudget()
	in.guesses = in.guesses[:0]
	return slices.ContainsFunc(proc.body.sites, func(s site) bool { return in.decide(s).changes() })
}

// Late is the late round, which reports whether it has changed the procedure, and then leaves it simplified.
func (in *Inliner) Late() (changed bool) {
	// Simplifying may show the targets of more calls, and more constants.
	const mostRounds = 2
	in.late, in.heat = true, max(1, in.plan.procs[in.index].heat)
	changed = in.bindConstants()
	in.reoptimiseIf(changed)
	in.setBudget()
	for round := 0; round < mostRounds && in.inlineWaves(); round++ {
		in.reoptimise()
		in.reoptimiseIf(in.loopTailCalls())
		changed = true
	}
	return changed
}

// Finish follows the rounds, and reports whether it has left dead code. It forgets the guesses at branches,
// which can now be made with more around them.
func Finish(f *ssa.Func) (hasDeadCode bool) {
	for _, id := range f.Order {
		if b := &f.Blocks[id]; !b.Measured {
			b.Probability = 0
		}
	}
	f.EstimateFrequencies()
	return construct.ReclaimRegisters(f)
}

func (in *Inliner) setBudget() {
	in.budget = baseBudget
	in.hinted = hintedSize + hintedPerNode*in.plan.module.Procs[in.index].Size() - len(in.f.Values)
	if in.f.IsMeasured() {
		in.budget += measuredBudget
	}
	for _, id := range in.f.Order {
		in.budget += int32(len(in.f.Blocks[id].Code))
	}
}

func (in *Inliner) reoptimise() {
	in.cleanUp()
	in.polish()
}

func (in *Inliner) reoptimiseIf(changed bool) {
	if changed {
		in.reoptimise()
	}
}

func (in *Inliner) cleanUp() {
	in.optimizer.Invalidate(ssa.ChangedAll)
	in.polls.Replan(in.f, &in.touches)
	in.optimizer.Simplify()
}

func (in *Inliner) inlineWaves() (changed bool) {
	f := in.f
	in.wave = in.wave[:0]
	for _, id := range f.Order {
		b := &f.Blocks[id]
		for at, value := range b.Code {
			if isSite(f, &f.Values[value]) {
				in.wave = append(in.wave, site{call: value, position: int32(at), frequency: frequencyOfCalls(f, b)})
			}
		}
	}
	for len(in.wave) > 0 {
		in.decideWave()
		in.next = in.next[:0]
		// From last to first, the rest of a block has to be split off only once.
		for i, d := range slices.Backward(in.decisions) {
			if d.changes() {
				in.replace(in.wave[i], d)
				changed = true
			}
		}
		in.wave, in.next = in.next, in.wave
	}
	return changed
}

// decideWave lets the most frequent calls have the budget first.
func (in *Inliner) decideWave() {
	in.priority, in.decisions, in.guesses = in.priority[:0], in.decisions[:0], in.guesses[:0]
	for i := range in.wave {
		in.priority = append(in.priority, int32(i))
		in.decisions = append(in.decisions, decision{})
	}
	slices.SortStableFunc(in.priority, func(a, b int32) int { return cmp.Compare(in.wave[b].frequency, in.wave[a].frequency) })
	for _, i := range in.priority {
		in.decisions[i] = in.decide(in.wave[i])
	}
}

func (in *Inliner) decide(s site) decision {
	f := in.f
	call := &f.Values[s.call]
	target := &f.Args(call)[0]
	if f.Values[*target].Op == ssa.Copy {
		*target = f.Resolve(*target)
	}
	if !f.Values[*target].IsConstant() {
		return decision{guesses: in.guess(s)}
	}
	index, ok := in.plan.indexOf(f.Callee(call))
	if !ok {
		in.remark(call, choice{reason: notDefined})
		return decision{}
	}
	chosen := in.choose(s, index)
	in.budget -= chosen.growth
	in.remark(call, chosen)
	return decision{body: chosen.body}
}
