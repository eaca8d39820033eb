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

	module   *ir.Module
	target   *mach.Target
	mentions []int32 // see graph
	procs    []procedure
	settled  bool
}

type procedure struct {
	private  bool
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

// New plans m. If main is not 0, no other Cmm code is linked with m but that which starts it there.
func New(m *ir.Module, target *mach.Target, main ir.SymbolID) *Plan {
	plan, g := Standard(m, target), survey(m, &target.Registers.Cmm)
	plan.mentions, plan.Sealed = g.mentions, main != 0 && m.Procs[m.Symbols[main].Index].Info == nil && g.isSealed()
	if !plan.Sealed && len(g.edges) == 0 {
		return plan
	}
	plan.procs = make([]procedure, len(m.Procs))
	if plan.Sealed {
		sealed := target.Registers
		sealed.Cmm, sealed.Passed = sealed.Sealed, sealed.Passed&g.read
		plan.Registers = &sealed
	}
	for i, private := range g.findPrivate(plan.Sealed) {
		if plan.procs[i].private = private; private {
			plan.procs[i].compiled.Add(1)
		}
	}
	plan.orderByHeight(g)
	return plan
}

// orderByHeight puts off each procedure for as long as it can, so that few have to wait for a callee.
func (plan *Plan) orderByHeight(g *graph) {
	heights := g.findHeights()
	starts := make([]int32, len(heights)+2)
	for _, height := range heights {
		starts[height+1]++
	}
	for i := range starts[1:] {
		starts[i+1] += starts[i]
	}
	for i, height := range heights {
		plan.Order[starts[height]], plan.procs[i].height = int32(i), height
		starts[height]++
	}
}

// Escapes reports whether a symbol's address is used other than as the target of a call.
func (plan *Plan) Escapes(symbol ir.SymbolID) bool { return plan.mentions[symbol] > 0 }

// Entry says how a procedure is entered, but not what it clobbers.
func (plan *Plan) Entry(index int32) (entry mach.Entry) {
	if entry.Private = plan.procs != nil && plan.procs[index].private; entry.Private && !plan.Sealed {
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
