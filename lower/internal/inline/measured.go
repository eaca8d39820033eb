package inline

import (
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/ssa"
)

// With a profile, the inliner need not guess how often a call runs, nor where an indirect one goes.

const (
	// hotCall is the share of a program's branches and calls from which a call that was measured counts as
	// hotter than any that was estimated.
	hotCall = 1.0 / 16_000
	// measuredBudget is what a procedure that ran may take in besides, since little of it goes to calls that are cold.
	measuredBudget = 3000
)

// frequencyAt is how often a call runs, on the scale that allowance takes. The count of a call that came with
// an inlined body is that of all its copies, which is near enough. A call that ran at all is never put below its
// estimate, since its arguments may speed up a callee that runs long.
func (in *Inliner) frequencyAt(s site) float32 {
	estimate := float32(0)
	if s.frequency != 0 && !in.f.Proc.Hints.Has(ir.Cold) {
		estimate = min(max(s.frequency, leastFrequency)*in.heat, mostFrequency)
	}
	_, source, ok := sourceOf(in.f, &in.f.Values[s.call])
	switch {
	case !ok || source.Measured == nil:
		return estimate
	case source.Measured.Heat == 0 || s.frequency == 0:
		return 0
	}
	return max(estimate, source.Measured.Heat*(mostFrequency/hotCall))
}

// measuredTargets lists those that a call has reached. If the profile is stale, some may no longer be fit to guess.
func (plan *Plan) measuredTargets(m *ir.Measure) (list []candidate) {
	for _, callee := range m.Callees {
		if !plan.testPays(float64(callee.Share), 0) {
			break
		}
		index, _ := plan.indexOf(callee.Symbol)
		if plan.graph.AddressTaken(callee.Symbol) && plan.procs[index].body != nil {
			list = append(list, candidate{target: callee.Symbol, probability: float64(callee.Share)})
		}
	}
	return list
}

// biasOfTest is that of the test for a target, given the probability of passing all the tests before it.
func biasOfTest(source *ir.Call, probability, untested float64) (bias ssa.Bias) {
	if probability >= nearlyCertain*untested {
		bias.Likely = ir.Likely
	}
	if source.Measured != nil {
		const nearlyAlways = 0.999
		bias.Measured, bias.Probability = true, float32(min(probability/max(untested, probability), nearlyAlways))
	}
	return bias
}
