// Package linkage decides how the procedures of a module call each other.
//
// A private procedure is reached by the machine's own call, so that its return is predicted, and its
// callers keep values in the registers that it leaves alone. Its frames have no tables. So it must
// be closed: nothing that it reaches may look at the stack.
//
// A whole program whose procedures are all closed is sealed. They are then all private, even when
// called through a pointer, and take more arguments in registers.
package linkage

import (
	"sync"

	"github.com/cmmc/cmmc/internal/callgraph"
	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/mach"
)

// Plan is the linkage of a module. Procedures are named by their index in it.
type Plan struct {
	Sealed    bool
	Registers *abi.Registers
	// Order lists the procedures with callees first, as far as cycles allow.
	Order []int32

	module  *ir.Module
	target  *mach.Target
	procs   []procedure
	settled bool
}

type procedure struct {
	private  bool
	enclosed bool  // it is private, and nothing can use a standard entry
	height   int32 // more than that of its callees, as far as cycles allow
	compiled sync.WaitGroup
	clobbers abi.RegSet
}

// Standard returns the plan in which no procedure is private.
func Standard(m *ir.Module, target *mach.Target) *Plan {
	plan := &Plan{Registers: &target.Registers, module: m, target: target, Order: make([]int32, len(m.Procs))}
	for i := range plan.Order {
		plan.Order[i] = int32(i)
	}
	return plan
}

// New plans the module of g. If main is not 0, no other Cmm code is linked with it but that which starts
// it there.
func New(g *callgraph.Graph, target *mach.Target, main ir.SymbolID) *Plan {
	m := g.Module
	plan := Standard(m, target)
	plan.Sealed = main != 0 && m.Proc(main).Info == nil && isSealed(g)
	if !plan.Sealed && !g.HasEdges() {
		return plan
	}
	plan.procs = make([]procedure, len(m.Procs))
	if plan.Sealed {
		sealed := target.Registers
		sealed.Cmm = sealed.Sealed
		sealed.Passed &= g.ReadRegisters
		if named := g.ReadRegisters | g.SetRegisters; !named.Has(ir.BaseReg) {
			sealed.Allocatable |= sealed.BaseReg.Set()
		}
		plan.Registers = &sealed
	}
	for i, found := range findObstacles(g, plan.Sealed) {
		if found == 0 {
			plan.procs[i].private = true
			plan.procs[i].compiled.Add(1)
		}
	}
	if !plan.Sealed {
		plan.findEnclosed(g)
	}
	plan.orderByHeight(g)
	return plan
}

// orderByHeight puts off each procedure for as long as it can, so that few have to wait for a callee.
func (plan *Plan) orderByHeight(g *callgraph.Graph) {
	starts := make([]int32, len(g.Nodes)+2)
	for i := range g.Nodes {
		starts[g.Nodes[i].Height+1]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	for i := range g.Nodes {
		height := g.Nodes[i].Height
		plan.procs[i].height = height
		plan.Order[starts[height]] = int32(i)
		starts[height]++
	}
}

// Entry says how a procedure is entered, but not what it clobbers.
func (plan *Plan) Entry(index int32) (entry mach.Entry) {
	entry.Private = plan.procs != nil && plan.procs[index].private
	entry.Enclosed = entry.Private && plan.procs[index].enclosed
	if entry.Private && !plan.Sealed && !entry.Enclosed {
		entry.Offset = plan.target.PrivateEntry
	}
	return entry
}

// Callee says how a procedure calls a symbol, or a pointer if that is 0. It waits until a private
// callee is Done, unless that may come later in the Order.
func (plan *Plan) Callee(caller int32, symbol ir.SymbolID) mach.Callee {
	callee := mach.Callee{Entry: mach.Entry{Private: plan.Sealed}, Clobbers: abi.AllRegs}
	if s := &plan.module.Symbols[symbol]; s.Kind == ir.ProcSymbol && plan.Entry(s.Index).Private {
		callee.Entry = plan.Entry(s.Index)
		if p := &plan.procs[s.Index]; p.height < plan.procs[caller].height {
			p.compiled.Wait()
			callee.Clobbers = p.clobbers
		}
	}
	return callee
}

// Done tells a procedure's callers which registers it changes.
func (plan *Plan) Done(index int32, clobbers abi.RegSet) {
	if plan.Entry(index).Private && !plan.settled {
		plan.procs[index].clobbers = clobbers
		plan.procs[index].compiled.Done()
	}
}

// Settle follows when all procedures are Done, and lets them be compiled again in any order.
func (plan *Plan) Settle() { plan.settled = true }
