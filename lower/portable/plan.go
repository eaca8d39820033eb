package portable

import (
	"slices"

	"github.com/cmmc/cmmc/internal/ir"
	"github.com/cmmc/cmmc/lower/abi"
	"github.com/cmmc/cmmc/lower/ssa"
)

// style is the calling convention that a procedure gets.
type style uint8

const (
	// A standard procedure is a step, with frames on the Cmm stack just as machine code has them.
	standard style = iota
	// A direct one is a function with parameters and a frame on the C stack. It returns R1, and leaves other
	// results in the machine. Nothing that it reaches can see the stack, and it is in no cycle of jumps.
	direct
	// In a sealed program, one that is in such a cycle is a step that calls as a direct one does. It returns by
	// ending the run, and so does the step of every other descriptor there.
	trampolined
	// A raw entry that calls only on the C stack is a C function as it stands. Any other runs a standard body.
	simpleEntry
)

// mostSharedStack is the largest frame that may go on a C stack of unknown size.
const mostSharedStack = 4096

// graph has the successors of each procedure, and last those of a call through a pointer.
type graph [][]int32

// chooseStyles also settles whether the program is sealed.
func (u *unit) chooseStyles() {
	pointer := int32(len(u.Procs))
	calls, jumps := make(graph, pointer+1), make(graph, pointer+1)
	needsCmmStack := make([]bool, pointer+1)
	u.Sealed = u.Sealed && u.HasDeepStack
	for i, p := range u.Procs {
		if p == nil {
			continue
		}
		needsCmmStack[i] = p.MayShowStack
		isC := p.Proc.Style == ir.CEntry
		if u.isAddressTaken[p.Proc.Symbol] {
			jumps[pointer] = append(jumps[pointer], int32(i))
		}
		u.Sealed = u.Sealed && len(p.Proc.Params) <= mostValues
		p.eachTransfer(func(v *ssa.Value) {
			ports := p.Calls[v.Aux].Ports
			u.Sealed = u.Sealed && !exceeds(ports, mostValues) && !exceeds(p.Calls[v.Aux].Results, mostValues)
			switch v.Op {
			case ssa.ReturnToC:
				needsCmmStack[i], u.Sealed = true, u.Sealed && isC
			case ssa.Return:
				needsCmmStack[i] = needsCmmStack[i] || exceeds(ports, ir.ArgRegs)
			default:
				to := u.calleeIndex(p, v)
				if v.Op == ssa.Call || to != int32(i) {
					calls[i] = append(calls[i], to)
				}
				if v.Op == ssa.Jump && to != int32(i) {
					jumps[i] = append(jumps[i], to)
				}
			}
		})
	}

	inJumpCycle, recurses := jumps.mayCycle(), calls.mayCycle()
	needsCmmStack[pointer] = true
	for i, p := range u.Procs {
		needsDepth := p != nil && (recurses[i] || -p.Frame.Low > mostSharedStack)
		needsCmmStack[i] = needsCmmStack[i] || inJumpCycle[i] || needsDepth && !u.HasDeepStack
	}
	calls.reversed().spread(needsCmmStack)

	for i, p := range u.Procs {
		switch {
		case p == nil:
		case p.Proc.Style == ir.CEntry:
			calleeNeedsCmmStack := slices.ContainsFunc(calls[i], func(to int32) bool { return needsCmmStack[to] })
			if u.Sealed || !calleeNeedsCmmStack && len(jumps[i]) == 0 {
				p.style = simpleEntry
			}
		case u.Sealed && inJumpCycle[i]:
			p.style = trampolined
		case u.Sealed || !needsCmmStack[i]:
			p.style = direct
		}
	}
}

// eachTransfer visits the calls and jumps of Cmm, and the returns.
func (p *Proc) eachTransfer(visit func(*ssa.Value)) {
	for _, block := range p.Order {
		for _, id := range p.Blocks[block].Code {
			if v := &p.Values[id]; v.HasCallSite() && !p.CallsC(v) && v.Op != ssa.Syscall {
				visit(v)
			}
		}
	}
}

// calleeIndex is that of the procedure which a call or a jump names, or else one past the last.
func (u *unit) calleeIndex(p *Proc, call *ssa.Value) int32 {
	if s := &u.Module.Symbols[p.Callee(call)]; s.Kind == ir.ProcSymbol {
		return s.Index
	}
	return int32(len(u.Procs))
}

// exceeds reports whether there are more than so many values of one class.
func exceeds(ports []abi.Port, most int) bool {
	return slices.ContainsFunc(ports, func(p abi.Port) bool { return p.IsNumbered() && p.Index() >= most })
}

func (g graph) reversed() graph {
	r := make(graph, len(g))
	for from, succs := range g {
		for _, to := range succs {
			r[to] = append(r[to], int32(from))
		}
	}
	return r
}

// spread marks all that a marked node leads to.
func (g graph) spread(marked []bool) {
	var work []int32
	for i := range g {
		if marked[i] {
			work = append(work, int32(i))
		}
	}
	for i := 0; i < len(work); i++ {
		for _, to := range g[work[i]] {
			if !marked[to] {
				marked[to], work = true, append(work, to)
			}
		}
	}
}

// mayCycle marks the nodes that lie on a cycle, or between two.
func (g graph) mayCycle() []bool {
	marked, leadsToCycle := g.followsCycle(), g.reversed().followsCycle()
	for i := range marked {
		marked[i] = marked[i] && leadsToCycle[i]
	}
	return marked
}

// followsCycle marks the nodes that a topological sort cannot place.
func (g graph) followsCycle() []bool {
	preds := make([]int32, len(g))
	for _, succs := range g {
		for _, to := range succs {
			preds[to]++
		}
	}
	var placed []int32
	for i := range g {
		if preds[i] == 0 {
			placed = append(placed, int32(i))
		}
	}
	for i := 0; i < len(placed); i++ {
		for _, to := range g[placed[i]] {
			preds[to]--
			if preds[to] == 0 {
				placed = append(placed, to)
			}
		}
	}
	marked := make([]bool, len(g))
	for i := range g {
		marked[i] = preds[i] != 0
	}
	return marked
}
