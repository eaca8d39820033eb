package driver

import (
	"slices"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/internal/loader"
)

// The loader learns of these kinds of reach by [loader.Proc.PlainC], since objects of earlier
// versions do not record them.
const (
	unknownC  = (loader.Anything + 1) << iota // it calls C that may depend on its OS thread, or keep a pointer
	callsBack                                 // it calls procedures by way of C's convention
)

// findReach says what each procedure may come to do, with all that it calls.
func findReach(g *callgraph.Graph) []loader.Reach {
	reach := make([]loader.Reach, len(g.Nodes))
	for i, p := range g.Module.Procs {
		traits := g.Nodes[i].Traits
		reach[i] = bodyReach(p, traits) | reachInC(traits)
		if p.Hints.Has(ir.Replaceable) {
			reach[i] |= unknownC
		}
		if p.Export != nil || p.Info != nil || p.Checks != 0 {
			reach[i] |= loader.Anything
		}
	}
	callgraph.Propagate(g, reach, callgraph.AnyEdge)
	return reach
}

func bodyReach(p *ir.Proc, traits callgraph.Traits) (reach loader.Reach) {
	const needsThread = callgraph.SeesConvention | callgraph.ShapesFrame | callgraph.SetsRegister | callgraph.UsesMacro |
		callgraph.Suspends | callgraph.CallsPointer | callgraph.CallsData
	if traits.Has(needsThread) || p.ReadsRegisters || p.Hints.Has(ir.Replaceable) {
		return loader.Anything
	}
	if traits.Has(callgraph.CallsSlowC | callgraph.MakesSyscall) {
		reach |= loader.MayWait
	}
	if traits.Has(callgraph.CallsExternal) {
		reach |= loader.CallsOut
	}
	return reach
}

func reachInC(traits callgraph.Traits) loader.Reach {
	switch {
	// MachSp is an address on the OS thread's stack.
	case traits.Has(callgraph.CallsUnknownC | callgraph.MakesSyscall | callgraph.ReadsMachSp):
		return unknownC
	case traits.Has(callgraph.CallsBack):
		return callsBack
	}
	return 0
}

// findPlainC returns the test of whether a procedure reaches no unknown C. One that makes indirect
// calls may reach any procedure of its module.
func findPlainC(reach []loader.Reach) func(proc int) bool {
	anyUnknown := slices.ContainsFunc(reach, func(r loader.Reach) bool { return r&unknownC != 0 })
	return func(proc int) bool {
		return !anyUnknown || reach[proc]&(unknownC|callsBack|loader.UsesThread) == 0
	}
}
